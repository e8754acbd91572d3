//! The configuration keys: their names, what they accept and what they mean.

use std::fmt::Display;

use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use super::marks::Move;
use super::{ApplierName, Inventory, Mode, Stage, Webhooks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Key {
    Mode,
    Applier,
    Split,
    Stage,
    Inventory,
    #[strum(serialize = "emitCRDs")]
    EmitCrds,
    Webhooks,
    WebhookResources,
    ExemptNamespaces,
    Normalize,
    SchemaDefaults,
    ExternalTemplates,
    ForbidKinds,
    Ignore,
    FailOn,
    GatekeeperNamespace,
    GatekeeperVersion,
    FluxSource,
    FluxPath,
    FluxNamespace,
    FluxMove,
}

impl Key {
    pub fn named(name: &str) -> Result<Self, String> {
        name.parse()
            .map_err(|_| format!("unknown key {name:?}; the keys are {}", choices::<Self>(", ")))
    }

    /// Its kebab-case spelling.
    pub fn flag(self) -> String {
        let name = self.to_string().replace("CRDs", "Crds");
        let words = name
            .chars()
            .flat_map(|c| c.is_uppercase().then_some('-').into_iter().chain(c.to_lowercase()));
        words.collect()
    }

    pub fn is_boolean(self) -> bool {
        matches!(self, Self::Split | Self::EmitCrds | Self::Normalize | Self::SchemaDefaults)
    }

    pub fn is_list(self) -> bool {
        use Key::{
            ExemptNamespaces, ExternalTemplates, FailOn, ForbidKinds, Ignore, WebhookResources,
        };
        matches!(
            self,
            WebhookResources | ExemptNamespaces | ExternalTemplates | ForbidKinds | Ignore | FailOn
        )
    }

    /// The form of its value, for `--help`.
    pub fn values(self) -> String {
        match self {
            Self::Mode => choices::<Mode>("|"),
            Self::Applier => choices::<ApplierName>("|"),
            Self::Stage => Stage::names("|"),
            Self::Inventory => choices::<Inventory>("|"),
            Self::Webhooks => choices::<Webhooks>("|"),
            Self::Split | Self::EmitCrds | Self::Normalize | Self::SchemaDefaults => {
                "true|false".into()
            }
            Self::WebhookResources => "RESOURCE.GROUP,...".into(),
            Self::ExemptNamespaces => "NAME,...".into(),
            Self::ExternalTemplates => "KIND,...".into(),
            Self::ForbidKinds => "KIND[.GROUP],...".into(),
            Self::Ignore | Self::FailOn => "RULE,...".into(),
            Self::FluxSource => "KIND/NAME".into(),
            Self::GatekeeperVersion => "VERSION".into(),
            Self::FluxPath => "PATH".into(),
            Self::FluxMove => choices::<Move>("|"),
            Self::FluxNamespace | Self::GatekeeperNamespace => "NAME".into(),
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Mode => "check changes nothing, and fails if fix would [default: fix]",
            Self::Applier => "Who will apply the output [default: kpt]",
            Self::Split => {
                "Move objects into pre/ and post/ [default: true, but not for argocd, config-sync or emitCRDs]"
            }
            Self::Stage => "Emit only that stage",
            Self::Inventory => "per-stage drops the edges that cross the split [default: auto]",
            Self::EmitCrds => "Add a stand-in CRD per template, for one plain kpt live apply",
            Self::Webhooks => {
                "Which admission rules to rewrite for GKE Autopilot [default: mutating webhooks; for apply and diff, what the cluster refuses]"
            }
            Self::WebhookResources => "More resources for a rewritten rule to cover",
            Self::ExemptNamespaces => {
                "Namespaces that a rewritten webhook skips [default: kube-system]"
            }
            Self::Normalize => {
                "Write values as the API server stores them [default: true for argocd]"
            }
            Self::SchemaDefaults => {
                "With normalize, also write out the defaults that server-side apply shows as drift"
            }
            Self::ExternalTemplates => {
                "Constraint kinds whose templates are installed elsewhere; * for all"
            }
            Self::ForbidKinds => "Kinds that must not appear",
            Self::Ignore => "Rules to skip",
            Self::FailOn => "Rules whose warnings are errors; `warnings` stands for all",
            Self::GatekeeperNamespace => {
                "Where Gatekeeper runs [default: as in the package, else gatekeeper-system]"
            }
            Self::GatekeeperVersion => {
                "Such as 3.21 [default: the cluster's, else that of an install in the package]"
            }
            Self::FluxSource => {
                "The Flux source of the package [default: GitRepository/flux-system]"
            }
            Self::FluxPath => "The package's path in that source; the applier flux needs it",
            Self::FluxNamespace => "Where the Flux objects live [default: flux-system]",
            Self::FluxMove => {
                "With -o and an empty folder: synced lets Namespaces and workloads go to governed/ [default: waiting, for a source that is committed]"
            }
        }
    }
}

pub fn choices<T: IntoEnumIterator + Display>(separator: &str) -> String {
    T::iter().map(|choice| choice.to_string()).collect::<Vec<_>>().join(separator)
}
