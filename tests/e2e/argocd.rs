//! The health check of the Argo CD example, in a real Lua 5.1, the version that Argo CD embeds.

use serde_json::Value;

use crate::support::{Scratch, repository, statuses};

fn health(status: &str) -> String {
    health_of(&format!("{{metadata = {{generation = 2}}, status = {status}}}"))
}

fn health_of(object: &str) -> String {
    let script = repository().join("examples/argocd/health.lua");
    let program = format!(
        "obj = {object}
         local health = dofile([[{}]])
         io.write(health.status .. ': ' .. health.message)",
        script.display()
    );
    Scratch::new().pipe(program, "lua5.1 -").ok().stdout
}

#[test]
fn a_template_is_healthy_only_when_every_pod_has_its_current_version() {
    let (current, stale) =
        ("{id = 'a', observedGeneration = 2}", "{id = 'b', observedGeneration = 1}");
    let failing = |generation| {
        format!(
            "{{id = 'c', observedGeneration = {generation}, errors = {{{{message = 'bad Rego'}}}}}}"
        )
    };
    let pods = |created: bool, pods: &[&str]| {
        health(&format!("{{created = {created}, byPod = {{{}}}}}", pods.join(",")))
    };
    assert_eq!(health("nil"), "Progressing: Gatekeeper has not created the CRD");
    assert_eq!(pods(false, &[current]), "Progressing: Gatekeeper has not created the CRD");
    assert_eq!(pods(true, &[]), "Progressing: Gatekeeper has not created the CRD");
    assert_eq!(pods(true, &[current, current]), "Healthy: every Gatekeeper pod has this version");
    assert_eq!(pods(true, &[current, stale]), "Progressing: b has not ingested this version");
    assert_eq!(pods(true, &[&failing(1)]), "Progressing: c has not ingested this version");
    assert_eq!(pods(false, &[stale, &failing(2)]), "Degraded: bad Rego");
}

fn as_lua(value: &Value) -> String {
    let table = |fields: Vec<String>| format!("{{{}}}", fields.join(", "));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(map) => {
            table(map.iter().map(|(key, value)| format!("{key} = {}", as_lua(value))).collect())
        }
        scalar => scalar.to_string(),
    }
}

#[test]
fn each_status_of_the_table_gets_its_verdict() {
    for (verdict, object) in statuses() {
        let wanted = match verdict.as_str() {
            "ready" => "Healthy",
            "failed" => "Degraded",
            _ => "Progressing",
        };
        assert!(health_of(&as_lua(&object)).starts_with(wanted), "{object}");
    }
}
