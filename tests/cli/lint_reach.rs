//! `lint` sees all the policy of a repository, names what it could not, and stays quiet otherwise.

use crate::support::manifests::*;
use crate::support::policies::{Version, policy_with, rego};
use crate::support::{GATEFOLD, Scratch};

const NONE: [&str; 0] = [];

fn lint(files: &[(&str, &str)]) -> Vec<String> {
    Scratch::with(files).run("gatefold lint --format json").findings()
}

fn misnamed() -> String {
    template("Labels").replace("name: labels", "name: tags")
}

fn indented(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{}{line}\n", " ".repeat(by))).collect()
}

#[test]
fn wrapped_policy_is_checked_at_its_own_line() {
    let wrapper = |how: &str, inner: &str| {
        object("policy.open-cluster-management.io/v1", "Policy", "p")
            + &format!(
                "spec:\n  object-templates:\n  - complianceType: {how}\n    objectDefinition:\n{}",
                indented(inner, 6)
            )
    };
    let in_text = |inner: &str| config_map("m") + "data:\n  policy.yaml: |\n" + &indented(inner, 4);
    assert_eq!(
        lint(&[("a.yaml", &wrapper("musthave", &misnamed()))]),
        ["error template-name a.yaml:12"]
    );
    assert_eq!(lint(&[("a.yaml", &in_text(&misnamed()))]), ["error template-name a.yaml:10"]);
    assert_eq!(lint(&[("a.yaml", &wrapper("mustnothave", &misnamed()))]), NONE);
    let values = format!("extraObjects:\n-\n{}", indented(&misnamed(), 2));
    assert_eq!(lint(&[("values.yaml", &values)]), ["error template-name values.yaml:6"]);
    let looped = in_text(&format!("{{{{ range .All }}}}\n{}{{{{ end }}}}\n", misnamed()));
    assert_eq!(lint(&[("a.yaml", &looped)]), ["warning unread-policy a.yaml:6"]);
    // Its template serves the rest of the repository, and two wrappers may be for two clusters.
    let (wrapped, user) = (wrapper("musthave", &template("Labels")), constraint("Labels", "c"));
    assert_eq!(lint(&[("a/a.yaml", &wrapped), ("b/b.yaml", &wrapped), ("c/c.yaml", &user)]), NONE);
}

#[test]
fn a_value_that_a_template_fills_in_is_a_placeholder() {
    for value in
        ["{{ .Action }}", "\"{{ .Action }}\"", "{{ action | default('deny') }} # set by us"]
    {
        let policy = Version::Key.policy().replace("name: team", "name: {{ .Name }}-team");
        let open = format!("{policy}  enforcementAction: {value}\n");
        let found = lint(&[("p.yaml", &open)]);
        assert!(found.iter().all(|it| it.starts_with("info")), "{value}: {found:?}");
        let found = lint(&[("p.yaml", &open.replace("{key: team}", "{key: team, other: 1}"))]);
        assert!(
            found.iter().any(|it| it.starts_with("error constraint-parameters")),
            "{value}: {found:?}"
        );
    }
}

#[test]
fn a_repeated_key_hides_nothing() {
    let repeated = stream(&[&(config_map("m") + "data:\n  a: b\n  a: c\n"), &misnamed()]);
    let expected = ["error template-name p.yaml:12", "warning repeated-key p.yaml:7"];
    assert_eq!(lint(&[("p.yaml", &repeated)]), expected);
    let scratch = Scratch::with(&[("p.yaml", &repeated)]);
    assert_eq!(scratch.run("gatefold lint p.yaml --format json").findings(), expected);
    scratch.pipe(repeated, "gatefold lint -").exits(1).says("template-name");
    scratch.run("gatefold render .").exits(2).says("is repeated");
    let in_policy = policy() + "  parameters: {level: low}\n";
    let said = Scratch::with(&[("p.yaml", &in_policy)]).run("gatefold lint").exits(1).stdout;
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("repeated-key", said);
    });
}

#[test]
fn a_file_that_gave_no_policy_is_named_and_nothing_is_drawn_from_its_absence() {
    let (user, conditional) = (
        constraint("Labels", "c"),
        format!("{{{{ if .On }}}}\n{}{{{{ end }}}}\n", template("Labels")),
    );
    let hcl = "resource \"kubernetes_manifest\" \"t\" {\n  manifest = {\n    apiVersion = \"templates.gatekeeper.sh/v1\"\n    spec = {}\n  }\n}\n";
    assert_eq!(lint(&[("c.yaml", &user)]), ["warning missing-template c.yaml:2"]);
    assert_eq!(
        lint(&[("c.yaml", &user), ("t.yaml", &conditional)]),
        ["warning unread-policy t.yaml:2"]
    );
    assert_eq!(lint(&[("c.yaml", &user), ("t.tf", hcl)]), ["warning unread-policy t.tf:3"]);
    let broken = user.replace("high", "{{ .Level }}") + "\tmatch: {}\n";
    assert!(lint(&[("c.yaml", &broken)])[0].starts_with("warning unreadable-file"));
    let rendered = [("t.yaml.tmpl", &*conditional), ("out/t.yaml", &template("Labels"))];
    assert_eq!(lint(&rendered), NONE);
    let others = [
        ("README.md", &*template("Labels")),
        ("tests/t.tf", hcl),
        ("app.yaml", &conditional.replace("gatekeeper.sh", "example.com")),
    ];
    assert_eq!(lint(&[&others[..], &[("p.yaml", &policy())]].concat()), NONE);
    let scratch = Scratch::with(&[("c.yaml", &user), ("t.tf", hcl)]);
    scratch.run("gatefold lint --fail-on unread-policy").exits(1);
    scratch.run("gatefold lint --ignore unread-policy").ok().says("0 warnings");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("unread-policy", scratch.run("gatefold lint").ok().stdout);
    });
}

