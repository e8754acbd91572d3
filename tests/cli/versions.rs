//! `gatekeeperVersion`: each difference between the versions, on each of them and on an unknown one.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::*;

const FLAGS: [&str; 4] =
    ["--gatekeeper-version 3.21", "--gatekeeper-version 3.22", "--gatekeeper-version v3.23.0", ""];

/// Of `test` on the package `p` and `objects.yaml`.
fn verdict(scratch: &Scratch, flags: &str) -> &'static str {
    let run = scratch.run(&format!("gatefold test p --objects objects.yaml {flags}"));
    match run.code {
        0 if run.stdout.contains("exempt") => "exempt",
        0 => "admitted",
        1 => "denied",
        _ => {
            run.says("set gatekeeperVersion");
            "unjudged"
        }
    }
}

fn verdicts(scratch: &Scratch) -> String {
    FLAGS.map(|flags| verdict(scratch, flags)).join(" ")
}

fn findings(scratch: &Scratch, flags: &str) -> Vec<Value> {
    let report = scratch.run(&format!("gatefold lint p --format json {flags}")).objects().remove(0);
    report["findings"].as_array().unwrap().clone()
}

/// The severities that `rule` gives under each of [`FLAGS`]. In doubt it has to name the key.
fn severities(scratch: &Scratch, rule: &str) -> String {
    let each = FLAGS.map(|flags| {
        let mut found = findings(scratch, flags);
        found.retain(|it| it["rule"] == rule);
        let severities: Vec<_> = found.iter().map(|it| it["severity"].as_str().unwrap()).collect();
        let names_the_key = json!(found).to_string().contains("gatekeeperVersion");
        assert_eq!(
            names_the_key,
            flags.is_empty() && severities.contains(&"warning"),
            "{found:#?}"
        );
        if found.is_empty() { "-".to_owned() } else { severities.join("+") }
    });
    each.join(" ")
}

fn case(name: &str) -> Scratch {
    Scratch::case(&format!("versions/{name}"))
}

fn with(policy: &[&str], objects: &[&str]) -> Scratch {
    Scratch::with(&[("p/policy.yaml", &stream(policy)), ("objects.yaml", &stream(objects))])
}

fn install(tag: &str, arguments: &str) -> String {
    object("apps/v1", "Deployment", "gatekeeper-audit")
        + "  namespace: gatekeeper-system\n  labels: {gatekeeper.sh/system: 'yes'}\n"
        + &format!(
            "spec: {{template: {{spec: {{containers: [{{name: manager, image: 'gatekeeper:{tag}', args: [{arguments}]}}]}}}}}}\n"
        )
}

#[test]
fn a_verdict_is_that_of_the_version_or_unjudged() {
    for (name, right) in [
        ("expansion-operation", "admitted admitted denied unjudged"),
        ("mutator-operations-verdict", "admitted admitted denied unjudged"),
        ("rego-namespace-object", "admitted denied denied unjudged"),
        ("vap-ignores-config", "denied exempt exempt unjudged"),
        ("webhook-pods-star-taken-for-exempt", "denied denied denied denied"),
    ] {
        assert_eq!(verdicts(&case(name)), right, "{name}");
    }
}

#[test]
fn a_finding_is_that_of_the_version_or_a_warning() {
    for (name, rule, right) in [
        (
            "cel-delete-only-template",
            "gatekeeper-version",
            "warning warning warning warning+warning",
        ),
        ("expansion-owner-references", "self-denial", "warning - - warning"),
        ("mutator-operations-conflict", "mutator-conflict", "error error - warning"),
        (
            "mutator-operations-invalid",
            "invalid-mutator",
            "error+error error+error error+error error+error",
        ),
        ("mutator-operations-verdict", "gatekeeper-version", "error error - warning"),
        ("opa-1-17-uri", "invalid-rego", "error error - warning"),
        ("rego-namespace-object", "absent-input", "warning - - warning"),
        ("vap-ignores-config", "lock-out", "warning - - warning"),
    ] {
        assert_eq!(severities(&case(name), rule), right, "{name}");
    }
}

