//! A Flux Kustomization for each stage, which depends on that of the stage before.
//! A later run updates only what follows from the package, so the user's other edits stay.

use serde_json::{Value, json};

use super::flux_health::{self, Gate};
use crate::config::marks::{self, Generated};
use crate::config::{FluxSourceKind, Stage};
use crate::finding::{Findings, Place};
use crate::krm::{Change, Object, ObjectIx, RelPath};
use crate::rules::Context;
use crate::yaml::{Edit, Patch, Path};

const DEFAULT_NAME: &str = "flux-system";
/// Flux puts the name in a label.
const LONGEST_NAME: usize = 63;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let Some(file) = &cx.layout.flux_file else { return };
    let all = [Stage::Pre, Stage::Post, Stage::Governed];
    match all.map(|stage| cx.graph.flux_kustomization(stage)) {
        [None, None, None] => {
            let create = |stage| Change::create(file.clone(), kustomization(cx, stage));
            let changes = cx.graph.stages.iter().map(create).collect();
            out.fix(Place::File(file.clone()), "add a Flux Kustomization for each stage", changes);
        }
        [Some(_), Some((_, post)), _] => {
            for stage in cx.graph.stages.iter() {
                match cx.graph.flux_kustomization(stage) {
                    Some(found) => update(cx, found, stage, out),
                    None => out.fix(
                        Place::File(file.clone()),
                        format!("add a Flux Kustomization for {stage}/"),
                        vec![Change::create(file.clone(), governed_after(cx, post))],
                    ),
                }
            }
        }
        [Some((ix, _)), ..] | [_, Some((ix, _)), _] | [.., Some((ix, _))] => {
            let help = "restore it, or remove the rest too and gatefold will write them anew";
            out.error(ix, "the Flux Kustomization of another stage is missing", help);
        }
    }
}

/// Made of the whole path, so that two packages in one repository get different names.
fn first_name(cx: &Context<'_>, stage: Stage) -> String {
    let path = cx.config.flux_path.as_ref().map_or("", RelPath::as_str).to_ascii_lowercase();
    let words: Vec<_> =
        path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let prefix = if words.is_empty() { "policy".to_owned() } else { words.join("-") };
    // Those of `pre` and `post` start alike.
    let room = LONGEST_NAME - format!("-{}", stage.max(Stage::Post)).len();
    format!("{}-{stage}", prefix[prefix.len().saturating_sub(room)..].trim_start_matches('-'))
}

fn name(cx: &Context<'_>, stage: Stage) -> String {
    let found = cx.graph.flux_kustomization(stage);
    found.map_or_else(|| first_name(cx, stage), |(_, object)| object.name.to_owned())
}

fn path(cx: &Context<'_>, stage: Stage) -> String {
    format!("./{}", cx.config.flux_path.clone().unwrap_or_default().join(&stage.folder()))
}

fn before(cx: &Context<'_>, stage: Stage) -> Option<Stage> {
    cx.graph.stages.iter().take_while(|earlier| *earlier < stage).last()
}

fn kustomization(cx: &Context<'_>, stage: Stage) -> Value {
    let default_source = (FluxSourceKind::GitRepository, DEFAULT_NAME.to_owned());
    let (source_kind, source_name) = cx.config.flux_source.as_ref().unwrap_or(&default_source);
    let mut object = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {
            "name": first_name(cx, stage),
            "namespace": cx.config.flux_namespace.as_deref().unwrap_or(DEFAULT_NAME),
            "annotations": {marks::GENERATED: Generated::flux(stage).value()},
        },
        "spec": {
            "interval": "10m",
            "retryInterval": "15s",
            "timeout": "3m",
            "path": path(cx, stage),
            "prune": true,
            "sourceRef": {"kind": source_kind.to_string(), "name": source_name},
        },
    });
    if stage == Stage::Post && !cx.graph.waiting().is_empty() {
        object["metadata"]["annotations"][marks::MOVE] = marks::Move::Waiting.to_string().into();
    }
    if let Some(earlier) = before(cx, stage) {
        object["spec"]["dependsOn"] = json!([{"name": name(cx, earlier)}]);
    }
    if let Some(gate) = Gate::after(cx, stage) {
        gate.put_in(&mut object["spec"]);
    }
    object
}

/// Its objects were those of `post`, so it has all that the user gave that.
fn governed_after(cx: &Context<'_>, post: &Object<'_>) -> Value {
    let mut edits = configured(cx, post, Stage::Governed);
    edits.push(Edit::set(Path::of(&["spec", "dependsOn"]), json!([{"name": post.name}])));
    edits.extend(flux_health::without_the_gate(post));
    let mut copy = Patch::from_iter(edits).applied_to(post.node);
    let mut object = kustomization(cx, Stage::Governed);
    object["spec"] = copy["spec"].take();
    for key in ["namespace", "labels"] {
        match copy["metadata"][key].take() {
            Value::Null => drop(object["metadata"].as_object_mut().map(|it| it.shift_remove(key))),
            value => object["metadata"][key] = value,
        }
    }
    // A name that the user chose may be what tells two packages apart.
    let renamed = post.name.strip_suffix("post").map(|stem| format!("{stem}{}", Stage::Governed));
    if let Some(name) = renamed.filter(|name| name.len() <= LONGEST_NAME) {
        object["metadata"]["name"] = name.into();
    }
    object
}

/// The edits that give it the path of `stage`, and what the keys say.
fn configured(cx: &Context<'_>, object: &Object<'_>, stage: Stage) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut set = |field: &[&'static str], value: &str| {
        if object.node.text_at(field) != Some(value) {
            edits.push(Edit::set(Path::of(field), value));
        }
    };
    set(&["spec", "path"], &path(cx, stage));
    if let Some(namespace) = &cx.config.flux_namespace {
        set(&["metadata", "namespace"], namespace);
    }
    if let Some((kind, name)) = &cx.config.flux_source {
        set(&["spec", "sourceRef", "kind"], &kind.to_string());
        set(&["spec", "sourceRef", "name"], name);
    }
    edits
}

fn update(
    cx: &Context<'_>,
    (ix, object): (ObjectIx, &Object<'_>),
    stage: Stage,
    out: &mut Findings,
) {
    let mut edits = configured(cx, object, stage);
    if let Some(earlier) = before(cx, stage) {
        let (field, wanted) = (["spec", "dependsOn"], name(cx, earlier));
        let position = |name: &str| {
            object.node.items_at(&field).position(|need| need.text_at(&["name"]) == Some(name))
        };
        if position(&wanted).is_none() {
            edits.push(Edit::append(Path::of(&field), json!({"name": wanted})));
        }
        // After the user renames that one, its first name would block this one for good.
        let first = Some(first_name(cx, earlier)).filter(|first| *first != wanted);
        let stale = first.and_then(|first| position(&first));
        edits.extend(stale.map(|index| Edit::remove(Path::of(&field).index(index))));
    }
    if let Some(gate) = Gate::after(cx, stage) {
        edits.extend(gate.follow_the_package((ix, object), out));
    }
    if !edits.is_empty() {
        let message = "update this Flux Kustomization to match the package";
        out.edit(ix, Path::of(&["spec"]), message, edits);
    }
}
