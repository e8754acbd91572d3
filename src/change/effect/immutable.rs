//! The edits that the API server refuses in an update of a built-in object, as of Kubernetes 1.34.

use serde_json::Value;

use super::edit::Edit;
use crate::gatekeeper::Subject;
use crate::live::items;

const RBAC: &str = "rbac.authorization.k8s.io";

/// A group, a kind, its fields that cannot change, and those within them that can.
const FIXED: [(&str, &str, &str, &str); 19] = [
    (
        "",
        "Pod",
        "spec",
        "spec.containers.image spec.initContainers.image spec.tolerations.tolerationSeconds",
    ),
    ("", "Service", "spec.clusterIP spec.loadBalancerClass spec.healthCheckNodePort", ""),
    ("", "PersistentVolumeClaim", "spec", ""),
    (
        "",
        "PersistentVolume",
        "spec",
        "spec.accessModes spec.capacity spec.claimRef spec.mountOptions spec.persistentVolumeReclaimPolicy spec.storageClassName spec.volumeAttributesClassName",
    ),
    ("", "ResourceQuota", "spec.scopes", ""),
    ("", "Secret", "type", ""),
    ("apps", "DaemonSet", "spec.selector", ""),
    ("apps", "Deployment", "spec.selector", ""),
    ("apps", "ReplicaSet", "spec.selector", ""),
    (
        "apps",
        "StatefulSet",
        "spec.podManagementPolicy spec.selector spec.serviceName spec.volumeClaimTemplates",
        "",
    ),
    (
        "batch",
        "Job",
        "spec.backoffLimitPerIndex spec.completionMode spec.completions spec.managedBy spec.podFailurePolicy spec.selector spec.successPolicy spec.template",
        "",
    ),
    ("discovery.k8s.io", "EndpointSlice", "addressType", ""),
    ("networking.k8s.io", "IngressClass", "spec.controller", ""),
    ("node.k8s.io", "RuntimeClass", "handler", ""),
    (RBAC, "ClusterRoleBinding", "roleRef", ""),
    (RBAC, "RoleBinding", "roleRef", ""),
    ("scheduling.k8s.io", "PriorityClass", "preemptionPolicy value", ""),
    (
        "storage.k8s.io",
        "StorageClass",
        "parameters provisioner reclaimPolicy volumeBindingMode",
        "",
    ),
    ("storage.k8s.io", "VolumeAttributesClass", "driverName parameters", ""),
];

/// What a Job that has never started lets a queue decide.
const SCHEDULING: &str = "spec.template.metadata.annotations spec.template.metadata.labels \
    spec.template.spec.affinity.nodeAffinity spec.template.spec.nodeSelector \
    spec.template.spec.schedulingGates spec.template.spec.tolerations";

/// Whether no update can give a Pod this field, which is written with dots and no items.
pub fn is_fixed_in_a_pod(field: &str) -> bool {
    const SOMETIMES: &str = "spec.activeDeadlineSeconds spec.schedulingGates spec.tolerations";
    let is_in = |fields: &str| {
        let mut rests = fields.split_whitespace().filter_map(|outer| field.strip_prefix(outer));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mut rows = FIXED.iter().filter(|(_, kind, ..)| *kind == "Pod");
    rows.any(|(.., fixed, free)| is_in(fixed) && !is_in(free) && !is_in(SOMETIMES))
}

/// Whether an update of `live` that makes `edit` is refused.
pub fn is_refused(live: &Value, edit: &Edit) -> bool {
    let is_in = |fields: &str| fields.split_whitespace().any(|field| edit.is_within(field));
    let (gvk, spec) = (Subject(live).gvk(), &live["spec"]);
    let is_exception = match (gvk.group, gvk.kind) {
        ("", "ConfigMap" | "Secret")
            if live["immutable"] == true && is_in("binaryData data immutable stringData") =>
        {
            return true;
        }
        ("", "Pod") => {
            let is_gated = !items(&spec["schedulingGates"]).is_empty();
            let is_sooner =
                edit.new.as_i64().is_some_and(|new| edit.old.as_i64().is_none_or(|old| new < old));
            (is_in("spec.tolerations") && edit.appends())
                || (is_in("spec.activeDeadlineSeconds") && is_sooner)
                || (is_in("spec.schedulingGates") && !edit.old.is_null() && !edit.new.is_string())
                || (is_gated && is_in("spec.nodeSelector") && edit.old.is_null())
                || (is_gated && is_in("spec.affinity.nodeAffinity"))
        }
        ("", "PersistentVolumeClaim") => {
            let is_bound = live["status"]["phase"] == "Bound";
            (is_bound && is_in("spec.resources.requests.storage spec.volumeAttributesClassName"))
                || (edit.old.is_null() && is_in("spec.storageClassName spec.volumeName"))
        }
        ("", "PersistentVolume") => is_in("spec.nodeAffinity") && spec["nodeAffinity"].is_null(),
        ("batch", "Job") => {
            spec["suspend"] == true && live["status"]["startTime"].is_null() && is_in(SCHEDULING)
        }
        _ => false,
    };
    let fixed = FIXED.iter().find(|(group, kind, ..)| (*group, *kind) == (gvk.group, gvk.kind));
    !is_exception && fixed.is_some_and(|(.., fixed, free)| is_in(fixed) && !is_in(free))
}
