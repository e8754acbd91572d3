//! The objects that never reach Gatekeeper's policies: by its webhook, or by its Config.

use super::criteria::Home;
use super::review::{Subject, known_resource};
use crate::gatekeeper::labels::{IGNORE_LABEL, Requirement, glob_matches};
use crate::yaml::Node;

#[derive(Clone, Default)]
pub struct Exemptions<'a> {
    pub config: Option<Node<'a>>,
    /// Its validating webhooks. With none, those of its default install are assumed.
    pub webhooks: Vec<Node<'a>>,
    /// The namespace that the default webhooks skip.
    pub own_namespace: Option<&'a str>,
}

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Process {
    Webhook,
    MutationWebhook,
    Sync,
}

impl Exemptions<'_> {
    /// In doubt an object is sent.
    pub(super) fn is_sent(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        let home = home.of(subject);
        if self.webhooks.is_empty() {
            let Home::Named { name, labels, .. } = home else { return true };
            return Some(name) != self.own_namespace
                && labels.is_none_or(|labels| labels[IGNORE_LABEL].is_null());
        }
        let kind = subject.gvk().group_kind();
        let plural = known_resource(kind).map(|known| known.plural);
        let is_for_it = |rule: Node<'_>| {
            let lists = |key, wanted| {
                rule.texts_at(&[key]).iter().any(|name| ["*", "*/*", wanted].contains(name))
            };
            lists("operations", "CREATE")
                && lists("apiGroups", kind.group)
                && plural.is_none_or(|plural| lists("resources", plural))
        };
        self.webhooks.iter().any(|hook| {
            let selector = |key| Requirement::all_of(hook.get(key));
            hook.items_at(&["rules"]).any(is_for_it)
                && home.is_selected_by(&selector("namespaceSelector")).unwrap_or(true)
                && selector("objectSelector")
                    .iter()
                    .all(|each| each.allows(subject.label(each.key)))
        })
    }

    pub fn excludes(&self, process: Process, subject: Subject<'_>) -> bool {
        let namespace = if subject.is_namespace() { subject.name() } else { subject.namespace() };
        let mut entries = self.config.iter().flat_map(|config| config.items_at(&["spec", "match"]));
        !namespace.is_empty()
            && entries.any(|entry| {
                let processes = entry.texts_at(&["processes"]);
                (processes.contains(&"*") || processes.contains(&process.into()))
                    && entry
                        .texts_at(&["excludedNamespaces"])
                        .iter()
                        .any(|glob| glob_matches(glob, namespace))
            })
    }
}
