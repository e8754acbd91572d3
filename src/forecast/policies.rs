//! The cluster's whole policy, whoever deployed it: as it is, and as the changes would leave it.

use foldhash::HashSet;
use serde_json::Value;

use super::gaps::Gaps;
use crate::change::Change;
use crate::cluster::{ApiError, Session, concurrently};
use crate::engine::judge::{PolicySet, Surroundings, Venue};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::webhook::{self, Webhook, serves_gatekeeper};
use crate::gatekeeper::{
    self, CONFIG, CONSTRAINTS, Class, Exclusions, Exemptions, Gvk, SYNC_SET, TEMPLATE,
};
use crate::krm::{GroupKind, Object};
use crate::live::{self, ApiKind, LiveId};
use crate::policy::CONFIG_NAME;
use crate::yaml::Tree;

pub const WEBHOOKS: GroupKind<'static> = webhook::VALIDATING;

/// Whether objects of this kind have a say in verdicts.
pub fn has_a_say(kind: GroupKind<'_>) -> bool {
    Class::of_kind(kind).is_policy() || [TEMPLATE, CONFIG, SYNC_SET, WEBHOOKS].contains(&kind)
}

pub fn id_of(policy: &Object<'_>) -> LiveId {
    ApiKind::new(policy.api_version, policy.kind())
        .named(gatekeeper::identity(policy).namespace, policy.name)
}

pub async fn read(session: &Session<'_>, gaps: &mut Gaps) -> Result<Vec<Value>, ApiError> {
    let fixed = gatekeeper::RESOURCES.iter().map(|known| known.group_kind).chain([WEBHOOKS]);
    let mut all = lists(session, fixed.filter(|kind| has_a_say(*kind)).collect(), gaps).await?;
    let templates = all.iter().filter(|object| LiveId::of(object).class() == Class::Template);
    let kinds = templates.map(|template| GroupKind::new(CONSTRAINTS, live::defined_kind(template)));
    let constraints = lists(session, kinds.collect(), gaps).await?;
    all.extend(constraints);
    Ok(all)
}

async fn lists(
    session: &Session<'_>,
    kinds: Vec<GroupKind<'_>>,
    gaps: &mut Gaps,
) -> Result<Vec<Value>, ApiError> {
    let mut all = Vec::new();
    for (kind, list) in kinds.iter().zip(concurrently(&kinds, |kind| session.settled(*kind)).await)
    {
        match list {
            Ok(objects) => all.extend(objects),
            Err(error) => gaps.of_listing(kind, error)?,
        }
    }
    Ok(all)
}

pub fn before_and_after(live: &[Value], changes: &[Change], gaps: &mut Gaps) -> [Vec<Tree>; 2] {
    let changes = changes.iter().filter(|change| has_a_say(change.id.kind.group_kind()));
    let changed: HashSet<_> = changes.clone().map(|change| change.id.identity()).collect();
    let staying = live.iter().filter(|object| !changed.contains(&LiveId::of(object).identity()));
    let after = staying.chain(changes.filter_map(|change| change.after.as_ref()));
    [live.iter().collect::<Vec<_>>(), after.collect()].map(|side| {
        let parsed = side.into_iter().filter_map(|object| {
            Tree::of_json(object)
                .inspect_err(|error| gaps.of_policy(LiveId::of(object), &error.message))
                .ok()
        });
        parsed.collect()
    })
}

/// All that judges an object, before the deploy or after it.
pub struct Side<'a> {
    pub objects: Vec<&'a Object<'a>>,
    pub policies: PolicySet<'a>,
    pub surroundings: Surroundings<'a>,
}

impl<'a> Side<'a> {
    /// `namespace` is Gatekeeper's, unless its webhook names another.
    pub fn new(objects: &'a [Object<'a>], namespace: &'a str) -> Self {
        let of_kind = |kind| objects.iter().filter(move |object| object.group_kind == kind);
        let webhooks = of_kind(WEBHOOKS).flat_map(|object| object.node.items_at(&["webhooks"]));
        let webhooks: Vec<_> = webhooks.filter(|hook| serves_gatekeeper(*hook)).collect();
        let served = webhooks
            .iter()
            .find_map(|hook| hook.text_at(&["clientConfig", "service", "namespace"]));
        let namespace = served.unwrap_or(namespace);
        let config = of_kind(CONFIG)
            .find(|config| (config.namespace, config.name) == (namespace, CONFIG_NAME));
        let synced =
            of_kind(SYNC_SET).chain(config).flat_map(|setting| Gvk::synced_by(setting.node));

        let objects: Vec<_> = objects.iter().collect();
        let mut policies = PolicySet::new(&objects, Venue::Cluster, Engine::Cel);
        policies.constraints.retain(|constraint| constraint.action.is_some());
        policies.synced = Some(synced.collect());
        let config = config.map(|config| Exclusions::of(config.node));
        let webhooks = webhooks.into_iter().map(Webhook::read).collect();
        policies.exemptions = Exemptions { config, webhooks, own_namespace: Some(namespace) };
        Self { objects, policies, surroundings: Surroundings::default() }
    }

    /// The synced kinds that its constraints look up.
    pub fn looked_up(&self) -> impl Iterator<Item = Gvk<'a>> {
        let synced = self.policies.synced.iter().flatten().copied();
        synced.filter(|gvk| {
            self.policies.constraints.iter().any(|each| each.lookups().includes(gvk.kind))
        })
    }
}
