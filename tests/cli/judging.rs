//! `gatefold test --objects`: match, actions, both engines, mutation and expansion.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::*;

fn report(policy: &str, objects: &str, flags: &str) -> (i32, Value) {
    let scratch = Scratch::with(&[("policy.yaml", policy)]);
    let run = scratch
        .pipe(objects, &format!("gatefold test policy.yaml --objects - --format json {flags}"));
    (run.code, run.objects().pop().unwrap_or_else(|| panic!("{}", run.stderr)))
}

/// One field of each violation, of a run that judged everything.
fn found(policy: &str, objects: &str, flags: &str, field: &str) -> Vec<String> {
    let (_, report) = report(policy, objects, flags);
    assert_eq!(report["unjudged"], json!([]));
    let violations = report["violations"].as_array().unwrap().iter();
    violations.map(|each| each.pointer(field).unwrap().as_str().unwrap().to_owned()).collect()
}

fn messages(policy: &str, objects: &str) -> Vec<String> {
    found(policy, objects, "", "/message")
}

fn cel(source: Value) -> String {
    format!("code: [{{engine: K8sNativeValidation, source: {source}}}]")
}

#[test]
fn every_part_of_match_selects() {
    let objects = stream(&[
        &(shop() + "  labels: {tier: gold}\n"),
        &object("v1", "Namespace", "blog"),
        &pod("web").replace("  namespace", "  labels: {app: web}\n  namespace"),
        &pod("wiki").replace("shop", "blog"),
        &deployment("app"),
        &object("v1", "Node", "node"),
    ]);
    for (criteria, selected) in [
        ("", "shop blog web wiki app node"),
        ("kinds: [{apiGroups: [apps], kinds: ['*']}, {kinds: [Node]}]", "app node"),
        ("scope: Cluster", "shop blog node"),
        ("scope: cluster", "shop blog web wiki app node"),
        ("scope: Namespaced, name: 'w*'", "web wiki"),
        ("namespaces: ['*op']", "shop web app node"),
        ("excludedNamespaces: [shop]", "blog wiki node"),
        ("labelSelector: {matchLabels: {app: web}}", "web"),
        (
            "namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}",
            "blog wiki node",
        ),
        ("source: Generated", ""),
    ] {
        let policy =
            policy_with(&rego("msg := o.metadata.name"), &format!("match: {{{criteria}}}"));
        assert_eq!(messages(&policy, &objects).join(" "), selected, "{criteria}");
    }
}

#[test]
fn only_a_denial_fails_the_run() {
    let scoped = |point| {
        format!(
            "scoped, scopedEnforcementActions: [{{action: deny, enforcementPoints: [{{name: {point}.gatekeeper.sh}}]}}]"
        )
    };
    for (written, action, code) in [
        ("deny", Some("deny"), 1),
        ("warn", Some("warn"), 0),
        ("''", Some("dryrun"), 0),
        ("dryrun", Some("dryrun"), 0),
        (&scoped("validation"), Some("deny"), 1),
        (&scoped("audit"), None, 0),
    ] {
        let policy = policy_with(&rego("msg := \"no\""), &format!("enforcementAction: {written}"));
        let (exit, report) = report(&policy, &shop(), "");
        assert_eq!((report["violations"][0]["action"].as_str(), exit), (action, code), "{written}");
    }
}

#[test]
fn parameters_get_their_defaults() {
    let policy = policy_with(&rego("msg := input.parameters.word"), "parameters: {}");
    assert_eq!(messages(&policy, &shop()), ["plain"]);
}

