use serde_json::json;

use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation, function};

fn rendered(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with(files);
    scratch.run("gatefold render .").ok();
    scratch.run("gatefold check .").ok();
    scratch
}

fn with_setters() -> Scratch {
    let scratch = Scratch::with(&[("Kptfile", KPTFILE), ("team/.krmignore", "tests/*\n")]);
    package_with_setters("team", "set").iter().for_each(|(path, text)| scratch.write(path, text));
    scratch
}

#[test]
fn pre_holds_the_setup_and_what_it_needs() {
    let install = object("apps/v1", "Deployment", "gatekeeper")
        + "  labels: {gatekeeper.sh/system: \"yes\"}\n";
    let scratch = rendered(&[
        ("a/policy.yaml", &policy()),
        ("crd.yaml", &crd("example.com", "Widget", "widgets")),
        ("early.yaml", &annotated(&config_map("early"), "gatefold/stage: pre")),
        ("install.yaml", &depending(&install, "/ConfigMap/needed")),
        ("late.yaml", &annotated(&object("v1", "Namespace", "late"), "gatefold/stage: post")),
        ("mutator.yaml", &mutator("m", "", "Pod")),
        ("needed.yaml", &config_map("needed")),
        ("other.yaml", &config_map("other")),
        ("pinned.yaml", &annotated(&config_map("pinned"), "gatefold/ignore: split")),
    ]);
    assert_eq!(
        scratch.names("pre"),
        [
            "Kptfile",
            "a/policy.yaml",
            "crd.yaml",
            "early.yaml",
            "install.yaml",
            "mutator.yaml",
            "needed.yaml"
        ]
    );
    assert_eq!(scratch.names("post"), ["Kptfile", "a/policy.yaml", "late.yaml", "other.yaml"]);
    assert!(scratch.path("pinned.yaml").exists() && !scratch.path("a").exists());
}

#[test]
fn a_package_with_no_linked_constraint_stays_whole() {
    let scratch =
        rendered(&[("t.yaml", &template("Labels")), ("c.yaml", &constraint("Other", "c"))]);
    assert_eq!(scratch.names("."), ["c.yaml", "t.yaml"]);
}

#[test]
fn each_document_of_a_file_takes_its_comments_along() {
    let local = annotated(&config_map("local"), LOCAL);
    let text = format!(
        "# licence\n{}---\n# between\n---\n{local}--- # marker\n{}# end\n",
        template("Labels"),
        constraint("Labels", "owner")
    );
    let scratch = rendered(&[("all.yaml", &text)]);
    assert_eq!(scratch.read("pre/all.yaml"), format!("# licence\n{}", template("Labels")));
    assert_eq!(scratch.read("all.yaml"), format!("---\n# between\n---\n{local}"));
    assert!(
        scratch.read("post/all.yaml").starts_with("--- # marker\n")
            && scratch.read("post/all.yaml").ends_with("# end\n")
    );
}

#[test]
fn a_file_added_later_overwrites_nothing() {
    let scratch = rendered(&[("policy.yaml", &policy())]);
    let first = scratch.read("post/policy.yaml");
    scratch.write("policy.yaml", constraint("Labels", "second"));
    scratch.write("pre/Policy.yaml", constraint("Labels", "third"));
    scratch.run("gatefold render .").ok();
    assert_eq!(scratch.names("post"), ["Kptfile", "Policy-3.yaml", "policy-2.yaml", "policy.yaml"]);
    assert_eq!(scratch.read("post/policy.yaml"), first);
}

#[test]
fn kpt_render_paths_are_read_per_package_and_written_from_the_root() {
    let placed = |package: &str, path, object: &str| {
        annotated(
            &at(path, object),
            &format!("internal.config.kubernetes.io/package-path: {package}"),
        )
    };
    let items = [
        placed("/r/sub", "t.yaml", &template("Labels")),
        placed("/r/sub2", "c.yaml", &constraint("Labels", "owner")),
        placed("/r", "Kptfile", KPTFILE),
    ];
    let objects =
        function(&resource_list(&items.each_ref().map(String::as_str)), "").ok().objects();
    for key in ["internal.config.kubernetes.io/path", "config.kubernetes.io/path"] {
        assert_eq!(
            [0, 1, 3].map(|at| annotation(&objects[at], key).unwrap()),
            ["pre/sub/t.yaml", "post/sub2/c.yaml", "pre/Kptfile"]
        );
    }
    assert_eq!(annotation(&objects[0], "internal.config.kubernetes.io/package-path"), Some("/r"));
    function(&resource_list(&[&items[0], &items[1]]), "")
        .exits(1)
        .says("a selector hides part of the package");
}

