use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::manifests::*;
use crate::support::{Scratch, generate, objects};

fn package() -> Scratch {
    Scratch::with(&[
        ("p/t.yaml", &template("Labels")),
        ("p/c.yaml", &constraint("Labels", "owner")),
    ])
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(unit).collect()
}

#[test]
fn a_file_keeps_the_form_that_it_was_saved_in() {
    let clean = package();
    clean.run("gatefold render p").ok();
    let forms: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| format!("---\n---\n# only a comment\n---\n{text}---\n").into(),
        |text| format!("%YAML 1.1\n---\n{text}...\n# after\n").into(),
        |text| text.trim_end().into(),
    ];
    for form in forms {
        let scratch = Scratch::new();
        scratch.write("é t.yml", form(&template("Labels")));
        scratch.write("my règle.yaml", form(&constraint("Labels", "owner")));
        fs::set_permissions(scratch.path("é t.yml"), Permissions::from_mode(0o640)).unwrap();
        scratch.run("gatefold render .").ok();
        assert_eq!(scratch.files("pre")["é t.yml"], form(&template("Labels")));
        assert_eq!(scratch.files("post")["my règle.yaml"], form(&clean.read("p/post/c.yaml")));
        assert_eq!(
            fs::metadata(scratch.path("pre/é t.yml")).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[test]
fn a_list_and_json_are_split_too() {
    let yaml = list(
        "apiVersion: v1\nkind: List\n",
        &[&template("Labels"), &constraint("Labels", "owner")],
    );
    let json = format!("{:#}", serde_yaml::from_str::<serde_json::Value>(&yaml).unwrap());
    let clean = package();
    clean.run("gatefold render p").ok();
    for (name, text) in [("all.yaml", &yaml), ("all.json", &json)] {
        let scratch = Scratch::with(&[(name, text)]);
        scratch.run("gatefold render .").ok();
        assert_eq!(objects(&scratch.read(&format!("pre/{name}"))), [clean.object("p/pre/t.yaml")]);
        assert_eq!(
            objects(&scratch.read(&format!("post/{name}"))),
            [clean.object("p/post/c.yaml")]
        );
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&scratch.read(&format!("post/{name}")))
                .is_ok(),
            name == "all.json"
        );
    }
}

#[test]
fn a_stream_becomes_one_file_per_object() {
    let odd = object("v1", "ConfigMap", "'../../Up: there'") + "  namespace: a\n";
    let items = [template("Labels"), constraint("Labels", "owner"), odd];
    let items = items.each_ref().map(String::as_str);
    for input in [
        format!("---\n# Source: chart\n---\n{}", stream(&items)),
        list("# Source: chart\napiVersion: v1\nkind: List\n", &items),
    ] {
        let scratch = Scratch::new();
        scratch.pipe(utf16(&input, u16::to_le_bytes), "gatefold render - -o out").ok();
        assert_eq!(
            scratch.names("out/post"),
            ["Kptfile", "configmap-a-..-..-up--there.yaml", "labels-owner.yaml"]
        );
        let first = scratch.read("out/pre/constrainttemplate-labels.yaml");
        assert!(first.contains("# Source: chart\n") && first.ends_with(&template("Labels")));
        scratch.pipe("", "gatefold render - -o out").exits(2).says("holds no objects");
        scratch.run("gatefold check out").ok();
    }
    assert_eq!(Scratch::new().pipe(policy(), "gatefold render -").ok().objects().len(), 2);
}

#[test]
fn a_single_file_is_split_only_into_an_output_folder() {
    let scratch = Scratch::with(&[("policy.yaml", &policy())]);
    scratch.run("gatefold render policy.yaml").ok();
    scratch.run("gatefold check policy.yaml").ok();
    scratch.run("gatefold render policy.yaml -o out").ok();
    assert_eq!(
        scratch.names("."),
        [
            "out/.gatefold-output",
            "out/post/Kptfile",
            "out/post/policy.yaml",
            "out/pre/Kptfile",
            "out/pre/policy.yaml",
            "policy.yaml"
        ]
    );
}

#[test]
fn other_files_are_left_alone_and_carried_along() {
    let scratch = package();
    let others = [
        (".krmignore", "samples/*\n"),
        ("a/samples/s.yaml", &*policy()),
        ("values.yaml", "a: 1\na: 2\n"),
        ("tasks.json", "// x\n{\"kind\": \"build\"}"),
        ("notes.md", "hi"),
    ];
    others.iter().for_each(|(path, text)| scratch.write(&format!("p/{path}"), text));
    scratch.write("p/.git/x.yaml", policy());
    let source = scratch.files("p");
    for _ in 0..2 {
        scratch.run("gatefold render p -o p/out").ok();
    }
    assert!(others.iter().all(|(path, text)| scratch.read(&format!("p/out/{path}")) == *text));
    assert_eq!(scratch.names("p/out").len(), others.len() + 5);
    assert!(source.iter().all(|(path, bytes)| scratch.files("p")[path] == *bytes));
}

