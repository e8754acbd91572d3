//! Which Namespaces and workloads cannot wait until the constraints are enforced. Flux waits for all
//! of a stage to be healthy, so whatever an object in it needs must not come later.

use foldhash::{HashMap, HashSet};

use super::{Graph, applied};
use crate::config::{Stage, marks};
use crate::finding::RuleId;
use crate::gatekeeper::webhook::{ADMISSION_GROUP, serves_gatekeeper};
use crate::gatekeeper::{self, Class};
use crate::krm::{GroupKind, Object, ObjectId, ObjectIx, RelPath, flux};
use crate::yaml::Node;

const SERVICE_ACCOUNT: GroupKind<'static> = GroupKind::new("", "ServiceAccount");

/// `first`, all that is policy, is part of Gatekeeper or was put in its stage by hand, and all that those need.
pub fn ahead(graph: &Graph<'_>, first: impl Iterator<Item = ObjectIx>) -> HashSet<ObjectIx> {
    with_needs(graph, first.chain(fixed(graph)).collect())
}

/// What the objects of `pre` need to become healthy, as far as it is free to join them.
pub fn needed_in_pre(graph: &Graph<'_>, pre: Vec<ObjectIx>) -> HashSet<ObjectIx> {
    let bound: HashSet<_> = wholes(graph).into_iter().flatten().collect();
    let mut needed = with_needs(graph, pre);
    needed.retain(|&ix| {
        let object = &graph.package[ix];
        graph.class(ix) == Some(Class::Other)
            && marks::stage(object).is_none()
            && graph.needs(ix).is_empty()
            && !bound.contains(&ix)
            && !flux::is_only_created(object)
    });
    needed
}

fn with_needs(graph: &Graph<'_>, mut pending: Vec<ObjectIx>) -> HashSet<ObjectIx> {
    let (mut companions, mut by_name) = (companions(graph), HashMap::<_, Vec<_>>::default());
    for (ix, object) in graph.of_class(Class::Other) {
        by_name.entry(object.name).or_default().push(ix);
    }
    let mut ahead = HashSet::default();
    while let Some(ix) = pending.pop() {
        if !ahead.insert(ix) {
            continue;
        }
        pending.extend(graph.all_needs(ix).chain(companions.remove(&ix).unwrap_or_default()));
        if matches!(graph.class(ix), Some(Class::Install | Class::Other)) {
            let is_in_sight = |other: &&ObjectIx| {
                let namespaces = graph.id(ix).namespace.zip(graph.id(**other).namespace);
                namespaces.is_none_or(|(own, other)| own == other)
            };
            let named = names_in(&graph.package[ix]).into_iter().filter_map(|it| by_name.get(it));
            pending.extend(named.flatten().filter(is_in_sight));
        }
    }
    ahead
}

fn fixed(graph: &Graph<'_>) -> Vec<ObjectIx> {
    let homes = homes(graph);
    let transformed = applied::transformed_in_a_stage(&graph.kustomizations);
    let is_fixed = |(ix, object): &(ObjectIx, &Object<'_>)| {
        let is_pinned = marks::ignored(object).any(|id| id.parse() == Ok(RuleId::Split))
            && graph.stages_as_read.holding(object) != Some(Stage::Governed);
        let is_namespace = object.group_kind == GroupKind::NAMESPACE;
        let namespace = if is_namespace { object.name } else { object.namespace };
        let mut accounts = bound_accounts(object).filter_map(|account| account.namespace);
        let mut hooks = object.node.items_at(&["webhooks"]);
        let is_admission_policy =
            object.group() == ADMISSION_GROUP && object.kind().contains("AdmissionPolicy");
        is_pinned
            || is_admission_policy
            || marks::stage(object).is_some()
            || graph.rendered_apart(*ix).is_some()
            || object.file.as_ref().is_some_and(|file| transformed.contains(file))
            || gatekeeper::has_install_label(object)
            || hooks.any(serves_gatekeeper)
            || homes.contains(namespace)
            || accounts.any(|namespace| homes.contains(namespace))
    };
    graph.deployed().filter(is_fixed).map(|(ix, _)| ix).collect()
}

