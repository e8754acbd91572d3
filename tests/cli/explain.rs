//! `gatefold test --objects`: what its summary counts, and `--explain`.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::*;
use crate::support::{Run, Scratch};

fn test(policy: &str, objects: &str, flags: &str) -> Run {
    let scratch = Scratch::with(&[("policy.yaml", policy), ("app.yaml", objects)]);
    scratch.run(&format!("gatefold test policy.yaml --objects app.yaml {flags}"))
}

fn explained(policy: &str, objects: &str) -> Value {
    test(policy, objects, "--explain --format json").objects().remove(0)
}

fn labelled(object: &str, labels: &str) -> String {
    object.replacen("  namespace", &format!("  labels: {{{labels}}}\n  namespace"), 1)
}

fn always(criteria: &str) -> String {
    policy_with(&rego("msg := \"no\""), &format!("match: {{{criteria}}}"))
}

#[test]
fn the_summary_tells_what_passed_from_what_was_exempt_or_met_nothing() {
    let idle = Key.constraint("idle").replace("[shop]", "[nowhere]");
    let policy = stream(&[&Key.policy(), &idle, &config_that_excludes("blog")]);
    let objects = stream(&[
        &pod("bad"),
        &labelled(&pod("good"), "team: a"),
        &pod("wiki").replace("shop", "blog"),
        &shop(),
    ]);
    test(&policy, &objects, "").exits(1).says(
        "by 2 constraints: 1 denied, 1 exempt, 1 passed, 1 matched no constraint; 1 constraint matched nothing\n",
    );
    let summary = test(&policy, &objects, "--format json").objects().remove(0)["summary"].take();
    let counts = ["objects", "matched", "denied", "passed", "exempt", "unmatched"];
    assert_eq!(counts.map(|key| &summary[key]), [4, 2, 1, 1, 1, 1]);
    assert_eq!(summary["matchedNothing"][0]["name"], "idle");
}

#[test]
fn a_constraint_on_pods_that_never_meets_a_workload_is_named() {
    const NOTE: &str = "only through an ExpansionTemplate";
    let app = deployment("app");
    let run = test(&Key.policy(), &app, "").ok().says("0 denied, 1 matched no constraint");
    run.says("NeedLabel/team never met the Pods of Deployment/shop/app").says(NOTE);
    test(&Key.policy(), &app, "--format junit").ok().says(NOTE);
    let summary = &explained(&Key.policy(), &app)["summary"];
    assert_eq!(summary["unexpanded"][0]["object"]["name"], "app");

    let expanded = stream(&[&Key.policy(), &expansion()]);
    test(&expanded, &app, "").exits(1).never_says(NOTE);
    test(&expanded, &app.replace("Deployment", "DaemonSet"), "").ok().says(NOTE);
    let custom = app.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout");
    test(&expanded, &custom, "").ok().says(NOTE);
    // An expansion would change nothing for these.
    test(&Key.policy(), &app.replace("shop", "blog"), "").ok().never_says(NOTE);
    test(&always("kinds: [{kinds: [Pod]}], source: Original"), &app, "").ok().never_says(NOTE);
    test(&always("kinds: [{kinds: [Pod, Deployment]}]"), &app, "").exits(1).never_says(NOTE);
}

#[test]
fn each_field_of_match_is_named_where_it_passes_an_object_over() {
    let objects =
        stream(&[&labelled(&pod("web"), "app: web"), &(shop() + "  labels: {tier: gold}\n")]);
    for (criteria, reason) in [
        ("kinds: [{apiGroups: [apps], kinds: [Pod]}]", "it takes only Pod.apps"),
        ("scope: Cluster", "it takes only cluster-scoped objects"),
        ("namespaces: [blog, 'x*']", "it takes only blog and x*, and not shop"),
        ("excludedNamespaces: [blog, 'sh*']", "it leaves out sh*"),
        ("labelSelector: {matchLabels: {app: db}}", "the object's labels do not meet app=db"),
        (
            "namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}",
            "the labels of the Namespace shop do not meet !tier",
        ),
        ("name: 'db*'", "it takes only db*"),
        ("source: Generated", "it takes only what an ExpansionTemplate generates"),
    ] {
        let report = explained(&always(criteria), &objects);
        let step = &report["explanations"][0]["constraints"][0];
        let field = format!("match.{}", criteria.split(':').next().unwrap());
        assert_eq!([&step["result"], &step["field"], &step["reason"]], ["skipped", &field, reason]);
    }
}

