//! What `diff` finds, but for the verdicts, of which there can be too many to keep.

use crate::change::Weakening;
use crate::change::effect::Gap;
use crate::change::replay::Unsafe;
use crate::deploy::Diff;
use crate::live::LiveId;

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

    pub fn has_changes(&self) -> bool {
        let differs = |it: &Forecast| {
            !it.diff.changes.is_empty()
                || !it.diff.problems.is_empty()
                || !it.unsafe_changes.is_empty()
        };
        !self.unread.is_empty() || self.packages.iter().any(differs)
    }
}