/// Where Gatekeeper and its providers run. Their pods may need anything there.
fn homes<'a>(graph: &Graph<'a>) -> HashSet<&'a str> {
    let installed = graph.of_class(Class::Install).filter_map(|(ix, _)| graph.id(ix).namespace);
    let providers =
        graph.of_class(Class::Setting).filter(|(_, it)| it.group_kind == gatekeeper::PROVIDER);
    let backends = providers.filter_map(|(_, it)| namespace_of(it.node.text_at(&["spec", "url"])?));
    let own = graph.config.gatekeeper_namespace.as_deref().unwrap_or(gatekeeper::DEFAULT_NAMESPACE);
    installed.chain(backends).chain([own]).collect()
}

/// The namespace of the Service that a URL leads to.
fn namespace_of(url: &str) -> Option<&str> {
    let host = url.split_once("://")?.1.split([':', '/']).next()?;
    let mut labels = host.split('.').skip(1);
    labels.next().filter(|_| matches!(labels.next(), None | Some("svc")))
}

/// What must come along with an object that does not name it: the bindings of a ServiceAccount, and
/// the rest of a kustomization that can only move whole.
fn companions(graph: &Graph<'_>) -> HashMap<ObjectIx, Vec<ObjectIx>> {
    let mut companions = HashMap::<_, Vec<_>>::default();
    for (ix, object) in graph.of_class(Class::Other) {
        for account in bound_accounts(object).filter_map(|id| graph.find(id)) {
            companions.entry(account).or_default().push(ix);
        }
    }
    for ring in wholes(graph) {
        for (&ix, &next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            companions.entry(ix).or_default().push(next);
        }
    }
    companions
}

/// The objects of each nested kustomization that does more than list them.
fn wholes(graph: &Graph<'_>) -> Vec<Vec<ObjectIx>> {
    let objects_of = |folder: &RelPath| {
        let files = graph.kustomizations.reach([folder.clone()]);
        let objects = files.iter().flat_map(|file| graph.package.objects_in(file)).copied();
        objects.filter(|&ix| graph.class(ix).is_some()).collect()
    };
    let nested = graph.kustomizations.iter().filter(|found| !found.folder.is_root());
    nested
        .filter(|found| found.transform.is_some())
        .map(|found| objects_of(&found.folder))
        .collect()
}

fn bound_accounts<'a>(binding: &Object<'a>) -> impl Iterator<Item = ObjectId<'a>> + use<'a> {
    let own = Some(binding.namespace).filter(|namespace| !namespace.is_empty());
    let subjects = binding.node.items_at(&["subjects"]);
    subjects.filter(|it| it.text_at(&["kind"]) == Some(SERVICE_ACCOUNT.kind)).filter_map(
        move |it| {
            let namespace = it.text_at(&["namespace"]).or(own);
            Some(ObjectId { group_kind: SERVICE_ACCOUNT, namespace, name: it.text_at(&["name"])? })
        },
    )
}

/// The values of fields such as `name`, `secretName` and `priorityClassName`, by which any kind
/// refers to other objects.
fn names_in<'a>(object: &Object<'a>) -> HashSet<&'a str> {
    let (mut names, mut pending): (_, Vec<Node<'a>>) = (HashSet::default(), vec![object.node]);
    while let Some(node) = pending.pop() {
        pending.extend(node.items());
        for (key, value) in node.entries() {
            match (key.text().unwrap_or_default(), value.text()) {
                ("metadata", _) => {}
                (key, Some(name)) if key == "name" || key.ends_with("Name") => {
                    names.insert(name);
                }
                _ => pending.push(value),
            }
        }
    }
    names
}
