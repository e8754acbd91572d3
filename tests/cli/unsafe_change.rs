//! `unsafe-change` and `weaker-enforcement`, with a folder as the base. The simulator has generated changes.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed, Retyped};
use crate::support::policies::{
    self, ONLY_VAP, config_that_excludes, labeller, pod, renaming, shop,
};

const CONTROLLERS: [&str; 3] = ["flux", "argocd", "config-sync"];

/// What `check` finds about the change, with both versions rendered for `applier`.
fn findings(applier: &str, old: &[&str], new: &[&str]) -> Vec<Value> {
    let scratch = Scratch::with(&[("old/p.yaml", &stream(old)), ("new/p.yaml", &stream(new))]);
    let flags = format!("--applier {applier} --flux-path p");
    for folder in ["old", "new"] {
        scratch.run(&format!("gatefold render {folder} {flags}")).ok();
    }
    let run = scratch.run(&format!("gatefold check new --base old {flags} --format json"));
    let mut all = run.objects().remove(0)["findings"].as_array().unwrap().clone();
    assert_eq!(run.code, i32::from(all.iter().any(|it| it["severity"] == "error")));
    all.retain(|it| {
        it["rule"] == "unsafe-change"
            || it["rule"] == "weaker-enforcement"
            || it["severity"] == "error"
    });
    all
}

/// The message and the help of each error.
fn errors(applier: &str, old: &[&str], new: &[&str]) -> String {
    let all = findings(applier, old, new).into_iter().filter(|it| it["severity"] == "error");
    all.map(|it| format!("{} {}: {}\n", it["rule"], it["message"], it["help"]).replace('"', ""))
        .collect()
}

#[track_caller]
fn stops(applier: &str, old: &[&str], new: &[&str], words: &[&str]) {
    let said = errors(applier, old, new);
    assert!(
        said.contains("unsafe-change") && words.iter().all(|it| said.contains(it)),
        "{applier}: {said}"
    );
}

#[track_caller]
fn passes(applier: &str, old: &[&str], new: &[&str]) {
    assert_eq!(errors(applier, old, new), "", "{applier}");
}

fn as_kind(policy: &str, kind: &str) -> String {
    policy.replace("NeedLabel", kind).replace("needlabel", &kind.to_lowercase())
}

fn application(options: &str) -> String {
    annotated(&object("argoproj.io/v1alpha1", "Application", "policies"), LOCAL)
        + &format!("spec:\n  source: {{path: new}}\n  syncPolicy: {{syncOptions: [{options}]}}\n")
}

const PRUNES_LAST: &str = "PruneLast=true, PrunePropagationPolicy=background";

#[test]
fn a_renamed_parameter_is_stopped_and_each_of_its_three_commits_passes() {
    let commits = [
        "three commits",
        "(1) add label to the schema of ConstraintTemplate/needlabel",
        "set label in NeedLabel/team",
        "(2) give ConstraintTemplate/needlabel its new code, and keep key in its schema",
        "(3) remove key from the schema",
        "would lose spec.parameters.key",
    ];
    for applier in CONTROLLERS {
        stops(applier, &[&Key.policy()], &[&Renamed.policy()], &commits);
        let all = [&[Key.policy()][..], &renaming()].concat();
        all.windows(2).for_each(|pair| passes(applier, &[&pair[0]], &[&pair[1]]));
        // The schema may keep the old field, and the new code still does not read it.
        stops(
            applier,
            &[&Key.policy()],
            &[&renaming()[1]],
            &["which the new code does not read", "two commits"],
        );
    }
    for applier in ["kpt", "kubectl"] {
        passes(applier, &[&Key.policy()], &[&Renamed.policy()]);
    }
}

#[test]
fn a_parameter_that_is_retyped_removed_or_newly_needed_is_stopped() {
    let spare = Key.policy().replace("{key: {type", "{spare: {type: string}, key: {type");
    let in_use = spare.replace("{key: team}", "{key: team, spare: a}");
    let needed = in_use.replace("key := ", "input.parameters.spare; key := ");
    for applier in CONTROLLERS {
        stops(
            applier,
            &[&Key.policy()],
            &[&Retyped.policy()],
            &["spec.parameters.key", "NeedLabelNext/team-next"],
        );
        stops(
            applier,
            &[&in_use],
            &[&Key.policy()],
            &["would lose spec.parameters.spare", "two commits"],
        );
        stops(applier, &[&Key.policy()], &[&needed], &["would lack spec.parameters.spare"]);
        passes(applier, &[&spare], &[&Key.policy()]);
    }
}

