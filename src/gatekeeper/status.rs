//! When a template is ready and a constraint is enforced, judged from their status.

use serde::Deserialize;

use crate::finding::listing;

/// A template, a constraint or a CRD as the cluster holds it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Live {
    pub kind: String,
    pub metadata: Metadata,
    status: Option<Status>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    uid: String,
    generation: i64,
    deletion_timestamp: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    created: bool,
    by_pod: Option<Vec<PodStatus>>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    id: String,
    observed_generation: i64,
    #[serde(rename = "templateUID", alias = "constraintUID")]
    uid: Option<String>,
    enforced: bool,
    errors: Option<Vec<PodError>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PodError {
    code: String,
    message: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Pending(Pending),
    /// In Gatekeeper's own words.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Pending {
    #[error(
        "the cluster does not serve ConstraintTemplates, so Gatekeeper is probably not installed"
    )]
    NotInstalled,
    #[error("not in the cluster: apply it first, and check the context")]
    Absent,
    #[error("no Gatekeeper pod has reported on it, so Gatekeeper is probably not running")]
    Unseen,
    #[error("{0} has not taken in the current version; check that Gatekeeper's pods are running")]
    Lagging(String),
    #[error("its CRD is not established yet")]
    NoCrd,
    #[error("it is being deleted")]
    Deleting,
}

impl Live {
    /// A template is ready when this is done and its CRD [`Self::is_established`].
    pub fn template_progress(&self) -> Progress {
        match self.pod_progress(|_| true) {
            Progress::Done if !self.status.as_ref().is_some_and(|status| status.created) => {
                Progress::Pending(Pending::NoCrd)
            }
            progress => progress,
        }
    }

    pub fn constraint_progress(&self) -> Progress {
        self.pod_progress(|pod| pod.enforced)
    }

    pub fn is_established(&self) -> bool {
        let mut conditions =
            self.status.iter().flat_map(|status| status.conditions.iter().flatten());
        self.metadata.deletion_timestamp.is_none()
            && conditions
                .any(|condition| condition.r#type == "Established" && condition.status == "True")
    }

    fn pod_progress(&self, is_done: fn(&PodStatus) -> bool) -> Progress {
        let pods: Vec<_> =
            self.status.iter().flat_map(|status| status.by_pod.iter().flatten()).collect();
        let is_current = |pod: &PodStatus| {
            pod.observed_generation == self.metadata.generation
                && pod.uid.as_ref().is_none_or(|uid| *uid == self.metadata.uid)
        };
        // An error about an older version may be just what this version mends.
        let mut errors =
            pods.iter().filter(|pod| is_current(pod)).flat_map(|pod| pod.errors.iter().flatten());
        if let Some(error) = errors.find(|error| !error.is_a_lost_race()) {
            return Progress::Failed(format!("{}: {}", error.code, error.message));
        }
        let is_clean = |pod: &PodStatus| pod.errors.as_ref().is_none_or(Vec::is_empty);
        let lagging = pods.iter().filter(|pod| !(is_current(pod) && is_clean(pod) && is_done(pod)));
        let lagging: Vec<_> = lagging.map(|pod| &pod.id).collect();
        Progress::Pending(match (&self.metadata.deletion_timestamp, pods.len(), lagging.len()) {
            (Some(_), ..) => Pending::Deleting,
            (_, 0, _) => Pending::Unseen,
            (_, _, 0) => return Progress::Done,
            _ => Pending::Lagging(listing(lagging, "or")),
        })
    }
}

impl PodError {
    /// Several pods write the same CRD; the losers report a conflict and try again.
    fn is_a_lost_race(&self) -> bool {
        self.code != "ingest_error"
            && ["already exists", "the object has been modified"]
                .iter()
                .any(|sign| self.message.contains(sign))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn progress(created: bool, pods: Value) -> Progress {
        let template = json!({"metadata": {"uid": "u", "generation": 2}, "status": {"created": created, "byPod": pods}});
        serde_json::from_value::<Live>(template).unwrap().template_progress()
    }

    #[test]
    fn a_template_is_ready_only_when_every_pod_has_its_current_version() {
        let current = json!({"id": "a", "observedGeneration": 2, "templateUID": "u"});
        let lagging = Progress::Pending(Pending::Lagging("b".into()));
        assert_eq!(progress(true, json!([current])), Progress::Done);
        assert_eq!(progress(false, json!([current])), Progress::Pending(Pending::NoCrd));
        assert_eq!(progress(true, json!(null)), Progress::Pending(Pending::Unseen));
        assert_eq!(progress(true, json!([current, {"id": "b", "observedGeneration": 1}])), lagging);
        assert_eq!(
            progress(true, json!([{"id": "b", "observedGeneration": 2, "templateUID": "old"}])),
            lagging
        );
    }

    #[test]
    fn only_a_lasting_error_about_the_current_version_fails() {
        let pod = |generation: i64, code: &str, message: &str| json!([{"id": "b", "observedGeneration": generation, "errors": [{"code": code, "message": message}]}]);
        let lagging = Progress::Pending(Pending::Lagging("b".into()));
        assert_eq!(
            progress(true, pod(2, "ingest_error", "bad Rego")),
            Progress::Failed("ingest_error: bad Rego".into())
        );
        assert_eq!(progress(true, pod(1, "ingest_error", "bad Rego")), lagging);
        assert_eq!(progress(true, pod(2, "create_error", "the CRD already exists")), lagging);
    }
}
