//! What a change would do to live policy that is not in the package, or cannot do at all.

use std::fmt;

use serde_json::Value;

use super::problem::Problem;
use super::standing::Standing;
use crate::engine::{self, Compiled, Reads, Root};
use crate::finding::listing;
use crate::gatekeeper::code::{Engine, Target};
use crate::gatekeeper::mutator::conflicts;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::{Class, Template};
use crate::krm::Object;
use crate::live::{self, LiveId, same};
use crate::schema::{self, Schema, validate};
use crate::yaml::{Node, Path, Trail, Tree};

const PARAMETERS: [&str; 2] = ["spec", "parameters"];
const CHANGE_IT_FIRST: &str = "change or delete such a constraint first, or add it to the package";

/// Each live template that changes, with its old and its new version.
fn changed_templates<'s>(
    now: &Standing<'s>,
) -> impl Iterator<Item = (&'s LiveId, &'s Value, &'s Value)> {
    let old = now.old(Class::Template);
    old.filter_map(|id| Some((id, now.live.get(id)?, &now.goal.objects.get(id)?.object)))
}

/// The live constraints of a template that the change leaves as they are.
fn others<'s>(
    now: &Standing<'s>,
    template: &'s Value,
) -> impl Iterator<Item = (&'s LiveId, &'s Value)> {
    now.live.of_class(Class::Constraint).filter(move |(id, _)| {
        id.kind.kind == live::defined_kind(template) && !now.goal.concerns(id) && !now.is_going(id)
    })
}

pub fn problems(now: &Standing<'_>) -> Vec<Problem> {
    let mut found = mutator_conflicts(now);
    for (id, old, new) in changed_templates(now) {
        let [old_kind, new_kind] = [old, new].map(live::defined_kind);
        if old_kind != new_kind {
            let text = format!(
                "its kind goes from {old_kind} to {new_kind}, but the kind of its CRD cannot change, so it would never work"
            );
            let help = "keep the kind's spelling, or choose a kind that differs by more than case";
            found.push(Problem::new(id, text, help));
        }
        for (other, constraint) in others(now, old) {
            let harms: Vec<_> = match harms(old, new, constraint) {
                Some(all) => all.iter().map(|harm| format!("would {harm}")).collect(),
                None => vec!["cannot be checked against it".to_owned()],
            };
            found.extend(harms.into_iter().map(|harm| {
                let text =
                    format!("it is not in this package, and under the new template it {harm}");
                Problem::new(other, text, CHANGE_IT_FIRST)
            }));
        }
    }
    found
}

/// The constraints of others that set a parameter which the old code reads and the new does not.
pub fn unread_parameters(now: &Standing<'_>) -> Vec<(LiveId, String)> {
    let mut found = Vec::new();
    for (_, old, new) in changed_templates(now) {
        let others: Vec<_> = others(now, old).collect();
        let Some((was_read, is_read)) = others.first().and_then(|_| reads(old).zip(reads(new)))
        else {
            continue;
        };
        for (id, constraint) in others {
            let unread = unread(constraint, [&was_read, &is_read]);
            // What the schema drops too is a problem already.
            if !unread.is_empty() && harms(old, new, constraint).is_some_and(|all| all.is_empty()) {
                let text = format!(
                    "it is not in this package, and sets {}, which the new code no longer reads",
                    listing(unread, "and")
                );
                found.push((id.clone(), text));
            }
        }
    }
    found
}

/// `None` unless all of the code that runs was understood.
pub(super) fn reads(template: &Value) -> Option<Reads> {
    let tree = Tree::of_json(template).ok()?;
    let target = Target::of(tree.document(0).root())?;
    let Compiled { reads, .. } = match target.source(Engine::Cel) {
        Some(cel) => engine::compile_cel(&cel),
        None => engine::compile_rego(&target.rego()?),
    };
    reads
}

/// The parameters of `constraint` that the first code reads and the second does not.
pub(super) fn unread(constraint: &Value, reads: [&Reads; 2]) -> Vec<String> {
    let mut unread = Vec::new();
    unread_in(&constraint["spec"]["parameters"], &mut Vec::new(), reads, &mut unread);
    unread
}

/// `path` has `None` for the items of a list.
fn unread_in<'v>(
    value: &'v Value,
    path: &mut Vec<Option<&'v str>>,
    [old, new]: [&Reads; 2],
    unread: &mut Vec<String>,
) {
    // In doubt a parameter was not read before, and is read now.
    let is_read = |reads: &Reads, in_doubt: bool| {
        reads.under(Root::Parameters).any(|read| {
            let fits = read.steps.iter().zip(path.iter()).all(|(step, key)| match step.key() {
                Some(named) => key.is_none_or(|key| key == named),
                None => in_doubt || key.is_none(),
            });
            // A step on the way to another field is a read too, and reaches nothing below.
            let reaches_below = read.steps.last().is_some_and(|step| step.key().is_none());
            fits && (read.steps.len() >= path.len() || (in_doubt && reaches_below))
        })
    };
    if !path.is_empty() && is_read(old, false) && !is_read(new, true) {
        let name: Vec<_> = path.iter().flatten().copied().collect();
        let name = format!("spec.parameters.{}", name.join("."));
        return unread.extend((!unread.contains(&name)).then_some(name));
    }
    let fields = value.as_object().into_iter().flatten().map(|(key, inner)| (Some(&**key), inner));
    for (key, inner) in fields.chain(live::items(value).iter().map(|item| (None, item))) {
        path.push(key);
        unread_in(inner, path, [old, new], unread);
        path.pop();
    }
}

