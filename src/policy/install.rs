//! How Gatekeeper is set up, as far as the package says. The rest is taken from its default install.

use crate::admission::{self, Hook};
use crate::engine::judge::Exemptions;
use crate::gatekeeper::labels::{IGNORE_LABEL, NAME_LABEL, Requirement, glob_matches};
use crate::gatekeeper::{self, Class};
use crate::graph::Graph;
use crate::krm::{GroupKind, Object, ObjectId};
use crate::schema::placeholder::fill;
use crate::yaml::Node;

/// Gatekeeper reads no Config of another name.
pub const CONFIG_NAME: &str = "config";

pub struct Install<'a> {
    pub namespace: &'a str,
    /// Its validating webhooks, if the package holds them.
    pub webhooks: Vec<Hook<'a>>,
    /// The arguments of its containers, as flag and value.
    arguments: Vec<(&'a str, &'a str)>,
    /// The Config that it reads.
    pub config: Option<&'a Object<'a>>,
}

/// A request to the API server. A part that is `None` may be any.
#[derive(Clone, Copy, Default)]
pub struct Request<'r> {
    pub operation: Option<&'r str>,
    /// The group and the plural.
    pub resource: Option<(&'r str, &'r str)>,
}

impl Request<'_> {
    pub fn reaches(self, hook: &Hook<'_>) -> bool {
        let lists = |rule: Node<'_>, key, wanted: &str| {
            let mut names = rule.items_at(&[key]).map(|name| name.as_str().unwrap_or_default());
            names.any(|name| {
                ["*", "*/*", wanted].contains(&name) || name.strip_suffix("/*") == Some(wanted)
            })
        };
        hook.rules().any(|rule| {
            self.operation.is_none_or(|operation| lists(rule, "operations", operation))
                && self.resource.is_none_or(|(group, plural)| {
                    lists(rule, "apiGroups", group) && lists(rule, "resources", plural)
                })
        })
    }
}

impl<'a> Install<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let mut webhooks = admission::hooks(graph);
        webhooks.retain(|hook| hook.serves_gatekeeper() && !hook.mutates);
        let parts = graph.of_class(Class::Install).map(|(_, object)| object);
        let deployments = parts.filter(|object| object.kind() == "Deployment");
        let served = webhooks
            .iter()
            .filter_map(|hook| hook.node.text_at(&["clientConfig", "service", "namespace"]));
        let found = deployments.clone().map(|object| object.namespace).chain(served);
        let mut named = graph.config.gatekeeper_namespace.as_deref().into_iter().chain(found);
        let namespace = named.find(|name| !name.is_empty()).unwrap_or("gatekeeper-system");

        let containers = deployments
            .flat_map(|object| object.node.items_at(&["spec", "template", "spec", "containers"]));
        let words: Vec<_> =
            containers.flat_map(|container| container.texts_at(&["args"])).collect();
        let arguments = words.iter().enumerate().filter_map(|(at, word)| {
            let (flag, value) =
                word.split_once('=').or_else(|| Some((word, words.get(at + 1)?)))?;
            Some((flag.trim_start_matches('-'), value))
        });
        let mut install =
            Self { namespace, arguments: arguments.collect(), webhooks, config: None };
        let mut settings = graph.of_class(Class::Setting).map(|(_, object)| object);
        install.config = settings.find(|object| {
            object.group_kind == gatekeeper::CONFIG
                && fill(object.name).is_none_or(|name| name == CONFIG_NAME)
                && (object.namespace.is_empty() || install.may_run_in(object.namespace))
        });
        install
    }

    pub fn exemptions(&self) -> Exemptions<'a> {
        Exemptions {
            config: self.config.map(|config| config.node),
            webhooks: self.webhooks.iter().map(|hook| hook.node).collect(),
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

    pub fn is_sent(&self, request: Request<'_>) -> bool {
        match self.webhooks.is_empty() {
            true => {
                request.operation.is_none_or(|operation| matches!(operation, "CREATE" | "UPDATE"))
            }
            false => self.webhooks.iter().any(|hook| request.reaches(hook)),
        }
    }

    /// Whether its webhooks or its Config take a namespace out of admission.
    pub fn skips(&self, graph: &Graph<'_>, namespace: &str) -> bool {
        let is_sent = match &self.webhooks[..] {
            [] => namespace != self.namespace && label_of(graph, namespace, IGNORE_LABEL).is_none(),
            hooks => hooks.iter().any(|hook| selects_namespace(graph, hook.node, namespace)),
        };
        !is_sent || self.config_excludes(namespace)
    }

    fn config_excludes(&self, namespace: &str) -> bool {
        self.config.iter().flat_map(|config| config.node.items_at(&["spec", "match"])).any(
            |entry| {
                entry
                    .texts_at(&["processes"])
                    .iter()
                    .any(|process| matches!(*process, "*" | "webhook"))
                    && entry
                        .texts_at(&["excludedNamespaces"])
                        .iter()
                        .any(|glob| glob_matches(glob, namespace))
            },
        )
    }
}

fn label_of<'a>(graph: &Graph<'a>, namespace: &str, key: &str) -> Option<&'a str> {
    let id = ObjectId { group_kind: GroupKind::NAMESPACE, namespace: None, name: namespace };
    graph.package[graph.find(id)?].label(key)
}

/// Whether the `namespaceSelector` in `holder` takes in a namespace, going by the labels that the
/// package gives it.
pub fn selects_namespace(graph: &Graph<'_>, holder: Node<'_>, name: &str) -> bool {
    let label = |key| if key == NAME_LABEL { Some(name) } else { label_of(graph, name, key) };
    Requirement::all_of(holder.get("namespaceSelector"))
        .iter()
        .all(|each| each.allows(label(each.key)))
}
