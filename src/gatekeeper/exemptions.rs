//! The objects that never reach Gatekeeper's policies: by its webhook, or by its Config.

use std::borrow::Cow;

use strum::{Display, EnumIter, IntoStaticStr};

use super::labels::glob_matches;
use super::subject::{Home, Subject};
use super::webhook::{Request, Webhook};
use crate::yaml::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Process {
    Webhook,
    MutationWebhook,
    Audit,
    Sync,
}

/// The namespaces that a Config excludes.
#[derive(Clone, Default)]
pub struct Exclusions<'a> {
    /// Each entry's processes and namespaces.
    entries: Vec<(Vec<&'a str>, Vec<&'a str>)>,
}

impl<'a> Exclusions<'a> {
    pub fn of<V: View<'a>>(config: V) -> Self {
        config.get("spec").map(Self::of_spec).unwrap_or_default()
    }

    pub fn of_spec<V: View<'a>>(spec: V) -> Self {
        let read =
            |entry: V| (entry.texts_at(&["processes"]), entry.texts_at(&["excludedNamespaces"]));
        Self { entries: spec.items_at(&["match"]).map(read).collect() }
    }

    pub fn globs(&self, process: Process) -> impl Iterator<Item = &'a str> {
        let entries = self.entries.iter().filter(move |(processes, _)| {
            processes.contains(&"*") || processes.contains(&process.into())
        });
        entries.flat_map(|(_, globs)| globs.iter().copied())
    }

    /// An object with no namespace is looked up by the empty name, which a lone `*` matches.
    pub fn excludes(&self, process: Process, namespace: &str) -> bool {
        self.globs(process).any(|glob| glob_matches(glob, namespace))
    }
}

#[derive(Clone, Default)]
pub struct Exemptions<'a> {
    pub config: Option<Exclusions<'a>>,
    /// Its validating webhooks. With none, that of its default install is assumed.
    pub webhooks: Vec<Webhook<'a>>,
    /// The namespace that the default webhook skips.
    pub own_namespace: Option<&'a str>,
}

impl<'a> Exemptions<'a> {
    fn webhooks_or_default(&self) -> Cow<'_, [Webhook<'a>]> {
        match self.webhooks[..] {
            [] => vec![Webhook::of_default_install(self.own_namespace)].into(),
            _ => Cow::Borrowed(&self.webhooks),
        }
    }

    /// Goes by the webhooks' rules alone.
    pub fn takes(&self, request: Request<'_>) -> bool {
        self.webhooks_or_default().iter().any(|webhook| webhook.takes(request))
    }

    /// Whether the creation of `subject` comes before the constraints. In doubt it does.
    pub fn is_reviewed(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.is_sent(subject, home) && !self.excludes(Process::Webhook, subject)
    }

    pub fn is_sent(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.webhooks_or_default().iter().any(|webhook| webhook.is_sent(subject, home))
    }

    /// Whether nothing in a namespace comes before the constraints. `labels` are its own, if known.
    pub fn skips(&self, namespace: &str, labels: Option<&serde_json::Value>) -> bool {
        let home = Home::named(namespace, labels);
        !self.webhooks_or_default().iter().any(|webhook| webhook.may_see_into(home))
            || self
                .config
                .as_ref()
                .is_some_and(|config| config.excludes(Process::Webhook, namespace))
    }

    pub fn excludes(&self, process: Process, subject: Subject<'_>) -> bool {
        let namespace = if subject.is_namespace() { subject.name() } else { subject.namespace() };
        self.config.as_ref().is_some_and(|config| config.excludes(process, namespace))
    }
}