#[test]
fn a_constraint_that_is_left_behind_by_its_template_is_stopped() {
    let open = |policy: &str| {
        policy.replace("templates.gatekeeper.sh/v1\n", "templates.gatekeeper.sh/v1beta1\n")
    };
    let (old, constraint) = (open(&Key.policy()), Key.constraint("team"));
    let keeps_the_field = renaming()[1].replace("{label: team}", "{key: team}");
    for applier in CONTROLLERS {
        stops(
            applier,
            &[&old],
            &[&open(&Renamed.template()), &constraint],
            &["stays as it is", "lose spec.parameters.key"],
        );
        stops(
            applier,
            &[&Key.policy()],
            &[&keeps_the_field],
            &["stays as it is", "lack spec.parameters.label"],
        );
    }
}

#[test]
fn everyday_changes_get_no_finding() {
    let (old, other) = (Key.policy(), as_kind(&Key.policy(), "Other"));
    let changes = [
        stream(&[&old, &other]),
        stream(&[&old, &Key.constraint("second")]),
        stream(&[&old, &labeller(), &config_map("notes")]),
        old.replace("{key: team}", "{key: owner}"),
        old.replace("\"no\"", "\"it needs a label\""),
        old.replace("[shop]", "[shop, till]"),
        old.replace("name: team", "name: renamed"),
        old.replace("{key: {type", "{note: {type: string}, key: {type")
            .replace("{key: team}", "{key: team, note: a}"),
        stream(&[
            &old.replace("{key: team}", "{key: owner}").replace("\"no\"", "\"never\""),
            &other.replace("{key: team}", "{key: app}"),
        ]),
    ];
    for (applier, new) in
        CONTROLLERS.iter().flat_map(|applier| changes.iter().map(move |it| (applier, it)))
    {
        assert_eq!(findings(applier, &[&old], &[new]), [Value::Null; 0], "{applier}\n{new}");
    }
}

#[test]
fn a_check_that_goes_to_a_new_kind_must_not_end_first() {
    let (old, new) = (Key.policy(), as_kind(&Key.policy(), "Other"));
    let narrowed = old.replace("[shop]", "[till]");
    let words = ["NeedLabel/team is", "before Other/team is in force", "a Pod in shop"];
    for applier in CONTROLLERS {
        stops(applier, &[&old], &[&narrowed, &new], &words);
        passes(applier, &[&old], &[&narrowed, &new.replace("[shop]", "[elsewhere]")]);
        passes(applier, &[&old], &[&narrowed, &new.replace("[Pod]", "[Service]")]);
    }
    stops("flux", &[&old], &[&new], &words);
    stops("config-sync", &[&old], &[&new], &words);
    passes("argocd", &[&old], &[&new, &application(PRUNES_LAST)]);
    stops(
        "argocd",
        &[&old],
        &[&new, &application("")],
        &["PruneLast=true and PrunePropagationPolicy=background, or"],
    );
    let unseen = findings("argocd", &[&old], &[&new]);
    assert!(unseen.iter().any(|it| it["rule"] == "unsafe-change" && it["severity"] == "warning"));
    // No health check waits for a binding.
    let bound = policies::cel_policy("Bound", true) + ONLY_VAP;
    stops(
        "argocd",
        &[&old],
        &[&bound, &application(PRUNES_LAST)],
        &["before Bound/team is in force"],
    );
}

#[test]
fn a_check_that_leaves_changed_code_is_stopped_where_an_object_shows_it_and_is_else_unjudged() {
    let old = Key.policy();
    let relaxed = old.replace("labels[key] }", "labels[key]; false }");
    let other = as_kind(&old, "Other");
    let suite = object("test.gatekeeper.sh/v1alpha1", "Suite", "s")
        + "tests: [{name: t, template: ../p.yaml, constraint: ../p.yaml, cases: [{name: c, object: pod.yaml, assertions: [{violations: yes}]}]}]\n";
    for applier in CONTROLLERS {
        let scratch =
            Scratch::with(&[("old/p.yaml", &old), ("new/p.yaml", &stream(&[&relaxed, &other]))]);
        let flags = format!("--applier {applier} --flux-path p");
        let run = |command: &str| scratch.run(&format!("gatefold {command} {flags}"));
        run("lint new --base old")
            .ok()
            .says("not judged: whether it takes over a check from NeedLabel/team");
        run("lint new --base old --fail-on unjudged").exits(1);
        run("diff new --base old").exits(1).says("whether it takes over a check");

        scratch.write("old/tests/suite.yaml", &suite);
        scratch.write("old/tests/pod.yaml", pod("bad"));
        run("lint new --base old")
            .exits(1)
            .says("NeedLabel/team stops denying Pod")
            .says("(1) bring Other/team and its template");
        scratch.write("between/p.yaml", stream(&[&old, &other]));
        for command in ["lint between --base old", "lint new --base between"] {
            assert!(!run(command).ok().all().contains("takes over"));
        }
    }
}

