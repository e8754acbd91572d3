//! What a Flux Kustomization waits for before the next may start. With `wait: true` that is the
//! objects of the revision that it has applied. Named checks would lag, since the parent applies them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::flux_expressions::{self, Expressions, SUPERSEDED};
use crate::config::{Stage, Stages};
use crate::finding::{Findings, counted};
use crate::gatekeeper::{CONSTRAINTS, Class, TEMPLATE};
use crate::krm::{Object, ObjectIx};
use crate::rules::Context;
use crate::yaml::{Edit, Node, Path};

const WAIT: [&str; 2] = ["spec", "wait"];
const ENTRIES: [&str; 2] = ["spec", "healthCheckExprs"];
const NAMED_CHECKS: [&str; 2] = ["spec", "healthChecks"];

pub struct Gate<'c, 'a> {
    cx: &'c Context<'a>,
    stage: Stage,
    group: &'static str,
    version: &'static str,
    kinds: BTreeSet<&'a str>,
    expressions: Expressions,
}

impl<'c, 'a> Gate<'c, 'a> {
    /// `None` for the last stage, for which nothing waits.
    pub fn after(cx: &'c Context<'a>, stage: Stage) -> Option<Self> {
        let graph = &cx.graph;
        let (group, version, kinds, expressions) = match (stage, graph.stages) {
            (Stage::Pre, _) => {
                (TEMPLATE.group, "v1", [TEMPLATE.kind].into(), flux_expressions::for_templates())
            }
            (Stage::Post, Stages::Three) => {
                let used = graph.of_class(Class::Constraint).map(|(_, object)| object.kind());
                // So that a kind's entry is live by the time that its first constraint comes.
                let defined = graph.template_kinds().into_iter().map(|(kind, _)| kind);
                let kinds = used.chain(defined).collect();
                (CONSTRAINTS, "v1beta1", kinds, flux_expressions::for_constraints())
            }
            _ => return None,
        };
        Some(Self { cx, stage, group, version, kinds, expressions })
    }

    fn entry(&self, kind: &str) -> Value {
        let mut entry =
            json!({"apiVersion": format!("{}/{}", self.group, self.version), "kind": kind});
        self.expressions.iter().for_each(|(key, text)| entry[key] = text.as_str().into());
        entry
    }

    pub fn put_in(&self, spec: &mut Value) {
        spec[WAIT[1]] = true.into();
        spec[ENTRIES[1]] = self.kinds.iter().map(|kind| self.entry(kind)).collect();
    }

    /// The edits that bring it up to date. What is the user's stays, and is named.
    pub fn follow_the_package(
        &self,
        (ix, object): (ObjectIx, &Object<'_>),
        out: &mut Findings,
    ) -> Vec<Edit> {
        let (mut edits, mut missing) =
            (self.without_named_checks((ix, object), out), self.kinds.clone());
        if object.node.dig(&WAIT).and_then(Node::as_bool) != Some(true) {
            edits.push(Edit::set(Path::of(&WAIT), true));
        }
        for (index, entry) in object.node.items_at(&ENTRIES).enumerate() {
            let (field, kind) = (Path::of(&ENTRIES).index(index), entry.text_at(&["kind"]));
            if !is_in_group(entry, self.group) {
                continue;
            } else if kind.is_some_and(|kind| missing.remove(kind)) {
                self.replace_superseded((ix, field), entry, out);
            } else if is_ours(entry, &self.expressions) {
                edits.push(Edit::remove(field));
            }
        }
        edits.extend(missing.iter().map(|kind| Edit::append(Path::of(&ENTRIES), self.entry(kind))));
        edits
    }

    fn replace_superseded(
        &self,
        (ix, field): (ObjectIx, Path),
        entry: Node<'_>,
        out: &mut Findings,
    ) {
        for (key, wanted) in &self.expressions {
            let Some(written) = entry.text_at(&[key]) else { continue };
            let field = field.key(*key);
            if SUPERSEDED.iter().any(|old| is_same(old, written)) {
                let message = format!("bring the health expression `{key}` up to date");
                out.edit(ix, field.clone(), message, [Edit::set(field, wanted.as_str())]);
            } else if !is_same(wanted, written) {
                let message = format!(
                    "the health expression `{key}` is your own, and is not kept up to date"
                );
                out.info(
                    (ix, field),
                    message,
                    "to get gatefold's, delete the entry and render again",
                );
            }
        }
    }

    /// Released versions named each template and its CRD in `pre`.
    fn without_named_checks(
        &self,
        (ix, object): (ObjectIx, &Object<'_>),
        out: &mut Findings,
    ) -> Vec<Edit> {
        let was_ours = |check: &Node<'_>| {
            let name = check.text_at(&["name"]).unwrap_or_default();
            self.stage == Stage::Pre
                && (check.text_at(&["kind"]) == Some(TEMPLATE.kind) || name.ends_with(CONSTRAINTS))
                && !self.cx.config.is_listed_as_external(name.split('.').next().unwrap_or_default())
        };
        let (field, checks) = (Path::of(&NAMED_CHECKS), object.node.items_at(&NAMED_CHECKS));
        let (ours, users): (Vec<_>, Vec<_>) = checks.enumerate().partition(|(_, it)| was_ours(it));
        if let Some((first, _)) = users.first() {
            let message = format!(
                "with `wait: true`, Flux waits for all of {} and ignores {} of yours",
                self.stage,
                counted(users.len(), "health check")
            );
            let help = "remove them; to wait for an object from elsewhere, name its Kustomization in dependsOn";
            out.warning((ix, field.index(*first)), message, help);
        } else if !ours.is_empty() {
            return vec![Edit::remove(field)];
        }
        ours.into_iter().map(|(index, _)| Edit::remove(field.index(index))).collect()
    }
}

/// The edits that leave only the user's own health checks in a copy of `post`.
pub fn without_the_gate(post: &Object<'_>) -> Vec<Edit> {
    let (field, expressions) = (Path::of(&ENTRIES), flux_expressions::for_constraints());
    let entries = post.node.items_at(&ENTRIES).enumerate();
    let (ours, users): (Vec<_>, Vec<_>) = entries.partition(|(_, it)| is_ours(*it, &expressions));
    if ours.is_empty() {
        return Vec::new();
    }
    let mut edits = vec![Edit::remove(Path::of(&WAIT))];
    match users.is_empty() {
        true => edits.push(Edit::remove(field)),
        false => edits.extend(ours.into_iter().map(|(index, _)| Edit::remove(field.index(index)))),
    }
    edits
}

fn is_in_group(entry: Node<'_>, group: &str) -> bool {
    entry.text_at(&["apiVersion"]).and_then(|it| it.split('/').next()) == Some(group)
}

fn is_ours(entry: Node<'_>, expressions: &Expressions) -> bool {
    expressions.iter().all(|(key, ours)| entry.text_at(&[key]).is_some_and(|it| is_same(it, ours)))
}

/// A formatter may have broken the lines anew.
fn is_same(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}
