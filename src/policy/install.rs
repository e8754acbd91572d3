//! How Gatekeeper is set up, as far as the package says. The rest is taken from its default install.

use serde_json::Value;

use crate::admission::{self, Hook};
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::webhook::Webhook;
use crate::gatekeeper::{self, Class, Exclusions, Exemptions};
use crate::graph::Graph;
use crate::krm::{GroupKind, Object, ObjectId};
use crate::schema::placeholder::fill;
use crate::yaml::View;

/// Gatekeeper reads no Config of another name.
pub const CONFIG_NAME: &str = "config";

pub struct Install<'a> {
    pub namespace: &'a str,
    /// Its validating webhooks, if the package holds them.
    pub webhooks: Vec<Hook<'a>>,
    mutating: Vec<Hook<'a>>,
    /// The arguments of its containers, as flag and value.
    arguments: Vec<(&'a str, &'a str)>,
    /// By the key `gatekeeperVersion`, or else by its Deployments.
    pub versions: Versions,
    /// The Config that it reads.
    pub config: Option<&'a Object<'a>>,
}

impl<'a> Install<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let hooks = admission::hooks(graph).into_iter().filter(Hook::serves_gatekeeper);
        let (mutating, webhooks): (Vec<_>, Vec<_>) = hooks.partition(|hook| hook.mutates);
        let parts = graph.of_class(Class::Install).map(|(_, object)| object);
        let deployments = parts.filter(|object| object.kind() == "Deployment");
        let served = webhooks
            .iter()
            .filter_map(|hook| hook.node.text_at(&["clientConfig", "service", "namespace"]));
        let found = deployments.clone().map(|object| object.namespace).chain(served);
        let mut named = graph.config.gatekeeper_namespace.as_deref().into_iter().chain(found);
        let namespace =
            named.find(|name| !name.is_empty()).unwrap_or(gatekeeper::DEFAULT_NAMESPACE);

        let specs = deployments.clone().filter_map(|it| it.node.dig(&["spec", "template", "spec"]));
        let versions = Versions::of_pods(specs).under_key(graph.config.gatekeeper_version);
        let containers = deployments
            .flat_map(|object| object.node.items_at(&["spec", "template", "spec", "containers"]));
        let words: Vec<_> =
            containers.flat_map(|container| container.texts_at(&["args"])).collect();
        let arguments = words.iter().enumerate().filter_map(|(at, word)| {
            let (flag, value) =
                word.split_once('=').or_else(|| Some((word, words.get(at + 1)?)))?;
            Some((flag.trim_start_matches('-'), value))
        });
        let mut install = Self {
            namespace,
            arguments: arguments.collect(),
            webhooks,
            mutating,
            versions,
            config: None,
        };
        let mut settings = graph.of_class(Class::Setting).map(|(_, object)| object);
        install.config = settings.find(|object| {
            object.group_kind == gatekeeper::CONFIG
                && fill(object.name).is_none_or(|name| name == CONFIG_NAME)
                && (object.namespace.is_empty() || install.may_run_in(object.namespace))
        });
        install
    }

    pub fn exemptions(&self) -> Exemptions<'a> {
        let read = |hooks: &[Hook<'a>]| hooks.iter().map(|hook| Webhook::read(hook.node)).collect();
        Exemptions {
            config: self.config.map(|config| Exclusions::of(config.node)),
            webhooks: read(&self.webhooks),
            mutating: (!self.mutating.is_empty()).then(|| read(&self.mutating)),
            own_namespace: Some(self.namespace),
        }
    }

    /// True also where a placeholder leaves it open.
    pub fn may_run_in(&self, namespace: &str) -> bool {
        fill(namespace).zip(fill(self.namespace)).is_none_or(|(given, own)| given == own)
    }

    /// Whether a Namespace of this name may carry the ignore label.
    pub fn exempts(&self, namespace: &str) -> bool {
        self.may_run_in(namespace)
            || self.arguments.iter().any(|&(flag, value)| match flag {
                "exempt-namespace" => namespace == value,
                "exempt-namespace-prefix" => namespace.starts_with(value),
                "exempt-namespace-suffix" => namespace.ends_with(value),
                _ => false,
            })
    }
}

/// The labels of a Namespace, if the package holds it.
pub fn namespace_labels(graph: &Graph<'_>, name: &str) -> Option<Value> {
    let id = ObjectId { group_kind: GroupKind::NAMESPACE, namespace: None, name };
    let labels = graph.package[graph.find(id)?].node.dig(&["metadata", "labels"]);
    let labels = labels.into_iter().flat_map(View::fields);
    Some(labels.map(|(key, value)| (key, value.spelling().unwrap_or_default())).collect())
}
