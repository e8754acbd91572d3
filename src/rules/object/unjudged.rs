//! Names what `check` could not judge, so that a clean result means what it says.

use crate::engine::Verdict;
use crate::finding::Findings;
use crate::rules::Context;
use crate::rules::wording::at_spot;
use crate::schema::Problem;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for breach in &cx.conformance().breaches {
        let violation = &breach.violation;
        if matches!(violation.problem, Problem::Unjudged) {
            let message = format!("not judged: {} {violation}", violation.at);
            let help = "give each placeholder a default, as in ${NAME:=value}, or check the filled-in output";
            out.info((breach.object, violation.at.clone()), message, help);
        }
    }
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
}