#[test]
fn an_exemption_comes_with_its_source() {
    let hook = |more: &str| webhook("Validating", "['*']", "['*']") + more;
    let (object_selector, ignored) = (
        hook("    objectSelector: {matchLabels: {team: a}}\n"),
        shop() + "  labels: {admission.gatekeeper.sh/ignore: 'yes'}\n",
    );
    for (install, field, source) in [
        (config_that_excludes("'sh*'"), "excludedNamespaces", Some("config")),
        (webhook("Validating", "['']", "[services]"), "rules", Some("validation")),
        (object_selector.clone(), "objectSelector", Some("validation")),
        (ignored, "namespaceSelector", None),
    ] {
        let report = explained(&stream(&[&install, &always("")]), &pod("web"));
        let (all, found) =
            (&report["explanations"][0], &report["explanations"][0]["exemptions"][0]);
        assert_eq!(
            [&all["result"], &found["process"], &found["field"]],
            ["exempt", "webhook", field]
        );
        assert_eq!(found["source"]["name"].as_str(), source);
        assert_eq!(found["location"]["file"].as_str(), source.and(Some("policy.yaml")));
    }
    // The validating webhook sees the label that a mutator has added, if that is sent the object.
    let mutated = stream(&[&object_selector, &labeller(), &always("")]);
    test(&mutated, &pod("web"), "").exits(1);
    let narrow = stream(&[&mutated, &webhook("Mutating", "['']", "[services]")]);
    test(&narrow, &pod("web"), "--explain").ok().says("exempt from mutators by Mutating");
}

#[test]
fn the_text_has_every_step_in_its_order() {
    let audit_only = Key.constraint("later")
        + "  enforcementAction: scoped\n  scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}]\n";
    let policy = stream(&[
        &config_that_excludes("blog"),
        &Key.policy(),
        &Key.constraint("owner").replace("key: team", "key: owner"),
        &audit_only,
        &labeller(),
        &assign("folder", "spec.containers[name:*].workingDir"),
        &expansion(),
    ]);
    let objects = stream(&[&deployment("app"), &pod("wiki").replace("shop", "blog")]);
    let run = test(&policy, &objects, "--explain --gatekeeper-version 3.21").exits(1);
    insta::assert_snapshot!("explain-text", run.stdout);
}

#[test]
fn a_package_with_only_mutators_is_explained_and_shows_no_value_of_a_secret() {
    test(&labeller(), &pod("web"), "").exits(2).says("--explain shows");
    test(&labeller(), &pod("web"), "--explain").ok().says("+    team: a").says("1 mutated");
    test(&labeller(), &pod("web"), "--explain --format junit").exits(2);
    let clash = stream(&[&assign("a", "spec.volumes[name:*].x"), &assign("b", "spec.volumes.x")]);
    test(&clash, &pod("web"), "--explain")
        .ok()
        .says("Assign/a: it conflicts")
        .never_says("mutated");
    test(&assign("a", "spec.containers.x"), &pod("web"), "--explain")
        .exits(2)
        .says("another shape");

    let secret = object("v1", "Secret", "login") + "stringData: {pin: q7z}\n";
    let setter = assign("pin", "stringData.pin").replace("[Pod]", "[Secret]");
    let sealed = object("example.com/v1", "Sealed", "login")
        + "spec: {template: {stringData: {pin: q7z}}}\n";
    let unsealing = expansion().replace("[apps]", "[example.com]").replace("Deployment", "Sealed");
    let policy = stream(&[&labeller(), &setter, &unsealing.replace("kind: Pod", "kind: Secret")]);
    for format in ["text", "json"] {
        let run =
            test(&policy, &stream(&[&secret, &sealed]), &format!("--explain --format {format}"));
        run.ok()
            .says("(hidden, and changed)")
            .says("login-secret")
            .never_says("q7z")
            .never_says("cTd6");
    }
}

