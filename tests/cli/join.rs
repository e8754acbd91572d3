//! `join`, and the record that a split leaves for it. `properties.rs` has the generated packages.

use serde_json::json;

use crate::released::{MODES, released};
use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation};

const SUITE: &str = "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests:\n- template: template.yaml\n  constraint: constraint.yaml\n";

fn nested() -> Scratch {
    let scratch = Scratch::with(&[
        ("Kptfile", KPTFILE),
        (
            "kustomization.yaml",
            "resources:\n  - team # ours\n  - https://example.com/theirs.yaml\n",
        ),
        ("team/kustomization.yaml", "resources: [constraint.yaml, template.yaml]\n"),
        ("team/suite.yaml", SUITE),
        ("team/values.yaml", &(annotated(&config_map("values"), LOCAL) + "data: {a: b}\n")),
    ]);
    package_with_setters("team", "set").iter().for_each(|(path, text)| scratch.write(path, text));
    scratch
}

/// As the function and earlier versions leave a package.
fn forget(scratch: &Scratch) {
    let kptfile = scratch.read("pre/Kptfile");
    let lines = kptfile.split_inclusive('\n').filter(|line| !line.contains("gatefold/split"));
    scratch.write("pre/Kptfile", lines.collect::<String>());
}

#[test]
fn pipelines_kustomizations_and_suites_follow_with_or_without_a_record() {
    for flags in ["", "--applier kubectl"] {
        let scratch = nested();
        let before = scratch.files(".");
        scratch.run(&format!("gatefold render . {flags}")).ok();
        let split = scratch.files(".");
        scratch.run("gatefold join . --diff").ok().says("rename to team/constraint.yaml");
        assert!(scratch.files(".") == split);
        scratch.run("gatefold join .").ok();
        assert!(scratch.files(".") == before, "{flags}");
        assert!(!scratch.path("pre").exists());
        scratch.run("gatefold join .").ok().says("nothing to change");

        scratch.run(&format!("gatefold render . {flags}")).ok();
        forget(&scratch);
        scratch.run("gatefold join .").ok();
        assert!(scratch.files(".").keys().eq(before.keys()), "{flags}");
        for file in ["Kptfile", "setters.yaml", "suite.yaml", "constraint.yaml"]
            .map(|name| format!("team/{name}"))
        {
            assert_eq!(scratch.read(&file).as_bytes(), before[&file], "{}", scratch.read(&file));
        }
        assert_eq!(
            scratch.read("team/kustomization.yaml"),
            "resources: [template.yaml, constraint.yaml]\n"
        );
        assert_eq!(
            scratch.read("kustomization.yaml"),
            "resources:\n  # ours\n  - https://example.com/theirs.yaml\n  - team\n"
        );
    }
}

#[test]
fn it_joins_what_the_first_release_split() {
    for (mode, _) in MODES.into_iter().filter(|(mode, _)| !["argocd", "config-sync"].contains(mode))
    {
        let scratch = released(mode);
        scratch.run("gatefold join out").ok();
        assert_eq!(scratch.names("out"), scratch.names("source"), "{mode}");
        for file in ["team/labels.yaml", "team/kustomization.yaml"] {
            assert_eq!(
                scratch.read(&format!("out/{file}")),
                scratch.read(&format!("source/{file}")),
                "{mode}"
            );
        }
        assert_eq!(scratch.objects_by_file("out")["shop.yaml"].len(), 3);
        assert!(scratch.read("out/kustomization.yaml").contains("# the policy"));
    }
}

