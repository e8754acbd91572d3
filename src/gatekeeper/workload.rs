//! Where the built-in workloads keep their Pod.

use serde_json::{Value, json};

use super::Subject;
use crate::krm::GroupKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Workload {
    Pod,
    /// A Deployment and its like.
    Controller,
    CronJob,
}

/// Fields that a Pod's spec has and no controller's does.
const POD_FIELDS: &str = "affinity automountServiceAccountToken containers dnsPolicy \
    ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers imagePullSecrets \
    initContainers nodeName nodeSelector priorityClassName restartPolicy runtimeClassName \
    securityContext serviceAccount serviceAccountName shareProcessNamespace tolerations \
    topologySpreadConstraints volumes";

impl Workload {
    /// The group may be `*`.
    pub fn of(GroupKind { group, kind }: GroupKind<'_>) -> Option<Self> {
        let (own_group, workload) = match kind {
            "Pod" => ("", Self::Pod),
            "ReplicationController" => ("", Self::Controller),
            "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => ("apps", Self::Controller),
            "Job" => ("batch", Self::Controller),
            "CronJob" => ("batch", Self::CronJob),
            _ => return None,
        };
        [own_group, "*"].contains(&group).then_some(workload)
    }

    /// The one sort of workload whose spec has this field.
    pub fn with_field(field: &str) -> Option<Self> {
        match field {
            "template" => Some(Self::Controller),
            "jobTemplate" => Some(Self::CronJob),
            _ => POD_FIELDS.split_whitespace().any(|known| known == field).then_some(Self::Pod),
        }
    }

    /// The field that holds the Pod's metadata and spec.
    pub fn pod_template(self) -> Option<&'static str> {
        match self {
            Self::Pod => None,
            Self::Controller => Some("spec.template"),
            Self::CronJob => Some("spec.jobTemplate.spec.template"),
        }
    }
}

/// The Pod that a controller starts. With no expansion template, only that is ever denied. A custom
/// workload is known by having containers where a Deployment has them.
pub fn pod_of(workload: &Value) -> Option<Value> {
    let subject = Subject(workload);
    let is_custom = workload["spec"]["template"]["spec"]["containers"].is_array();
    let sort =
        Workload::of(subject.gvk().group_kind()).or(is_custom.then_some(Workload::Controller));
    let template = sort?.pod_template()?.split('.').fold(workload, |at, key| &at[key]);
    let mut metadata = json!({"name": subject.name(), "namespace": subject.namespace()});
    for key in
        ["labels", "annotations"].into_iter().filter(|key| template["metadata"][key].is_object())
    {
        metadata[key] = template["metadata"][key].clone();
    }
    Some(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec")?}),
    )
}
