//! Judges manifests by the policies of other packages, a batch at a time.

use super::packages::Packages;
use crate::engine::Obstacle;
use crate::engine::judge::{Judgement, PolicySet, Surroundings, Venue, on_all_cores};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::webhook::{MUTATING, VALIDATING};
use crate::gatekeeper::{CONFIG, Class, Exclusions, Exemption, Gvk, Process};
use crate::graph::{Graph, Role};
use crate::krm::{Object, Source, Visibility};
use crate::policy::CONFIG_NAME;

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
    /// The objects around the policy, each with its file unless it is live.
    around: Vec<(&'a Object<'a>, Option<&'a Source>)>,
}

pub struct Judged<'a> {
    pub object: &'a Object<'a>,
    pub source: &'a Source,
    pub judgement: Judgement<'a>,
}

impl<'a> Manifests<'a> {
    /// `namespace` is for the objects that name none, and may be empty.
    pub fn new(
        packages: &Packages<'a>,
        manifests: &[Graph<'a>],
        namespace: &'a str,
        engine: Engine,
    ) -> Self {
        let own: Vec<_> = packages.objects.iter().map(|(object, _)| *object).collect();
        let mut policies = PolicySet::new(&own, Venue::Manifests, engine);
        policies.exemptions = packages.exemptions.clone();
        policies.versions = packages.versions;
        let around = packages.objects.iter().map(|&(object, source)| (object, Some(source)));
        Self::judged_by(policies, Surroundings::default(), around.collect(), manifests, namespace)
    }

    /// The manifests join `surroundings`, as does what comes from a file of those `around` them.
    pub fn judged_by<'g: 'a>(
        mut policies: PolicySet<'a>,
        mut surroundings: Surroundings<'a>,
        around: Vec<(&'a Object<'a>, Option<&'a Source>)>,
        manifests: &[Graph<'g>],
        namespace: &'a str,
    ) -> Self {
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
        let own = around.iter().filter(|(_, file)| file.is_some()).map(|(object, _)| place(object));
        for (object, namespace) in own.chain(subjects.iter().copied()) {
            surroundings.add(object, namespace);
        }
        Self { policies, surroundings, subjects, sources, passed_over, around }
    }

    /// Gives each judgement its trace.
    pub fn explain(&mut self) {
        self.policies.explains = true;
    }

    pub fn explains(&self) -> bool {
        self.policies.explains
    }

    pub fn constraints(&self) -> impl ExactSizeIterator<Item = &'a Object<'a>> {
        self.policies.constraints.iter().map(|each| each.object)
    }

    /// Whether it has mutators or expansion templates, valid or not.
    pub fn reshapes(&self) -> bool {
        let mut classes = self.around.iter().map(|(object, _)| Class::of(object));
        classes.any(|class| [Class::Mutator, Class::Expansion].contains(&class))
    }

    /// The Config or the webhook configuration that an exemption from `process` is written in.
    pub fn source_of(
        &self,
        process: Process,
        exemption: &Exemption<'_>,
    ) -> Option<(&'a Object<'a>, Option<&'a Source>)> {
        let configuration = if process == Process::MutationWebhook { MUTATING } else { VALIDATING };
        self.around.iter().copied().find(|(object, _)| match exemption {
            Exemption::Config(glob) => {
                (object.group_kind, object.name) == (CONFIG, CONFIG_NAME)
                    && Exclusions::of(object.node).globs(process).any(|own| own == *glob)
            }
            Exemption::Webhook(name @ Some(_), _) => {
                object.group_kind == configuration
                    && object.node.items_at(&["webhooks"]).any(|it| it.text_at(&["name"]) == *name)
            }
            _ => false,
        })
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
