//! A singular for a plural, the wrong group, or criteria that rule each other out are accepted and
//! then enforce nothing.

use crate::admission;
use crate::finding::{Findings, Lack};
use crate::gatekeeper::code::Located;
use crate::gatekeeper::label_selector::contradicted;
use crate::gatekeeper::{Class, Criteria, Gvk};
use crate::krm::builtin::Scope;
use crate::krm::{GroupKind, Object, ObjectIx};
use crate::policy::{Speller, matched_resources};
use crate::rules::Context;
use crate::schema::placeholder::{self, settled};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let speller = Speller::new(&cx.rewrites.catalog);
    let mut warn = |ix: ObjectIx, field: Path, what: String, help: String| {
        out.warning((ix, field), format!("{what} matches nothing here"), help);
    };
    for hook in admission::hooks(&cx.graph) {
        for (index, rule) in hook.rules().enumerate() {
            let groups = rule.texts_at(&["apiGroups"]);
            for (at, entry) in rule.texts_at(&["resources"]).into_iter().enumerate() {
                let name = entry.split('/').next().unwrap_or_default();
                let Some(help) = speller.resource(name, &groups) else { continue };
                let field = hook.rules_field().index(index).key("resources").index(at);
                warn(hook.object, field, format!("the resource {name:?}"), help);
            }
        }
    }
    for (ix, object) in cx.graph.deployed() {
        let mut warn = |field, what, help| warn(ix, field, what, help);
        match cx.graph.class(ix) {
            Some(Class::Constraint) => criteria(cx, &speller, object, &mut warn),
            Some(Class::Mutator) => {
                criteria(cx, &speller, object, &mut warn);
                literals(&speller, object, &mut warn);
            }
            Some(Class::Expansion | Class::Setting) => literals(&speller, object, &mut warn),
            _ => {}
        }
    }
    if cx.graph.of_class(Class::Expansion).next().is_none() {
        generated(cx, out);
    }
}

fn generated(cx: &Context<'_>, out: &mut Findings) {
    const FIELD: [&str; 3] = ["spec", "match", "source"];
    let policies = cx.graph.of_class(Class::Constraint).chain(cx.graph.of_class(Class::Mutator));
    for (ix, _) in policies.filter(|(_, it)| it.node.text_at(&FIELD) == Some("Generated")) {
        let help = "no ExpansionTemplate in this package generates anything; add one, unless it is installed elsewhere";
        out.warning((ix, Path::of(&FIELD)), "the source Generated matches nothing here", help)
            .lack = Some(Lack::Expansion);
    }
}

/// Takes the field, what stands there, and the help.
type Warn<'w> = &'w mut dyn FnMut(Path, String, String);

