//! A whole policy, ready to judge: as it is before a change, or after it.

use serde_json::Value;

use super::gaps::Gaps;
use crate::engine::judge::{Constraint, Judgement, PolicySet, Surroundings, Venue, on_all_cores};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING, Webhook, serves_gatekeeper};
use crate::gatekeeper::{self, CONFIG, Class, Exclusions, Exemptions, Gvk, SYNC_SET, TEMPLATE};
use crate::krm::{GroupKind, Object};
use crate::live::{ApiKind, LiveId};
use crate::policy::CONFIG_NAME;
use crate::yaml::Tree;

/// Whether objects of this kind have a say in verdicts.
pub fn has_a_say(kind: GroupKind<'_>) -> bool {
    Class::of_kind(kind).is_policy()
        || [TEMPLATE, CONFIG, SYNC_SET, VALIDATING, MUTATING].contains(&kind)
}

pub fn id_of(policy: &Object<'_>) -> LiveId {
    ApiKind::new(policy.api_version, policy.kind())
        .named(gatekeeper::identity(policy).namespace, policy.name)
}

/// The objects of each side, in the form that the engines read.
pub struct Parsed<const SIDES: usize>([Vec<Tree>; SIDES]);

impl<const SIDES: usize> Parsed<SIDES> {
    pub fn new(sides: [Vec<&Value>; SIDES], gaps: &mut Gaps) -> Self {
        Self(sides.map(|side| {
            let parsed = side.into_iter().filter_map(|object| {
                Tree::of_json(object)
                    .inspect_err(|error| gaps.of_policy(LiveId::of(object), &error.message))
                    .ok()
            });
            parsed.collect()
        }))
    }

    pub fn objects(&self) -> [Vec<Object<'_>>; SIDES] {
        let sides = self.0.each_ref();
        sides.map(|trees| {
            trees.iter().map(|tree| Object::detached(tree.document(0).root())).collect()
        })
    }
}

/// All that judges an object, before the change or after it.
pub struct Side<'a> {
    pub objects: Vec<&'a Object<'a>>,
    /// Gatekeeper's.
    pub namespace: &'a str,
    pub policies: PolicySet<'a>,
    pub surroundings: Surroundings<'a>,
}

impl<'a> Side<'a> {
    /// `namespace` is Gatekeeper's, unless its webhook names another.
    pub fn new(
        objects: &'a [Object<'a>],
        namespace: &'a str,
        venue: Venue,
        engine: Engine,
    ) -> Self {
        let of_kind = |kind| objects.iter().filter(move |object| object.group_kind == kind);
        let webhooks = of_kind(VALIDATING).flat_map(|object| object.node.items_at(&["webhooks"]));
        let webhooks: Vec<_> = webhooks.filter(|hook| serves_gatekeeper(*hook)).collect();
        let served = webhooks
            .iter()
            .find_map(|hook| hook.text_at(&["clientConfig", "service", "namespace"]));
        let namespace = served.unwrap_or(namespace);
        let config = of_kind(CONFIG).rfind(|config| {
            config.name == CONFIG_NAME && ["", namespace].contains(&config.namespace)
        });
        let synced =
            of_kind(SYNC_SET).chain(config).flat_map(|setting| Gvk::synced_by(setting.node));

        let mutating = of_kind(MUTATING).flat_map(|object| Webhook::all_in(object.node));
        let mutating = Some(mutating.collect::<Vec<_>>()).filter(|all| !all.is_empty());

        let objects: Vec<_> = objects.iter().collect();
        let mut policies = PolicySet::new(&objects, venue, engine);
        // What a package does not sync, another may.
        policies.synced = venue.has_live_policy().then(|| synced.collect());
        let config = config.map(|config| Exclusions::of(config.node));
        let webhooks = webhooks.into_iter().map(Webhook::read).collect();
        policies.exemptions =
            Exemptions { config, webhooks, mutating, own_namespace: Some(namespace) };
        Self { objects, namespace, policies, surroundings: Surroundings::default() }
    }

    /// As if someone created the object.
    pub fn judge(&self, object: &Value, surroundings: &Surroundings<'_>) -> Judgement<'a> {
        let mut judgement = self.policies.judge(object, surroundings);
        let reads_user = |object: &Object<'_>| {
            self.policies.constraints.find(object).is_some_and(Constraint::reads_user)
        };
        judgement.withdraw(reads_user, "its verdict depends on who asks");
        judgement
    }

    /// Notes each constraint that Gatekeeper would not take.
    pub fn note_refusals(&self, gaps: &mut Gaps) {
        let constraints = &self.policies.constraints;
        for (constraint, refusal) in
            constraints.iter().zip(on_all_cores(constraints, |each| each.refusal()))
        {
            if let Some(refusal) = refusal {
                gaps.of_policy(id_of(constraint.object), &refusal.to_string());
            }
        }
    }

    /// Whether a constraint can concern any kind of this API group.
    pub fn may_select_group(&self, group: &str) -> bool {
        let PolicySet { constraints, expansions, .. } = &self.policies;
        let mut expanded = expansions.iter().flat_map(|each| &each.applies_to);
        constraints.iter().any(|each| each.criteria.may_select_group(group))
            || (!constraints.is_empty() && expanded.any(|gvk| gvk.group == group))
    }

    /// The synced kinds that its constraints look up.
    pub fn looked_up(&self) -> impl Iterator<Item = Gvk<'a>> {
        let synced = self.policies.synced.iter().flatten().copied();
        synced.filter(|gvk| {
            self.policies.constraints.iter().any(|each| each.lookups().includes(gvk.kind))
        })
    }
}
