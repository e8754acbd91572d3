//! The real API server compiles and runs the same CEL that gatefold's own tests hold.

use serde_json::{Value, json};

use crate::support::cel::*;
use crate::support::cluster::Cluster;

fn crd(name: &str, spec: &Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": format!("{name}s.example.com")},
    "spec": {
        "group": "example.com", "scope": "Namespaced", "names": {"kind": kind(name), "plural": format!("{name}s")},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    }})
}

fn kind(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}

fn admission_policy(name: &str, validations: &[Value]) -> Value {
    let rule = json!({"apiGroups": ["example.com"], "apiVersions": ["*"], "operations": ["*"], "resources": ["things"]});
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name},
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": validations}})
}

/// The server's refusal of each object, by its name. It is empty if there was none.
fn refusals(
    cluster: &Cluster,
    flags: &str,
    objects: impl IntoIterator<Item = Value>,
) -> impl Fn(&str) -> String {
    let stderr = cluster
        .pipe(stream(objects), &format!("kubectl create --validate=false {flags} -f -"))
        .stderr;
    move |name| {
        let mut errors = stderr.split("Error from server");
        errors.find(|error| error.contains(&format!("\"{name}"))).unwrap_or_default().to_owned()
    }
}

#[test]
fn the_api_server_gives_the_results_that_gatefold_is_held_to() {
    let (cluster, cases, rules) = (Cluster::empty(), cases(), schema_rules());
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let crds = rules.iter().map(|(name, schema, _)| crd(name, schema)).chain([crd("thing", &open)]);
    let of_crd = refusals(&cluster, "", crds);

    let (refused, taken): (Vec<_>, Vec<_>) =
        cases.iter().partition(|case| case.is_new || matches!(case.result, Err(Fault::Invalid(_))));
    let alone = refused
        .iter()
        .map(|case| admission_policy(&case.name, &[json!({"expression": case.expression})]));
    let of_policy = refusals(&cluster, "--dry-run=server", alone);
    for case in &refused {
        let words = if let Err(Fault::Invalid(words)) = case.result {
            words
        } else {
            "undeclared reference"
        };
        let said = of_policy(&case.name);
        assert!(said.contains(words), "{}: {said}", case.expression);
    }

    let for_its_object = |case: &&Case| json!({"expression": format!("object.metadata.name != '{}' || ({}\n)", case.name, case.expression), "message": "it is false"});
    let binding = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": "all"}, "spec": {"policyName": "all", "validationActions": ["Deny"]}});
    cluster
        .apply(&stream([
            admission_policy("all", &Vec::from_iter(taken.iter().map(for_its_object))),
            binding,
        ]))
        .ok();
    let denied = &taken.iter().find(|case| case.result.is_err()).unwrap().name;
    cluster.until("the policy is in force", || {
        cluster.dry_run(&stream([thing(denied)])).stderr.contains("denied request")
    });
    let of_thing =
        refusals(&cluster, "--dry-run=server", taken.iter().map(|case| thing(&case.name)));
    for case in &taken {
        let said = of_thing(&case.name);
        let is_right = match case.result {
            Ok(true) => said.is_empty(),
            Ok(false) => said.contains("denied request: it is false"),
            Err(Fault::Error(words) | Fault::Invalid(words)) => {
                said.trim_end().ends_with(&format!("resulted in error: {words}"))
            }
        };
        assert!(is_right, "{}: {said}", case.expression);
    }

    let valid = rules.iter().filter(|rule| rule.2 != RuleResult::Invalid);
    let values = valid.map(|(name, ..)| {
        json!({"apiVersion": "example.com/v1", "kind": kind(name), "metadata": {"name": name}, "spec": parameters()})
    });
    let of_value = refusals(&cluster, "", values);
    for (name, _, result) in &rules {
        match result {
            RuleResult::Passes => drop(cluster.run(&format!("kubectl get {name}s {name}")).ok()),
            RuleResult::Broken(words) => {
                assert!(of_value(name).contains(words), "{name}: {}", of_value(name))
            }
            RuleResult::Invalid => assert!(
                of_crd(name).contains("x-kubernetes-validations"),
                "{name}: {}",
                of_crd(name)
            ),
        }
    }
}
