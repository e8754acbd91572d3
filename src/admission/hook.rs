//! The places that hold admission rules: each webhook of a configuration, and admission policies.

use crate::graph::Graph;
use crate::krm::ObjectIx;
use crate::yaml::{Node, Path};

#[derive(Clone)]
pub struct Hook<'a> {
    pub object: ObjectIx,
    /// A webhook's name, or `matchConstraints`.
    pub name: &'a str,
    /// The mapping that holds the rules and the `namespaceSelector`.
    pub field: Path,
    pub node: Node<'a>,
    pub is_webhook: bool,
    pub mutates: bool,
}

impl<'a> Hook<'a> {
    fn rules_key(&self) -> &'static str {
        if self.is_webhook { "rules" } else { "resourceRules" }
    }

    pub fn rules_field(&self) -> Path {
        self.field.key(self.rules_key())
    }

    pub fn rules(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node.items_at(&[self.rules_key()])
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

pub fn serves_gatekeeper(webhook: Node<'_>) -> bool {
    let name = webhook.text_at(&["name"]).unwrap_or_default();
    let path = webhook.text_at(&["clientConfig", "service", "path"]);
    matches!(name, "mutation.gatekeeper.sh" | "validation.gatekeeper.sh")
        || (name.contains("gatekeeper") && matches!(path, Some("/v1/mutate" | "/v1/admit")))
}

pub fn hooks<'a>(graph: &Graph<'a>) -> Vec<Hook<'a>> {
    let mut hooks = Vec::new();
    for (object, found) in
        graph.deployed().filter(|(_, found)| found.group() == "admissionregistration.k8s.io")
    {
        let mutates = found.kind().starts_with("Mutating");
        match found.kind() {
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
                hooks.extend(found.node.items_at(&["webhooks"]).enumerate().map(
                    |(index, node)| {
                        let (name, field) = (
                            node.text_at(&["name"]).unwrap_or_default(),
                            Path::of(&["webhooks"]).index(index),
                        );
                        Hook { object, name, field, node, is_webhook: true, mutates }
                    },
                ));
            }
            "MutatingAdmissionPolicy" | "ValidatingAdmissionPolicy" => {
                let keys @ [_, name] = ["spec", "matchConstraints"];
                let node = found.node.dig(&keys);
                hooks.extend(node.map(|node| Hook {
                    object,
                    name,
                    field: Path::of(&keys),
                    node,
                    is_webhook: false,
                    mutates,
                }));
            }
            _ => {}
        }
    }
    hooks
}
