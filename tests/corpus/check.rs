//! gatefold's own schemas against Gatekeeper's CRDs, and `check` on real packages.

use serde_json::{Value, json};

use crate::support::{Scratch, objects, repository};
use crate::{shared, texts};

/// The one field that an older Gatekeeper had and the newest has not.
const REMOVED: &str = "spec.insecureTLSSkipVerify";

/// Without what changes no verdict. The defaults of a template's `validation` differ by version.
fn essence(schema: &Value, name: &str) -> Value {
    let mut schema = schema.as_object().unwrap().clone();
    schema.retain(|keyword, value| {
        let is_by_version = keyword == "default" && ["validation", "legacySchema"].contains(&name);
        keyword != "description" && value != "atomic" && !is_by_version
    });
    for (keyword, value) in &mut schema {
        match keyword.as_str() {
            "items" | "additionalProperties" => *value = essence(value, ""),
            "properties" => value
                .as_object_mut()
                .unwrap()
                .iter_mut()
                .for_each(|(name, inner)| *inner = essence(inner, name)),
            "enum" | "required" => value.as_array_mut().unwrap().sort_by_key(Value::to_string),
            _ => {}
        }
    }
    schema.into()
}

fn fields(schema: &Value, at: &str) -> Vec<String> {
    let properties =
        schema.get("items").unwrap_or(schema)["properties"].as_object().into_iter().flatten();
    let below = properties.flat_map(|(name, inner)| fields(inner, &format!("{at}.{name}")));
    below.chain([at.to_owned()]).collect()
}

#[test]
fn our_schemas_are_those_of_the_newest_install_and_lack_no_field_of_an_older_one() {
    let ours = objects(
        &std::fs::read_to_string(repository().join("src/gatekeeper/schemas.yaml")).unwrap(),
    )
    .remove(0);
    let installs = texts("corpus/install");
    let newest = installs
        .iter()
        .map(|(name, _)| name.trim_end_matches(".yaml").trim_end_matches("-helm"))
        .max()
        .unwrap();
    for (name, text) in &installs {
        let mut crds = objects(text);
        crds.retain(|crd| {
            crd["kind"] == "CustomResourceDefinition"
                && crd["spec"]["group"] != "status.gatekeeper.sh"
        });
        for crd in &crds {
            let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
            let (own, versions) =
                (&ours["kinds"][kind], crd["spec"]["versions"].as_array().unwrap());
            for version in versions {
                let (theirs, place) = (
                    &version["schema"]["openAPIV3Schema"]["properties"]["spec"],
                    format!("{name}: {kind} {}", version["name"]),
                );
                assert!(own["versions"].as_array().unwrap().contains(&version["name"]), "{place}");
                let known = fields(&own["spec"], "spec");
                let mut unknown = fields(theirs, "spec");
                unknown.retain(|field| !known.contains(field) && field != REMOVED);
                assert_eq!(json!(unknown), json!([]), "{place}");
                if name.starts_with(newest) {
                    assert_eq!(essence(&own["spec"], ""), essence(theirs, ""), "{place}");
                    assert_eq!(
                        own["versions"].as_array().unwrap().len(),
                        versions.len(),
                        "{place}"
                    );
                }
            }
        }
        if name.starts_with(newest) && !crds.is_empty() {
            assert_eq!(crds.len(), ours["kinds"].as_object().unwrap().len(), "{name}");
        }
    }
}

#[test]
fn no_package_has_an_error_alone_or_beside_the_newest_crds() {
    let check = |scratch: &Scratch| {
        let run = scratch.run("gatefold check . --split=false --webhooks off --ignore depends-on,cluster-scope,kustomization-marker");
        run.ok().says(": 0 errors, 0 pending changes").never_says("not judged");
    };
    for package in ["library", "landing-zone"] {
        let scratch = Scratch::new();
        scratch.copy_in(&shared(&format!("corpus/{package}")), ".");
        check(&scratch);
        scratch.write(
            "install.yaml",
            std::fs::read(shared("corpus/install/gatekeeper-v3.23.0.yaml")).unwrap(),
        );
        check(&scratch);
    }
    for (name, text) in texts("corpus/install") {
        check(&Scratch::with(&[(&name, &text)]));
    }
}

#[test]
fn the_library_is_told_once_of_its_unsynced_kinds_and_once_of_kube_system() {
    let scratch = Scratch::new();
    scratch.copy_in(&shared("corpus/library"), ".");
    let run = scratch.run("gatefold check . --split=false --ignore depends-on");
    run.ok().says("warning[inventory-sync]").says("warning[lock-out]").says(", 2 warnings");
}
