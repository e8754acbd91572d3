//! The faults that get past real policies: what is found by the kinds' schemas, and the ways around a policy.

use proptest::prelude::*;
use serde_json::Value;

use crate::support::manifests::*;
use crate::support::policies::{assign, policy_with, rego};
use crate::support::{Scratch, seeded};

const PODS: &str = "{apiGroups: [''], kinds: [Pod]}";
const DEPLOYMENTS: &str = "{apiGroups: [apps], kinds: [Deployment]}";

/// The message and the help of each finding of `rule`.
fn said(rule: &str, objects: &[&str]) -> String {
    let run = Scratch::with(&[("p.yaml", &stream(objects))]).run("gatefold lint --format json");
    let all = run.objects().remove(0)["findings"].as_array().unwrap().clone();
    assert!(all.iter().all(|it| it["severity"] != "error" || it["rule"] == rule), "{}", run.stdout);
    let own = all.iter().filter(|it| it["rule"] == rule);
    own.map(|it| format!("{} {}: {}\n", it["severity"], it["message"], it["help"])).collect()
}

/// With no `words`, there must be no finding.
#[track_caller]
fn expect(rule: &str, objects: &[&str], words: &str) {
    let said = said(rule, objects);
    let is_right = said.lines().count() == usize::from(!words.is_empty()) && said.contains(words);
    assert!(is_right, "expected {words:?}, but {rule} said {said:?} of\n{}", stream(objects));
}

fn on(kinds: &str, target: &str) -> String {
    policy_with(target, &format!("match: {{kinds: [{kinds}], namespaces: [shop]}}"))
}

fn denying(body: &str) -> String {
    rego(&format!("{body}; msg := \"no\""))
}

fn cel(expression: &str) -> String {
    let validation = format!("{{expression: {}}}", Value::from(expression));
    format!("code: [{{engine: K8sNativeValidation, source: {{validations: [{validation}]}}}}]")
}

fn widgets() -> String {
    let spec = "{type: object, required: [size], properties: {size: {type: integer}, colour: {type: string, default: red}, note: {type: string}}}";
    crd("example.com", "Widget", "widgets").replace(
        "x-kubernetes-preserve-unknown-fields: true",
        &format!("properties: {{spec: {spec}}}"),
    )
}

#[test]
fn each_case_gives_its_right_findings() {
    let scratch = Scratch::case("lint");
    for (case, expected) in [
        ("audit-has-no-operation", "warning never-sent"),
        ("cel-optional-field", "warning optional-field"),
        ("empty-namespace-name", "warning bypass, warning matches-nothing"),
        ("go-placeholder-constraint", "error constraint-parameters, warning missing-parameter"),
        ("init-containers-unread", "warning bypass"),
        ("inventory-path-shape", "warning absent-input"),
        ("mutator-default-already-set", "warning mutator-field, warning immutable-field"),
        ("mutator-freezes-pods", "warning immutable-field"),
        ("mutator-missing-provider", "warning missing-provider"),
        ("mutator-wrong-type", "error mutator-field, warning immutable-field"),
        ("nested-data-ref", "warning invalid-rego"),
        ("rego-field-typo", "warning absent-input"),
        ("scale-bypass", "warning bypass"),
        ("unrelated-charts-noise", "warning bypass"),
        ("wrapped-policy-unseen/acm", "error invalid-rego"),
        ("wrapped-policy-unseen/terraform", "warning unread-policy, warning unread-policy"),
        ("wrong-workload-kind-guard", ""),
    ] {
        let found = scratch.run(&format!("gatefold lint {case} --format json")).findings();
        let found: Vec<_> = found.iter().map(|it| it.rsplit_once(' ').unwrap().0).collect();
        assert_eq!(found.join(", "), expected, "{case}");
    }
}