#[test]
fn cel_has_variables_conditions_and_messages_and_goes_before_rego() {
    let source = json!({
        "matchCondition": [{"name": "pods", "expression": "object.kind == 'Pod'"}],
        "variables": [{"name": "images", "expression": "variables.anyObject.spec.containers.map(c, c.image)"}],
        "validations": [
            {"expression": "variables.images.all(i, i.contains(':'))", "messageExpression": "variables.params.word + ' ' + variables.images.join(',')"},
            {"expression": "false", "messageExpression": "string(object.spec)", "message": "fixed"},
            {"expression": "object.spec.absent == 1"},
            {"expression": "object.spec.absent == 1 || true"},
        ],
    });
    let policy = policy_with(
        &format!("{}, {}", cel(source), rego("msg := \"rego\"")),
        "parameters: {word: untagged}",
    );
    assert_eq!(
        messages(&policy, &stream(&[&shop(), &pod("web")])),
        [
            "untagged web",
            "fixed",
            "expression 'object.spec.absent == 1' resulted in error: no such key: absent"
        ]
    );
    assert_eq!(found(&policy, &shop(), "--engine rego", "/message"), ["rego"]);
}

#[test]
fn the_four_mutators_run_until_nothing_changes_and_on_what_is_generated() {
    let mutator = |version, kind, name, spec: &str| {
        object(&format!("mutations.gatekeeper.sh/{version}"), kind, name)
            + &format!(
                "spec: {{applyTo: [{{groups: [''], versions: [v1], kinds: [Pod]}}], {spec}}}\n"
            )
    };
    let policy = stream(&[
        &policy_with(
            &rego(
                "c := o.spec.containers[_]; not o.spec.os; msg := json.marshal([o.metadata.labels, c.args, c.image, o.spec.dnsPolicy])",
            ),
            "match: {kinds: [{kinds: [Pod]}]}",
        ),
        // It runs first, and selects only what a later one has labelled.
        &mutator(
            "v1",
            "Assign",
            "a",
            "match: {labelSelector: {matchLabels: {team: a}}}, location: spec.dnsPolicy, parameters: {assign: {value: None}}",
        ),
        &mutator(
            "v1",
            "Assign",
            "b",
            "location: spec.os.name, parameters: {pathTests: [{subPath: spec.os, condition: MustExist}], assign: {value: linux}}",
        ),
        &mutator(
            "v1alpha1",
            "AssignImage",
            "c",
            "location: 'spec.containers[name:*].image', parameters: {assignDomain: r.example, assignTag: ':1'}",
        ),
        &mutator(
            "v1",
            "ModifySet",
            "d",
            "location: 'spec.containers[name:c].args', parameters: {values: {fromList: [-v]}}",
        ),
        // Gatekeeper refuses these two, so they change nothing.
        &mutator(
            "v1alpha1",
            "AssignImage",
            "e",
            "location: 'spec.containers[name:*].image', parameters: {assignTag: latest}",
        ),
        &mutator(
            "v1",
            "Assign",
            "f",
            "location: metadata.labels.x, parameters: {assign: {value: y1}}",
        ),
        &labeller(),
        &expansion(),
    ]);
    let mutated = r#"[{"team":"a"},["-v"],"r.example/web:1","None"]"#;
    assert_eq!(
        messages(&policy, &stream(&[&pod("web"), &deployment("app")])),
        [mutated.to_owned(), format!("[Implied by pods] {mutated}")]
    );
}

#[test]
fn what_goes_by_an_unknown_namespace_is_unjudged() {
    let scratch = Scratch::with(&[
        ("p/a.yaml", &Key.policy()),
        ("app/pod.yaml", &pod("web").replace("  namespace: shop\n", "")),
    ]);
    scratch.run("gatefold test p --objects app").exits(2).says("1 unjudged").says("--namespace");
    scratch.run("gatefold test p --objects app -n blog").ok().says("0 denied");
    let denied = scratch.run("gatefold test p --objects app -n shop").exits(1);
    assert_eq!(
        denied.stdout,
        "app/pod.yaml:1: Pod/web\n  deny NeedLabel/team: no\njudged 1 object by 1 constraint: 1 denied\n"
    );
    scratch.write("p/config.yaml", config_that_excludes("shop"));
    scratch.run("gatefold test p --objects app -n shop").ok().says("1 exempt");
}

