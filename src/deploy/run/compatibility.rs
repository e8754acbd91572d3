//! What a change would do to live policy that is not in the package.

use serde_json::Value;

use super::failure::Problem;
use super::item::{Item, Items};
use super::live::{self, LiveId, same};
use crate::gatekeeper::mutator::conflicts;
use crate::gatekeeper::{Class, Template};
use crate::krm::Object;
use crate::schema::{self, Schema, validate};
use crate::yaml::{Node, Trail, Tree};

const PARAMETERS: [&str; 2] = ["spec", "parameters"];

/// The live constraints among `others` that a changed template would empty or invalidate.
pub fn broken_constraints<'o>(items: &Items, others: &'o [Value]) -> Vec<(&'o Value, Problem)> {
    let mut found = Vec::new();
    for template in items.values().filter(|item| item.is_changed_template()) {
        let kind = live::defined_kind(&template.desired);
        for constraint in others.iter().filter(|other| other["kind"] == kind) {
            let harms = harms(template, constraint)
                .unwrap_or_else(|| vec!["cannot be checked against it".to_owned()]);
            found.extend(harms.into_iter().map(|harm| {
                let text =
                    format!("it is not in this package, and under the new template it {harm}");
                let help = "change or delete such a constraint first, or add it to the package";
                (constraint, Problem::new(LiveId::of(constraint), text, help))
            }));
        }
    }
    found
}

fn harms(template: &Item, constraint: &Value) -> Option<Vec<String>> {
    let [old, new, constraint] =
        [template.before.as_ref()?, &template.desired, constraint].map(Tree::of_json);
    let [old, new, constraint] = [old.ok()?, new.ok()?, constraint.ok()?];
    let [old, new] = [&old, &new].map(|tree| Object::detached(tree.document(0).root()));
    let Some(parameters) = constraint.document(0).root().dig(&PARAMETERS) else {
        return Some(Vec::new());
    };
    let old = Template(&old).parameters().unwrap_or_else(Schema::anything);
    let new = Template(&new).parameters().unwrap_or_else(|| Schema::of_fields([]));
    let at = Trail::Start(&PARAMETERS);
    let mut harms = Vec::new();
    lost(parameters, Some(&old), &new, &at, &mut harms);
    let violations = validate(parameters, &new, &at).into_iter().filter(|violation| {
        let is_lost = matches!(violation.problem, schema::Problem::Unknown { .. });
        violation.problem.is_refusal() && !is_lost
    });
    harms.extend(violations.map(|found| format!("would be invalid: {} {found}", found.at)));
    Some(harms)
}

/// An open schema keeps a field that it has stopped describing, but the new code will not read it.
fn lost(
    value: Node<'_>,
    old: Option<&Schema<'_>>,
    new: &Schema<'_>,
    at: &Trail<'_>,
    harms: &mut Vec<String>,
) {
    for (index, item) in value.items().enumerate() {
        if let Some(each) = new.items.as_deref() {
            lost(item, old.and_then(|old| old.items.as_deref()), each, &at.index(index), harms);
        }
    }
    for (key, inner) in value.entries() {
        let name = key.text().unwrap_or_default();
        let (before, at) = (old.and_then(|old| old.field(name)), at.key(name));
        // The server wrote a default in, and no one chose it.
        let default = before.and_then(|field| field.default);
        let is_default = default.is_some_and(|default| same(&default.to_json(), &inner.to_json()));
        let is_forgotten = before.is_some() && !new.properties.is_empty();
        match new.field(name) {
            Some(after) => lost(inner, before, after, &at, harms),
            None if is_default || (new.is_open() && !is_forgotten) => {}
            None => harms.push(format!("would lose {}", at.to_path())),
        }
    }
}

/// Gatekeeper stops both of two mutators that conflict, so the live one would stop too.
pub fn mutator_conflicts(items: &Items, others: &[Value]) -> Vec<Problem> {
    let live = others.iter().filter(|other| LiveId::of(other).class() == Class::Mutator);
    let ours = items.values().filter(|item| item.class == Class::Mutator);
    let parsed = |mutator| Some((LiveId::of(mutator), Tree::of_json(mutator).ok()?));
    // What is missed here shows in the status, and is then taken back.
    let mut all: Vec<_> = live.filter_map(parsed).collect();
    let first_of_ours = all.len();
    all.extend(ours.map(|item| &item.desired).filter_map(parsed));
    let found = conflicts(all.iter().map(|(_, tree)| tree.document(0).root())).into_iter();
    let problems = found.filter(|conflict| conflict.later >= first_of_ours).map(|conflict| {
        let (ours, other) = (&all[conflict.later].0, &all[conflict.earlier].0);
        let text = format!("it conflicts with {other}, and both would stop: {}", conflict.reason);
        Problem::new(ours, text, "make the two locations agree, or delete one of the mutators")
    });
    problems.collect()
}
