//! The record of how one object was judged, for `--explain`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::diagnostic::{Location, ObjectRef};
use super::json::reference;
use super::layout::Entry;
use super::patch;
use crate::change::effect::Edit;
use crate::engine::judge::{Skip, Step};
use crate::gatekeeper::webhook::WebhookFilter;
use crate::gatekeeper::{Class, Exemption, Process, identity};
use crate::krm::{Object, Source, Spot};
use crate::live::{self, LiveId};
use crate::testing::{Fate, Judged, Manifests};
use crate::yaml::Path;

/// The file and the line at which an object starts.
pub(super) fn place(object: &Object<'_>, source: &Source) -> (String, usize) {
    let location = Location::new(source, &Spot { object, field: &Path::default(), within: None });
    (location.file, location.excerpt.map_or(1, |excerpt| excerpt.start.line))
}

/// The field that decides, if there is one, and what it says.
type Reason = (Option<String>, String);

fn of_skip(skip: &Skip) -> Reason {
    let (field, why) = match skip {
        Skip::Match(field, asked) => return (Some(format!("match.{field}")), asked.clone()),
        Skip::ApplyTo(kinds) => return (Some("applyTo".into()), format!("it takes only {kinds}")),
        Skip::Operation => (Some("operations"), "it is for other operations"),
        Skip::EnforcementPoint => {
            (Some("scopedEnforcementActions"), "it acts only at other enforcement points")
        }
        Skip::NoChange => (None, "it matches, and has nothing to change or a pathTest stops it"),
        Skip::Conflict => (None, "it conflicts with another mutator, so Gatekeeper runs neither"),
        Skip::Invalid => (None, "Gatekeeper refuses it; `gatefold check` says why"),
    };
    (field.map(str::to_owned), why.to_owned())
}

fn of_exemption(process: Process, exemption: &Exemption<'_>) -> Reason {
    let (field, why) = match exemption {
        Exemption::Config(glob) => {
            (Some("excludedNamespaces"), format!("it excludes {glob} from the process {process}"))
        }
        Exemption::Webhook(name, filter) => {
            let webhook = name.map_or_else(
                || "the webhook of a default install".to_owned(),
                |name| format!("the webhook {name}"),
            );
            match filter {
                WebhookFilter::Rules => (Some("rules"), format!("{webhook} is not sent this kind")),
                WebhookFilter::NamespaceSelector(unmet) => (
                    Some("namespaceSelector"),
                    format!("{webhook} takes only Namespaces with {unmet}"),
                ),
                WebhookFilter::ObjectSelector(unmet) => {
                    (Some("objectSelector"), format!("{webhook} takes only objects with {unmet}"))
                }
            }
        }
        Exemption::NoWebhook => (None, "the cluster has no such webhook of Gatekeeper's".into()),
        Exemption::AdmissionKind => (None, "the API server sends this kind to no webhook".into()),
        Exemption::OwnKind => (None, "Gatekeeper does not mutate its own kinds".into()),
    };
    (field.map(str::to_owned), why)
}

fn with_reason(entry: Entry, (field, why): Reason) -> Entry {
    field.into_iter().chain([why]).fold(entry, |entry, part| entry.own(": ").quoted(part))
}

/// What is generated, unless that would show the values of a Secret.
fn shown<'v>(object: &'v Value, judged: &Judged<'_>) -> Option<&'v Value> {
    let is_of_secret = crate::secrets::is_secret(judged.object.node);
    (!is_of_secret && !LiveId::of(object).is_secret()).then_some(object)
}

fn mutation(before: &Value, after: &Value) -> Vec<String> {
    patch::between(before, after, &LiveId::of(before))
}

/// The fields that differ, each once for all the items of a list.
fn completed_fields(written: &Value, completed: &Value) -> BTreeSet<String> {
    let without_items = |edit: &Edit| {
        let location = edit.location();
        let parts =
            location.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
        parts.collect()
    };
    Edit::all(written, completed).iter().map(without_items).collect()
}

/// A line such as `spec: dnsPolicy, volumes` for each field that holds some of them.
fn by_parent(fields: &BTreeSet<String>) -> Vec<String> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for field in fields {
        let dot = field.find(".\"").or(field.rfind('.'));
        let (parent, name) = dot.map_or((".", &**field), |at| (&field[..at], &field[at + 1..]));
        names.entry(parent).or_default().push(name);
    }
    names.iter().map(|(parent, names)| format!("{parent}: {}", names.join(", "))).collect()
}

