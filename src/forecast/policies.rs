//! The cluster's whole policy, whoever deployed it: as it is, and as the changes would leave it.

use foldhash::HashSet;
use serde_json::Value;

use super::unlisted;
use crate::change::Change;
use crate::change::effect::{Gaps, WEBHOOKS, has_a_say};
use crate::cluster::{ApiError, Session, concurrently};
use crate::gatekeeper::{self, CONSTRAINTS, Class};
use crate::krm::GroupKind;
use crate::live::{self, LiveId};

pub async fn read(session: &Session<'_>, gaps: &mut Gaps) -> Result<Vec<Value>, ApiError> {
    let fixed = gatekeeper::RESOURCES.iter().map(|known| known.group_kind).chain([WEBHOOKS]);
    let mut all = lists(session, fixed.filter(|kind| has_a_say(*kind)).collect(), gaps).await?;
    let templates = all.iter().filter(|object| LiveId::of(object).class() == Class::Template);
    let kinds = templates.map(|template| GroupKind::new(CONSTRAINTS, live::defined_kind(template)));
    let constraints = lists(session, kinds.collect(), gaps).await?;
    all.extend(constraints);
    Ok(all)
}

async fn lists(
    session: &Session<'_>,
    kinds: Vec<GroupKind<'_>>,
    gaps: &mut Gaps,
) -> Result<Vec<Value>, ApiError> {
    let mut all = Vec::new();
    for (kind, list) in kinds.iter().zip(concurrently(&kinds, |kind| session.settled(*kind)).await)
    {
        match list {
            Ok(objects) => all.extend(objects),
            Err(error) => unlisted::note(gaps, kind, error)?,
        }
    }
    Ok(all)
}

pub fn before_and_after<'v>(live: &'v [Value], changes: &'v [Change]) -> [Vec<&'v Value>; 2] {
    let changes = changes.iter().filter(|change| has_a_say(change.id.kind.group_kind()));
    let changed: HashSet<_> = changes.clone().map(|change| change.id.identity()).collect();
    let staying = live.iter().filter(|object| !changed.contains(&LiveId::of(object).identity()));
    let after = staying.chain(changes.filter_map(|change| change.after.as_ref()));
    [live.iter().collect(), after.collect()]
}
