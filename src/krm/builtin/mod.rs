//! The kinds that Kubernetes itself serves. `tests/tables.rs` generates and checks the tables.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::quantity::Precision;
use super::{GroupKind, Object};
use crate::yaml::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

/// A kind and the name that it has in URLs and admission rules.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    pub group_kind: GroupKind<'a>,
    pub plural: &'a str,
    pub scope: Scope,
}

impl<'a> Resource<'a> {
    pub const fn new(group: &'a str, kind: &'a str, plural: &'a str, scope: Scope) -> Self {
        Self { group_kind: GroupKind::new(group, kind), plural, scope }
    }

    /// The resource that `object` defines, if it is a CRD.
    pub fn defined_by(object: &Object<'a>) -> Option<Self> {
        if object.group_kind != GroupKind::CRD {
            return None;
        }
        let spec = object.node.get("spec")?;
        let scope = if spec.text_at(&["scope"]) == Some("Cluster") {
            Scope::Cluster
        } else {
            Scope::Namespaced
        };
        let (kind, plural) =
            (spec.text_at(&["names", "kind"])?, spec.text_at(&["names", "plural"])?);
        Some(Self::new(spec.text_at(&["group"])?, kind, plural, scope))
    }
}

/// Kinds that are served no more, which policies still name on purpose.
pub const REMOVED: [Resource<'static>; 9] = [
    Resource::new("auditregistration.k8s.io", "AuditSink", "auditsinks", Scope::Cluster),
    Resource::new("extensions", "DaemonSet", "daemonsets", Scope::Namespaced),
    Resource::new("extensions", "Deployment", "deployments", Scope::Namespaced),
    Resource::new("extensions", "Ingress", "ingresses", Scope::Namespaced),
    Resource::new("extensions", "NetworkPolicy", "networkpolicies", Scope::Namespaced),
    Resource::new("extensions", "PodSecurityPolicy", "podsecuritypolicies", Scope::Cluster),
    Resource::new("extensions", "ReplicaSet", "replicasets", Scope::Namespaced),
    Resource::new("policy", "PodSecurityPolicy", "podsecuritypolicies", Scope::Cluster),
    Resource::new("settings.k8s.io", "PodPreset", "podpresets", Scope::Namespaced),
];

/// Kinds that reach admission only as the body of a request to a subresource.
pub const SUBRESOURCE_KINDS: [GroupKind<'static>; 9] = [
    GroupKind::new("", "NodeProxyOptions"),
    GroupKind::new("", "PodAttachOptions"),
    GroupKind::new("", "PodExecOptions"),
    GroupKind::new("", "PodPortForwardOptions"),
    GroupKind::new("", "PodProxyOptions"),
    GroupKind::new("", "ServiceProxyOptions"),
    GroupKind::new("authentication.k8s.io", "TokenRequest"),
    GroupKind::new("autoscaling", "Scale"),
    GroupKind::new("policy", "Eviction"),
];

fn rows(table: &'static str) -> impl Iterator<Item = [&'static str; 4]> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut fields = line.split('\t');
        std::array::from_fn(|_| fields.next().unwrap_or_default())
    })
}

/// Sorted by group and kind.
pub fn resources() -> &'static [Resource<'static>] {
    static RESOURCES: LazyLock<Vec<Resource<'static>>> = LazyLock::new(|| {
        let resources = rows(include_str!("kinds.tsv")).map(|[group, kind, plural, scope]| {
            Resource::new(
                group,
                kind,
                plural,
                if scope == "Cluster" { Scope::Cluster } else { Scope::Namespaced },
            )
        });
        resources.collect()
    });
    &RESOURCES
}

pub fn is_cluster_scoped(group_kind: GroupKind<'_>) -> bool {
    let found = resources().binary_search_by(|resource| resource.group_kind.cmp(&group_kind));
    found.is_ok_and(|index| resources()[index].scope == Scope::Cluster)
}

/// The type of each version of a kind, by its name in [`fields_of`].
pub fn types() -> impl Iterator<Item = (GroupKind<'static>, &'static str)> {
    rows(include_str!("types.tsv"))
        .map(|[group, kind, name, _]| (GroupKind::new(group, kind), name))
}

pub struct Field {
    pub name: &'static str,
    /// A word such as `string`, or the name of a type. `[]` before it makes a list, and `{}` a map.
    pub of_type: &'static str,
    pub is_optional: bool,
}

/// Those of every Kubernetes that `k8s-openapi` has. `None` for a word that names no object.
pub fn fields_of(type_name: &str) -> Option<&'static [Field]> {
    static FIELDS: LazyLock<HashMap<&'static str, Vec<Field>>> = LazyLock::new(|| {
        let mut fields = HashMap::<_, Vec<_>>::default();
        for [owner, name, of_type, presence] in rows(include_str!("fields.tsv")) {
            let is_optional = presence == "optional";
            fields.entry(owner).or_default().push(Field { name, of_type, is_optional });
        }
        fields
    });
    FIELDS.get(type_name).map(Vec::as_slice)
}

/// Where objects of a kind hold quantities, outside their status.
pub fn quantity_fields(group_kind: GroupKind<'_>) -> &'static [(Pattern<'static>, Precision)] {
    type Fields = HashMap<&'static str, Vec<(&'static str, Vec<(Pattern<'static>, Precision)>)>>;
    static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
        let mut fields = Fields::default();
        for [group, kind, pattern, precision] in rows(include_str!("quantities.tsv")) {
            let precision = if precision == "milli" { Precision::Milli } else { Precision::Nano };
            let groups = fields.entry(kind).or_default();
            match groups.last_mut() {
                Some((last, patterns)) if *last == group => {
                    patterns.push((Pattern(pattern), precision))
                }
                _ => groups.push((group, vec![(Pattern(pattern), precision)])),
            }
        }
        fields
    });
    let mut groups = FIELDS.get(group_kind.kind).into_iter().flatten();
    groups.find(|(group, _)| *group == group_kind.group).map_or(&[], |(_, patterns)| patterns)
}
