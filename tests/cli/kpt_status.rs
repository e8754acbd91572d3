//! Current kpt stores a function's results in the Kptfile. `render` here is a stand-in for it, written
//! from its source.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{annotation, function, objects};

const PATH: &str = "internal.config.kubernetes.io/path";

fn package(files: &[(&str, &str)]) -> Vec<Value> {
    let items = files.iter().flat_map(|(path, text)| {
        objects(text).into_iter().map(move |mut object| {
            let annotations = &mut object["metadata"]["annotations"];
            annotations[PATH] = json!(path);
            annotations["internal.config.kubernetes.io/package-path"] = json!("/p");
            object
        })
    });
    items.collect()
}

/// Returns the status that it has stored.
fn render(items: &mut Vec<Value>, flags: &str) -> String {
    items.sort_by_key(|item| annotation(item, PATH).unwrap().to_owned());
    let list =
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items});
    let run = function(&list.to_string(), flags).ok();
    let answer: Value = serde_json::from_str(&run.stdout).unwrap();
    *items = run.objects();
    let step = json!({"stderr": run.stderr, "results": answer["results"]});
    let kptfile = items.iter_mut().find(|item| annotation(item, PATH) == Some("Kptfile")).unwrap();
    kptfile["status"] = json!({"renderStatus": {"mutationSteps": [step]}});
    kptfile["status"].to_string()
}

#[test]
fn a_second_render_stores_the_same_status_and_no_warning_is_lost() {
    for (flags, said_once) in [
        ("", "follows an upstream"),
        ("--applier kubectl", "follows an upstream"),
        ("--applier flux --flux-path p", "can make it delete live policy"),
        ("--applier argocd", ""),
        ("--applier config-sync", ""),
        ("--emit-crds", ""),
    ] {
        let mut items = package(&[
            ("Kptfile", &kptfile_at("abc")),
            ("a.yaml", &constraint("Elsewhere", "a")),
            ("m.yaml", &policy()),
            ("n.yaml", &wildcard_webhook("Mutating")),
            ("z.yaml", &mutator("z", "", "Node")),
        ]);
        let first = render(&mut items, flags);
        for said in [said_once, "missing-template", "webhook-coverage", "deploy with"] {
            assert!(first.contains(said), "{flags}: {first}");
        }
        assert_eq!(render(&mut items, flags), first);
        assert_eq!(render(&mut items, flags), first);

        items.extend(package(&[("new.yaml", &constraint("Labels", "new"))]));
        let changed = render(&mut items, flags);
        assert!(!changed.contains("at the last change"), "{changed}");
        assert_eq!(render(&mut items, flags), changed);
    }
}

#[test]
fn a_top_down_render_says_that_a_nested_pipeline_has_yet_to_run() {
    let nested = format!("{KPTFILE}pipeline: {{mutators: [{{exec: set}}]}}\n");
    for is_top_down in [true, false] {
        let root = annotated(KPTFILE, &format!("kpt.dev/bfs-rendering: '{is_top_down}'"));
        let mut items =
            package(&[("Kptfile", &root), ("team/Kptfile", &nested), ("team/p.yaml", &policy())]);
        assert_eq!(render(&mut items, "").contains("once more before you deploy"), is_top_down);
    }
}
