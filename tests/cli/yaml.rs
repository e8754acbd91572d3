//! The YAML that kubectl reads and a strict parser does not. `tests/e2e/yaml.rs` asks kubectl itself.

use serde_json::Value;

use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation, function, lenient};

/// The constraint `owner` as gatefold edits it.
fn linked() -> String {
    let edge = format!("name: owner\n  annotations:\n    {DEPENDS_ON}: {}\n", edge_to("Labels"));
    constraint("Labels", "owner").replace("name: owner\n", &edge)
}

#[test]
fn a_value_is_read_as_kubectl_reads_it_and_its_bytes_are_kept() {
    for (text, expected) in lenient::values() {
        let holder = config_map("a") + text;
        let input = stream(&[&holder, &policy(), &holder.replace("name: a", "name: b")]);
        let output = input.replace(&constraint("Labels", "owner"), &linked());
        for newline in ["\n", "\r\n"] {
            let run = function(&input.replace('\n', newline), "").ok();
            assert_eq!(run.stdout, output.replace('\n', newline));
        }
        // An item that needs an anchor from outside is written anew, which shows how it was read.
        let item = holder.replace("kind: ConfigMap", "kind: *kind").replace('\n', "\n  ");
        let list = format!("apiVersion: v1\nkind: List\nx: &kind ConfigMap\nitems:\n- {item}\n");
        let scratch = Scratch::with(&[("a.yaml", &list)]);
        assert_eq!(scratch.run("gatefold render a.yaml -o -").ok().objects()[0]["value"], expected);
    }
}

#[test]
fn a_separator_is_kept_between_documents_and_leaves_no_trace_at_the_top_of_a_file() {
    for separator in lenient::SEPARATORS {
        let input = template("Labels") + separator + &constraint("Labels", "owner");
        assert_eq!(function(&input, "").ok().stdout, template("Labels") + separator + &linked());
        let scratch = Scratch::with(&[("a.yaml", &input)]);
        scratch.run("gatefold render .").ok();
        let comment = separator.replace("---\n", "").replace("---", "").replace('\u{feff}', "");
        assert_eq!(scratch.read("post/a.yaml"), comment + &linked());
        assert_eq!(scratch.read("pre/a.yaml"), template("Labels"));
    }
}

#[test]
fn positions_stay_true_after_each_of_them() {
    let lines = lenient::values().into_iter().map(|(text, _)| config_map("a") + text + "---\n");
    for before in lines.chain(lenient::SEPARATORS.map(|line| config_map("a") + line)) {
        let scratch = Scratch::with(&[(
            "a.yaml",
            &format!("{before}kind: Pod\napiVersion: v1\nmetadata: {{name: p}}\n"),
        )]);
        let line = before.matches('\n').count() + 1;
        scratch
            .run("gatefold check . --forbid-kinds Pod")
            .exits(1)
            .says(&format!("a.yaml:{line}:7\n"));
    }
}

#[test]
fn concatenated_json_stays_concatenated_json() {
    let values = |text: &str| -> Vec<Value> {
        serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
    };
    let objects = crate::support::objects(&stream(&[&policy(), &config_map("a")]));
    for between in ["\n", "", " "] {
        let input: String = objects.iter().map(|object| format!("{object:#}{between}")).collect();
        assert_eq!(function(&input, "--ignore depends-on").ok().stdout, input);
        let output = values(&function(&input, "--emit-crds").ok().stdout);
        assert_eq!(
            (output.len(), annotation(&output[2], DEPENDS_ON)),
            (4, Some(&*edge_to("Labels")))
        );
        let scratch = Scratch::with(&[("a.json", &input)]);
        scratch.run("gatefold render .").ok();
        assert_eq!(
            ["pre/a.json", "post/a.json"].map(|file| values(&scratch.read(file)).len()),
            [1, 2]
        );
    }
}