#[test]
fn a_field_that_no_matched_kind_has_is_named_with_the_nearest() {
    let both = &format!("{PODS}, {DEPLOYMENTS}");
    let (services, custom) =
        ("{apiGroups: [''], kinds: [Service]}", "{apiGroups: [example.com], kinds: [Widget]}");
    let (any, unknown) =
        ("{apiGroups: ['*'], kinds: ['*']}", "{apiGroups: [example.org], kinds: [Route]}");
    for (kinds, body, words) in [
        (PODS, "o.spec.hostnetwork", "no Pod has it\": \"write hostNetwork"),
        (PODS, "c := o.spec.containers[_]; c.privileged", "there is one under securityContext"),
        (PODS, "o.spec.volumes.hostPath", "that is a list"),
        (PODS, "object.get(o.spec, \"hostPid\", false)", "write hostPID"),
        (PODS, "o.spec.securityContext.privileged", "spec.securityContext.privileged is never set"),
        (any, "not o.metadata.lables.team", "no object has it\": \"write labels"),
        (any, "o.spec.hostnetwork", "write hostNetwork"),
        (services, "o.spec.replicas > 3", "no Service has it"),
        (custom, "o.spec.sise > 3", "no Widget has it\": \"write size"),
        (both, "o.kind == \"Pod\"; o.spec.volume[_].nfs", "no Pod has it\": \"write volumes"),
        (both, "o.spec.template.spec.hostNetwork", ""),
        (PODS, "o.spec.nodeSelector.disk; o.metadata.annotations[\"a/b\"]", ""),
        (PODS, "o.kind == \"Route\"; o.spec.host", ""),
        (PODS, "o.kind != \"Pod\"; o.spec.host", ""),
        (PODS, "name := \"privileged\"; o.spec.securityContext[name]", ""),
        (services, "o.spec.type == \"NodePort\"; not o.spec.tls", ""),
        (unknown, "o.spec.host", ""),
    ] {
        expect("absent-input", &[&on(kinds, &denying(body)), &widgets()], words);
    }
    expect(
        "absent-input",
        &[&on(PODS, &cel("!has(object.spec.hostnetwork)"))],
        "write hostNetwork",
    );
}

#[test]
fn code_with_a_check_for_each_sort_of_workload_is_for_no_wrong_one() {
    let (both, inner) = (format!("{PODS}, {DEPLOYMENTS}"), "o.spec.template.metadata.labels.a");
    expect("wrong-workload", &[&on(&both, &denying(inner))], "which no Pod has");
    let twice = format!("{inner}; msg := \"no\" }} {{ o.metadata.labels.a");
    expect("wrong-workload", &[&on(&both, &denying(&twice))], "");
}

#[test]
fn a_template_from_elsewhere_is_held_to_the_kinds_that_it_is_used_on() {
    let policy = on(PODS, &denying("o.spec.securityContext.readOnlyRootFilesystem"));
    let (template, constraint) = policy.split_once("---\n").unwrap();
    let scratch = Scratch::with(&[
        ("lib/t.yaml", template),
        ("a/c.yaml", constraint),
        ("b/c.yaml", constraint),
    ]);
    assert_eq!(
        scratch.run("gatefold lint --format json").findings(),
        ["warning absent-input lib/t.yaml:7"]
    );
}

#[test]
fn cel_must_test_for_what_an_object_may_leave_out() {
    let custom = "{apiGroups: [example.com], kinds: [Widget]}";
    for (kinds, expression, words) in [
        (PODS, "object.spec.volumes.all(v, !has(v.hostPath))", "need not have spec.volumes,"),
        (
            PODS,
            "object.spec.containers.all(c, !has(c.securityContext.privileged))",
            "spec.containers[*].securityContext,",
        ),
        (
            PODS,
            "has(object.metadata.labels) && object.metadata.labels['a'] == 'b'",
            "metadata.labels.a,",
        ),
        (PODS, "object.spec.hostNetwork == false", "spec.hostNetwork,"),
        (custom, "object.spec.note != ''", "a Widget need not have spec.note,"),
        (custom, "object.spec.size > 1 && object.spec.colour != ''", ""),
        (PODS, "!has(object.spec.volumes) || object.spec.volumes.all(v, v.name != '')", ""),
        (PODS, "object.spec.?volumes.orValue([]).size() == 0", ""),
        (PODS, "object.metadata.?labels.team.orValue('') != ''", ""),
        (
            PODS,
            "has(object.metadata.labels) && 'a' in object.metadata.labels && object.metadata.labels.a == 'b'",
            "",
        ),
        (
            PODS,
            "object.spec.containers.all(c, c.image != '' && c.imagePullPolicy != '' && has(c.resources.limits))",
            "",
        ),
        (
            PODS,
            "object.metadata.name != object.spec.serviceAccountName && has(object.spec.securityContext.fsGroup)",
            "",
        ),
        (
            DEPLOYMENTS,
            "object.spec.replicas > 1 && object.spec.template.spec.containers.size() > 0",
            "",
        ),
    ] {
        expect("optional-field", &[&on(kinds, &cel(expression)), &widgets()], words);
    }
}

