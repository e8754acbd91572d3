//! Policies and an object in, violations out: mutate, expand, match and evaluate.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::assumption::{Assumption, agreed};
use super::constraint::Constraint;
use super::expansion::Expansion;
use super::judgement::{Judgement, Violation};
use super::mutator::{Mutator, Occasion, settle};
use super::program::TemplateProgram;
use super::review::{Review, placed, request_in, unmatchable};
use super::route::{self, Route};
use super::surroundings::Surroundings;
use super::trace::{Skip, Step, Trace};
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::evaluate::Answer;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::{
    self, Class, Exemptions, Gvk, Home, MatchField, Process, Source, Subject, Template, Unknown,
    known_resource,
};
use crate::krm::builtin::{Resource, Scope};
use crate::krm::{GroupKind, Object};
use crate::live::LiveId;
use crate::secrets::Message;

pub const ADMISSION_REVIEW: GroupKind<'static> =
    GroupKind::new("admission.k8s.io", "AdmissionReview");
/// How many objects one may generate. Only a cycle of expansion templates comes near it.
const MOST_GENERATED: usize = 30;

pub struct PolicySet<'a> {
    pub constraints: Vec<Constraint<'a>>,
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

    pub fn find(&self, constraint: &Object<'_>) -> Option<&Constraint<'a>> {
        let id = gatekeeper::identity(constraint);
        self.constraints.iter().find(|each| gatekeeper::identity(each.object) == id)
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

    pub fn judge(&self, object: Value, surroundings: &Surroundings<'_>) -> Judgement<'a> {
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
            return Ok(self.judge(placed(object, namespace), surroundings));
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

    pub(super) fn review(
        &self,
        review: &Review,
        surroundings: &Surroundings<'_>,
        expansion: Option<&Expansion<'_>>,
        judgement: &mut Judgement<'a>,
    ) {
        // Gatekeeper asks all constraints of a kind at once, so the error of one is that of each.
        let (mark, mut errors) = (judgement.mark(), Vec::new());
        self.review_given(&mut errors, review, surroundings, expansion, judgement);
        if !errors.is_empty() {
            judgement.rewind(mark);
            self.review_given(&mut errors, review, surroundings, expansion, judgement);
        }
    }

    /// `errors` has what the Rego of each kind is known to stop with.
    fn review_given(
        &self,
        errors: &mut Vec<(&'a str, String)>,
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
        let is_at_api_server = matches!(review.route, Route::ApiServer { .. });
        for constraint in &self.constraints {
            let (policy, trace) = (constraint.object, &mut judgement.trace);
            let Some(own_action) = constraint.action_in(review) else {
                trace.note(|| Step::Skipped(policy, Skip::EnforcementPoint));
                continue;
            };
            let action = expansion.and_then(|expansion| expansion.action).unwrap_or(own_action);
            let is_synced =
                |gvk: Gvk<'_>| self.synced.as_ref().is_none_or(|all| all.contains(&gvk));
            let evaluate = |review: &Review| constraint.evaluate(review, surroundings, &is_synced);
            let answer = match self.reach(constraint, review, &subjects) {
                Reach::PassedOver(field, subject, home) => {
                    let asked = || constraint.criteria.asks_for(field, subject, home);
                    trace.note(|| Step::Skipped(policy, Skip::Match(field, asked())));
                    continue;
                }
                Reach::OtherOperation => {
                    trace.note(|| Step::Skipped(policy, Skip::Operation));
                    continue;
                }
                Reach::Unknown(obstacle) => {
                    judgement.leave_unjudged(policy, obstacle);
                    continue;
                }
                Reach::Refused(text) => {
                    let message = Message::new(implied(expansion, text), false);
                    judgement.violations.push(Violation { constraint: policy, action, message });
                    continue;
                }
                Reach::Matched => match errors.iter().find(|(kind, _)| *kind == policy.kind()) {
                    Some((_, error)) => Ok(Answer::Error(error.clone())),
                    None => evaluate(review),
                },
            };
            judgement.matched.push(policy);
            let sees_secrets = || {
                surroundings.has_secrets() && constraint.lookups().includes(GroupKind::SECRET.kind)
            };
            if trace.is_on()
                && answer.is_ok()
                && let Some(lines) = constraint.printed(review, surroundings, &is_synced)
            {
                let may_quote = sees_secrets() || review.without_secret_values().is_some();
                let lines = lines.into_iter().map(|line| Message::new(line, may_quote)).collect();
                trace.note(|| Step::Printed { constraint: policy, lines });
            }
            let error =
                if let Ok(Answer::Error(text)) = &answer { Some(text.clone()) } else { None };
            errors.extend(error.clone().map(|text| (policy.kind(), text)));
            let said = answer.map(Answer::into_messages);
            if said.as_ref().is_ok_and(Vec::is_empty) {
                trace.note(|| Step::Evaluated {
                    constraint: policy,
                    action,
                    messages: Vec::new(),
                    is_at_api_server,
                });
                continue;
            }
            // What it also says without a Secret's values cannot have come from them.
            let safe = if error.is_some() {
                None
            } else if sees_secrets() {
                Some(Ok(Vec::new()))
            } else {
                review
                    .without_secret_values()
                    .map(|blank| evaluate(&blank).map(Answer::into_messages))
            };
            match said {
                Ok(_)
                    if self.venue == Venue::Live
                        && action == Action::Deny
                        && constraint.reads_user() =>
                {
                    let why = Obstacle::Unsupported("its verdict depends on who asks".into());
                    judgement.leave_unjudged(policy, why);
                }
                Ok(texts) => {
                    let messages = texts.into_iter().map(|text| {
                        let may_quote = (safe.as_ref())
                            .is_some_and(|safe| !safe.iter().flatten().any(|safe| *safe == text));
                        Message::new(implied(expansion, text), may_quote)
                    });
                    let messages: Vec<_> = messages.collect();
                    trace.note(|| Step::Evaluated {
                        constraint: policy,
                        action,
                        messages: messages.clone(),
                        is_at_api_server,
                    });
                    let violation = |message| Violation { constraint: policy, action, message };
                    judgement.violations.extend(messages.into_iter().map(violation));
                }
                Err(obstacle) => {
                    let may_quote = safe.is_some_and(|safe| safe.as_ref() != Err(&obstacle));
                    judgement.leave_unjudged(policy, obstacle.withheld_if(may_quote));
                }
            }
        }
    }

    fn reach<'r>(
        &self,
        constraint: &Constraint<'a>,
        review: &Review,
        subjects: &[(Subject<'r>, Home<'r>)],
    ) -> Reach<'r> {
        let mut reach = Reach::OtherOperation;
        for &(subject, home) in subjects {
            if !constraint.criteria.selects_kind(subject.gvk().group_kind()) {
                reach = Reach::PassedOver(MatchField::Kinds, subject, home);
                continue;
            }
            if constraint.has_open_match() {
                return Reach::Unknown(Obstacle::Unsupported(
                    "its match holds a placeholder".into(),
                ));
            }
            let at_api_server = matches!(review.route, Route::ApiServer { .. })
                .then(|| constraint.criteria.for_admission_policy(subject));
            let is_run = !self.venue.has_requests()
                || at_api_server.is_some()
                || constraint
                    .program
                    .as_ref()
                    .is_none_or(|program| program.is_for(review.operation()));
            let criteria = at_api_server.as_ref().unwrap_or(&constraint.criteria);
            match criteria.passes_over(subject, home, review.source) {
                _ if !is_run => return Reach::OtherOperation,
                Ok(Some(field)) => reach = Reach::PassedOver(field, subject, home),
                Ok(None) => return Reach::Matched,
                // A suite may well assert on what gator makes of this.
                Err(Unknown::Labels) if self.venue == Venue::Suite => {
                    return Reach::Refused(format!(
                        "unable to match constraints: error matching the requested object: {} :failed to run Match criteria: namespace selector for namespace-scoped object but missing Namespace",
                        subject.name()
                    ));
                }
                Err(unknown) => return Reach::Unknown(unmatchable(unknown, subject)),
            }
        }
        reach
    }
}

/// Whether a request comes before a constraint's code.
enum Reach<'r> {
    Matched,
    PassedOver(MatchField, Subject<'r>, Home<'r>),
    OtherOperation,
    /// With the violation that stands for a failure to match.
    Refused(String),
    Unknown(Obstacle),
}

fn implied(expansion: Option<&Expansion<'_>>, message: String) -> String {
    match expansion {
        Some(expansion) => format!("[Implied by {}] {message}", expansion.object.name),
        None => message,
    }
}
