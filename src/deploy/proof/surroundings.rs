//! Reads what stands between a request and the policy, as the changes will leave it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::claim::Claim;
use crate::cluster::{ApiError, Cause, Endpoint, Session, concurrently};
use crate::gatekeeper::reach::ServedKind;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING, serves_gatekeeper};
use crate::gatekeeper::{self, CONFIG, Class, Criteria, Gvk};
use crate::krm::GroupKind;
use crate::krm::builtin::Scope;
use crate::live::{self, ApiKind, LiveId, items};
use crate::policy::CONFIG_NAME;

const EXPANSION: GroupKind<'static> =
    GroupKind::new("expansion.gatekeeper.sh", "ExpansionTemplate");

#[derive(Default)]
pub struct Surroundings {
    pub configurations: Vec<Value>,
    pub config: Option<Value>,
    pub expansions: Vec<Value>,
    pub namespaces: Vec<Value>,
    served: Vec<Endpoint>,
    /// The kinds that may not be listed.
    pub hidden: Vec<GroupKind<'static>>,
}

impl Surroundings {
    /// `namespace` is Gatekeeper's, unless its webhook names another.
    pub async fn read(
        session: &Session<'_>,
        claim: &Claim<'_>,
        namespace: &str,
    ) -> Result<Self, ApiError> {
        let (mut found, mut all) = (Self::default(), Vec::new());
        let mutates = claim.of_class(Class::Mutator).next().is_some();
        let kinds: Vec<_> = [VALIDATING, CONFIG, EXPANSION]
            .into_iter()
            .chain(mutates.then_some(MUTATING))
            .collect();
        for (kind, list) in
            kinds.iter().zip(concurrently(&kinds, |kind| session.list_all(*kind)).await)
        {
            match list {
                Err(error) if error.cause == Cause::Forbidden => found.hidden.push(*kind),
                list => all.extend(list?),
            }
        }
        let criteria: Vec<_> = claim.policy.values().map(Criteria::of).collect();
        let named =
            criteria.iter().flat_map(|each| &each.namespaces).filter(|name| !name.contains('*'));
        let named: BTreeSet<_> =
            named.map(|name| ApiKind::new("v1", "Namespace").named(None, name)).collect();
        // One that cannot be read may have any labels.
        all.extend(
            concurrently(&named, |id| session.get(id)).await.into_iter().flatten().flatten(),
        );
        all.retain(|object| !claim.changes.iter().any(|change| change.id == LiveId::of(object)));
        all.extend(claim.changes.iter().filter_map(|change| change.after.clone()));

        let mut configs = Vec::new();
        for object in all {
            match LiveId::of(&object).kind.group_kind() {
                VALIDATING | MUTATING => found.configurations.push(object),
                CONFIG => configs.push(object),
                EXPANSION => found.expansions.push(object),
                GroupKind::NAMESPACE => found.namespaces.push(object),
                _ => {}
            }
        }
        let served_in = found
            .hooks(VALIDATING)
            .find_map(|hook| hook["clientConfig"]["service"]["namespace"].as_str());
        let namespace = served_in.unwrap_or(namespace).to_owned();
        found.config = configs
            .into_iter()
            .find(|it| live::name(it) == CONFIG_NAME && it["metadata"]["namespace"] == *namespace);

        let selectors = claim.policy.iter().filter(|(id, _)| id.class() != Class::Template);
        let selectors: Vec<_> =
            selectors.flat_map(|(id, it)| gatekeeper::selectors(it, id.class())).collect();
        let is_selected = |group: &str| {
            selectors.iter().any(|it| !it.kinds.is_empty() && it.selects_group(group))
                || found.expansions.iter().flat_map(Gvk::applied_by).any(|gvk| gvk.group == group)
        };
        let served = session.served_kinds(is_selected).await?;
        found.served = served.into_iter().flat_map(|(_, kinds)| kinds).flatten().collect();
        Ok(found)
    }

    /// Gatekeeper's own webhooks in the configurations of one kind.
    pub fn hooks(&self, kind: GroupKind<'_>) -> impl Iterator<Item = &Value> {
        let configurations = self.configurations.iter().filter(move |it| it["kind"] == kind.kind);
        configurations.flat_map(|it| items(&it["webhooks"])).filter(|hook| serves_gatekeeper(*hook))
    }

    pub fn served(&self, kind: GroupKind<'_>) -> Vec<ServedKind> {
        let all = self.served.iter().map(|it| (Gvk::new(&it.api_version, &it.kind), it));
        let found =
            all.filter(|(gvk, _)| gvk.kind == kind.kind && ["*", gvk.group].contains(&kind.group));
        let served = found.map(|(gvk, it)| ServedKind {
            group: gvk.group.to_owned(),
            plural: it.plural.clone(),
            scope: if it.is_namespaced { Scope::Namespaced } else { Scope::Cluster },
        });
        served.collect()
    }
}
