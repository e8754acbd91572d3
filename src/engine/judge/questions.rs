//! What can be asked of a policy set besides its verdicts.

use serde_json::Value;

use super::assumption::Assumption;
use super::policy_set::PolicySet;
use super::surroundings::Surroundings;
use super::trace::Trace;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::workload::pod_of;
use crate::gatekeeper::{Home, Source, Subject};
use crate::krm::Object;

impl<'a> PolicySet<'a> {
    /// The object as it leaves the mutating webhook. Fails with the mutator that is in the way.
    pub fn mutated(
        &self,
        object: &Value,
        operation: &str,
        surroundings: &Surroundings<'_>,
        trace: &mut Trace<'a>,
    ) -> Result<Value, (&'a Object<'a>, Obstacle)> {
        let subject = Subject(object);
        let home = self.home(subject, subject.namespace(), surroundings);
        let mut agreed = None;
        for assumption in self.versions.each().map(Assumption::new) {
            let (mut mutated, off) = (object.clone(), &mut Trace::default());
            let trace = if agreed.is_none() { &mut *trace } else { off };
            self.mutate(&mut mutated, operation, home, &assumption, trace)?;
            let differs = agreed.replace(mutated).is_some_and(|last| Some(last) != agreed);
            let mut mutators = self.mutators.iter().map(|each| each.object).filter(|_| differs);
            if let Some(mutator) = mutators.find(|each| names_operations(each)) {
                return Err((mutator, Obstacle::Version(Feature::MutatorOperations)));
            }
        }
        Ok(agreed.unwrap_or_else(|| object.clone()))
    }

    /// Whether the mutators would change an object that is created. In doubt they would not.
    pub fn would_mutate(&self, object: &Value) -> bool {
        self.mutated(object, "CREATE", &Surroundings::default(), &mut Trace::default())
            .is_ok_and(|mutated| mutated != *object)
    }

    /// The constraints that would meet a workload if an expansion template made its Pod.
    pub(super) fn unexpanded(&self, workload: Subject<'_>, home: Home<'_>) -> Vec<&'a Object<'a>> {
        let Some(pod) = pod_of(workload.0) else { return Vec::new() };
        let kinds = self.expanded(workload.gvk());
        let candidates = self.constraints.index().by_match.candidates(&[(Subject(&pod), home)]);
        let blind = candidates.into_iter().map(|at| &self.constraints[at]).filter(|each| {
            each.action.is_some()
                && !kinds.iter().any(|gvk| each.criteria.selects_kind(gvk.group_kind()))
                && each.criteria.matches(Subject(&pod), home, Source::Generated) != Ok(false)
        });
        blind.map(|each| each.object).collect()
    }
}

fn names_operations(mutator: &Object<'_>) -> bool {
    mutator.node.items_at(&["spec", "applyTo"]).any(|entry| entry.get("operations").is_some())
}
