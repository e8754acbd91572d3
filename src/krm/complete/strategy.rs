//! What the API server does to a new object between the mutating webhooks and the validating ones.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::defaults::label_namespace;
use super::json::{fill, items, push, remove, set, text, within};
use super::{fields, pod, service};

/// A real one is random, and means nothing.
const UID: &str = "00000000-0000-4000-8000-000000000000";
/// So much of `generateName` fits before the five random characters.
const LONGEST_PREFIX: usize = 58;

/// `object` is decoded. A Job that has taken its labels from its Pods `shares_labels` with them, and so
/// gets what is added to theirs.
pub fn prepare(object: &mut Value, cluster: &Cluster<'_>, shares_labels: bool) {
    if let Some(metadata) = object.get_mut("metadata") {
        generate_name(metadata, cluster);
    }
    let Some(kind) = fields::kind_of(object) else { return };
    let (has_generation, status) = match &*kind {
        "Deployment" | "Job" | "CronJob" => (true, json!({})),
        "ReplicaSet" | "ReplicationController" => (true, json!({"replicas": 0})),
        "StatefulSet" => (true, json!({"replicas": 0, "availableReplicas": 0})),
        "DaemonSet" => (
            true,
            json!({"currentNumberScheduled": 0, "desiredNumberScheduled": 0, "numberMisscheduled": 0, "numberReady": 0}),
        ),
        "Ingress" => (true, json!({"loadBalancer": {}})),
        "Pod" | "PodTemplate" | "NetworkPolicy" => (true, Value::Null),
        "Service" => (false, json!({"loadBalancer": {}})),
        "PersistentVolumeClaim" | "ResourceQuota" => (false, json!({})),
        _ => (false, Value::Null),
    };
    if !status.is_null() {
        set(object, "status", status);
    }
    within(object, &["metadata"], |metadata| {
        remove(metadata, "deletionTimestamp");
        remove(metadata, "deletionGracePeriodSeconds");
        set(metadata, "uid", UID);
        set(
            metadata,
            "creationTimestamp",
            humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        );
        if has_generation {
            set(metadata, "generation", 1);
        }
    });
    match &*kind {
        "Pod" => pod::prepare(object),
        "Job" => select_own_pods(object, shares_labels),
        "DaemonSet" => within(object, &["metadata", "annotations"], |all| {
            fill(all, "deprecated.daemonset.template.generation", "1");
        }),
        "Service" => within(object, &["spec"], |spec| service::allocate(spec, cluster)),
        "PersistentVolumeClaim" => within(object, &["spec"], mirror_data_source),
        "Namespace" => store_namespace(object),
        _ => {}
    }
}

/// Gives a Namespace what every stored one has.
pub fn store_namespace(namespace: &mut Value) {
    label_namespace(namespace);
    within(namespace, &["status"], |status| fill(status, "phase", "Active"));
    within(namespace, &["spec"], |spec| {
        if !items(&spec["finalizers"]).contains(&"kubernetes".into()) {
            push(spec, "finalizers", "kubernetes".into());
        }
    });
}

fn generate_name(metadata: &mut Value, cluster: &Cluster<'_>) {
    let prefix: String = text(&metadata["generateName"]).chars().take(LONGEST_PREFIX).collect();
    if text(&metadata["name"]).is_empty() && !prefix.is_empty() {
        set(
            metadata,
            "name",
            prefix + cluster.draw("the name that is generated", ["xxxxx", "22222"]),
        );
    }
}

fn select_own_pods(job: &mut Value, shares_labels: bool) {
    if job["spec"]["manualSelector"] == true {
        return;
    }
    let name = job["metadata"]["name"].clone();
    within(job, &["spec", "template", "metadata", "labels"], |labels| {
        for prefix in ["", "batch.kubernetes.io/"] {
            fill(labels, &format!("{prefix}job-name"), name.clone());
            fill(labels, &format!("{prefix}controller-uid"), UID);
        }
    });
    if shares_labels {
        let labels = job["spec"]["template"]["metadata"]["labels"].clone();
        within(job, &["metadata"], |metadata| set(metadata, "labels", labels));
    }
    within(job, &["spec", "selector", "matchLabels"], |labels| {
        fill(labels, "batch.kubernetes.io/controller-uid", UID);
    });
}

/// The field has a newer name too, and both are written.
fn mirror_data_source(spec: &mut Value) {
    let source = spec.get("dataSource").or(spec.get("dataSourceRef"));
    if let Some(source) = source.filter(|it| it.get("namespace").is_none()).cloned() {
        fill(spec, "dataSource", source.clone());
        fill(spec, "dataSourceRef", source);
    }
}
