//! What always holds, over seeded random packages in varied styles, read back by `serde_yaml`.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{
    DEPENDS_ON, Scratch, annotation, function, matches_restricted, objects, rules_match, seeded,
    strings,
};

const PATHS: [&str; 7] =
    ["a.yaml", "b.yml", "x/a.yaml", "x/y/c.yaml", "pre/a.yaml", "post/x/a.yaml", "governed/a.yaml"];
const FLAGS: [&str; 7] = [
    "",
    "--inventory per-stage",
    "--emit-crds",
    "--applier kubectl",
    "--applier argocd",
    "--applier config-sync",
    "--applier flux --flux-path p",
];

const SPLITTING: [&str; 3] = ["", "--applier kubectl", "--applier flux --flux-path p"];

#[derive(Clone, Debug)]
struct Document {
    path: &'static str,
    text: String,
}

fn styled(text: &str, style: u8, number: usize) -> String {
    let value = objects(text).remove(0);
    let text = match style {
        0 => format!("{value:#}\n"),
        1 => format!("{value}\n"),
        2 => serde_yaml::to_string(&value).unwrap(),
        3 => text.lines().map(|line| format!("  {line}\n")).collect(),
        4 => {
            text.replace("\nmetadata:\n", &format!("\nmetadata: &meta # note {number}m\n"))
                + "copy: *meta\n"
        }
        5 if !text.contains("annotations:") => text.replace(
            "\nmetadata:\n",
            "\nbase: &base {annotations: {team: a}}\nmetadata:\n  <<: *base\n",
        ),
        6 if !text.contains("annotations:") => text
            .replace("\nmetadata:\n", &format!("\nmetadata:\n  annotations: # note {number}e\n")),
        _ => text.to_owned(),
    };
    format!("# note {number}h é\n{text}# note {number}f\n")
}

/// Objects may depend on earlier ones that are no constraints, so the graph is always valid.
fn package() -> impl Strategy<Value = Vec<Document>> {
    let choices = (
        0..6_u8,
        0..8_u8,
        select(&PATHS[..]),
        prop::option::weighted(0.4, any::<prop::sample::Index>()),
    );
    let documents = prop::collection::vec(choices, 1..9).prop_map(|choices| {
        let mut targets = vec![edge_to("Labels")];
        let mut documents = vec![Document { path: "a.yaml", text: template("Labels") }];
        for (number, (kind, style, path, need)) in choices.into_iter().enumerate() {
            let name = format!("o{number}");
            let (mut text, target) = match kind {
                0 => (template(&name.to_uppercase()), Some(edge_to(&name))),
                1 => (object("v1", "Namespace", &name), Some(format!("/Namespace/{name}"))),
                2 => (config_map(&name), Some(format!("/ConfigMap/{name}"))),
                3 => (annotated(&constraint("Labels", &name), LOCAL), None),
                _ => (constraint("Labels", &name), None),
            };
            if let Some(need) = need {
                text = depending(&text, &targets[need.index(targets.len())]);
            }
            targets.extend(target);
            documents.push(Document { path, text: styled(&text, style, number) });
        }
        documents
    });
    documents.prop_shuffle()
}

fn on_disk(documents: &[Document], crlf: bool) -> Scratch {
    let scratch = Scratch::new();
    for path in PATHS {
        let texts: Vec<_> = documents
            .iter()
            .filter(|document| document.path == path)
            .map(|document| document.text.as_str())
            .collect();
        if !texts.is_empty() {
            scratch.write(path, stream(&texts).replace('\n', if crlf { "\r\n" } else { "\n" }));
        }
    }
    scratch
}

/// Each object by its name, with its file.
fn by_name(scratch: &Scratch) -> BTreeMap<String, (String, Value)> {
    let mut found = BTreeMap::new();
    for (path, objects) in scratch.objects_by_file(".") {
        for object in objects
            .into_iter()
            .filter(|object| object["kind"] != "Kptfile" && object["kind"] != "Kustomization")
        {
            let name = object["metadata"]["name"].as_str().unwrap().to_owned();
            assert!(
                found.insert(name, (path.clone(), object)).is_none(),
                "an object is duplicated"
            );
        }
    }
    found
}

