//! The places that hold admission rules: each webhook of a configuration, and admission policies.

use foldhash::HashSet;

use crate::gatekeeper::webhook::{ADMISSION_GROUP, serves_gatekeeper};
use crate::graph::Graph;
use crate::krm::ObjectIx;
use crate::yaml::{Node, Path, View};

#[derive(Clone)]
pub struct Hook<'a, V = Node<'a>> {
    pub object: ObjectIx,
    /// A webhook's name, or `matchConstraints`.
    pub name: &'a str,
    /// The mapping that holds the rules and the `namespaceSelector`.
    pub field: Path,
    pub node: V,
    pub is_webhook: bool,
    pub mutates: bool,
}

impl<'a, V: View<'a>> Hook<'a, V> {
    fn rules_key(&self) -> &'static str {
        if self.is_webhook { "rules" } else { "resourceRules" }
    }

    pub fn rules_field(&self) -> Path {
        self.field.key(self.rules_key())
    }

    pub fn rules(&self) -> impl Iterator<Item = V> {
        self.node.get(self.rules_key()).into_iter().flat_map(V::items)
    }

    /// Whether Gatekeeper's policies depend on what this webhook sees.
    pub fn serves_gatekeeper(&self) -> bool {
        serves_gatekeeper(self.node)
    }

    pub fn describe(&self) -> String {
        if self.is_webhook {
            format!("the webhook {:?}", self.name)
        } else {
            "this policy".to_owned()
        }
    }
}

/// The record of the old rules goes by the names of an object's webhooks.
pub fn has_distinct_names<'a>(object: impl View<'a>) -> bool {
    let mut names = HashSet::default();
    let mut webhooks = object.items_at(&["webhooks"]);
    webhooks.all(|hook| hook.text_at(&["name"]).is_some_and(|name| names.insert(name)))
}

pub fn hooks<'a>(graph: &Graph<'a>) -> Vec<Hook<'a>> {
    let objects = graph.deployed().filter(|(_, object)| object.group() == ADMISSION_GROUP);
    objects.flat_map(|(ix, object)| hooks_of(ix, object.node)).collect()
}

/// `content` is what `object`, of [`ADMISSION_GROUP`], holds.
pub(super) fn hooks_of<'a, V: View<'a>>(object: ObjectIx, content: V) -> Vec<Hook<'a, V>> {
    let kind = content.text_at(&["kind"]).unwrap_or_default();
    let mutates = kind.starts_with("Mutating");
    match kind {
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            let webhook = |(index, node): (usize, V)| {
                let name = node.text_at(&["name"]).unwrap_or_default();
                let field = Path::of(&["webhooks"]).index(index);
                Hook { object, name, field, node, is_webhook: true, mutates }
            };
            content.items_at(&["webhooks"]).enumerate().map(webhook).collect()
        }
        "MutatingAdmissionPolicy" | "ValidatingAdmissionPolicy" => {
            let keys @ [_, name] = ["spec", "matchConstraints"];
            let field = Path::of(&keys);
            let policy = |node| Hook { object, name, field, node, is_webhook: false, mutates };
            Vec::from_iter(content.dig(&keys).map(policy))
        }
        _ => Vec::new(),
    }
}
