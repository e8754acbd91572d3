//! What an evaluation spends, and why it may stop.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::engine::obstacle::Obstacle;

/// What Kubernetes lets one expression cost, and Gatekeeper all of a template's together.
pub const COST_LIMIT: u64 = 1_000_000;
/// Go walks a map in any order, so a cost this near the limit may fall on either side of it.
const COST_MARGIN: u64 = COST_LIMIT / 50;
/// The real work that is allowed in `FULL_TIME`, and in less time a share of it.
const MOST_STEPS: u64 = 20_000_000;
const MOST_BYTES: u64 = 128 << 20;
const FULL_TIME: Duration = Duration::from_secs(3);
const TEXT_PER_STEP: usize = 64;

#[derive(Clone, Debug)]
pub enum Stop {
    /// An error of CEL, in Kubernetes' words. `&&` and `||` can outlive it.
    Error(String),
    /// A panic in Go. It is an error too, but nothing in its expression outlives it.
    Crash(String),
    /// Kubernetes would have cancelled the evaluation by now.
    OverBudget,
    Unjudged(Obstacle),
}

impl Stop {
    pub const OUT_OF_TIME: Self = Self::Unjudged(Obstacle::Runaway("time"));

    pub fn no_overload() -> Self {
        "no such overload".into()
    }

    /// What it is once its expression has ended.
    pub fn recovered(self) -> Self {
        if let Self::Crash(why) = self {
            Self::Error(format!("internal error: {why}"))
        } else {
            self
        }
    }

    /// For where nothing is made of an error or of the cost.
    pub fn into_obstacle(self) -> Obstacle {
        match self {
            Self::Error(error) | Self::Crash(error) => Obstacle::Failed(error),
            Self::OverBudget => Obstacle::Runaway("time"),
            Self::Unjudged(obstacle) => obstacle,
        }
    }

    /// `what` completes "its CEL ...".
    pub fn unsupported(what: &str) -> Self {
        Self::Unjudged(Obstacle::Unsupported(format!("its CEL {what}")))
    }
}

impl From<String> for Stop {
    fn from(error: String) -> Self {
        Self::Error(error)
    }
}

impl From<&str> for Stop {
    fn from(error: &str) -> Self {
        Self::Error(error.to_owned())
    }
}

/// Kubernetes' cost decides verdicts, but bounds neither time nor memory: it takes a list that
/// holds another twice over for two items. So the real work is counted beside it.
pub struct Meter {
    cost: Cell<u64>,
    steps: Cell<u64>,
    bytes: Cell<u64>,
    matching: Cell<Duration>,
    has_overrun: Cell<bool>,
    time: Duration,
    most_steps: u64,
    most_bytes: u64,
}

fn add(counter: &Cell<u64>, amount: u64) -> u64 {
    counter.set(counter.get().saturating_add(amount));
    counter.get()
}

impl Default for Meter {
    fn default() -> Self {
        Self::within(FULL_TIME)
    }
}

impl Meter {
    pub fn within(time: Duration) -> Self {
        let (cost, steps, bytes, matching, has_overrun) = Default::default();
        let share = time.div_duration_f64(FULL_TIME);
        let [most_steps, most_bytes] =
            [MOST_STEPS, MOST_BYTES].map(|it| (it as f64 * share) as u64);
        Self { cost, steps, bytes, matching, has_overrun, time, most_steps, most_bytes }
    }

    /// For a try that is given up unless it is quick.
    pub fn brief(&self) -> Self {
        Self::within(self.time / 100)
    }

    /// Whether it has spent the whole of Kubernetes' budget.
    pub fn has_overrun(&self) -> bool {
        self.has_overrun.get()
    }

    pub fn charge(&self, cost: u64) -> Result<(), Stop> {
        if add(&self.cost, cost) <= COST_LIMIT + COST_MARGIN {
            return Ok(());
        }
        self.has_overrun.set(true);
        Err(Stop::OverBudget)
    }

    /// Starts a new budget of cost, and gives what the last one spent.
    pub fn settle(&self) -> Result<u64, Stop> {
        let cost = self.cost.take();
        match cost.abs_diff(COST_LIMIT) <= COST_MARGIN {
            true => {
                Err(Stop::unsupported("costs so nearly Kubernetes' limit that it may exceed it"))
            }
            false => Ok(cost),
        }
    }

    pub fn work(&self, steps: usize) -> Result<(), Stop> {
        match add(&self.steps, steps as u64) > self.most_steps {
            true => Err(Stop::OUT_OF_TIME),
            false => Ok(()),
        }
    }

    /// Counts one pass over this much text.
    pub fn scan(&self, bytes: usize) -> Result<(), Stop> {
        self.work(1 + bytes / TEXT_PER_STEP)
    }

    /// To be called before the memory is taken. What is freed again still counts.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        match add(&self.bytes, bytes as u64) > self.most_bytes {
            true => Err(Stop::Unjudged(Obstacle::Runaway("memory"))),
            false => Ok(()),
        }
    }

    /// Regular expressions do not tell their steps, so they go by the clock.
    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> Result<T, Stop> {
        let start = Instant::now();
        let result = work();
        self.matching.set(self.matching.get() + start.elapsed());
        if self.matching.get() > self.time { Err(Stop::OUT_OF_TIME) } else { Ok(result) }
    }
}