fn without_our_annotations(mut object: Value) -> Value {
    let mut annotations =
        object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| key != DEPENDS_ON && !key.starts_with("argocd."));
    object["metadata"]["annotations"] = annotations.into();
    object
}

fn all_text(scratch: &Scratch) -> String {
    scratch.names(".").iter().map(|name| scratch.read(name)).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn render_loses_nothing_and_settles(documents in package(), flags in select(&FLAGS[..]), crlf: bool) {
        let scratch = on_disk(&documents, crlf);
        let (before, text) = (by_name(&scratch), all_text(&scratch));
        scratch.run(&format!("gatefold render . {flags}")).ok();
        let (mut after, files, new_text) = (by_name(&scratch), scratch.files("."), all_text(&scratch));
        after.retain(|_, (_, object)| annotation(object, "gatefold/generated").is_none());
        prop_assert!(before.keys().eq(after.keys()));
        for comment in text.lines().filter_map(|line| Some(&line[line.find("# note")?..])) {
            prop_assert_eq!(new_text.matches(comment).count(), 1, "{}", comment);
        }
        for ((old_path, old), (path, new)) in before.values().zip(after.values()) {
            prop_assert_eq!(without_our_annotations(old.clone()), without_our_annotations(new.clone()));
            let is_local = annotation(old, "config.kubernetes.io/local-config").is_some();
            prop_assert!(!is_local || (old_path, old) == (path, new));
            let written = documents.iter().find(|document| objects(&document.text)[0] == *old).unwrap();
            let written = written.text.replace('\n', if crlf { "\r\n" } else { "\n" });
            prop_assert!(old != new || scratch.read(path).contains(&written));
            for edge in annotation(new, DEPENDS_ON).filter(|_| !is_local).into_iter().flat_map(|edges| edges.split(',')) {
                let stage = |path: &str| path.split('/').next().unwrap().to_owned();
                let target = &after[edge.rsplit('/').next().unwrap()].0;
                if files.contains_key("pre/Kptfile") {
                    let rank = |path| ["pre", "post", "governed"].iter().position(|it| *it == stage(path)).unwrap();
                    prop_assert!(rank(target) == rank(path) || (rank(target) < rank(path) && !flags.contains("per-stage")));
                }
            }
        }
        scratch.run(&format!("gatefold check . {flags}")).ok();
        scratch.run(&format!("gatefold render . {flags}")).ok();
        prop_assert!(scratch.files(".") == files);
    }

    #[test]
    fn join_after_render_gives_back_the_objects_and_the_comments(documents in package(), flags in select(&SPLITTING[..]), crlf: bool) {
        let scratch = on_disk(&documents, crlf);
        let (before, text) = (by_name(&scratch), all_text(&scratch));
        scratch.run(&format!("gatefold render . {flags}")).ok();
        scratch.run("gatefold join .").ok();
        let (after, new_text) = (by_name(&scratch), all_text(&scratch));
        prop_assert!(before.keys().eq(after.keys()));
        for comment in text.lines().filter_map(|line| Some(&line[line.find("# note")?..])) {
            prop_assert_eq!(new_text.matches(comment).count(), 1, "{}", comment);
        }
        for ((old_path, old), (path, new)) in before.into_values().zip(after.into_values()) {
            prop_assert_eq!((old_path, annotation(&old, DEPENDS_ON)), (path, annotation(&new, DEPENDS_ON)));
            prop_assert_eq!(without_our_annotations(old), without_our_annotations(new));
        }
    }

    #[test]
    fn join_after_render_gives_back_every_byte_of_one_object_a_file(
        mut documents in package(),
        flags in select([&SPLITTING[..], &["--inventory per-stage"]].concat()),
        listing in 0..3_usize,
        crlf: bool,
    ) {
        documents.push(Document { path: "x/a.yaml", text: constraint("Labels", "last").trim_end().to_owned() });
        let (scratch, mut listed) = (Scratch::new(), [Vec::new(), vec!["x".to_owned()]]);
        let write = |path: &str, text: &str| scratch.write(path, text.replace('\n', if crlf { "\r\n" } else { "\n" }));
        for (number, Document { path, text }) in documents.iter().enumerate() {
            let path = path.replace('.', &format!("{number}."));
            write(&path, text);
            match path.strip_prefix("x/") {
                Some(inside) => listed[0].push(inside.to_owned()),
                None => listed[1].push(path),
            }
        }
        for (folder, entries) in ["x", "."].into_iter().zip(listed).take(listing) {
            let entries: String = entries.iter().map(|entry| format!("  - ./{entry} # {entry}\n")).collect();
            write(&format!("{folder}/kustomization.yml"), &format!("# the list\nresources:\n{entries}"));
        }
        let before = scratch.files(".");
        scratch.run(&format!("gatefold render . {flags}")).ok();
        scratch.run("gatefold join .").ok();
        let text = |files: BTreeMap<_, _>| Vec::from_iter(files.into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes))));
        prop_assert_eq!(text(scratch.files(".")), text(before));
    }

    #[test]
    fn the_order_of_the_items_does_not_matter(mut documents in package(), flags in select(&FLAGS[..])) {
        let mut render = || {
            documents.reverse();
            let items = documents.iter().map(|document| {
                let mut object = objects(&document.text).remove(0);
                object["metadata"]["annotations"]["internal.config.kubernetes.io/path"] = document.path.into();
                object
            });
            let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items.collect::<Value>()});
            let mut items = function(&serde_yaml::to_string(&list).unwrap(), flags).ok().objects();
            items.sort_by_key(|item| (item["kind"].to_string(), item["metadata"].to_string()));
            items
        };
        prop_assert_eq!(render(), render());
    }

    #[test]
    fn an_error_changes_nothing_and_says_where_and_what_to_do(mut documents in package(), flags in select(&FLAGS[..])) {
        documents.push(Document { path: "b.yml", text: constraint("Labels", "bad").replace("high", "3") });
        let scratch = on_disk(&documents, false);
        let before = scratch.files(".");
        scratch.run(&format!("gatefold render . {flags}")).exits(1);
        prop_assert!(scratch.files(".") == before);
        let report: Value = serde_json::from_str(&scratch.run(&format!("gatefold check . --format json {flags}")).exits(1).stdout).unwrap();
        for finding in report["findings"].as_array().unwrap() {
            prop_assert!(["rule", "severity", "help"].iter().all(|field| finding[field].as_str().is_some_and(|text| !text.is_empty())));
            let is_about_the_package = finding["rule"].as_str().unwrap().starts_with("flux") || finding["rule"] == "split";
            prop_assert!(finding["location"]["file"].is_string());
            prop_assert!(is_about_the_package || (finding["object"]["name"].is_string() && finding["location"]["line"].is_u64()));
        }
    }

    #[test]
    fn a_rewritten_webhook_matches_less_and_says_what(
        groups in subsequence(&["", "apps", "example.com", "certificates.k8s.io", "*"][..], 1..3),
        resources in subsequence(&["*", "*/*", "*/status", "pods", "pods/*", "nodes", "nodes/proxy", "deployments/scale", "mice", "widgets"][..], 1..4),
    ) {
        let input = stream(&[&webhook("Mutating", &json!(groups).to_string(), &json!(resources).to_string()), &crd("example.com", "Mouse", "mice")]);
        let run = function(&input, "").ok();
        let [old, new] = [&input, &run.stdout].map(|text| objects(text)[0]["webhooks"][0]["rules"].clone());
        prop_assert!(!matches_restricted(&new));
        prop_assert!(matches_restricted(&old) || run.stdout == input);
        for rule in new.as_array().unwrap() {
            for group in strings(&rule["apiGroups"]) {
                prop_assert!(strings(&rule["resources"]).iter().all(|entry| rules_match(&old, group, entry)), "{} is wider", rule);
            }
        }
        for (group, request) in [("", "pods"), ("", "pods/status"), ("apps", "deployments/scale"), ("example.com", "mice"), ("", "nodes"), ("", "persistentvolumes")] {
            let is_lost = rules_match(&old, group, request) && !rules_match(&new, group, request);
            prop_assert!(!is_lost || (["nodes", "persistentvolumes"].contains(&request) && run.stderr.contains(request)), "{} is lost", request);
        }
        prop_assert_eq!(function(&run.stdout, "").ok().stdout, run.stdout);
    }
}
