//! What a deploy would change. It makes the deploy's own preflight, and stops there.

use foldhash::HashSet;
use serde_json::Value;

use super::estimate;
use super::failure::Problem;
use super::fields::LAST_APPLIED;
use super::item::{Item, Items};
use super::live::{self, ApiKind, LiveId, same};
use super::preflight::Purpose;
use super::prepare::{Prepared, examine};
use super::{ApiError, Cause, Failure, Session};
use crate::deploy::{DeployStep, Options, Plan};
use crate::gatekeeper::Class;

#[derive(Default)]
pub struct Preview {
    pub changes: Vec<Change>,
    /// What has left the package and stays, each with the reason.
    pub spared: Vec<(LiveId, String)>,
    /// The objects of the package that may not be read.
    pub unreadable: Vec<LiveId>,
    /// What would stop the deploy before it changes anything.
    pub problems: Vec<Problem>,
}

/// Both sides are without status and the server's bookkeeping.
pub struct Change {
    pub id: LiveId,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// Whether it is a template that goes through a trial.
    pub is_tried: bool,
    /// Whether `after` may lack what the server would fill in, since it gave no dry run.
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeAction {
    Create,
    Update,
    Prune,
}

impl Change {
    fn new(id: LiveId, before: Option<&Value>, after: Option<&Value>) -> Self {
        Self {
            id,
            before: before.map(bare),
            after: after.map(bare),
            is_tried: false,
            is_estimate: false,
        }
    }

    pub fn action(&self) -> ChangeAction {
        match (&self.before, &self.after) {
            (None, _) => ChangeAction::Create,
            (_, None) => ChangeAction::Prune,
            _ => ChangeAction::Update,
        }
    }

    /// Whether the value at `keys` differs.
    pub fn alters(&self, keys: &[&str]) -> bool {
        let [before, after] = [&self.before, &self.after]
            .map(|side| side.as_ref().map(|object| keys.iter().fold(object, |at, key| &at[*key])));
        before.zip(after).is_none_or(|(before, after)| !same(before, after))
    }
}

pub async fn preview(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<Preview, Failure> {
    let (Prepared { items, set, leftovers, .. }, _, problems) =
        examine(session, plan, options, Purpose::Preview).await?;
    let on_trial = plan.steps(options).into_iter().flat_map(|step| match step {
        DeployStep::Trial(templates) => templates,
        _ => Vec::new(),
    });
    let on_trial: HashSet<_> = on_trial.collect();
    let mut preview = Preview { problems, ..Preview::default() };
    for ix in plan.waves().iter().flat_map(|wave| &wave.objects) {
        let item = &items[ix];
        let subject = item.id.to_string();
        // Someone else's field is no work without --force-conflicts, but it is a difference.
        let may_differ =
            item.is_changed() || preview.problems.iter().any(|each| each.subject == subject);
        if item.is_hidden {
            preview.unreadable.push(item.id.clone());
        } else if may_differ {
            let is_tried = on_trial.contains(ix) && item.is_changed_template();
            let change = Change { is_tried, ..change_of(session, item, &items).await? };
            preview.changes.extend(change.alters(&[]).then_some(change));
        }
    }
    let home = set.as_ref().and_then(|set| set.namespace());
    for (object, why_spared) in leftovers.foresee(session, &items, home).await? {
        let prunes = options.prunes || options.set.is_none();
        let not_asked = || (!prunes).then(|| "only --prune deletes it".to_owned());
        match why_spared.or_else(not_asked) {
            Some(why) => preview.spared.push((LiveId::of(object), why)),
            None => preview.changes.push(Change::new(LiveId::of(object), Some(object), None)),
        }
    }
    preview.problems.sort();
    preview.problems.dedup();
    Ok(preview)
}

async fn change_of(session: &Session<'_>, item: &Item, items: &Items) -> Result<Change, ApiError> {
    let Some(live) = &item.live else {
        return Ok(Change::new(item.id.clone(), None, Some(&item.desired)));
    };
    let mut after = item
        .dry_run
        .clone()
        .unwrap_or_else(|| estimate::applied(session.manager, live, &item.desired));
    estimate::drop_departed(&mut after, live, &item.desired);
    if item.class.is_gatekeepers() {
        // A deploy leaves no one else's field in the spec of a policy: it stops, or replaces it.
        let template = template_of(session, item, items).await?;
        let spec = estimate::policy_spec(live, &item.desired, template.as_ref());
        live::set(&mut after, &["spec"], spec);
    }
    let is_estimate = item.dry_run.is_none() && !item.class.is_gatekeepers();
    Ok(Change { is_estimate, ..Change::new(item.id.clone(), Some(live), Some(&after)) })
}

async fn template_of(
    session: &Session<'_>,
    item: &Item,
    items: &Items,
) -> Result<Option<Value>, ApiError> {
    if item.class != Class::Constraint {
        return Ok(None);
    } else if let Some(template) = item.definer {
        return Ok(Some(items[&template].desired.clone()));
    }
    match session.get(&ApiKind::templates().named(None, &item.id.kind.kind.to_lowercase())).await {
        Err(error) if error.cause == Cause::Forbidden => Ok(None),
        template => template,
    }
}

fn bare(object: &Value) -> Value {
    let mut object = object.clone();
    live::remove(&mut object, &["status"]);
    for key in ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"] {
        live::remove(&mut object, &["metadata", key]);
    }
    for key in [LAST_APPLIED, "deprecated.daemonset.template.generation"] {
        live::remove(&mut object, &["metadata", "annotations", key]);
    }
    for key in ["annotations", "labels"] {
        if object["metadata"][key].as_object().is_some_and(serde_json::Map::is_empty) {
            live::remove(&mut object, &["metadata", key]);
        }
    }
    object
}
