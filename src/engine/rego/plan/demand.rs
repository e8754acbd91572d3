//! The keys that a loop need not try, since nothing reads what it would make of them.
//!
//! Where a set is only ever read as `found[{"field": "containers", "msg": msg}]`, OPA gives `field`
//! its value before it runs the body, and so `spec[field]` is one look-up.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::engine::rego::tree::{
    Callee, DataPath, Kind, ResolvedRego, RuleKind, TEMPLATE, Term, Var,
};
use crate::engine::rego::value::Value;

/// The only values of each variable that are of any use, in order.
pub type Demands = HashMap<Var, Vec<Value>>;

/// The fields for which every reader names a text, with all those texts.
type Asked<'t> = BTreeMap<&'t str, BTreeSet<&'t str>>;

pub fn of(program: &ResolvedRego) -> Demands {
    let mut demands = Demands::default();
    // The arguments of `print` read too, and no walk of the terms meets them.
    if program.has_print {
        return demands;
    }
    for (path, asked) in readers(program) {
        let is_inside = |other: &DataPath| other.len() < path.len() && path.starts_with(other);
        if path[..] == [TEMPLATE, "violation"] || program.rules.keys().any(is_inside) {
            continue;
        }
        for rule in program.rules[path].iter().filter(|rule| rule.kind == RuleKind::Set) {
            for (key, value) in rule.keys.iter().flat_map(fields) {
                if let (Kind::Var(var), Some(texts)) = (&value.kind, asked.get(key)) {
                    demands.insert(*var, texts.iter().map(|text| (*text).into()).collect());
                }
            }
        }
    }
    demands
}

fn readers(program: &ResolvedRego) -> BTreeMap<&DataPath, Asked<'_>> {
    let mut all = BTreeMap::<_, Asked<'_>>::new();
    for rule in program.all_rules() {
        rule.each_term(&mut |term, _| {
            let read = match &term.kind {
                Kind::Call(Callee::Rule(path), _) => program.reached(path).map(|it| it.0).collect(),
                _ => program.read_by(term),
            };
            for path in read {
                let named = member(term, path).into_iter().flat_map(fields);
                let own: Asked<'_> =
                    named.filter_map(|(key, value)| Some((key, [value.text()?].into()))).collect();
                all.entry(path)
                    .or_insert_with(|| own.clone())
                    .retain(|key, texts| own.get(key).map(|more| texts.extend(more)).is_some());
            }
        });
    }
    all.retain(|_, asked| !asked.is_empty());
    all
}

/// The key that follows `path` in a reference.
fn member<'t>(reference: &'t Term, path: &DataPath) -> Option<&'t Term> {
    let Kind::Ref(_, keys) = &reference.kind else { return None };
    let first = keys.iter().find(|key| key.text().is_none());
    first.filter(|_| reference.data_path().as_ref() == Some(path))
}

/// None unless it is an object whose keys are all different texts.
fn fields(object: &Term) -> BTreeMap<&str, &Term> {
    let Kind::Object(parts) = &object.kind else { return BTreeMap::new() };
    let pairs = parts.as_chunks().0.iter().filter_map(|[key, value]| Some((key.text()?, value)));
    Some(pairs.collect::<BTreeMap<_, _>>())
        .filter(|it| it.len() * 2 == parts.len())
        .unwrap_or_default()
}
