//! OPA's index of rules, which decides which bodies it starts on, and in which order.
//!
//! That changes no value. But an error in a body that it passes over is never met, and a conflict
//! is reported at the body that comes second.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ptr;

use super::steps::{Clause, Guard, Subject, Wanted};
use crate::engine::rego::tree::{Form, Kind, Rule, Statement, Term};
use crate::engine::rego::value::Value;

/// The order is worked out from so many of the subjects that occur most.
const MOST_SUBJECTS: usize = 16;

pub fn of(rule: &Rule) -> Vec<Guard> {
    let mut guards = Vec::new();
    for statement in rule.body.iter().filter(|statement| statement.with.is_empty()) {
        let sides = match &statement.form {
            Form::Assign(left, right) => Some((left, right)),
            _ => statement.equation(),
        };
        let pairs = sides.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        for (one, other) in pairs.filter(|_| !statement.is_negated) {
            if let Some(subject) = in_input(one).or_else(|| argument(rule, one))
                && let Some(wanted) = wanted(other)
            {
                guards.push(Guard { subject, wanted });
            }
        }
        // Any other reference must be defined, unless it is a side or is itself negated.
        let is_left_out = |whole: &Term, part: &Term| match (&statement.form, sides) {
            (Form::Each(_, collection), _) => ptr::eq(collection, part),
            (_, Some((left, right))) => ptr::eq(left, part) || ptr::eq(right, part),
            _ => statement.is_negated && ptr::eq(whole, part),
        };
        for term in statement.terms() {
            term.each_part(&mut |part| {
                let subject = in_input(part).filter(|_| !is_left_out(term, part));
                guards.extend(subject.map(|subject| Guard { subject, wanted: Wanted::Anything }));
            });
        }
    }
    // These are taken out of the head, and out from under `with`.
    for term in rule.head().chain(rule.body.iter().flat_map(Statement::replacements)) {
        term.each_part(&mut |part| {
            guards
                .extend(in_input(part).map(|subject| Guard { subject, wanted: Wanted::Anything }));
        });
    }
    guards
}

/// A body that asks nothing of a subject goes before one that does. An `else` stays behind its own.
pub fn in_order(clauses: Vec<Clause>) -> Vec<Clause> {
    // How often each subject occurs, and where first.
    let mut counts = BTreeMap::new();
    for (at, guard) in clauses.iter().flat_map(|clause| &clause.guards).enumerate() {
        counts.entry(guard.subject.clone()).or_insert((0, at)).0 += 1;
    }
    let mut subjects: Vec<_> = counts.into_iter().collect();
    subjects.sort_by_key(|(subject, (count, first))| {
        (Reverse(*count), matches!(subject, Subject::Argument(_)), *first)
    });
    subjects.truncate(MOST_SUBJECTS);
    let rank = |clause: &Clause| -> Vec<_> {
        let asked = |subject: &Subject| {
            let guards = clause.guards.iter().filter(|guard| guard.subject == *subject);
            guards.map(|guard| !matches!(guard.wanted, Wanted::Anything)).max()
        };
        subjects.iter().map(|(subject, _)| asked(subject)).collect()
    };
    let mut chains = Vec::<Vec<Clause>>::new();
    for clause in clauses {
        match chains.last_mut().filter(|_| clause.is_else) {
            Some(chain) => chain.push(clause),
            None => chains.push(vec![clause]),
        }
    }
    chains.sort_by_cached_key(|chain| chain.iter().map(rank).min());
    chains.into_iter().flatten().collect()
}

/// What the index makes of the other side of an equation.
fn wanted(side: &Term) -> Option<Wanted> {
    let item = |term: &Term| match &term.kind {
        Kind::Scalar(value) => Some(Wanted::Scalar(value.clone())),
        Kind::Array(_) | Kind::Set(_) | Kind::Object(_) => None,
        _ => Some(Wanted::Anything),
    };
    match &side.kind {
        Kind::Scalar(_) | Kind::Var(_) | Kind::Call(..) => item(side),
        Kind::Array(items) => items.iter().map(item).collect::<Option<_>>().map(Wanted::Items),
        _ => None,
    }
}

fn scalar(term: &Term) -> Option<&Value> {
    if let Kind::Scalar(value) = &term.kind { Some(value) } else { None }
}

fn in_input(term: &Term) -> Option<Subject> {
    let Kind::Ref(head, keys) = &term.kind else { return None };
    let keys = keys.iter().map(|key| scalar(key).cloned());
    matches!(head.kind, Kind::Input).then(|| keys.collect::<Option<_>>())?.map(Subject::Input)
}

fn argument(rule: &Rule, term: &Term) -> Option<Subject> {
    let Kind::Var(var) = term.kind else { return None };
    let is_it = |argument: &Term| matches!(argument.kind, Kind::Var(own) if own == var);
    rule.arguments.iter().position(is_it).map(Subject::Argument)
}
