//! One object of the plan, as it should be and as it is.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Plan;
use crate::change::spec::is_same_template;
use crate::cluster::fields::Manager;
use crate::cluster::{ApiError, Session, try_concurrently};
use crate::gatekeeper::Class;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING};
use crate::krm::ObjectIx;
use crate::krm::builtin::{Resource, Scope};
use crate::live::{self, ApiKind, LiveId};

pub type Items = BTreeMap<ObjectIx, Item>;

pub struct Item {
    pub id: LiveId,
    pub class: Class,
    pub desired: Value,
    /// As the preflight found it.
    pub live: Option<Value>,
    /// Its template or its CRD, if that is in the plan.
    pub definer: Option<ObjectIx>,
    /// Whether it is left as it is once it exists.
    pub is_created_only: bool,
    pub work: Work,
    /// Whether the cluster will not say if it is live.
    pub is_hidden: bool,
    /// What the preflight's dry run made of it.
    pub dry_run: Option<Value>,
    /// Whether only kpt can fill it in, so that it cannot go ahead.
    pub is_left_to_kpt: bool,
    /// What its rules lose, if the cluster would not take them as written.
    pub narrowing: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    None,
    /// A dry run found it unchanged. Under new policy that dry run is repeated, so that this deploy
    /// gives the verdict that the next one would.
    Recheck,
    Apply,
    /// Its whole `spec` is replaced first, to be rid of fields that others set.
    Replace,
}

impl Item {
    pub fn is_changed(&self) -> bool {
        matches!(self.work, Work::Apply | Work::Replace)
    }

    /// Whether this is a live template whose code or schema is to change.
    pub fn is_changed_template(&self) -> bool {
        self.class == Class::Template
            && self.live.as_ref().is_some_and(|live| !is_same_template(live, &self.desired))
    }

    /// Whether this template or CRD is new, or changes what it defines.
    pub fn is_redefinition(&self) -> bool {
        match self.class {
            Class::Template => self.live.is_none() || self.is_changed_template(),
            _ => self.is_changed(),
        }
    }

    pub fn is_of_the_install(&self) -> bool {
        self.class == Class::Install || [MUTATING, VALIDATING].contains(&self.id.kind.group_kind())
    }
}

/// Each sent object, with the namespace that it will have.
pub async fn items(plan: &Plan<'_>, session: &Session<'_>) -> Result<Items, ApiError> {
    let (graph, package) = (plan.graph, plan.graph.package);
    let mut versions: Vec<_> = plan.sent.iter().map(|&ix| package[ix].api_version).collect();
    versions.sort_unstable();
    versions.dedup();
    try_concurrently(versions, |version| session.discover(version)).await?;
    let item = |&ix: &ObjectIx| {
        let object = &package[ix];
        let crd = graph.implicit_needs(ix).find(|&need| graph.class(need) == Some(Class::Crd));
        let definer =
            graph.template_of(ix).or(crd).filter(|ix| plan.sent.binary_search(ix).is_ok());
        let kind = ApiKind::new(object.api_version, object.kind());
        let is_namespaced = match session.known(&kind) {
            Some(endpoint) => endpoint.is_namespaced,
            None => match crd.and_then(|crd| Resource::defined_by(&package[crd])) {
                Some(defined) => defined.scope == Scope::Namespaced,
                None => graph.id(ix).namespace.is_some(),
            },
        };
        let namespace =
            if object.namespace.is_empty() { session.namespace } else { object.namespace };
        let id = kind.named(is_namespaced.then_some(namespace), object.name);
        let mut desired = object.node.to_json();
        let drops_nulls = match session.manager {
            Manager::Controller(controller) => controller.drops_nulls(),
            _ => plan.uses_inventories() || plan.is_for_helm(),
        };
        tidy(&mut desired, drops_nulls);
        match &id.namespace {
            Some(namespace) => {
                live::set(&mut desired, &["metadata", "namespace"], namespace.as_str())
            }
            None => live::remove(&mut desired, &["metadata", "namespace"]),
        }
        let class = graph.class(ix).unwrap_or(Class::Other);
        (
            ix,
            Item {
                id,
                class,
                desired,
                live: None,
                definer,
                is_created_only: false,
                work: Work::Apply,
                is_hidden: false,
                dry_run: None,
                is_left_to_kpt: false,
                narrowing: None,
            },
        )
    };
    Ok(plan.sent.iter().map(item).collect())
}

/// kubectl sends `1.0` as `1`. kpt and Helm also drop null fields, which server-side apply would refuse.
fn tidy(value: &mut Value, drops_nulls: bool) {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Object(map) => {
            map.retain(|_, field| !(drops_nulls && field.is_null()));
            map.values_mut().for_each(|field| tidy(field, drops_nulls));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, drops_nulls)),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) =
                number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < LARGEST_EXACT)
            {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}
