//! The time and memory that one evaluation has, and the ways in which it can end early.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant, SystemTime};

use super::tree::Span;
use super::value::{ITEM_BYTES, Value};
use crate::engine::obstacle::Obstacle;

/// What an evaluation may hold at any moment, besides its input and the inventory.
const MOST_BYTES: usize = 128 << 20;
/// A value that holds one part many times is small, and yet takes long to compare.
const HEAVIEST: usize = u32::MAX as usize;
/// Values are compared and freed by recursion.
const DEEPEST: usize = 2000;
const STACK_RESERVE: usize = 3 << 20;
/// About so many simple steps pass between two looks at the clock.
const STEPS_BETWEEN_LOOKS: usize = 1024;
/// Going through this many bytes of a value counts as one step.
const BYTES_PER_STEP: usize = 64;

pub enum Halt {
    /// OPA ends with this error too.
    Conflict(Span, &'static str),
    Obstacle(Obstacle),
}

pub type Halting<T> = Result<T, Box<Halt>>;

impl From<Obstacle> for Box<Halt> {
    fn from(obstacle: Obstacle) -> Self {
        Self::new(Halt::Obstacle(obstacle))
    }
}

pub struct Budget {
    deadline: Instant,
    steps: Cell<usize>,
    /// Bytes that are freed when the search goes back.
    passing: Cell<usize>,
    /// Bytes in collections that are still being built, and in results that are remembered.
    kept: Cell<usize>,
    now: OnceCell<i64>,
}

/// What a growing result holds of the bytes that were made for it.
pub struct Holding {
    start: usize,
    pub bytes: usize,
}

impl Budget {
    pub fn new(time: Duration) -> Self {
        let [steps, passing, kept] = Default::default();
        Self { deadline: Instant::now() + time, steps, passing, kept, now: OnceCell::new() }
    }

    /// Nanoseconds since 1970, which stand still during an evaluation.
    pub fn now(&self) -> i64 {
        let since = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        *self.now.get_or_init(since)
    }

    /// One step, which goes through so many bytes.
    pub fn work(&self, bytes: usize) -> Result<(), Obstacle> {
        let steps = self.steps.get() + 1 + bytes / BYTES_PER_STEP;
        self.steps.set(if steps < STEPS_BETWEEN_LOOKS { steps } else { 0 });
        match steps >= STEPS_BETWEEN_LOOKS && Instant::now() > self.deadline {
            true => Err(Obstacle::Runaway("time")),
            false => Ok(()),
        }
    }

    /// Before a call or a loop, each of which takes some of the thread's stack.
    pub fn descend(&self) -> Result<(), Obstacle> {
        match stacker::remaining_stack().is_some_and(|left| left < STACK_RESERVE) {
            true => Err(Obstacle::Unsupported("its Rego's calls and loops nest too deeply".into())),
            false => Ok(()),
        }
    }

    /// Whether so many more bytes would fit.
    pub fn afford(&self, bytes: usize) -> Result<(), Obstacle> {
        match bytes.saturating_add(self.passing.get() + self.kept.get()) > MOST_BYTES {
            true => Err(Obstacle::Runaway("memory")),
            false => Ok(()),
        }
    }

    /// Accounts for a value that was just made.
    pub fn made(&self, value: &Value) -> Result<(), Obstacle> {
        let bytes = value.own_bytes();
        self.passing.set(self.passing.get() + bytes);
        if bytes == 0 { Ok(()) } else { self.admit(value) }
    }

    pub fn admit(&self, value: &Value) -> Result<(), Obstacle> {
        if value.depth() > DEEPEST {
            return Err(Obstacle::Unsupported(
                "its Rego builds values that nest too deeply".into(),
            ));
        }
        self.afford(if value.weight() > HEAVIEST { usize::MAX } else { 0 })
    }

    pub fn passing(&self) -> usize {
        self.passing.get()
    }

    /// The search is back at where [`passing`](Self::passing) was read.
    pub fn go_back(&self, passing: usize) {
        self.passing.set(passing);
    }

    pub fn holding(&self) -> Holding {
        Holding { start: self.passing.get(), bytes: 0 }
    }

    /// A value holds no more than its own size, nor than what was made on the way to it.
    pub fn hold(&self, holding: &mut Holding, value: &Value) -> Result<(), Obstacle> {
        let size = (value.weight() + ITEM_BYTES) * 3;
        let bytes = 2 * ITEM_BYTES + size.min(self.passing.get().saturating_sub(holding.start));
        holding.bytes += bytes;
        self.keep(bytes)
    }

    /// The result is complete, and lives until the search goes back.
    pub fn release(&self, holding: &Holding) {
        self.forget(holding.bytes);
        self.passing.set(holding.start + holding.bytes);
    }

    pub fn keep(&self, bytes: usize) -> Result<(), Obstacle> {
        self.kept.set(self.kept.get() + bytes);
        self.afford(0)
    }

    pub fn forget(&self, bytes: usize) {
        self.kept.set(self.kept.get().saturating_sub(bytes));
    }
}
