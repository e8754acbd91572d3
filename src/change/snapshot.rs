//! Policy and its surroundings at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::trial::TRIAL_OF;
use crate::gatekeeper::Class;
use crate::live::{self, ApiKind, LiveId};

#[derive(Clone, Default)]
pub struct Snapshot {
    pub objects: BTreeMap<LiveId, Stored>,
    /// What has been set off and may not be over.
    pub lags: BTreeSet<Lag>,
    /// Each constraint that has denied a write of the change, with the object of that write.
    pub denials: BTreeSet<(LiveId, LiveId)>,
}

#[derive(Clone)]
pub struct Stored {
    pub object: Value,
    /// Whether every pod acts on this version.
    pub is_in_force: bool,
    /// Whether it is known to be younger than the last change of its schema.
    pub is_newer_than_schema: bool,
}

/// An effect of a write that no status shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Lag {
    #[strum(to_string = "Gatekeeper has read its new Config")]
    Config,
    /// An API server keeps the watches of a changed CRD open for a second, and prunes what they
    /// deliver by the old schema. A constraint that is written then reaches Gatekeeper without its
    /// new parameters, is reported as enforced, and stays so.
    #[strum(to_string = "the API server has dropped the old schema")]
    Schema,
    /// API servers load changed admission policies and bindings once a second.
    #[strum(to_string = "the API server has loaded the admission policies")]
    AdmissionPolicy,
    #[strum(to_string = "Gatekeeper has dropped what was deleted")]
    Removal,
    #[strum(to_string = "Gatekeeper has synced its data")]
    Sync,
    #[strum(to_string = "the Gatekeeper pods that cannot be listed have reported")]
    Report,
}

impl Lag {
    /// How long it is given. For synced data, that is only where no probe can tell.
    pub const fn length(self) -> Duration {
        Duration::from_secs(match self {
            Self::Config | Self::AdmissionPolicy => 2,
            Self::Schema | Self::Removal | Self::Report => 3,
            Self::Sync => 6,
        })
    }

    /// The others begin only once Gatekeeper has acted on the write.
    pub fn begins_with_the_write(self) -> bool {
        matches!(self, Self::Config | Self::Removal | Self::Sync)
    }
}

impl Snapshot {
    /// Of objects that are all taken to be in force.
    pub fn at_rest(objects: impl Iterator<Item = Value>) -> Self {
        let stored = |object| Stored { object, is_in_force: true, is_newer_than_schema: false };
        let objects = objects.map(|object| (LiveId::of(&object), stored(object)));
        Self { objects: objects.collect(), ..Self::default() }
    }

    pub fn get(&self, id: &LiveId) -> Option<&Value> {
        self.objects.get(id).map(|stored| &stored.object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&LiveId, &Value)> + Clone {
        self.objects.iter().map(|(id, stored)| (id, &stored.object))
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = (&LiveId, &Value)> + Clone {
        self.iter().filter(move |(id, _)| id.class() == class)
    }

    pub fn template_of(&self, constraint: &LiveId) -> Option<&Value> {
        self.get(&LiveId::template(&constraint.kind.kind))
    }

    /// If what was written is a template, none of its constraints is newer than its schema any more.
    pub fn note_template(&mut self, written: &LiveId) {
        let all = self.objects.iter_mut().filter(|_| written.class() == Class::Template);
        let own = all.filter(|(id, _)| id.kind.kind.eq_ignore_ascii_case(&written.name));
        own.for_each(|(_, stored)| stored.is_newer_than_schema = false);
    }

    /// The real object that a copy stands for.
    pub fn original_of(&self, copy: &LiveId) -> Option<LiveId> {
        let real = live::annotation(self.get(copy)?, TRIAL_OF)?;
        let real_kind = self.template_of(copy).and_then(|it| live::annotation(it, TRIAL_OF));
        Some(match (copy.class(), real_kind) {
            (Class::Template, _) => LiveId::template(real),
            (Class::Constraint, Some(kind)) => ApiKind::constraints(kind).named(None, real),
            _ => copy.kind.named(None, real),
        })
    }
}
