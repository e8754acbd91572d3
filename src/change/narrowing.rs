//! What a `match` or a selector took in and no longer does.

use crate::finding::listing;
use crate::gatekeeper::label_selector::Requirement;
use crate::gatekeeper::labels::glob_matches;
use crate::gatekeeper::{Criteria, Selector};
use crate::krm::GroupKind;

/// One sentence for each way in which `after` selects less.
pub fn narrowings(before: &Criteria<'_>, after: &Criteria<'_>) -> Vec<String> {
    let mut found = Vec::new();
    let kinds = lost_kinds(&before.kinds, after);
    found.extend(
        (!kinds.is_empty()).then(|| format!("it no longer selects {}", listing(kinds, "or"))),
    );
    let lost = uncovered(&before.namespaces, &after.namespaces);
    if before.namespaces.is_empty()
        && !after.namespaces.is_empty()
        && !after.namespaces.contains(&"*")
    {
        found.push(format!("it now selects only in {}", namespaces(&after.namespaces)));
    } else if !after.namespaces.is_empty() && !lost.is_empty() {
        found.push(format!("it no longer selects in {}", namespaces(&lost)));
    }
    let excluded = uncovered(&after.excluded_namespaces, &before.excluded_namespaces);
    found.extend(
        (!excluded.is_empty()).then(|| format!("it now excludes {}", namespaces(&excluded))),
    );
    found.extend(stricter("labelSelector", &before.labels, &after.labels));
    found.extend(stricter("namespaceSelector", &before.namespace_labels, &after.namespace_labels));
    if let Some(name) = after.name.filter(|new| !glob_matches(new, before.name.unwrap_or("*"))) {
        found.push(format!("it now selects only the name {name}"));
    }
    if let Some(is_namespaced) =
        after.is_namespaced.filter(|new| Some(*new) != before.is_namespaced)
    {
        let scope = if is_namespaced { "namespaced" } else { "cluster-scoped" };
        found.push(format!("it now selects only {scope} objects"));
    }
    if let Some(source) = after.source.filter(|new| Some(*new) != before.source) {
        found.push(format!("it now selects only the source {source:?}"));
    }
    found
}

pub fn namespaces(names: &[&str]) -> String {
    format!("the namespace{} {}", if names.len() == 1 { "" } else { "s" }, listing(names, "and"))
}

/// The globs of `wanted` that none of `given` takes in.
pub fn uncovered<'n>(wanted: &[&'n str], given: &[&str]) -> Vec<&'n str> {
    wanted
        .iter()
        .copied()
        .filter(|name| !given.iter().any(|glob| glob_matches(glob, name)))
        .collect()
}

fn lost_kinds(before: &[Selector<'_>], after: &Criteria<'_>) -> Vec<String> {
    // A star is no name, so only a selector that takes any group or kind selects it.
    let mut named = Vec::from_iter(before.is_empty().then_some(GroupKind::new("*", "*")));
    named.extend(before.iter().flat_map(Selector::kinds_or_star));
    named.retain(|kind| !after.selects_kind(*kind));
    named.sort();
    named.dedup();
    let words = named.iter().map(|kind| match (kind.group, kind.kind) {
        ("*", "*") => "every kind".to_owned(),
        ("*", kind) => format!("{kind} in every group"),
        (group, "*") => format!("every kind in the group {group:?}"),
        _ => kind.to_string(),
    });
    words.collect()
}

/// Says so if `after` demands of a label what `before` did not.
pub fn stricter(
    field: &str,
    before: &[Requirement<'_>],
    after: &[Requirement<'_>],
) -> Option<String> {
    let new = after.iter().filter(|new| !before.iter().any(|old| old.implies(new)));
    let keys: indexmap::IndexSet<_> = new.map(|each| each.key).collect();
    (!keys.is_empty()).then(|| format!("its {field} demands more of {}", listing(keys, "and")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::Tree;

    fn between(before: &str, after: &str) -> Vec<String> {
        let trees = [before, after]
            .map(|text| Tree::parse(format!("spec: {{match: {{{text}}}}}")).ok().unwrap());
        let [before, after] = trees.each_ref().map(|tree| Criteria::of(tree.document(0).root()));
        narrowings(&before, &after)
    }

    #[test]
    fn each_way_to_select_less_is_named_and_its_reverse_is_not() {
        let kinds = |groups, kinds| format!("kinds: [{{apiGroups: [{groups}], kinds: [{kinds}]}}]");
        let team = |values| {
            format!("labelSelector: {{matchExpressions: [{{key: team, operator: {values}}}]}}")
        };
        for (wide, narrow, words) in [
            ("", &*kinds("''", "Pod"), "it no longer selects every kind"),
            (&kinds("apps", "A, B"), &kinds("apps", "A"), "it no longer selects B.apps"),
            (&kinds("'*'", "A"), &kinds("apps", "A"), "it no longer selects A in every group"),
            ("", "namespaces: [a]", "it now selects only in the namespace a"),
            (
                "namespaces: ['a*']",
                "namespaces: ['ab*']",
                "it no longer selects in the namespace a*",
            ),
            (
                "excludedNamespaces: [ab]",
                "excludedNamespaces: ['a*']",
                "it now excludes the namespace a*",
            ),
            (
                &team("In, values: [a, b]"),
                &team("In, values: [a]"),
                "its labelSelector demands more of team",
            ),
            (&team("Exists"), &team("In, values: [a]"), "its labelSelector demands more of team"),
            (
                &team("NotIn, values: [a]"),
                &team("DoesNotExist"),
                "its labelSelector demands more of team",
            ),
            (
                "",
                "namespaceSelector: {matchLabels: {a: b}}",
                "its namespaceSelector demands more of a",
            ),
            ("name: 'a*'", "name: ab", "it now selects only the name ab"),
            ("scope: '*'", "scope: Cluster", "it now selects only cluster-scoped objects"),
            ("source: All", "source: Generated", "it now selects only the source Generated"),
        ] {
            assert_eq!(between(wide, narrow), [words]);
            assert_eq!(between(narrow, wide), [""; 0], "{words}");
        }
    }
}