#[test]
fn charts_and_overlays_that_never_mention_gatekeeper_are_only_counted() {
    let scratch =
        Scratch::with(&[("policy/p.yaml", &policy()), ("app/base/m.yaml", &config_map("m"))]);
    scratch.write("app/kustomization.yaml", "resources: [base/m.yaml]\nnamePrefix: a-\n");
    for chart in 0..400 {
        scratch.write(
            &format!("charts/{chart}/Chart.yaml"),
            "apiVersion: v2\nname: a\nversion: 1.0.0\n",
        );
        scratch
            .write(&format!("charts/{chart}/templates/m.yaml"), config_map("{{ .Release.Name }}"));
    }
    let lint = |path: &str| scratch.run(&format!("env PATH=nowhere '{GATEFOLD}' lint {path}")).ok();
    lint(".")
        .says("skipped 400 charts with no mention of Gatekeeper and 1 overlay")
        .says("0 warnings");
    lint("charts/7").says("warning[not-built]");
    scratch.write("charts/7/values.yaml", "group: constraints.gatekeeper.sh\n");
    lint(".").says("skipped 399 charts").says("warning[not-built]");
}

#[test]
fn what_holds_for_the_repository_is_said_once() {
    let on_pods = policy_with(
        &rego("o.spec.hostPID; msg := \"no\""),
        "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}",
    );
    let scratch =
        Scratch::with(&[("a/p.yaml", &on_pods), ("b/p.yaml", &on_pods), ("c/p.yaml", &on_pods)]);
    assert_eq!(
        scratch.run("gatefold lint --format json").findings(),
        ["warning lock-out a/p.yaml:13"]
    );
    scratch.run("gatefold lint").says("lock-out in 2 more files");
    assert_eq!(lint(&[("lib/samples/p.yaml", &on_pods)]), NONE);
    assert_eq!(
        lint(&[("lib/samples/p.yaml", &misnamed())]),
        ["error template-name lib/samples/p.yaml:4"]
    );
    Scratch::with(&[("samples/p.yaml", &on_pods)]).run("gatefold lint samples").says("lock-out");
}

#[test]
fn a_repository_whose_templates_are_all_elsewhere_is_told_of_three() {
    let scratch = Scratch::new();
    for (folder, kind) in ["Labels", "Labels", "Probes", "Registries", "Volumes"].iter().enumerate()
    {
        scratch.write(&format!("{folder}/c.yaml"), constraint(kind, "c"));
    }
    scratch.run("gatefold lint").says("missing-template in 2 more files").says("3 warnings");
    scratch.run("gatefold lint --external-templates *").says("0 warnings");
}

#[test]
fn templates_for_another_target_get_one_note_and_a_misspelt_target_an_error() {
    let with_target = |name: &str| misnamed().replace("admission.k8s.gatekeeper.sh", name);
    let (other, user) = (with_target("validation.example.com"), constraint("Labels", "not_a_name"));
    let found = lint(&[("a/t.yaml", &other), ("b/t.yaml", &other), ("c/c.yaml", &user)]);
    assert!(matches!(&found[..], [note] if note.starts_with("info template-targets")), "{found:?}");
    let found = lint(&[("t.yaml", &with_target("admission.k8s.gatekeepr.sh"))]);
    assert!(found.iter().any(|it| it.starts_with("error template-targets")), "{found:?}");
}

#[test]
fn harmless_names_and_hooks_are_no_faults() {
    let named = template("Labels").replace(
        "kind: Labels",
        "kind: Labels\n        plural: a\n        singular: b\n        listKind: C",
    );
    let hook = annotated(&config_map("m"), "helm.sh/hook: pre-install");
    assert_eq!(lint(&[("p.yaml", &stream(&[&named, &hook, &config_map("m")]))]), NONE);
    let selecting = |name| {
        annotated(&config_map("m"), &format!("configmanagement.gke.io/namespace-selector: {name}"))
    };
    assert_eq!(lint(&[("p.yaml", &stream(&[&selecting("a"), &selecting("b")]))]), NONE);
}

#[test]
fn an_object_that_a_package_and_its_kustomization_both_have_counts_once() {
    let scratch = Scratch::with(&[("p.yaml", &policy())]);
    scratch.run("gatefold render . --applier flux --flux-path p").ok();
    scratch.run("gatefold lint").ok().says("linted 2 objects");
}
