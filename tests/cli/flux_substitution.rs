//! What Flux's `postBuild` leaves unfilled, and what it takes out of code.

use crate::support::Scratch;
use crate::support::manifests::*;

const FLUX: &str = "--applier flux --flux-path p";
const OTHER: &str = "{substitute: {OTHER: x}}";
const DISABLED: &str = "kustomize.toolkit.fluxcd.io/substitute: disabled";

fn give_post_build(scratch: &Scratch, file: &str, stage: &str, post_build: &str) {
    let path = format!("  path: ./p/{stage}\n");
    scratch.replace(file, &path, &format!("{path}  postBuild: {post_build}\n"));
}

/// The messages about `objects`, once `stage` has that `postBuild`.
fn warnings(objects: &[&str], stage: &str, post_build: &str) -> Vec<String> {
    let scratch = Scratch::with(&[("all.yaml", &stream(objects))]);
    scratch.run(&format!("gatefold render . {FLUX}")).ok();
    give_post_build(&scratch, "flux.yaml", stage, post_build);
    let [checked, linted] = [format!("check . {FLUX}"), "lint .".to_owned()].map(|command| {
        let report = scratch.run(&format!("gatefold {command} --format json")).objects().remove(0);
        let all = report["findings"].as_array().unwrap().iter();
        let ours = all.filter(|found| found["rule"] == "flux-substitution");
        ours.map(|found| found["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(checked, linted);
    checked
}

#[track_caller]
fn assert_says(warnings: &[String], expected: Option<&str>) {
    assert_eq!(warnings.len(), usize::from(expected.is_some()), "{warnings:?}, not {expected:?}");
    assert!(
        warnings.concat().contains(expected.unwrap_or_default()),
        "{warnings:?}, not {expected:?}"
    );
}

#[test]
fn a_placeholder_is_reported_until_its_own_stage_can_fill_it_in() {
    let scratch = Scratch::case("gitops/flux-placeholder-unfilled");
    let run = |command: &str| scratch.run(&format!("gatefold {command} {FLUX}")).ok();
    run("render p -o out").says("Flux will apply ${BANNED} as it is written");
    give_post_build(&scratch, "out/flux.yaml", "pre", "{substitute: {BANNED: x}}");
    run("check out").says("warning[flux-substitution]").says("out/post/policy.yaml:");
    give_post_build(&scratch, "out/flux.yaml", "post", "{substitute: {BANNED: x}}");
    run("check out").never_says("flux-substitution");
    run("render p -o out").never_says("flux-substitution");
}

#[test]
fn braces_in_rego_are_reported_only_under_a_post_build() {
    let scratch = Scratch::case("gitops/flux-eats-dollar-braces");
    let run = |command: &str| scratch.run(&format!("gatefold {command} {FLUX}")).ok();
    run("render p -o out").never_says("flux-substitution");
    give_post_build(&scratch, "out/flux.yaml", "post", OTHER);
    run("check out").never_says("flux-substitution");
    give_post_build(&scratch, "out/flux.yaml", "pre", OTHER);
    run("check out").says("write $${tag}").says(DISABLED).says("out/pre/policy.yaml:11:");
    scratch.replace("p/policy.yaml", "${tag}", "$${tag}");
    run("render p -o out").never_says("flux-substitution");
}

#[test]
fn a_value_is_judged_by_the_variables_that_are_there() {
    let (unfilled, unset) = (Some("as it is written"), Some("does not set"));
    for (value, post_build, expected) in [
        ("${A}", "{}", unfilled),
        ("${A:=a}", "{substitute: {}}", unfilled),
        ("${A:=a}", "{substituteStrategy: Always}", None),
        ("$${A} $A ${1} ${a.b} ${{ a }} ${", "{}", None),
        ("$$${A}", "{}", unfilled),
        ("${A}", OTHER, unset),
        ("é${OTHER}é${A}", OTHER, unset),
        ("${1}", OTHER, unset),
        ("${A:-a} $${B} ${OTHER/x/y}", OTHER, None),
        ("${A}", "{substituteFrom: [{kind: ConfigMap, name: vars}]}", None),
    ] {
        let map = config_map("a") + &format!("data: {{expression: '{value}'}}\n");
        assert_says(&warnings(&[&policy(), &map], "governed", post_build), expected);
    }
    let literal = config_map("a") + "data: {a: '${A}'}\n";
    for literal in [
        annotated(&literal, DISABLED),
        literal.replace("\ndata", &format!("\n  labels: {{{DISABLED}}}\ndata")),
    ] {
        assert_says(&warnings(&[&policy(), &literal], "governed", "{}"), None);
    }
}

#[test]
fn libs_and_cel_are_code_too() {
    let target = "    - target: admission.k8s.gatekeeper.sh\n";
    let with = |more: &str| policy().replace(target, &format!("{target}      {more}\n"));
    let cel = "validations: [{expression: \"object.metadata.name != '${1}'\"}]";
    let admission = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "a");
    for (objects, stage) in [
        (with("libs: ['package lib.a # ${1}']"), "pre"),
        (with(&format!("code: [{{engine: K8sNativeValidation, source: {{{cel}}}}}]")), "pre"),
        (stream(&[&policy(), &format!("{admission}spec: {{{cel}}}\n")]), "post"),
    ] {
        assert_says(&warnings(&[&objects], stage, OTHER), Some("replace ${1} in this code"));
        assert_says(&warnings(&[&objects], stage, "{}"), None);
    }
}

#[test]
fn no_part_of_a_secret_is_shown() {
    let secret = object("v1", "Secret", "a") + "stringData: {a: 'ab${hunter2}cd'}\n";
    let scratch = Scratch::with(&[("all.yaml", &stream(&[&policy(), &secret]))]);
    for command in ["render", "check"] {
        let run = scratch.run(&format!("gatefold {command} . {FLUX}")).ok();
        run.says("warning[flux-substitution]").never_says("hunter2");
    }
}
