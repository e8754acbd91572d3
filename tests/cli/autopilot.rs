use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{Scratch, function, matches_restricted, rules_match};

fn first_webhook(input: &str, flags: &str) -> Value {
    function(input, flags).ok().objects().remove(0)["webhooks"][0].take()
}

#[test]
fn a_wildcard_becomes_explicit_rules_that_keep_the_rest() {
    let run =
        function(&wildcard_webhook("Mutating").replace("[CREATE]", "[CREATE] # only new ones"), "")
            .ok()
            .says("# only new ones");
    let object = run.says("no longer sees nodes, nodes/proxy, persistentvolumes, certificatesigningrequests or tokenreviews").objects().remove(0);
    let typed: MutatingWebhookConfiguration = serde_json::from_value(object.clone()).unwrap();
    assert_eq!(serde_json::to_value(typed).unwrap(), object);
    let rules = &object["webhooks"][0]["rules"];
    for (group, resource) in [
        ("", "pods"),
        ("", "pods/exec"),
        ("", "endpoints"),
        ("networking.k8s.io", "ingresses"),
        ("certificates.k8s.io", "clustertrustbundles"),
    ] {
        assert!(rules_match(rules, group, resource), "{resource}");
    }
    assert!(
        !matches_restricted(rules)
            && !rules_match(rules, "", "pods/log")
            && !rules_match(rules, "", "")
    );
    for rule in rules.as_array().unwrap() {
        assert_eq!(
            [&rule["operations"], &rule["apiVersions"]],
            [&json!(["CREATE"]), &json!(["*"])]
        );
        assert!(!format!("{}{}", rule["apiGroups"], rule["resources"]).contains('*'));
    }
}

#[test]
fn acceptable_rules_and_validating_webhooks_are_left_alone() {
    for input in [
        webhook("Mutating", "[apps]", "['*']"),
        webhook("Mutating", "['*']", "[pods]"),
        webhook("Mutating", "[longhorn.io]", "[nodes]"),
        wildcard_webhook("Validating"),
    ] {
        assert_eq!(function(&input, "").ok().stdout, input);
    }
    assert_eq!(
        function(&wildcard_webhook("Mutating"), "--webhooks off").ok().stdout,
        wildcard_webhook("Mutating")
    );
}

#[test]
fn a_rule_never_grows_past_its_groups_names_and_scope() {
    let named = first_webhook(
        &webhook("Mutating", "['*']", "[nodes, deployments, widgets]"),
        "--webhook-resources a.b",
    );
    let pairs: Vec<_> = named["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| json!([rule["apiGroups"], rule["resources"]]))
        .collect();
    assert_eq!(pairs, [json!([["*"], ["widgets"]]), json!([["apps"], ["deployments"]])]);
    let scoped =
        first_webhook(&(webhook("Mutating", "['']", "['*']") + "        scope: Cluster\n"), "");
    assert_eq!(scoped["rules"][0]["resources"], json!(["componentstatuses", "namespaces"]));
}

#[test]
fn what_is_added_later_is_covered_and_what_the_user_removed_is_not() {
    let first = function(&wildcard_webhook("Mutating"), "").ok().stdout.replace(" secrets,", "");
    let later =
        stream(&[&first, &crd("example.com", "Mouse", "mice"), &mutator("m", "other.io", "Proxy")]);
    let run = function(&later, "--webhook-resources certificates.cert-manager.io")
        .ok()
        .says("Proxy as \"proxies\", which is a guess");
    let rules = &run.objects()[0]["webhooks"][0]["rules"];
    for (group, resource) in
        [("example.com", "mice"), ("other.io", "proxies"), ("cert-manager.io", "certificates")]
    {
        assert!(rules_match(rules, group, resource), "{resource}");
    }
    assert!(!rules_match(rules, "", "secrets"));
    assert_eq!(
        function(&run.stdout, "--webhook-resources proxies.other.io")
            .ok()
            .never_says("a guess")
            .stdout,
        run.stdout
    );
}

#[test]
fn exempt_namespaces_merge_into_the_selector() {
    let by_name = |values: Value| json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": values});
    let with_selector = format!(
        "{}    namespaceSelector: {}\n",
        wildcard_webhook("Mutating"),
        json!({"matchExpressions": [by_name(json!(["a"]))]})
    );
    assert_eq!(
        first_webhook(&with_selector, "--exempt-namespaces b,a")["namespaceSelector"]["matchExpressions"],
        json!([by_name(json!(["a", "b"]))])
    );
    assert_eq!(
        first_webhook(&wildcard_webhook("Mutating"), "")["namespaceSelector"]["matchExpressions"],
        json!([by_name(json!(["kube-system"]))])
    );
    assert_eq!(
        first_webhook(&wildcard_webhook("Mutating"), "--exempt-namespaces=")["namespaceSelector"],
        Value::Null
    );
}

#[test]
fn strict_keeps_gatekeepers_own_kinds_and_warns_for_each_policy_that_loses() {
    let selecting = |name, matcher| constraint("Labels", name) + &format!("  match: {matcher}\n");
    let input = stream(&[
        &wildcard_webhook("Validating"),
        &template("Labels"),
        &selecting("fine", "{kinds: [{apiGroups: [apps], kinds: ['*']}]}"),
        &selecting("nodes", "{kinds: [{apiGroups: ['*'], kinds: [Node, Pod]}]}"),
        &selecting("system", "{namespaces: ['kube-*'], kinds: [{apiGroups: [''], kinds: [Pod]}]}"),
        &selecting("all", "{}"),
    ]);
    let run = function(&input, "--webhooks strict").ok().never_says("Labels/fine");
    let run = run
        .says("nodes: this policy can no longer fire on Node;")
        .says("system: this policy can no longer fire in kube-system")
        .says("all: this policy can no longer fire on every kind");
    let rules = &run.objects()[0]["webhooks"][0]["rules"];
    for (group, resource) in [
        ("templates", "constrainttemplates"),
        ("constraints", "labels"),
        ("mutations", "assign"),
        ("config", "configs"),
    ] {
        assert!(rules_match(rules, &format!("{group}.gatekeeper.sh"), resource), "{resource}");
    }
}

#[test]
fn on_request_admission_policies_are_rewritten_unless_nothing_would_be_left() {
    for kind in ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"] {
        let policy = |resources| {
            object("admissionregistration.k8s.io/v1", kind, "p")
                + &format!(
                    "spec: {{matchConstraints: {{resourceRules: [{{apiGroups: [''], resources: {resources}}}]}}}}\n"
                )
        };
        assert_eq!(
            function(&policy("[nodes, pods]"), "--webhooks autopilot").ok().objects()[0]["spec"]["matchConstraints"]
                ["resourceRules"][0]["resources"],
            json!(["pods"])
        );
        function(&policy("[nodes]"), "--webhooks autopilot").exits(1).says("matches nothing else");
    }
}

