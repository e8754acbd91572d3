//! Gatekeeper's kinds, and what each object of those kinds says.

pub mod action;
pub mod admission_policy;
pub mod code;
mod criteria;
mod exemptions;
mod gvk;
pub mod image;
pub mod label_selector;
pub mod labels;
pub mod location;
mod match_index;
pub mod misfit;
pub mod mutator;
pub mod mutator_faults;
pub mod provider;
pub mod reach;
pub mod schemas;
mod selection;
pub mod status;
mod subject;
pub mod suite;
mod template;
pub mod versions;
pub mod webhook;
pub mod workload;

pub use criteria::{Criteria, MatchField};
pub use exemptions::{Exclusions, Exemption, Exemptions, Process};
pub use gvk::Gvk;
pub use match_index::MatchIndex;
pub use selection::{Selector, match_kinds, selectors};
pub use subject::{Home, Source, Subject, Unknown};
pub use template::Template;

use crate::krm::builtin::Scope::{Cluster, Namespaced};
use crate::krm::builtin::{self, Resource};
use crate::krm::{GroupKind, Object, ObjectId};

pub const TEMPLATE: GroupKind<'static> =
    GroupKind::new("templates.gatekeeper.sh", "ConstraintTemplate");
pub const CONFIG: GroupKind<'static> = GroupKind::new("config.gatekeeper.sh", "Config");
pub const PROVIDER: GroupKind<'static> = GroupKind::new("externaldata.gatekeeper.sh", "Provider");
pub const SYNC_SET: GroupKind<'static> = GroupKind::new("syncset.gatekeeper.sh", "SyncSet");
pub const CONSTRAINTS: &str = "constraints.gatekeeper.sh";
pub const DEFAULT_NAMESPACE: &str = "gatekeeper-system";
const MUTATIONS: &str = "mutations.gatekeeper.sh";
const EXPANSION: &str = "expansion.gatekeeper.sh";

/// The kinds that people write, constraints apart.
pub const RESOURCES: [Resource<'static>; 10] = [
    Resource::new(TEMPLATE.group, TEMPLATE.kind, "constrainttemplates", Cluster),
    Resource::new(CONFIG.group, CONFIG.kind, "configs", Namespaced),
    Resource::new("connection.gatekeeper.sh", "Connection", "connections", Namespaced),
    Resource::new(PROVIDER.group, PROVIDER.kind, "providers", Cluster),
    Resource::new(SYNC_SET.group, SYNC_SET.kind, "syncsets", Cluster),
    Resource::new(EXPANSION, "ExpansionTemplate", "expansiontemplate", Cluster),
    Resource::new(MUTATIONS, "Assign", "assign", Cluster),
    Resource::new(MUTATIONS, "AssignImage", "assignimage", Cluster),
    Resource::new(MUTATIONS, "AssignMetadata", "assignmetadata", Cluster),
    Resource::new(MUTATIONS, "ModifySet", "modifyset", Cluster),
];

/// What a deployable object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Template,
    Constraint,
    Mutator,
    Expansion,
    /// Any other kind of Gatekeeper's.
    Setting,
    Crd,
    Namespace,
    /// The rest of Gatekeeper's own installation.
    Install,
    Other,
}

impl Class {
    pub fn of(object: &Object<'_>) -> Self {
        match Self::of_kind(object.group_kind) {
            Self::Other if has_install_label(object) => Self::Install,
            class => class,
        }
    }

    pub fn of_kind(group_kind: GroupKind<'_>) -> Self {
        match (group_kind, group_kind.group) {
            (TEMPLATE, _) => Self::Template,
            (GroupKind::CRD, _) => Self::Crd,
            (GroupKind::NAMESPACE, _) => Self::Namespace,
            (_, CONSTRAINTS) => Self::Constraint,
            (_, MUTATIONS) => Self::Mutator,
            (_, EXPANSION) => Self::Expansion,
            (_, group) if group.ends_with(".gatekeeper.sh") => Self::Setting,
            _ => Self::Other,
        }
    }

    /// What acts on requests, once Gatekeeper reports it as enforced.
    pub const POLICY: [Self; 3] = [Self::Constraint, Self::Mutator, Self::Expansion];

    pub fn is_policy(self) -> bool {
        Self::POLICY.contains(&self)
    }

    /// Whether every pod says in its status when it has the object in force.
    pub fn has_reports(self) -> bool {
        self.is_policy() || self == Self::Template
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Constraint => "constraint",
            Self::Mutator => "mutator",
            Self::Expansion => "expansion template",
            Self::Setting => "setting",
            _ => "object",
        }
    }

    /// Whether the kind is one of Gatekeeper's own.
    pub fn is_gatekeepers(self) -> bool {
        !matches!(self, Self::Crd | Self::Namespace | Self::Install | Self::Other)
    }
}

pub fn has_install_label(object: &Object<'_>) -> bool {
    object.label("gatekeeper.sh/system") == Some("yes")
}

/// Whether this is input for gator alone. No cluster serves these groups.
pub fn is_for_gator(object: &Object<'_>) -> bool {
    matches!(object.group(), "test.gatekeeper.sh" | "gvkmanifest.gatekeeper.sh")
}

/// A kind that is built in, or one of Gatekeeper's.
pub fn known_resource(kind: GroupKind<'_>) -> Option<&'static Resource<'static>> {
    builtin::resources().iter().chain(&RESOURCES).find(|known| known.group_kind == kind)
}

pub fn is_cluster_scoped(group_kind: GroupKind<'_>) -> bool {
    group_kind.group == CONSTRAINTS
        || RESOURCES.iter().any(|known| known.group_kind == group_kind && known.scope == Cluster)
}

/// The object's identity, without a namespace that its kind cannot have.
pub fn identity<'a>(object: &Object<'a>) -> ObjectId<'a> {
    let group_kind = object.group_kind;
    let namespace = Some(object.namespace).filter(|namespace| {
        !namespace.is_empty()
            && !is_cluster_scoped(group_kind)
            && !builtin::is_cluster_scoped(group_kind)
    });
    ObjectId { group_kind, namespace, name: object.name }
}

/// The name of the CRD that Gatekeeper makes for a constraint kind.
pub fn crd_name(kind: &str) -> String {
    format!("{}.{CONSTRAINTS}", kind.to_lowercase())
}
