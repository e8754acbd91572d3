//! Overlays and charts, built with the real kustomize, kubectl and Helm.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::{Version, shop};
use crate::support::{GATEFOLD, Scratch};

#[test]
fn an_overlays_fault_is_reported_once_in_the_file_that_it_came_from() {
    let scratch = Scratch::case("layouts/overlay-false-pass/repo");
    let found = |command: &str| scratch.run(&format!("{command} --format json")).findings();
    let in_patch = ["error constraint-parameters prod/patch.yaml:4"];
    assert_eq!(found("gatefold check prod"), in_patch);
    assert_eq!(found("gatefold lint"), in_patch);
    scratch.shell("mkdir ../bin; ln -s \"$(command -v kubectl)\" ../bin").ok();
    assert_eq!(
        found(&format!("env PATH={} '{GATEFOLD}' lint", scratch.path("../bin").display())),
        in_patch
    );
    scratch.run("gatefold check dev").ok().says("checked 2 objects");
    scratch.run("gatefold plan prod").exits(1).says("prod/patch.yaml");
    scratch.run("gatefold plan dev").ok().says("gatefold apply dev\n");

    scratch.replace("base/template.yaml", "name: needlabel", "name: other");
    assert_eq!(found("gatefold lint"), ["error template-name base/template.yaml:4", in_patch[0]]);
    scratch.replace("dev/patch.yaml", "name: team", "name: no-such");
    scratch.run("gatefold check dev").exits(1).says("error[not-built]");
    scratch.run("gatefold apply dev --dry-run").exits(2).says("cannot build dev");
}

#[test]
fn a_kustomization_that_moves_whole_builds_what_it_built() {
    let app = "resources: [c.yaml]\npatches: [{path: patch.yaml}]\nconfigMapGenerator: [{name: a, envs: [a.env]}]\n";
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [t.yaml, app]\n"),
        ("t.yaml", &template("Labels")),
        ("app/kustomization.yaml", app),
        ("app/c.yaml", &constraint("Labels", "c")),
        ("app/patch.yaml", &constraint("Labels", "c").replace("high", "low")),
        ("app/a.env", "A=b\n"),
    ]);
    let built = || scratch.run("kustomize build").ok().says("level: low").stdout;
    let before = built();
    scratch.run("gatefold render . --applier kubectl").ok();
    assert_eq!(built(), before);
    scratch.run("gatefold check . --applier kubectl").ok().says("checked 3 objects");
}

#[test]
fn a_chart_shows_all_of_its_policy_or_names_the_file_that_it_leaves_out() {
    let scratch = Scratch::case("lint");
    let found =
        |chart: &str| scratch.run(&format!("gatefold lint {chart} --format json")).findings();
    assert_eq!(found("helm-hook-duplicate"), [""; 0]);
    let chart = "repeated-key-hides-chart";
    let repeated = format!("warning repeated-key {chart}/templates/settings.yaml:null");
    assert_eq!(
        found(chart),
        [&format!("error invalid-rego {chart}/templates/template.yaml:13"), &*repeated]
    );

    let file = format!("{chart}/templates/template.yaml");
    scratch
        .write(&file, format!("{{{{ if .Values.on }}}}\n{}{{{{ end }}}}\n", scratch.read(&file)));
    let mut found = found(chart);
    found.sort();
    assert_eq!(found, [repeated, format!("warning unread-policy {file}:2")]);
}

#[test]
fn a_build_runs_no_plugin() {
    let scratch = Scratch::with(&[
        ("a.yaml", &policy()),
        ("kustomization.yaml", "resources: [a.yaml]\ntransformers: [t.yaml]\n"),
    ]);
    let function = "config.kubernetes.io/function: '{exec: {path: ./plugin}}'";
    scratch.write("t.yaml", annotated(&config_map("t"), function));
    scratch.write_program("plugin", &format!("touch '{}'; cat", scratch.path("ran").display()));
    scratch.run("gatefold lint").ok().says("warning[not-built]").says("linted 2 objects");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_charts_fault_is_reported_in_its_template_or_its_values() {
    let constraint =
        constraint("Labels", "owner").replace("high # kpt-set: ${level}", "{{ .Values.level }}");
    let guarded = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"constraints.gatekeeper.sh/v1beta1/Labels\" }}}}\n{constraint}{{{{ end }}}}\n"
    );
    let scratch = Scratch::with(&[
        ("c/Chart.yaml", "apiVersion: v2\nname: policies\nversion: 1.0.0\n"),
        ("c/values.yaml", "other: 1\nlevel: high\n"),
        ("c/templates/t.yaml", &template("Labels")),
        ("c/templates/c.yaml", &guarded),
        ("prod.yaml", "\nlevel: 3\n"),
    ]);
    let found =
        |command: &str| scratch.run(&format!("gatefold {command} --format json")).findings();
    scratch.run("gatefold lint").ok().says("1 chart (1 built)").says("linted 2 objects: 0 errors");
    scratch.write("gatefold.toml", "[[package]]\npath = 'c'\nvalues = ['../prod.yaml']\n");
    for command in ["lint", "check ."] {
        assert_eq!(found(command), ["error constraint-parameters prod.yaml:2"]);
    }
    scratch.remove("gatefold.toml");
    scratch.replace("c/templates/t.yaml", "name: labels", "name: tags");
    assert_eq!(found("lint"), ["error template-name c/templates/t.yaml:4"]);
    scratch.write("c/templates/x.yaml", "{{ required \"give a region\" .Values.region }}");
    scratch.run("gatefold lint").ok().says("give a region").says("1 chart (1 not built)");
}

#[test]
fn apply_deploys_what_an_overlay_builds_to() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("base/p.yaml", stream(&[&shop(), &Version::Key.policy()]));
    cluster.write("base/kustomization.yaml", "resources: [p.yaml]\n");
    cluster.write(
        "prod/kustomization.yaml",
        "resources: [../base]\nlabels: [{pairs: {tier: prod}}]\n",
    );
    cluster.run("gatefold apply prod").ok();
    assert!(cluster.denies_the_bad_pod());
    assert_eq!(cluster.live("needlabel -l tier=prod"), ["team"]);
}
