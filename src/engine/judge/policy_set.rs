//! Policies and an object in, violations out: mutate, expand, match and evaluate.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::assumption::{Assumption, agreed};
use super::constraint::Constraint;
use super::constraints::Constraints;
use super::expansion::Expansion;
use super::judgement::Judgement;
use super::mutator::{Mutator, Occasion, settle};
use super::program::TemplateProgram;
use super::review::{Review, placed, request_in};
use super::route::{self, Route};
use super::surroundings::Surroundings;
use super::trace::{Skip, Step, Trace};
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::{
    self, Class, Exemptions, Gvk, Home, Process, Source, Subject, Template, known_resource,
};
use crate::krm::builtin::{Resource, Scope};
use crate::krm::{GroupKind, Object};
use crate::live::LiveId;

pub const ADMISSION_REVIEW: GroupKind<'static> =
    GroupKind::new("admission.k8s.io", "AdmissionReview");
/// How many objects one may generate. Only a cycle of expansion templates comes near it.
const MOST_GENERATED: usize = 30;

pub struct PolicySet<'a> {
    pub constraints: Constraints<'a>,
    /// In the order of applying.
    pub(super) mutators: Vec<Mutator<'a>>,
    /// The mutators and expansion templates that Gatekeeper does not run.
    idle: Vec<(&'a Object<'a>, Skip)>,
    pub expansions: Vec<Expansion<'a>>,
    pub exemptions: Exemptions<'a>,
    pub versions: Versions,
    /// The kinds that `data.inventory` holds. `None` for all that are at hand.
    pub synced: Option<HashSet<Gvk<'a>>>,
    /// The custom kinds that are known to have no namespace.
    pub cluster_kinds: Vec<GroupKind<'a>>,
    /// Whether each judgement comes with its trace.
    pub explains: bool,
    pub(super) venue: Venue,
}

impl<'a> PolicySet<'a> {
    /// Takes what is policy among `objects`. `engine` runs a template that has both.
    pub fn new(objects: &[&'a Object<'a>], venue: Venue, engine: Engine) -> Self {
        let templates = objects.iter().filter(|object| Class::of(object) == Class::Template);
        let programs = templates.map(|template| Arc::new(TemplateProgram::new(template, engine)));
        Self::with_programs(programs, objects, venue)
    }

    /// For templates that other sets use too.
    pub fn with_programs(
        programs: impl IntoIterator<Item = Arc<TemplateProgram<'a>>>,
        objects: &[&'a Object<'a>],
        venue: Venue,
    ) -> Self {
        let by_kind =
            programs.into_iter().map(|program| (Template(program.template).kind(), program));
        let by_kind: HashMap<_, _> = by_kind.collect();
        let of_class =
            |class| objects.iter().copied().filter(move |object| Class::of(object) == class);
        let constraints = of_class(Class::Constraint).map(|object| {
            Constraint::new(object, by_kind.get(&Some(object.kind())).cloned(), venue)
        });

        let (in_conflict, mutators): (Vec<_>, _) =
            Mutator::all(of_class(Class::Mutator)).into_iter().partition(Mutator::is_in_conflict);
        let invalid = (of_class(Class::Mutator).filter(|each| Mutator::new(each).is_none()))
            .chain(of_class(Class::Expansion).filter(|each| Expansion::new(each).is_none()));
        let idle = (in_conflict.iter().map(|each| (each.object, Skip::Conflict)))
            .chain(invalid.map(|each| (each, Skip::Invalid)))
            .collect();

        let mut policies = Self {
            constraints: constraints.collect(),
            mutators,
            idle,
            expansions: of_class(Class::Expansion).filter_map(Expansion::new).collect(),
            exemptions: Exemptions::default(),
            versions: Versions::default(),
            synced: None,
            cluster_kinds: Vec::new(),
            explains: false,
            venue,
        };
        policies.learn_kinds(objects);
        policies
    }

    /// Takes note of the CRDs among `objects`.
    pub fn learn_kinds(&mut self, objects: &[&'a Object<'a>]) {
        let defined = objects.iter().filter_map(|object| Resource::defined_by(object));
        let cluster_wide = defined.filter(|kind| kind.scope == Scope::Cluster);
        self.cluster_kinds.extend(cluster_wide.map(|kind| kind.group_kind));
    }

