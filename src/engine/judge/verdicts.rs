//! What each constraint says of one review.

use std::cell::LazyCell;

use super::expansion::Expansion;
use super::judgement::{Judgement, Violation};
use super::policy_set::PolicySet;
use super::reach::Reach;
use super::review::Review;
use super::route::Route;
use super::surroundings::Surroundings;
use super::trace::{Skip, Step};
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::evaluate::Answer;
use crate::gatekeeper::Gvk;
use crate::gatekeeper::action::Action;
use crate::krm::GroupKind;
use crate::secrets::Message;

impl<'a> PolicySet<'a> {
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
        let index = self.constraints.index();
        let candidates = match judgement.trace.is_on() {
            true => (0..self.constraints.len()).collect(),
            false => index.by_match.candidates(&subjects),
        };
        let of_replicas = LazyCell::new(|| index.replicas.of(review, surroundings));
        let blank = LazyCell::new(|| review.without_secret_values());
        for (at, constraint) in candidates.into_iter().map(|at| (at, &self.constraints[at])) {
            let (policy, trace) = (constraint.object, &mut judgement.trace);
            let Some(own_action) = constraint.action_in(review) else {
                trace.note(|| Step::Skipped(policy, Skip::EnforcementPoint));
                continue;
            };
            let action = expansion.and_then(|expansion| expansion.action).unwrap_or(own_action);
            let is_synced =
                |gvk: Gvk<'_>| self.synced.as_ref().is_none_or(|all| all.contains(&gvk));
            let evaluate = |review: &Review| constraint.evaluate(review, surroundings, &is_synced);
            let answer = match Reach::of(constraint, review, &subjects, self.venue) {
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
                    None => match &*of_replicas {
                        Some(known) => known.get_or(at, || evaluate(review)),
                        None => evaluate(review),
                    },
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
                let may_quote = sees_secrets() || blank.is_some();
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
                blank.as_ref().map(|blank| evaluate(blank).map(Answer::into_messages))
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
}

fn implied(expansion: Option<&Expansion<'_>>, message: String) -> String {
    match expansion {
        Some(expansion) => format!("[Implied by {}] {message}", expansion.object.name),
        None => message,
    }
}
