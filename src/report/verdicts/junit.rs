//! Verdicts as test results, which are held until the end.

use super::text::details;
use crate::gatekeeper::identity;
use crate::report::explanation::place;
use crate::report::junit::{Entry, Junit};
use crate::report::layout;
use crate::testing::{Fate, Judged, Judging, Outcome};

pub fn junit(judging: &mut Judging<'_, '_>) -> anyhow::Result<String> {
    let mut junit = Junit::default();
    let refused = (judging.refused.iter())
        .map(|(it, why)| (it.kind(), identity(it).to_string(), why.to_string()));
    let gaps = (judging.gaps.iter())
        .map(|gap| ("cluster", layout::Entry::of_gap(gap).line(str::to_owned), gap.reason.clone()));
    for (class, ref name, ref message) in refused.chain(gaps) {
        let (file, outcome) = ("policies", Outcome::Unjudged);
        junit.add(&Entry { file, line: 1, class, name, outcome, message, details: &[] });
    }
    for Judged { object, source, judgement } in judging {
        let (outcome, message) = match Fate::of(&judgement) {
            Fate::Denied => (Outcome::Failed, "denied"),
            _ if !judgement.unjudged.is_empty() => (Outcome::Unjudged, "not judged"),
            Fate::Exempt => (Outcome::Skipped, ""),
            _ => (Outcome::Passed, ""),
        };
        let ((ref file, line), class) = (place(object, source), object.kind());
        let (name, details) = (&identity(object).to_string(), &Vec::from_iter(details(&judgement)));
        junit.add(&Entry { file, line, class, name, outcome, message, details });
    }
    junit.finish()
}
