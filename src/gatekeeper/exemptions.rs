//! The objects that never reach Gatekeeper's policies: by its webhook, or by its Config.

use std::borrow::Cow;

use strum::{Display, EnumIter, IntoStaticStr};

use super::labels::glob_matches;
use super::subject::{Home, Subject};
use super::webhook::{ADMISSION_GROUP, Request, Webhook, WebhookFilter};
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
        self.excluding(process, namespace).is_some()
    }

    fn excluding(&self, process: Process, namespace: &str) -> Option<&'a str> {
        self.globs(process).find(|glob| glob_matches(glob, namespace))
    }
}

/// What keeps an object from one of Gatekeeper's processes.
#[derive(Clone)]
pub enum Exemption<'a> {
    /// The entry of the Config's `excludedNamespaces`.
    Config(&'a str),
    /// The webhook has no name if it is that of a default install.
    Webhook(Option<&'a str>, WebhookFilter<'a>),
    /// The cluster has no mutating webhook.
    NoWebhook,
    /// The API server sends its own admission objects to no webhook.
    AdmissionKind,
    /// Gatekeeper does not mutate its own objects.
    OwnKind,
}

const NEVER_MUTATED: [&str; 7] =
    ["config", "constraints", "expansion", "externaldata", "mutations", "status", "templates"];

#[derive(Clone, Default)]
pub struct Exemptions<'a> {
    pub config: Option<Exclusions<'a>>,
    /// Its validating webhooks. With none, that of its default install is assumed.
    pub webhooks: Vec<Webhook<'a>>,
    /// Its mutating webhooks. Where they are not known, that of its default install is assumed.
    pub mutating: Option<Vec<Webhook<'a>>>,
    /// The namespace that the default webhook skips.
    pub own_namespace: Option<&'a str>,
}

impl<'a> Exemptions<'a> {
    pub(super) fn webhooks_or_default(&self) -> Cow<'_, [Webhook<'a>]> {
        self.or_default(Some(&self.webhooks[..]).filter(|all| !all.is_empty()))
    }

    fn or_default<'w>(&self, known: Option<&'w [Webhook<'a>]>) -> Cow<'w, [Webhook<'a>]> {
        known
            .map_or_else(|| vec![Webhook::of_default_install(self.own_namespace)].into(), Cow::from)
    }

    /// Goes by the webhooks' rules alone.
    pub fn takes(&self, request: Request<'_>) -> bool {
        self.webhooks_or_default().iter().any(|webhook| webhook.takes(request))
    }

    /// Whether the creation of `subject` comes before the constraints. In doubt it does.
    pub fn is_reviewed(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.keeping_from(Process::Webhook, "CREATE", subject, home).is_none()
    }

    /// The same for an admission policy into which Gatekeeper has copied all this.
    pub fn is_in_policy_scope(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.webhooks_or_default().iter().any(|webhook| webhook.selects(subject, home))
            && !self.excludes(Process::Webhook, subject)
    }

    /// Why `subject` does not come before `process`. Only a webhook heeds the operation.
    pub fn keeping_from(
        &self,
        process: Process,
        operation: &str,
        subject: Subject<'_>,
        home: Home<'_>,
    ) -> Option<Exemption<'a>> {
        let group = subject.gvk().group;
        let is_own = |start| NEVER_MUTATED.contains(&start);
        let webhooks = match process {
            Process::Audit | Process::Sync => return self.by_config(process, subject),
            _ if group == ADMISSION_GROUP => return Some(Exemption::AdmissionKind),
            Process::Webhook => self.webhooks_or_default(),
            _ if group.strip_suffix(".gatekeeper.sh").is_some_and(is_own) => {
                return Some(Exemption::OwnKind);
            }
            Process::MutationWebhook => self.or_default(self.mutating.as_deref()),
        };
        let filters = webhooks.iter().map(|webhook| {
            Some(Exemption::Webhook(webhook.name, webhook.keeps_out(operation, subject, home)?))
        });
        match filters.collect::<Option<Vec<_>>>() {
            Some(all) => all.into_iter().next().or(Some(Exemption::NoWebhook)),
            None => self.by_config(process, subject),
        }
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
        self.by_config(process, subject).is_some()
    }

    fn by_config(&self, process: Process, subject: Subject<'_>) -> Option<Exemption<'a>> {
        let namespace = if subject.is_namespace() { subject.name() } else { subject.namespace() };
        self.config.as_ref()?.excluding(process, namespace).map(Exemption::Config)
    }
}
