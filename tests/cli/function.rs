use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation, function, named};

fn pair() -> String {
    resource_list(&[&template("Labels"), &constraint("Labels", "owner")])
}

fn results(output: &str) -> Vec<Value> {
    serde_yaml::from_str::<Value>(output).unwrap()["results"].as_array().unwrap().clone()
}

fn with_config(config: &str) -> String {
    format!("{}functionConfig:\n  {}\n", pair(), config.replace('\n', "\n  "))
}

#[test]
fn every_wrapper_is_answered_in_kind_with_one_insertion() {
    let (template, constraint) = (template("Labels"), constraint("Labels", "owner"));
    let headers = ["v1", "v1beta1", "v1alpha1"]
        .map(|version| format!("apiVersion: config.kubernetes.io/{version}\nkind: ResourceList\n"));
    let lists = headers
        .iter()
        .map(String::as_str)
        .chain(["apiVersion: v1\nkind: List\n"])
        .map(|header| (list(header, &[&template, &constraint]), "  "));
    for (input, indent) in lists.chain([(policy(), "")]) {
        let added = format!(
            "name: owner\n{indent}  annotations:\n{indent}    {DEPENDS_ON}: {}\n",
            edge_to("Labels")
        );
        for dress in [
            |text: &str| text.to_owned(),
            |text: &str| format!("\u{feff}# é\n{text}").replace('\n', "\r\n"),
        ] {
            let output = function(&dress(&input), "").ok().stdout;
            let rest =
                output.strip_prefix(&dress(&input.replace("name: owner\n", &added))).unwrap();
            assert_eq!(rest.starts_with("results:"), input.contains("ResourceList"));
        }
    }
}

#[test]
fn json_stays_json() {
    let list: Value = serde_yaml::from_str(&resource_list(&[
        &at("t.yaml", &template("Labels")),
        &at("c.yaml", &constraint("Labels", "owner")),
    ]))
    .unwrap();
    for input in [list.to_string(), format!("{list:#}")] {
        let output: Value = serde_json::from_str(&function(&input, "").ok().stdout).unwrap();
        assert_eq!(annotation(&output["items"][1], DEPENDS_ON), Some(&*edge_to("Labels")));
        assert_eq!(output["items"][2]["kind"], "Kptfile");
        assert_eq!(output["results"][0]["severity"], "info");
    }
}

#[test]
fn a_result_names_its_object_field_file_and_rule() {
    let run = function(&resource_list(&[&at("a/c.yaml", &constraint("Labels", "owner"))]), "").ok();
    assert!(run.stderr.starts_with("warning[missing-template]: a/c.yaml: Labels/owner: "));
    let mut result = results(&run.stdout).remove(0);
    assert!(
        result["message"]
            .take()
            .as_str()
            .unwrap()
            .ends_with("installed elsewhere [missing-template]")
    );
    let reference = json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Labels", "name": "owner"});
    let expected = json!({"message": null, "severity": "warning", "resourceRef": reference, "field": {"path": "kind"}, "file": {"path": "a/c.yaml"}, "tags": {"rule": "missing-template"}});
    assert_eq!(result, expected);
}

#[test]
fn an_error_or_check_mode_returns_the_items_unchanged() {
    let broken = pair().replace("name: labels", "name: wrong");
    assert!(function(&broken, "").exits(1).stdout.starts_with(&broken));
    let checked = with_config("apiVersion: v1\nkind: ConfigMap\ndata: {mode: check}");
    assert!(function(&checked, "").exits(1).says("error[depends-on]").stdout.starts_with(&checked));
    function(&function(&pair(), "").ok().stdout, "--mode check").ok();
}

#[test]
fn configuration_comes_from_a_config_map_or_the_typed_object() {
    for config in [
        "apiVersion: v1\nkind: ConfigMap\ndata: {stage: post, ignore: 'deploy, cluster-scope', webhooks: off}",
        "apiVersion: fn.kpt.dev/v1alpha1\nkind: Gatefold\nspec: {stage: post, ignore: [deploy], split: true}",
    ] {
        let objects = function(&with_config(config), "").ok().never_says("deploy with").objects();
        assert_eq!((objects.len(), annotation(named(&objects, "owner"), DEPENDS_ON)), (1, None));
    }
}

#[test]
fn what_is_not_deployed_passes_through() {
    let local = annotated(&constraint("Labels", "local"), LOCAL);
    let input = stream(&[
        KPTFILE,
        INVENTORY,
        &template("Labels"),
        &local,
        "a: 1\n",
        "- a list\n",
        "kind: Nameless\n",
        "# a comment\n",
    ]);
    assert_eq!(function(&input, "").ok().stdout, input);
    assert_eq!(function("", "").ok().stdout, "");
}

#[test]
fn unusable_input_gets_a_line_a_cause_and_no_output() {
    let config = |data: &str| {
        with_config(&format!("apiVersion: v1\nkind: ConfigMap\ndata:\n  {data}")).into_bytes()
    };
    for (input, message) in [
        (b"a: 1\nb: [\n".to_vec(), "line 2, column 4: not valid YAML"),
        (b"a: 1\nb: \xff\n".to_vec(), "line 2, column 4: not valid UTF-8"),
        (b"\xff\xfea\0".to_vec(), "not UTF-8"),
        (b"a: 1\nb: 2\n'a': 3\n".to_vec(), "line 3, column 1: the key \"a\" is repeated"),
        (
            b"apiVersion: config.kubernetes.io/v2\nkind: ResourceList\n".to_vec(),
            "must be one of config.kubernetes.io/v1,",
        ),
        (
            resource_list(&[&at("../up.yaml", &config_map("a"))]).into_bytes(),
            "line 8, column 43: this path does not name a file inside",
        ),
        (
            config("splt: x"),
            "line 31, column 5: unknown key \"splt\"; the keys are mode, applier, split,",
        ),
        (
            config("webhooks: on"),
            "line 31, column 15: webhooks cannot be \"on\"; it takes one of autopilot, strict, off",
        ),
        (config("ignore: nope"), "it takes one of invalid-annotation,"),
        (config("applier: flux"), "needs fluxPath"),
        (config("{applier: argocd, emitCRDs: true}"), "emitCRDs works only with the applier kpt"),
        (with_config("apiVersion: v1\nkind: Secret").into_bytes(), "must be a v1 ConfigMap or"),
    ] {
        assert_eq!(Scratch::new().pipe(input, "gatefold").exits(2).says(message).stdout, "");
    }
}

#[test]
fn help_version_and_completions() {
    let scratch = Scratch::new();
    scratch.run("gatefold --help").ok().says("--emit-crds").says("Examples:");
    scratch.run("gatefold --version").ok().says(env!("CARGO_PKG_VERSION"));
    scratch.run("gatefold completions bash").ok().says("--webhook-resources");
    scratch.run("gatefold render").exits(2);
}
