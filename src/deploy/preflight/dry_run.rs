//! Finds, with nothing live changed, which objects have to be sent and what would stop them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::overrides::overrides;
use super::{autopilot, permissions};
use crate::admission::Narrowed;
use crate::change::{self, Problem, Snapshot, spec, trial};
use crate::cluster::{
    ApiError, Cause, Retry, Session, Transient, Verb, cannot_merge, concurrently, fields,
};
use crate::deploy::item::{Item, Items, Work};
use crate::deploy::owner::Owner;
use crate::deploy::{Options, Plan};
use crate::gatekeeper::Class;
use crate::gatekeeper::webhook::ADMISSION_GROUP;
use crate::krm::ObjectIx;
use crate::live::{self, same};

/// Kinds that may run an operator, which can then define other kinds.
const RUNS_CODE: [&str; 6] =
    ["DaemonSet", "Deployment", "HelmRelease", "Job", "Pod", "StatefulSet"];

pub struct DryRuns<'p> {
    pub session: &'p Session<'p>,
    pub plan: &'p Plan<'p>,
    pub options: &'p Options,
    pub owner: &'p dyn Owner,
    pub live: &'p Snapshot,
    /// Whether policy that is not in the package goes away before the workloads are sent.
    pub has_old_policy: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    /// Someone else may be the one to deploy, so a right to write that is missing is no problem.
    Diff,
}

struct Tried {
    work: Work,
    problems: Vec<Problem>,
    /// What the dry run met, which an earlier wave may yet put right.
    error: Option<ApiError>,
    dry_run: Option<Value>,
}

/// What the waves before an object change.
#[derive(Clone, Copy, Default)]
struct Earlier {
    anything: bool,
    admission: bool,
    code: bool,
}

