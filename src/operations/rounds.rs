//! Does one piece of work for each of a fleet: side by side, or in order until one fails.

use std::sync::Mutex;
use std::{panic, thread};

use super::fleet::{Fleet, Place};
use super::watcher::Watcher;

const MOST_AT_ONCE: usize = 8;
/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

pub enum Outcomes<T> {
    One(T),
    Several(Vec<Row<T>>),
}

pub struct Row<T> {
    pub place: Place,
    pub ending: Ending<T>,
}

pub enum Ending<T> {
    Done(T),
    /// The watcher has been told.
    Stopped(anyhow::Error),
    NotStarted,
}

impl<T> Outcomes<T> {
    pub fn done(&self) -> Vec<&T> {
        match self {
            Self::One(only) => vec![only],
            Self::Several(rows) => rows.iter().filter_map(|row| row.ending.done()).collect(),
        }
    }

    pub fn errors(&self) -> Vec<&anyhow::Error> {
        let Self::Several(rows) = self else { return Vec::new() };
        rows.iter().filter_map(|row| row.ending.error()).collect()
    }
}

impl<T> Ending<T> {
    pub fn done(&self) -> Option<&T> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }

    pub fn error(&self) -> Option<&anyhow::Error> {
        if let Self::Stopped(error) = self { Some(error) } else { None }
    }

    fn of(result: anyhow::Result<T>, watcher: impl Watcher) -> Self {
        result.inspect_err(|error| watcher.stopped(error)).map_or_else(Self::Stopped, Self::Done)
    }
}

impl<P: Send> Fleet<P> {
    /// `work` is also given the context.
    pub fn in_order<T>(
        self,
        watcher: impl Watcher,
        mut work: impl FnMut(P, Option<String>) -> anyhow::Result<T>,
    ) -> anyhow::Result<Outcomes<T>> {
        let all = match self {
            Self::One(package, context) => return work(package, context).map(Outcomes::One),
            Self::Several(all) => all,
        };
        let mut rows = Vec::<Row<T>>::new();
        for (package, place) in all {
            let mut ending = Ending::NotStarted;
            if rows.last().is_none_or(|last| last.ending.done().is_some()) {
                watcher.turn_to(&place, false);
                ending = Ending::of(work(package, Some(place.context.clone())), watcher);
            }
            rows.push(Row { place, ending });
        }
        Ok(Outcomes::Several(rows))
    }

    /// One that fails or hangs holds up no other.
    pub fn side_by_side<T: Send>(
        self,
        watcher: impl Watcher,
        work: impl Fn(P, Option<String>) -> anyhow::Result<T> + Sync,
    ) -> anyhow::Result<Outcomes<T>> {
        let all = match self {
            Self::One(package, context) => return work(package, context).map(Outcomes::One),
            Self::Several(all) => all,
        };
        let (threads, queue) =
            (all.len().min(MOST_AT_ONCE), Mutex::new(all.into_iter().enumerate()));
        let watcher = &watcher;
        let take_turns = || {
            let turns = std::iter::from_fn(|| queue.lock().ok()?.next());
            Vec::from_iter(turns.map(|(at, (package, place))| {
                watcher.turn_to(&place, true);
                let ending = Ending::of(work(package, Some(place.context.clone())), *watcher);
                (at, Row { place, ending })
            }))
        };
        let mut rows = thread::scope(|scope| {
            let start =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns);
            let threads = (0..threads).map(start).collect::<Result<Vec<_>, _>>()?;
            let joined = threads.into_iter().map(|it| it.join());
            anyhow::Ok(Vec::from_iter(
                joined.flat_map(|it| it.unwrap_or_else(|it| panic::resume_unwind(it))),
            ))
        })?;
        rows.sort_by_key(|(at, _)| *at);
        Ok(Outcomes::Several(rows.into_iter().map(|(_, row)| row).collect()))
    }
}
