//! When a template is ready and a policy is enforced, judged from what each pod reports.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::Class;
use crate::finding::listing;

pub const VAP: &str = "vap.k8s.io";
const WEBHOOK: &str = "validation.gatekeeper.sh";
/// Is in each error about the binding that Gatekeeper generates for a constraint.
pub const BINDING_ERROR: &str = "ValidatingAdmissionPolicy";
/// Several pods write the same objects; the losers report a conflict and try again.
pub const PASSING_ERRORS: [&str; 3] =
    ["already exists", "the object has been modified", "could not find annotation to wait"];

/// The status of one of Gatekeeper's objects.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reports {
    metadata: Metadata,
    status: Option<Status>,
    #[serde(skip)]
    relies_on_vap: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: String,
    generation: i64,
    deletion_timestamp: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    created: bool,
    by_pod: Option<Vec<Report>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Report {
    id: String,
    observed_generation: i64,
    #[serde(
        rename = "templateUID",
        alias = "constraintUID",
        alias = "mutatorUID",
        alias = "configUID"
    )]
    uid: Option<String>,
    operations: Option<Vec<String>>,
    enforced: bool,
    errors: Option<Vec<ReportedError>>,
    enforcement_points_status: Option<Vec<PointStatus>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ReportedError {
    #[serde(alias = "type")]
    code: String,
    message: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PointStatus {
    enforcement_point: String,
    state: String,
    message: String,
    observed_generation: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Pending(Pending),
    /// In Gatekeeper's own words.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Pending {
    #[error(
        "the cluster does not serve ConstraintTemplates, so Gatekeeper is probably not installed"
    )]
    NotInstalled,
    #[error("not in the cluster: apply it first, and check the context")]
    Absent,
    #[error("no Gatekeeper pod has reported on it, so Gatekeeper is probably not running")]
    Unseen,
    #[error("{0} has not ingested the current version; check that Gatekeeper's pods are running")]
    Lagging(String),
    #[error("its CRD is not established yet")]
    NoCrd,
    #[error(
        "Gatekeeper has not generated its admission policy binding yet, which takes about 30 s for a new template"
    )]
    NoBinding,
    #[error("it is being deleted")]
    Deleting,
    #[error("it is not up yet")]
    NotUp,
}

/// What a pod has to report on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Duties {
    validates: bool,
    mutates: bool,
}

impl Duties {
    /// A pod that names no operation has them all.
    pub fn of(operations: &[&str]) -> Self {
        let has = |wanted: &[&str]| {
            operations.is_empty() || operations.iter().any(|own| wanted.contains(own))
        };
        Self {
            validates: has(&["audit", "status", "webhook"]),
            mutates: has(&["mutation-webhook"]),
        }
    }

