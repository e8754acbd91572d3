//! The Rego of `tests/cases`, which both gatefold and the real OPA are held to.

use serde_json::{Value, json};

pub struct Case {
    pub verdict: &'static str,
    pub name: &'static str,
    pub is_v1: bool,
    /// The template's own, and then its libs.
    pub modules: Vec<String>,
}

pub fn cases() -> Vec<Case> {
    let cases = include_str!("../cases/rego.txt").split("\n== ").skip(1).map(|case| {
        let (heading, text) = case.split_once('\n').unwrap();
        let words: Vec<_> = heading.split(' ').collect();
        let is_v1 = words.get(2) == Some(&"v1");
        let mut modules: Vec<_> = text.split("-- lib\n").map(|part| format!("{part}\n")).collect();
        if !text.starts_with("package") {
            modules[0].insert_str(0, "package p\n");
        }
        if !modules[0].contains("violation") {
            modules[0] += match is_v1 {
                true => "violation contains {\"msg\": \"x\"} if input.review.name\n",
                false => "violation[{\"msg\": \"x\"}] { input.review.name }\n",
            };
        }
        Case { verdict: words[0], name: words[1], is_v1, modules }
    });
    cases.collect()
}

impl Case {
    pub fn template(&self) -> Value {
        let version = if self.is_v1 { "v1" } else { "v0" };
        let source =
            json!({"version": version, "rego": self.modules[0], "libs": self.modules[1..]});
        json!({
            "apiVersion": "templates.gatekeeper.sh/v1",
            "kind": "ConstraintTemplate",
            "metadata": {"name": self.name},
            "spec": {
                "crd": {"spec": {"names": {"kind": self.name}}},
                "targets": [{"target": "admission.k8s.gatekeeper.sh", "code": [{"engine": "Rego", "source": source}]}],
            },
        })
    }
}