#[test]
fn an_output_folder_loses_what_is_stale_and_nothing_else() {
    let scratch = package();
    scratch.write("p/old/a.yaml", config_map("a"));
    scratch.run("gatefold render p -o out").ok();
    scratch.write("out/post/mine.yaml", config_map("mine"));
    scratch.remove("p/old/a.yaml");
    scratch.run("gatefold render p -o out").ok();
    assert_eq!(scratch.names("out/post"), ["Kptfile", "c.yaml", "mine.yaml"]);
    scratch.write("p/mine.yaml", config_map("theirs"));
    scratch.run("gatefold render p -o out").exits(2).says("gatefold did not write it");
    scratch.shell("rm p/mine.yaml; mv p/c.yaml p/d.yaml; echo '# edited' >> out/post/c.yaml").ok();
    scratch.run("gatefold render p -o out").exits(2).says("was edited");
}

#[test]
fn nothing_is_written_outside_the_target() {
    let scratch = package();
    scratch.write("elsewhere/keep.yaml", "kept");
    symlink(scratch.path("elsewhere"), scratch.path("p/post")).unwrap();
    let before = scratch.files(".");
    scratch.run("gatefold render p").exits(2).says("symbolic link");
    assert!(scratch.files(".") == before);
    scratch.remove("p/post");
    let sum = crc32fast::hash(b"kept");
    scratch.write(
        "out/.gatefold-output",
        format!(r#"{{"version": "1", "files": {{"../elsewhere/keep.yaml": {sum}}}}}"#),
    );
    scratch.run("gatefold render p -o out").exits(2).says("leaves its folder");
    scratch.write("p/.gatefold-journal/journal", format!(r#"{{"version": "1", "steps": [{{"path": "../elsewhere/keep.yaml", "remove": true, "old": {sum}}}]}}"#));
    scratch.run("gatefold render p").exits(2).says("leaves its folder");
    assert_eq!(scratch.read("elsewhere/keep.yaml"), "kept");
}

#[test]
fn diff_shows_moves_and_writes_nothing() {
    let scratch = package();
    let before = scratch.files(".");
    insta::assert_snapshot!(scratch.run("gatefold render p --diff").ok().stdout);
    assert!(scratch.files(".") == before);
}

#[test]
fn flags_win_over_the_config_file_and_that_over_the_kptfile() {
    let scratch = package();
    let is_split = |flags: &str| {
        scratch.run(&format!("gatefold render p --diff {flags}")).ok().stdout.contains("pre/t.yaml")
    };
    scratch.write("p/Kptfile", format!("{KPTFILE}pipeline:\n  mutators:\n    - image: example/gatefold:v1\n      configMap: {{split: \"false\"}}\n"));
    assert!(!is_split("") && !is_split("--normalize") && is_split("--split"));
    scratch.write("p/config.yaml", config_map("config") + "data: {split: \"true\"}\n");
    assert!(
        is_split("--config p/config.yaml") && !is_split("--config p/config.yaml --split=false")
    );
    scratch.replace("p/Kptfile", "configMap: {split: \"false\"}", "configPath: config.yaml");
    scratch.run("gatefold render p").ok();
    assert!(scratch.path("p/config.yaml").exists() && scratch.path("p/pre/t.yaml").exists());
}

#[test]
fn an_unrendered_helm_template_is_named_as_such() {
    for text in [
        "{{- if .Values.on }}\nkind: Pod\n{{- end }}\n".to_owned(),
        config_map("{{ .Release.Name }}"),
        config_map("web-{{ .Release.Name }}"),
    ] {
        Scratch::with(&[("a.yaml", &text)])
            .run("gatefold render .")
            .exits(2)
            .says("a.yaml: line")
            .says("unrendered Helm template");
    }
    Scratch::with(&[("a.yaml", &(config_map("alerts") + "data: {text: '{{ $value }}'}\n"))])
        .run("gatefold check .")
        .ok();
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::with(&[("big.yaml", &generate::pairs(200))]);
    let run = scratch.shell("(gatefold < big.yaml; echo $? >&2) | head -c 1").ok();
    assert_eq!(run.stderr, "0\n");
}

#[test]
fn flags_in_the_kptfiles_step_count_too() {
    let scratch = package();
    scratch.write("p/Kptfile", format!("{KPTFILE}pipeline:\n  mutators:\n    - exec: ./bin/gatefold --split=false --ignore depends-on\n"));
    scratch.run("gatefold check p").ok();
}

#[test]
fn braces_in_data_do_not_hide_the_real_cause() {
    let text = config_map("a") + "data:\n  alert: |\n    {{ define \"x\" }}\n  alert: again\n";
    Scratch::with(&[("a.yaml", &text)])
        .run("gatefold check .")
        .exits(2)
        .says("line 8, column 3: the key \"alert\" is repeated");
}

#[test]
fn overwriting_an_edit_in_the_output_folder_is_said() {
    let scratch = package();
    scratch
        .shell("gatefold render p -o out; echo '# mine' >> out/pre/t.yaml")
        .ok()
        .never_says("overwritten");
    scratch.run("gatefold render p -o out").ok().says("pre/t.yaml was edited in the output folder");
}
