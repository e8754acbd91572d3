//! A package that Flux applies already gets its third stage with nothing pruned, under a model of Flux.

use proptest::prelude::*;

use crate::flux_stages::{FLUX, inside, render};
use crate::released::{released, unpack};
use crate::support::flux::{Flux, PRUNE};
use crate::support::manifests::*;
use crate::support::policies::shop;
use crate::support::{Scratch, annotation, function, objects, seeded};

const WAITING: &str = "gatefold/move: waiting";

fn confirm(scratch: &Scratch, root: &str) {
    scratch.replace(&format!("{root}/flux.yaml"), WAITING, "gatefold/move: synced");
}

/// `out` as it was before there was a third stage, and live. `source` gives it again.
fn live_in_two_stages(files: &[(&str, &str)]) -> (Scratch, Flux) {
    let (scratch, mut flux) = (Scratch::new(), Flux::default());
    files.iter().for_each(|(path, text)| scratch.write(&format!("source/{path}"), text));
    // With an inventory for each stage there is no third.
    scratch.run(&format!("gatefold render source -o out {FLUX} --inventory per-stage")).ok();
    flux.sync(&scratch, "out");
    assert!(flux.owned_by("governed").is_empty());
    (scratch, flux)
}

#[test]
fn released_output_gets_there_in_two_commits_with_nothing_pruned() {
    let v2 = Scratch::new();
    unpack(&v2, "v2/flux", "out");
    let moved = ["MutatingWebhookConfiguration/defaults", "Namespace/shop", "ResourceQuota/quota"];
    for (scratch, paths) in
        [(released("flux"), "out"), (released("flux"), "source -o out"), (v2, "out")]
    {
        let mut flux = Flux::default();
        flux.sync(&scratch, "out");
        let before = flux.live.clone();
        scratch.run(&format!("gatefold check out {FLUX}")).exits(1).says("error[flux-move]");

        assert!(
            render(&scratch, paths)
                .contains("then change `gatefold/move: waiting` to `synced` in flux.yaml")
        );
        assert!(!scratch.path("out/governed").exists());
        flux.sync(&scratch, "out");
        confirm(&scratch, "out");
        assert!(!render(&scratch, paths).contains("warning[flux"));
        flux.sync(&scratch, "out");

        assert_eq!((flux.owned_by("governed"), &flux.pruned), (moved.to_vec(), &vec![]));
        assert!(before.values().map(|(_, it)| it).eq(flux.live.values().map(|(_, it)| it)));
        assert!(!scratch.read("out/flux.yaml").contains("gatefold/move"));
        scratch.run("gatefold join out").ok();
    }
}

#[test]
fn the_model_prunes_what_moves_in_one_commit() {
    let (scratch, mut flux) = live_in_two_stages(&[("all.yaml", &stream(&[&policy(), &shop()]))]);
    assert!(render(&scratch, "source -o anew").contains("render onto that instead"));
    flux.sync(&scratch, "anew");
    assert_eq!(flux.pruned, ["Namespace/shop"]);
}

#[test]
fn a_confirmation_counts_only_for_what_was_protected_before_it() {
    for paths in ["out", "source -o out"] {
        let (scratch, _) = live_in_two_stages(&[("all.yaml", &stream(&[&policy(), &shop()]))]);
        scratch.replace("out/flux.yaml", "flux-post\n", "flux-post\n    gatefold/move: synced\n");
        render(&scratch, paths);
        assert!(
            scratch.read("out/flux.yaml").contains(WAITING)
                && !scratch.path("out/governed").exists()
        );
    }
}

#[test]
fn what_cannot_be_protected_stays_and_the_users_own_protection_is_kept() {
    let all = stream(&[
        &policy(),
        &annotated(&shop(), &format!("{PRUNE}: disabled")),
        &annotated(&config_map("once"), "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"),
        &annotated(&config_map("ignoring"), "gatefold/ignore: flux-move"),
        &(object("v1", "Secret", "encrypted") + "sops: {mac: x}\n"),
    ]);
    let generating = "resources: [map.yaml]\nconfigMapGenerator: [{name: made}]\n";
    for paths in ["out", "source -o out"] {
        let (scratch, mut flux) = live_in_two_stages(&[
            ("all.yaml", &all),
            ("app/kustomization.yaml", generating),
            ("app/map.yaml", &config_map("beside")),
        ]);
        render(&scratch, paths);
        confirm(&scratch, "out");
        render(&scratch, paths);
        flux.sync(&scratch, "out");
        assert_eq!((flux.owned_by("governed"), &flux.pruned), (vec!["Namespace/shop"], &vec![]));
        assert_eq!(annotation(&flux.live["Namespace/shop"].1, PRUNE), Some("disabled"));

        // By hand, as the manual says.
        scratch.replace("out/flux.yaml", "prune: true", "prune: false");
        flux.sync(&scratch, "out");
        scratch
            .shell(if paths == "out" { "mv out/post/app out" } else { "rm -r out/post/app" })
            .ok();
        render(&scratch, paths);
        flux.sync(&scratch, "out");
        assert_eq!(
            (flux.owned_by("governed"), &flux.pruned),
            (vec!["ConfigMap/beside", "Namespace/shop"], &vec![])
        );
    }
}