/// Of generated policy and objects, so that every order of the steps comes up.
#[test]
fn explaining_changes_no_verdict_and_accounts_for_every_constraint() {
    let mut random = fastrand::Rng::with_seed(20);
    let mut pick = |all: &[&'static str]| all[random.usize(..all.len())];
    let mut results = std::collections::BTreeSet::new();
    for _ in 0..6 {
        let mut policy = vec![Key.template(), config_that_excludes(pick(&["blog", "none"]))];
        policy.extend((pick(&["", "x"]) == "x").then(expansion));
        policy.push(labeller().replace(
            "spec: {",
            &format!("spec: {{match: {{name: '{}'}}, ", pick(&["o1*", "*-pod"])),
        ));
        policy.extend((0..5).map(|at| {
            let criteria = [
                pick(&["kinds: [{kinds: [Pod]}]", "kinds: [{kinds: [Pod, Deployment]}]", "scope: Namespaced"]),
                pick(&["namespaces: [shop]", "excludedNamespaces: ['s*']", "namespaceSelector: {matchLabels: {a: b}}"]),
                pick(&["source: All", "source: Generated", "name: 'o*'", "labelSelector: {matchLabels: {app: web}}"]),
            ];
            let (criteria, action) = (criteria.join(", "), pick(&["deny", "warn", "dryrun"]));
            constraint_of(at, &format!("{{match: {{{criteria}}}, parameters: {{key: team}}, enforcementAction: {action}}}"))
        }));
        let objects = (0..25).map(|at| {
            let make = if pick(&["", "x"]) == "x" { pod } else { deployment };
            labelled(&make(&format!("o{at}")), pick(&["", "team: a", "app: web"]))
                .replace("shop", pick(&["shop", "shop", "blog", "other"]))
        });
        let objects: Vec<_> = objects.chain([shop() + "  labels: {a: b}\n"]).collect();
        let (policy, objects) = (policy.join("---\n"), objects.join("---\n"));
        let plain = test(&policy, &objects, "--format json").objects().remove(0);
        let mut report = explained(&policy, &objects);
        let explanations = report.as_object_mut().unwrap().remove("explanations").unwrap();
        assert_eq!(report, plain);

        let mut told = Vec::new();
        for each in explanations.as_array().unwrap() {
            results.insert(each["result"].to_string());
            for judged in [each].into_iter().chain(each["generated"].as_array().unwrap()) {
                let steps = judged["constraints"].as_array().unwrap();
                assert_eq!(steps.len(), if each["result"] == "exempt" { 0 } else { 5 }, "{each}");
                for step in steps.iter().filter(|step| step["result"] == "violated") {
                    told.push(json!([
                        each["object"],
                        step["constraint"],
                        step["action"],
                        step["messages"][0]
                    ]));
                }
            }
        }
        let violations = plain["violations"].as_array().unwrap().iter();
        let violations = violations
            .map(|it| json!([it["object"], it["constraint"], it["action"], it["message"]]));
        assert_eq!(told, violations.collect::<Vec<_>>());
    }
    assert_eq!(results.len(), 7, "{results:?}");
}

fn constraint_of(at: usize, spec: &str) -> String {
    object("constraints.gatekeeper.sh/v1beta1", "NeedLabel", &format!("c{at}"))
        + &format!("spec: {spec}\n")
}