#[test]
fn a_run_with_nothing_to_judge_or_with_broken_policy_is_no_pass() {
    let scratch = Scratch::with(&[("policy.yaml", &Key.policy()), ("shop.yaml", &shop())]);
    scratch.run("gatefold test shop.yaml --objects shop.yaml").exits(2).says("found no constraint");
    scratch.run("gatefold test policy.yaml --objects -").exits(2).says("holds no objects");
    scratch.write("policy.yaml", Key.policy().replace("labels[key] }", "labels[key]"));
    scratch.run("gatefold test policy.yaml --objects shop.yaml").exits(2).says("does not compile");
    scratch.write("apps/web/kustomization.yaml", "resources: [pod.yaml]\nnamespace: shop\n");
    scratch.write("apps/web/pod.yaml", pod("web"));
    scratch.run("gatefold test policy.yaml --objects apps").exits(2).says("needs building");
}

#[test]
fn the_webhook_and_the_config_exempt_as_the_api_server_and_gatekeeper_do() {
    let hook = |resources| webhook("Validating", "['*']", resources);
    let config = |namespaces| {
        object("config.gatekeeper.sh/v1alpha1", "Config", "config")
            + &format!(
                "spec: {{match: [{{processes: ['*'], excludedNamespaces: {namespaces}}}]}}\n"
            )
    };
    let only_v2 = hook("['*']").replace("apiVersions: [\"*\"]", "apiVersions: [v2]");
    let objects = stream(&[
        &pod("web"),
        &object("v1", "Node", "node"),
        &object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "never"),
    ]);
    for (install, denied) in [
        (hook("[pods]"), "web"),
        (hook("['pods/*']"), "web"),
        (hook("['pods/exec', '*/status']"), ""),
        (hook("['*/*']"), "web node"),
        (hook("['*']") + "        scope: Cluster\n", "node"),
        (hook("['*']") + "        scope: Namespaced\n", "web"),
        (only_v2.clone(), "web node"),
        (only_v2 + "    matchPolicy: Exact\n", ""),
        (config("['sh*']"), "node"),
        (config("['*']"), ""),
    ] {
        let policy =
            stream(&[&policy_with(&rego("msg := o.metadata.name"), "match: {}"), &install]);
        assert_eq!(messages(&policy, &objects).join(" "), denied, "{install}");
    }
}

/// gatefold's `format` does not go to this precision.
const BEYOND: &str = "'%.99999f'.format([1.0]) == 'x'";

#[test]
fn what_an_engine_cannot_do_leaves_that_one_verdict_unjudged() {
    let expression = format!("object.kind == 'Pod' && {BEYOND}");
    let policy =
        policy_with(&cel(json!({"validations": [{"expression": expression}]})), "match: {}");
    let pods: Vec<_> = (0..20).map(|at| pod(&format!("p{at}"))).collect();
    let objects = stream(&[&pods.join("---\n"), &shop()]);
    let scratch = Scratch::with(&[("p/policy.yaml", &policy), ("p/objects.yaml", &objects)]);
    let run = scratch.run("gatefold test p/policy.yaml --objects p/objects.yaml");
    run.says("too many digits").says("1 denied, 20 unjudged").never_says("panic");
    scratch.run("gatefold check p --split=false").says("too many digits").never_says("panic");
}

#[test]
fn a_schemas_rule_that_cannot_be_evaluated_is_unjudged() {
    let schema = json!({"type": "object", "x-kubernetes-validations": [{"rule": BEYOND}],
        "properties": {"level": {"type": "string"}}});
    let policy =
        stream(&[&template_with_schema("Labels", &schema.to_string()), &constraint("Labels", "a")]);
    let run = Scratch::with(&[("p/policy.yaml", &policy)])
        .run("gatefold check p --ignore split,depends-on");
    run.ok().says("schema is not judged: its CEL formats a number").never_says("panic");
}

