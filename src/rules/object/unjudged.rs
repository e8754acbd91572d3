//! Names what `check` could not judge, so that a clean result means what it says.

use foldhash::HashSet;

use crate::engine::{Obstacle, Verdict};
use crate::finding::{Findings, RuleId};
use crate::gatekeeper;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::rules::Context;
use crate::rules::order::invalid_dependency::{self, EntryFault};
use crate::rules::wording::at_spot;
use crate::schema::Problem;
use crate::yaml::Path;

const GIVE_DEFAULT: &str =
    "give each placeholder a default, as in ${NAME:=value}, or check the filled-in output";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for breach in &cx.conformance().breaches {
        let violation = &breach.violation;
        if matches!(violation.problem, Problem::Unjudged) {
            let message = format!("not judged: {} {violation}", violation.at);
            out.info((breach.object, violation.at.clone()), message, GIVE_DEFAULT);
        }
    }
    edges(cx, out);
    for (&template, code) in &cx.code().templates {
        for fault in code.faults().filter(|fault| fault.verdict == Verdict::Unjudged) {
            let message = format!("this code is not judged, because {}", fault.problem);
            at_spot(
                out.info((template, fault.at.field.clone()), message, fault.help.clone()),
                &fault.at,
            );
        }
    }
    for (constraint, outcome) in cx.code().outcomes.iter().filter(|(_, outcome)| !outcome.is_broken)
    {
        let message = format!("a rule of the template's schema is not judged: {}", outcome.message);
        let help = "the API server will judge it when it is applied";
        out.info((*constraint, Path::of(&["spec", "parameters"])), message, help);
    }
    if !cx.config.ignore.contains(&RuleId::SelfDenial) {
        own_objects(cx, out);
    }
}

fn edges(cx: &Context<'_>, out: &mut Findings) {
    for (ix, _) in cx.graph.deployed() {
        for entry in cx.graph.declared_entries(ix) {
            if invalid_dependency::fault(&cx.graph, ix, entry) == Some(EntryFault::Unfilled) {
                let message =
                    format!("not judged: the depends-on entry {entry:?} holds a placeholder");
                out.info((ix, annotations::path(DEPENDS_ON)), message, GIVE_DEFAULT);
            }
        }
    }
}

/// Each policy once. What Gatekeeper would refuse, and code that is not judged, is reported already.
fn own_objects(cx: &Context<'_>, out: &mut Findings) {
    let mut seen = HashSet::default();
    for verdict in cx
        .own_objects()
        .verdicts
        .iter()
        .filter(|each| !cx.graph.ignores(each.object, RuleId::SelfDenial))
    {
        for (policy, obstacle) in &verdict.judgement.unjudged {
            let id = gatekeeper::identity(policy);
            let is_understood = |ix| {
                cx.graph.template_of(ix).is_none() || cx.code().reads_for(&cx.graph, ix).is_some()
            };
            let policy = cx.graph.find(id).filter(|&ix| is_understood(ix));
            if policy.is_some()
                && !matches!(obstacle, Obstacle::Unusable(_) | Obstacle::Version(_))
                && seen.insert(id)
            {
                let message =
                    format!("whether {id} denies this object is not judged, because {obstacle}");
                let help = "`gatefold diff` judges live objects with the cluster at hand";
                out.info(verdict.object, message, help).related = policy;
            }
        }
    }
}
