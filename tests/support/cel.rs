//! Cases of CEL, for gatefold and for the real API server to judge.

use serde_json::{Value, json};

const CASES: &str = include_str!("../cases/cel.txt");

pub struct Case {
    /// Of its template, its constraint, its policy and its object.
    pub name: String,
    pub expression: &'static str,
    pub result: Result<bool, Fault>,
    /// Whether the API server takes its functions only from Kubernetes 1.35.
    pub is_new: bool,
}

pub enum Fault {
    Invalid(&'static str),
    Error(&'static str),
}

pub fn cases() -> Vec<Case> {
    let mut all = Vec::new();
    for section in CASES.split("\n== ").skip(1) {
        let lines: Vec<_> = section.lines().collect();
        for pair in lines[1..].chunks(2) {
            let result = match pair[1].trim_start().split_once(": ") {
                Some(("invalid", words)) => Err(Fault::Invalid(words)),
                Some(("error", words)) => Err(Fault::Error(words)),
                _ => Ok(pair[1].trim_start().parse().unwrap()),
            };
            let name = format!("case{:03}", all.len());
            all.push(Case {
                name,
                expression: pair[0],
                result,
                is_new: lines[0].ends_with("1.35"),
            });
        }
    }
    all
}

pub fn thing(name: &str) -> Value {
    let spec = CASES.lines().find_map(|line| line.strip_prefix("spec: ")).unwrap();
    let spec: Value = serde_json::from_str(spec).unwrap();
    json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

/// A template with this `source` and this schema, and its constraint with these parameters.
pub fn policy(name: &str, source: &Value, schema: &Value, parameters: &Value) -> [Value; 2] {
    let kind = name[..1].to_uppercase() + &name[1..];
    let target = json!({"target": "admission.k8s.gatekeeper.sh", "code": [{"engine": "K8sNativeValidation", "source": source}]});
    let crd = json!({"spec": {"names": {"kind": kind}, "validation": {"openAPIV3Schema": schema}}});
    let things = json!({"kinds": [{"apiGroups": ["example.com"], "kinds": ["Thing"]}]});
    [
        json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
            "metadata": {"name": name}, "spec": {"crd": crd, "targets": [target]}}),
        json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind,
            "metadata": {"name": name}, "spec": {"match": things, "parameters": parameters}}),
    ]
}

pub fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

#[derive(Debug, PartialEq, Eq)]
pub enum RuleResult {
    Passes,
    /// With the words for it.
    Broken(&'static str),
    Invalid,
}

/// Each is a name, a schema with one rule, and what becomes of [`parameters`] under it.
pub fn schema_rules() -> Vec<(String, Value, RuleResult)> {
    use RuleResult::*;
    let text = |format| json!({"type": "string", "format": format, "maxLength": 40});
    let set = json!({"type": "array", "maxItems": 4, "x-kubernetes-list-type": "set", "items": {"type": "integer"}});
    let properties = json!({
        "max-count": {"type": "integer"}, "ratio": {"type": "number"}, "namespace": text("hostname"),
        "wait": text("duration"), "since": text("date"), "ports": set, "unset": {"type": "string"},
        "port": {"x-kubernetes-int-or-string": true}, "free": {"x-kubernetes-preserve-unknown-fields": true},
    });
    let rules = [
        (
            json!({"rule": "self.max__dash__count == 3 && self.namespace == self.__namespace__"}),
            Passes,
        ),
        (json!({"rule": "self.ratio / 4.0 == 0.5 && self.port == 'http'"}), Passes),
        (json!({"rule": "self.since + self.wait > timestamp('2030-01-01T01:00:00Z')"}), Passes),
        (json!({"rule": "self.ports == [443, 80] && size(self.ports + [80]) == 2"}), Passes),
        (json!({"rule": "self != oldSelf"}), Passes),
        (
            json!({"rule": "oldSelf.hasValue()", "optionalOldSelf": true}),
            Broken("failed rule: oldSelf.hasValue()"),
        ),
        (
            json!({"rule": "self.unset == ''"}),
            Broken("no such key: unset evaluating rule: self.unset == ''"),
        ),
        (
            json!({"rule": "false", "messageExpression": "'not in ' + self.__namespace__"}),
            Broken("not in shop"),
        ),
        (
            json!({"rule": "false", "messageExpression": "self.unset", "message": "fixed"}),
            Broken("fixed"),
        ),
        (json!({"rule": "self.ratio == 2"}), Invalid),
        (json!({"rule": "has(self.free)"}), Invalid),
        (json!({"rule": "self.port"}), Invalid),
    ];
    let cases = rules.into_iter().enumerate().map(|(at, (rule, result))| {
        let schema =
            json!({"type": "object", "properties": properties, "x-kubernetes-validations": [rule]});
        (format!("rule{at:02}"), schema, result)
    });
    cases.collect()
}

pub fn parameters() -> Value {
    json!({"max-count": 3, "ratio": 2, "namespace": "shop", "wait": "90m", "since": "2030-01-01",
        "ports": [80, 443], "port": "http", "free": 1})
}
