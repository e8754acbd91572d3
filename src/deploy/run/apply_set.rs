//! `--set`: the record of what was applied, by the ApplySet convention. Its parent is a ConfigMap.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::failure::Problem;
use super::fields;
use super::item::Items;
use super::live::{self, ApiKind, LiveId, same};
use super::session::{Retry, try_concurrently};
use super::{ApiError, Request, Selection, Session, send};

const PART_OF: &str = "applyset.kubernetes.io/part-of";
const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";

pub struct ApplySet {
    parent: LiveId,
    id: String,
    live: Option<Value>,
}

impl ApplySet {
    pub async fn open(session: &Session<'_>, name: &str) -> Result<Self, ApiError> {
        let namespace = session.api.default_namespace();
        let parent = ApiKind::new("v1", "ConfigMap").named(Some(namespace), name);
        let digest = Sha256::digest(format!("{name}.{namespace}.ConfigMap."));
        let id = format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(digest));
        Ok(Self { live: session.get(&parent).await?, parent, id })
    }

    /// Labels each item as a member. With no set, an item stays a member of the one that it is in.
    pub fn enlist(set: Option<&Self>, items: &mut Items, force: bool, problems: &mut Vec<Problem>) {
        for item in items.values_mut() {
            let old = item.live.as_ref().and_then(|live| live::label(live, PART_OF));
            let Some(new) = set.map(|set| set.id.as_str()).or(old) else { continue };
            if old.is_some_and(|old| old != new) && !force {
                let help = "take it out of one of the two packages; --force-conflicts moves it to this set";
                problems.push(Problem::new(&item.id, "it belongs to another set", help));
            }
            live::set(&mut item.desired, &["metadata", "labels", PART_OF], new);
        }
    }

    fn recorded(&self, key: &str) -> impl Iterator<Item = &str> {
        let list =
            self.live.as_ref().and_then(|live| live::annotation(live, key)).unwrap_or_default();
        list.split(',').filter(|entry| !entry.is_empty())
    }

    /// What is live with this set's label.
    pub async fn members(&self, session: &Session<'_>) -> Result<Vec<Value>, ApiError> {
        let labels = format!("{PART_OF}={}", self.id);
        let of_kind = async |entry: &str| {
            let (kind, group) = entry.split_once('.').unwrap_or((entry, ""));
            let Some(endpoint) = session.any_version(group, kind).await? else {
                return Ok(Vec::new());
            };
            let namespaces: Vec<_> = match endpoint.is_namespaced {
                true => self
                    .recorded(NAMESPACES)
                    .map(Some)
                    .chain([self.parent.namespace.as_deref()])
                    .collect(),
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

    /// The parent that tells where `members` are to be found.
    fn parent_of<'m>(&self, members: impl Iterator<Item = &'m LiveId> + Clone) -> Value {
        let kinds: BTreeSet<_> =
            members.clone().map(|id| id.kind.group_kind().to_string()).collect();
        let others = members.filter(|id| id.namespace != self.parent.namespace);
        let namespaces: BTreeSet<_> = others.filter_map(|id| id.namespace.clone()).collect();
        let [kinds, namespaces] = [kinds, namespaces].map(|all| Vec::from_iter(all).join(","));
        let tooling = concat!("gatefold/v", env!("CARGO_PKG_VERSION"));
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
            "name": self.parent.name,
            "namespace": self.parent.namespace,
            "labels": {ID: self.id},
            "annotations": {TOOLING: tooling, KINDS: kinds, NAMESPACES: namespaces},
        }})
    }

    pub async fn check(&self, session: &Session<'_>, items: &Items) -> Vec<Problem> {
        let is_ours = |live: &Value| {
            live::annotation(live, TOOLING).is_some_and(|tool| tool.starts_with("gatefold/"))
        };
        if self.live.as_ref().is_some_and(|live| !is_ours(live))
            || items.values().any(|item| item.id == self.parent)
        {
            return vec![Problem::new(
                &self.parent,
                "it is no set of gatefold's",
                "give --set another name",
            )];
        }
        let parent = self.parent_of(items.values().map(|item| &item.id));
        if self.holds(&parent) {
            return Vec::new();
        }
        let request = Request::Apply {
            object: &parent,
            manager: session.manager.into(),
            force: true,
            is_dry_run: true,
        };
        let result = session.call(&self.parent, request, Retry::OnTheWay).await;
        result.err().map(|error| Problem::of(&self.parent, &error)).unwrap_or_default()
    }

    fn holds(&self, parent: &Value) -> bool {
        let annotations = |object: &Value| object["metadata"]["annotations"].clone();
        self.live.as_ref().is_some_and(|live| same(&annotations(live), &annotations(parent)))
    }

    /// Called before anything is sent and after pruning, so the record never lacks a live member.
    pub async fn record<'m>(
        &mut self,
        session: &Session<'_>,
        members: impl Iterator<Item = &'m LiveId> + Clone,
    ) -> Result<(), ApiError> {
        let parent = self.parent_of(members);
        if !self.holds(&parent) {
            self.live = Some(send::apply(session, &parent, true).await?);
        }
        Ok(())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.parent.namespace.as_deref()
    }
}
