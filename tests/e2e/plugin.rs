//! Overlays that have gatefold as a kustomize plugin are built, and no other plugin ever runs.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::{Version, shop};
use crate::support::{DEPENDS_ON, Scratch, annotation, named, repository};

const EXEC: &str = "exec: {path: gatefold}";

fn plugin(runtime: &str, keys: &str) -> String {
    let object = object("fn.kpt.dev/v1alpha1", "Gatefold", "g");
    annotated(&object, &format!("config.kubernetes.io/function: '{runtime}'"))
        + &format!("spec: {{{keys}}}\n")
}

/// Each program that a plugin might be leaves the file `ran`.
fn with_traps(mut scratch: Scratch) -> Scratch {
    let script = format!("touch '{}'; cat", scratch.path("ran").display());
    for program in [
        "../bin/docker",
        "../bin/other",
        "p/gatefold",
        "../home/.config/kustomize/plugin/example.com/v1/old/Old",
    ] {
        scratch.write_program(program, &script);
    }
    scratch.put_first_on_path(&scratch.path("../bin"));
    scratch
}

#[test]
fn every_command_builds_the_example() {
    for runtime in ["exec:\n        path: gatefold", "container: {image: 'localhost/gatefold:dev'}"]
    {
        let scratch = with_traps(Scratch::new());
        scratch.copy_in(&repository().join("examples/kustomize"), "k");
        let built = ["pre", "post"].map(|stage| {
            let build = format!("kustomize build k/{stage} --enable-alpha-plugins --enable-exec");
            scratch.run(&build).ok().objects()
        });
        for (stage, built) in ["pre", "post"].into_iter().zip(built) {
            scratch.replace(
                &format!("k/{stage}/gatefold.yaml"),
                "exec:\n        path: gatefold",
                runtime,
            );
            let run = |command: &str| {
                scratch
                    .run(&format!("gatefold {command} k/{stage}"))
                    .ok()
                    .never_says("not-built")
                    .never_says("skipped")
            };
            run("check").says("checked 1 object");
            run("plan").says(&format!("gatefold apply k/{stage}\n"));
            run("apply --dry-run");
            assert_eq!(run("render -o -").objects(), built);
        }
        scratch.run("gatefold check k").ok().never_says("not-built");
        // It holds policy, and is no manifest.
        scratch.remove("k/expected.txt");
        scratch.run("gatefold lint k").ok().says("(2 built)").says("0 errors, 0 warnings");
        scratch.write(
            "svc.yaml",
            object("v1", "Service", "web") + "  namespace: a\nspec: {type: NodePort}\n",
        );
        for policies in ["k/post", "k/pre k/post"] {
            scratch
                .run(&format!("gatefold test {policies} --objects svc.yaml"))
                .exits(1)
                .says("not a NodePort");
        }
        assert!(!scratch.path("ran").exists());
    }
}

#[test]
fn the_build_is_the_one_that_kustomize_gives_with_plugins_on() {
    let builtin =
        "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: patch.yaml\n";
    let scratch = Scratch::with(&[
        ("base/policy.yaml", &stream(&[&policy(), &wildcard_webhook("Mutating")])),
        ("base/a.env", "A=b\n"),
        ("base/patch.yaml", &constraint("Labels", "owner").replace("high", "low")),
        (
            "base/steps.yaml",
            &stream(&[builtin, &plugin(EXEC, "applier: argocd, webhooks: \"off\"")]),
        ),
        (
            "base/kustomization.yaml",
            "resources: [policy.yaml]\nconfigMapGenerator: [{name: made, files: [key=a.env]}]\ntransformers: [steps.yaml]\n",
        ),
        (
            "part/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nlabels: [{pairs: {tier: 'on'}}]\n",
        ),
        (
            "p/kustomization.yaml",
            "resources: [../base]\ncomponents: [../part]\nconfigMapGenerator: [{name: made, behavior: merge, literals: [B=c]}]\n",
        ),
    ]);
    let sorted = |command: &str| {
        let mut objects = scratch.run(command).ok().says("level: low").objects();
        objects.sort_by_key(|object| object["kind"].to_string());
        objects
    };
    for folder in ["base", "p"] {
        let built =
            sorted(&format!("kustomize build {folder} --enable-alpha-plugins --enable-exec"));
        assert_eq!(sorted(&format!("gatefold render {folder} -o -")), built);
        scratch.run(&format!("gatefold check {folder}")).ok().says("checked 4 objects");
    }
}

#[test]
fn our_step_is_found_however_it_is_given_and_is_always_this_program() {
    let as_map = annotated(
        &config_map("g"),
        "config.k8s.io/function: 'container: {image: example.com/x/gatefold@sha256:ab}'",
    );
    let inline = serde_json::to_string(&plugin(EXEC, "")).unwrap();
    for (entry, file) in [
        ("g.yaml", plugin("exec: {path: ./gatefold}", "")),
        (
            "g.yaml",
            plugin("exec: {path: gatefold, args: [--applier, config-sync]}", "applier: kubectl"),
        ),
        ("g.yaml", as_map),
        (&*inline, String::new()),
        ("../steps", String::new()),
    ] {
        let scratch = with_traps(Scratch::with(&[
            ("p/a.yaml", &policy()),
            ("p/g.yaml", &file),
            ("steps/g.yaml", &plugin(EXEC, "")),
            ("steps/kustomization.yaml", "resources: [g.yaml]\n"),
            ("p/kustomization.yaml", &format!("resources: [a.yaml]\ntransformers: [{entry}]\n")),
        ]));
        let objects = scratch.run("gatefold render p -o - --ignore depends-on").ok().objects();
        assert_eq!(annotation(named(&objects, "owner"), DEPENDS_ON), Some(&*edge_to("Labels")));
        assert!(!scratch.path("ran").exists());
    }
}

