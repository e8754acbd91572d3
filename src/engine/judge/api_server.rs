//! The API server's own part in a request, around Gatekeeper's webhooks.

use serde_json::Value;

use super::assumption::Assumption;
use super::constraint::Constraint;
use super::judgement::Judgement;
use super::policy_set::PolicySet;
use super::review::Review;
use super::route::Route;
use super::surroundings::Surroundings;
use super::trace::{Step, Trace};
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::{Home, Subject, admission_policy};
use crate::krm::Object;
use crate::krm::complete::{self, Cluster};

impl<'a> PolicySet<'a> {
    /// All that happens to a new object before it is validated: what the API server makes of a
    /// manifest, and in the midst of that the mutators.
    pub(super) fn bring_in(
        &self,
        object: &mut Value,
        home: Home<'_>,
        surroundings: &Surroundings<'_>,
        assumption: &Assumption,
        trace: &mut Trace<'a>,
    ) -> Result<(), (&'a Object<'a>, Obstacle)> {
        if !self.venue.has_requests() {
            return Ok(());
        } else if !self.venue.completes() || surroundings.is_of_a_suite {
            complete::label_namespace(object);
            return self.mutate(object, "CREATE", home, assumption, trace);
        }
        let cluster = Cluster { settings: &surroundings.settings, draw: assumption.draw() };
        let written = trace.is_on().then(|| object.clone());
        complete::create(object, &cluster, |object| {
            surroundings.custom_kinds.fill_in(object);
            if let Some(written) = written.filter(|written| written != object) {
                trace.note(|| Step::Completed { written, completed: object.clone() });
            }
            self.mutate(object, "CREATE", home, assumption, trace)?;
            surroundings.custom_kinds.fill_in(object);
            Ok(())
        })
    }

    /// Whether an admission policy can have a say, even where the webhook has none.
    pub(super) fn may_be_bound(&self, subject: Subject<'_>) -> bool {
        self.venue.has_requests()
            && admission_policy::judges(subject.gvk().group_kind())
            && self.constraints.index().may_be_bound
    }

    /// What the admission policies of the CEL templates say beyond what the webhook does.
    pub(super) fn review_at_api_server(
        &self,
        object: &Value,
        home: Home<'_>,
        surroundings: &Surroundings<'_>,
        assumption: &Assumption,
    ) -> Judgement<'a> {
        let mut judgement = Judgement { trace: Trace::new(self.explains), ..Judgement::default() };
        let subject = Subject(object);
        if !self.may_be_bound(subject) {
            return judgement;
        }
        let scope @ [is_reviewed, is_in_scope] = [
            self.exemptions.is_reviewed(subject, home),
            self.exemptions.is_in_policy_scope(subject, home),
        ];
        let acts = |at: usize| {
            let Constraint { actions, criteria, .. } = &self.constraints[at];
            actions.at_api_server(criteria, subject, scope, assumption).is_some()
        };
        // Mostly the webhook says it all, and then no request has to be made up.
        let candidates = || self.constraints.index().by_match.candidates(&[(subject, home)]);
        if self.explains || candidates().into_iter().any(acts) {
            let route = Route::ApiServer { is_reviewed, is_in_scope };
            let review = Review::of_creation(object.clone(), route, assumption);
            let review = self.with_namespace(review, home, surroundings);
            self.review(&review, surroundings, None, &mut judgement);
        }
        judgement
    }

    /// Gives it `namespaceObject`, if any template reads that.
    pub(super) fn with_namespace(
        &self,
        review: Review,
        home: Home<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Review {
        if !self.constraints.index().reads_namespace {
            return review;
        }
        review.in_namespace(match home {
            _ if self.venue == Venue::Suite => Some(Value::Null),
            Home::Cluster => Some(Value::Null),
            Home::Unnamed => None,
            Home::Named { name, .. } => {
                surroundings.namespace(name).cloned().map(|mut namespace| {
                    complete::store_namespace(&mut namespace);
                    namespace
                })
            }
        })
    }
}
