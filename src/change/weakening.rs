//! Where the changes make enforcement weaker, whether or not a live object shows it.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::Change;
use super::narrowing::{namespaces, narrowings, stricter, uncovered};
use crate::finding::listing;
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::labels::IGNORE_LABEL;
use crate::gatekeeper::status::relies_on_vap;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING, Webhook, serves_gatekeeper};
use crate::gatekeeper::{CONFIG, Class, Criteria, Exclusions, Gvk, Process, SYNC_SET};
use crate::krm::GroupKind;
use crate::live::{self, LiveId, same};
use crate::yaml::View;

pub struct Weakening {
    pub object: LiveId,
    pub how: String,
}

pub fn weakenings(changes: &[Change]) -> Vec<Weakening> {
    let mut found = Vec::new();
    for change in changes {
        let kind = change.id.kind.group_kind();
        let all = match (&change.before, &change.after) {
            (Some(before), None) => removal(kind, before),
            (before, Some(after)) => update(kind, before.as_ref(), after),
            (None, None) => Vec::new(),
        };
        found.extend(all.into_iter().map(|how| Weakening { object: change.id.clone(), how }));
    }
    found
}

/// Whether, under one template, the constraint `wider` denies all that `other` does, and in the same way.
pub(super) fn covers(wider: &Value, other: &Value) -> bool {
    let denies = action::strongest(other, &[Point::Webhook, Point::Vap]) == Some(Action::Deny);
    !denies
        || (same(&wider["spec"]["parameters"], &other["spec"]["parameters"])
            && relies_on_vap(wider) == relies_on_vap(other)
            && lowered(other, wider).is_empty()
            && narrowings(&Criteria::of(other), &Criteria::of(wider)).is_empty())
}

/// Whether a validating webhook's configuration differs only in that Gatekeeper is sent more.
pub fn only_widens_webhook(before: &Value, after: &Value) -> bool {
    let without_reach = |configuration: &Value| {
        let mut hooks = configuration["webhooks"].clone();
        for hook in hooks.as_array_mut().into_iter().flatten().filter(|it| serves_gatekeeper(&**it))
        {
            for key in ["rules", "namespaceSelector", "objectSelector", "matchConditions"] {
                live::remove(hook, &[key]);
            }
        }
        hooks
    };
    before["kind"] == VALIDATING.kind
        && !same(&before["webhooks"], &after["webhooks"])
        && same(&without_reach(before), &without_reach(after))
        && update(VALIDATING, Some(before), after).is_empty()
}

fn removal(kind: GroupKind<'_>, before: &Value) -> Vec<String> {
    let is_webhook = [VALIDATING, MUTATING].contains(&kind) && webhooks(before).next().is_some();
    let syncs = [CONFIG, SYNC_SET].contains(&kind) && Gvk::synced_by(before).next().is_some();
    Vec::from_iter(
        (Class::of_kind(kind).is_policy() || is_webhook || syncs)
            .then(|| "it is removed".to_owned()),
    )
}

fn update(kind: GroupKind<'_>, before: Option<&Value>, after: &Value) -> Vec<String> {
    let narrowed = |before| narrowings(&Criteria::of(before), &Criteria::of(after));
    let no_longer = |verb: &str, before: Vec<Gvk<'_>>, after: Vec<Gvk<'_>>| {
        let lost: Vec<_> = before.into_iter().filter(|gvk| !after.contains(gvk)).collect();
        Vec::from_iter(
            (!lost.is_empty()).then(|| format!("it no longer {verb} {}", listing(lost, "or"))),
        )
    };
    let unsynced = |before: &Value| {
        no_longer("syncs", Gvk::synced_by(before).collect(), Gvk::synced_by(after).collect())
    };
    match (before, Class::of_kind(kind), kind) {
        (_, _, CONFIG) => {
            [exclusions(before, after), before.map(unsynced).unwrap_or_default()].concat()
        }
        (None, ..) => Vec::new(),
        (Some(before), _, SYNC_SET) => unsynced(before),
        (Some(before), _, VALIDATING | MUTATING) => {
            webhooks(before).flat_map(|old| webhook(old, after)).collect()
        }
        (Some(before), Class::Constraint, _) => [lowered(before, after), narrowed(before)].concat(),
        (Some(before), Class::Mutator | Class::Expansion, _) => {
            let [old, new] = [before, after].map(|node| Gvk::applied_by(node).collect());
            [no_longer("applies to", old, new), lowered(before, after), narrowed(before)].concat()
        }
        (Some(before), Class::Namespace, _) => {
            let [old, new] = [before, after].map(|each| &each["metadata"]["labels"][IGNORE_LABEL]);
            let is_ignored = old.is_null() && !new.is_null();
            Vec::from_iter(
                is_ignored.then(|| format!("the label {IGNORE_LABEL} exempts it from all policy")),
            )
        }
        _ => Vec::new(),
    }
}

fn lowered(before: &Value, after: &Value) -> Vec<String> {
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

fn exclusions(before: Option<&Value>, after: &Value) -> Vec<String> {
    let (before, after) = (before.map(Exclusions::of).unwrap_or_default(), Exclusions::of(after));
    let mut processes = indexmap::IndexMap::<_, Vec<_>>::new();
    for process in Process::iter() {
        let [old, new]: [Vec<_>; 2] = [&before, &after].map(|each| each.globs(process).collect());
        let new = uncovered(&new, &old);
        if !new.is_empty() {
            processes.entry(namespaces(&new)).or_default().push(process);
        }
    }
    let sentence =
        |(names, processes)| format!("it now excludes {names} from {}", listing(processes, "and"));
    processes.into_iter().map(sentence).collect()
}

fn webhooks(configuration: &Value) -> impl Iterator<Item = &Value> {
    configuration["webhooks"].items().filter(|hook| serves_gatekeeper(*hook))
}

fn webhook(old: &Value, after: &Value) -> Vec<String> {
    let Some(new) = webhooks(after).find(|new| new.text_at(&["name"]) == old.text_at(&["name"]))
    else {
        return vec!["Gatekeeper's webhook is removed".to_owned()];
    };
    let [was_open, is_open] =
        [old, new].map(|hook| hook.text_at(&["failurePolicy"]) == Some("Ignore"));
    let mut found =
        Vec::from_iter((is_open && !was_open).then(|| "its webhook now fails open".to_owned()));
    let conditions = |hook: &Value| -> Vec<_> {
        hook["matchConditions"].items().map(|each| each["expression"].clone()).collect()
    };
    if conditions(new).iter().any(|condition| !conditions(old).contains(condition)) {
        found.push("its webhook has a new matchCondition".to_owned());
    }
    let [old, new] = [old, new].map(Webhook::read);
    found.extend(stricter("namespaceSelector", &old.namespace_labels, &new.namespace_labels));
    found.extend(stricter("objectSelector", &old.object_labels, &new.object_labels));
    if !new.takes_all_of(&old) {
        found.push("its rules no longer take in all that they did".to_owned());
    }
    found
}