#[test]
fn a_mutator_is_held_to_the_schema_of_its_kind() {
    let unless = |path: &str| {
        format!("Always}}, pathTests: [{{subPath: '{path}', condition: MustNotExist}}]}}")
    };
    let policy = "spec.containers[name: *].imagePullPolicy";
    for (location, value, words) in [
        ("spec.hostnetwork", "true}}", "no Pod has spec.hostnetwork\": \"write hostNetwork"),
        ("spec.containers.image", "a}}", "spec.containers is a list"),
        ("spec.securityContext[name: a].fsGroup", "1}}", "spec.securityContext is no list"),
        ("spec.containers[nome: *].workingDir", "a}}", "write name"),
        (
            "spec.securityContext.runAsUser",
            "'1'}}",
            "\"error\" \"every Pod that this mutator changes would fail",
        ),
        (
            "spec.securityContext",
            "{runAsUser: a}}}",
            "runAsUser of spec.securityContext must be of type integer",
        ),
        ("spec.securityContext", "{runasUser: 1}}}", "the API server drops runasUser"),
        (policy, &unless(policy), "never acts"),
        ("spec.serviceAccountName", &unless("spec.serviceAccountName"), "never acts"),
        ("spec.runtimeClassName", &unless("spec.runtimeClassName"), ""),
        ("spec.containers[name: *].resources.limits.cpu", "0.5}}", ""),
        ("spec.nodeSelector.disk", "ssd}}", ""),
        ("spec.priority", "'${P}'}}", ""),
        ("spec.containers[name: a]", "{name: a, image: b, ports: [{containerPort: 80}]}}}", ""),
    ] {
        expect("mutator-field", &[&assign("a", location).replace("/tmp}}", value)], words);
    }
    let custom = assign("a", "spec.size").replace("['']", "[example.com]").replace("Pod", "Widget");
    expect("mutator-field", &[&custom, &widgets()], "must be of type integer");
    expect("mutator-field", &[&custom], "");
}

#[test]
fn a_mutator_of_an_immutable_field_must_not_meet_updates() {
    let fixed = assign("a", "spec.runtimeClassName");
    expect("immutable-field", &[&fixed, &assign("b", "spec.hostname")], "like 1 other");
    expect("immutable-field", &[&fixed.replace("[Pod]", "[Pod], operations: [CREATE]")], "");
    expect("immutable-field", &[&fixed, &webhook("Mutating", "['']", "[pods]")], "");
    expect("immutable-field", &[&assign("a", "spec.containers[name: *].image")], "");
}

#[test]
fn a_provider_must_be_somewhere_in_the_repository() {
    let asking =
        on(PODS, &denying("external_data({\"provider\": \"digests\", \"keys\": []}).errors[_]"));
    expect("missing-provider", &[&asking], "named \\\"digests\\\"");
    let provider = object("externaldata.gatekeeper.sh/v1beta1", "Provider", "digests");
    let scratch = Scratch::with(&[("a/p.yaml", &asking), ("b/p.yaml", &provider)]);
    scratch.run("gatefold lint").never_says("missing-provider");
}

#[test]
fn each_way_around_a_policy_is_said_once() {
    let root = |list: &str| format!("o.spec.{list}[_].securityContext.runAsUser == 0");
    let scale = &format!("{DEPLOYMENTS}, {{apiGroups: [autoscaling], kinds: [Scale]}}");
    for (kinds, body, words) in [
        (PODS, root("containers"), "never of initContainers or ephemeralContainers"),
        (
            PODS,
            root("containers") + "; " + &root("initContainers"),
            "never of ephemeralContainers,",
        ),
        (DEPLOYMENTS, root("template.spec.containers"), "never of initContainers,"),
        (
            PODS,
            "o.spec[list][_].securityContext.runAsUser == 0; o.spec.containers[_].image".into(),
            "",
        ),
        (PODS, "c := o.spec.containers[_]; c.image != \"a\"; not c.livenessProbe".into(), ""),
        (DEPLOYMENTS, "o.spec.replicas > 3".into(), "kubectl scale"),
        (scale, "o.spec.replicas > 3".into(), ""),
    ] {
        expect("bypass", &[&on(kinds, &denying(&body))], words);
    }
    let scaled = on(scale, &denying("o.spec.replicas > 3"));
    let sent = |resources| {
        webhook("Validating", "['*']", resources).replace("[CREATE]", "[CREATE, UPDATE]")
    };
    expect("bypass", &[&scaled, &sent("['*']")], "never sent deployments/scale");
    expect("bypass", &[&scaled, &sent("['*', deployments/scale]")], "");
}

