//! What `diff` finds, but for the verdicts, of which there can be too many to keep.

use crate::change::Weakening;
use crate::change::effect::{Gap, Shift};
use crate::change::replay::Unsafe;
use crate::deploy::Diff;
use crate::live::LiveId;

/// Takes each verdict that changes.
pub trait Shifts {
    /// With the place of its package among the forecasts, and that package's name.
    fn add(&mut self, at: usize, package: Option<&str>, shift: Shift);
}

/// Of one package.
#[derive(Default)]
pub struct Forecast {
    /// Its folder, where a base is compared with.
    pub package: Option<String>,
    pub diff: Diff,
    pub weakenings: Vec<Weakening>,
    pub unsafe_changes: Vec<Unsafe>,
    /// How many objects were judged.
    pub judged: usize,
    pub gaps: Vec<Gap>,
    /// The policy that changes in a way that no object shows, and how it changes.
    pub unknown: Vec<(LiveId, &'static str)>,
}

#[derive(Default)]
pub struct Forecasts {
    /// `None` for the cluster.
    pub base: Option<String>,
    pub packages: Vec<Forecast>,
    /// What could not be compared, and why.
    pub unread: Vec<(String, String)>,
    /// Whether a part of the package itself could not be read.
    pub is_partial: bool,
}

impl Forecasts {
    /// Whether a controller's next sync was compared with the cluster.
    pub fn is_of_a_sync(&self) -> bool {
        self.packages.iter().any(|it| it.diff.controller.is_some())
    }

    /// Why it cannot be told whether these are all the changes.
    pub fn doubt(&self) -> Option<&'static str> {
        self.is_partial
            .then_some("some of the package could not be read, so there may be more changes")
    }

    pub fn has_changes(&self) -> bool {
        let differs = |it: &Forecast| {
            !it.diff.changes.is_empty()
                || !it.diff.problems.is_empty()
                || !it.unsafe_changes.is_empty()
        };
        !self.unread.is_empty() || self.packages.iter().any(differs)
    }
}