#[test]
fn flux_alone_cannot_prune_a_template_with_its_constraints() {
    let (going, staying) = (Key.policy(), as_kind(&Key.policy(), "Other"));
    stops(
        "flux",
        &[&going, &staying],
        &[&staying],
        &["(1) delete NeedLabel/team. (2) delete ConstraintTemplate/needlabel."],
    );
    passes("flux", &[&going, &staying], &[&Key.template(), &staying]);
    passes("flux", &[&Key.template(), &staying], &[&staying]);
    for applier in ["argocd", "config-sync"] {
        passes(applier, &[&going, &staying], &[&staying]);
        stops(
            applier,
            &[&going, &staying],
            &[&Key.constraint("team"), &staying],
            &["would delete NeedLabel/team with it"],
        );
    }
}

#[test]
fn data_exemptions_and_mutators_must_be_there_for_as_long_as_their_constraints() {
    let looks_up =
        policies::rego("data.inventory.cluster.v1.Namespace[o.metadata.name]; msg := \"taken\"");
    let reader =
        policies::policy_with(&looks_up, "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}");
    let sync = object("syncset.gatekeeper.sh/v1alpha1", "SyncSet", "data")
        + "spec: {gvks: [{version: v1, kind: Namespace}]}\n";
    let policy = Key.policy();
    for applier in CONTROLLERS {
        stops(
            applier,
            &[&policy],
            &[&policy, &reader, &sync],
            &["the Namespace objects that it looks up", "(1) add SyncSet/data."],
        );
        passes(applier, &[&policy, &sync], &[&policy, &reader, &sync]);
        passes(applier, &[&policy, &reader], &[&policy, &reader, &sync]);
    }
    let wide = policy.replace("[shop]", "[shop, till]");
    let [exempting, not] = ["till", "kube-system"].map(config_that_excludes);
    stops(
        "flux",
        &[&wide, &exempting],
        &[&policy, &not],
        &["while till is not exempt", "two commits"],
    );
    passes("flux", &[&wide, &exempting], &[&wide, &not]);
    let moved = [&policy, &labeller()]
        .map(|it| it.replace("key: team", "key: owner").replace("labels.team", "labels.owner"));
    stops(
        "flux",
        &[&policy, &labeller()],
        &[&moved[0], &moved[1]],
        &["does not set metadata.labels.team", "AssignMetadata/team-next"],
    );
}

#[test]
fn argo_cd_stalls_on_a_new_field_under_server_side_apply_and_on_a_workload_that_waits_for_a_prune()
{
    let wider = Key.policy().replace("{key: {type", "{note: {type: string}, key: {type");
    let both = wider.replace("{key: team}", "{key: team, note: a}");
    let server_side = application(&format!("{PRUNES_LAST}, ServerSideApply=true"));
    stops(
        "argocd",
        &[&Key.policy()],
        &[&both, &server_side],
        &[
            "does not take this spec.parameters.note",
            "(1) update ConstraintTemplate/needlabel. (2) update NeedLabel/team.",
        ],
    );
    passes("argocd", &[&wider], &[&both, &server_side]);
    let after = [&*Key.template(), &shop(), &pod("web")];
    stops(
        "argocd",
        &[&Key.policy(), &shop()],
        &after,
        &["Pod/shop/web is sent while NeedLabel/team still denies it"],
    );
    let other = as_kind(&Key.policy(), "Other").replace("[shop]", "[till]");
    passes("flux", &[&Key.policy(), &shop(), &other], &[&stream(&after), &other]);
}

#[test]
fn flux_prunes_what_moves_to_a_later_kustomization_unless_it_was_told_not_to() {
    let late = config_map("notes");
    let early = annotated(&late, "gatefold/stage: pre");
    let kept = annotated(&early, "kustomize.toolkit.fluxcd.io/prune: disabled");
    let policy = Key.policy();
    stops(
        "flux",
        &[&policy, &early],
        &[&policy, &late],
        &["(1) annotate ConfigMap/notes with", "(2) move ConfigMap/notes."],
    );
    passes("flux", &[&policy, &kept], &[&policy, &late]);
    passes("flux", &[&policy, &late], &[&policy, &early]);

    let flux = "applier = \"flux\"\nfluxPath = \"p\"\n[[package]]\npath = \"a\"\n[[package]]\npath = \"b\"\n";
    let scratch = Scratch::new();
    for (root, home) in [("old", "a"), ("new", "b")] {
        scratch.write(&format!("{root}/gatefold.toml"), flux);
        ["a", "b"]
            .iter()
            .for_each(|name| scratch.write(&format!("{root}/{name}/own.yaml"), config_map(name)));
        scratch.write(&format!("{root}/{home}/notes.yaml"), &late);
    }
    scratch.run("gatefold lint new --base old").exits(1).says("ConfigMap/notes moves to");
}

