//! Lists the live objects that the changes select, and judges each page by both sides.

use foldhash::HashMap;
use serde_json::Value;

use super::owners::workloads_of;
use super::{inventory, listing};
use crate::change::Change;
use crate::change::effect::{Difference, Gaps, Scope, Shift, Side};
use crate::cluster::{ApiError, Session};
use crate::engine::judge::on_all_cores;
use crate::gatekeeper::Subject;
use crate::krm::ObjectId;
use crate::krm::builtin::SUBRESOURCE_KINDS;
use crate::live::{self, LiveId};

pub struct Impact<'i> {
    pub session: &'i Session<'i>,
    pub changes: &'i [Change],
    pub gaps: &'i mut Gaps,
    pub on_shift: &'i mut dyn FnMut(Shift),
}

impl Impact<'_> {
    /// Returns how many objects it judged.
    pub async fn judge(
        mut self,
        scope: &Scope<'_>,
        sides: &mut [Side<'_>; 2],
    ) -> Result<usize, ApiError> {
        if scope.is_empty(sides) {
            return Ok(0);
        }
        self.note_what_no_object_shows(sides);
        let Self { session, changes, gaps, on_shift } = self;
        let kinds = listing::kinds(
            session,
            |group| scope.may_select_group(group, sides),
            |served, gvk| served.is_stored && scope.selects(gvk, sides),
            gaps,
        );
        let kinds = kinds.await?;
        if kinds.is_empty() {
            return Ok(0);
        }
        inventory::load(session, changes, sides, gaps).await?;
        let changes: HashMap<_, _> =
            changes.iter().map(|each| (each.id.identity(), each)).collect();
        let judge = async |page: Vec<Value>, gaps: &mut Gaps| {
            let objects: Vec<_> =
                page.into_iter().filter_map(|it| as_deployed(it, &changes)).collect();
            let differences = on_all_cores(&objects, |object| {
                let difference =
                    Difference::of(sides, |side| side.judge(object, &side.surroundings));
                match scope.may_alter(Subject(object).gvk()) {
                    true => difference.with_alterations(sides, object, true),
                    false => difference,
                }
            });
            let shifted = objects.iter().zip(&differences).filter(|(_, it)| it.has_shifts());
            let shifted: Vec<_> = shifted.map(|(object, _)| object).collect();
            let mut workloads = workloads_of(session, &shifted).await.into_iter();
            for (object, difference) in objects.iter().zip(differences) {
                let object = LiveId::of(object);
                let workload = difference.has_shifts().then(|| workloads.next()).flatten();
                for shift in difference.into_shifts(&object, gaps) {
                    on_shift(Shift {
                        workload: workload.as_ref().unwrap_or(&object).clone(),
                        ..shift
                    });
                }
            }
            objects.len()
        };
        listing::judge_all(session, &kinds, gaps, judge).await
    }

    fn note_what_no_object_shows(&mut self, [_, after]: &[Side<'_>; 2]) {
        after.note_refusals(self.gaps);
        for constraint in after.policies.constraints.iter() {
            for kind in SUBRESOURCE_KINDS {
                let mut selectors = constraint.criteria.kinds.iter();
                if selectors.any(|each| !each.kinds.is_empty() && each.selects(kind)) {
                    self.gaps.of_kind(kind, "it exists only in requests, so there is none to list");
                }
            }
        }
    }
}

/// A live object as the deploy would leave it, so that one which the package corrects raises no alarm.
fn as_deployed(mut object: Value, changes: &HashMap<ObjectId<'_>, &Change>) -> Option<Value> {
    live::remove(&mut object, &["metadata", "managedFields"]);
    let id = LiveId::of(&object);
    match changes.get(&id.identity()) {
        _ if live::is_being_deleted(&object) => None,
        Some(change) => change.after.clone(),
        None => Some(object),
    }
}