#[test]
fn a_custom_kind_with_a_built_in_name_is_covered() {
    let input = stream(&[
        &wildcard_webhook("Mutating"),
        &mutator("m", "\", \"serving.knative.dev", "Service"),
    ]);
    assert!(rules_match(&first_webhook(&input, "")["rules"], "serving.knative.dev", "services"));
}

#[test]
fn later_runs_follow_the_users_edits_and_the_real_selector() {
    let first =
        function(&wildcard_webhook("Mutating"), "--exempt-namespaces monitoring").ok().stdout;
    let edited = first
        .replace("[CREATE]", "[CREATE, UPDATE]")
        .replace("- CREATE\n", "- CREATE\n          - UPDATE\n");
    let run = function(&edited, "--webhook-resources widgets.x.io --exempt-namespaces=")
        .ok()
        .says("in the namespace monitoring");
    let added =
        run.objects()[0]["webhooks"][0]["rules"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(
        [&added["resources"], &added["operations"]],
        [&json!(["widgets"]), &json!(["CREATE", "UPDATE"])]
    );
    function(&first.replace("- name: mutation.", "- name: renamed."), "")
        .ok()
        .says("if it was renamed");
}

#[test]
fn webhooks_that_share_a_name_are_not_rewritten() {
    let twins = wildcard_webhook("Mutating")
        .replace("webhooks:\n", "webhooks:\n  - name: mutation.gatekeeper.sh\n");
    function(&twins, "").exits(1).says("each needs a name of its own");
}

fn wildcard_policy(kind: &str) -> String {
    object("admissionregistration.k8s.io/v1", kind, "p")
        + "spec:\n  matchConstraints:\n    resourceRules:\n      - {apiGroups: ['*'], operations: [CREATE], resources: ['*']}\n"
}

#[test]
fn by_default_an_admission_policy_stays_as_written_with_a_warning() {
    for kind in ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"] {
        let policy = wildcard_policy(kind);
        let run = function(&policy, "").ok().says("GKE Autopilot would refuse this policy");
        assert_eq!(run.never_says("no longer sees").stdout, policy);
        assert_eq!(function(&policy, "--webhooks off").ok().never_says("Autopilot").stdout, policy);
        let scratch = Scratch::with(&[("p/policy.yaml", &policy)]);
        for command in ["render", "check"] {
            scratch.run(&format!("gatefold {command} p")).ok().says("warning[autopilot]");
        }
        assert_eq!(scratch.read("p/policy.yaml"), policy);
    }
}

#[test]
fn a_policy_that_was_narrowed_earlier_is_named_and_only_ever_widened() {
    let policy = wildcard_policy("ValidatingAdmissionPolicy");
    let narrowed = function(&policy, "--webhooks autopilot").ok().stdout;
    let again = function(&narrowed, "--exempt-namespaces monitoring").ok();
    assert_eq!(again.says("no longer sees nodes").says("put back the rules").stdout, narrowed);
    let widened = function(&narrowed, "--webhook-resources mice.x.io").ok().objects().remove(0);
    assert!(rules_match(&widened["spec"]["matchConstraints"]["resourceRules"], "x.io", "mice"));
}

#[test]
fn apply_plans_a_rewrite_only_on_request() {
    let (webhook, policy) =
        (wildcard_webhook("Mutating"), wildcard_policy("ValidatingAdmissionPolicy"));
    let scratch = Scratch::with(&[("p/all.yaml", &stream(&[&webhook, &policy]))]);
    let apply = |flags: &str| scratch.run(&format!("gatefold apply p --dry-run {flags}")).ok();
    apply("").never_says("Autopilot").never_says("no longer");
    apply("--webhooks autopilot")
        .says("\"mutation.gatekeeper.sh\" no longer sees nodes")
        .says("this policy no longer sees nodes");
    // What `render` wrote is what was reviewed, so it is sent as it stands, and named.
    scratch.run("gatefold render p").ok();
    apply("").says("\"mutation.gatekeeper.sh\" no longer sees nodes").never_says("this policy");
}
