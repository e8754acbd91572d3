//! What a package's policies make of its own workloads and Namespaces.

use super::Install;
use crate::engine::judge::{
    Constraint, Judgement, PolicySet, Surroundings, Venue, on_all_cores, placed,
};
use crate::gatekeeper::action::Action;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::workload::{Workload, pod_of};
use crate::gatekeeper::{self, Class};
use crate::graph::Graph;
use crate::krm::{Object, ObjectIx};
use crate::schema::placeholder;

/// The verdict on one of a package's workloads or Namespaces.
pub struct OwnVerdict<'a> {
    pub object: ObjectIx,
    pub judgement: Judgement<'a>,
    /// Whether it is about the Pods that the object starts, and not the object itself.
    pub is_of_pods: bool,
}

#[derive(Default)]
pub struct OwnObjects<'a> {
    pub verdicts: Vec<OwnVerdict<'a>>,
}

impl<'a> OwnObjects<'a> {
    pub fn new(graph: &Graph<'a>, install: &Install<'a>) -> Self {
        let is_subject = |(_, object): &(ObjectIx, &Object<'_>)| {
            Class::of(object) == Class::Namespace || Workload::of(object.group_kind).is_some()
        };
        let subjects: Vec<_> = graph.deployed().filter(is_subject).collect();
        if subjects.is_empty() || graph.of_class(Class::Constraint).next().is_none() {
            return Self::default();
        }
        let objects: Vec<_> = graph.deployed().map(|(_, object)| object).collect();
        let mut policies = PolicySet::new(&objects, Venue::Package, Engine::Cel);
        policies
            .constraints
            .retain(|each| each.action == Some(Action::Deny) || !policies.expansions.is_empty());
        policies.exemptions = install.exemptions();
        policies.versions = install.versions;
        let has_own_pods = subjects.iter().any(|(_, object)| Class::of(object) == Class::Install);
        if has_own_pods {
            // The package brings its own Gatekeeper, so only what it says is an exemption.
            policies.exemptions.own_namespace = None;
        }
        let mut surroundings = Surroundings::default();
        objects.iter().for_each(|object| surroundings.add(object, object.namespace));

        let verdicts = on_all_cores(&subjects, |&(ix, object)| {
            let json = placed(object, gatekeeper::identity(object).namespace.unwrap_or_default());
            let pod = (Class::of(object) == Class::Install).then(|| pod_of(&json)).flatten();
            let all = [(json, false)].into_iter().chain(pod.map(|pod| (pod, true)));
            let verdicts = all.map(|(json, is_of_pods)| {
                let mut judgement = policies.judge(&json, &surroundings);
                let depends = |constraint: &Object<'_>| {
                    policies
                        .constraints
                        .find(constraint)
                        .is_some_and(Constraint::depends_on_cluster)
                };
                judgement.withdraw(
                    depends,
                    "its verdict depends on the cluster's other objects, or on who asks",
                );
                if placeholder::is_in(object.node) {
                    judgement.withdraw(|_| true, "the object holds a placeholder");
                }
                OwnVerdict { object: ix, judgement, is_of_pods }
            });
            verdicts.collect::<Vec<_>>()
        });
        Self { verdicts: verdicts.into_iter().flatten().collect() }
    }
}
