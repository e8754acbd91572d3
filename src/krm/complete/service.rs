//! A Service's defaults, and the addresses and ports that it is given.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::json::{fill, items, items_mut, remove, text, within};

pub fn fill_in(spec: &mut Value) {
    let kind = text(&spec["type"]).to_owned();
    if spec["sessionAffinity"] == "ClientIP" {
        within(spec, &["sessionAffinityConfig", "clientIP"], |it| {
            fill(it, "timeoutSeconds", 10_800)
        });
    } else {
        remove(spec, "sessionAffinityConfig");
    }
    for port in items_mut(spec, "ports") {
        fill(port, "targetPort", port["port"].clone());
    }
    if kind == "ExternalName" {
        return;
    }
    if kind != "ClusterIP" || spec.get("externalIPs").is_some() {
        fill(spec, "externalTrafficPolicy", "Cluster");
    }
    fill(spec, "internalTrafficPolicy", "Cluster");
    if kind == "LoadBalancer" {
        fill(spec, "allocateLoadBalancerNodePorts", true);
    }
}

/// As a cluster does that has only IPv4.
pub fn allocate(spec: &mut Value, cluster: &Cluster<'_>) {
    if spec["type"] == "ExternalName" {
        return;
    }
    if spec.get("clusterIP").is_none() {
        let address =
            cluster.draw("the address that the Service is given", ["10.96.0.10", "172.20.255.254"]);
        fill(spec, "clusterIP", address);
    }
    fill(spec, "clusterIPs", json!([spec["clusterIP"]]));
    let is_only_a_name = spec["clusterIP"] == "None" && spec.get("selector").is_none();
    fill(spec, "ipFamilyPolicy", if is_only_a_name { "RequireDualStack" } else { "SingleStack" });
    let family = if text(&spec["clusterIP"]).contains(':') { "IPv6" } else { "IPv4" };
    fill(spec, "ipFamilies", json!([family]));
    if is_only_a_name
        && spec["ipFamilyPolicy"] != "SingleStack"
        && let Some(Value::Array(families)) = spec.get_mut("ipFamilies")
        && let [only] = &families[..]
    {
        families.push(if only == "IPv4" { "IPv6" } else { "IPv4" }.into());
    }

    let is_balanced = spec["type"] == "LoadBalancer";
    let draw = |at: usize| {
        cluster.draw(
            "the node port that the Service is given",
            [30_000 + at, 32_767usize.saturating_sub(at)],
        )
    };
    let count = items(&spec["ports"]).len();
    if spec["type"] == "NodePort" || (is_balanced && spec["allocateLoadBalancerNodePorts"] == true)
    {
        for (at, port) in items_mut(spec, "ports").iter_mut().enumerate() {
            if port.get("nodePort").is_none() {
                fill(port, "nodePort", draw(at));
            }
        }
    }
    if is_balanced
        && spec["externalTrafficPolicy"] == "Local"
        && spec.get("healthCheckNodePort").is_none()
    {
        fill(spec, "healthCheckNodePort", draw(count));
    }
}
