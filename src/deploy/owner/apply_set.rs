//! `--set`: the record of what was applied, by the ApplySet convention. Its parent is a ConfigMap.

use std::collections::BTreeSet;

use async_trait::async_trait;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Owner;
use crate::change::Problem;
use crate::cluster::{ApiError, Event, Selection, Session, Written, fields, try_concurrently};
use crate::deploy::Options;
use crate::deploy::item::Items;
use crate::gatekeeper::Class;
use crate::krm::ownership::PART_OF;
use crate::live::{self, ApiKind, LiveId};

const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";
/// A digest of where the package lies. It tells two packages apart where their objects do not.
const PACKAGE: &str = "gatefold/package";

pub struct ApplySet<'s> {
    parent: LiveId,
    id: String,
    live: Option<Value>,
    options: &'s Options,
}

fn digest(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

pub(super) fn parent(session: &Session<'_>, name: &str) -> LiveId {
    ApiKind::new("v1", "ConfigMap").named(Some(session.api.default_namespace()), name)
}

pub async fn is_set_live(session: &Session<'_>, name: &str) -> Result<bool, ApiError> {
    Ok(session.get(&parent(session, name)).await?.is_some())
}

impl<'s> ApplySet<'s> {
    pub async fn open(
        session: &Session<'_>,
        name: &str,
        options: &'s Options,
    ) -> Result<Self, ApiError> {
        let (parent, namespace) = (parent(session, name), session.api.default_namespace());
        let id = format!("applyset-{}-v1", digest(&format!("{name}.{namespace}.ConfigMap.")));
        Ok(Self { live: session.get(&parent).await?, parent, id, options })
    }

    fn noted(&self, key: &str) -> Option<&str> {
        live::annotation(self.live.as_ref()?, key)
    }

    fn recorded(&self, key: &str) -> impl Iterator<Item = &str> {
        self.noted(key).unwrap_or_default().split(',').filter(|entry| !entry.is_empty())
    }

    /// The parent that tells where the members are to be found, unless `live` does that already.
    fn parent_of(
        &self,
        items: &Items,
        leftovers: &[&LiveId],
        live: Option<&Value>,
    ) -> Option<Value> {
        let members = items.values().map(|item| &item.id).chain(leftovers.iter().copied());
        let kinds: BTreeSet<_> =
            members.clone().map(|id| id.kind.group_kind().to_string()).collect();
        let others = members.filter(|id| id.namespace != self.parent.namespace);
        let namespaces: BTreeSet<_> = others.filter_map(|id| id.namespace.clone()).collect();
        let [kinds, namespaces] = [kinds, namespaces].map(|all| Vec::from_iter(all).join(","));
        let holds = |live| {
            [(KINDS, &kinds), (NAMESPACES, &namespaces)]
                .iter()
                .all(|(key, list)| live::annotation(live, key) == Some(list))
        };
        let tooling = concat!("gatefold/v", env!("CARGO_PKG_VERSION"));
        let mut parent = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
            "name": self.parent.name,
            "namespace": self.parent.namespace,
            "labels": {ID: self.id},
            "annotations": {TOOLING: tooling, KINDS: kinds, NAMESPACES: namespaces},
        }});
        if let Some(place) = &self.options.place {
            live::set(&mut parent, &["metadata", "annotations", PACKAGE], digest(place));
        }
        (!live.is_some_and(holds)).then_some(parent)
    }

    /// A package is the set's own if it lies where the last one did, or has an object in common with it.
    fn is_of_another_package(&self, items: &Items, members: &[Value]) -> bool {
        let places = self.noted(PACKAGE).zip(self.options.place.as_deref());
        let is_same_place = places.map(|(recorded, own)| recorded == digest(own));
        let own: BTreeSet<_> = items.values().map(|item| &item.id).collect();
        let is_shared = |member: &Value| {
            let id = LiveId::of(member);
            // Many packages bring the same Namespace.
            own.contains(&id) && (id.class() != Class::Namespace || is_same_place.is_none())
        };
        !members.is_empty() && is_same_place != Some(true) && !members.iter().any(is_shared)
    }
}

