//! A controller runs no trial, so some changes have to be made in several commits.

use super::place::place;
use crate::change::Review;
use crate::change::replay::{Undecided, Unsafe};
use crate::config::Mode;
use crate::finding::{Findings, RuleId};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, review: &Review<'_>, out: &mut Findings) {
    for Unsafe { risk, message, advice, is_certain } in &review.unsafe_changes {
        let mut here = risk.involved().filter_map(|id| Some((id, cx.graph.find(id.identity())?)));
        let at = match here.next() {
            Some((id, _)) if *id != risk.subject => place(cx, review, id, &Path::default()),
            _ => place(cx, review, &risk.subject, &risk.field),
        };
        // An embedded engine never stops a render.
        let is_error = *is_certain && (!risk.is_by_engine || cx.config.mode == Mode::Check);
        let report = if is_error { Findings::error } else { Findings::warning };
        report(out, at, message, advice.to_string()).related = here.next().map(|(_, ix)| ix);
    }
    if cx.config.ignore.contains(&RuleId::Unjudged) {
        return;
    }
    for Undecided { constraint, reason } in &review.undecided {
        let at = place(cx, review, constraint, &Path::default());
        let help = "if it does, bring it in a commit of its own first; a suite's case for that check would show it";
        out.info(at, format!("not judged: {reason}"), help).rule = RuleId::Unjudged;
    }
}
