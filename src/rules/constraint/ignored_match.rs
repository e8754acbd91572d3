//! A part of `match` that Gatekeeper passes over makes a policy wider than it reads.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::GroupKind;
use crate::krm::builtin::Scope;
use crate::policy::matched_resources;
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::schema::placeholder::settled;
use crate::yaml::Path;

const SCOPES: [&str; 3] = ["Cluster", "Namespaced", "*"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, policy) in
        cx.graph.of_class(Class::Constraint).chain(cx.graph.of_class(Class::Mutator))
    {
        let Some(criteria) = policy.node.dig(&["spec", "match"]) else { continue };
        let place = |key| (ix, Path::of(&["spec", "match", key]));
        let scope = criteria.get("scope").and_then(settled);
        if let Some(scope) = scope.filter(|scope| !scope.is_empty() && !SCOPES.contains(&&**scope))
        {
            let message = format!(
                "Gatekeeper knows no scope {scope:?}, so this matches objects of every scope"
            );
            out.warning(place("scope"), message, choose(&scope, SCOPES));
        }
        let narrowing = ["namespaces", "namespaceSelector"].into_iter();
        let Some(key) = narrowing
            .into_iter()
            .find(|key| criteria.get(key).is_some_and(|value| !value.is_empty()))
        else {
            continue;
        };
        let have_no_namespace =
            matched_resources(&cx.rewrites.catalog, policy).is_some_and(|all| {
                all.iter().all(|each| {
                    each.scope == Scope::Cluster && each.group_kind != GroupKind::NAMESPACE
                })
            });
        if have_no_namespace {
            let message = format!(
                "{key} narrows nothing: these kinds have no namespace, so all of their objects match"
            );
            out.warning(
                place(key),
                message,
                "remove it; `name` and `labelSelector` can narrow them",
            );
        }
    }
}