#[test]
fn a_template_with_no_operation_of_the_webhook_is_an_error_once_that_is_known() {
    let scratch = case("cel-delete-only-template");
    scratch.run("gatefold lint p --gatekeeper-version 3.21").ok().says("on CREATE too");
    scratch.run("gatefold lint p --gatekeeper-version 3.22").ok().says("refuses this CEL template");
    scratch
        .write("p/webhook.yaml", case("webhook-pods-star-taken-for-exempt").read("p/webhook.yaml"));
    assert_eq!(severities(&scratch, "gatekeeper-version"), "warning error error warning+warning");
    scratch.replace("p/webhook.yaml", "UPDATE", "DELETE");
    assert_eq!(severities(&scratch, "gatekeeper-version"), "warning - - warning");
}

#[test]
fn the_version_comes_from_the_key_or_else_from_an_install_and_its_flags() {
    let scratch = case("vap-ignores-config");
    for (tag, arguments, flags, right) in [
        ("v3.21.1", "", "", "denied"),
        ("v3.23.0", "", "", "exempt"),
        ("v3.23.0", "", FLAGS[0], "denied"),
        ("v3.19.0", "", "", "exempt"),
        ("v3.21.1", "--sync-vap-enforcement-scope", "", "exempt"),
        ("v3.21.1", "--default-create-vap-for-templates=false", "", "exempt"),
        ("v3.23.0", "--sync-vap-enforcement-scope=false", "", "denied"),
        ("dev", "--sync-vap-enforcement-scope=true", "", "exempt"),
        ("dev", "", "", "unjudged"),
    ] {
        scratch.write("p/install.yaml", install(tag, arguments));
        assert_eq!(verdict(&scratch, flags), right, "{tag} {arguments} {flags}");
    }
    for written in ["3.20", "\"3.21\""] {
        scratch.write("gatefold.toml", format!("gatekeeperVersion = {written}\n"));
        assert_eq!(verdict(&scratch, ""), "denied");
    }
    scratch.run("gatefold lint p --gatekeeper-version latest").exits(2).says("such as 3.21");
}

#[test]
fn no_help_advises_an_exemption_that_does_not_hold() {
    let scratch = case("vap-ignores-config");
    scratch.replace("p/policy.yaml", "[kube-system]", "[other]");
    scratch.write("p/pod.yaml", scratch.read("objects.yaml"));
    let advised = FLAGS.map(|flags| {
        let found = findings(&scratch, flags);
        assert_eq!(found.len(), 2, "{found:#?}");
        let text = json!(found).to_string();
        text.matches("all policies in Gatekeeper's Config").count()
            + text.matches("or in Gatekeeper's Config").count()
    });
    assert_eq!(advised, [0, 2, 2, 0]);
}

#[test]
fn an_admission_policy_reads_match_in_its_own_way_and_sees_nothing_generated() {
    let policy = cel_policy("Team", true);
    let on_namespaces = policy.replace("[Pod]", "[Namespace]");
    let blog = object("v1", "Namespace", "blog");
    assert_eq!(verdict(&with(&[&on_namespaces], &[&blog]), ""), "denied");
    assert_eq!(
        verdict(&with(&[&on_namespaces.replace("true", "false")], &[&blog]), ""),
        "admitted"
    );

    let (only_bound, app) = (policy.clone() + ONLY_VAP, deployment("app"));
    assert_eq!(verdict(&with(&[&policy, &expansion()], &[&app]), ""), "denied");
    assert_eq!(verdict(&with(&[&only_bound, &expansion()], &[&app]), ""), "admitted");
    assert_eq!(verdict(&with(&[&only_bound], &[&pod("web")]), ""), "denied");
    assert_eq!(
        verdict(&with(&[&only_bound.replace("true", "false")], &[&pod("web")]), ""),
        "admitted"
    );

    let on_updates = policy.replace("code:", "operations: [UPDATE], code:");
    assert_eq!(
        verdicts(&with(&[&on_updates], &[&pod("web")])),
        "denied admitted admitted unjudged"
    );
}

