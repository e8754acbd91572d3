//! Overlays where nothing can be built. `e2e/overlays.rs` has those with kustomize.

use crate::support::manifests::*;
use crate::support::{GATEFOLD, Run, Scratch, function};

fn with_no_tool(scratch: &Scratch, arguments: &str) -> Run {
    scratch.run(&format!("env PATH=nowhere '{GATEFOLD}' {arguments}"))
}

#[test]
fn an_overlay_that_cannot_be_built_gives_no_output_and_leaves_the_earlier_one() {
    let scratch = Scratch::case("layouts/overlay-render-drops-base");
    scratch.run("gatefold render base -o out --applier argocd").ok();
    let before = scratch.files(".");
    for output in ["-", "out", "out --diff", "new"] {
        let run = with_no_tool(&scratch, &format!("render prod --applier argocd -o {output}"));
        assert_eq!(run.exits(2).says("neither kustomize nor kubectl").stdout, "");
        assert!(scratch.files(".") == before);
    }
    with_no_tool(&scratch, "render prod --applier argocd")
        .ok()
        .says("what they build to was not seen");
}

#[test]
fn an_overlay_inside_a_package_is_not_passed_off_as_its_files() {
    let scratch = Scratch::case("layouts/overlay-render-drops-base");
    scratch.write("apps/web/kustomization.yaml", "resources: [../../base]\n");
    scratch.write("apps/a.yaml", config_map("a"));
    let run = scratch.run("gatefold render apps -o - --applier argocd").exits(2);
    assert_eq!(run.says("apps/web needs building (../../base)").stdout, "");
    scratch.run("gatefold render apps -o far/out --applier argocd").exits(2).says("would not find");
    scratch.run("gatefold render apps -o beside --applier argocd").ok();
    scratch.run("gatefold render prod/kustomization.yaml -o -").exits(2).says("needs building");
}

#[test]
fn the_function_names_a_base_that_it_cannot_put_in_order() {
    let kustomization = object("kustomize.config.k8s.io/v1beta1", "Kustomization", "k")
        + "resources: [../base, a.yaml]\n";
    let items = resource_list(&[
        &at("kustomization.yaml", &kustomization),
        &at("a.yaml", &config_map("a")),
    ]);
    let run = function(&items, "--applier argocd").ok().says("../base lies outside the package");
    assert_eq!(run.objects().len(), 2);
    function(&items, "").ok().never_says("warning");
}

#[test]
fn a_configuration_from_a_pipe_holds_for_the_whole_run() {
    let scratch = Scratch::with(&[("p/a.yaml", &policy())]);
    let config = config_map("c") + "data: {applier: argocd}\n";
    for (command, code) in [("render p -o -", 0), ("plan p --format json", 0), ("check p", 1)] {
        let run = scratch.pipe(config.as_str(), &format!("gatefold {command} --config /dev/stdin"));
        run.exits(code).says("argocd");
    }
}

#[test]
fn a_stream_for_kpt_says_that_it_leaves_the_kustomization_unbuilt() {
    let scratch = Scratch::case("layouts/overlay-render-drops-base");
    scratch.write("prod/resourcegroup.yaml", INVENTORY);
    scratch.run("gatefold render prod -o -").ok().says("is not built (../base)");
}