impl DryRuns<'_> {
    /// Settles each item's work. Returns the objects that no dry run could judge.
    pub async fn check(
        &self,
        items: &mut Items,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<ObjectIx>, ApiError> {
        let waves = self.plan.waves_ahead().into_iter().chain(self.plan.waves_after());
        let direct: BTreeSet<_> =
            waves.flat_map(|wave| wave.objects).filter(|ix| !items[ix].is_left_to_kpt).collect();
        let (mut errors, mut deferred) = (BTreeMap::new(), Vec::new());
        // Templates and CRDs go first: what they define cannot be tried while they are to change.
        let (defined, others): (Vec<_>, Vec<_>) =
            items.keys().partition(|ix| items[ix].definer.is_some());
        for round in [others, defined] {
            let results =
                concurrently(&round, |ix| self.try_one(&items[ix], items, direct.contains(ix)))
                    .await;
            for (ix, mut tried) in round.into_iter().zip(results) {
                if let Some(error) = &tried.error
                    && let Some(Narrowed { object, warning }) =
                        autopilot::narrowed(self.session, self.plan, &items[&ix], error).await?
                {
                    items
                        .entry(ix)
                        .and_modify(|it| (it.desired, it.narrowing) = (object, Some(warning)));
                    tried = self.try_one(&items[&ix], items, direct.contains(&ix)).await;
                }
                problems.extend(tried.problems);
                errors.extend(tried.error.map(|error| (ix, error)));
                items
                    .entry(ix)
                    .and_modify(|item| (item.work, item.dry_run) = (tried.work, tried.dry_run));
            }
        }
        let mut earlier = Earlier { admission: self.has_old_policy, ..Earlier::default() };
        for wave in self.plan.waves() {
            for (&ix, error) in wave.objects.iter().filter_map(|ix| Some((ix, errors.remove(ix)?)))
            {
                match self.verdict(ix, items, error, earlier).await? {
                    Some(found) => problems.extend(found),
                    None => deferred.push(ix),
                }
            }
            for item in wave.objects.iter().map(|ix| &items[ix]).filter(|item| item.is_changed()) {
                earlier.anything = true;
                earlier.code |= RUNS_CODE.contains(&item.id.kind.kind.as_str());
                earlier.admission |= item.class != Class::Other
                    || item.id.kind.group_kind().group == ADMISSION_GROUP;
            }
        }
        Ok(deferred)
    }

    async fn try_one(&self, item: &Item, items: &Items, is_direct: bool) -> Tried {
        let mut tried =
            Tried { work: Work::Apply, problems: Vec::new(), error: None, dry_run: None };
        let definer = item.definer.map(|ix| &items[&ix]);
        let is_redefined = definer.is_some_and(Item::is_redefinition);
        if item.is_created_only && item.live.is_some() {
            return Tried { work: Work::None, ..tried };
        } else if let Some(live) = &item.live {
            let overrides =
                overrides(self.session.manager, item, live, definer, is_redefined && is_direct);
            // A controller stops at no one's field, and replaces nothing.
            let is_controlled = self.owner.controller().is_some();
            if trial::is_paused(live) || (self.options.force_conflicts && !overrides.is_empty()) {
                tried.work = if is_controlled { Work::Apply } else { Work::Replace };
            }
            if !self.options.force_conflicts && !is_controlled {
                tried.problems = overrides;
            }
            if live::is_being_deleted(live) {
                tried.problems.push(Problem::new(
                    &item.id,
                    "it is being deleted",
                    "wait until it is gone",
                ));
            }
            let is_unchanged = if is_direct {
                fields::is_unchanged(self.session.manager, &item.desired, live)
            } else {
                live::last_applied(live).is_some_and(|last| same(&last, &item.desired))
            };
            // A new schema can prune or retype what is stored, so that is sent again in any case.
            let keeps_its_schema = |template: &Item| {
                template.class == Class::Template
                    && template
                        .live
                        .as_ref()
                        .is_some_and(|it| spec::is_same_schema(it, &template.desired))
            };
            let is_safe = !is_redefined || definer.is_some_and(keeps_its_schema);
            if is_unchanged && tried.work == Work::Apply && is_safe {
                tried.work = Work::None;
                return tried;
            }
        }
        if is_redefined {
            tried.error = Some(ApiError::new(Cause::Transient(Transient::UnknownKind), ""));
        } else {
            self.dry_run(item, is_direct, &mut tried).await;
        }
        tried
    }

    async fn dry_run(&self, item: &Item, is_direct: bool, tried: &mut Tried) {
        let controller = self.owner.controller();
        let force = self.options.force_conflicts
            || controller.is_some()
            || !(is_direct || self.owner.stops_at_conflicts());
        let mut result = self.session.dry_run(&item.desired, force, Retry::Transport).await;
        if let Err(ApiError { cause: Cause::Conflicts(all), .. }) = &result {
            let is_ours = |owner| {
                item.live.as_ref().is_some_and(|live| {
                    fields::is_adoptable_owner(self.session.manager, live, owner)
                })
            };
            let theirs = all.iter().filter(|conflict| !is_ours(&conflict.owner));
            tried.problems.extend(theirs.map(|conflict| conflict.problem(&item.id)));
            // A conflict hides whatever else is wrong.
            result = self.session.dry_run(&item.desired, true, Retry::Transport).await;
        }
        match (result, &item.live) {
            (Ok(after), Some(live)) if tried.work == Work::Apply => {
                if fields::is_same_state(&after, live)
                    && fields::adopted(self.session.manager, live).is_none()
                {
                    tried.work = Work::Recheck;
                }
                tried.dry_run = Some(after);
            }
            (Ok(_), _) => {}
            (Err(error), Some(live)) if cannot_merge(&error, &item.desired, live) => {
                // One that applies on the server side meets the same error.
                match controller.is_some() && !fields::applied(self.session.manager, live).is_null()
                {
                    true => tried.problems.extend(error.problems(&item.id)),
                    false => tried.work = Work::Replace,
                }
            }
            (Err(error), _) => tried.error = Some(error),
        }
    }

    /// `None` if what goes before the object may put the error right.
    async fn verdict(
        &self,
        ix: ObjectIx,
        items: &Items,
        error: ApiError,
        earlier: Earlier,
    ) -> Result<Option<Vec<Problem>>, ApiError> {
        let (item, graph) = (&items[&ix], self.plan.graph);
        let namespace = item.id.namespace.as_deref();
        let guard = self.owner.controller().and_then(|controller| controller.guard());
        let is_deferred = match &error.cause {
            Cause::Unusable | Cause::OutOfTime => return Err(error),
            Cause::Transient(why) if why.is_of_transport() => return Err(error),
            Cause::Transient(Transient::UnknownKind) => {
                let may_come = earlier.code || graph.declared_entries(ix).next().is_some();
                if item.definer.is_some() || (may_come && item.class != Class::Constraint) {
                    return Ok(None);
                }
                // Beside the operator's own Deployment, the kind is waited for.
                let is_custom =
                    item.class == Class::Other && item.id.kind.group_kind().group.contains('.');
                let runs_code = |other: &Item| {
                    other.is_changed() && RUNS_CODE.contains(&other.id.kind.kind.as_str())
                };
                return Ok((!is_custom || !items.values().any(runs_code))
                    .then(|| vec![unknown_kind(item)]));
            }
            // It stops our dry run, and lets the controller through.
            _ if guard.is_some_and(|name| error.message.contains(name)) => true,
            // Sending waits these out.
            Cause::Transient(_) => true,
            Cause::NotFound if error.message.starts_with("namespaces ") => {
                let is_it = |other: &Item| {
                    other.class == Class::Namespace && Some(&*other.id.name) == namespace
                };
                items.values().any(is_it)
                    || namespace.is_some_and(|it| self.owner.creates_namespace(it))
            }
            Cause::NotFound => earlier.anything,
            // A constraint that this run changes may be what denies it.
            Cause::Denied => earlier.admission || self.is_denied_by_old_policy(items, &error),
            Cause::Forbidden => {
                let verbs: &[_] =
                    if item.live.is_some() { &[Verb::Patch] } else { &[Verb::Patch, Verb::Create] };
                match permissions::has_all(self.session, &item.id, verbs).await {
                    true => earlier.anything,
                    false => self.purpose == Purpose::Diff,
                }
            }
            _ => false,
        };
        Ok((!is_deferred).then(|| error.problems(&item.id)))
    }

    fn is_denied_by_old_policy(&self, items: &Items, error: &ApiError) -> bool {
        let is_changed = |item: &&Item| {
            item.is_changed() || item.definer.is_some_and(|ix| items[&ix].is_changed())
        };
        let changed: BTreeSet<_> = items.values().filter(is_changed).map(|item| &item.id).collect();
        !change::deniers(&error.message, self.live, |id| changed.contains(id)).is_empty()
    }
}

fn unknown_kind(item: &Item) -> Problem {
    let kind = &item.id.kind;
    let help = match item.class {
        Class::Constraint => "add its template to the package, or deploy that first",
        class if class.is_gatekeepers() => {
            "install Gatekeeper first, or add its install to the package"
        }
        _ => "correct the apiVersion or the kind, or add its CRD to the package",
    };
    Problem::new(
        &item.id,
        format!("the cluster does not serve {} in {}", kind.kind, kind.api_version),
        help,
    )
}