#[async_trait(?Send)]
impl Owner for ApplySet<'_> {
    fn home(&self) -> Option<&str> {
        self.parent.namespace.as_deref()
    }

    async fn members(&self, session: &Session<'_>, _: &Items) -> Result<Vec<Value>, ApiError> {
        let labels = format!("{PART_OF}={}", self.id);
        let of_kind = async |entry: &str| {
            let (kind, group) = entry.split_once('.').unwrap_or((entry, ""));
            let Some(endpoint) = session.any_version(group, kind).await? else {
                return Ok(Vec::new());
            };
            let namespaces: Vec<_> = match endpoint.is_namespaced {
                true => self.recorded(NAMESPACES).map(Some).chain([self.home()]).collect(),
                false => vec![None],
            };
            let (kind, mut members) = (ApiKind::new(endpoint.api_version, kind), Vec::new());
            for namespace in namespaces {
                members.extend(
                    session.list(&kind, Selection { namespace, labels: Some(&labels) }).await?,
                );
            }
            Ok::<_, ApiError>(members)
        };
        let members = try_concurrently(self.recorded(KINDS), of_kind).await?.into_iter().flatten();
        // Controllers copy labels, as from a Service to its Endpoints.
        Ok(members.filter(fields::was_applied).collect())
    }

    fn mark(&self, items: &mut Items) -> Vec<Problem> {
        let mut problems = Vec::new();
        for item in items.values_mut() {
            let old = item.live.as_ref().and_then(|live| live::label(live, PART_OF));
            if old.is_some_and(|old| old != self.id) && !self.options.force_conflicts {
                let help = "take it out of one of the two packages; --force-conflicts moves it to this set";
                problems.push(Problem::new(&item.id, "it belongs to another set", help));
            }
            live::set(&mut item.desired, &["metadata", "labels", PART_OF], self.id.as_str());
        }
        problems
    }

    fn check(&self, items: &Items, members: &[Value]) -> Vec<Problem> {
        let is_ours = self.noted(TOOLING).is_some_and(|tool| tool.starts_with("gatefold/"));
        let is_uninstall =
            self.options.allows_empty && !items.values().any(|item| item.class.is_policy());
        if (self.live.is_some() && !is_ours) || items.values().any(|item| item.id == self.parent) {
            vec![Problem::new(
                &self.parent,
                "it is no set of gatefold's",
                "give --set another name",
            )]
        } else if self.is_of_another_package(items, members)
            && !is_uninstall
            && !self.options.force_conflicts
        {
            let text = format!(
                "another package has taken the name of this set: this one lies elsewhere, and has none of its objects, such as {}",
                LiveId::of(&members[0])
            );
            let help = "check the path, or give --set another name; if this package is to replace the other, give --force-conflicts";
            vec![Problem::new(&self.parent, text, help)]
        } else {
            Vec::new()
        }
    }

    fn live_record(&self) -> Option<&Value> {
        self.live.as_ref()
    }

    /// The record goes first and shrinks last, so that it never lacks a live member.
    async fn first(
        &self,
        _: &Session<'_>,
        items: &Items,
        leftovers: &[&LiveId],
    ) -> Result<Option<Value>, ApiError> {
        let is_recorded = |id: &LiveId| {
            let kind = id.kind.group_kind().to_string();
            let mut namespaces = self.recorded(NAMESPACES).chain(self.home());
            self.recorded(KINDS).any(|recorded| recorded == kind)
                && id.namespace.as_ref().is_none_or(|own| namespaces.any(|name| name == own))
        };
        let is_lacking = !items.values().all(|item| is_recorded(&item.id));
        Ok(self.parent_of(items, leftovers, None).filter(|_| is_lacking))
    }

    async fn record(
        &self,
        session: &Session<'_>,
        items: &Items,
        leftovers: &[&LiveId],
    ) -> Result<(), ApiError> {
        let live = session.get(&self.parent).await?;
        match (&live, self.parent_of(items, leftovers, live.as_ref())) {
            (Some(parent), _) if items.is_empty() && leftovers.is_empty() => {
                session.delete(parent).await?;
                session.tell(Event::Wrote(Written::Pruned, &self.parent));
            }
            (_, Some(parent)) if !items.is_empty() || !leftovers.is_empty() => {
                session.apply(&parent, true).await?;
            }
            _ => {}
        }
        Ok(())
    }
}
