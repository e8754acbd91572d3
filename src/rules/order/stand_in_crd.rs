//! kpt checks that every kind exists before it orders anything. A CRD in the package satisfies it.

use serde_json::{Value, json};

use crate::config::Stage;
use crate::config::marks::{self, Generated};
use crate::finding::Findings;
use crate::gatekeeper::{self, CONSTRAINTS, Class, Template};
use crate::krm::{Change, GroupKind, ObjectId, RelPath, annotations};
use crate::rules::Context;
use crate::yaml::{Edit, Path};

/// Deleting the CRD would delete every constraint of its kind.
const ON_REMOVE: &str = "cli-utils.sigs.k8s.io/on-remove";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let graph = &cx.graph;
    let folder = if cx.layout.is_split { Stage::Pre.folder() } else { RelPath::default() }
        .child("stand-in-crds");
    let mut names = cx.layout.names.clone();
    for (kind, template) in graph.template_kinds() {
        let name = gatekeeper::crd_name(kind);
        match graph.find(ObjectId { group_kind: GroupKind::CRD, namespace: None, name: &name }) {
            None if cx.config.stage == Some(Stage::Post) => {}
            None => {
                let create =
                    Change::create(names.claim(folder.named_after(kind, "yaml")), stand_in(kind));
                out.fix(
                    (template, Path::of(&Template::KIND_FIELD)),
                    format!("add the stand-in CRD {name}"),
                    vec![create],
                );
            }
            Some(crd) if Generated::of(&cx.package[crd]) != Some(Generated::StandInCrd) => {}
            Some(crd) => {
                let (object, field) = (&cx.package[crd], annotations::path(ON_REMOVE));
                if object.annotation(ON_REMOVE) != Some("keep") {
                    out.edit(
                        crd,
                        field.clone(),
                        "protect this stand-in CRD from pruning",
                        [Edit::set(field, "keep")],
                    );
                }
                if object.node.text_at(&["spec", "names", "kind"]) != Some(kind) {
                    let field = Path::of(&["spec", "names"]);
                    out.edit(
                        crd,
                        field.clone(),
                        format!("follow the template's kind, {kind}"),
                        [Edit::set(field, crd_names(kind))],
                    );
                }
            }
        }
    }
    for (crd, _) in graph.of_class(Class::Crd).filter(|(crd, _)| graph.is_orphan_stand_in(*crd)) {
        let mut changes = vec![Change::Delete(crd)];
        let file =
            cx.package[crd].file.as_ref().filter(|file| cx.package.objects_in(file).len() == 1);
        for kustomization in graph.kustomizations.iter().filter(|_| file.is_some()) {
            let entries =
                kustomization.entries.iter().filter(|entry| entry.target.as_ref() == file);
            changes.extend(entries.map(|entry| {
                Change::Edit(kustomization.object, Edit::remove(entry.field.clone()))
            }));
        }
        out.fix(crd, "remove this stand-in CRD: its template is gone", changes);
    }
}

fn crd_names(kind: &str) -> Value {
    let lower = kind.to_lowercase();
    json!({"kind": kind, "listKind": format!("{kind}List"), "plural": lower, "singular": lower})
}

fn stand_in(kind: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": GroupKind::CRD.kind,
        "metadata": {
            "name": gatekeeper::crd_name(kind),
            "annotations": {ON_REMOVE: "keep", marks::GENERATED: Generated::StandInCrd.value()},
        },
        "spec": {
            "group": CONSTRAINTS,
            "names": crd_names(kind),
            "scope": "Cluster",
            "versions": [{
                "name": "v1beta1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
