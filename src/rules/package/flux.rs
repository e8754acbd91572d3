//! Two Flux Kustomizations: `post` depends on `pre`, which is healthy only when its templates are.
//! A later run updates only what follows from the package, so the user's other edits stay.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::flux_health::{self, TEMPLATE_API_VERSION};
use crate::config::marks::{self, Generated};
use crate::config::{FluxSourceKind, Stage};
use crate::finding::{Findings, Place};
use crate::gatekeeper::{self, CONSTRAINTS, TEMPLATE};
use crate::graph::Role;
use crate::krm::{Change, GroupKind, Object, ObjectIx, RelPath};
use crate::rules::Context;
use crate::yaml::{Edit, Node, Path};

const DEFAULT_NAME: &str = "flux-system";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let Some(file) = &cx.layout.flux_file else { return };
    let find = |stage| {
        cx.graph
            .with_role(Role::Flux)
            .find(|(_, object)| Generated::of(object) == Some(Generated::flux(stage)))
    };
    let pre_name =
        find(Stage::Pre).map_or_else(|| name(cx, Stage::Pre), |(_, pre)| pre.name.to_owned());
    match Stage::BOTH.map(find) {
        [None, None] => {
            let changes = Stage::BOTH
                .map(|stage| Change::create(file.clone(), kustomization(cx, stage, &pre_name)));
            out.fix(
                Place::File(file.clone()),
                "add a Flux Kustomization for each stage",
                changes.into(),
            );
        }
        [Some(pre), Some(post)] => {
            update(cx, pre, Stage::Pre, &pre_name, out);
            flux_health::bring_up_to_date(pre, out);
            update(cx, post, Stage::Post, &pre_name, out);
        }
        [Some((ix, _)), None] | [None, Some((ix, _))] => {
            let help = "restore it, or remove this one too and gatefold will write both anew";
            out.error(ix, "the Flux Kustomization of the other stage is missing", help);
        }
    }
}

/// Made of the whole path, so that two packages in one repository get different names.
fn name(cx: &Context<'_>, stage: Stage) -> String {
    const LONGEST_PREFIX: usize = 58;
    let path = cx.config.flux_path.as_ref().map_or("", RelPath::as_str).to_ascii_lowercase();
    let words: Vec<_> =
        path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let prefix = if words.is_empty() { "policy".to_owned() } else { words.join("-") };
    format!(
        "{}-{stage}",
        prefix[prefix.len().saturating_sub(LONGEST_PREFIX)..].trim_start_matches('-')
    )
}

fn path(cx: &Context<'_>, stage: Stage) -> String {
    format!("./{}", cx.config.flux_path.clone().unwrap_or_default().join(&stage.folder()))
}

fn kustomization(cx: &Context<'_>, stage: Stage, pre_name: &str) -> Value {
    let default_source = (FluxSourceKind::GitRepository, DEFAULT_NAME.to_owned());
    let (source_kind, source_name) = cx.config.flux_source.as_ref().unwrap_or(&default_source);
    let mut object = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {
            "name": name(cx, stage),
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
    if stage == Stage::Pre {
        object["spec"]["healthCheckExprs"] = json!([flux_health::entry()]);
        object["spec"]["healthChecks"] = health_checks(cx).into();
    } else {
        object["spec"]["dependsOn"] = json!([{"name": pre_name}]);
    }
    object
}

/// `wait: true` would turn these off, and cannot see the CRDs that Gatekeeper generates.
fn health_checks(cx: &Context<'_>) -> Vec<Value> {
    let mut checks = Vec::new();
    for (kind, ix) in
        cx.graph.template_kinds().into_iter().filter(|(_, ix)| cx.graph.stage(*ix) == Stage::Pre)
    {
        checks.extend([
            json!({"apiVersion": TEMPLATE_API_VERSION, "kind": TEMPLATE.kind, "name": cx.package[ix].name}),
            json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": GroupKind::CRD.kind, "name": gatekeeper::crd_name(kind)}),
        ]);
    }
    checks
}

fn update(
    cx: &Context<'_>,
    (ix, object): (ObjectIx, &Object<'_>),
    stage: Stage,
    pre_name: &str,
    out: &mut Findings,
) {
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
    let mut require = |list: &'static str, key, value: &str, item: Value| {
        if !object.node.items_at(&["spec", list]).any(|item| item.text_at(&[key]) == Some(value)) {
            edits.push(Edit::append(Path::of(&["spec", list]), item));
        }
    };
    if stage == Stage::Pre {
        require("healthCheckExprs", "kind", TEMPLATE.kind, flux_health::entry());
        edits.extend(health_check_edits(cx, object));
    } else {
        require("dependsOn", "name", pre_name, json!({"name": pre_name}));
        // After the user renames pre, its first name would block post for good.
        let first_name = Some(name(cx, Stage::Pre)).filter(|first| first != pre_name);
        let mut needs = object.node.items_at(&["spec", "dependsOn"]);
        let stale = needs.position(|need| {
            first_name.is_some() && need.text_at(&["name"]) == first_name.as_deref()
        });
        edits
            .extend(stale.map(|index| Edit::remove(Path::of(&["spec", "dependsOn"]).index(index))));
    }
    if !edits.is_empty() {
        out.edit(
            ix,
            Path::of(&["spec"]),
            "update this Flux Kustomization to match the package",
            edits,
        );
    }
}

fn health_check_edits(cx: &Context<'_>, pre: &Object<'_>) -> Vec<Edit> {
    let (field, wanted) = (Path::of(&["spec", "healthChecks"]), health_checks(cx));
    let ours = |check: Node<'_>| {
        let name = check.text_at(&["name"])?;
        (check.text_at(&["kind"]) == Some(TEMPLATE.kind) || name.ends_with(CONSTRAINTS))
            .then(|| name.to_owned())
    };
    let written: Vec<_> = pre.node.items_at(&["spec", "healthChecks"]).map(ours).collect();
    let wanted_names: HashSet<_> =
        wanted.iter().filter_map(|check| check["name"].as_str()).collect();
    let written_names: HashSet<_> = written.iter().flatten().map(String::as_str).collect();
    let is_external =
        |name: &str| cx.config.is_listed_as_external(name.split('.').next().unwrap_or_default());
    let stale = written.iter().enumerate().filter(|(_, name)| {
        name.as_deref().is_some_and(|name| !wanted_names.contains(name) && !is_external(name))
    });
    let missing = wanted
        .iter()
        .filter(|check| !check["name"].as_str().is_some_and(|name| written_names.contains(name)));
    let removals = stale.map(|(index, _)| Edit::remove(field.index(index)));
    removals.chain(missing.map(|check| Edit::append(field.clone(), check.clone()))).collect()
}
