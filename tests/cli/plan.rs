//! `plan`, the printed commands and `apply --dry-run` all tell of one plan.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::Value;

use crate::support::manifests::*;
use crate::support::{Scratch, seeded, strings};

fn plan(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(
        &scratch.run(&format!("gatefold plan {arguments} --format json")).ok().stdout,
    )
    .unwrap()
}

fn sent(plan: &Value) -> Vec<&Value> {
    plan["stages"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|stage| stage["objects"].as_array().unwrap())
        .collect()
}

fn omitted(plan: &Value) -> Vec<&Value> {
    plan["omitted"].as_array().unwrap().iter().map(|omitted| &omitted["object"]).collect()
}

fn names<'v>(objects: impl IntoIterator<Item = &'v Value>) -> Vec<&'v str> {
    objects.into_iter().map(|object| object["name"].as_str().unwrap()).collect()
}

/// The commands in the last line of `render`.
fn hints(said: &str) -> Vec<&str> {
    said.lines()
        .last()
        .unwrap()
        .split('`')
        .skip(1)
        .step_by(2)
        .flat_map(|all| all.split(" && "))
        .collect()
}

#[test]
fn an_object_that_apply_skips_is_omitted_in_both() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [t.yaml]\n"),
        ("t.yaml", &template("Labels")),
        ("c.yaml", &constraint("Labels", "owner")),
        ("u.yaml", &template("Unlisted")),
    ]);
    let plan = plan(&scratch, ".");
    assert_eq!(
        (names(sent(&plan)), names(omitted(&plan))),
        (vec!["labels"], vec!["owner", "unlisted"])
    );
    assert_eq!(plan["omitted"][0]["reason"], "no kustomization lists it");
    assert!(strings(&plan["byHand"]).is_empty());
    for command in ["plan .", "apply . --dry-run"] {
        scratch
            .run(&format!("gatefold {command}"))
            .ok()
            .says("post/c.yaml: no kustomization lists it")
            .says("wait for 1 template to be ready")
            .never_says("to be enforced");
    }
}

#[test]
fn a_printed_command_carries_the_configuration() {
    let scratch = Scratch::with(&[("p/a.yaml", &wildcard_webhook("Mutating"))]);
    let hint = |flags: &str| {
        hints(&scratch.shell(&format!("gatefold render p {flags}")).ok().stdout)[0].to_owned()
    };
    assert_eq!(hint("--webhooks off"), "gatefold apply p --webhooks=off");
    scratch.write("p/config.yaml", config_map("config") + "data: {webhooks: 'off'}\n");
    assert_eq!(
        hint("--config p/config.yaml -o out"),
        "gatefold apply out --config=out/config.yaml"
    );
    assert_eq!(
        hint("--config /dev/stdin -o piped < p/config.yaml"),
        "gatefold apply piped --webhooks=off"
    );
    scratch.write(
        "p/Kptfile",
        format!("{KPTFILE}pipeline: {{mutators: [{{exec: gatefold, configPath: config.yaml}}]}}\n"),
    );
    assert_eq!(hint("--webhooks off"), "gatefold apply p");
    let items = resource_list(&[&at("a.yaml", &wildcard_webhook("Mutating"))]);
    scratch
        .pipe(
            items + "functionConfig: {apiVersion: v1, kind: ConfigMap, data: {webhooks: 'off'}}\n",
            "gatefold",
        )
        .ok()
        .says("`gatefold apply . --webhooks=off`");
}

#[test]
fn a_package_that_needs_building_is_told_to_pipe_its_build() {
    let scratch = Scratch::with(&[
        ("p/kustomization.yaml", "resources: [policy.yaml]\nnamespace: a\n"),
        ("p/policy.yaml", &policy()),
    ]);
    let said = scratch.run("gatefold render p --split=false").ok().stdout;
    assert_eq!(hints(&said), ["kustomize build p | gatefold apply - --split=false"]);
    scratch.replace("p/kustomization.yaml", "policy.yaml", "policy.yaml, gone.yaml");
    scratch.run("gatefold render p --split=false").ok().says("cannot be deployed as it is");
}

