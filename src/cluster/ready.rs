//! Whether an object that policy depends on is up, as kpt would judge it before it goes on.

use serde_json::Value;

use crate::gatekeeper::status::{Pending, Progress};
use crate::live::{items, text};

pub fn is_up(object: &Value) -> bool {
    progress(object) == Progress::Done
}

pub fn progress(object: &Value) -> Progress {
    let (spec, status) = (&object["spec"], &object["status"]);
    let condition =
        |name: &str| items(&status["conditions"]).iter().find(|found| found["type"] == name);
    let holds = |name| condition(name).map(|found| found["status"] == "True");
    let count = |field: &str| status[field].as_u64().unwrap_or(0);
    let replicas = spec["replicas"].as_u64().unwrap_or(1);
    let observed = status["observedGeneration"].as_u64();
    if let Some(failure) = condition("Failed").filter(|_| holds("Failed") == Some(true)) {
        return Progress::Failed(text(&failure["message"]).to_owned());
    }
    let is_up = match text(&object["kind"]) {
        _ if observed
            .is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_u64()) =>
        {
            false
        }
        "Deployment" | "StatefulSet" => {
            count("readyReplicas").min(count("updatedReplicas")) >= replicas
        }
        "DaemonSet" => {
            observed.is_some() && count("numberReady") >= count("desiredNumberScheduled")
        }
        "Job" => !status["startTime"].is_null(),
        "Pod" => holds("Ready") == Some(true) || status["phase"] == "Succeeded",
        "PersistentVolumeClaim" => status["phase"] == "Bound",
        "CustomResourceDefinition" => holds("Established") == Some(true),
        _ => holds("Ready") != Some(false),
    };
    if is_up { Progress::Done } else { Progress::Pending(Pending::NotUp) }
}
