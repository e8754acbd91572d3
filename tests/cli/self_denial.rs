//! The warning about a package's own objects.

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::*;

/// The messages of the rule, which `check` and `lint` must agree on.
fn denials(objects: &[&str]) -> Vec<String> {
    let scratch = Scratch::with(&[("a.yaml", &stream(objects))]);
    let [check, lint] = ["check --split=false --ignore depends-on", "lint"].map(|command| {
        let report =
            scratch.run(&format!("gatefold {command} . --format json")).ok().objects().remove(0);
        let own = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|each| each["rule"] == "self-denial");
        own.map(|each| each["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(check, lint);
    check
}

#[test]
fn a_workload_is_judged_after_mutation_and_expansion_and_unless_it_is_exempt() {
    let (policy, web, app) = (Key.policy(), pod("web"), deployment("app"));
    assert_eq!(denials(&[&policy, &web, &app]), ["NeedLabel/team would deny this Pod: no"]);
    assert_eq!(
        denials(&[&policy, &expansion(), &app]),
        ["NeedLabel/team would deny this Deployment: [Implied by pods] no"]
    );
    for remedy in [labeller(), config_that_excludes("'sh*'")] {
        assert_eq!(denials(&[&policy, &expansion(), &web, &app, &remedy]), [""; 0]);
    }
    assert_eq!(denials(&[&(policy + "  enforcementAction: warn\n"), &web]), [""; 0]);
}

#[test]
fn a_denial_of_gatekeepers_own_pods_says_so() {
    let own = deployment("audit")
        .replace("metadata:\n", "metadata:\n  labels: {gatekeeper.sh/system: 'yes'}\n");
    assert_eq!(
        denials(&[&Key.policy(), &own]),
        [
            "NeedLabel/team would deny the Pods of this Deployment, which is part of Gatekeeper's own install: no"
        ]
    );
}

#[test]
fn a_fixture_is_not_judged_and_neither_render_nor_the_function_judges() {
    let suite = "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests: [{cases: [{object: bad.yaml}]}]\n";
    let scratch = Scratch::with(&[
        ("a.yaml", &Key.policy()),
        ("bad.yaml", &pod("web")),
        ("suite.yaml", suite),
    ]);
    scratch.run("gatefold lint").ok().never_says("self-denial");
    scratch.remove("suite.yaml");
    scratch.run("gatefold lint").ok().says("self-denial");
    scratch.run("gatefold render .").ok().never_says("self-denial");
    scratch.pipe(stream(&[&Key.policy(), &pod("web")]), "gatefold").ok().never_says("self-denial");
}

#[test]
fn a_denial_that_depends_on_the_cluster_is_only_unjudged() {
    let policy = policy_with(&rego("not input.review.userInfo.username; msg := \"who?\""), "");
    assert_eq!(denials(&[&policy, &shop()]), [""; 0]);
    let scratch = Scratch::with(&[("a.yaml", &stream(&[&policy, &shop()]))]);
    scratch.run("gatefold check . --split=false --ignore depends-on").ok().says("or on who asks");
}
