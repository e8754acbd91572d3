//! An admission rule that can be rewritten, and whether GKE Autopilot refuses it.

use serde_json::{Map, Value};

use crate::gatekeeper::webhook::{lists, scope_named, split};
use crate::krm::builtin::Scope;

/// The groups and resources that no rule may match on GKE Autopilot, subresources included.
pub const RESTRICTED: [(&str, &str); 4] = [
    ("", "nodes"),
    ("", "persistentvolumes"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    ("authentication.k8s.io", "tokenreviews"),
];

/// `group` may be `*`.
pub fn is_restricted(group: &str, resource: &str) -> bool {
    RESTRICTED
        .iter()
        .any(|restricted| restricted.1 == resource && (group == "*" || restricted.0 == group))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub groups: Vec<String>,
    pub resources: Vec<String>,
    /// All its fields as they were read, in order.
    fields: Map<String, Value>,
}

impl Rule {
    pub fn from_json(rule: Value) -> Self {
        let strings = |key| {
            let items = rule.get(key).and_then(Value::as_array).into_iter().flatten();
            // The API server reads a null item as the empty string, which names the core group.
            items.map(|item| item.as_str().unwrap_or_default().to_owned()).collect()
        };
        let (groups, resources) = (strings("apiGroups"), strings("resources"));
        Self {
            groups,
            resources,
            fields: if let Value::Object(fields) = rule { fields } else { Map::new() },
        }
    }

    pub fn to_json(&self) -> Value {
        let mut fields = self.fields.clone();
        fields.insert("apiGroups".into(), self.groups.clone().into());
        fields.insert("resources".into(), self.resources.clone().into());
        fields.into()
    }

    /// The same operations, versions and scope, for other resources.
    pub fn narrowed(&self, group: &str, resources: Vec<String>) -> Self {
        Self { groups: vec![group.to_owned()], resources, fields: self.fields.clone() }
    }

    /// Whether the two differ in nothing but groups and resources.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let mut keys = self.fields.keys().chain(other.fields.keys());
        keys.all(|key| {
            key == "apiGroups"
                || key == "resources"
                || self.fields.get(key) == other.fields.get(key)
        })
    }

    /// Whether this looks like one of the replacements of `original`, with its other fields edited.
    pub fn may_replace(&self, original: &Self) -> bool {
        let operations = |rule: &Self| {
            rule.fields.get("operations").and_then(Value::as_array).cloned().unwrap_or_default()
        };
        let (own, theirs) = (operations(self), operations(original));
        let overlaps = own.iter().chain(&theirs).any(|operation| operation == "*")
            || own.iter().any(|operation| theirs.contains(operation));
        overlaps && matches!(&self.groups[..], [group] if group != "*" && original.has_group(group))
    }

    /// What this matched, with the operations, versions and scope of `other`.
    pub fn shaped_like(&self, other: &Self) -> Self {
        Self { fields: other.fields.clone(), ..self.clone() }
    }

    pub fn has_group(&self, group: &str) -> bool {
        lists(&self.groups, Some(group))
    }

    pub fn has_scope(&self, scope: Scope) -> bool {
        scope_named(self.fields.get("scope").and_then(Value::as_str)).is_none_or(|own| own == scope)
    }

    /// The restricted resources and subresources that the rule can match.
    pub fn restricted_matches(&self) -> Vec<String> {
        let mut matches = Vec::new();
        for (_, name) in RESTRICTED.into_iter().filter(|(group, _)| self.has_group(group)) {
            for (resource, subresource) in self.resources.iter().map(|entry| split(entry)) {
                if lists(&[resource], Some(name)) {
                    matches.push(if subresource.is_empty() {
                        name.to_owned()
                    } else {
                        format!("{name}/{subresource}")
                    });
                }
            }
        }
        matches
    }

    pub fn is_refused(&self) -> bool {
        !self.restricted_matches().is_empty()
    }

    /// Whether it matches resources that no list can name.
    pub fn is_open_ended(&self) -> bool {
        self.has_group("*") || self.resources.iter().any(|entry| split(entry).0 == "*")
    }
}