#[test]
fn kpt_is_never_left_to_prune_what_the_plan_omits() {
    let generator = "resources: [policy.yaml]\nconfigMapGenerator: [{name: g, files: [x.yaml]}]\n";
    for (kustomization, object, flags, reason) in [
        (
            "resources: [policy.yaml]\n",
            config_map("x"),
            "--applier kubectl",
            "no kustomization lists it",
        ),
        (generator, config_map("x"), "--split=false", "a kustomization reads it"),
        (
            "resources: [policy.yaml]\n",
            object("backstage.io/v1alpha1", "Component", "x"),
            "",
            "it belongs to a tool",
        ),
    ] {
        let scratch = Scratch::with(&[
            ("resourcegroup.yaml", INVENTORY),
            ("kustomization.yaml", kustomization),
            ("policy.yaml", &policy()),
            ("x.yaml", &object),
        ]);
        let apply = format!("gatefold apply . --dry-run {flags}");
        scratch.run(&apply).exits(2).says(reason).says("kpt would prune it");
        let plan = plan(&scratch, &format!(". {flags}"));
        assert_eq!(names(omitted(&plan)), ["x"]);
        assert!(strings(&plan["commands"]).is_empty() && plan["refusal"].is_string());
        scratch.write("x.yaml", annotated(&object, LOCAL));
        scratch.run(&apply).ok();
    }
}

#[test]
fn by_hand_takes_in_a_pinned_file_and_quotes_a_comma_for_kubectl() {
    let pinned = annotated(&constraint("Labels", "pinned"), "gatefold/ignore: split");
    let scratch = Scratch::with(&[("a,b/policy.yaml", &policy()), ("a,b/pinned.yaml", &pinned)]);
    let last =
        |plan: Value| strings(&plan["byHand"]).last().map(|last| shlex::split(last).unwrap());
    assert_eq!(
        last(plan(&scratch, "a,b")).unwrap()[4..],
        ["-f", "\"a,b/post\"", "-f", "\"a,b/pinned.yaml\""]
    );
    // kubectl would send both objects of this file.
    scratch.write("a,b/pinned.yaml", stream(&[&pinned, &annotated(&config_map("local"), LOCAL)]));
    assert_eq!(last(plan(&scratch, "a,b")), None);
}

#[test]
fn policy_goes_before_workloads_and_each_object_after_what_it_needs() {
    let install = object("v1", "Namespace", "gatekeeper-system")
        + "  labels: {gatekeeper.sh/system: \"yes\"}\n";
    let scratch = Scratch::with(&[(
        "a.yaml",
        &stream(&[
            &(object("v1", "Pod", "pod") + "  namespace: shop\n"),
            &(object("v1", "ServiceAccount", "account") + "  namespace: shop\n"),
            &object("v1", "Namespace", "shop"),
            &depending(
                &constraint("Labels", "second"),
                "constraints.gatekeeper.sh/Labels/owner,/ConfigMap/needed",
            ),
            &policy(),
            &config_map("needed"),
            &install,
        ]),
    )]);
    let plan = plan(&scratch, ".");
    let mut objects = sent(&plan);
    objects.sort_by_key(|object| object["wave"].as_u64());
    assert_eq!(
        names(objects.clone()),
        ["gatekeeper-system", "needed", "labels", "owner", "second", "shop", "account", "pod"]
    );
    assert_eq!(objects[7]["wave"], 8);
}

const FLAGS: [&[&str]; 4] = [
    &[
        "",
        "",
        "--applier kubectl",
        "--applier argocd",
        "--applier config-sync",
        "--emit-crds",
        "--applier flux --flux-path p",
    ],
    &["", "--webhooks off", "--ignore depends-on,left-out"],
    &["", "", "--split=false", "--inventory per-stage", "--stage pre"],
    &["", "--external-templates 'A, B'"],
];