#[test]
fn another_plugin_is_named_and_never_run_even_beside_ours() {
    let other = plugin("exec: {path: other}", "").replace("name: g", "name: o");
    let inline = serde_json::to_string(&other).unwrap();
    let hidden = list("apiVersion: builtin\nkind: List\n", &[&other]);
    for (field, file, name) in [
        ("validators: [o.yaml]", other.clone(), "\"other\""),
        ("Generators: [o.yaml]", other.clone(), "\"other\""),
        ("validator\u{17f}: [o.yaml]", other.clone(), "not those of a kustomization"),
        (&*format!("validators: [{inline}]"), String::new(), "\"other\""),
        ("validators: [o.yaml]", hidden, "\"other\""),
        (
            "validators: [o.yaml]",
            plugin("container: {image: example.com/gatefold/other}", ""),
            "gatefold/other",
        ),
        ("validators: [o.yaml]", object("example.com/v1", "Old", "o"), "\"Old\""),
        (
            "validators: [o.yaml]",
            plugin("exec: {path: gatefold, args: [render, .]}", ""),
            "flags only",
        ),
        ("validators: [../changed]", String::new(), "the plugins that ../changed builds to"),
        ("components: [../part]", String::new(), "\"other\""),
        ("helmCharts: [{name: c}]", String::new(), "Helm"),
    ] {
        let scratch = with_traps(Scratch::with(&[
            ("p/a.yaml", &policy()),
            ("p/g.yaml", &plugin(EXEC, "")),
            ("p/o.yaml", &file),
            (
                "p/kustomization.yaml",
                &format!("resources: [a.yaml]\ntransformers: [g.yaml]\n{field}\n"),
            ),
            ("part/o.yaml", &other),
            (
                "part/kustomization.yaml",
                "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ntransformers: [o.yaml]\n",
            ),
            ("changed/g.yaml", &plugin(EXEC, "")),
            (
                "changed/kustomization.yaml",
                "resources: [g.yaml]\ncommonAnnotations: {config.kubernetes.io/function: 'exec: {path: other}'}\n",
            ),
        ]));
        scratch.run("gatefold lint p").says("[not-built]").says(name);
        assert_eq!(scratch.run("gatefold render p -o -").exits(2).says(name).stdout, "");
        scratch.run("gatefold apply p --dry-run --split=false").exits(2).says(name);
        assert!(!scratch.path("ran").exists(), "{field}");
    }
}

#[test]
fn a_remote_base_is_fetched_with_plugins_off() {
    let scratch = with_traps(Scratch::with(&[
        ("up/good/a.yaml", &policy()),
        ("up/good/kustomization.yaml", "resources: [a.yaml]\n"),
        ("up/bad/o.yaml", &plugin("exec: {path: other}", "")),
        ("up/bad/kustomization.yaml", "resources: [../good]\ntransformers: [o.yaml]\n"),
        ("p/g.yaml", &plugin(EXEC, "stage: pre")),
    ]));
    scratch.shell("cd up; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one").ok();
    let render = |base: &str| {
        let address = format!("file://{}//{base}", scratch.path("up").display());
        scratch.write(
            "p/kustomization.yaml",
            format!("resources: ['{address}']\ntransformers: [g.yaml]\n"),
        );
        scratch.run("gatefold render p -o -")
    };
    assert_eq!(render("good").ok().objects().len(), 1);
    render("bad").exits(2).says("a plugin in file://");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn what_stops_our_step_is_said() {
    let scratch = Scratch::with(&[
        ("a.yaml", &policy()),
        ("g.yaml", &plugin(EXEC, "")),
        ("kustomization.yaml", "resources: [a.yaml]\nnamePrefix: a-\ntransformers: [g.yaml]\n"),
    ]);
    scratch.run("gatefold check .").exits(1).says("error[template-name]").says("namePrefix");
    scratch.write("g.yaml", plugin(EXEC, "stag: pre"));
    scratch.run("gatefold plan .").exits(2).says("g.yaml: line").says("unknown key");
}

#[test]
fn diff_and_apply_take_each_stage_from_its_overlay() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("base/p.yaml", stream(&[&shop(), &Version::Key.policy()]));
    cluster.write("base/kustomization.yaml", "resources: [p.yaml]\n");
    for stage in ["pre", "post"] {
        cluster.write(&format!("{stage}/g.yaml"), plugin(EXEC, &format!("stage: {stage}")));
        cluster.write(
            &format!("{stage}/kustomization.yaml"),
            "resources: [../base]\ntransformers: [g.yaml]\n",
        );
        cluster.run(&format!("gatefold diff {stage}")).exits(1);
        cluster.run(&format!("gatefold apply {stage}")).ok();
        cluster.run(&format!("gatefold diff {stage}")).ok();
    }
    assert!(cluster.denies_the_bad_pod());
}
