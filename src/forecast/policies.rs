//! The cluster's whole policy, whoever deployed it: as it is, and as the changes would leave it.

use foldhash::HashSet;
use serde_json::Value;

use super::unlisted;
use crate::change::Change;
use crate::change::effect::{Gaps, Side, has_a_say};
use crate::cluster::{ApiError, Session, concurrently};
use crate::gatekeeper::webhook::{MUTATING, VALIDATING};
use crate::gatekeeper::{self, CONSTRAINTS, Class};
use crate::krm::GroupKind;
use crate::live::{self, LiveId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// As it would be with no trial under way.
    Settled,
    /// As it judges a request now, with the copies of any trial.
    ForRequests,
    /// The same for an audit, which goes by no webhook.
    ForAudit,
}

#[derive(Default)]
pub struct LivePolicy {
    pub objects: Vec<Value>,
    hides_mutating_webhooks: bool,
}

impl LivePolicy {
    /// Notes in `gaps` what may not be listed, and could bear on a verdict.
    pub async fn read(
        session: &Session<'_>,
        reading: Reading,
        gaps: &mut Gaps,
    ) -> Result<Self, ApiError> {
        let list = async |kind: &GroupKind<'_>| match reading {
            Reading::Settled => session.settled(*kind).await,
            _ => session.list_all(*kind).await,
        };
        let fixed = gatekeeper::RESOURCES.iter().map(|known| known.group_kind);
        let fixed: Vec<_> =
            fixed.chain([VALIDATING, MUTATING]).filter(|it| has_a_say(*it)).collect();
        let mut found = Self::default();
        for (kind, listed) in fixed.iter().zip(concurrently(&fixed, &list).await) {
            found.hides_mutating_webhooks |= *kind == MUTATING && listed.is_err();
            let matters = match *kind {
                VALIDATING | MUTATING if reading == Reading::ForAudit => false,
                MUTATING => found.of_class(Class::Mutator).next().is_some(),
                _ => true,
            };
            match listed {
                Ok(objects) => found.objects.extend(objects),
                Err(error) if matters => unlisted::note(gaps, kind, error)?,
                Err(_) => {}
            }
        }
        let kinds = found.of_class(Class::Template).map(live::defined_kind);
        let kinds: Vec<_> = kinds.map(|kind| GroupKind::new(CONSTRAINTS, kind)).collect();
        let mut constraints = Vec::new();
        for (kind, listed) in kinds.iter().zip(concurrently(&kinds, &list).await) {
            match listed {
                Ok(objects) => constraints.extend(objects),
                Err(error) => unlisted::note(gaps, kind, error)?,
            }
        }
        found.objects.extend(constraints);
        found.objects.retain(|object| !live::is_being_deleted(object));
        Ok(found)
    }

    fn of_class(&self, class: Class) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |object| LiveId::of(object).class() == class)
    }

    pub fn after<'v>(&'v self, changes: &'v [Change]) -> Vec<&'v Value> {
        let changes = changes.iter().filter(|change| has_a_say(change.id.kind.group_kind()));
        let changed: HashSet<_> = changes.clone().map(|change| change.id.identity()).collect();
        let staying =
            self.objects.iter().filter(|it| !changed.contains(&LiveId::of(it).identity()));
        staying.chain(changes.filter_map(|change| change.after.as_ref())).collect()
    }

    /// An install that shows only its validating webhook has no other, where a package may.
    pub fn complete(&self, side: &mut Side<'_>) {
        let exemptions = &mut side.policies.exemptions;
        if !self.hides_mutating_webhooks && !exemptions.webhooks.is_empty() {
            exemptions.mutating.get_or_insert_default();
        }
    }
}
