//! `check` on the packages and the Rego of `tests/cases`.

use serde_json::{Value, json};

use crate::support::{Scratch, objects, rego};

fn findings(scratch: &Scratch, path: &str, flags: &str) -> Vec<Value> {
    let ignore = if flags.contains("--ignore") { "" } else { "--ignore depends-on" };
    let run =
        scratch.run(&format!("gatefold check --split=false --format json {ignore} {flags} {path}"));
    assert_eq!(run.stderr, "", "{path}");
    let found = run.objects().remove(0)["findings"].as_array().unwrap().clone();
    assert_eq!(run.code, i32::from(found.iter().any(|each| each["severity"] == "error")));
    found
}

/// `verdicts.tsv` has what Gatekeeper v3.21.1 did with each, and a model-labelled right result.
#[test]
fn what_the_cluster_refuses_is_an_error_and_what_it_accepts_is_not() {
    let scratch = Scratch::case("verdicts");
    let table = scratch.read("verdicts.tsv");
    assert_eq!(table.lines().count(), scratch.names(".").len());
    for row in table.lines().skip(1) {
        let [name, right, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let found = findings(&scratch, &format!("{name}.yaml"), "");
        let has = |severity| found.iter().any(|each| each["severity"] == severity);
        let is_right = match right {
            "error" => has("error"),
            "warning" => has("warning") && !has("error"),
            "finding" => has("warning") || has("error"),
            "no-error" => !has("error"),
            _ => found.is_empty(),
        };
        assert!(is_right, "{row}\n{found:#?}");
    }
}

#[test]
fn policy_that_is_accepted_and_does_not_work_gets_one_warning() {
    let scratch = Scratch::case("silent");
    for (name, rule) in [
        ("config-namespace", "unread-config"),
        ("delete-never-sent", "never-sent"),
        ("fails-closed", "lock-out"),
        ("ignore-label", "ignore-label"),
        ("inventory-no-sync", "inventory-sync"),
        ("pod-rego-on-deployment", "wrong-workload"),
        ("rego-input-request", "absent-input"),
        ("system-lockout", "lock-out"),
    ] {
        // Its sample policy checks the images of containers alone.
        let flags = if name == "system-lockout" { "--ignore bypass,depends-on" } else { "" };
        let found = findings(&scratch, &format!("{name}/pkg"), flags);
        let found: Vec<_> = found.iter().map(|each| (&each["severity"], &each["rule"])).collect();
        assert_eq!(found, [(&json!("warning"), &json!(rule))], "{name}");
    }
}

#[test]
fn the_sync_set_that_is_printed_ends_the_warning() {
    let scratch = Scratch::case("silent/inventory-no-sync/pkg");
    let found = findings(&scratch, ".", "");
    scratch.write("sync.yaml", found[0]["help"].as_str().unwrap().split_once(": ").unwrap().1);
    assert_eq!(findings(&scratch, ".", ""), Vec::<Value>::new());
}

#[test]
fn rego_is_an_error_exactly_where_gatekeeper_refuses_it() {
    let cases = rego::cases();
    let templates: String =
        cases.iter().map(|case| format!("---\n{}\n", case.template())).collect();
    let found = findings(&Scratch::with(&[("a.yaml", &templates)]), "a.yaml", "");
    for case in cases {
        let own = found.iter().filter(|each| each["object"]["name"] == case.name);
        let own: Vec<_> = own
            .filter(|each| each["rule"] == "invalid-rego" || each["severity"] != "warning")
            .collect();
        match case.verdict {
            "valid" => assert_eq!(own, Vec::<&Value>::new(), "{}", case.name),
            _ => assert!(
                own.iter()
                    .any(|each| each["rule"] == "invalid-rego" && each["severity"] == "error"),
                "{}",
                case.name
            ),
        }
    }
}

fn template(case: &Value) -> Value {
    let rego = case["rego"].as_str().unwrap_or("violation[{\"msg\": \"x\"}] { false }");
    let mut target =
        json!({"target": "admission.k8s.gatekeeper.sh", "rego": format!("package p\n{rego}")});
    let code = case
        .get("cel")
        .map(|source| ("code", json!([{"engine": "K8sNativeValidation", "source": source}])));
    for (key, value) in code.into_iter().chain(case.get("libs").map(|libs| ("libs", libs.clone())))
    {
        target[key] = value;
    }
    target.as_object_mut().unwrap().extend(case["target"].as_object().cloned().unwrap_or_default());
    let mut crd = json!({"names": {"kind": "T"}});
    if let Some(schema) = case.get("schema") {
        crd["validation"] = json!({"openAPIV3Schema": schema});
    }
    let version = if case["legacy"] == true { "v1beta1" } else { "v1" };
    json!({
        "apiVersion": format!("templates.gatekeeper.sh/{version}"),
        "kind": "ConstraintTemplate",
        "metadata": {"name": "t"},
        "spec": {"crd": {"spec": crd}, "targets": [target]},
    })
}

fn package(case: &Value) -> Vec<Value> {
    let mut package = vec![template(case)];
    for (key, value) in case.as_object().unwrap() {
        let (kind, group, version) = match key.as_str() {
            "constraint" => ("T", "constraints", "v1beta1"),
            "Config" => ("Config", "config", "v1alpha1"),
            "Connection" => ("Connection", "connection", "v1alpha1"),
            "ExpansionTemplate" => ("ExpansionTemplate", "expansion", "v1beta1"),
            "Provider" => ("Provider", "externaldata", "v1beta1"),
            "SyncSet" => ("SyncSet", "syncset", "v1alpha1"),
            kind if kind.starts_with(char::is_uppercase) => (kind, "mutations", "v1alpha1"),
            _ => continue,
        };
        for mut spec in value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]) {
            if group == "mutations" && kind != "AssignMetadata" && spec.get("applyTo").is_none() {
                spec["applyTo"] = json!([{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}]);
            }
            let metadata = match group {
                "config" | "connection" => {
                    json!({"name": "config", "namespace": "gatekeeper-system"})
                }
                _ => json!({"name": format!("n{}", package.len())}),
            };
            let api_version = format!("{group}.gatekeeper.sh/{version}");
            package.push(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
        }
    }
    package.extend(case["objects"].as_array().cloned().unwrap_or_default());
    package
}

#[test]
fn each_fault_gets_its_one_finding_and_its_near_neighbours_none() {
    let (scratch, mut wrong) = (Scratch::new(), Vec::new());
    for text in include_str!("../cases/policy.txt").split("\n== ").skip(1) {
        let (heading, body) = text.split_once('\n').unwrap();
        let case = objects(body).remove(0);
        scratch.write(
            "a.yaml",
            package(&case).iter().map(|each| format!("---\n{each}\n")).collect::<String>(),
        );
        // The mutators here have made-up fields and providers. `faults.rs` has the cases of those rules.
        let flags = case["flags"].as_str().unwrap_or_default();
        let mut found = findings(&scratch, "a.yaml", flags);
        let of_kinds = ["immutable-field", "missing-provider", "mutator-field"];
        found.retain(|each| !of_kinds.iter().any(|rule| each["rule"] == *rule));
        let said = found.iter().map(|each| {
            ["severity", "rule", "message", "help"].map(|key| each[key].as_str().unwrap()).join(" ")
        });
        let said: Vec<_> = said.collect();
        let is_right = match (heading.split_once(": "), &said[..]) {
            (None, []) => true,
            (Some((start, words)), [only]) => {
                only.starts_with(&format!("{start} ")) && only.contains(words)
            }
            _ => false,
        };
        wrong.extend((!is_right).then(|| format!("{text}\n{said:#?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