#[test]
fn cel_gets_the_namespace_from_the_api_server_and_from_a_later_webhook() {
    let policy = cel_policy("Team", true).replace(
        "has(object.metadata.labels) && 'team' in object",
        "namespaceObject == null || 'team' in namespaceObject",
    );
    let (web, labelled) = (pod("web"), shop() + "  labels: {team: a}\n");
    let unlabelled = shop() + "  labels: {tier: a}\n";
    assert_eq!(
        verdicts(&with(&[&policy, &labelled], &[&web])),
        "admitted admitted admitted admitted"
    );
    assert_eq!(verdicts(&with(&[&policy, &unlabelled], &[&web])), "denied denied denied denied");
    let unbound = policy.replace("generateVAP: true", "generateVAP: false");
    assert_eq!(
        verdicts(&with(&[&unbound, &unlabelled], &[&web])),
        "admitted denied denied unjudged"
    );
}

#[test]
fn what_is_generated_meets_only_the_mutators_that_are_for_both_operations() {
    let scratch = case("mutator-operations-verdict");
    scratch.replace("p/policy.yaml", "[UPDATE]", "[CREATE]");
    assert_eq!(verdicts(&scratch), "admitted admitted admitted admitted");
    scratch.write("p/expansion.yaml", expansion());
    scratch.write("objects.yaml", deployment("app"));
    assert_eq!(verdicts(&scratch), "admitted admitted denied unjudged");
}

#[test]
fn a_newer_function_runs_only_where_gatekeeper_has_it() {
    let body = "uri.is_valid(\"a:b\"); not uri.is_valid(\"\"); msg := uri.parse(\"//a:1\").port";
    let scratch = with(&[&policy_with(&rego(body), "")], &[&pod("web")]);
    let test = |flags| scratch.run(&format!("gatefold test p --objects objects.yaml {flags}"));
    test(FLAGS[1]).exits(2).says("does not compile: only from Gatekeeper 3.23");
    test(FLAGS[2]).exits(1).says(": 1");
    test(FLAGS[3]).exits(2).says("set gatekeeperVersion");
}

#[test]
fn a_dry_run_that_asks_no_cluster_warns_in_doubt() {
    let scratch = case("mutator-operations-conflict");
    scratch.run("gatefold apply --dry-run p").ok().says("warning[mutator-conflict]");
    scratch.run("gatefold apply --dry-run p --gatekeeper-version 3.23").ok().never_says("warning");
}

#[test]
fn two_constraints_of_one_name_cannot_both_rely_on_a_binding() {
    let [one, other] = ["One", "Other"].map(|kind| cel_policy(kind, true));
    assert_eq!(severities(&with(&[&one, &other], &[]), "gatekeeper-version"), "- - - -");
    let scratch = with(&[&(one + ONLY_VAP), &other], &[]);
    assert_eq!(severities(&scratch, "gatekeeper-version"), "error - - warning");
    scratch.run("gatefold lint p --gatekeeper-version 3.22.0").exits(1);
}

#[test]
fn a_suite_is_run_as_by_that_versions_gator() {
    let scratch = case("expansion-owner-references");
    scratch.write("app.yaml", deployment("app"));
    scratch.write(
        "suite.yaml",
        "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1
tests: [{template: p/policy.yaml, constraint: p/policy.yaml, expansion: p/policy.yaml, cases: [{object: app.yaml, assertions: [{violations: no}]}]}]\n",
    );
    assert_eq!(
        FLAGS.map(|flags| scratch.run(&format!("gatefold test {flags}")).code),
        [1, 0, 0, 2]
    );
    scratch.write("gatefold.toml", "gatekeeperVersion = \"3.22\"\n");
    scratch.run("gatefold test").ok();
}
