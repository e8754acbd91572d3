//! A singular for a plural, or the wrong group, is accepted and then enforces nothing.

use crate::admission::{self, Catalog};
use crate::finding::Findings;
use crate::gatekeeper::{self, Class};
use crate::krm::builtin::Resource;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let catalog = &cx.rewrites.catalog;
    for hook in admission::hooks(&cx.graph) {
        for (index, rule) in hook.rules().enumerate() {
            let groups = rule.texts_at(&["apiGroups"]);
            for (at, entry) in rule.texts_at(&["resources"]).into_iter().enumerate() {
                let name = entry.split('/').next().unwrap_or_default();
                let Some(help) = correction(catalog, name, &groups, |known| known.plural) else {
                    continue;
                };
                let field = hook.rules_field().index(index).key("resources").index(at);
                out.warning(
                    (hook.object, field),
                    format!("the resource {name:?} matches nothing here"),
                    help,
                );
            }
        }
    }
    for (ix, policy) in
        cx.graph.of_class(Class::Constraint).chain(cx.graph.of_class(Class::Mutator))
    {
        for selector in gatekeeper::match_kinds(policy) {
            for (at, kind) in selector.kinds.iter().enumerate() {
                let Some(help) =
                    correction(catalog, kind, &selector.groups, |known| known.group_kind.kind)
                else {
                    continue;
                };
                let field = selector.field.key("kinds").index(at);
                out.warning((ix, field), format!("the kind {kind:?} matches nothing here"), help);
            }
        }
    }
}

/// What to write instead, if `name` is surely a known resource misspelt or in the wrong group.
fn correction<'a>(
    catalog: &Catalog<'a>,
    name: &str,
    groups: &[&str],
    spelling: fn(&Resource<'a>) -> &'a str,
) -> Option<String> {
    let candidates = catalog.named(name);
    let is_any_group = groups.is_empty() || groups.contains(&"*");
    let mut in_groups =
        candidates.iter().filter(|known| is_any_group || groups.contains(&known.group_kind.group));
    if in_groups.clone().any(|known| spelling(known) == name) {
        return None;
    }
    if let Some(known) = in_groups.next() {
        return Some(format!("write {:?}", spelling(known)));
    }
    // A group that we do not know may well have a resource of this name.
    let is_familiar = |group: &&str| {
        catalog.is_built_in(group) || matches!(*group, "core" | "v1") || group.contains('/')
    };
    let known = candidates.first().filter(|_| groups.iter().all(is_familiar))?;
    Some(format!("write {:?} with the API group {:?}", spelling(known), known.group_kind.group))
}
