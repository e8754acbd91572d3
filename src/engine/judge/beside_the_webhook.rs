//! What a review takes from the cluster around Gatekeeper's webhook.

use serde_json::Value;

use super::assumption::Assumption;
use super::judgement::Judgement;
use super::policy_set::PolicySet;
use super::review::Review;
use super::route::Route;
use super::surroundings::Surroundings;
use super::trace::Trace;
use super::venue::Venue;
use crate::gatekeeper::{Home, Subject, admission_policy};

impl<'a> PolicySet<'a> {
    /// Whether an admission policy can have a say, even where the webhook has none.
    pub(super) fn may_be_bound(&self, subject: Subject<'_>) -> bool {
        self.venue.has_requests()
            && admission_policy::judges(subject.gvk().group_kind())
            && self.constraints.iter().any(|each| each.actions.may_be_bound())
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
        if self.may_be_bound(subject) {
            let route = Route::ApiServer {
                is_reviewed: self.exemptions.is_reviewed(subject, home),
                is_in_scope: self.exemptions.is_in_policy_scope(subject, home),
            };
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
        if !self.constraints.iter().any(|each| each.actions.reads_namespace) {
            return review;
        }
        review.in_namespace(match home {
            _ if self.venue == Venue::Suite => Some(&Value::Null),
            Home::Cluster => Some(&Value::Null),
            Home::Unnamed => None,
            Home::Named { name, .. } => surroundings.namespace(name),
        })
    }
}