#[test]
fn later_edits_and_files_and_the_users_own_edges_stay() {
    let own = depending(&constraint("Labels", "own"), &edge_to("Labels"));
    let scratch = Scratch::with(&[
        ("t.yaml", &template("Labels")),
        ("own.yaml", &own),
        ("mixed.yaml", &depending(&constraint("Labels", "mixed"), "/Namespace/n")),
        ("n.yaml", &object("v1", "Namespace", "n")),
        ("kustomization.yaml", "resources: [t.yaml, own.yaml, mixed.yaml, n.yaml]\n"),
    ]);
    scratch.run("gatefold render .").ok();
    scratch.replace("post/own.yaml", "high", "low");
    scratch.write("post/new.yaml", constraint("Labels", "new"));
    scratch.write("post/notes/README.md", "Ours.");
    scratch.replace(
        "post/kustomization.yaml",
        "resources:\n",
        "resources:\n  - new.yaml # came later\n",
    );
    scratch.run("gatefold render .").ok();
    scratch.run("gatefold join .").ok();
    assert_eq!(scratch.read("own.yaml"), own.replace("high", "low"));
    assert_eq!(annotation(&scratch.object("mixed.yaml"), DEPENDS_ON), Some("/Namespace/n"));
    assert_eq!(scratch.read("new.yaml"), constraint("Labels", "new"));
    assert_eq!(scratch.read("notes/README.md"), "Ours.");
    assert_eq!(scratch.object("kustomization.yaml")["resources"].as_array().unwrap().len(), 5);
    assert!(scratch.read("kustomization.yaml").contains("# came later"));
}

#[test]
fn a_second_render_keeps_the_join_exact() {
    let scratch = Scratch::with(&[
        ("p.yaml", &template("Labels")),
        ("c.yaml", &constraint("Labels", "a").replace("name: a", "name: a\n  annotations: {}")),
    ]);
    let mut expected = scratch.files(".");
    scratch.run("gatefold render .").ok();
    let late = constraint("Labels", "b").replace("name: b", "name: b\n  annotations:");
    scratch.write("late.yaml", &late);
    expected.insert("late.yaml".into(), late.into());
    scratch.run("gatefold render .").ok();
    scratch.run("gatefold join .").ok();
    assert!(scratch.files(".") == expected);
}

#[test]
fn a_list_becomes_one_list_again() {
    let text =
        list("apiVersion: v1\nkind: List\n", &[&template("Labels"), &constraint("Labels", "c")]);
    let json = crate::support::generate::json_on_one_line(&text);
    for (name, text) in [("a.yaml", &text), ("a.json", &json)] {
        let scratch = Scratch::with(&[(name, text)]);
        let before = scratch.objects_by_file(".");
        scratch.shell("gatefold render .; gatefold join .").ok();
        assert_eq!(scratch.objects_by_file("."), before);
        assert_eq!(scratch.read(name).matches("List").count(), 1);
    }
}

#[test]
fn what_would_be_lost_stops_it_with_nothing_written() {
    for (path, change, words) in [
        ("post/team/setters.yaml", "s/high/low/", "copies of this configuration differ"),
        ("post/team/Kptfile", "s/exec: set/exec: other/", "copies of this pipeline differ"),
        ("post/Kptfile", "$a info: {description: ours}", "more than gatefold wrote"),
        ("post/Kptfile", "$a # ours", "# ours"),
        ("post/kustomization.yaml", "$a namePrefix: a-", "do different things"),
        ("post/resourcegroup.yaml", INVENTORY, "an inventory of its own"),
        (".krmignore", "late.yaml", "a .krmignore would hide this file"),
        ("pre/Kptfile", "s/version/v/", "damaged"),
    ] {
        let scratch = nested();
        scratch.run("gatefold render .").ok();
        scratch.write("post/late.yaml", config_map("late"));
        match scratch.path(path).exists() {
            true => drop(scratch.run(&format!("sed -i '{change}' {path}")).ok()),
            false => scratch.write(path, change),
        }
        let before = scratch.files(".");
        scratch.run("gatefold join .").exits(1).says(words);
        assert!(scratch.files(".") == before, "{path}");
    }
}

#[test]
fn a_package_that_was_never_split_keeps_its_edges() {
    let text =
        stream(&[&template("Labels"), &depending(&constraint("Labels", "c"), &edge_to("Labels"))]);
    let scratch = Scratch::with(&[("a.yaml", &text), ("post/b.yaml", &config_map("b"))]);
    scratch.run("gatefold join .").ok().says("nothing to change");
}

