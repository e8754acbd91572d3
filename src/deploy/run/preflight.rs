//! Finds, with nothing live changed, which objects have to be sent and what would stop them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::failure::Problem;
use super::fields::{self, LAST_APPLIED};
use super::item::{Item, Items, Work};
use super::live::{self, same};
use super::overrides::overrides;
use super::session::{Retry, concurrently};
use super::{ApiError, Cause, Event, Passing, Session, Verb, inventory, pause, rights, send};
use crate::deploy::{Inventory, Options, Plan, Release};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;

/// Kinds that may run an operator, which can then define other kinds.
const RUNS_CODE: [&str; 6] =
    ["DaemonSet", "Deployment", "HelmRelease", "Job", "Pod", "StatefulSet"];

pub struct Preflight<'p> {
    pub session: &'p Session<'p>,
    pub plan: &'p Plan<'p>,
    pub options: &'p Options,
    /// Whether policy that is not in the package goes away before the workloads are sent.
    pub removes_policy: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    /// Someone else may be the one to deploy, so a right to write that is missing is no problem.
    Preview,
}

struct Finding {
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

impl Preflight<'_> {
    /// Settles each item's work. Returns the objects that no dry run could judge.
    pub async fn check(
        &self,
        items: &mut Items,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<ObjectIx>, ApiError> {
        let direct: BTreeSet<_> =
            self.plan.direct_waves().into_iter().flat_map(|wave| wave.objects).collect();
        let (mut errors, mut deferred) = (BTreeMap::new(), Vec::new());
        // Templates and CRDs go first: what they define cannot be tried while they are to change.
        let (defined, others): (Vec<_>, Vec<_>) =
            items.keys().partition(|ix| items[ix].definer.is_some());
        for round in [others, defined] {
            let findings =
                concurrently(&round, |ix| self.examine(&items[ix], items, direct.contains(ix)))
                    .await;
            for (ix, finding) in round.into_iter().zip(findings) {
                problems.extend(finding.problems);
                errors.extend(finding.error.map(|error| (ix, error)));
                items
                    .entry(ix)
                    .and_modify(|item| (item.work, item.dry_run) = (finding.work, finding.dry_run));
            }
        }
        let mut earlier = Earlier { admission: self.removes_policy, ..Earlier::default() };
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
                    || item.id.kind.group_kind().group == "admissionregistration.k8s.io";
            }
        }
        if !deferred.is_empty() && self.purpose == Purpose::Deploy {
            self.session.tell(Event::Deferred(deferred.len()));
        }
        Ok(deferred)
    }

    async fn examine(&self, item: &Item, items: &Items, is_direct: bool) -> Finding {
        let mut finding =
            Finding { work: Work::Apply, problems: Vec::new(), error: None, dry_run: None };
        let definer = item.definer.map(|ix| &items[&ix]);
        let is_redefined = definer.is_some_and(Item::is_redefinition);
        if item.is_created_only && item.live.is_some() {
            return Finding { work: Work::None, ..finding };
        } else if let Some(live) = &item.live {
            let overrides =
                overrides(self.session.manager, item, live, definer, is_redefined && is_direct);
            if pause::is_paused(live) || (self.options.force_conflicts && !overrides.is_empty()) {
                finding.work = Work::Replace;
            }
            if !self.options.force_conflicts {
                finding.problems = overrides;
            }
            if live::is_being_deleted(live) {
                finding.problems.push(Problem::new(
                    &item.id,
                    "it is being deleted",
                    "wait until it is gone",
                ));
            }
            let is_unchanged = if is_direct {
                fields::is_unchanged(self.session.manager, &item.desired, live)
            } else {
                let last = live::annotation(live, LAST_APPLIED)
                    .and_then(|json| serde_json::from_str(json).ok());
                last.is_some_and(|last| same(&last, &item.desired))
            };
            // A new schema can prune or retype what is stored, so that is sent again in any case.
            if is_unchanged && finding.work == Work::Apply && !is_redefined {
                finding.work = Work::None;
                return finding;
            }
        }
        if is_redefined {
            finding.error = Some(ApiError::new(Cause::Passing(Passing::UnknownKind), ""));
        } else {
            self.dry_run(item, is_direct, &mut finding).await;
        }
        finding
    }

    async fn dry_run(&self, item: &Item, is_direct: bool, finding: &mut Finding) {
        // What kpt or Helm makes of a conflict is for them to say.
        let force = self.options.force_conflicts || !is_direct;
        let mut result = send::dry_run(self.session, item, force, Retry::OnTheWay).await;
        if let Err(ApiError { cause: Cause::Conflicts(all), .. }) = &result {
            let is_ours = |owner| {
                item.live.as_ref().is_some_and(|live| {
                    fields::is_adoptable_owner(self.session.manager, live, owner)
                })
            };
            let theirs = all.iter().filter(|conflict| !is_ours(&conflict.owner));
            finding.problems.extend(theirs.map(|conflict| Problem::conflict(&item.id, conflict)));
            // A conflict hides whatever else is wrong.
            result = send::dry_run(self.session, item, true, Retry::OnTheWay).await;
        }
        match (result, &item.live) {
            (Ok(after), Some(live)) if finding.work == Work::Apply => {
                if fields::is_same_state(&after, live)
                    && fields::adopted(self.session.manager, live).is_none()
                {
                    finding.work = Work::Recheck;
                }
                finding.dry_run = Some(after);
            }
            (Ok(_), _) => {}
            (Err(error), _)
                if error.cause == Cause::Mistyped && item.class == Class::Constraint =>
            {
                finding.work = Work::Replace;
            }
            (Err(error), _) => finding.error = Some(error),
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
        let is_deferred = match &error.cause {
            Cause::Unusable | Cause::OutOfTime => return Err(error),
            Cause::Passing(why) if why.is_on_the_way() => return Err(error),
            Cause::Passing(Passing::UnknownKind) => {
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
            // Sending waits these out.
            Cause::Passing(_) => true,
            Cause::NotFound if error.message.starts_with("namespaces ") => {
                let is_it = |other: &Item| {
                    other.class == Class::Namespace && Some(&*other.id.name) == namespace
                };
                let is_kpts = |found: &Inventory| {
                    Some(inventory::record(self.plan, *found).namespace) == namespace
                };
                let is_helms = |release: &Release| Some(&*release.namespace) == namespace;
                items.values().any(is_it)
                    || self.options.release.iter().any(is_helms)
                    || self.plan.inventories.iter().any(is_kpts)
            }
            Cause::NotFound => earlier.anything,
            Cause::Denied => earlier.admission,
            Cause::Forbidden => {
                let verbs: &[_] =
                    if item.live.is_some() { &[Verb::Patch] } else { &[Verb::Patch, Verb::Create] };
                match rights::has_all(self.session, &item.id, verbs).await {
                    true => earlier.anything,
                    false => self.purpose == Purpose::Preview,
                }
            }
            _ => false,
        };
        Ok((!is_deferred).then(|| Problem::of(&item.id, &error)))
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
