//! Argo CD prunes last and in the background, and never the one without the other.

use serde_json::json;

use crate::support::manifests::*;
use crate::support::{Scratch, objects, repository};

const LAST: &str = "PruneLast=true";
const BACKGROUND: &str = "PrunePropagationPolicy=background";

/// The severity and the file of each finding about the package `p`.
fn findings(policy: &str, others: &[&str]) -> Vec<String> {
    let scratch = Scratch::with(&[("p/policy.yaml", policy), ("p/app.yaml", &stream(others))]);
    let [checked, linted] = ["check", "lint"].map(|command| {
        let all =
            scratch.run(&format!("gatefold {command} p --applier argocd --format json")).findings();
        let ours = all.iter().filter(|found| found.contains(" argocd-prune "));
        ours.map(|found| found.split(':').next().unwrap().replace("argocd-prune p/", ""))
            .collect::<Vec<_>>()
    });
    assert_eq!(checked, linted);
    checked
}

fn as_a_set(application: &str) -> String {
    let template =
        json!({"metadata": {"name": "{{name}}"}, "spec": objects(application)[0]["spec"]});
    object("argoproj.io/v1alpha1", "ApplicationSet", "all")
        + &format!("spec: {{template: {template}}}\n")
}

#[test]
fn each_mix_of_the_two_options_is_judged() {
    let both = format!("{LAST}, {BACKGROUND}");
    for (options, expected) in [
        (&*both, &[][..]),
        ("", &["warning app.yaml"]),
        (BACKGROUND, &["warning app.yaml"]),
        ("PruneLast=false", &["warning app.yaml"]),
        (LAST, &["error app.yaml"]),
        ("PruneLast=true, PrunePropagationPolicy=foreground", &["error app.yaml"]),
    ] {
        let own = application("policy", options);
        for holder in [as_a_set(&own), stream(&[&annotated(&own, LOCAL), &config_map("a")]), own] {
            assert_eq!(findings(&policy(), &[&holder]), expected, "{holder}");
        }
    }
}

#[test]
fn the_annotation_needs_the_applications_option_too() {
    let last = |object: &str| {
        annotated(object, &format!("argocd.argoproj.io/sync-options: {LAST}, {BACKGROUND}"))
    };
    let (template, constraint) = (template("Labels"), constraint("Labels", "owner"));
    for policy in
        [stream(&[&last(&template), &constraint]), stream(&[&template, &last(&constraint)])]
    {
        assert_eq!(findings(&policy, &[&application("policy", "")]), ["error policy.yaml"]);
        assert_eq!(findings(&policy, &[&application("policy", BACKGROUND)]), ["warning app.yaml"]);
        assert_eq!(findings(&policy, &[]), ["warning policy.yaml"]);
    }
    assert_eq!(findings(&policy(), &[&last(&config_map("a"))]), [""; 0]);
}

#[test]
fn an_application_of_something_else_is_no_error() {
    let (other, own) =
        (application("shop", LAST), application("p", &format!("{LAST}, {BACKGROUND}")));
    for others in [
        &[&*other.replace("path: shop", "chart: gatekeeper")][..],
        &[&annotated(&other, "gatefold/ignore: argocd-prune")],
        &[&other, &own],
    ] {
        assert_eq!(findings(&policy(), others), [""; 0], "{others:?}");
    }
    assert_eq!(findings(&policy(), &[&other, &application("web", "")]), ["warning app.yaml"; 2]);
    assert_eq!(findings(&config_map("a"), &[&other]), [""; 0]);
}

#[test]
fn the_example_passes_and_render_names_both_options_and_annotates_nothing() {
    let example = std::fs::read_to_string(repository().join("examples/argocd/application.yaml"));
    assert_eq!(findings(&policy(), &[&example.unwrap()]), [""; 0]);
    let scratch = Scratch::with(&[("p/policy.yaml", &policy())]);
    for paths in ["p -o out", "p", "p"] {
        let run = scratch.run(&format!("gatefold render {paths} --applier argocd")).ok();
        run.says("must have the health check").says(&format!("both {LAST} and {BACKGROUND}"));
    }
    assert!(!scratch.read("p/policy.yaml").contains("Prune"));
}

#[test]
fn server_side_apply_is_seen_in_an_application_set_too() {
    let set = as_a_set(&application("policy", "ServerSideApply=true"));
    let scratch = Scratch::with(&[("all.yaml", &stream(&[&policy(), &set]))]);
    scratch.run("gatefold render . --applier argocd").ok().says("warning[argocd-server-side]");
}
