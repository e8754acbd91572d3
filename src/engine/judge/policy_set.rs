//! Policies and an object in, violations out: mutate, expand, match and evaluate.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::constraint::Constraint;
use super::expansion::Expansion;
use super::judgement::{Judgement, Violation};
use super::mutator::{Mutator, settle};
use super::program::TemplateProgram;
use super::review::{Review, placed, unmatchable};
use super::surroundings::Surroundings;
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::labels::NAME_LABEL;
use crate::gatekeeper::{
    self, Class, Exemptions, Gvk, Home, Process, Source, Subject, Template, Unknown, known_resource,
};
use crate::krm::builtin::{Resource, Scope};
use crate::krm::{GroupKind, Object};
use crate::secrets::Message;

pub const ADMISSION_REVIEW: GroupKind<'static> =
    GroupKind::new("admission.k8s.io", "AdmissionReview");
/// How many objects one may generate. Only a cycle of expansion templates comes near it.
const MOST_GENERATED: usize = 30;

pub struct PolicySet<'a> {
    pub constraints: Vec<Constraint<'a>>,
    /// In the order of applying.
    mutators: Vec<Mutator<'a>>,
    pub expansions: Vec<Expansion<'a>>,
    pub exemptions: Exemptions<'a>,
    /// The kinds that `data.inventory` holds. `None` for all that are at hand.
    pub synced: Option<HashSet<Gvk<'a>>>,
    /// The custom kinds that are known to have no namespace.
    cluster_kinds: Vec<Resource<'a>>,
    venue: Venue,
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

        let mut mutators: Vec<_> = of_class(Class::Mutator).filter_map(Mutator::new).collect();
        mutators.sort_by_key(|mutator| (mutator.object.kind(), mutator.object.name));
        let conflicts =
            gatekeeper::mutator::conflicts(mutators.iter().map(|mutator| mutator.object.node));
        let stopped: HashSet<_> =
            conflicts.iter().flat_map(|each| [each.earlier, each.later]).collect();
        let working = mutators.into_iter().enumerate().filter(|(at, _)| !stopped.contains(at));

        let mut policies = Self {
            constraints: constraints.collect(),
            mutators: working.map(|(_, mutator)| mutator).collect(),
            expansions: of_class(Class::Expansion).filter_map(Expansion::new).collect(),
            exemptions: Exemptions::default(),
            synced: None,
            cluster_kinds: Vec::new(),
            venue,
        };
        policies.learn_kinds(objects);
        policies
    }

    /// Takes note of the CRDs among `objects`.
    pub fn learn_kinds(&mut self, objects: &[&'a Object<'a>]) {
        let defined = objects.iter().filter_map(|object| Resource::defined_by(object));
        self.cluster_kinds.extend(defined.filter(|kind| kind.scope == Scope::Cluster));
    }

    pub fn find(&self, constraint: &Object<'_>) -> Option<&Constraint<'a>> {
        let id = gatekeeper::identity(constraint);
        self.constraints.iter().find(|each| gatekeeper::identity(each.object) == id)
    }

    /// An unknown kind is taken to have a namespace.
    pub fn is_namespaced(&self, gvk: Gvk<'_>) -> bool {
        let kind = gvk.group_kind();
        !gatekeeper::is_cluster_scoped(kind)
            && known_resource(kind).is_none_or(|known| known.scope == Scope::Namespaced)
            && self.cluster_kinds.iter().all(|custom| custom.group_kind != kind)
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

    pub fn judge(&self, mut object: Value, surroundings: &Surroundings<'_>) -> Judgement<'a> {
        let mut judgement = Judgement::default();
        let namespace = Subject(&object).namespace().to_owned();
        let home = self.home(Subject(&object), &namespace, surroundings);
        let review = if self.venue == Venue::Suite {
            Review::of_object(object, Source::Original)
        } else {
            label_namespace(&mut object);
            if !self.exemptions.is_reviewed(Subject(&object), home) {
                return Judgement { is_exempt: true, ..judgement };
            }
            if !self.exemptions.excludes(Process::MutationWebhook, Subject(&object))
                && let Err(unjudged) = settle(&self.mutators, &mut object, home, Source::Original)
            {
                let gvk = Subject(&object).gvk();
                let matters = self.constraints.iter().any(|each| self.concerns(each, gvk));
                judgement.unjudged.extend(matters.then_some(unjudged));
                return judgement;
            }
            Review::of_creation(object)
        };
        self.review(&review, surroundings, None, &mut judgement);
        let mut parents = vec![review];
        for at in 0..=MOST_GENERATED {
            let Some(parent) = parents.get(at).and_then(|parent| parent.subjects().next()) else {
                break;
            };
            let mut children = Vec::new();
            for expansion in
                self.expansions.iter().filter(|each| each.applies_to.contains(&parent.gvk()))
            {
                match self.generate(expansion, parent, home, parents.len()) {
                    Ok(child) => {
                        self.review(&child, surroundings, Some(expansion), &mut judgement);
                        children.push(child);
                    }
                    Err(unjudged) => judgement.unjudged.push(unjudged),
                }
            }
            parents.extend(children);
        }
        judgement
    }

    /// Whether the mutators would change an object that is created. In doubt they would not.
    pub fn would_mutate(&self, object: &Value) -> bool {
        let (subject, surroundings) = (Subject(object), Surroundings::default());
        let (home, mut mutated) =
            (self.home(subject, subject.namespace(), &surroundings), object.clone());
        self.exemptions.is_sent(subject, home)
            && !self.exemptions.excludes(Process::MutationWebhook, subject)
            && settle(&self.mutators, &mut mutated, home, Source::Original).is_ok()
            && mutated != *object
    }

    /// Judges a manifest that goes to `namespace`, or the request in an AdmissionReview as it is.
    pub fn judge_written(
        &self,
        object: &Object<'_>,
        namespace: &str,
        surroundings: &Surroundings<'_>,
    ) -> Result<Judgement<'a>, String> {
        if object.group_kind != ADMISSION_REVIEW {
            return Ok(self.judge(placed(object, namespace), surroundings));
        }
        let mut judgement = Judgement::default();
        self.review(&Review::of_admission_review(object.node)?, surroundings, None, &mut judgement);
        Ok(judgement)
    }

    fn generate(
        &self,
        expansion: &Expansion<'a>,
        parent: Subject<'_>,
        home: Home<'_>,
        so_far: usize,
    ) -> Result<Review, (&'a Object<'a>, Obstacle)> {
        if so_far > MOST_GENERATED {
            return Err((expansion.object, Obstacle::Unusable("the expansion never ends".into())));
        }
        let mut child = expansion.generate(parent).map_err(|why| (expansion.object, why))?;
        settle(&self.mutators, &mut child, home, Source::Generated)?;
        Ok(Review::of_object(child, Source::Generated))
    }

    fn home<'h>(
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

    fn review(
        &self,
        review: &Review,
        surroundings: &Surroundings<'_>,
        expansion: Option<&Expansion<'_>>,
        judgement: &mut Judgement<'a>,
    ) {
        let homes = review.subjects().map(|subject| {
            let name = Some(subject.namespace()).filter(|name| !name.is_empty());
            (subject, self.home(subject, name.unwrap_or(review.namespace()), surroundings))
        });
        let subjects: Vec<_> = homes.collect();
        for constraint in &self.constraints {
            let Some(own_action) = constraint.action else { continue };
            let action = expansion.and_then(|expansion| expansion.action).unwrap_or(own_action);
            let said = self.messages(constraint, review, &subjects, surroundings);
            if said.as_ref().is_ok_and(Vec::is_empty) {
                continue;
            }
            // What it also says without a Secret's values cannot have come from them.
            let safe = if surroundings.has_secrets()
                && constraint.lookups().includes(GroupKind::SECRET.kind)
            {
                Some(Ok(Vec::new()))
            } else {
                let blank = review.without_secret_values();
                blank.map(|blank| self.messages(constraint, &blank, &subjects, surroundings))
            };
            match said {
                Ok(messages) => judgement.violations.extend(messages.into_iter().map(|text| {
                    let may_quote = (safe.as_ref())
                        .is_some_and(|safe| !safe.iter().flatten().any(|safe| *safe == text));
                    let text = match expansion {
                        Some(expansion) => format!("[Implied by {}] {text}", expansion.object.name),
                        None => text,
                    };
                    let message = Message::new(text, may_quote);
                    Violation { constraint: constraint.object, action, message }
                })),
                Err(obstacle) => {
                    let may_quote = safe.is_some_and(|safe| safe.as_ref() != Err(&obstacle));
                    judgement.unjudged.push((constraint.object, obstacle.withheld_if(may_quote)));
                }
            }
        }
    }

    fn messages(
        &self,
        constraint: &Constraint<'a>,
        review: &Review,
        subjects: &[(Subject<'_>, Home<'_>)],
        surroundings: &Surroundings<'_>,
    ) -> Result<Vec<String>, Obstacle> {
        for &(subject, home) in subjects {
            if !constraint.criteria.selects_kind(subject.gvk().group_kind()) {
                continue;
            }
            if constraint.has_open_match() {
                return Err(Obstacle::Unsupported("its match holds a placeholder".into()));
            }
            let is_run = self.venue == Venue::Suite
                || constraint
                    .program
                    .as_ref()
                    .is_none_or(|program| program.is_for(review.operation()));
            match constraint.criteria.matches(subject, home, review.source) {
                _ if !is_run => {}
                Ok(false) => {}
                Ok(true) => {
                    let is_synced =
                        |gvk: Gvk<'_>| self.synced.as_ref().is_none_or(|all| all.contains(&gvk));
                    return constraint.evaluate(review, surroundings, &is_synced);
                }
                // A suite may well assert on what gator makes of this.
                Err(Unknown::Labels) if self.venue == Venue::Suite => {
                    return Ok(vec![format!(
                        "unable to match constraints: error matching the requested object: {} :failed to run Match criteria: namespace selector for namespace-scoped object but missing Namespace",
                        subject.name()
                    )]);
                }
                Err(unknown) => return Err(unmatchable(unknown, subject)),
            }
        }
        Ok(Vec::new())
    }
}

/// The API server does this before any webhook sees a Namespace.
fn label_namespace(object: &mut Value) {
    let (subject, labels) = (Subject(object), &object["metadata"]["labels"]);
    if subject.is_namespace()
        && !subject.name().is_empty()
        && (labels.is_object() || labels.is_null())
    {
        object["metadata"]["labels"][NAME_LABEL] = subject.name().into();
    }
}