/// The steps in their order. Those about a generated object stand below it.
pub(super) fn entries(judged: &Judged<'_>, manifests: &Manifests<'_>) -> Vec<Entry> {
    let (mut entries, mut depth) = (Vec::new(), 0);
    for step in judged.judgement.trace.steps() {
        let about = |word: &str, policy: &Object<'_>| {
            let depth = if Class::of(policy) == Class::Expansion { 0 } else { depth };
            Entry::at(depth).own(format!("{word} ")).quoted(identity(policy))
        };
        match step {
            Step::Completed { written, completed } => {
                let patch = by_parent(&completed_fields(written, completed));
                entries.push(Entry { patch, ..Entry::at(0).own("completed by the API server") });
            }
            Step::Exempt(process, exemption) => {
                let from =
                    if *process == Process::MutationWebhook { "mutators" } else { "constraints" };
                let mut entry = Entry::at(depth).own(format!("exempt from {from}"));
                if let Some((object, source)) = manifests.source_of(*process, exemption) {
                    entry = entry.own(" by ").quoted(identity(object));
                    if let Some((file, line)) = source.map(|source| place(object, source)) {
                        entry = entry.own(" at ").quoted(format!("{file}:{line}"));
                    }
                }
                entries.push(with_reason(entry, of_exemption(*process, exemption)));
            }
            Step::Generated { expansion, parent, object } => {
                let entry = Entry::at(0).own("generated ").quoted(LiveId::of(object));
                let entry =
                    entry.own(" from ").quoted(parent).own(" by ").quoted(identity(expansion));
                let lines = shown(object, judged).map(patch::lines).unwrap_or_default();
                let patch = lines.iter().map(|line| format!("| {line}")).collect();
                entries.push(Entry { patch, ..entry });
                depth = 1;
            }
            Step::Mutated { mutator, before, after } => {
                entries
                    .push(Entry { patch: mutation(before, after), ..about("mutated by", mutator) });
            }
            Step::Skipped(policy, skip) => {
                entries.push(with_reason(about("skipped", policy), of_skip(skip)));
            }
            Step::Printed { constraint, lines } => {
                let said = |line| about("printed by", constraint).own(": ").quoted(line);
                entries.extend(lines.iter().map(said));
            }
            Step::Evaluated { constraint, messages, .. } if messages.is_empty() => {
                entries.push(about("passed", constraint));
            }
            Step::Evaluated { constraint, action, messages, is_at_api_server } => {
                let by = if *is_at_api_server { " by its admission policy: " } else { ": " };
                let said = |message| about(&action.to_string(), constraint).own(by).quoted(message);
                entries.extend(messages.iter().map(said));
            }
            Step::Unjudged(policy, why) => {
                entries.push(about("unjudged", policy).own(": ").quoted(why));
            }
        }
    }
    entries.extend(judged.judgement.unexpanded.iter().map(|constraint| {
        let entry = Entry::at(0).own("unexpanded ").quoted(identity(constraint));
        entry.own(": it would match the Pods, and no ExpansionTemplate generates one")
    }));
    entries
}

pub(super) fn json(judged: &Judged<'_>, manifests: &Manifests<'_>) -> Value {
    let location = |(file, line): (String, usize)| json!({"file": file, "line": line});
    let unexpanded = judged.judgement.unexpanded.iter().map(|each| ObjectRef::new(each));
    let mut own = json!({
        "object": ObjectRef::new(judged.object),
        "location": location(place(judged.object, judged.source)),
        "result": Fate::of(&judged.judgement),
        "completed": [], "exemptions": [], "mutators": [], "constraints": [], "expansions": [],
        "printed": [],
        "unexpanded": unexpanded.collect::<Vec<_>>(),
    });
    let mut generated = Vec::new();
    for step in judged.judgement.trace.steps() {
        let (policy, mut item) = match step {
            Step::Completed { written, completed } => {
                own["completed"] = json!(completed_fields(written, completed));
                continue;
            }
            Step::Exempt(process, exemption) => {
                let ((field, why), source) =
                    (of_exemption(*process, exemption), manifests.source_of(*process, exemption));
                push(
                    &mut own["exemptions"],
                    json!({
                        "process": process.to_string(),
                        "source": source.map(|(object, _)| ObjectRef::new(object)),
                        "location": source.and_then(|(object, file)| Some(location(place(object, file?)))),
                        "field": field,
                        "reason": why,
                    }),
                );
                continue;
            }
            Step::Generated { expansion, parent, object } => {
                generated.push(json!({
                    "object": reference(&LiveId::of(object)),
                    "parent": reference(parent),
                    "expansion": ObjectRef::new(expansion),
                    "manifest": shown(object, judged),
                    "mutators": [], "constraints": [], "printed": [],
                }));
                (expansion, json!({"result": "generated"}))
            }
            Step::Mutated { mutator, before, after } => {
                let diff = mutation(before, after).join("\n") + "\n";
                (mutator, json!({"result": "mutated", "diff": diff}))
            }
            Step::Skipped(policy, skip) => {
                let (field, why) = of_skip(skip);
                (policy, json!({"result": "skipped", "field": field, "reason": why}))
            }
            Step::Printed { constraint, lines } => {
                let lines: Vec<_> = lines.iter().map(ToString::to_string).collect();
                let item = json!({"constraint": ObjectRef::new(constraint), "lines": lines});
                push(&mut generated.last_mut().unwrap_or(&mut own)["printed"], item);
                continue;
            }
            Step::Evaluated { constraint, action, messages, is_at_api_server } => {
                let result = if messages.is_empty() { "passed" } else { "violated" };
                let messages: Vec<_> = messages.iter().map(ToString::to_string).collect();
                (
                    constraint,
                    json!({"result": result, "action": action.to_string(), "messages": messages, "byAdmissionPolicy": is_at_api_server}),
                )
            }
            Step::Unjudged(policy, why) => {
                (policy, json!({"result": "unjudged", "reason": why.to_string()}))
            }
        };
        let (key, holder) = match Class::of(policy) {
            Class::Expansion => ("expansion", &mut own),
            Class::Mutator => ("mutator", generated.last_mut().unwrap_or(&mut own)),
            _ => ("constraint", generated.last_mut().unwrap_or(&mut own)),
        };
        if let Some(fields) = item.as_object_mut() {
            fields.shift_insert(0, key.to_owned(), json!(ObjectRef::new(policy)));
        }
        push(&mut holder[format!("{key}s")], item);
    }
    live::set(&mut own, &["generated"], generated);
    own
}

fn push(list: &mut Value, item: Value) {
    if let Some(items) = list.as_array_mut() {
        items.push(item);
    }
}