#[test]
fn a_nested_pipeline_follows_its_objects_and_the_old_kptfile_stays() {
    let scratch = with_setters();
    let (kptfile, setters) = (scratch.read("team/Kptfile"), scratch.read("team/setters.yaml"));
    scratch.run("gatefold render .").ok();
    for stage in ["pre", "post"] {
        assert_eq!(scratch.read(&format!("{stage}/team/Kptfile")), kptfile);
        assert_eq!(scratch.read(&format!("{stage}/team/setters.yaml")), setters);
    }
    assert_eq!(
        (scratch.names("team"), scratch.read("team/Kptfile")),
        (vec![".krmignore".into(), "Kptfile".into()], KPTFILE.into())
    );
}

#[test]
fn a_configuration_that_is_also_live_stays_live_once() {
    let scratch = with_setters();
    scratch.write("team/setters.yaml", config_map("setters"));
    scratch.run("gatefold render .").ok();
    scratch.run("gatefold check .").ok();
    assert_eq!(scratch.read("post/team/setters.yaml"), config_map("setters"));
    assert!(scratch.read("pre/team/setters.yaml").contains(LOCAL));
}

#[test]
fn for_kubectl_the_setters_move_into_the_kptfile() {
    let scratch = with_setters();
    scratch
        .run("gatefold render . --applier kubectl")
        .ok()
        .says("take effect from post/team/Kptfile");
    assert_eq!(scratch.names("post"), ["Kptfile", "team/Kptfile", "team/constraint.yaml"]);
    assert_eq!(
        scratch.object("post/team/Kptfile")["pipeline"]["mutators"][0],
        json!({"exec": "set", "configMap": {"level": "high"}})
    );
}

#[test]
fn a_nested_package_that_is_managed_apart_is_not_split() {
    for (path, text, message) in [
        ("team/resourcegroup.yaml", INVENTORY.to_owned(), "has its own inventory"),
        (
            "team/Kptfile",
            format!("{KPTFILE}pipeline:\n  mutators:\n    - image: example/gatefold:v1\n"),
            "runs gatefold itself",
        ),
    ] {
        let scratch = with_setters();
        scratch.write(path, text);
        scratch.run("gatefold render .").exits(1).says(message);
    }
}

#[test]
fn an_inventory_in_post_drops_the_edges_that_cross() {
    let scratch = rendered(&[("Kptfile", KPTFILE), ("policy.yaml", &policy())]);
    scratch.write("post/resourcegroup.yaml", INVENTORY);
    scratch
        .run("gatefold render .")
        .ok()
        .says("kpt live apply pre && gatefold wait . && kpt live apply post");
    assert_eq!(annotation(&scratch.object("post/policy.yaml"), DEPENDS_ON), None);
}

#[test]
fn suites_follow_and_fixtures_stay() {
    let suite = "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests:\n- template: policy.yaml\n  constraint: ./policy.yaml\n  cases:\n  - {object: pod.yaml, inventory: [ns.yaml]}\n";
    let scratch = Scratch::with(&[
        ("a/policy.yaml", &policy()),
        ("a/suite.yaml", suite),
        ("a/pod.yaml", &object("v1", "Pod", "p")),
        ("a/ns.yaml", &annotated(&object("v1", "Namespace", "n"), LOCAL)),
    ]);
    assert_eq!(
        scratch
            .run("gatefold render .")
            .ok()
            .all()
            .matches("would apply this test fixture")
            .count(),
        1
    );
    assert_eq!(scratch.names("a"), ["ns.yaml", "pod.yaml", "suite.yaml"]);
    let expected = suite
        .replace(": policy.yaml", ": ../pre/a/policy.yaml")
        .replace(": ./policy.yaml", ": ../post/a/policy.yaml");
    assert_eq!(scratch.read("a/suite.yaml"), expected);
}