    /// An unknown kind is taken to have a namespace.
    pub fn is_namespaced(&self, gvk: Gvk<'_>) -> bool {
        let kind = gvk.group_kind();
        !gatekeeper::is_cluster_scoped(kind)
            && known_resource(kind).is_none_or(|known| known.scope == Scope::Namespaced)
            && !self.cluster_kinds.contains(&kind)
    }

    /// A kind, and all that expansion templates make of it.
    pub fn expanded<'g>(&self, gvk: Gvk<'g>) -> Vec<Gvk<'g>>
    where
        'a: 'g,
    {
        let mut kinds = vec![gvk];
        for at in 0..=MOST_GENERATED {
            let Some(&parent) = kinds.get(at) else { break };
            let applying = self.expansions.iter().filter(|each| each.applies_to.contains(&parent));
            kinds.extend(applying.map(|each| each.generates));
        }
        kinds
    }

    /// Whether a constraint selects this kind, or one that it generates.
    pub fn concerns(&self, constraint: &Constraint<'_>, gvk: Gvk<'_>) -> bool {
        self.expanded(gvk).iter().any(|gvk| constraint.criteria.selects_kind(gvk.group_kind()))
    }

    pub fn judge(&self, object: &Value, surroundings: &Surroundings<'_>) -> Judgement<'a> {
        agreed(self.versions, self.venue, |it| self.judge_under(it, object.clone(), surroundings))
    }

    fn judge_under(
        &self,
        assumption: &Assumption,
        mut object: Value,
        surroundings: &Surroundings<'_>,
    ) -> Judgement<'a> {
        let mut judgement = self.start();
        let namespace = Subject(&object).namespace().to_owned();
        let home = self.home(Subject(&object), &namespace, surroundings);
        let mutation =
            self.bring_in(&mut object, home, surroundings, assumption, &mut judgement.trace);
        // The validating webhook's selectors see the labels that the mutators have added.
        let process = if self.venue == Venue::Audit { Process::Audit } else { Process::Webhook };
        let exemption = (self.venue != Venue::Suite)
            .then(|| self.exemptions.keeping_from(process, "CREATE", Subject(&object), home));
        if let Some(exemption) = exemption.flatten() {
            judgement.is_exempt = true;
            judgement.trace.note(|| Step::Exempt(process, exemption));
        }
        if let Err((mutator, obstacle)) = mutation {
            let gvk = Subject(&object).gvk();
            let is_concerned = self.constraints.iter().any(|each| self.concerns(each, gvk));
            if (self.explains && self.constraints.is_empty())
                || (is_concerned && (!judgement.is_exempt || self.may_be_bound(Subject(&object))))
            {
                judgement.leave_unjudged(mutator, obstacle);
            } else {
                judgement.trace.note(|| Step::Unjudged(mutator, obstacle));
            }
            return judgement;
        }
        let at_api_server = self.review_at_api_server(&object, home, surroundings, assumption);
        if !judgement.is_exempt {
            if matches!(self.venue, Venue::Manifests | Venue::Live) {
                judgement.unexpanded = self.unexpanded(Subject(&object), home);
            }
            let review = match self.venue.has_requests() {
                true => Review::of_creation(object, Route::Webhook, assumption),
                false => Review::of_object(object, Source::Original, assumption),
            };
            self.review_with_generated(review, home, surroundings, &mut judgement);
        }
        route::join(&mut judgement, at_api_server);
        judgement
    }

    fn review_with_generated(
        &self,
        review: Review,
        home: Home<'_>,
        surroundings: &Surroundings<'_>,
        judgement: &mut Judgement<'a>,
    ) {
        let assumption = &review.assumption.clone();
        let review = self.with_namespace(review, home, surroundings);
        self.review(&review, surroundings, None, judgement);
        let mut parents = vec![review];
        for at in 0..=MOST_GENERATED {
            let Some(parent) = parents.get(at).and_then(|parent| parent.subjects().next()) else {
                break;
            };
            let mut children = Vec::new();
            for expansion in
                self.expansions.iter().filter(|each| each.applies_to.contains(&parent.gvk()))
            {
                let occasion = Occasion { home, operation: None, assumption };
                match self.generate(
                    expansion,
                    parent,
                    occasion,
                    parents.len(),
                    &mut judgement.trace,
                ) {
                    Ok(child) => {
                        let child = self.with_namespace(child, home, surroundings);
                        self.review(&child, surroundings, Some(expansion), judgement);
                        children.push(child);
                    }
                    Err((policy, obstacle)) => judgement.leave_unjudged(policy, obstacle),
                }
            }
            parents.extend(children);
        }
    }

    fn start(&self) -> Judgement<'a> {
        let mut trace = Trace::new(self.explains);
        for (policy, why) in &self.idle {
            trace.note(|| Step::Skipped(policy, why.clone()));
        }
        Judgement { trace, ..Judgement::default() }
    }

    /// What the mutating webhook does to the object of a request.
    pub(super) fn mutate(
        &self,
        object: &mut Value,
        operation: &str,
        home: Home<'_>,
        assumption: &Assumption,
        trace: &mut Trace<'a>,
    ) -> Result<(), (&'a Object<'a>, Obstacle)> {
        let process = Process::MutationWebhook;
        if self.mutators.is_empty() {
            return Ok(());
        }
        match self.exemptions.keeping_from(process, operation, Subject(object), home) {
            Some(exemption) => trace.note(|| Step::Exempt(process, exemption)),
            None => {
                let occasion = Occasion { home, operation: Some(operation), assumption };
                settle(&self.mutators, object, occasion, trace)?;
            }
        }
        Ok(())
    }

    /// Judges a manifest that goes to `namespace`, or the request in an AdmissionReview as it is.
    pub fn judge_written(
        &self,
        object: &Object<'_>,
        namespace: &str,
        surroundings: &Surroundings<'_>,
    ) -> Result<Judgement<'a>, String> {
        if object.group_kind != ADMISSION_REVIEW {
            let judge = |it: &_| self.judge_under(it, placed(object, namespace), surroundings);
            return Ok(agreed(self.versions, self.venue, judge));
        }
        let request = request_in(object.node)?;
        let name = request["namespace"].as_str().unwrap_or_default();
        let home = if name.is_empty() { Home::Cluster } else { Home::named(name, None) };
        Ok(agreed(self.versions, self.venue, |assumption| {
            let (review, mut judgement) =
                (Review::of_request(request.clone(), assumption), self.start());
            let review = self.with_namespace(review, home, surroundings);
            self.review(&review, surroundings, None, &mut judgement);
            judgement
        }))
    }

    fn generate(
        &self,
        expansion: &Expansion<'a>,
        parent: Subject<'_>,
        occasion: Occasion<'_>,
        so_far: usize,
        trace: &mut Trace<'a>,
    ) -> Result<Review, (&'a Object<'a>, Obstacle)> {
        if so_far > MOST_GENERATED {
            return Err((expansion.object, Obstacle::Unusable("the expansion never ends".into())));
        }
        let mut child = expansion
            .generate(parent, occasion.assumption)
            .map_err(|why| (expansion.object, why))?;
        trace.note(|| Step::Generated {
            expansion: expansion.object,
            parent: LiveId::of(parent.0),
            object: child.clone(),
        });
        settle(&self.mutators, &mut child, occasion, trace)?;
        Ok(match self.venue.has_requests() {
            true => Review::of_generated(child, occasion.assumption),
            false => Review::of_object(child, Source::Generated, occasion.assumption),
        })
    }

    pub(super) fn home<'h>(
        &self,
        subject: Subject<'_>,
        name: &'h str,
        surroundings: &'h Surroundings<'_>,
    ) -> Home<'h> {
        match self.venue {
            venue if !name.is_empty() => {
                let labels = surroundings.labels_of(name);
                Home::Named { name, labels, has_name_label: venue != Venue::Suite }
            }
            Venue::Manifests | Venue::Package if self.is_namespaced(subject.gvk()) => Home::Unnamed,
            _ => Home::Cluster,
        }
    }
}