/// Whether the server would take this constraint's parameters again.
pub(super) fn fits(template: &Value, constraint: &Value) -> bool {
    let is_invalid = |harm: &Harm| !matches!(harm, Harm::Lost(_));
    !harms(template, template, constraint).is_some_and(|all| all.iter().any(is_invalid))
}

/// Whether the template's schema has, and takes, each of the constraint's parameters.
pub(super) fn is_taken_by(template: &Value, constraint: &Value) -> bool {
    harms(template, template, constraint).is_some_and(|all| all.is_empty())
}

/// What a schema does to a parameter that was written for another.
pub(super) enum Harm {
    Lost(Path),
    /// With how it breaks the schema.
    Mistyped(Path, String),
    Invalid(Path, String),
}

impl Harm {
    pub fn field(&self) -> &Path {
        let (Self::Lost(at) | Self::Mistyped(at, _) | Self::Invalid(at, _)) = self;
        at
    }
}

/// It follows "would".
impl fmt::Display for Harm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lost(at) => write!(out, "lose {at}"),
            Self::Mistyped(at, how) | Self::Invalid(at, how) => {
                write!(out, "be invalid: {at} {how}")
            }
        }
    }
}

/// What the template `new` does to a constraint that was written for `old`.
pub(super) fn harms(old: &Value, new: &Value, constraint: &Value) -> Option<Vec<Harm>> {
    let [old, new, constraint] = [old, new, constraint].map(Tree::of_json);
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
    harms.extend(violations.map(|found| match found.problem {
        schema::Problem::Type { .. } => Harm::Mistyped(found.at.clone(), found.to_string()),
        _ => Harm::Invalid(found.at.clone(), found.to_string()),
    }));
    Some(harms)
}

/// An open schema keeps a field that it has stopped describing, but the new code will not read it.
fn lost(
    value: Node<'_>,
    old: Option<&Schema<'_>>,
    new: &Schema<'_>,
    at: &Trail<'_>,
    harms: &mut Vec<Harm>,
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
            None => harms.push(Harm::Lost(at.to_path())),
        }
    }
}

/// Each of `earlier` that conflicts with a wanted mutator, or else two wanted ones that do, with
/// the wanted one and the reason. What is missed here shows in the status, and is then taken back.
fn conflicts_with_wanted<'s>(
    now: &Standing<'s>,
    earlier: impl Iterator<Item = &'s LiveId>,
    in_doubt_knows_operations: bool,
) -> Vec<(&'s LiveId, &'s LiveId, String)> {
    if now.wanted(Class::Mutator).all(|id| now.is_real(id)) {
        return Vec::new();
    }
    let parsed = |id: &'s LiveId, mutator| Some((id, Tree::of_json(mutator).ok()?));
    let mut all: Vec<_> = earlier.filter_map(|id| parsed(id, now.live.get(id)?)).collect();
    let first_wanted = all.len();
    all.extend(
        now.wanted(Class::Mutator).filter_map(|id| parsed(id, &now.goal.objects[id].object)),
    );
    let knows_operations =
        now.goal.versions.has(Feature::MutatorOperations).unwrap_or(in_doubt_knows_operations);
    let mutators = all.iter().map(|(_, tree)| tree.document(0).root());
    let found = conflicts(mutators, knows_operations).into_iter();
    let found = found.filter(|conflict| conflict.later >= first_wanted);
    found.map(|each| (all[each.earlier].0, all[each.later].0, each.reason)).collect()
}

/// Gatekeeper stops both of two mutators that conflict, so the live one would stop too.
fn mutator_conflicts(now: &Standing<'_>) -> Vec<Problem> {
    let live = now.live.of_class(Class::Mutator).map(|(id, _)| id);
    let staying = live.filter(|id| !now.goal.concerns(id) && !now.is_going(id));
    let problems =
        conflicts_with_wanted(now, staying, true).into_iter().map(|(other, ours, reason)| {
            let text = format!("it conflicts with {other}, and both would stop: {reason}");
            Problem::new(ours, text, "make the two locations agree, or delete one of the mutators")
        });
    problems.collect()
}

/// The mutators that the change ends and that cannot work beside the new ones.
pub(super) fn conflicting_old_mutators<'s>(now: &Standing<'s>) -> Vec<&'s LiveId> {
    let mut old = now.old(Class::Mutator).peekable();
    let found =
        if old.peek().is_some() { conflicts_with_wanted(now, old, false) } else { Vec::new() };
    let mut old: Vec<_> = found.into_iter().map(|(old, ..)| old).collect();
    old.retain(|id| now.is_old(id));
    old.sort();
    old.dedup();
    old
}