#[test]
fn an_annotation_or_the_key_accepts_the_risk() {
    let accepting = annotated(&Renamed.constraint("team"), "gatefold/ignore: unsafe-change");
    passes("flux", &[&Key.policy()], &[&Renamed.template(), &accepting]);
    let scratch =
        Scratch::with(&[("old/p.yaml", &Key.policy()), ("new/p.yaml", &Renamed.policy())]);
    scratch.run("gatefold lint new --base old --applier argocd").exits(1).says("base: old\n");
    scratch.run("gatefold lint new --base old --applier argocd --ignore unsafe-change").ok();
    scratch.run("gatefold lint new --base none --applier argocd").ok().says("base: none");
}

#[test]
fn render_judges_each_case_against_its_earlier_output_and_then_writes_nothing() {
    for (case, applier) in
        ["one-commit-rename-unflagged", "one-commit-type-change", "replace-kind-gap"]
            .into_iter()
            .flat_map(|case| CONTROLLERS.map(|applier| (case, applier)))
    {
        let scratch = Scratch::case(&format!("gitops/{case}"));
        let render = |rest| {
            scratch
                .run(&format!("gatefold render -o out --applier {applier} --flux-path out {rest}"))
        };
        render("v1").ok().says("base: none");
        let before = scratch.files("out");
        if (case, applier) == ("replace-kind-gap", "argocd") {
            render("v2").ok().says("base: the earlier output in out").says("PruneLast=true");
        } else {
            render("v2").exits(1).says("error[unsafe-change]").says("v2/policy.yaml:");
            assert_eq!(scratch.files("out"), before);
            render("v2 --base none").ok();
        }
    }
}

#[test]
fn an_engine_stops_check_and_only_warns_render() {
    let scratch = Scratch::with(&[("old/p.yaml", &Key.policy()), ("new/p.yaml", &renaming()[1])]);
    scratch
        .run("gatefold render new --base old --applier config-sync")
        .ok()
        .says("warning[unsafe-change]");
    scratch
        .run("gatefold check new --base old --applier config-sync")
        .exits(1)
        .says("error[unsafe-change]");
}

#[test]
fn each_weakening_is_a_warning_at_its_line() {
    let hook = webhook("Validating", "['*']", "['*']");
    let scoped = |points: &str| {
        let points: Vec<_> = points.split(' ').map(|name| format!("{{name: {name}}}")).collect();
        format!(
            "{}  enforcementAction: scoped\n  scopedEnforcementActions: [{{action: deny, enforcementPoints: [{}]}}]\n",
            Key.policy(),
            points.join(", ")
        )
    };
    let (policy, workload) = (Key.policy(), pod("web"));
    for (old, new, field, words) in [
        (
            policy.clone(),
            policy.clone() + "  enforcementAction: dryrun\n",
            "spec.enforcementAction",
            "from deny to dryrun",
        ),
        (
            policy.clone(),
            policy.replace("[shop]", "[till]"),
            "spec.match",
            "no longer selects in the namespace shop",
        ),
        (
            policy.clone(),
            stream(&[&policy, &config_that_excludes("shop")]),
            "spec.match",
            "now excludes the namespace shop",
        ),
        (policy.clone(), Key.template(), "", "NeedLabel/team enforces less: it is removed"),
        (
            policy.clone(),
            scoped("vap.k8s.io audit.gatekeeper.sh"),
            "spec.scopedEnforcementActions",
            "no longer enforced at validation.gatekeeper.sh",
        ),
        (
            scoped("vap.k8s.io validation.gatekeeper.sh"),
            scoped("validation.gatekeeper.sh"),
            "spec.scopedEnforcementActions",
            "no longer enforced at vap.k8s.io",
        ),
        (
            stream(&[&policy, &workload]),
            stream(&[&policy.replace("not input", "input"), &workload]),
            "metadata.name",
            "no longer denies Pod/shop/web",
        ),
        (
            hook.clone(),
            hook.replace(
                "    rules:",
                "    matchConditions: [{name: a, expression: 'false'}]\n    rules:",
            ),
            "webhooks",
            "matchCondition",
        ),
        (
            hook.clone(),
            hook.replace("resources: ['*']", "resources: ['*']\n        scope: Namespaced"),
            "webhooks",
            "no longer take in all",
        ),
        (
            hook.clone(),
            hook.replace("apiVersions: [\"*\"]", "apiVersions: [v1]"),
            "webhooks",
            "only some versions",
        ),
    ] {
        assert_ne!(old, new, "{words}");
        let mut found = findings("kubectl", &[&old], &[&new]);
        found.retain(|it| it["message"].as_str().unwrap().contains(words));
        assert_eq!(found.len(), 1, "{words}");
        assert_eq!(
            (found[0]["severity"].as_str(), found[0]["field"].as_str().unwrap_or("")),
            (Some("warning"), field)
        );
    }
}
