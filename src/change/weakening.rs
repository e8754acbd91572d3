//! Where the changes make enforcement weaker, whether or not a live object shows it.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::narrowing::{namespaces, narrowings, stricter, uncovered};
use super::{Change, trial};
use crate::finding::listing;
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::labels::IGNORE_LABEL;
use crate::gatekeeper::status::relies_on_vap;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING, Webhook, serves_gatekeeper};
use crate::gatekeeper::{CONFIG, Class, Criteria, Exclusions, Gvk, Process, SYNC_SET, TEMPLATE};
use crate::krm::GroupKind;
use crate::live::{self, LiveId, same};
use crate::yaml::{Path, View};

pub struct Weakening {
    pub object: LiveId,
    pub field: Path,
    pub how: String,
}

/// A field, and how it weakens.
type Found = Vec<(Path, String)>;

fn at(keys: &[&'static str], all: impl IntoIterator<Item = String>) -> Found {
    all.into_iter().map(|how| (Path::of(keys), how)).collect()
}

pub fn weakenings(changes: &[Change]) -> Vec<Weakening> {
    let mut found = Vec::new();
    for change in changes {
        let all = match (&change.before, &change.after) {
            (Some(before), None) => at(&[], removal(&change.id, before, changes)),
            (before, Some(after)) => update(change.id.kind.group_kind(), before.as_ref(), after),
            (None, None) => Vec::new(),
        };
        let object = || change.id.clone();
        found.extend(all.into_iter().map(|(field, how)| Weakening {
            object: object(),
            field,
            how,
        }));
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

fn removal(id: &LiveId, before: &Value, changes: &[Change]) -> Option<String> {
    let kind = id.kind.group_kind();
    if kind == TEMPLATE {
        // Where one of its constraints goes too, that says it.
        let of_it = |change: &Change| change.id.kind.kind == live::defined_kind(before);
        return (!changes.iter().any(of_it) && !trial::is_temporary(before))
            .then(|| "it is removed, and with it any constraint of its kind".to_owned());
    }
    let is_renamed = changes.iter().any(|other| {
        let is_new = other.before.is_none() && other.id.kind.group_kind() == kind;
        is_new
            && kind != CONFIG
            && other
                .after
                .as_ref()
                .is_some_and(|it| same(&it["spec"], &before["spec"]) && it["spec"].is_object())
    });
    let is_webhook = [VALIDATING, MUTATING].contains(&kind) && webhooks(before).next().is_some();
    let syncs = [CONFIG, SYNC_SET].contains(&kind) && Gvk::synced_by(before).next().is_some();
    ((id.class().is_policy() || is_webhook || syncs) && !is_renamed)
        .then(|| "it is removed".to_owned())
}

fn update(kind: GroupKind<'_>, before: Option<&Value>, after: &Value) -> Found {
    let narrowed =
        |before| at(&["spec", "match"], narrowings(&Criteria::of(before), &Criteria::of(after)));
    let softened = |before| {
        let scoped = !after["spec"]["scopedEnforcementActions"].is_null();
        let field = if scoped { "scopedEnforcementActions" } else { "enforcementAction" };
        at(&["spec", field], [lowered(before, after), moved(before, after)].concat())
    };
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
            let unsynced = at(&["spec", "sync"], before.map(unsynced).unwrap_or_default());
            [at(&["spec", "match"], exclusions(before, after)), unsynced].concat()
        }
        (None, ..) => Vec::new(),
        (Some(before), _, SYNC_SET) => at(&["spec", "gvks"], unsynced(before)),
        (Some(before), _, VALIDATING | MUTATING) => {
            at(&["webhooks"], webhooks(before).flat_map(|old| webhook(old, after)))
        }
        (Some(before), Class::Constraint, _) => [softened(before), narrowed(before)].concat(),
        (Some(before), Class::Mutator | Class::Expansion, _) => {
            let [old, new] = [before, after].map(|node| Gvk::applied_by(node).collect());
            let unapplied = at(&["spec", "applyTo"], no_longer("applies to", old, new));
            [unapplied, softened(before), narrowed(before)].concat()
        }
        (Some(before), Class::Namespace, _) => {
            let [old, new] = [before, after].map(|each| &each["metadata"]["labels"][IGNORE_LABEL]);
            let is_ignored = old.is_null() && !new.is_null();
            at(
                &["metadata", "labels", IGNORE_LABEL],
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

/// The points at which it does less, although admission as a whole does not.
fn moved(before: &Value, after: &Value) -> Vec<String> {
    let at = |points: &[Point]| [before, after].map(|node| action::strongest(node, points));
    let is_less = |[old, new]: [Option<Action>; 2]| {
        old.is_some_and(|old| new.is_none_or(|new| new.is_weaker_than(old)))
    };
    if is_less(at(&[Point::Webhook, Point::Vap])) {
        return Vec::new();
    }
    // Unless it was named, there may never have been an admission policy, or a run of gator.
    let is_scoped = Action::of(before) == Some(Action::Scoped);
    let points = [Point::Webhook]
        .into_iter()
        .chain([Point::Vap, Point::Gator].into_iter().filter(|_| is_scoped));
    let sentence = |point| match at(&[point]) {
        [Some(old), Some(new)] => format!("at {point}, its action goes from {old} to {new}"),
        _ => format!("it is no longer enforced at {point}"),
    };
    points.filter(|point| is_less(at(&[*point]))).map(sentence).collect()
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

fn names_versions(webhook: &Webhook<'_>) -> bool {
    webhook.rules.iter().any(|rule| {
        let is_open = rule.groups.contains(&"*") || rule.resources.contains(&"*");
        is_open && !rule.versions.contains(&"*")
    })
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
    } else if names_versions(&new) && !names_versions(&old) {
        // Even under `Equivalent`, a resource that is served in none of them is not sent.
        found.push("its rules now take only some versions".to_owned());
    }
    found
}