#[test]
fn a_list_is_known_by_its_items() {
    let input = list(
        "apiVersion: v1\nkind: list\n",
        &[&template("Labels"), &constraint("Labels", "owner")],
    );
    assert_eq!(
        annotation(&function(&input, "").ok().objects()[1], DEPENDS_ON),
        Some(&*edge_to("Labels"))
    );
}

#[test]
fn what_is_still_refused_is_told_its_true_cause() {
    for (text, message) in [
        ("a: \"it\\'s\"\n", "line 1, column 4: not valid YAML: \\' is no escape"),
        ("a: &x b\n*x: d\n", "line 2, column 1: not valid YAML: an alias that is used as a key"),
        ("a:\n  b:\n  |\n    x\n", "line 3, column 3: not valid YAML: this block scalar's header"),
        ("a:\n\tb: 1\n", "line 2, column 2: not valid YAML: tabs"),
        ("a: [b]\nc:\n\td: 1\n", "line 3, column 2: not valid YAML: tabs"),
        ("a: 1\n\u{feff}b: 2\n", "line 2, column 1: not valid YAML: a BOM"),
        ("a: [-]\n---\nb: [-, \n", "line 3, column 4: not valid YAML"),
        ("{\"a\": 1}\n{\"b\": ", "line 2, column 1: not valid YAML"),
    ] {
        function(text, "").exits(2).says(message);
    }
}

#[test]
fn thousands_of_them_take_linear_time() {
    let objects: Vec<_> =
        (0..8000).map(|at| config_map(&format!("m{at}")) + "args: [a, -]\nb: '[-]'\n").collect();
    let objects: Vec<_> = objects.iter().map(String::as_str).collect();
    for input in [resource_list(&objects), objects.join("c: \"d\"#e\n---#f\n\u{feff}")] {
        let scratch = Scratch::with(&[("input", &input)]);
        assert!(scratch.shell("ulimit -t 30; gatefold < input").ok().stdout.starts_with(&input));
    }
}

#[test]
fn a_dash_for_the_output_folder_gives_one_stream_of_what_is_deployed() {
    let scratch = Scratch::with(&[
        ("p/Kptfile", KPTFILE),
        ("p/a.yaml", &format!("# first\n{}", constraint("Labels", "owner"))),
        ("p/b.json", r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n"}}"#),
        ("p/local.yaml", &annotated(&config_map("local"), LOCAL)),
        ("p/t.yaml", template("Labels").trim_end()),
    ]);
    let before = scratch.files(".");
    let run =
        scratch.run("gatefold render p -o -").ok().says("omit ConfigMap/local in p/local.yaml");
    let names: Vec<_> =
        run.objects().iter().map(|object| object["metadata"]["name"].clone()).collect();
    assert_eq!(names, ["n", "labels", "owner"]);
    assert_eq!(run.objects()[1], scratch.object("p/t.yaml"));
    assert!(run.stdout.ends_with(&format!("---\n# first\n{}", linked())));
    assert_eq!(scratch.run("gatefold render p -o - --stage pre").ok().objects().len(), 2);
    assert_eq!(scratch.pipe(policy(), "gatefold render - -o -").ok().objects().len(), 2);
    assert!(scratch.files(".") == before && !scratch.path("-").exists());
}

#[test]
fn an_annotation_counts_however_its_key_is_spelled() {
    let key = "config.kubernetes.io/local-config";
    for annotations in [
        format!("{{'{key}': 'true'}}"),
        format!("{{\"{}\": 'true'}}", key.replace('/', "\\x2f")),
        "{*key : 'true'}".to_owned(),
        "{<<: *local, team: a}".to_owned(),
        "*local".to_owned(),
    ] {
        let local = format!(
            "apiVersion: v1\nkind: ConfigMap\ndata: &local {{&key {key}: 'true'}}\n\
             metadata: {{name: local, annotations: {annotations}}}\n"
        );
        let scratch = Scratch::with(&[("p/local.yaml", &local), ("p/policy.yaml", &policy())]);
        scratch.run("gatefold render p -o -").ok().says("omit ConfigMap/local");
    }
}
