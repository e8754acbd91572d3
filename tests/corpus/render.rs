use crate::support::manifests::{edge_to, object};
use crate::support::{DEPENDS_ON, Scratch, annotation, function, matches_restricted, rules_match};
use crate::{shared, texts};

fn copy_of(package: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(&shared(&format!("corpus/{package}")), ".");
    scratch
}

fn assert_split(scratch: &Scratch, templates: usize, constraints: usize) {
    let of_group = |folder, group| {
        let objects = scratch.objects_by_file(folder).into_values().flatten();
        objects
            .filter(|object| object["apiVersion"].as_str().unwrap().starts_with(group))
            .collect::<Vec<_>>()
    };
    assert_eq!([".", "pre"].map(|folder| of_group(folder, "templates.").len()), [templates; 2]);
    assert_eq!(
        [".", "post"].map(|folder| of_group(folder, "constraints.").len()),
        [constraints; 2]
    );
    for constraint in of_group("post", "constraints.") {
        assert_eq!(
            annotation(&constraint, DEPENDS_ON),
            Some(&*edge_to(constraint["kind"].as_str().unwrap()))
        );
    }
}

#[test]
fn kpt_renders_both_packages_and_a_second_render_changes_no_byte() {
    for (package, templates, constraints) in [("landing-zone", 4, 4), ("library", 49, 64)] {
        let scratch = copy_of(package);
        // The apply-setters image cannot be pulled in CI; `cat` stands in for it.
        scratch
            .shell("find . -name Kptfile -exec sed -i 's/image: .*apply-setters.*/exec: cat/' {} +")
            .ok();
        scratch.write(
            "Kptfile",
            scratch.read("Kptfile") + "pipeline:\n  mutators:\n    - exec: gatefold\n",
        );
        let render = || {
            scratch
                .run("kpt fn render --allow-exec --truncate-output=false")
                .ok()
                .never_says("[warning]")
        };
        render();
        assert_split(&scratch, templates, constraints);
        let first = scratch.files(".");
        render();
        assert!(scratch.files(".") == first);
    }
}

#[test]
fn render_mends_what_check_finds_and_keeps_every_template_as_it_is() {
    let scratch = copy_of("library");
    let before = scratch.files(".");
    scratch
        .run("gatefold check . --ignore inventory-sync,lock-out")
        .exits(1)
        .says("0 errors, 65 pending changes, 0 warnings");
    scratch.run("gatefold render .").ok();
    scratch.run("gatefold check .").ok();
    assert_split(&scratch, 49, 64);
    let after = scratch.files("pre");
    assert_eq!(
        before
            .iter()
            .filter(|(path, bytes)| path.ends_with("template.yaml") && after[*path] == **bytes)
            .count(),
        49
    );
}

#[test]
fn render_kpt_and_the_image_give_the_same_objects_at_the_same_paths() {
    for package in ["library", "landing-zone"] {
        let reference = copy_of(package);
        reference.run("gatefold render .").ok();
        for function in
            ["--exec gatefold", "--image localhost/gatefold:dev --image-pull-policy never"]
        {
            let mut scratch = copy_of(package);
            scratch.env.remove("HOME");
            scratch.run(&format!("env KPT_FN_RUNTIME=podman kpt fn eval {function}")).ok();
            assert!(
                scratch.objects_by_file(".") == reference.objects_by_file("."),
                "{package} {function}"
            );
        }
    }
}

#[test]
fn no_install_keeps_a_mutating_rule_that_autopilot_refuses() {
    let installs = texts("corpus/install");
    assert_eq!(installs.len(), 3);
    for (name, text) in installs {
        let run = function(&text, "").ok().says("warning[webhook-coverage]");
        let objects = run.objects();
        let rules = &objects
            .iter()
            .find(|object| object["kind"] == "MutatingWebhookConfiguration")
            .unwrap()["webhooks"][0]["rules"];
        assert!(!matches_restricted(rules), "{name}");
        assert!(
            [("", "pods"), ("", "namespaces"), ("apps", "deployments")]
                .iter()
                .all(|(group, resource)| rules_match(rules, group, resource))
        );
        assert!(function(&run.stdout, "").ok().stdout == run.stdout);
    }
}

#[test]
fn normalize_matches_every_recorded_quantity() {
    let table = std::fs::read_to_string(shared("quantities.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 80);
    for row in rows {
        let spec = format!(
            "spec:\n  overhead:\n    cpu: {0}\n  volumes:\n  - emptyDir:\n      sizeLimit: {0}\n",
            row[0]
        );
        let run = function(&(object("v1", "Pod", "p") + &spec), "--normalize");
        if row[1] == "REJECT" {
            assert_eq!(run.exits(1).stderr.matches("error[quantity]").count(), 2, "{row:?}");
        } else {
            let spec = &run.ok().objects()[0]["spec"];
            assert_eq!(
                [&spec["overhead"]["cpu"], &spec["volumes"][0]["emptyDir"]["sizeLimit"]],
                [row[1], row[2]],
                "{row:?}"
            );
        }
    }
}
