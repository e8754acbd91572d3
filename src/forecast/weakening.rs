//! Where the changes make enforcement weaker, whether or not a live object shows it.

use super::narrowing::{namespaces, narrowings, stricter, uncovered};
use super::policies::WEBHOOKS;
use crate::admission::serves_gatekeeper;
use crate::deploy::run::Change;
use crate::deploy::run::live::LiveId;
use crate::engine::judge::Criteria;
use crate::finding::listing;
use crate::gatekeeper::action::{self, Point};
use crate::gatekeeper::labels::{IGNORE_LABEL, Requirement};
use crate::gatekeeper::{CONFIG, Class, Gvk, SYNC_SET};
use crate::krm::Object;
use crate::yaml::{Node, Tree};

pub struct Weakening {
    pub object: LiveId,
    pub how: String,
}

pub fn weakenings(changes: &[Change]) -> Vec<Weakening> {
    let mut found = Vec::new();
    for change in changes {
        let trees = [&change.before, &change.after].map(|side| Tree::of_json(side.as_ref()?).ok());
        let [before, after] =
            trees.each_ref().map(|tree| Some(Object::detached(tree.as_ref()?.document(0).root())));
        let all = match (&before, &after) {
            (Some(before), None) if change.after.is_none() => removal(before),
            (before, Some(after)) => update(before.as_ref(), after),
            _ => Vec::new(),
        };
        found.extend(all.into_iter().map(|how| Weakening { object: change.id.clone(), how }));
    }
    found
}

fn removal(before: &Object<'_>) -> Vec<String> {
    let is_webhook = before.group_kind == WEBHOOKS && webhooks(before).next().is_some();
    let syncs = [CONFIG, SYNC_SET].contains(&before.group_kind)
        && Gvk::synced_by(before.node).next().is_some();
    Vec::from_iter(
        (Class::of(before).is_policy() || is_webhook || syncs).then(|| "it is removed".to_owned()),
    )
}

fn update(before: Option<&Object<'_>>, after: &Object<'_>) -> Vec<String> {
    let narrowed = |before| narrowings(&Criteria::of(before), &Criteria::of(after));
    let no_longer = |verb: &str, before: Vec<Gvk<'_>>, after: Vec<Gvk<'_>>| {
        let lost: Vec<_> = before.into_iter().filter(|gvk| !after.contains(gvk)).collect();
        Vec::from_iter(
            (!lost.is_empty()).then(|| format!("it no longer {verb} {}", listing(lost, "or"))),
        )
    };
    let unsynced = |before: &Object<'_>| {
        no_longer(
            "syncs",
            Gvk::synced_by(before.node).collect(),
            Gvk::synced_by(after.node).collect(),
        )
    };
    match (before, Class::of(after), after.group_kind) {
        (_, _, CONFIG) => {
            [exclusions(before, after), before.map(unsynced).unwrap_or_default()].concat()
        }
        (None, ..) => Vec::new(),
        (Some(before), _, SYNC_SET) => unsynced(before),
        (Some(before), _, WEBHOOKS) => {
            webhooks(before).flat_map(|old| webhook(old, after)).collect()
        }
        (Some(before), Class::Constraint, _) => {
            [lowered(before.node, after.node), narrowed(before)].concat()
        }
        (Some(before), Class::Mutator | Class::Expansion, _) => {
            let [old, new] = [before.node, after.node].map(|node| Gvk::applied_by(node).collect());
            [no_longer("applies to", old, new), lowered(before.node, after.node), narrowed(before)]
                .concat()
        }
        (Some(before), Class::Namespace, _) => {
            let is_ignored =
                before.label(IGNORE_LABEL).is_none() && after.label(IGNORE_LABEL).is_some();
            Vec::from_iter(
                is_ignored.then(|| format!("the label {IGNORE_LABEL} exempts it from all policy")),
            )
        }
        _ => Vec::new(),
    }
}

fn lowered(before: Node<'_>, after: Node<'_>) -> Vec<String> {
    let at = |points: &[Point]| [before, after].map(|node| action::strongest(node, points));
    let mut found = Vec::new();
    match at(&[Point::Webhook, Point::Vap]) {
        [Some(old), Some(new)] if new.is_weaker_than(old) => {
            found.push(format!("its action goes from {old} to {new}"))
        }
        [Some(_), None] => found.push("it no longer acts on admission".to_owned()),
        _ => {}
    }
    if let [Some(_), None] = at(&[Point::Audit]) {
        found.push("it is no longer audited".to_owned());
    }
    found
}

fn exclusions(before: Option<&Object<'_>>, after: &Object<'_>) -> Vec<String> {
    fn excluded<'a>(config: &Object<'a>, process: &str) -> Vec<&'a str> {
        let entries = config.node.items_at(&["spec", "match"]).filter(|entry| {
            entry.texts_at(&["processes"]).iter().any(|each| ["*", process].contains(each))
        });
        entries.flat_map(|entry| entry.texts_at(&["excludedNamespaces"])).collect()
    }
    let mut processes = indexmap::IndexMap::<_, Vec<_>>::new();
    for process in ["webhook", "mutation-webhook", "audit", "sync"] {
        let old = before.map(|config| excluded(config, process)).unwrap_or_default();
        let new = uncovered(&excluded(after, process), &old);
        if !new.is_empty() {
            processes.entry(namespaces(&new)).or_default().push(process);
        }
    }
    let sentence =
        |(names, processes)| format!("it now excludes {names} from {}", listing(processes, "and"));
    processes.into_iter().map(sentence).collect()
}

fn webhooks<'a>(configuration: &Object<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    configuration.node.items_at(&["webhooks"]).filter(|hook| serves_gatekeeper(*hook))
}

fn webhook(old: Node<'_>, after: &Object<'_>) -> Vec<String> {
    let Some(new) = webhooks(after).find(|new| new.text_at(&["name"]) == old.text_at(&["name"]))
    else {
        return vec!["Gatekeeper's webhook is removed".to_owned()];
    };
    let [was_open, is_open] =
        [old, new].map(|hook| hook.text_at(&["failurePolicy"]) == Some("Ignore"));
    let mut found =
        Vec::from_iter((is_open && !was_open).then(|| "its webhook now fails open".to_owned()));
    for key in ["namespaceSelector", "objectSelector"] {
        found.extend(stricter(
            key,
            &Requirement::all_of(old.get(key)),
            &Requirement::all_of(new.get(key)),
        ));
    }
    if !old.items_at(&["rules"]).all(|rule| is_covered(rule, new)) {
        found.push("its rules no longer take in all that they did".to_owned());
    }
    found
}

fn is_covered(rule: Node<'_>, hook: Node<'_>) -> bool {
    let keys = ["operations", "apiGroups", "resources"];
    let lists = |rule: Node<'_>, key, name: &str| {
        let star = if name.contains('/') { "*/*" } else { "*" };
        rule.texts_at(&[key]).iter().any(|own| [name, star, "*/*"].contains(own))
    };
    let [operations, groups, resources] = keys.map(|key| rule.texts_at(&[key]));
    let pairs =
        operations.iter().flat_map(|operation| groups.iter().map(move |group| (operation, group)));
    let mut requests = pairs
        .flat_map(|(operation, group)| resources.iter().map(move |each| [operation, group, each]));
    requests.all(|request| {
        hook.items_at(&["rules"])
            .any(|new| keys.iter().zip(request).all(|(key, name)| lists(new, key, name)))
    })
}
