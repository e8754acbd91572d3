//! Lists the live objects that the changes select, and judges each page by both sides.

use foldhash::HashMap;
use serde_json::Value;

use super::owners::{controller_of, owners_of};
use super::{inventory, unlisted};
use crate::change::Change;
use crate::change::effect::{Difference, Gaps, Scope, Shift, Side, may_select_group};
use crate::cluster::{ApiError, Event, Page, Session};
use crate::engine::judge::on_all_cores;
use crate::gatekeeper::Gvk;
use crate::krm::ObjectId;
use crate::krm::builtin::SUBRESOURCE_KINDS;
use crate::live::{self, ApiKind, LiveId};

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
        if sides.iter().all(|side| side.policies.constraints.is_empty()) {
            return Ok(0);
        }
        self.note_what_no_object_shows(sides);
        let kinds = self.selected_kinds(scope, sides).await?;
        if kinds.is_empty() {
            return Ok(0);
        }
        inventory::load(self.session, self.changes, sides, self.gaps).await?;
        let changes: HashMap<_, _> =
            self.changes.iter().map(|each| (each.id.identity(), each)).collect();
        let (session, mut judged) = (self.session, 0);
        for kind in &kinds {
            let mut done = 0;
            let listed = session.each_page(kind, async |page: Page| {
                let objects = page.items.into_iter().filter_map(|each| as_deployed(each, &changes));
                let objects: Vec<_> = objects.collect();
                self.judge_page(&objects, sides).await;
                done += objects.len();
                if done > 0 {
                    session.tell(Event::Judged {
                        kind: &kind.kind,
                        done,
                        total: done + page.remaining,
                    });
                }
            });
            if let Err(error) = listed.await {
                unlisted::note(self.gaps, kind.group_kind(), error)?;
            }
            judged += done;
        }
        Ok(judged)
    }

    fn note_what_no_object_shows(&mut self, [_, after]: &[Side<'_>; 2]) {
        after.note_refusals(self.gaps);
        for constraint in &after.policies.constraints {
            for kind in SUBRESOURCE_KINDS {
                let mut selectors = constraint.criteria.kinds.iter();
                if selectors.any(|each| !each.kinds.is_empty() && each.selects(kind)) {
                    self.gaps.of_kind(kind, "it exists only in requests, so there is none to list");
                }
            }
        }
    }

    async fn selected_kinds(
        &mut self,
        scope: &Scope<'_>,
        sides: &[Side<'_>; 2],
    ) -> Result<Vec<ApiKind>, ApiError> {
        let mut kinds = Vec::new();
        self.session.allow(self.session.timeout);
        for (group, served) in
            self.session.served_kinds(|group| may_select_group(group, sides)).await?
        {
            match served {
                Ok(served) => kinds.extend(
                    served
                        .into_iter()
                        .filter(|each| each.is_stored)
                        .map(|each| ApiKind::new(each.api_version, each.kind)),
                ),
                Err(error) => self.gaps.of_kind(format!("*.{group}"), &error.to_string()),
            }
        }
        kinds.retain(|kind| scope.selects(Gvk::new(&kind.api_version, &kind.kind), sides));
        Ok(kinds)
    }

    async fn judge_page(&mut self, objects: &[Value], sides: &[Side<'_>; 2]) {
        let differences = on_all_cores(objects, |object| {
            Difference::of(sides, |side| side.judge(object, &side.surroundings))
        });
        let controllers = objects.iter().zip(&differences).map(|(object, difference)| {
            difference.has_shifts().then(|| controller_of(object)).flatten()
        });
        let controllers: Vec<_> = controllers.collect();
        let owners = owners_of(self.session, controllers.iter().flatten()).await;
        for ((object, difference), controller) in objects.iter().zip(differences).zip(&controllers)
        {
            let object = LiveId::of(object);
            let workload = controller.as_ref().map_or(&object, |id| owners.get(id).unwrap_or(id));
            for shift in difference.into_shifts(&object, self.gaps) {
                (self.on_shift)(Shift { workload: workload.clone(), ..shift });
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
