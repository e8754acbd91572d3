//! What OPA's index of rules knows of a body. An error in a body that it passes over is never met.

use super::steps::{Guard, Operand, Reference, Root, Slot};
use crate::engine::rego::tree::{Form, Kind, Rule, Statement, Term};
use crate::engine::rego::value::Value;

pub fn of(rule: &Rule) -> Vec<Guard> {
    let mut guards = Vec::new();
    for statement in rule.body.iter().filter(|statement| statement.with.is_empty()) {
        let sides = statement.equation().filter(|_| !statement.is_negated);
        for (one, other) in sides.into_iter().flat_map(|(one, other)| [(one, other), (other, one)])
        {
            if let Some(subject) = in_input(one).or_else(|| argument(rule, one))
                && let Some(value) = scalar(other)
            {
                guards.push(Guard { subject, value: Some(value.clone()) });
            }
        }
        // The index also asks that a reference is defined, unless a negation covers it.
        let stays = statement.is_negated;
        let sides = statement.equation().filter(|_| statement.is_negated);
        for term in statement.terms() {
            term.each_part(&mut |part| {
                let is_side = sides.is_some_and(|(one, other)| {
                    std::ptr::eq(part, one) || std::ptr::eq(part, other)
                });
                if !(is_side || stays && std::ptr::eq(part, term) || is_iterated(statement, part)) {
                    guards.extend(in_input(part).map(|subject| Guard { subject, value: None }));
                }
            });
        }
    }
    guards
}

fn is_iterated(statement: &Statement, term: &Term) -> bool {
    matches!(&statement.form, Form::Each(_, collection) if std::ptr::eq(collection, term))
}

fn scalar(term: &Term) -> Option<&Value> {
    if let Kind::Scalar(value) = &term.kind { Some(value) } else { None }
}

fn in_input(term: &Term) -> Option<Reference> {
    let Kind::Ref(head, keys) = &term.kind else { return None };
    let keys = keys.iter().map(|key| scalar(key).cloned().map(Operand::Constant));
    let keys = matches!(head.kind, Kind::Input).then(|| keys.collect::<Option<_>>())??;
    Some(Reference { root: Root::Input, keys })
}

fn argument(rule: &Rule, term: &Term) -> Option<Reference> {
    let Kind::Var(var) = term.kind else { return None };
    let at =
        rule.arguments.iter().position(|it| matches!(it.kind, Kind::Var(own) if own == var))?;
    Some(Reference { root: Root::Local(Operand::Local(Slot(at))), keys: Vec::new() })
}
