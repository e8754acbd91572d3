//! Gatekeeper denies a constraint whose parameters break its template's schema.

use crate::config::Mode;
use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::policy::{Breach, Standard};
use crate::rules::Context;
use crate::rules::wording::advice;
use crate::schema::Problem;
use crate::yaml::Path;

const FIELD: [&str; 2] = ["spec", "parameters"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut deny = |constraint, field: Path, problem: String, help: String| {
        let message = format!("Gatekeeper will deny this constraint: {field} {problem}");
        out.error((constraint, field), message, help).related = cx.graph.template_of(constraint);
    };
    for Breach { object, standard, violation } in &cx.conformance().breaches {
        if matches!(standard, Standard::Template(_)) && violation.problem.is_refusal() {
            let problem = match violation.problem {
                Problem::Unknown { .. } => "is not in the template's schema".to_owned(),
                _ => violation.to_string(),
            };
            deny(*object, violation.at.clone(), problem, advice(violation));
        }
    }
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let takes_none = |template| !Template(&cx.package[template]).takes_parameters();
        if cx.graph.template_of(ix).is_some_and(takes_none)
            && constraint.node.dig(&FIELD).is_some_and(|set| !set.is_null())
        {
            let help = "remove the parameters, or describe them in the template's openAPIV3Schema";
            deny(ix, Path::of(&FIELD), "is set, but the template takes none".into(), help.into());
        }
    }
    // The schema's CEL rules need an engine.
    if cx.config.mode == Mode::Check {
        for (constraint, outcome) in
            cx.code().outcomes.iter().filter(|(_, outcome)| outcome.is_broken)
        {
            let problem = format!("breaks a rule of the schema: {}", outcome.message);
            deny(
                *constraint,
                below(Path::of(&FIELD), &outcome.field),
                problem,
                "correct the value".into(),
            );
        }
    }
}

/// `field` is spelt as in `limits[0].max`.
fn below(start: Path, field: &str) -> Path {
    field.split(['.', '[']).filter(|part| !part.is_empty()).fold(start, |path, part| {
        match part.strip_suffix(']').map(|index| (index, index.parse())) {
            Some((_, Ok(index))) => path.index(index),
            Some((key, Err(_))) => path.key(key.to_owned()),
            None => path.key(part.to_owned()),
        }
    })
}
