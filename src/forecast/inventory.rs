//! Gives each side the Namespaces, and the synced objects that their constraints look up.

use std::collections::BTreeSet;

use serde_json::Value;

use super::unlisted;
use crate::change::Change;
use crate::change::effect::{Gaps, Side, id_of};
use crate::cluster::{ApiError, Page, Session};
use crate::engine::judge::Constraint;
use crate::gatekeeper::{self, Gvk, Process, Subject};
use crate::krm::GroupKind;
use crate::live::{self, ApiKind, LiveId};

/// A constraint that looks up what cannot be listed is taken out of every side, as a gap. The last
/// side also gets what `changes` deploy.
pub async fn load(
    session: &Session<'_>,
    changes: &[Change],
    sides: &mut [Side<'_>],
    gaps: &mut Gaps,
) -> Result<(), ApiError> {
    let namespaces = Gvk::new("v1", GroupKind::NAMESPACE.kind);
    let looked_up: BTreeSet<_> = sides.iter().flat_map(Side::looked_up).collect();
    for &gvk in looked_up.union(&[namespaces].into()) {
        let kind = ApiKind::new(gvk.api_version(), gvk.kind);
        let add = |side: &mut Side<'_>, object: &Value| {
            if gvk == namespaces {
                side.surroundings.add_namespace(object);
            }
            if looked_up.contains(&gvk)
                && !side.policies.exemptions.excludes(Process::Sync, Subject(object))
            {
                side.surroundings.add_live(object);
            }
        };
        let listed = session.each_page(&kind, async |page: Page| {
            for mut object in page.items {
                live::remove(&mut object, &["metadata", "managedFields"]);
                sides.iter_mut().for_each(|side| add(side, &object));
            }
        });
        if let Err(error) = listed.await {
            unlisted::note(gaps, gvk.group_kind(), error)?;
            if looked_up.contains(&gvk) {
                withdraw(gvk, sides, gaps);
            }
        }
        let deployed = changes.iter().filter(|change| change.id.kind == kind);
        for object in deployed.filter_map(|change| change.after.as_ref()) {
            sides.last_mut().into_iter().for_each(|side| add(side, object));
        }
    }
    Ok(())
}

fn withdraw(missing: Gvk<'_>, sides: &mut [Side<'_>], gaps: &mut Gaps) {
    let constraints = sides.iter().flat_map(|side| side.policies.constraints.iter());
    let blind = constraints.filter(|each| each.lookups().includes(missing.kind));
    let blind: Vec<LiveId> = blind.map(|each| id_of(each.object)).collect();
    let is_blind = |each: &Constraint<'_>| {
        blind.iter().any(|id| id.identity() == gatekeeper::identity(each.object))
    };
    sides.iter_mut().for_each(|side| side.policies.constraints.retain(|each| !is_blind(each)));
    for id in blind {
        gaps.of_policy(id, &format!("it looks up {missing}, which could not be listed"));
    }
}
