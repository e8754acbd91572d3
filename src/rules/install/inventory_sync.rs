//! `data.inventory` holds only the kinds that a Config or a SyncSet asks for.

use std::collections::BTreeSet;

use foldhash::HashSet;
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;

use crate::engine::{Read, Root, Step};
use crate::finding::{Findings, Lack, RuleId, counted, listing};
use crate::gatekeeper::{self, Class, Gvk};
use crate::krm::{Object, ObjectId, annotations};
use crate::rules::Context;
use crate::rules::template::absent_inventory::fault_of;
use crate::rules::wording::at_spot;

const REQUIRES: &str = "metadata.gatekeeper.sh/requires-sync-data";

/// Any one combination of these will do. An empty list stands for a part that is not known.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Alternative {
    groups: Vec<String>,
    versions: Vec<String>,
    kinds: Vec<String>,
}

/// It is met by any one of its alternatives.
type Need = Vec<Alternative>;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let sets = cx
        .graph
        .of_class(Class::Setting)
        .filter(|(_, object)| object.group_kind == gatekeeper::SYNC_SET);
    let settings = sets.map(|(_, set)| set).chain(cx.install().config);
    let synced: HashSet<_> = settings.flat_map(|setting| Gvk::synced_by(setting.node)).collect();
    let is_met = |need: &Need| need.iter().any(|each| synced.iter().any(|&gvk| each.includes(gvk)));

    let (mut first, mut templates, mut wanted) = (None, 0, BTreeSet::new());
    for (&ix, code) in
        cx.code().templates.iter().filter(|(ix, _)| !cx.graph.ignores(**ix, RuleId::InventorySync))
    {
        let declared = declared(&cx.package[ix]);
        let named: HashSet<_> = declared.iter().flatten().flat_map(|each| &each.kinds).collect();
        let all = || code.reads().into_iter().flat_map(|reads| reads.under(Root::Inventory));
        // No sync helps a path of the wrong shape.
        let misshapen: Vec<_> =
            all().filter(|it| fault_of(it).is_some()).map(|it| &it.at).collect();
        let reads = all().filter(|read| !misshapen.contains(&&read.at));
        // What the template declares is more exact than what can be told from its code.
        let is_undeclared = |each: &Alternative| {
            each.kinds.first().map_or(declared.is_empty(), |kind| !named.contains(kind))
        };
        let read = reads
            .filter_map(|read| Some((Some(read), vec![read_by(read).filter(is_undeclared)?])))
            .collect::<Vec<_>>();
        let unmet = declared
            .iter()
            .map(|need| (None, need))
            .chain(read.iter().map(|(at, need)| (*at, need)));
        let unmet: Vec<_> = unmet.filter(|(_, need)| !is_met(need)).collect();
        let Some(&(read, _)) = unmet.first() else { continue };
        first.get_or_insert((ix, read));
        templates += 1;
        wanted.extend(unmet.iter().filter_map(|(_, need)| suggestion(cx, need)));
    }
    let Some((ix, read)) = first else { return };
    let kinds: IndexSet<_> = wanted.iter().map(|[_, _, kind]| kind).collect();
    let kinds = if kinds.is_empty() { "anything".to_owned() } else { listing(kinds, "or") };
    let who =
        if templates == 1 { "this template".to_owned() } else { counted(templates, "template") };
    let message = format!(
        "no Config or SyncSet in this package syncs {kinds}, so {who} will find none in data.inventory"
    );
    let help = match wanted.is_empty() {
        true => "add a SyncSet that lists the kinds which it looks up".to_owned(),
        false => {
            format!("unless it is synced elsewhere, add this object: {}", sync_set(cx, &wanted))
        }
    };
    let finding = match read {
        Some(Read { at, .. }) => at_spot(out.warning((ix, at.field.clone()), message, help), at),
        None => out.warning((ix, annotations::path(REQUIRES)), message, help),
    };
    finding.lack = Some(Lack::Sync(kinds));
}

impl Alternative {
    fn includes(&self, gvk: Gvk<'_>) -> bool {
        let allows = |names: &[String], name: &str| {
            names.is_empty() || name.contains("${") || names.iter().any(|each| each == name)
        };
        allows(&self.groups, gvk.group)
            && allows(&self.versions, gvk.version)
            && allows(&self.kinds, gvk.kind)
    }
}

/// The annotation is JSON, by custom inside a further pair of quotes.
fn declared(template: &Object<'_>) -> Vec<Need> {
    let text = template.annotation(REQUIRES).unwrap_or_default();
    serde_json::from_str(text.trim().trim_matches('"')).unwrap_or_default()
}

/// The inventory is `cluster[apiVersion][kind]` and `namespace[name][apiVersion][kind]`.
fn read_by(read: &Read) -> Option<Alternative> {
    let (api_version, kind) = match &read.steps[..] {
        [Step::Key(scope), version, kind] if scope == "cluster" => (version, kind),
        [Step::Key(scope), _, version, kind] if scope == "namespace" => (version, kind),
        [Step::Any] | [_, Step::Any] | [_, _, Step::Any] => return Some(Alternative::default()),
        _ => return None,
    };
    let parts = api_version.key().map(|both| both.rsplit_once('/').unwrap_or(("", both)));
    let list = |name: Option<&str>| name.into_iter().map(String::from).collect();
    Some(Alternative {
        groups: list(parts.map(|part| part.0)),
        versions: list(parts.map(|part| part.1)),
        kinds: list(kind.key()),
    })
}

/// A group, a version and a kind that meet a need, by preference one that Kubernetes still serves.
fn suggestion(cx: &Context<'_>, need: &Need) -> Option<[String; 3]> {
    let is_current = |each: &&Alternative| each.groups.iter().all(|group| group != "extensions");
    let each = need.iter().find(is_current).or(need.first())?;
    let kind = each.kinds.first()?;
    let known =
        || cx.rewrites.catalog.named(kind).first().map(|known| known.group_kind.group.to_owned());
    let version = each.versions.iter().find(|version| *version == "v1").or(each.versions.first());
    Some([
        each.groups.first().cloned().or_else(known)?,
        version.map_or("v1".into(), String::clone),
        kind.clone(),
    ])
}

/// As JSON, which is YAML too and fits on the one line that every output format has.
fn sync_set(cx: &Context<'_>, wanted: &BTreeSet<[String; 3]>) -> serde_json::Value {
    let is_free = |name: &String| {
        cx.graph
            .find(ObjectId { group_kind: gatekeeper::SYNC_SET, namespace: None, name })
            .is_none()
    };
    let numbered = (2..).map(|number| format!("inventory-{number}"));
    let name = std::iter::once("inventory".to_owned()).chain(numbered).find(is_free);
    let gvks: Vec<_> = wanted
        .iter()
        .map(|[group, version, kind]| json!({"group": group, "version": version, "kind": kind}))
        .collect();
    json!({"apiVersion": "syncset.gatekeeper.sh/v1alpha1", "kind": "SyncSet", "metadata": {"name": name}, "spec": {"gvks": gvks}})
}
