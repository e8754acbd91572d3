//! The defaults that depend on another field.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::json::{entries, fill, items_mut, remove, set, text, within};
use super::{pod, service};

/// `value` is of the type `name`, and its own fields are decoded.
pub(super) fn fill_in(value: &mut Value, name: &str) {
    match name {
        "Container" | "EphemeralContainer" => {
            fill(value, "imagePullPolicy", pod::pull_policy(text(&value["image"])));
        }
        "ImageVolumeSource" => {
            fill(value, "pullPolicy", pod::pull_policy(text(&value["reference"])))
        }
        "Volume" if entries(value).all(|(key, _)| key == "name") => {
            set(value, "emptyDir", json!({}))
        }
        "PodSpec" => pod::copy_account_name(value),
        "Pod" => within(value, &["spec"], pod::fill_in),
        "DeploymentStrategy" => roll(value, "25%".into(), "25%".into()),
        "DaemonSetUpdateStrategy" => roll(value, 0.into(), 1.into()),
        "StatefulSetUpdateStrategy" => roll_in_order(value),
        "StatefulSetSpec" => {
            for claim in items_mut(value, "volumeClaimTemplates") {
                set(claim, "apiVersion", "v1");
                set(claim, "kind", "PersistentVolumeClaim");
            }
        }
        "ReplicationController" => {
            if let Some(labels) = take_template_labels(value) {
                within(value, &["spec"], |spec| fill(spec, "selector", labels));
            }
        }
        "Job" => {
            take_template_labels(value);
            within(value, &["spec"], job);
        }
        "PodFailurePolicyOnPodConditionsPattern" => fill(value, "status", "True"),
        "ServiceSpec" => service::fill_in(value),
        "Namespace" => label_namespace(value),
        "NetworkPolicySpec" => {
            let egress = value.get("egress").map(|_| "Egress");
            fill(value, "policyTypes", ["Ingress"].into_iter().chain(egress).collect::<Value>());
        }
        "Subject" if matches!(text(&value["kind"]), "User" | "Group") => {
            fill(value, "apiGroup", "rbac.authorization.k8s.io");
        }
        "LimitRangeItem" if value["type"] == "Container" => {
            for (from, to) in
                [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")]
            {
                pod::copy_missing(&value[from].clone(), value, to);
            }
        }
        "Secret" => encode_strings(value),
        _ => {}
    }
}

/// Does nothing to another kind.
pub fn label_namespace(object: &mut Value) {
    let name = text(&object["metadata"]["name"]).to_owned();
    if object["apiVersion"] == "v1" && object["kind"] == "Namespace" && !name.is_empty() {
        within(object, &["metadata"], |metadata| {
            if metadata["labels"].is_null() {
                remove(metadata, "labels");
            }
            within(metadata, &["labels"], |labels| {
                set(labels, "kubernetes.io/metadata.name", name)
            });
        });
    }
}

fn roll(strategy: &mut Value, surge: Value, unavailable: Value) {
    if strategy["type"] == "RollingUpdate" {
        within(strategy, &["rollingUpdate"], |rolling| {
            fill(rolling, "maxSurge", surge);
            fill(rolling, "maxUnavailable", unavailable);
        });
    }
}

fn roll_in_order(strategy: &mut Value) {
    if strategy.get("type").is_none() {
        set(strategy, "type", "RollingUpdate");
        fill(strategy, "rollingUpdate", json!({}));
    }
    if strategy["type"] == "RollingUpdate"
        && let Some(rolling) = strategy.get_mut("rollingUpdate")
    {
        fill(rolling, "partition", 0);
    }
}

/// A workload with no labels gets those of its Pods, which are returned.
fn take_template_labels(workload: &mut Value) -> Option<Value> {
    let labels = workload.pointer("/spec/template/metadata/labels")?.clone();
    within(workload, &["metadata"], |metadata| fill(metadata, "labels", labels.clone()));
    Some(labels)
}

fn job(spec: &mut Value) {
    if spec.get("parallelism").is_none() {
        fill(spec, "completions", 1);
    }
    let retries = if spec.get("backoffLimitPerIndex").is_some() { i32::MAX } else { 6 };
    let replaced =
        if spec.get("podFailurePolicy").is_some() { "Failed" } else { "TerminatingOrFailed" };
    fill(spec, "parallelism", 1);
    fill(spec, "backoffLimit", retries);
    fill(spec, "completionMode", "NonIndexed");
    fill(spec, "suspend", false);
    fill(spec, "podReplacementPolicy", replaced);
    fill(spec, "manualSelector", false);
}

fn encode_strings(secret: &mut Value) {
    let strings = secret["stringData"].clone();
    if entries(&strings).all(|(_, value)| value.is_string()) {
        remove(secret, "stringData");
        for (key, value) in entries(&strings) {
            within(secret, &["data"], |data| set(data, key, BASE64_STANDARD.encode(text(value))));
        }
    }
}
