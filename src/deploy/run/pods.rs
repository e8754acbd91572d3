//! Which Gatekeeper pods there are, where the user may look.

use serde_json::Value;

use super::live::{self, ApiKind, items, text};
use super::{Selection, Session};
use crate::gatekeeper::status::{Duties, Pod, PodState};

const INSTALL_LABEL: &str = "gatekeeper.sh/system";

/// The pods with the install's label anywhere, and all those in `namespace`. Empty without the right.
pub async fn read(session: &Session<'_>, namespace: &str) -> Vec<Pod> {
    let (kind, labels) = (ApiKind::new("v1", "Pod"), format!("{INSTALL_LABEL}=yes"));
    if !session.served(&kind).await.is_ok_and(|endpoint| endpoint.is_some()) {
        return Vec::new();
    }
    let (labelled, neighbours) = futures::join!(
        session.list(&kind, Selection { namespace: None, labels: Some(&labels) }),
        session.list(&kind, Selection { namespace: Some(namespace), labels: None }),
    );
    labelled.into_iter().chain(neighbours).flatten().map(|object| pod(&object)).collect()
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
    // The chart's hooks have the install's label too.
    let is_hook =
        items(&object["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "Job");
    let is_gatekeeper = live::label(object, INSTALL_LABEL) == Some("yes") && !is_hook;
    let containers = items(&object["spec"]["containers"]).iter();
    let arguments =
        containers.flat_map(|found| items(&found["command"]).iter().chain(items(&found["args"])));
    let operations =
        arguments.filter_map(|word| text(word).trim_start_matches('-').strip_prefix("operation="));
    let mut operations: Vec<_> = operations.flat_map(|list| list.split(',')).collect();
    if operations.is_empty() && live::label(object, "gatekeeper.sh/operation") == Some("audit") {
        operations.push("audit");
    }
    let duties = if is_gatekeeper { Duties::of(&operations) } else { Duties::default() };
    Pod { name: live::name(object).to_owned(), state, duties }
}