    pub fn cover(self, class: Class) -> bool {
        match class {
            Class::Template | Class::Constraint | Class::Expansion => self.validates,
            Class::Mutator => self.mutates,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState {
    Ready,
    NotReady,
    /// Evicted, or finished.
    Ended,
}

#[derive(Debug)]
pub struct Pod {
    pub name: String,
    pub state: PodState,
    pub duties: Duties,
}

/// Whose reports count, and whose are still to come.
#[derive(Default)]
pub struct Roster {
    /// Empty where pods cannot be listed.
    pub pods: Vec<Pod>,
    /// The pods that are up to date on some template, which needs no right to know.
    heard: BTreeMap<String, Duties>,
}

impl Roster {
    pub fn learn(&mut self, template: &Reports) {
        for report in template.reports().filter(|report| template.is_current(report)) {
            let operations: Vec<_> =
                report.operations.iter().flatten().map(String::as_str).collect();
            let mutates = !operations.is_empty() && Duties::of(&operations).mutates;
            self.heard.insert(report.id.clone(), Duties { validates: true, mutates });
        }
    }

    fn state(&self, name: &str) -> Option<PodState> {
        self.pods.iter().find(|pod| pod.name == name).map(|pod| pod.state)
    }

    /// A pod that is not listed is gone only if the list shows others that report: Gatekeeper may
    /// run where we did not look.
    fn is_gone(&self, name: &str, object: &Reports) -> bool {
        let is_living =
            |name: &String| self.state(name).is_some_and(|state| state != PodState::Ended);
        match self.state(name) {
            Some(state) => state == PodState::Ended,
            None => {
                object.reports().map(|report| &report.id).chain(self.heard.keys()).any(is_living)
            }
        }
    }

    fn expected(&self, class: Class) -> impl Iterator<Item = &str> {
        let ready = self.pods.iter().filter(|pod| pod.state == PodState::Ready);
        let all = ready.map(|pod| (&pod.name, &pod.duties)).chain(&self.heard);
        all.filter(move |(_, duties)| duties.cover(class)).map(|(name, _)| name.as_str())
    }
}

/// Whether a constraint has an action that only a generated admission policy would take.
pub fn relies_on_vap(constraint: &Value) -> bool {
    let spec = &constraint["spec"];
    let actions_at = |points: &[&str]| -> BTreeSet<_> {
        let is_at = |scoped: &&Value| {
            let mut named = scoped["enforcementPoints"].as_array().into_iter().flatten();
            named.any(|point| points.iter().any(|wanted| point["name"] == *wanted))
        };
        let scoped = spec["scopedEnforcementActions"].as_array().into_iter().flatten();
        scoped.filter(is_at).filter_map(|scoped| scoped["action"].as_str()).collect()
    };
    spec["enforcementAction"] == "scoped"
        && !actions_at(&[VAP]).is_subset(&actions_at(&[WEBHOOK, "*"]))
}

/// Whether Gatekeeper says that it has bound a constraint to an admission policy.
pub fn has_binding(constraint: &Value) -> bool {
    let reports = Reports::of(constraint);
    let mut points = reports.reports().flat_map(|it| it.enforcement_points_status.iter().flatten());
    points.any(|point| point.enforcement_point == VAP && point.state == "generated")
}

impl Reports {
    /// A status that cannot be read counts as none.
    pub fn of(object: &Value) -> Self {
        Self {
            relies_on_vap: relies_on_vap(object),
            ..Self::deserialize(object).unwrap_or_default()
        }
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        self.status.iter().flat_map(|status| status.by_pod.iter().flatten())
    }

    fn is_current(&self, report: &Report) -> bool {
        report.observed_generation == self.metadata.generation
            && report.uid.as_ref().is_none_or(|uid| *uid == self.metadata.uid)
    }

    /// A template also needs its CRD to be served, which its status does not tell.
    pub fn progress(&self, class: Class, roster: &Roster) -> Progress {
        if self.metadata.deletion_timestamp.is_some() {
            return Progress::Pending(Pending::Deleting);
        }
        let reports: Vec<_> =
            self.reports().filter(|report| !roster.is_gone(&report.id, self)).collect();
        // An error about an older version may be just what this version fixes.
        let current: Vec<_> =
            reports.iter().copied().filter(|report| self.is_current(report)).collect();
        let mut errors = current.iter().flat_map(|report| self.errors(report, class));
        if let Some(error) = errors.find(|error| !error.passes()) {
            return Progress::Failed(error.to_string());
        }
        let is_done = |report: &&&Report| {
            self.errors(report, class).next().is_none()
                && (report.enforced || !matches!(class, Class::Constraint | Class::Mutator))
        };
        let done: BTreeSet<_> =
            current.iter().filter(is_done).map(|report| report.id.as_str()).collect();
        let expected = roster.expected(class).filter(|name| !roster.is_gone(name, self));
        let awaited: BTreeSet<_> =
            reports.iter().map(|report| report.id.as_str()).chain(expected).collect();
        Progress::Pending(match class {
            _ if reports.is_empty() => Pending::Unseen,
            _ if awaited != done => Pending::Lagging(listing(awaited.difference(&done), "or")),
            Class::Template if !self.status.as_ref().is_some_and(|status| status.created) => {
                Pending::NoCrd
            }
            Class::Constraint if self.relies_on_vap => return self.binding_progress(&current),
            _ => return Progress::Done,
        })
    }

    /// Gatekeeper complains of the binding that it cannot make also where the webhook enforces all.
    fn errors<'r>(
        &self,
        report: &'r Report,
        class: Class,
    ) -> impl Iterator<Item = &'r ReportedError> + use<'r> {
        let needs_no_binding = class == Class::Constraint && !self.relies_on_vap;
        let errors = report.errors.iter().flatten();
        errors.filter(move |error| !(needs_no_binding && error.message.contains(BINDING_ERROR)))
    }

    /// `enforced` speaks only of the pod's own webhook.
    fn binding_progress(&self, reports: &[&Report]) -> Progress {
        let points =
            reports.iter().flat_map(|report| report.enforcement_points_status.iter().flatten());
        let mut points = points.filter(|point| {
            point.enforcement_point == VAP
                && point.observed_generation.is_none_or(|seen| seen == self.metadata.generation)
        });
        match points.find(|point| point.state != "waiting") {
            Some(point) if point.state == "generated" => Progress::Done,
            Some(point) => Progress::Failed(format!(
                "it is scoped to {VAP}, where it is not enforced: {}",
                point.message
            )),
            None => Progress::Pending(Pending::NoBinding),
        }
    }
}

impl ReportedError {
    fn passes(&self) -> bool {
        self.code != "ingest_error" && PASSING_ERRORS.iter().any(|sign| self.message.contains(sign))
    }
}

impl std::fmt::Display for ReportedError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.code.is_empty() { "" } else { ": " };
        write!(out, "{}{separator}{}", self.code, self.message)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(spec: Value, created: bool, pods: Value) -> Reports {
        let status = json!({"created": created, "byPod": pods});
        Reports::of(
            &json!({"metadata": {"uid": "u", "generation": 2}, "spec": spec, "status": status}),
        )
    }

    fn progress(created: bool, pods: Value) -> Progress {
        object(Value::Null, created, pods).progress(Class::Template, &Roster::default())
    }

    fn lagging(name: &str) -> Progress {
        Progress::Pending(Pending::Lagging(name.into()))
    }

    #[test]
    fn a_template_is_ready_only_when_every_pod_has_its_current_version() {
        let current = json!({"id": "a", "observedGeneration": 2, "templateUID": "u"});
        assert_eq!(progress(true, json!([current])), Progress::Done);
        assert_eq!(progress(false, json!([current])), Progress::Pending(Pending::NoCrd));
        assert_eq!(progress(true, json!(null)), Progress::Pending(Pending::Unseen));
        assert_eq!(
            progress(true, json!([current, {"id": "b", "observedGeneration": 1}])),
            lagging("b")
        );
        assert_eq!(
            progress(true, json!([{"id": "b", "observedGeneration": 2, "templateUID": "old"}])),
            lagging("b")
        );
    }

    #[test]
    fn each_status_of_the_table_gets_its_verdict() {
        let table: Vec<Value> =
            serde_yaml::from_str(include_str!("../../tests/cases/statuses.yaml")).unwrap();
        for row in table {
            let class = if row["kind"].is_null() { Class::Template } else { Class::Constraint };
            let metadata =
                json!({"uid": "u", "generation": 2, "deletionTimestamp": row["deleted"]});
            let reports = Reports::of(&json!({"metadata": metadata, "status": row["status"]}));
            let verdict = match reports.progress(class, &Roster::default()) {
                Progress::Done => "ready",
                Progress::Pending(_) => "pending",
                Progress::Failed(_) => "failed",
            };
            assert_eq!(row["is"], verdict, "{row}");
        }
    }

    #[test]
    fn only_a_lasting_error_about_the_current_version_fails() {
        let pod = |generation: i64, code: &str, message: &str| json!([{"id": "b", "observedGeneration": generation, "errors": [{"code": code, "message": message}]}]);
        assert_eq!(
            progress(true, pod(2, "ingest_error", "bad Rego")),
            Progress::Failed("ingest_error: bad Rego".into())
        );
        assert_eq!(progress(true, pod(1, "ingest_error", "bad Rego")), lagging("b"));
        assert_eq!(progress(true, pod(2, "create_error", "the CRD already exists")), lagging("b"));
    }

    #[test]
    fn a_pod_that_is_gone_is_ignored_and_a_ready_one_is_waited_for() {
        let template = object(
            Value::Null,
            true,
            json!([{"id": "a", "observedGeneration": 2}, {"id": "b", "observedGeneration": 1}]),
        );
        let with = |pods: &[(&str, PodState)]| {
            let pods = pods.iter().map(|&(name, state)| Pod {
                name: name.into(),
                state,
                duties: Duties::of(&[]),
            });
            template
                .progress(Class::Template, &Roster { pods: pods.collect(), ..Roster::default() })
        };
        let a = ("a", PodState::Ready);
        assert_eq!(with(&[("b", PodState::Ended)]), Progress::Done);
        assert_eq!(with(&[a]), Progress::Done);
        assert_eq!(with(&[a, ("c", PodState::NotReady)]), Progress::Done);
        assert_eq!(with(&[a, ("c", PodState::Ready)]), lagging("c"));
        assert_eq!(with(&[a, ("b", PodState::NotReady)]), lagging("b"));
        assert_eq!(with(&[("unrelated", PodState::NotReady)]), lagging("b"));
    }

    #[test]
    fn the_binding_counts_only_where_the_webhook_does_not_enforce() {
        let judge = |points: &[&str], state: &str, errors: Value| {
            let points: Value = points.iter().map(|name| json!({"name": name})).collect();
            let spec = json!({"enforcementAction": "scoped", "scopedEnforcementActions": [{"action": "deny", "enforcementPoints": points}]});
            let status = json!([{"enforcementPoint": VAP, "state": state, "message": "no CEL", "observedGeneration": 2}]);
            let pods = json!([{"observedGeneration": 2, "enforced": true, "enforcementPointsStatus": status, "errors": errors}]);
            object(spec, false, pods).progress(Class::Constraint, &Roster::default())
        };
        let complaint =
            json!([{"message": "cannot generate ValidatingAdmissionPolicyBinding: no"}]);
        assert_eq!(judge(&[VAP], "waiting", Value::Null), Progress::Pending(Pending::NoBinding));
        assert_eq!(judge(&[VAP], "generated", Value::Null), Progress::Done);
        assert!(
            matches!(judge(&[VAP], "error", Value::Null), Progress::Failed(why) if why.ends_with("no CEL"))
        );
        assert!(matches!(judge(&[VAP], "waiting", complaint.clone()), Progress::Failed(_)));
        assert_eq!(judge(&[VAP, WEBHOOK], "error", complaint.clone()), Progress::Done);
        assert_eq!(judge(&["*"], "waiting", complaint), Progress::Done);
    }
}