fn criteria(cx: &Context<'_>, speller: &Speller<'_, '_>, policy: &Object<'_>, warn: Warn<'_>) {
    let Some(criteria) = policy.node.dig(&["spec", "match"]) else { return };
    let field = |key| Path::of(&["spec", "match", key]);
    let read = Criteria::of(policy.node);
    for selector in &read.kinds {
        for (at, kind) in selector.kinds.iter().enumerate() {
            if let Some(help) = speller.kind(kind, &selector.groups) {
                warn(selector.field.key("kinds").index(at), format!("the kind {kind:?}"), help);
            }
        }
    }
    let is_selected = |gvk: Gvk<'_>| read.selects_kind(gvk.group_kind());
    let mut applied = Gvk::applied_by(policy.node).peekable();
    if applied.peek().is_some() && !applied.any(is_selected) && !placeholder::is_in(policy.node) {
        warn(
            field("kinds"),
            "this list of kinds".into(),
            "it shares none with applyTo; an object must be in both".into(),
        );
    }
    let resources = || matched_resources(&cx.rewrites.catalog, policy);
    let are_all = |scope| resources().is_some_and(|all| all.iter().all(|each| each.scope == scope));
    let scope = criteria.get("scope").and_then(settled);
    match scope.as_deref() {
        Some(scope @ "Cluster") if are_all(Scope::Namespaced) => {
            warn(
                field("scope"),
                format!("the scope {scope}"),
                "these kinds are namespaced; remove the scope".into(),
            );
        }
        Some(scope @ "Namespaced") if are_all(Scope::Cluster) => {
            warn(
                field("scope"),
                format!("the scope {scope}"),
                "these kinds have no namespace; remove the scope".into(),
            );
        }
        _ => {}
    }
    let has_namespace =
        |kind: GroupKind<'_>, scope| scope == Scope::Namespaced || kind == GroupKind::NAMESPACE;
    let spares_only_cluster = || {
        scope.as_deref() != Some("Cluster")
            && resources().map_or(!read.namespaces.is_empty(), |all| {
                all.iter().all(|each| has_namespace(each.group_kind, each.scope))
            })
    };
    if read.lists_no_namespace() && spares_only_cluster() {
        let help =
            "excludedNamespaces takes out every namespace that is left, and wins over `namespaces`";
        warn(field("excludedNamespaces"), "this choice of namespaces".into(), help.into());
    }
    if !read.namespaces.is_empty() && read.namespaces.iter().all(|it| it.is_empty()) {
        let help = "no namespace has the empty name; remove the list to match all of them";
        if resources().is_none_or(|all| all.iter().all(|it| has_namespace(it.group_kind, it.scope)))
        {
            warn(field("namespaces"), "the empty name".into(), help.into());
        }
    }
    for (key, selector) in
        [("labelSelector", &read.labels), ("namespaceSelector", &read.namespace_labels)]
    {
        if let Some(label) = contradicted(selector.iter()) {
            warn(
                field(key),
                "this selector".into(),
                format!("all of its parts must hold at once, and those about {label:?} cannot"),
            );
        }
    }
}

/// `applyTo`, `generatedGVK` and the kinds to sync are compared letter for letter.
fn literals(speller: &Speller<'_, '_>, object: &Object<'_>, warn: Warn<'_>) {
    let Some(node) = object.node.get("spec") else { return };
    let spec = Located { field: Path::of(&["spec"]), node };
    let mut check = |groups: Vec<Located<'_>>,
                     versions: Vec<Located<'_>>,
                     kinds: Vec<Located<'_>>| {
        let all = [("group", &groups), ("version", &versions), ("kind", &kinds)];
        let mut names: Vec<_> = groups.iter().map(Located::text).collect();
        names.extend(groups.is_empty().then_some(""));
        let lacks_only_version = names.iter().all(|group| ["", "apps"].contains(group))
            && versions.iter().all(|version| !["v1", "*"].contains(&version.text()));
        for (noun, name) in
            all.iter().flat_map(|(noun, names)| names.iter().map(move |name| (*noun, name)))
        {
            let help = match (noun, name.text()) {
                _ if placeholder::is_in(name.node) => None,
                (_, "*") => Some("there are no wildcards here; name each one".to_owned()),
                ("version", version)
                    if version.contains('/') || version.starts_with('V') || version.is_empty() =>
                {
                    Some("write the version alone, such as v1".to_owned())
                }
                ("version", _) if lacks_only_version => {
                    Some("these groups are served only as v1".to_owned())
                }
                ("kind", kind) if !names.contains(&"*") => speller.kind(kind, &names),
                _ => None,
            };
            help.into_iter().for_each(|help| {
                warn(name.field.clone(), format!("the {noun} {:?}", name.text()), help)
            });
        }
    };
    for entry in spec.items("applyTo").filter(|entry| entry.items("groups").next().is_some()) {
        let [groups, versions, kinds] =
            ["groups", "versions", "kinds"].map(|key| entry.items(key).collect());
        check(groups, versions, kinds);
    }
    let synced: Vec<_> = spec.get("sync").iter().flat_map(|sync| sync.items("syncOnly")).collect();
    for entry in spec.items("gvks").chain(synced).chain(spec.get("generatedGVK")) {
        let [group, version, kind] =
            ["group", "version", "kind"].map(|key| entry.get(key).into_iter().collect());
        check(group, version, kind);
    }
}