#[test]
fn a_transforming_kustomization_moves_whole_and_back() {
    let app = "resources: [c.yaml]\npatches: [{path: patch.yaml}, {path: ops.yaml, target: {kind: Labels}}]\n\
               configMapGenerator: [{name: a, files: [key=text/a.txt]}]\ncomponents: [../shared]\n";
    for root in ["kustomization.yaml", "unread.txt"] {
        let scratch = Scratch::with(&[
            (root, "resources: [t.yaml, app]\n"),
            ("t.yaml", &template("Labels")),
            ("app/kustomization.yaml", app),
            ("app/c.yaml", &constraint("Labels", "c")),
            ("app/patch.yaml", &constraint("Labels", "c")),
            ("app/ops.yaml", "- {op: add, path: /spec/enforcementAction, value: warn}\n"),
            ("app/text/a.txt", "a"),
            (
                "shared/kustomization.yaml",
                "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamePrefix: a-\n",
            ),
        ]);
        let before = scratch.files(".");
        scratch.run("gatefold render .").ok();
        assert_eq!(
            scratch.names("post/app"),
            ["c.yaml", "kustomization.yaml", "ops.yaml", "patch.yaml", "text/a.txt"]
        );
        assert_eq!(
            scratch.object("post/app/kustomization.yaml")["components"],
            json!(["../../shared"])
        );
        scratch.run("gatefold render .").ok().says("nothing to change");
        forget(&scratch);
        scratch.run("gatefold join .").ok();
        assert!(scratch.files(".") == before, "{}", scratch.read("app/kustomization.yaml"));
        scratch.replace("app/kustomization.yaml", "[c.yaml]", "[c.yaml, n.yaml]");
        scratch.write("app/n.yaml", object("v1", "Namespace", "n"));
        scratch.run("gatefold render .").exits(1).says("more than list resources");
    }
}

#[test]
fn a_lock_that_moved_after_the_split_is_an_error_until_it_is_set_back() {
    for kptfile in ["Kptfile", "team/Kptfile"] {
        let scratch = Scratch::with(&[(kptfile, &kptfile_at("a1")), ("team/p.yaml", &policy())]);
        scratch.run("gatefold render .").ok().says("use `gatefold update` from now on");
        scratch.run("gatefold check .").ok().says("0 warnings");
        scratch.replace(kptfile, "a1", "b2");
        for command in ["check .", "render .", "lint", "apply . --dry-run"] {
            scratch.run(&format!("gatefold {command}")).exits(1).says("changes were dropped");
        }
        scratch.run("gatefold join .").ok().says("set upstreamLock back to a1");
        assert_eq!(scratch.read(kptfile), kptfile_at("a1"));
        scratch.run("gatefold render .").ok();
        forget(&scratch);
        scratch.run("gatefold check .").ok().says("with no record").says("0 pending changes");
    }
}

#[test]
fn an_output_needs_no_record_since_its_source_stays_whole() {
    let scratch = Scratch::with(&[("p/Kptfile", &kptfile_at("a1")), ("p/p.yaml", &policy())]);
    scratch.run("gatefold render p -o out").ok().says("0 warnings");
    scratch.run("gatefold check out").ok().says("0 warnings");
    assert!(!scratch.read("out/pre/Kptfile").contains("gatefold/split"));
}

#[test]
fn a_file_can_go_home_to_the_place_that_another_leaves() {
    let scratch = Scratch::with(&[
        ("pre/z.yaml", &constraint("Labels", "c")),
        ("t.yaml", &template("Labels")),
    ]);
    let mut expected = scratch.files(".");
    scratch.run("gatefold render .").ok();
    scratch.write("z.yaml", template("Other"));
    expected.insert("z.yaml".into(), template("Other").into());
    scratch.shell("gatefold render .; gatefold join .").ok();
    assert!(scratch.files(".") == expected);
}
