//! `render` and `check` on overlays, with the real kustomize as the judge of what they hold.

use serde_json::Value;

use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, GATEFOLD, Scratch, annotation, named, objects};

const APPLIERS: [&str; 5] = ["kpt", "kubectl", "flux --flux-path p", "argocd", "config-sync"];
const WAVE: &str = "argocd.argoproj.io/sync-wave";

fn shop() -> Scratch {
    Scratch::case("layouts/overlay-render-drops-base")
}

/// Sorted, and without what gatefold adds.
fn bare(objects: impl IntoIterator<Item = Value>) -> Vec<String> {
    let is_deployed =
        |object: &Value| !["Kptfile", "Kustomization"].map(Value::from).contains(&object["kind"]);
    let bare = |mut object: Value| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        let mut annotations = metadata
            .remove("annotations")
            .and_then(|it| it.as_object().cloned())
            .unwrap_or_default();
        annotations.retain(|key, _| key != DEPENDS_ON && !key.starts_with("argocd."));
        object.sort_all_objects();
        format!("{object} {annotations:?}")
    };
    let mut all: Vec<_> = objects.into_iter().filter(is_deployed).map(bare).collect();
    all.sort();
    all
}

#[test]
fn the_output_of_an_overlay_is_all_that_it_builds_to_for_every_applier() {
    let scratch = shop();
    scratch.write(
        "extra/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n",
    );
    scratch.write("extra/a.yaml", config_map("extra"));
    scratch
        .write("app/kustomization.yaml", "namePrefix: a-\nnamespace: shop\nresources: [a.yaml]\n");
    scratch.write("app/a.yaml", config_map("app"));
    scratch.write("prod/a.env", "A=b\n");
    scratch.write("prod/patch.yaml", "- {op: replace, path: /spec/parameters/key, value: owner}\n");
    scratch.write("prod/unlisted.yaml", "kind: [\n");
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base, ../app, ns.yaml]\ncomponents: [../extra]\ncommonAnnotations: {tier: prod}\n\
         patches: [{path: patch.yaml, target: {kind: NeedLabel}}]\n\
         configMapGenerator: [{name: made, envs: [a.env]}]\nsecretGenerator: [{name: key, envs: [a.env]}]\n",
    );
    let (built, source) =
        (bare(scratch.run("kustomize build prod").ok().objects()), scratch.files("prod"));
    assert_eq!(built.len(), 7);
    for (at, applier) in APPLIERS.iter().enumerate() {
        let render = |output: &str| {
            scratch.run(&format!("gatefold render prod -o {output} --applier {applier}")).ok()
        };
        assert_eq!(bare(render("-").objects()), built, "{applier}");
        let out = &format!("out{at}");
        render(out);
        assert_eq!(bare(scratch.objects_by_file(out).into_values().flatten()), built, "{applier}");
        render(out).says("nothing to change");
        scratch
            .run(&format!("gatefold check {out} --applier {applier}"))
            .ok()
            .says("checked 7 objects");
    }
    let count = |stage| scratch.run(&format!("kustomize build out2/{stage}")).ok().objects().len();
    assert_eq!(["pre", "post", "governed"].map(count), [1, 1, 5]);
    assert!(scratch.files("prod") == source);

    scratch.write("prod/a.env", "A=c\n");
    scratch.replace("out2/flux.yaml", "10m", "7m");
    scratch.run("gatefold render prod -o out2 --applier flux --flux-path p").ok().says("removed 2");
    assert!(scratch.read("out2/flux.yaml").contains("7m"));
}

#[test]
fn the_argo_cd_plugins_command_works_in_an_overlay_also_with_only_kubectl() {
    let scratch = shop();
    scratch.shell("mkdir ../bin; ln -s \"$(command -v kubectl)\" ../bin").ok();
    for path in ["\"$PATH\"".to_owned(), scratch.path("../bin").display().to_string()] {
        let command =
            format!("cd prod; PATH={path} '{GATEFOLD}' render . --output - --applier argocd");
        let all = scratch.shell(&command).ok().objects();
        let waves = ["needlabel", "team", "shop"].map(|name| annotation(named(&all, name), WAVE));
        assert_eq!(waves, [Some("-2"), Some("-1"), None]);
    }
}

