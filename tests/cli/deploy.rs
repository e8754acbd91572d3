//! `apply` and `wait` against a shell script that stands in for kubectl. `tests/e2e` has the real one.

use crate::support::Scratch;
use crate::support::manifests::*;

const STAND_IN: &str = r#"echo "$*" >> calls
case "$1 $2" in
  "config "*) echo staging ;;
  "get custom"*) echo '{"items": [{"metadata": {"name": "labels.constraints.gatekeeper.sh"}, "status": {"conditions": [{"type": "Established", "status": "True"}]}}]}' ;;
  "get constraintt"*) echo '{"items": [{"metadata": {"name": "labels", "generation": 1}, "status": {"created": true, "byPod": [{"observedGeneration": 1}]}}]}' ;;
  "get "*) echo "{\"items\": [{\"kind\": \"Labels\", \"metadata\": {\"name\": \"owner\"}, \"status\": {\"byPod\": [{\"id\": \"pod\", \"enforced\": ${ENFORCED:-true}}]}}]}" ;;
  *) cat >> sent; if [ -f fail-once ]; then cat fail-once >&2; rm fail-once; exit 1; fi ;;
esac"#;

fn package() -> Scratch {
    let suite = "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests: [{cases: [{object: fixture.yaml}]}]\n";
    let mut scratch = Scratch::with(&[
        ("p/policy.yaml", &policy()),
        (
            "p/rest.yaml",
            &stream(&[&annotated(&config_map("local"), LOCAL), &object("v1", "Namespace", "team")]),
        ),
        ("p/suite.yaml", suite),
        ("p/fixture.yaml", &config_map("fixture")),
    ]);
    scratch.write_program("bin/kubectl", STAND_IN);
    scratch.put_first_on_path(&scratch.path("bin"));
    scratch
}

#[test]
fn it_sends_only_what_is_deployed_in_order_and_passes_flags_as_words() {
    let scratch = package();
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    scratch
        .run("gatefold apply p --with kubectl --kubeconfig '$(x) y'")
        .ok()
        .says("context: staging");
    let sent = crate::support::objects(&scratch.read("sent"));
    assert_eq!(
        sent.iter().map(|object| &object["metadata"]["name"]).collect::<Vec<_>>(),
        ["labels", "owner", "team"]
    );
    insta::assert_snapshot!(scratch.read("calls"));
}

#[test]
fn it_retries_only_what_passes() {
    let scratch = package();
    scratch.write(
        "fail-once",
        "Error from server (InternalError): failed calling webhook \"w\": no endpoints available\n",
    );
    scratch.run("gatefold apply p").ok().says("a webhook is not answering yet; trying again");
    scratch.write(
        "fail-once",
        "Error from server (Forbidden): admission webhook \"w\" denied the request: \u{1b}[2J\n",
    );
    scratch
        .run("gatefold apply p")
        .exits(1)
        .says("denied the request: \\u{1b}[2J")
        .never_says("trying again");
}

#[test]
fn it_succeeds_only_once_the_constraints_are_enforced() {
    package()
        .run("env ENFORCED=false gatefold apply p --timeout 1s")
        .exits(1)
        .says("Labels/owner: pod has not taken in");
}

#[test]
fn it_applies_nothing_after_an_error_or_in_a_dry_run() {
    let scratch = package();
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    insta::assert_snapshot!(
        scratch.run("gatefold apply p --dry-run --context 'my cluster'").ok().stdout
    );
    scratch.run("gatefold apply p --forbid-kinds Namespace").exits(1).says("nothing was applied");
    scratch.run("gatefold apply p --mode check").exits(2).says("use --dry-run");
    scratch.remove("p/resourcegroup.yaml");
    scratch.run("gatefold apply p --with kpt").exits(2).says("kpt live init");
    scratch.write("p/kustomization.yaml", "resources: [policy.yaml]\nnamePrefix: a-\n");
    scratch
        .run("gatefold apply p --split=false")
        .exits(2)
        .says("kustomize build | gatefold apply -");
    assert!(!scratch.path("calls").exists());
}

#[test]
fn a_missing_tool_is_named_before_anything_is_applied() {
    let (scratch, gatefold) = (package(), crate::support::GATEFOLD);
    scratch
        .run(&format!("env PATH=nowhere '{gatefold}' wait p"))
        .exits(1)
        .says("cannot run kubectl");
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    scratch.run(&format!("env PATH=bin '{gatefold}' apply p")).exits(1).says("cannot run kpt");
    assert!(!scratch.read("calls").contains("apply"));
}

#[test]
fn kpt_is_not_given_a_set_that_would_prune_by_accident() {
    let refuses = |files: &[(&str, &str)], flags: &str, message: &str| {
        let scratch = package();
        scratch.write("p/resourcegroup.yaml", INVENTORY);
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch.run(&format!("gatefold apply p --dry-run {flags}")).exits(2).says(message);
    };
    refuses(&[], "--stage post --inventory shared", "kpt would prune the other half");
    refuses(
        &[("p/typo.yaml", &config_map("a").replace("kind:", "Kind:"))],
        "",
        "typo.yaml: line 1, column 1: this object lacks",
    );
    refuses(
        &[("p/n/Kptfile", KPTFILE), ("p/n/.krmignore", "a.yaml"), ("p/n/a.yaml", &config_map("a"))],
        "",
        "hidden by a nested .krmignore",
    );
    refuses(
        &[("p/kustomization.yaml", "resources: [policy.yaml, gone.yaml]")],
        "--with kubectl",
        "needs building (gone.yaml)",
    );
}

#[test]
fn an_object_that_kpt_skips_is_a_failure_even_if_a_helper_keeps_the_pipe_open() {
    let scratch = package();
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    scratch.write_program("bin/kpt", "[ $1 = version ] && exit; cat > /dev/null; sleep 6 > /dev/null & echo 'labels/owner apply skipped: inventory policy'");
    scratch
        .run("gatefold apply p --timeout 1s")
        .exits(1)
        .says("kpt failed:\n  labels/owner apply skipped");
}

#[test]
fn a_live_function_config_stays_in_the_set_of_its_own_inventory() {
    let scratch = Scratch::with(&[("p/post/resourcegroup.yaml", INVENTORY)]);
    package_with_setters("p/team", "set").iter().for_each(|(path, text)| scratch.write(path, text));
    scratch.write("p/team/setters.yaml", config_map("setters"));
    scratch.run("gatefold apply p --dry-run --context x").ok().says("apply post (2 objects)");
}