fn extras() -> Vec<(&'static str, String)> {
    let suite = object("test.gatekeeper.sh/v1alpha1", "Suite", "suite")
        + "tests: [{cases: [{object: fixture.yaml}]}]\n";
    vec![
        ("Kptfile", KPTFILE.to_owned()),
        ("resourcegroup.yaml", INVENTORY.to_owned()),
        ("kustomization.yaml", "resources: [a/policy.yaml]\n".to_owned()),
        (".krmignore", "hidden.yaml\n".to_owned()),
        ("hidden.yaml", config_map("hidden")),
        ("suite.yaml", suite),
        ("fixture.yaml", object("v1", "Pod", "fixture")),
        ("local.yaml", annotated(&config_map("local"), LOCAL)),
        ("pinned.yaml", annotated(&config_map("pinned"), "gatefold/ignore: split")),
        ("catalog.yaml", object("backstage.io/v1alpha1", "Component", "catalog")),
        ("post/more.yaml", stream(&[&template("Limits"), &constraint("Limits", "memory")])),
        (
            "ns.json",
            r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ns"}}"#.to_owned(),
        ),
        ("webhook.yaml", wildcard_webhook("Mutating")),
    ]
}

/// What a plan sends and omits, and in which steps.
fn substance(plan: &Value) -> [&Value; 3] {
    ["stages", "omitted", "steps"].map(|key| &plan[key])
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn each_object_is_planned_once_and_each_printed_command_gives_the_same_plan(
        files in subsequence(extras(), 0..9),
        flags in FLAGS.map(select),
        root in select(&["p", "my p", "a,b"][..]),
    ) {
        let (scratch, flags) = (Scratch::new(), flags.join(" "));
        scratch.write(&format!("{root}/a/policy.yaml"), policy());
        files.iter().for_each(|(path, text)| scratch.write(&format!("{root}/{path}"), text));
        // A few of these packages cannot be split as asked, which is not what is tested here.
        prop_assume!(scratch.run(&format!("gatefold plan '{root}' {flags}")).code == 0);
        let first = plan(&scratch, &format!("'{root}' {flags}"));
        let planned = names(sent(&first).into_iter().chain(omitted(&first)));
        for object in scratch.objects_by_file(root).into_values().flatten() {
            if object["apiVersion"].as_str().is_some_and(|version| !version.starts_with("kpt.dev")) {
                let name = object["metadata"]["name"].as_str().unwrap();
                prop_assert_eq!(planned.iter().filter(|found| **found == name).count(), 1, "{}", name);
            }
        }
        let mut printed = [strings(&first["commands"]), strings(&first["byHand"])].concat();
        printed.retain(|command| command.starts_with("gatefold "));
        let mut printed: Vec<_> = printed.into_iter().rev().map(str::to_owned).collect();
        while let Some(command) = printed.pop() {
            let (verb, arguments) = command["gatefold ".len()..].split_once(' ').unwrap();
            let again = plan(&scratch, arguments);
            prop_assert_eq!(substance(&again), substance(&first), "{}", command);
            if verb == "render" {
                let said = scratch.shell(&command).ok().stdout;
                let hints = hints(&said).into_iter().filter(|hint| said.contains("deploy with") && hint.starts_with("gatefold "));
                printed.extend(hints.map(str::to_owned));
            } else if verb == "apply" && !first["commands"].to_string().contains("kpt live init") {
                let said = scratch.shell(&format!("{command} --dry-run")).ok().stdout;
                let steps: Vec<_> = said.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit())).collect();
                let steps: Vec<_> = steps.iter().map(|line| line.split_once(". ").unwrap().1).collect();
                prop_assert_eq!(steps, strings(&first["steps"]));
            }
        }
    }
}
