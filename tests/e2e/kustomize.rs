use serde_json::Value;

use crate::support::manifests::*;
use crate::support::{Scratch, example};

fn build(scratch: &Scratch, folder: &str) -> Vec<String> {
    let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
    let mut names: Vec<_> =
        scratch.run(&format!("kustomize build {folder}")).ok().objects().iter().map(name).collect();
    names.sort();
    names
}

fn listed_package() -> Scratch {
    Scratch::with(&[
        ("Kptfile", KPTFILE),
        ("kustomization.yaml", "resources:\n- team # the team's own\n- app.yaml\n"),
        ("app.yaml", &stream(&[&object("v1", "Namespace", "app"), &config_map("settings")])),
        ("team/kustomization.yaml", "# nested\nresources: [deep, limits.yaml]\n"),
        ("team/limits.yaml", &template("Limits")),
        ("team/deep/kustomization.yaml", "resources:\n  - policy.yaml\n"),
        ("team/deep/policy.yaml", &policy()),
        ("team/deep/sample.yaml", &constraint("Labels", "unlisted")),
    ])
}

#[test]
fn the_example_works() {
    example::run("kustomize");
}

#[test]
fn the_root_builds_the_same_objects_and_each_stage_builds_alone() {
    for command in
        ["gatefold render .", "gatefold render . --applier kubectl", "kpt fn eval --exec gatefold"]
    {
        let scratch = listed_package();
        let before = build(&scratch, ".");
        scratch.run(command).ok();
        assert_eq!(build(&scratch, "."), before, "{command}");
        assert_eq!(build(&scratch, "pre"), ["app", "labels", "limits"]);
        assert_eq!(build(&scratch, "post"), ["owner", "settings"]);

        scratch.write("new.yaml", constraint("Limits", "new"));
        scratch.replace("kustomization.yaml", "- pre\n", "- pre\n- new.yaml\n");
        let moved = "post/team/deep/policy.yaml";
        scratch.write(moved, annotated(&scratch.read(moved), "gatefold/stage: pre"));
        scratch.run(command).ok();
        assert_eq!(build(&scratch, "pre"), ["app", "labels", "limits", "owner"]);
        assert_eq!(build(&scratch, "post"), ["new", "settings"]);
    }
}

#[test]
fn under_flux_the_root_builds_only_the_flux_kustomizations() {
    for has_root in [true, false] {
        let scratch = listed_package();
        if !has_root {
            scratch.remove("kustomization.yaml");
        }
        scratch.run("gatefold render . --applier flux --flux-path policy").ok();
        assert_eq!(build(&scratch, "."), ["policy-governed", "policy-post", "policy-pre"]);
        assert_eq!(build(&scratch, "pre"), ["labels", "limits"]);
        assert_eq!(build(&scratch, "post"), ["owner"]);
        assert_eq!(build(&scratch, "governed"), ["app", "settings"]);
        scratch.run("gatefold check . --applier flux --flux-path policy").ok();
    }
}

#[test]
fn kustomize_shows_an_error_and_stops() {
    let config = annotated(
        &object("fn.kpt.dev/v1alpha1", "Gatefold", "g"),
        "config.kubernetes.io/function: 'exec: {path: gatefold}'",
    );
    let scratch = Scratch::with(&[
        (
            "kustomization.yaml",
            "namePrefix: team-\nresources: [policy.yaml]\ntransformers: [gatefold.yaml]\n",
        ),
        ("gatefold.yaml", &(config + "spec:\n  webhooks: off\n")),
        ("policy.yaml", &policy()),
    ]);
    scratch
        .run("kustomize build --enable-alpha-plugins --enable-exec")
        .exits(1)
        .says("error[template-name]")
        .says("namePrefix");
}