#[test]
fn a_base_behind_a_link_or_in_another_repository_is_built_too() {
    let scratch = shop();
    scratch.shell("ln -s ../base prod/linked; git init -q; git add base; git -c user.name=t -c user.email=t@example.com commit -qm one").ok();
    for base in [
        "linked".to_owned(),
        format!("file://{}//base", scratch.path("").display().to_string().trim_end_matches('/')),
    ] {
        scratch.write("prod/kustomization.yaml", format!("resources: ['{base}', ns.yaml]\n"));
        assert_eq!(scratch.run("gatefold render prod -o -").ok().objects().len(), 3, "{base}");
    }
    scratch.run("gatefold check prod").ok().says("nothing is fetched");
}

#[test]
fn a_build_that_fails_or_holds_a_fault_writes_nothing() {
    let scratch = shop();
    scratch.run("gatefold render prod -o out").ok();
    let before = scratch.files("out");
    for (kustomization, code, reason) in [
        ("resources: [../base]\nnamePrefix: a-\n", 1, "error[template-name]"),
        ("resources: [../gone]\n", 2, "cannot build prod"),
        ("resources: [../base, typo.yaml]\n", 1, "error[object-type]"),
    ] {
        scratch.write("prod/typo.yaml", config_map("a").replace("apiVersion", "apiversion"));
        scratch.write("prod/kustomization.yaml", kustomization);
        for output in ["out", "-"] {
            let run = scratch.run(&format!("gatefold render prod -o {output}")).exits(code);
            assert_eq!(run.says(reason).stdout, "");
        }
        assert!(scratch.files("out") == before);
    }
}

#[test]
fn each_listed_overlay_is_built_with_its_own_keys() {
    let scratch = shop();
    scratch.write("dev/kustomization.yaml", "resources: [../base]\n");
    let settings = "[[package]]\npath = 'dev'\napplier = 'argocd'\n[[package]]\npath = 'prod'\napplier = 'flux'\nfluxPath = 'out/prod'\n";
    scratch.write("gatefold.toml", settings);
    scratch.run("gatefold check .").exits(1).says("error[argocd-order]").says("error[flux]");
    scratch.run("gatefold render . -o out").ok();
    assert!(scratch.read("out/dev/needlabel-team.yaml").contains(WAVE));
    assert!(scratch.read("out/prod/flux.yaml").contains("./out/prod/pre"));
    assert_eq!(objects(&scratch.read("out/prod/post/needlabel-team.yaml")).len(), 1);
}

#[test]
fn check_fails_on_an_unordered_overlay_and_its_command_gives_an_ordered_one() {
    for (applier, rule, then) in [
        ("argocd", "argocd-order", ""),
        ("flux --flux-path repo/prod", "flux", "--applier flux --flux-path repo/prod/rendered"),
    ] {
        let scratch = shop();
        let check =
            || scratch.run(&format!("gatefold check prod --applier {applier} --format json"));
        let first = check().exits(1);
        assert_eq!(first.findings().len(), 1);
        assert!(first.findings()[0].starts_with(&format!("error {rule} base/policy.yaml")));
        let help = first.objects()[0]["findings"][0]["help"].as_str().unwrap().to_owned();
        scratch.shell(help.split('`').nth(1).unwrap()).ok();
        let then = if then.is_empty() { "--applier argocd" } else { then };
        scratch.run(&format!("gatefold check prod/rendered {then}")).ok().says("checked 3 objects");
        assert_eq!(check().findings(), first.findings());
        scratch.run(&format!("gatefold check prod --applier {applier} --ignore {rule}")).ok();
        let in_place = scratch.run(&format!("gatefold render prod --applier {applier}")).ok();
        in_place.says(&format!("warning[{rule}]")).never_says("deploy with");
    }
}

#[test]
fn an_overlay_of_what_is_in_order_passes() {
    let scratch = shop();
    for applier in ["kpt", "kubectl", "config-sync"] {
        scratch.run(&format!("gatefold check prod --applier {applier}")).ok();
    }
    scratch.run("gatefold render base --applier argocd").ok();
    scratch.run("gatefold check prod --applier argocd").ok().says("0 warnings");
    scratch.run("gatefold render prod --applier argocd").ok().never_says("warning[");
    scratch.write(
        "prod/kustomization.yaml",
        format!("resources: [../base]\ncommonAnnotations: {{{WAVE}: '0'}}\n"),
    );
    scratch.run("gatefold check prod --applier argocd").exits(1).says("error[argocd-order]");

    scratch.run("gatefold render base --applier kubectl").ok();
    for stage in ["pre", "post"] {
        scratch.write("prod/kustomization.yaml", format!("resources: [../base/{stage}]\n"));
        scratch.run("gatefold check prod --applier flux --flux-path prod").ok();
    }
}
