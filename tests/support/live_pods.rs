//! Pods as a cluster stores them.

use serde_json::{Value, json};

/// The `number`th Pod that a ReplicaSet has made of `pod`, with all that is particular to it.
pub fn replica(pod: &Value, number: usize) -> Value {
    let (mut pod, owner) = (pod.clone(), pod["metadata"]["name"].clone());
    let (token, address) = (format!("kube-api-access-{number:05}"), format!("10.0.0.{number}"));
    let fields = json!({"f:status": {"f:podIPs": {format!("k:{address}"): {}}, "f:phase": {}}});
    let own = json!({
        "name": format!("{}-{number:05}", owner.as_str().unwrap()),
        "uid": format!("00000000-0000-0000-0000-{number:012}"),
        "resourceVersion": number.to_string(),
        "creationTimestamp": format!("2026-01-01T00:00:{:02}Z", number % 60),
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "controller": true}],
        "managedFields": [{"manager": "kubelet", "operation": "Update", "fieldsV1": fields}],
    });
    pod["metadata"].as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    pod["spec"]["nodeName"] = format!("node-{number}").into();
    let sources = json!([{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}]);
    push(&mut pod["spec"]["volumes"], json!({"name": token, "projected": {"sources": sources}}));
    let (mount, mut statuses) =
        (json!({"name": token, "mountPath": "/var/run/secrets", "readOnly": true}), Value::Null);
    for container in pod["spec"]["containers"].as_array_mut().into_iter().flatten() {
        push(&mut container["volumeMounts"], mount.clone());
        let (name, image) = (&container["name"], &container["image"]);
        push(&mut statuses, json!({"name": name, "image": image, "restartCount": number % 3}));
    }
    let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"].map(
        |it| json!({"type": it, "status": "True", "lastTransitionTime": own["creationTimestamp"]}),
    );
    pod["status"] = json!({"phase": "Running", "podIP": address, "conditions": conditions, "containerStatuses": statuses});
    pod
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