#[test]
fn a_new_file_in_a_stage_was_never_applied_and_moves_at_once() {
    let (scratch, _) = live_in_two_stages(&[("policy.yaml", &policy())]);
    scratch.write("out/post/shop.yaml", shop());
    assert!(!render(&scratch, "out").contains("flux-move"));
    assert_eq!(scratch.read("out/governed/shop.yaml"), shop());
}

#[test]
fn policy_that_leaves_for_a_later_stage_is_warned_of_also_with_an_output_folder() {
    let mutator = mutator("m", "", "Pod");
    let (scratch, _) = live_in_two_stages(&[("policy.yaml", &policy()), ("m.yaml", &mutator)]);
    scratch.write("source/m.yaml", annotated(&mutator, "gatefold/stage: post"));
    assert!(render(&scratch, "--base none source -o out").contains("this object leaves pre"));
    scratch.write("source/m.yaml", mutator);
    assert!(!render(&scratch, "source -o out").contains("flux-move"));
}

#[test]
fn an_earlier_stage_cannot_take_over_what_flux_never_updates() {
    let once = annotated(&config_map("once"), "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent");
    let (scratch, mut flux) =
        live_in_two_stages(&[("policy.yaml", &policy()), ("once.yaml", &once)]);
    scratch.write("source/once.yaml", annotated(&once, "gatefold/stage: pre"));
    assert!(render(&scratch, "source -o out").contains("this object leaves post"));
    flux.sync(&scratch, "out");
    assert_eq!(flux.pruned, ["ConfigMap/once"]);
}

#[test]
fn an_earlier_output_that_cannot_be_read_stops_the_render() {
    let (scratch, _) = live_in_two_stages(&[("policy.yaml", &policy()), ("shop.yaml", &shop())]);
    scratch.write("out/pre/shop.yaml", shop() + "  labels: [\n");
    let run = scratch.run(&format!("gatefold render source -o out {FLUX}"));
    run.exits(2).says("cannot tell what Flux has applied");
}

#[test]
fn the_earlier_output_counts_also_where_the_source_has_a_flux_yaml_of_its_own() {
    let scratch =
        Scratch::with(&[("source/policy.yaml", &policy()), ("source/flux.yaml", &shop())]);
    scratch.run(&format!("gatefold render source -o out {FLUX} --inventory per-stage")).ok();
    assert!(render(&scratch, "source -o out").contains("to `synced` in flux-2.yaml"));
    scratch.replace("out/flux-2.yaml", WAITING, "gatefold/move: synced");
    render(&scratch, "source -o out");
    assert_eq!(scratch.read("out/governed/flux.yaml"), shop());
}

#[test]
fn nested_lists_and_pipelines_follow_the_move_and_join_to_the_bytes_that_were_split() {
    for has_root in [false, true] {
        let (scratch, mut flux) = (Scratch::new(), Flux::default());
        package_with_setters("team", "set")
            .iter()
            .for_each(|(path, text)| scratch.write(path, text));
        scratch.write("team/shop.yaml", format!("# the shop\n{}", shop()));
        scratch.write("team/app/map.yaml", inside("shop", "ConfigMap", "a"));
        scratch.write(
            "team/app/kustomization.yaml",
            "# the app\nresources:\n  - map.yaml # its settings\n",
        );
        scratch.write(
            "team/kustomization.yaml",
            "resources: [template.yaml, constraint.yaml, shop.yaml, app]\n",
        );
        if has_root {
            scratch.write("kustomization.yaml", "resources: [team]\n");
        }
        let before = scratch.files(".");
        scratch.run(&format!("gatefold render . {FLUX} --inventory per-stage")).ok();
        flux.sync(&scratch, ".");
        render(&scratch, ".");
        flux.sync(&scratch, ".");
        confirm(&scratch, ".");
        render(&scratch, ".");
        flux.sync(&scratch, ".");
        assert_eq!(
            (flux.owned_by("governed"), &flux.pruned),
            (vec!["ConfigMap/a", "Namespace/shop"], &vec![])
        );
        assert!(scratch.path("governed/team/setters.yaml").exists());
        scratch.run("gatefold join .").ok();
        assert_eq!(scratch.files("."), before);
    }
}

