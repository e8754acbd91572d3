//! The admission plugins that are on by default, and change an object before any webhook sees it.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::fields;
use super::json::{entries, fill, items, items_mut, push, set, text, within};
use super::pod::{CONTAINER_LISTS, copy_account_name, copy_missing};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
pub const TOKEN_VOLUME: &str = "kube-api-access-";

/// In the API server's order. `object` is decoded.
pub fn admit(object: &mut Value, cluster: &Cluster<'_>) {
    match fields::kind_of(object).as_deref() {
        Some("Pod") => {
            limit_ranges(object, cluster);
            let metadata = object["metadata"].clone();
            within(object, &["spec"], |spec| {
                if metadata["annotations"].get("kubernetes.io/config.mirror").is_none() {
                    service_account(spec, text(&metadata["namespace"]), cluster);
                }
                priority(spec, cluster);
                tolerations(spec);
                runtime_class(spec, cluster);
            });
        }
        Some("PersistentVolumeClaim") => {
            let marks = ["storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"];
            default_class(
                object,
                cluster,
                ["StorageClass", "storageClassName", "volume.beta.kubernetes.io/storage-class"],
                &marks,
            );
            within(object, &["metadata"], |metadata| {
                let finalizer = json!("kubernetes.io/pvc-protection");
                if !items(&metadata["finalizers"]).contains(&finalizer) {
                    push(metadata, "finalizers", finalizer);
                }
            });
        }
        Some("Ingress") => {
            let names = ["IngressClass", "ingressClassName", "kubernetes.io/ingress.class"];
            default_class(object, cluster, names, &["ingressclass.kubernetes.io"]);
        }
        _ => {}
    }
}

fn limit_ranges(pod: &mut Value, cluster: &Cluster<'_>) {
    for range in cluster.all("LimitRange", text(&pod["metadata"]["namespace"])) {
        let (mut wanted, mut done) = (json!({}), Vec::new());
        for item in
            items(&range["spec"]["limits"]).iter().rev().filter(|it| it["type"] == "Container")
        {
            copy_missing(&item["defaultRequest"], &mut wanted, "requests");
            copy_missing(&item["default"], &mut wanted, "limits");
        }
        let Some(spec) = pod.get_mut("spec") else { return };
        for (list, noun) in CONTAINER_LISTS.into_iter().zip(["container", "init container"]) {
            for container in items_mut(spec, list) {
                let name = text(&container["name"]).to_owned();
                for (side, word) in [("requests", "request"), ("limits", "limit")] {
                    within(container, &["resources"], |own| {
                        let added = copy_missing(&wanted[side], own, side).join(", ");
                        done.extend(
                            (!added.is_empty())
                                .then(|| format!("{added} {word} for {noun} {name}")),
                        );
                    });
                }
            }
        }
        if !done.is_empty() {
            let note = format!("LimitRanger plugin set: {}", done.join("; "));
            within(pod, &["metadata", "annotations"], |all| {
                set(all, "kubernetes.io/limit-ranger", note)
            });
        }
    }
}

fn service_account(spec: &mut Value, namespace: &str, cluster: &Cluster<'_>) {
    fill(spec, "serviceAccountName", "default");
    copy_account_name(spec);
    let account = cluster.get("ServiceAccount", namespace, text(&spec["serviceAccountName"]));
    let account = account.unwrap_or(&Value::Null);
    let says = |holder: &Value| holder["automountServiceAccountToken"].as_bool();
    if says(spec).or(says(account)).unwrap_or(true) {
        mount_token(spec);
    }
    if !items(&account["imagePullSecrets"]).is_empty() {
        fill(spec, "imagePullSecrets", account["imagePullSecrets"].clone());
    }
}

fn mount_token(spec: &mut Value) {
    let mut names = items(&spec["volumes"]).iter().map(|volume| text(&volume["name"]));
    let existing = names.find(|name| name.starts_with(TOKEN_VOLUME)).map(str::to_owned);
    // The end of the name is random, and means nothing.
    let name = existing.clone().unwrap_or_else(|| format!("{TOKEN_VOLUME}xxxxx"));
    let mut is_needed = false;
    for list in CONTAINER_LISTS {
        for container in items_mut(spec, list) {
            if items(&container["volumeMounts"]).iter().all(|it| it["mountPath"] != TOKEN_PATH) {
                push(
                    container,
                    "volumeMounts",
                    json!({"name": name, "readOnly": true, "mountPath": TOKEN_PATH}),
                );
                is_needed = true;
            }
        }
    }
    if is_needed && existing.is_none() {
        let own_namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": own_namespace}]}},
        ]);
        push(
            spec,
            "volumes",
            json!({"name": name, "projected": {"sources": sources, "defaultMode": 420}}),
        );
    }
}

