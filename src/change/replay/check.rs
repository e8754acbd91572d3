//! A constraint that denies, with the template that it runs under.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::change::revision::{Declared, Revision};
use crate::change::spec::{leaves, mentions};
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::{Class, Criteria};
use crate::live::{LiveId, same};

pub struct Check<'r> {
    pub id: &'r LiveId,
    pub constraint: &'r Declared,
    /// `None` where another package has it.
    pub template: Option<&'r Declared>,
    pub criteria: Criteria<'r>,
    /// Without those that the code has no word for.
    parameters: Value,
    /// Those in `parameters`.
    pub values: BTreeSet<String>,
}

pub type Checks<'r> = BTreeMap<&'r LiveId, Check<'r>>;

pub fn checks(revision: &Revision) -> Checks<'_> {
    let denying = revision.of_class(Class::Constraint).filter(|(_, it)| {
        action::strongest(&it.object, &[Point::Webhook, Point::Vap]) == Some(Action::Deny)
    });
    let checks = denying.map(|(id, constraint)| {
        let template = revision.template_of(id).map(|it| &**it);
        let mut parameters = constraint.spec()["parameters"].clone();
        let is_named = |key: &str| template.is_some_and(|it| mentions(&it.object, key));
        // Code that names none of them may go through them all.
        if let Some(all) =
            parameters.as_object_mut().filter(|all| all.keys().any(|key| is_named(key)))
        {
            all.retain(|key, _| is_named(key));
        }
        (
            id,
            Check {
                id,
                constraint,
                template,
                criteria: Criteria::of(&constraint.object),
                values: values_in(&parameters),
                parameters,
            },
        )
    });
    checks.collect()
}

impl Check<'_> {
    pub fn has_code_of(&self, other: &Check<'_>) -> bool {
        let both = self.template.zip(other.template);
        both.map_or(self.id.kind.kind == other.id.kind.kind, |(a, b)| {
            std::ptr::eq(a, b) || same(&a.spec()["targets"], &b.spec()["targets"])
        })
    }

    pub fn has_spec_of(&self, other: &Check<'_>) -> bool {
        same(self.constraint.spec(), other.constraint.spec())
    }

    pub fn is_same(&self, other: &Check<'_>) -> bool {
        self.has_spec_of(other) && self.has_code_of(other)
    }

    /// Whether it has the code, the `match` and the values of `other`.
    pub fn covers(&self, other: &Check<'_>) -> bool {
        self.has_code_of(other)
            && same(&self.constraint.spec()["match"], &other.constraint.spec()["match"])
            && self.values == other.values
    }

    /// Whether it asks the same of an object, whichever objects it selects. A template's new code is
    /// taken to do the work of its old.
    pub fn asks_the_same(&self, other: &Check<'_>) -> bool {
        (self.id.kind.kind == other.id.kind.kind || self.has_code_of(other))
            && same(&self.parameters, &other.parameters)
    }
}

/// The texts and numbers below `value`. A text with commas is a list.
pub fn values_in(value: &Value) -> BTreeSet<String> {
    let mut values = BTreeSet::new();
    for leaf in leaves(value) {
        match leaf {
            Value::String(text) => {
                values.extend(text.split(',').map(|part| part.trim().to_owned()))
            }
            Value::Number(number) => _ = values.insert(number.to_string()),
            _ => {}
        }
    }
    values.remove("");
    values
}
