//! The two ways in which a request meets a constraint: Gatekeeper's webhook, and for CEL the
//! admission policy that the API server runs first.

use foldhash::HashSet;

use super::assumption::Assumption;
use super::judgement::{Judgement, Violation};
use super::program::TemplateProgram;
use super::venue::Venue;
use crate::gatekeeper::action::{self, Action};
use crate::gatekeeper::admission_policy::Binding;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::{self, Criteria, Subject};
use crate::krm::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Straight to the constraints, as under gator.
    Direct,
    Webhook,
    ApiServer {
        /// Whether Gatekeeper's webhook reviews the request too.
        is_reviewed: bool,
        /// Whether the webhook's rules and the exemptions take it in.
        is_in_scope: bool,
    },
}

/// What one constraint does on each route.
pub(super) struct Actions {
    pub at_webhook: Option<Action>,
    binding: Option<Binding>,
    is_for_creation: bool,
    pub reads_namespace: bool,
    needs_api_server: bool,
}

impl Actions {
    pub fn of(
        constraint: &Object<'_>,
        program: Option<&TemplateProgram<'_>>,
        venue: Venue,
    ) -> Self {
        let template = program.map(|program| program.template.node);
        Self {
            // A template that is not at hand may have CEL.
            at_webhook: action::strongest(constraint.node, &venue.points(program.is_none())),
            binding: template.and_then(|template| Binding::of(constraint.node, template)),
            is_for_creation: program.is_none_or(|program| program.is_for("CREATE")),
            reads_namespace: program.is_some_and(TemplateProgram::may_read_namespace),
            needs_api_server: program.is_some_and(TemplateProgram::needs_api_server),
        }
    }

    pub fn may_be_bound(&self) -> bool {
        self.binding.is_some()
    }

    /// `None` also where the webhook is sure to say as much, which spares an evaluation.
    pub fn at_api_server(
        &self,
        criteria: &Criteria<'_>,
        subject: Subject<'_>,
        [is_reviewed, is_in_scope]: [bool; 2],
        assumption: &Assumption,
    ) -> Option<Action> {
        let binding = self.binding?;
        let is_said_already = is_reviewed
            && self.is_for_creation
            && !self.reads_namespace
            && !self.needs_api_server
            && criteria.is_read_alike_for(subject)
            && self.at_webhook.is_some_and(|own| !own.is_weaker_than(binding.action));
        let acts = !is_said_already
            && criteria.selects_kind(subject.gvk().group_kind())
            && binding.exists(|feature| assumption.has(feature))
            && ((is_in_scope && self.is_for_creation) || !assumption.has(Feature::PolicyScope));
        acts.then_some(binding.action)
    }
}

/// Adds what the API server says. Where the webhook objects too, the stronger of the two counts.
pub(super) fn join<'a>(webhook: &mut Judgement<'a>, mut api_server: Judgement<'a>) {
    let actions = |judgement: &Judgement<'a>| -> HashSet<_> {
        judgement
            .violations
            .iter()
            .map(|it| (gatekeeper::identity(it.constraint), it.action))
            .collect()
    };
    let is_outdone = |own: &Violation<'a>, others: &HashSet<_>, in_a_tie: bool| {
        let mut outdoing = Action::STRONGEST_FIRST.into_iter().filter(|other| {
            own.action.is_weaker_than(*other) || (in_a_tie && own.action == *other)
        });
        outdoing.any(|action| others.contains(&(gatekeeper::identity(own.constraint), action)))
    };
    if !api_server.violations.is_empty() {
        let (of_webhook, of_api_server) = (actions(webhook), actions(&api_server));
        api_server.violations.retain(|own| !is_outdone(own, &of_webhook, false));
        webhook.violations.retain(|own| !is_outdone(own, &of_api_server, true));
    }
    if !api_server.unjudged.is_empty() {
        let known: HashSet<_> =
            webhook.unjudged.iter().map(|(it, _)| gatekeeper::identity(it)).collect();
        api_server.unjudged.retain(|(own, _)| !known.contains(&gatekeeper::identity(own)));
    }
    webhook.is_exempt &= api_server.violations.is_empty() && api_server.unjudged.is_empty();
    if !api_server.matched.is_empty() {
        let known: HashSet<_> = webhook.matched.iter().map(|it| gatekeeper::identity(it)).collect();
        api_server.matched.retain(|own| !known.contains(&gatekeeper::identity(own)));
    }
    webhook.matched.extend(api_server.matched.into_iter().filter(|_| !webhook.is_exempt));
    webhook.trace.adopt(api_server.trace);
    webhook.violations.extend(api_server.violations);
    webhook.unjudged.extend(api_server.unjudged);
}