#[test]
fn values_that_would_overflow_the_stack_are_not_built() {
    let wrapped = |inner: &str| format!("{}{inner}{}", "[".repeat(16), "]".repeat(16));
    let in_cel = |count: usize| {
        let variables = (0..=count).map(|at| {
            let inner = if at == 0 { "1".to_owned() } else { format!("variables.v{}", at - 1) };
            json!({"name": format!("v{at}"), "expression": format!("dyn({})", wrapped(&inner))})
        });
        let steps = (0..=count).map(|at| format!("size([variables.v{at}]) == 1")).step_by(10);
        let last = format!("variables.v{count} == [variables.v{count}]");
        let validations = steps.chain([last]).map(|text| json!({"expression": text}));
        cel(
            json!({"variables": Vec::from_iter(variables), "validations": Vec::from_iter(validations)}),
        )
    };
    let in_rego = |count: usize| {
        let growing = (1..=count).map(|at| {
            format!(
                "f{at}(x) = y {{ a := f{0}(x); b := f{0}(a); c := f{0}(b); y := f{0}(c) }}\n",
                at - 1
            )
        });
        let text = format!(
            "package p\nf0(x) = {} {{ true }}\n{}violation[{{\"msg\": \"x\"}}] {{ f{count}(1) != f{count}(2) }}",
            wrapped("x"),
            growing.collect::<String>()
        );
        format!("rego: {}", json!(text))
    };
    for (within, beyond, why) in
        [(in_cel(60), in_cel(300), "nest too deeply"), (in_rego(3), in_rego(6), "nest too deeply")]
    {
        assert_eq!(messages(&policy_with(&within, "match: {}"), &shop()).len(), 1);
        let (code, report) = report(&policy_with(&beyond, "match: {}"), &shop(), "");
        assert!(code == 2 && report["unjudged"].to_string().contains(why), "{report}");
    }
}

#[test]
fn an_error_of_rego_is_a_violation_of_each_constraint_of_its_kind() {
    let clash = rego(r#"input.parameters.word == "clash"; {1: v | v := [1, 2][_]}; msg := "no""#);
    let other = object("constraints.gatekeeper.sh/v1beta1", "Rule", "z")
        + "spec: {parameters: {word: clash}}\n";
    let policy = stream(&[&policy_with(&clash, "parameters: {}"), &other]);
    let error = "template:3: eval_conflict_error: object keys must be unique";
    assert_eq!(messages(&policy, &shop()), [error, error]);
}

#[test]
fn what_rego_prints_is_shown_only_under_explain_and_never_of_a_secret() {
    let policy = policy_with(&rego(r#"print("seen", o); false; msg := "no""#), "match: {}");
    let secret = object("v1", "Secret", "s") + "  namespace: shop\nstringData: {a: hunter2}\n";
    let scratch = Scratch::with(&[("p.yaml", &policy), ("o.yaml", &stream(&[&shop(), &secret]))]);
    let shown = |flags: &str| {
        scratch.run(&format!("gatefold test p.yaml --objects o.yaml {flags}")).exits(0).all()
    };
    assert!(!shown("").contains("seen"));
    for explained in [shown("--explain"), shown("--explain --format json")] {
        assert!(explained.matches("seen {").count() == 1 && !explained.contains("hunter2"));
    }
}

#[test]
fn a_runaway_policy_costs_its_whole_time_once_and_spares_the_other_objects() {
    let slow_for_pods = r#"all := numbers.range(1, count(object.get(o, "spec", {})) * 1000)
        all[_] + all[_] + all[_] + all[_] == 4 * max(all); msg := "no""#;
    let policy = policy_with(&rego(slow_for_pods), "match: {}");
    let pods: Vec<_> = (0..12).map(|at| pod(&format!("p{at}"))).collect();
    let objects = stream(&[&pods.join("---\n"), &config_map("last")]);
    let start = std::time::Instant::now();
    let (code, report) = report(&policy, &objects, "--namespace shop");
    assert_eq!((code, report["unjudged"].as_array().unwrap().len()), (1, 12), "{report}");
    assert_eq!(report["violations"][0]["object"]["name"], "last");
    assert!(start.elapsed().as_secs() < 15);
}