fn priority(spec: &mut Value, cluster: &Cluster<'_>) {
    const PREEMPTS: &str = "PreemptLowerPriority";
    let class = match spec["priorityClassName"].as_str() {
        Some(name) => cluster.get("PriorityClass", "", name),
        None => {
            let defaults =
                cluster.all("PriorityClass", "").filter(|it| it["globalDefault"] == true);
            defaults.min_by_key(|class| class["value"].as_i64())
        }
    };
    let (value, policy) = match (class, spec["priorityClassName"].as_str()) {
        (Some(class), _) => {
            fill(spec, "priorityClassName", class["metadata"]["name"].clone());
            (
                class["value"].as_i64().unwrap_or(0),
                class["preemptionPolicy"].as_str().unwrap_or(PREEMPTS),
            )
        }
        (_, None) => (0, PREEMPTS),
        (_, Some("system-cluster-critical")) => (2_000_000_000, PREEMPTS),
        (_, Some("system-node-critical")) => (2_000_001_000, PREEMPTS),
        _ if spec.get("priority").and(spec.get("preemptionPolicy")).is_some() => return,
        _ => cluster.draw(
            "a PriorityClass that is not at hand",
            [(1_000_000_000, PREEMPTS), (i32::MIN.into(), "Never")],
        ),
    };
    fill(spec, "priority", value);
    fill(spec, "preemptionPolicy", policy);
}

fn tolerations(spec: &mut Value) {
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            ["", key].contains(&text(&it["key"]))
                && ["", "NoExecute"].contains(&text(&it["effect"]))
        };
        if !items(&spec["tolerations"]).iter().any(covers) {
            let toleration = json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            push(spec, "tolerations", toleration);
        }
    }
}

fn runtime_class(spec: &mut Value, cluster: &Cluster<'_>) {
    let Some(class) = cluster.get("RuntimeClass", "", text(&spec["runtimeClassName"])) else {
        return;
    };
    if entries(&class["overhead"]["podFixed"]).next().is_some() {
        fill(spec, "overhead", class["overhead"]["podFixed"].clone());
    }
    if class.get("scheduling").is_none() {
        return;
    }
    copy_missing(&class["scheduling"]["nodeSelector"], spec, "nodeSelector");
    let all = [items(&spec["tolerations"]), items(&class["scheduling"]["tolerations"])].concat();
    let is_needed = |&(at, own): &(usize, &Value)| {
        let mut others = all.iter().enumerate();
        !others.any(|(place, other)| if other == own { place < at } else { takes_in(other, own) })
    };
    set(
        spec,
        "tolerations",
        all.iter().enumerate().filter(is_needed).map(|(_, it)| it.clone()).collect::<Value>(),
    );
}

/// Whether one toleration makes another needless.
fn takes_in(wide: &Value, narrow: &Value) -> bool {
    let is_any = wide["operator"] == "Exists";
    let seconds = |it: &Value| it["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    (wide["key"] == narrow["key"] || (is_any && wide["key"].is_null()))
        && (wide["effect"] == narrow["effect"] || wide["effect"].is_null())
        && (wide["effect"] != "NoExecute" || seconds(wide) >= seconds(narrow))
        && (is_any || (narrow["operator"] == "Equal" && wide["value"] == narrow["value"]))
}

/// An object that names no class, by its field or by the older annotation, gets the default one.
fn default_class(
    object: &mut Value,
    cluster: &Cluster<'_>,
    [kind, field, annotation]: [&str; 3],
    marks: &[&str],
) {
    let is_default = |class: &&Value| {
        marks.iter().any(|mark| {
            class["metadata"]["annotations"][format!("{mark}/is-default-class")] == "true"
        })
    };
    if let Some(class) = cluster.all(kind, "").find(is_default)
        && object["metadata"]["annotations"].get(annotation).is_none()
    {
        within(object, &["spec"], |spec| fill(spec, field, class["metadata"]["name"].clone()));
    }
}
