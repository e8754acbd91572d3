//! Reads what is live of a plan, and the policy around it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use serde_json::Value;

use super::failure::Problem;
use super::item::Items;
use super::live::{self, ApiKind, LiveId};
use super::session::concurrently;
use super::{ApiError, Cause, Selection, Session};
use crate::gatekeeper::Class;

/// The kinds of mutator that can conflict with each other.
const TYPED_MUTATORS: [(&str, &str); 3] = [
    ("mutations.gatekeeper.sh/v1", "Assign"),
    ("mutations.gatekeeper.sh/v1", "ModifySet"),
    ("mutations.gatekeeper.sh/v1alpha1", "AssignImage"),
];

/// Fills in each item's live object. Returns the live constraints and mutators that are not in the
/// plan but can be affected by it.
pub async fn survey(
    session: &Session<'_>,
    items: &mut Items,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Value>, ApiError> {
    // Policy is listed, since waiting for it needs that right anyway. The rest is read one by one.
    let is_listed = |class: Class| class.is_policy() || class == Class::Template;
    let kinds =
        items.values().filter(|item| is_listed(item.class)).map(|item| item.id.kind.clone());
    let (mut listed, hidden) = lists(session, kinds.collect(), problems).await?;
    let found = concurrently(items.values(), async |item| match listed.get(&item.id) {
        None if !is_listed(item.class) => session.get(&item.id).await,
        found => Ok(found.cloned()),
    });
    for (found, item) in found.await.into_iter().zip(items.values_mut()) {
        item.is_hidden = hidden.contains(&item.id.kind)
            || found.as_ref().is_err_and(|error| error.cause == Cause::Forbidden);
        item.live = match found {
            // Applying needs no right to read, and its dry run reports a name that is invalid.
            Err(error) if matches!(error.cause, Cause::Forbidden | Cause::Invalid) => None,
            found => found?,
        };
        item.before = item.live.clone();
    }
    let changed = items.values().filter(|item| item.is_changed_template());
    let mut around: BTreeSet<_> =
        changed.map(|item| ApiKind::constraints(live::defined_kind(&item.desired))).collect();
    around.retain(|kind| !items.values().any(|item| item.id.kind == *kind));
    listed.extend(lists(session, around, problems).await?.0);
    if items.values().any(|item| item.class == Class::Mutator) {
        // Without the right to see them, a conflict still shows in the status, and is taken back.
        let kinds = TYPED_MUTATORS.map(|(version, kind)| ApiKind::new(version, kind));
        listed.extend(lists(session, kinds.into(), &mut Vec::new()).await?.0);
    }
    let mut seen: HashSet<_> = items.values().map(|item| item.id.identity()).collect();
    let others =
        listed.iter().filter(|(id, _)| id.class().is_policy() && seen.insert(id.identity()));
    Ok(others.map(|(_, object)| object.clone()).collect())
}

/// The objects, and the kinds that may not be listed.
async fn lists(
    session: &Session<'_>,
    kinds: BTreeSet<ApiKind>,
    problems: &mut Vec<Problem>,
) -> Result<(BTreeMap<LiveId, Value>, Vec<ApiKind>), ApiError> {
    let (mut objects, mut hidden) = (BTreeMap::new(), Vec::new());
    let lists = concurrently(&kinds, |kind| session.list(kind, Selection::default())).await;
    for (kind, list) in kinds.iter().zip(lists) {
        match list {
            Err(error) if error.cause == Cause::Forbidden => {
                problems.extend(Problem::of(&kind.kind, &error));
                hidden.push(kind.clone());
            }
            list => objects.extend(list?.into_iter().map(|object| (LiveId::of(&object), object))),
        }
    }
    Ok((objects, hidden))
}