#[test]
fn a_join_takes_the_protection_off() {
    let (scratch, _) = live_in_two_stages(&[("policy.yaml", &policy()), ("shop.yaml", &shop())]);
    render(&scratch, "out");
    scratch.run("gatefold join out").ok();
    assert_eq!(scratch.files("out"), scratch.files("source"));
}

#[test]
fn the_function_takes_the_same_steps() {
    let (scratch, mut flux) = live_in_two_stages(&[("all.yaml", &stream(&[&policy(), &shop()]))]);
    const PATH: &str = "internal.config.kubernetes.io/path";
    let run = || {
        let mut items = Vec::new();
        for (path, objects) in scratch.objects_by_file("out") {
            scratch.remove(&format!("out/{path}"));
            for mut object in objects {
                object["metadata"]["annotations"][PATH] = path.as_str().into();
                items.push(object.to_string());
            }
        }
        let items: Vec<_> = items.iter().map(String::as_str).collect();
        for item in objects(&function(&resource_list(&items), FLUX).ok().stdout) {
            let path = format!("out/{}", annotation(&item, PATH).unwrap());
            let before = std::fs::read_to_string(scratch.path(&path)).unwrap_or_default();
            scratch.write(&path, before + "---\n" + &serde_yaml::to_string(&item).unwrap());
        }
    };
    run();
    run();
    flux.sync(&scratch, "out");
    assert!(flux.owned_by("governed").is_empty());
    confirm(&scratch, "out");
    run();
    flux.sync(&scratch, "out");
    assert_eq!((flux.owned_by("governed"), &flux.pruned), (vec!["Namespace/shop"], &vec![]));
}

/// What can differ about one workload from commit to commit.
#[derive(Clone, Copy, Debug)]
struct Workload {
    stage: Option<&'static str>,
    is_in_shop: bool,
    is_needed_by_policy: bool,
    needs_the_one_before: bool,
}

fn source(workloads: &[Workload]) -> String {
    let name = |at: usize| format!("w{at}");
    let namespace = |at: usize| if workloads[at].is_in_shop { "shop" } else { "default" };
    let edge = |at: usize| format!("/namespaces/{}/ConfigMap/{}", namespace(at), name(at));
    let mut all = vec![policy(), shop()];
    for (at, workload) in workloads.iter().enumerate() {
        let mut text = inside(namespace(at), "ConfigMap", &name(at));
        if let Some(stage) = workload.stage {
            text = annotated(&text, &format!("gatefold/stage: {stage}"));
        }
        // So that nothing in `pre` can need what is put in `post` by hand.
        if workload.needs_the_one_before && at > 0 && workloads[at - 1].stage != Some("post") {
            text = depending(&text, &edge(at - 1));
        }
        let user = constraint("Labels", &name(at));
        all.extend([
            text,
            if workload.is_needed_by_policy { depending(&user, &edge(at)) } else { user },
        ]);
    }
    all.join("---\n")
}

fn workloads() -> impl Strategy<Value = Vec<Workload>> {
    let stage = prop::option::weighted(0.2, prop::sample::select(&["pre", "post"][..]));
    let one = (stage, any::<bool>(), prop::bool::weighted(0.2), prop::bool::weighted(0.3));
    let one = one.prop_map(|(stage, is_in_shop, is_needed_by_policy, needs_the_one_before)| {
        Workload { stage, is_in_shop, is_needed_by_policy, needs_the_one_before }
    });
    prop::collection::vec(one, 4)
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn no_series_of_commits_prunes_what_is_still_in_the_package(
        first in workloads(),
        commits in prop::collection::vec((workloads(), any::<bool>()), 1..4),
    ) {
        // Objects arrive, and none goes or changes its identity.
        let (scratch, mut flux) = live_in_two_stages(&[("all.yaml", &source(&first[..2]))]);
        let is_waiting = || scratch.read("out/flux.yaml").contains(WAITING);
        for (mut next, confirms) in commits {
            next.iter_mut().zip(&first).for_each(|(it, first)| it.is_in_shop = first.is_in_shop);
            if confirms && is_waiting() {
                confirm(&scratch, "out");
            }
            scratch.write("source/all.yaml", source(&next));
            render(&scratch, "source -o out");
            flux.sync(&scratch, "out");
        }
        if is_waiting() {
            confirm(&scratch, "out");
            render(&scratch, "source -o out");
            flux.sync(&scratch, "out");
        }
        prop_assert_eq!(&flux.pruned, &[""; 0]);
        let mut anew = Flux::default();
        scratch.run(&format!("gatefold render source -o anew {FLUX}")).ok();
        anew.sync(&scratch, "anew");
        prop_assert_eq!(flux.live, anew.live);
    }
}