#[test]
fn kustomizations_list_the_same_files_in_their_new_places() {
    let scratch = rendered(&[
        ("kustomization.yaml", "resources:\n- a # ours\n- https://example.com/theirs.yaml\n"),
        ("a/kustomization.yaml", "resources:\n- t.yaml # first\n- c.yaml\n"),
        ("a/t.yaml", &template("Labels")),
        ("a/c.yaml", &constraint("Labels", "owner")),
        ("a/unlisted.yaml", &config_map("unlisted")),
    ]);
    assert_eq!(
        scratch.read("kustomization.yaml"),
        "resources:\n# ours\n- https://example.com/theirs.yaml\n- pre\n- post\n"
    );
    assert_eq!(scratch.object("post/kustomization.yaml")["resources"], json!(["a"]));
    assert_eq!(scratch.object("post/a/kustomization.yaml")["resources"], json!(["c.yaml"]));
    assert!(scratch.read("pre/a/kustomization.yaml").contains("- t.yaml # first\n"));
    assert!(!scratch.path("a").exists());
}

#[test]
fn a_kustomization_that_patches_refuses_the_split_only() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [policy.yaml]\npatches: [{path: patch.yaml}]\n"),
        ("policy.yaml", &policy()),
        ("patch.yaml", &constraint("Labels", "owner")),
    ]);
    scratch
        .run("gatefold render .")
        .exits(1)
        .says("more than list resources (patches)")
        .says("gatefold render OVERLAY -o DIR")
        .never_says("duplicate");
    scratch.run("gatefold render . --split=false").ok();
    assert_eq!(scratch.read("patch.yaml"), constraint("Labels", "owner"));
}

#[test]
fn stage_selects_a_stage_of_a_stream() {
    assert_eq!(function(&policy(), "--stage pre").ok().stdout, template("Labels"));
    assert_eq!(function(&policy(), "--stage post").ok().stdout, constraint("Labels", "owner"));
    Scratch::with(&[("policy.yaml", &policy())])
        .run("gatefold render . --stage pre")
        .exits(2)
        .says("would delete");
}

#[test]
fn what_a_nested_pipeline_may_read_follows_it_as_a_copy() {
    let (scratch, values) = (with_setters(), annotated(&config_map("values"), LOCAL));
    scratch.write("team/deep/values.yaml", &values);
    scratch.run("gatefold render .").ok().says("make your changes in post/team/deep/values.yaml");
    assert_eq!(
        [scratch.read("team/deep/values.yaml"), scratch.read("post/team/deep/values.yaml")],
        [values.clone(), values]
    );
    scratch.write("team/late.yaml", constraint("Labels", "late"));
    scratch.run("gatefold render .").ok().says("whose pipeline has not run on it");
}

#[test]
fn a_listed_function_config_is_listed_where_it_goes() {
    let scratch = with_setters();
    scratch.write(
        "kustomization.yaml",
        "resources: [team/template.yaml, team/constraint.yaml, team/setters.yaml]\n",
    );
    scratch.run("gatefold render .").ok();
    assert_eq!(scratch.read("kustomization.yaml"), "resources: [pre, post]\n");
    assert_eq!(
        scratch.object("post/kustomization.yaml")["resources"],
        json!(["team/constraint.yaml", "team/setters.yaml"])
    );
}

#[test]
fn a_kustomization_that_nothing_lists_still_builds_both_stages() {
    let scratch = rendered(&[
        ("base/kustomization.yaml", "resources: [policy.yaml]\n"),
        ("base/policy.yaml", &policy()),
        ("dev/kustomization.yaml", "resources: [../base]\n"),
    ]);
    assert_eq!(scratch.read("dev/kustomization.yaml"), "resources: [../post/dev, ../pre/dev]\n");
    assert_eq!(scratch.object("pre/dev/kustomization.yaml")["resources"], json!(["../base"]));
}

#[test]
fn a_split_does_not_reveal_an_ignored_file() {
    let scratch = Scratch::with(&[
        (".krmignore", "draft.yaml"),
        ("policy.yaml", &policy()),
        ("post/draft.yaml", &config_map("draft")),
    ]);
    scratch.run("gatefold render .").exits(1).says("no longer hides this object");
}

#[test]
fn the_files_of_other_tools_stay_put() {
    let scratch = rendered(&[
        ("policy.yaml", &policy()),
        ("skaffold.yaml", &object("skaffold/v4beta6", "Config", "app")),
    ]);
    assert!(scratch.path("skaffold.yaml").exists());
}

#[test]
fn leaving_a_stage_with_its_own_inventory_is_warned_of() {
    let scratch = rendered(&[("policy.yaml", &policy()), ("post/resourcegroup.yaml", INVENTORY)]);
    scratch.write("post/x.yaml", annotated(&config_map("x"), "gatefold/stage: pre"));
    scratch.run("gatefold render .").ok().says("leaves post, whose inventory will prune it");
}