#[test]
fn the_audit_has_no_operation_and_no_user() {
    let audited = "enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}]";
    for (target, action, words) in [
        (denying("input.review.operation == \"CREATE\""), audited, "can never fire"),
        (
            denying("input.review.userInfo.username != \"a\""),
            "enforcementAction: dryrun",
            "shows nothing in the audit",
        ),
        (cel("request.userInfo.username == 'a'"), audited, "the audit has neither"),
        (denying("input.review.operation == \"CREATE\""), "enforcementAction: warn", ""),
        (denying("not input.review.operation == \"UPDATE\""), audited, ""),
        (denying("object.get(input.review.userInfo, \"username\", \"\") != \"a\""), audited, ""),
    ] {
        expect("never-sent", &[&policy_with(&target, action)], words);
    }
}

#[test]
fn a_constraint_with_no_kinds_must_not_deny_its_own_rollback() {
    let unlabelled = denying("not o.metadata.labels.team");
    expect(
        "lock-out",
        &[&policy_with(&unlabelled, "match: {namespaces: [shop]}")],
        "its own rollback",
    );
    expect(
        "lock-out",
        &[&policy_with(&unlabelled, "match: {namespaces: [shop], scope: Namespaced}")],
        "",
    );
    expect("lock-out", &[&policy_with(&denying("o.spec.type == \"NodePort\""), "")], "");
}

#[test]
fn what_can_never_fire_is_found() {
    for (rule, body, words) in [
        ("invalid-rego", "regex.match(\"^(a\", o.kind)", "no valid regular expression"),
        (
            "invalid-rego",
            "p := `a(?!b)`; regex.replace(o.kind, p, \"\") == \"\"",
            "no valid regular expression",
        ),
        ("invalid-rego", "regex.match(`^a\\.(b|c)$`, o.kind); not regex.is_valid(\"(\")", ""),
        ("invalid-rego", "split(o.kind, \"\")[0] == \"P\"", "the empty string"),
        ("absent-input", "data.inventory.namespaces[_]", "no namespaces"),
        ("absent-input", "data.inventory.cluster.v1.Service[_]", "a Service is namespaced"),
        ("absent-input", "data.inventory.namespace[_].v1.Namespace[_]", "is cluster-scoped"),
        ("absent-input", "data.inventory.namespace[_].v1.Deployment[_]", "its group is"),
        ("absent-input", "data.inventory.cluster.Namespace[_]", "where an apiVersion"),
        ("absent-input", "data.inventory.namespace[_][_].pods[_]", "where a kind belongs"),
        (
            "absent-input",
            "data.inventory.namespace[_][\"apps/v1\"].Deployment[_]; data.inventory.cluster[\"a.io/v1\"].Service",
            "",
        ),
    ] {
        expect(rule, &[&on(PODS, &denying(body))], words);
    }
    let splitting = on(PODS, &denying("split(o.kind, \"\")[0] == \"P\""));
    Scratch::with(&[("p.yaml", &splitting)])
        .run("gatefold lint --gatekeeper-version 3.22")
        .says("0 warnings");
    expect("invalid-cel", &[&on(PODS, &cel("object.metadata.name.matches('^(a')"))], "reg");
}

/// A path through a Pod's fields, as the table has them.
fn path_in_a_pod(choices: &[prop::sample::Index]) -> Vec<(String, bool)> {
    let rows: Vec<Vec<_>> = include_str!("../../src/krm/builtin/fields.tsv")
        .lines()
        .map(|it| it.split('\t').collect())
        .collect();
    let (mut owner, mut path) = ("core.v1.PodSpec", Vec::new());
    for choice in choices {
        let own: Vec<_> = rows.iter().filter(|row| row[0] == owner).collect();
        if !own.is_empty() {
            let row = choice.get(&own);
            path.push((row[1].to_owned(), row[2].starts_with("[]")));
            owner = row[2].trim_start_matches("[]");
        }
    }
    path
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_real_path_is_quiet_and_a_slip_in_it_is_found(choices in prop::collection::vec(any::<prop::sample::Index>(), 1..5)) {
        let mut path = path_in_a_pod(&choices);
        let policy = |path: &[(String, bool)]| {
            let steps = path.iter().map(|(name, is_list)| format!("[{name:?}]{}", if *is_list { "[_]" } else { "" }));
            on(PODS, &denying(&format!("o.spec{}", steps.collect::<String>())))
        };
        expect("absent-input", &[&policy(&path)], "");
        let last = &mut path.last_mut().unwrap().0;
        let meant = std::mem::replace(last, last.to_uppercase());
        expect("absent-input", &[&policy(&path)], &format!("write {meant}"));
    }
}
