//! Manifests are judged as the API server completes them. The end-to-end suite holds that to a real one.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::*;

fn with(body: &str, policy: &[&str], objects: &[&str]) -> Scratch {
    let policy = stream(&[&[&*policy_with(&rego(body), "")], policy].concat());
    Scratch::with(&[("policy.yaml", &policy), ("object.yaml", &stream(objects))])
}

const TEST: &str = "gatefold test policy.yaml --objects object.yaml";

/// What `expression` gives for the first object that has it.
fn seen(expression: &str, policy: &[&str], objects: &[&str]) -> String {
    let scratch = with(&format!("msg := json.marshal({expression})"), policy, objects);
    let report = scratch.run(&format!("{TEST} --format json")).exits(1);
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    report["violations"][0]["message"].as_str().unwrap().replace("[Implied by pods] ", "")
}

#[test]
fn limits_become_requests_and_a_token_is_mounted() {
    let limits = Scratch::case("completion/defaults-limits-become-requests");
    limits.run(TEST).ok();
    limits.run("gatefold lint").ok().never_says("self-denial");
    let token = Scratch::case("completion/defaults-token-is-mounted");
    token.run(TEST).exits(1).says("a token is mounted");
    token.run("gatefold lint").ok().says("would deny this Pod: a token is mounted");
    token.write("new/policy.yaml", token.read("policy.yaml"));
    token.write("old/policy.yaml", token.read("policy.yaml").replace("/var/run/", "/other/"));
    token
        .run("gatefold diff new --base old --objects object.yaml")
        .exits(1)
        .says("a token is mounted");
}

#[test]
fn a_suite_takes_an_object_as_it_is_written() {
    let scratch = Scratch::case("completion/defaults-token-is-mounted");
    scratch.write(
        "suite.yaml",
        "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1
tests: [{template: policy.yaml, constraint: policy.yaml, cases: [{object: object.yaml, assertions: [{violations: no}]}]}]\n",
    );
    scratch.run("gatefold test").ok();
}

#[test]
fn a_generated_pod_has_only_the_defaults_of_its_template() {
    let app =
        deployment("app").replace("image: web", "image: web, resources: {limits: {cpu: 0.5}}");
    let seen = seen(
        "[o.spec.containers[0].resources, o.spec.dnsPolicy, object.get(o.spec, \"volumes\", 0)]",
        &[&expansion()],
        &[&app],
    );
    assert_eq!(seen, r#"[{"limits":{"cpu":"500m"}},"ClusterFirst",0]"#);
}

#[test]
fn a_mutator_comes_after_the_defaults_and_the_token() {
    let unless_set = assign("pull", "spec.containers[name: *].imagePullPolicy").replace(
        "{value: /tmp}",
        "{value: Never}, pathTests: [{subPath: 'spec.containers[name: *].imagePullPolicy', condition: MustNotExist}]",
    );
    let no_token = assign("token", "spec.automountServiceAccountToken").replace("/tmp", "false");
    let asked = "[o.spec.containers[0].imagePullPolicy, o.spec.automountServiceAccountToken, count(o.spec.volumes)]";
    assert_eq!(seen(asked, &[&unless_set, &no_token], &[&pod("web")]), r#"["Always",false,1]"#);
}

#[test]
fn a_change_to_a_mutator_alters_what_the_api_server_sends_it() {
    let unless_set = |field: &str| {
        let test = format!("}}, pathTests: [{{subPath: spec.{field}, condition: MustNotExist}}]}}");
        assign(&field.to_lowercase(), &format!("spec.{field}")).replace("}}", &test)
    };
    let new = stream(&[&labeller(), &unless_set("dnsPolicy"), &unless_set("hostname")]);
    let scratch = Scratch::with(&[
        ("old/a.yaml", &labeller()),
        ("new/a.yaml", &new),
        ("pod.yaml", &pod("web")),
    ]);
    let report =
        scratch.run("gatefold diff new --base old --objects pod.yaml --format json").exits(1);
    let altered = report.objects()[0]["altered"].to_string();
    assert!(
        altered.contains("spec.hostname") && !altered.contains("dnsPolicy"),
        "{}",
        report.stdout
    );
}

#[test]
fn the_inventory_has_the_defaults_too() {
    let asked = "data.inventory.namespace.shop[\"apps/v1\"].Deployment.app.spec.replicas";
    assert_eq!(seen(asked, &[&deployment("app")], &[&pod("web")]), "1");
}

#[test]
fn a_custom_object_has_the_defaults_of_its_crd() {
    let spec =
        "properties: {spec: {type: object, properties: {colour: {type: string, default: red}}}}";
    let widgets = crd("example.com", "Widget", "widgets")
        .replace("x-kubernetes-preserve-unknown-fields: true", spec);
    let widget = object("example.com/v1", "Widget", "w") + "spec: {}\n";
    assert_eq!(seen("o.spec.colour", &[&widgets], &[&widget]), "\"red\"");
}

#[test]
fn a_secrets_strings_become_its_data() {
    let secret = object("v1", "Secret", "s") + "stringData: {a: hunter2hunter2}\n";
    let body = "not o.stringData; o.type == \"Opaque\"; base64.decode(o.data.a) == \"hunter2hunter2\"; msg := o.data.a";
    with(body, &[], &[&secret]).run(TEST).exits(1).never_says("aHVudGVy");
}

#[test]
fn what_only_the_cluster_can_say_is_unjudged_where_it_decides() {
    let service = object("v1", "Service", "web") + "spec: {type: NodePort, ports: [{port: 80}]}\n";
    let important = pod("web").replace("spec: {", "spec: {priorityClassName: high, ");
    let unnamed = pod("web").replace("name: web", "generateName: web-");
    for (object, test, code, said) in [
        (
            &service,
            "o.spec.ports[_].nodePort > 31000",
            2,
            "the node port that the Service is given",
        ),
        (&service, "o.spec.ports[_].nodePort", 1, "1 denied"),
        (&important, "o.spec.priority > 1000", 2, "a PriorityClass that is not at hand"),
        (&important, "o.spec.priorityClassName == \"low\"", 0, "0 denied"),
        (&unnamed, "endswith(o.metadata.name, \"x\")", 2, "the name that is generated"),
        (&unnamed, "startswith(o.metadata.name, \"web-\")", 1, "1 denied"),
    ] {
        with(&format!("{test}; msg := \"no\""), &[], &[object]).run(TEST).exits(code).says(said);
    }
}

#[test]
fn a_field_of_the_wrong_shape_is_left_as_it_is() {
    let shapes = ["1", "a", "[1, []]", "{a: [1]}", "[{resources: 1, ports: [1], volumeMounts: 1}]"];
    let fields = "containers volumes tolerations resources template ports selector affinity strategy finalizers ipFamilies";
    let mut objects = Vec::new();
    for (version, kind) in [
        ("v1", "Pod"),
        ("v1", "Service"),
        ("v1", "Namespace"),
        ("batch/v1", "Job"),
        ("apps/v1", "Deployment"),
    ] {
        for shape in shapes {
            let specs = fields.split(' ').map(|field| format!("{{{field}: {shape}}}"));
            for spec in specs.chain([shape.to_owned()]) {
                objects.push(
                    object(version, kind, &format!("o{}", objects.len()))
                        + &format!("spec: {spec}\n"),
                );
            }
        }
    }
    let objects: Vec<_> = objects.iter().map(String::as_str).collect();
    let denied = format!("{} denied", objects.len());
    with("o.spec; msg := \"no\"", &[], &objects).run(TEST).exits(1).says(&denied);
}
