//! What else would go with a template, a CRD or a Namespace.

use foldhash::HashSet;
use serde_json::Value;

use crate::change::trial;
use crate::cluster::{ApiError, Cause, Selection, Session, concurrently};
use crate::gatekeeper::Class;
use crate::krm::GroupKind;
use crate::live::{self, ApiKind, LiveId, items, text};

/// What controllers put in every namespace.
const IN_EVERY_NAMESPACE: [(&str, &str); 4] = [
    ("ConfigMap", "istio-ca-root-cert"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("ServiceAccount", "default"),
];

pub enum Contents {
    /// Those that neither go in any case nor were made from what does.
    Known(Vec<LiveId>),
    /// With what could not be listed.
    Unknown(String),
}

/// `going` are the objects that this run deletes.
pub async fn of(
    session: &Session<'_>,
    holder: &Value,
    going: &[&Value],
) -> Result<Contents, ApiError> {
    let id = LiveId::of(holder);
    let kinds = match id.class() {
        Class::Template => vec![ApiKind::constraints(live::defined_kind(holder))],
        Class::Crd => {
            let (group, kind) =
                (text(&holder["spec"]["group"]), text(&holder["spec"]["names"]["kind"]));
            match session.any_version(group, kind).await? {
                Some(found) => vec![ApiKind::new(found.api_version, kind)],
                None => return Ok(Contents::Unknown(format!("no version of {kind} is served"))),
            }
        }
        Class::Namespace => {
            let mut kinds = Vec::new();
            for (group, served) in session.served_kinds(|_| true).await? {
                let Ok(served) = served else {
                    return Ok(Contents::Unknown(format!("the API group {group} does not answer")));
                };
                let inside = served.into_iter().filter(|it| it.is_namespaced && it.is_stored);
                kinds.extend(inside.map(|it| ApiKind::new(it.api_version, it.kind)));
            }
            kinds
        }
        _ => Vec::new(),
    };
    let kinds: Vec<_> =
        kinds.into_iter().filter(|kind| !is_bookkeeping(kind.group_kind())).collect();
    let namespace = (id.class() == Class::Namespace).then_some(&*id.name);
    let lists =
        concurrently(&kinds, |kind| session.list(kind, Selection { namespace, labels: None }));
    let mut inside = Vec::new();
    for (kind, list) in kinds.iter().zip(lists.await) {
        match list {
            Err(error) if error.cause == Cause::Forbidden => {
                return Ok(Contents::Unknown(format!("you may not list {}", kind.group_kind())));
            }
            list => inside.extend(list?),
        }
    }
    Ok(Contents::Known(staying(&inside, going, namespace.is_some())))
}

fn is_bookkeeping(kind: GroupKind<'_>) -> bool {
    kind.group == "status.gatekeeper.sh"
        || (kind.kind == "Event" && ["", "events.k8s.io"].contains(&kind.group))
}

fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

fn staying(inside: &[Value], going: &[&Value], is_namespace: bool) -> Vec<LiveId> {
    let is_made_for_us = |object: &Value| {
        let (kind, name) = (text(&object["kind"]), live::name(object));
        // A Service's Endpoints name no owner.
        let is_its_service = |other: &&Value| {
            other["kind"] == "Service"
                && live::name(other) == name
                && other["metadata"]["namespace"] == object["metadata"]["namespace"]
        };
        is_namespace
            && object["apiVersion"] == "v1"
            && (IN_EVERY_NAMESPACE.contains(&(kind, name))
                || (kind == "Endpoints" && going.iter().any(is_its_service)))
    };
    // A trial's copy stands for a real object, which counts by itself.
    let is_free =
        |it: &&Value| live::is_being_deleted(it) || trial::is_temporary(it) || is_made_for_us(it);
    let free = inside.iter().filter(is_free);
    let mut gone: HashSet<_> = going.iter().copied().chain(free).map(uid).collect();
    // The garbage collector takes an object once all its owners are gone.
    loop {
        let is_orphaned = |object: &&Value| {
            let owners = items(&object["metadata"]["ownerReferences"]);
            !gone.contains(uid(object))
                && !owners.is_empty()
                && owners.iter().all(|owner| gone.contains(text(&owner["uid"])))
        };
        let orphans: Vec<_> = inside.iter().filter(is_orphaned).map(uid).collect();
        if orphans.is_empty() {
            return inside.iter().filter(|it| !gone.contains(uid(it))).map(LiveId::of).collect();
        }
        gone.extend(orphans);
    }
}
