//! The applier that a configuration names, and the defaults that follow from it.

use strum::IntoEnumIterator;

use super::argocd::ARGOCD;
use super::config_sync::CONFIG_SYNC;
use super::flux::FLUX;
use super::{Applier, Evidence, KPT, KUBECTL, Ordering};
use crate::config::{ApplierName, Config};
use crate::finding::RuleId;

impl ApplierName {
    /// The others also deploy kpt packages, so kpt comes last.
    pub fn evident(evidence: &Evidence<'_>) -> Option<Self> {
        Self::iter().rev().find(|name| (name.applier().is_evident)(evidence))
    }

    pub fn applier(self) -> &'static Applier {
        match self {
            Self::Kpt => &KPT,
            Self::Kubectl => &KUBECTL,
            Self::Flux => &FLUX,
            Self::Argocd => &ARGOCD,
            Self::ConfigSync => &CONFIG_SYNC,
        }
    }
}

impl Config {
    pub fn applier(&self) -> &'static Applier {
        self.applier.applier()
    }

    /// For the package as `applier` would get it, whatever keys its rendering would need.
    pub fn for_applier(&self, applier: ApplierName) -> Self {
        let mut config = self.clone();
        (config.applier, config.split, config.stage) = (applier, None, None);
        config
    }

    pub fn split(&self) -> bool {
        self.split.unwrap_or(self.applier().splits_by_default && !self.emit_crds)
            && !self.ignore.contains(&RuleId::Split)
    }

    pub fn normalize(&self) -> bool {
        self.normalize.unwrap_or(self.applier().normalizes_by_default)
    }

    /// Checks what no single key can show.
    pub fn validate(&self) -> Result<(), String> {
        let (name, applier) = (self.applier, self.applier());
        if self.emit_crds && !applier.own_rules.contains(&RuleId::StandInCrd) {
            return Err(format!(
                "emitCRDs works only with the applier kpt; under {name} a stand-in CRD does not help"
            ));
        }
        if applier.ordering == Ordering::FluxKustomizations
            && self.flux_path.is_none()
            && self.split()
            && self.stage.is_none()
        {
            return Err(format!(
                "the applier {name} needs fluxPath (--flux-path): the package's path in the Flux source"
            ));
        }
        Ok(())
    }
}
