//! What Gatekeeper expects of `violation`, and what it gives in `input`.

use super::tree::{Form, Kind, ResolvedRego, Rule, RuleKind, Span, Statement};
use super::typing::Type;
use crate::engine::fault::{CodeFault, Verdict};

/// `types` has that of each body of `violation`.
pub fn check(program: &ResolvedRego, types: &[Type], faults: &mut Vec<CodeFault<Span>>) {
    for rule in program.all_rules() {
        kind_as_string(&rule.body, faults);
        rule.each_term(&mut |term, _| {
            if let Kind::Comprehension(_, _, body) = &term.kind {
                kind_as_string(body, faults);
            }
        });
    }
    let each = program.violations().iter().zip(types);
    let misshapen: Vec<_> = each.filter_map(|(rule, found)| violation(rule, found)).collect();
    // OPA joins the types of all its rules, so one that may be right lets the others through.
    let are_all = misshapen.len() == types.len()
        && misshapen.iter().all(|fault| fault.verdict == Verdict::Refused);
    faults.extend(misshapen.into_iter().map(|fault| match are_all {
        true => fault,
        false => CodeFault { verdict: Verdict::Ineffective, ..fault },
    }));
}

fn kind_as_string(body: &[Statement], faults: &mut Vec<CodeFault<Span>>) {
    for statement in body {
        if let Form::Every(_, _, inner) = &statement.form {
            kind_as_string(inner, faults);
        } else if let Some((reference, _)) = statement.comparison_with_text()
            && matches!(&reference.kind, Kind::Ref(_, keys) if keys.len() == 2)
            && reference.input_path() == ["review", "kind"]
        {
            let problem = "`input.review.kind` is an object, and so never equals a string";
            let help = "write `input.review.kind.kind`";
            faults.push(CodeFault::ineffective(reference.span, problem, help));
        }
    }
}

/// Gatekeeper takes each key of `violation` and reads its `msg`.
fn violation(rule: &Rule, found: &Type) -> Option<CodeFault<Span>> {
    let help = "write `violation[{\"msg\": msg}]`, or `violation contains {\"msg\": msg} if`";
    let refused = |problem: &str| Some(CodeFault::refused(rule.name, problem, help));
    let member = match (rule.kind, found.entries()) {
        (RuleKind::Function(_), _) => return refused("`violation` is a function, not a set"),
        (RuleKind::Object, _) if rule.value.is_none() && !rule.body.is_empty() => {
            return refused("with `if` and no `contains`, this is not the set `violation`");
        }
        (_, Some([keys, _])) if !matches!(found, Type::Array(..)) => keys,
        _ => return refused(&format!("`violation` is {found}, not a set")),
    };
    if !member.overlaps(&Type::map(Type::Any, Type::Any)) {
        return refused(&format!("this violation is {member}, not an object with a `msg`"));
    }
    let Some(message) = member.under(&"msg".into()) else {
        return refused("this violation has no `msg`");
    };
    (!message.overlaps(&Type::String)).then(|| {
        let problem = format!("this `msg` is {message}, so Gatekeeper fails on it");
        CodeFault::ineffective(rule.name, problem, "make it a string, as with `sprintf`")
    })
}
