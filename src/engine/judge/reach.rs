//! Whether a review comes before a constraint's code.

use super::constraint::Constraint;
use super::review::{Review, unmatchable};
use super::route::Route;
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::{Home, MatchField, Subject, Unknown};

pub enum Reach<'r> {
    Matched,
    PassedOver(MatchField, Subject<'r>, Home<'r>),
    OtherOperation,
    /// With the violation that stands for a failure to match.
    Refused(String),
    Unknown(Obstacle),
}

impl<'r> Reach<'r> {
    /// A match of any of the review's `subjects` counts.
    pub fn of(
        constraint: &Constraint<'_>,
        review: &Review,
        subjects: &[(Subject<'r>, Home<'r>)],
        venue: Venue,
    ) -> Self {
        let mut reach = Self::OtherOperation;
        for &(subject, home) in subjects {
            let at_api_server = matches!(review.route, Route::ApiServer { .. })
                .then(|| constraint.criteria.for_admission_policy(subject));
            let is_run = !venue.has_requests()
                || at_api_server.is_some()
                || constraint
                    .program
                    .as_ref()
                    .is_none_or(|program| program.is_for(review.operation()));
            let criteria = at_api_server.as_ref().unwrap_or(&constraint.criteria);
            match criteria.passes_over(subject, home, review.source) {
                Ok(Some(MatchField::Kinds)) => {
                    reach = Self::PassedOver(MatchField::Kinds, subject, home)
                }
                _ if constraint.has_open_match() => {
                    return Self::Unknown(Obstacle::Unsupported(
                        "its match holds a placeholder".into(),
                    ));
                }
                _ if !is_run => return Self::OtherOperation,
                Ok(Some(field)) => reach = Self::PassedOver(field, subject, home),
                Ok(None) => return Self::Matched,
                // A suite may well assert on what gator makes of this.
                Err(Unknown::Labels) if venue == Venue::Suite => {
                    return Self::Refused(format!(
                        "unable to match constraints: error matching the requested object: {} :failed to run Match criteria: namespace selector for namespace-scoped object but missing Namespace",
                        subject.name()
                    ));
                }
                Err(unknown) => return Self::Unknown(unmatchable(unknown, subject)),
            }
        }
        reach
    }
}
