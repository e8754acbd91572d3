//! Writes out every field that the Gateway API v1.6 standard CRDs would default.

use serde_json::{Value, json};

use crate::finding::Findings;
use crate::rules::Context;
use crate::yaml::{Edit, Pattern};

const GROUP: &str = "gateway.networking.k8s.io";

/// The mappings to look in, a key, and its value with all the defaults inside it.
type Default = (String, &'static str, Value);

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed().filter(|(_, object)| object.group() == GROUP) {
        for (pattern, key, value) in defaults(object.kind()) {
            for (parent, node) in Pattern(&pattern).find(object.node) {
                if node.is_map() && node.get(key).is_none_or(|old| old.is_null()) {
                    let field = parent.key(key);
                    let message = format!("change {field} from unset to its default, {value}");
                    out.edit(ix, field.clone(), message, [Edit::set(field, value.clone())]);
                }
            }
        }
    }
}

fn defaults(kind: &str) -> Vec<Default> {
    match kind {
        "Gateway" => gateway(),
        "HTTPRoute" => [route(), filters(true), http_matches()].concat(),
        "GRPCRoute" => {
            let exact = |pattern| one(pattern, "type", json!("Exact"));
            let matches = vec![
                exact("spec.rules.[].matches.[].headers.[]"),
                exact("spec.rules.[].matches.[].method"),
            ];
            [route(), filters(false), matches].concat()
        }
        "TCPRoute" | "TLSRoute" | "UDPRoute" => route(),
        _ => Vec::new(),
    }
}

fn one(pattern: &str, key: &'static str, value: Value) -> Default {
    (pattern.to_owned(), key, value)
}

fn reference(pattern: &str, group: &str, kind: &str) -> [Default; 2] {
    [one(pattern, "group", json!(group)), one(pattern, "kind", json!(kind))]
}

fn route() -> Vec<Default> {
    let backends = "spec.rules.[].backendRefs.[]";
    let mut defaults =
        [reference("spec.parentRefs.[]", GROUP, "Gateway"), reference(backends, "", "Service")]
            .concat();
    defaults.push(one(backends, "weight", json!(1)));
    defaults
}

fn filters(is_http: bool) -> Vec<Default> {
    let mut defaults = Vec::new();
    for filter in ["spec.rules.[].filters.[]", "spec.rules.[].backendRefs.[].filters.[]"] {
        defaults.extend(reference(&format!("{filter}.requestMirror.backendRef"), "", "Service"));
        defaults.push((format!("{filter}.requestMirror.fraction"), "denominator", json!(100)));
        if is_http {
            defaults.push((format!("{filter}.cors"), "maxAge", json!(5)));
            defaults.push((format!("{filter}.requestRedirect"), "statusCode", json!(302)));
        }
    }
    defaults
}

fn http_matches() -> Vec<Default> {
    let path = json!({"type": "PathPrefix", "value": "/"});
    vec![
        one("spec", "rules", json!([{"matches": [{"path": path}]}])),
        one("spec.rules.[]", "matches", json!([{"path": path}])),
        one("spec.rules.[].matches.[]", "path", path),
        one("spec.rules.[].matches.[].path", "type", json!("PathPrefix")),
        one("spec.rules.[].matches.[].path", "value", json!("/")),
        one("spec.rules.[].matches.[].headers.[]", "type", json!("Exact")),
        one("spec.rules.[].matches.[].queryParams.[]", "type", json!("Exact")),
    ]
}

fn gateway() -> Vec<Default> {
    let mut defaults = vec![
        one("spec.addresses.[]", "type", json!("IPAddress")),
        one("spec.allowedListeners", "namespaces", json!({"from": "None"})),
        one("spec.allowedListeners.namespaces", "from", json!("None")),
        one("spec.listeners.[]", "allowedRoutes", json!({"namespaces": {"from": "Same"}})),
        one("spec.listeners.[].allowedRoutes", "namespaces", json!({"from": "Same"})),
        one("spec.listeners.[].allowedRoutes.namespaces", "from", json!("Same")),
        one("spec.listeners.[].allowedRoutes.kinds.[]", "group", json!(GROUP)),
        one("spec.listeners.[].tls", "mode", json!("Terminate")),
        one("spec.tls.frontend.default.validation", "mode", json!("AllowValidOnly")),
        one("spec.tls.frontend.perPort.[].tls.validation", "mode", json!("AllowValidOnly")),
    ];
    defaults.extend(reference("spec.listeners.[].tls.certificateRefs.[]", "", "Secret"));
    defaults.extend(reference("spec.tls.backend.clientCertificateRef", "", "Secret"));
    defaults
}
