//! The type of a document that several rules make, such as `a.b := 1` and `a[key] := 2`.

use std::collections::BTreeMap;

use crate::engine::rego::typing::Type;
use crate::engine::rego::value::Value;

/// The rules at one path and below it.
#[derive(Default)]
pub struct Extent {
    own: Option<Type>,
    children: BTreeMap<Value, Self>,
}

impl Extent {
    pub fn add(&mut self, path: &[Value], found: Type) {
        let at = path.iter().fold(self, |at, key| at.children.entry(key.clone()).or_default());
        at.own = Some(at.own.take().into_iter().fold(found, |new, old| merged(old, new)));
    }

    /// Whether no rule is at this very path. OPA then lets any key pass that is written out.
    pub fn is_open(&self) -> bool {
        self.own.is_none()
    }

    pub fn child(&self, key: &Value) -> Option<&Self> {
        self.children.get(key)
    }

    pub fn whole(&self) -> Type {
        let children = self.children.iter();
        match &self.own {
            None => {
                let named = children.filter(|(key, _)| key.depth() == 0 && **key != Value::Null);
                let named = named.map(|(key, child)| (key.clone(), child.whole()));
                Type::record(named.collect(), Some([Type::String, Type::Any]))
            }
            Some(own) if self.children.is_empty() => own.clone(),
            Some(Type::Object(known, Some(others))) if known.is_empty() => {
                let leaves = children.flat_map(|(key, child)| child.leaves(key));
                let [keys, values] = leaves.fold((**others).clone(), |[keys, values], leaf| {
                    [keys.or(leaf.0), values.or(leaf.1)]
                });
                Type::map(keys, values)
            }
            Some(_) => Type::Any,
        }
    }

    /// The key and the value that each rule here adds to an object with computed keys.
    fn leaves(&self, key: &Value) -> Vec<(Type, Type)> {
        if !self.is_open() {
            return vec![(Type::of(key), self.whole())];
        }
        let inner = self.children.iter().flat_map(|(key, child)| child.leaves(key));
        inner.map(|(keys, values)| (Type::of(key), Type::map(keys, values))).collect()
    }
}

/// The type of a rule with two bodies.
fn merged(one: Type, other: Type) -> Type {
    let is_open = |it: &Type| matches!(it, Type::Object(known, _) if known.is_empty());
    match (&one, &other) {
        (Type::Set(one), Type::Set(other)) => {
            Type::set(Some((**one).clone().or((**other).clone())))
        }
        (Type::Object(_, Some(own)), Type::Object(_, Some(more)))
            if is_open(&one) && is_open(&other) =>
        {
            Type::map(own[0].clone().or(more[0].clone()), merged(own[1].clone(), more[1].clone()))
        }
        _ if [&one, &other].iter().all(|it| it.alternatives().iter().any(is_open)) => Type::Any,
        _ => one.or(other),
    }
}
