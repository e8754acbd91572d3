//! The findings of several packages and builds, each once.

use foldhash::HashMap;

use super::Diagnostic;
use crate::finding::{RuleId, Severity, counted};
use crate::yaml::Position;

/// What makes two findings one: two overlays of a base report its faults alike.
type Identity = (RuleId, String, Option<(usize, usize)>, String);

#[derive(Default)]
pub struct Collection {
    pub diagnostics: Vec<Diagnostic>,
    /// Where each is, and the batch that it came in.
    seen: HashMap<Identity, (usize, usize)>,
    batches: usize,
}

impl Collection {
    /// Within one batch, findings that look alike are about different objects, and all stay.
    pub fn add(&mut self, batch: impl IntoIterator<Item = Diagnostic>) {
        self.batches += 1;
        for found in batch {
            let start = found.location.excerpt.as_ref().map(|excerpt| excerpt.start);
            let start = start.map(|Position { line, column }| (line, column));
            let identity = (found.rule, found.location.file.clone(), start, found.message.clone());
            match *self.seen.entry(identity).or_insert((self.diagnostics.len(), self.batches)) {
                (_, batch) if batch == self.batches => self.diagnostics.push(found),
                (at, _) if found.severity < self.diagnostics[at].severity => {
                    self.diagnostics[at] = found;
                }
                _ => {}
            }
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|found| found.severity == Severity::Error)
    }

    /// As in `1 error, 2 warnings`.
    pub fn counts(&self, with_pending: bool) -> String {
        let count = |is_it: &dyn Fn(&Diagnostic) -> bool| {
            self.diagnostics.iter().filter(|found| is_it(found)).count()
        };
        let pending = count(&|found| with_pending && found.is_fix);
        let warnings = count(&|found| found.severity == Severity::Warning);
        let unjudged =
            count(&|found| (found.rule, found.severity) == (RuleId::Unjudged, Severity::Info));
        let parts = [
            Some(counted(self.errors().count() - pending, "error")),
            with_pending.then(|| counted(pending, "pending change")),
            Some(counted(warnings, "warning")),
            (unjudged > 0).then(|| format!("{unjudged} not judged")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
