//! Judges manifests by the policies of other packages, a batch at a time.

use indexmap::{IndexMap, IndexSet};

use crate::engine::Obstacle;
use crate::engine::judge::{Judgement, PolicySet, Surroundings, Venue, on_all_cores};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{self, Class, Gvk};
use crate::graph::{Graph, Role};
use crate::krm::{Object, ObjectId, Source, Visibility};
use crate::policy::Install;
use crate::yaml::Node;

/// Enough to keep the cores busy, and few enough that their violations take little room.
const BATCH: usize = 512;

pub struct Manifests<'a> {
    policies: PolicySet<'a>,
    surroundings: Surroundings<'a>,
    /// Each object with the namespace that it goes to.
    subjects: Vec<(&'a Object<'a>, &'a str)>,
    sources: Vec<&'a Source>,
    /// How many objects are there for a tool, and never sent to a cluster.
    pub passed_over: usize,
    /// The policy that the packages define in more than one way.
    pub repeated: IndexSet<ObjectId<'a>>,
}

pub struct Judged<'a> {
    pub object: &'a Object<'a>,
    pub source: &'a Source,
    pub judgement: Judgement<'a>,
}

impl<'a> Manifests<'a> {
    /// `namespace` is for the objects that name none, and may be empty.
    pub fn new(
        packages: &[Graph<'a>],
        manifests: &[Graph<'a>],
        namespace: &'a str,
        engine: Engine,
    ) -> Self {
        let (mut own, mut repeated) = (IndexMap::new(), IndexSet::new());
        for (_, object) in packages.iter().flat_map(Graph::deployed) {
            let (id, spec) = (gatekeeper::identity(object), |of: &Object<'_>| {
                of.node.get("spec").map(Node::to_json)
            });
            let differs = own.insert(id, object).is_some_and(|first| spec(first) != spec(object));
            repeated.extend((differs && Class::of(object).is_gatekeepers()).then_some(id));
        }
        let own: Vec<_> = own.into_values().collect();
        let mut policies = PolicySet::new(&own, Venue::Manifests, engine);
        for install in packages.iter().map(Install::new) {
            policies.versions = policies.versions.or(install.versions);
            let (all, exemptions) = (&mut policies.exemptions, install.exemptions());
            all.config = all.config.take().or(exemptions.config);
            all.own_namespace = all.own_namespace.or(exemptions.own_namespace);
            all.webhooks.extend(exemptions.webhooks);
            if let Some(mutating) = exemptions.mutating {
                all.mutating.get_or_insert_default().extend(mutating);
            }
        }

        let (mut objects, mut sources, mut passed_over) = (Vec::new(), Vec::new(), 0);
        for graph in manifests {
            for (ix, object) in
                graph.package.objects().filter(|(_, object)| !object.kind().is_empty())
            {
                let source = graph.package.source_of(ix);
                match graph.role(ix) {
                    Role::Deployed(_) | Role::Unlisted | Role::Flux | Role::Incomplete => {}
                    Role::Fixture if source.visibility == Visibility::Visible => {}
                    _ => {
                        passed_over += 1;
                        continue;
                    }
                }
                objects.push(object);
                sources.push(source);
            }
        }
        policies.learn_kinds(&objects);
        let place = |object: &'a Object<'a>| match object.namespace {
            _ if !policies.is_namespaced(Gvk::new(object.api_version, object.kind())) => {
                (object, "")
            }
            "" => (object, namespace),
            own => (object, own),
        };
        let subjects: Vec<_> = objects.into_iter().map(place).collect();
        let mut surroundings = Surroundings::default();
        for (object, namespace) in own.into_iter().map(place).chain(subjects.iter().copied()) {
            surroundings.add(object, namespace);
        }
        Self { policies, surroundings, subjects, sources, passed_over, repeated }
    }

    pub fn constraints(&self) -> usize {
        self.policies.constraints.len()
    }

    /// How many objects of a namespaced kind go to no namespace that is known.
    pub fn homeless(&self) -> usize {
        let is_namespaced = |object: &Object<'_>| {
            self.policies.is_namespaced(Gvk::new(object.api_version, object.kind()))
        };
        self.subjects
            .iter()
            .filter(|(object, namespace)| namespace.is_empty() && is_namespaced(object))
            .count()
    }

    /// Each object, with the namespace that it goes to and its file.
    pub fn subjects(&self) -> impl Iterator<Item = (&'a Object<'a>, &'a str, &'a Source)> {
        self.subjects
            .iter()
            .zip(&self.sources)
            .map(|(&(object, namespace), &source)| (object, namespace, source))
    }

    pub fn objects(&self) -> usize {
        self.subjects.len()
    }

    /// The constraints that Gatekeeper would not take, whatever they select.
    pub fn refused(&self) -> Vec<(&'a Object<'a>, Obstacle)> {
        let refused =
            on_all_cores(&self.policies.constraints, |each| Some((each.object, each.refusal()?)));
        refused.into_iter().flatten().collect()
    }

    pub fn judge(&self) -> impl Iterator<Item = Vec<Judged<'a>>> {
        self.subjects.chunks(BATCH).zip(self.sources.chunks(BATCH)).map(|(subjects, sources)| {
            let (policies, surroundings) = (&self.policies, &self.surroundings);
            let judgements = on_all_cores(subjects, |&(object, namespace)| {
                policies.judge_written(object, namespace, surroundings).unwrap_or_else(|why| {
                    Judgement {
                        unjudged: vec![(object, Obstacle::Unusable(why))],
                        ..Judgement::default()
                    }
                })
            });
            let all = subjects.iter().zip(sources).zip(judgements);
            all.map(|((&(object, _), &source), judgement)| Judged { object, source, judgement })
                .collect()
        })
    }
}
