//! Which Gatekeeper pods there are, where the user may look.

use serde_json::Value;

use super::{Selection, Session};
use crate::gatekeeper::status::{Duties, Pod, PodState};
use crate::gatekeeper::versions::Versions;
use crate::live::{self, ApiKind, items, text};

const INSTALL_LABEL: &str = "gatekeeper.sh/system";

/// The pods with the install's label anywhere, and all those in `namespace`. `None` without the right.
pub async fn read(session: &Session<'_>, namespace: &str) -> Option<Vec<Pod>> {
    Some(list(session, namespace).await?.iter().map(pod).collect())
}

/// What Gatekeeper's pods show of its version and its flags. Without the right, nothing.
pub async fn versions(session: &Session<'_>, namespace: &str) -> Versions {
    let all = list(session, namespace).await.unwrap_or_default();
    let at_work =
        all.iter().filter(|it| serves_this_cluster(it) && pod(it).state != PodState::Ended);
    Versions::of_pods(at_work.map(|it| &it["spec"]))
}

async fn list(session: &Session<'_>, namespace: &str) -> Option<Vec<Value>> {
    let (kind, labels) = (ApiKind::new("v1", "Pod"), format!("{INSTALL_LABEL}=yes"));
    session.served(&kind).await.ok()??;
    let (labelled, neighbours) = futures::join!(
        session.list(&kind, Selection { namespace: None, labels: Some(&labels) }),
        session.list(&kind, Selection { namespace: Some(namespace), labels: None }),
    );
    let is_listed = labelled.is_ok() || neighbours.is_ok();
    let all = labelled.into_iter().chain(neighbours).flatten();
    is_listed.then(|| all.collect())
}

fn pod(object: &Value) -> Pod {
    let status = &object["status"];
    let is_ready = |found: &Value| found["type"] == "Ready" && found["status"] == "True";
    let state = match text(&status["phase"]) {
        "Failed" | "Succeeded" => PodState::Ended,
        _ if items(&status["conditions"]).iter().any(is_ready)
            && !live::is_being_deleted(object) =>
        {
            PodState::Ready
        }
        _ => PodState::NotReady,
    };
    let operations = flags(object).filter_map(|flag| flag.strip_prefix("operation="));
    let mut operations: Vec<_> = operations.flat_map(|list| list.split(',')).collect();
    if operations.is_empty() && live::label(object, "gatekeeper.sh/operation") == Some("audit") {
        operations.push("audit");
    }
    let duties =
        if serves_this_cluster(object) { Duties::of(&operations) } else { Duties::default() };
    Pod { name: live::name(object).to_owned(), state, duties }
}

fn serves_this_cluster(pod: &Value) -> bool {
    // The chart's hooks have the install's label too.
    let is_hook =
        items(&pod["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "Job");
    // It reports in the cluster that it serves, and never in this one.
    let is_remote = flags(pod).any(|flag| {
        matches!(flag.split_once('=').unwrap_or((flag, "true")), ("enable-remote-cluster", "true"))
    });
    live::label(pod, INSTALL_LABEL) == Some("yes") && !is_hook && !is_remote
}

fn flags(pod: &Value) -> impl Iterator<Item = &str> {
    let containers = items(&pod["spec"]["containers"]).iter();
    let arguments =
        containers.flat_map(|found| items(&found["command"]).iter().chain(items(&found["args"])));
    arguments.map(|word| text(word).trim_start_matches('-'))
}
