//! What a policy forbids in one place can often be had in another.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use crate::engine::{Read, Reads, Root, Step};
use crate::finding::{Findings, listing};
use crate::gatekeeper::action::{Action, Point, strongest};
use crate::gatekeeper::webhook::Request;
use crate::gatekeeper::{self, Class, Criteria};
use crate::krm::{GroupKind, ObjectIx};
use crate::rules::Context;
use crate::rules::wording::at_spot;
use crate::yaml::Path;

/// A policy on one of these is for every sort of container.
const GUARDED: [&str; 2] = ["image", "securityContext"];
/// A policy that reads one of these is only for the containers that can have it.
const NOT_IN_INIT: [&str; 4] = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];
const NOT_IN_EPHEMERAL: [&str; 2] = ["ports", "resources"];

const POD: GroupKind<'static> = GroupKind::new("", "Pod");
const SCALE: GroupKind<'static> = GroupKind::new("autoscaling", "Scale");
const SCALED: [(GroupKind<'static>, &str); 4] = [
    (GroupKind::new("apps", "Deployment"), "deployments"),
    (GroupKind::new("apps", "ReplicaSet"), "replicasets"),
    (GroupKind::new("apps", "StatefulSet"), "statefulsets"),
    (GroupKind::new("", "ReplicationController"), "replicationcontrollers"),
];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut unsent = IndexSet::new();
    for (&template, code) in &cx.code().templates {
        let Some(reads) = code.reads() else { continue };
        other_containers(cx, template, reads, out);
        let denies = |ix: &ObjectIx| {
            strongest(cx.package[*ix].node, &[Point::Webhook, Point::Vap]) == Some(Action::Deny)
        };
        let denying: Vec<_> = cx.users_of(template).iter().copied().filter(denies).collect();
        let matches =
            |kind| denying.iter().any(|&ix| Criteria::of(cx.package[ix].node).selects_kind(kind));
        let reads_field = |names: &[&str]| {
            reads
                .under(Root::Object)
                .any(|it| it.steps.iter().filter_map(Step::key).eq(names.iter().copied()))
        };
        if reads_field(&["spec", "replicas"])
            && !reads_field(&["spec", "selector"])
            && !reads_field(&["spec", "template"])
        {
            let scaled = SCALED.iter().filter(|(kind, _)| matches(*kind));
            match matches(SCALE) {
                true => unsent.extend(scaled.map(|(kind, plural)| (kind.group, *plural, "scale"))),
                false => scale(cx, &denying, out),
            }
        }
        let of_pods = [
            (&["spec", "ephemeralContainers"][..], "ephemeralcontainers"),
            (&["spec", "containers", "resources"], "resize"),
        ];
        let needed = of_pods.into_iter().filter(|(field, _)| matches(POD) && reads_field(field));
        unsent.extend(needed.map(|(_, subresource)| ("", "pods", subresource)));
    }
    subresources(cx, unsent, out);
}

/// For a read in a list of containers: the way to the Pod's spec, the list, and the container's field.
fn in_containers(read: &Read) -> Option<(&[Step], &str, Option<&str>)> {
    let at = read.steps.iter().position(|it| {
        it.key().is_some_and(|it| it == "containers" || it.ends_with("Containers"))
    })?;
    Some((&read.steps[..at], read.steps[at].key()?, read.steps.get(at + 2).and_then(Step::key)))
}

fn other_containers(cx: &Context<'_>, template: ObjectIx, reads: &Reads, out: &mut Findings) {
    let all = || reads.under(Root::Object).filter_map(|read| Some((read, in_containers(read)?)));
    let is_guarded = |field: Option<&str>| field.is_some_and(|it| GUARDED.contains(&it));
    let matched = cx.kinds.matched_by(&cx.graph, cx.users_of(template));
    let is_met = |read: &Read| {
        matched.is_empty()
            || matched.iter().any(|it| it.as_ref().is_none_or(|kind| kind.has(&read.steps)))
    };
    let guarded = || {
        all().filter(|(read, (_, list, field))| {
            *list == "containers" && is_guarded(*field) && is_met(read)
        })
    };
    let Some((read, (spec, _, Some(field)))) =
        guarded().min_by_key(|(read, (.., field))| (read.is_in_lib, *field == Some("image")))
    else {
        return;
    };
    let fields: BTreeSet<_> = all().filter_map(|(_, (.., field))| field).collect();
    let has_any = |names: &[&str]| names.iter().any(|it| fields.contains(it));
    // With a computed key it may read any list.
    let is_open = reads
        .under(Root::Object)
        .any(|it| it.steps.starts_with(&[spec, &[Step::Any, Step::Any]].concat()));
    if is_open || has_any(&NOT_IN_INIT) {
        return;
    }
    let is_of_pods = guarded().any(|(_, (spec, ..))| spec.len() == 1);
    let wanted = [
        ("initContainers", true),
        ("ephemeralContainers", is_of_pods && !has_any(&NOT_IN_EPHEMERAL)),
    ];
    let unread = wanted
        .into_iter()
        .filter(|(list, is_wanted)| *is_wanted && !all().any(|(_, it)| it.1 == *list));
    let unread: Vec<_> = unread.map(|(list, _)| list).collect();
    if !unread.is_empty() {
        let message = format!(
            "this checks the {field} of containers and never of {}, which get past it",
            listing(&unread, "or")
        );
        let help = format!("make the same check on {}", listing(unread, "and"));
        at_spot(out.warning((template, read.at.field.clone()), message, help), &read.at);
    }
}

/// `denying` read the replicas, and none of them matches a Scale.
fn scale(cx: &Context<'_>, denying: &[ObjectIx], out: &mut Findings) {
    let is_scaled = |ix: &&ObjectIx| {
        let selectors = gatekeeper::selectors(cx.package[**ix].node, Class::Constraint);
        selectors.iter().any(|it| SCALED.iter().any(|(kind, _)| it.selects(*kind)))
    };
    if let Some(&ix) = denying.iter().find(is_scaled) {
        let message = "`kubectl scale` and autoscalers get past this constraint: its code reads spec.replicas, and they send a Scale";
        let help = "add {apiGroups: [autoscaling], kinds: [Scale]} to its kinds; a Scale leaves out spec.replicas where that is 0";
        out.warning((ix, Path::of(&["spec", "match", "kinds"])), message, help).related =
            cx.graph.template_of(ix);
    }
}

/// Each is a group, a resource and its subresource. Gatekeeper's default webhook is sent them all.
fn subresources(cx: &Context<'_>, mut needed: IndexSet<(&str, &str, &str)>, out: &mut Findings) {
    let Some(webhook) = cx.install().webhooks.first() else { return };
    needed.retain(|&(group, plural, subresource)| {
        let whole = Request {
            group: Some(group),
            plural: Some(plural),
            subresource: Some(""),
            ..Request::default()
        };
        let part = Request { operation: Some("UPDATE"), subresource: Some(subresource), ..whole };
        cx.exemptions().takes(whole) && !cx.exemptions().takes(part)
    });
    if !needed.is_empty() {
        let names =
            || needed.iter().map(|(_, plural, subresource)| format!("{plural}/{subresource}"));
        let message = format!(
            "this webhook is never sent {}, so a change through that gets past the constraints",
            listing(names(), "or")
        );
        let help = format!("add {} to its resources", listing(names(), "and"));
        out.warning((webhook.object, webhook.rules_field()), message, help);
    }
}
