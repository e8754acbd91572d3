//! Makes sure that constraints and mutators are in force as the package says, or takes them back.

use std::time::Duration;

use super::failure::Problem;
use super::item::{Item, Items};
use super::session::try_concurrently;
use super::trial::PATIENCE;
use super::wait::{Awaited, Waiter};
use super::{ApiError, Event, Failure, Session, Waiting, bindings, send};
use crate::gatekeeper::Class;
use crate::gatekeeper::status::relies_on_vap;
use crate::krm::ObjectIx;

pub async fn confirm(
    session: &Session<'_>,
    waiter: &Waiter<'_>,
    items: &Items,
    policy: &[(ObjectIx, Class)],
) -> Result<(), Failure> {
    if policy.iter().any(|(ix, _)| items[ix].is_changed()) {
        waiter.learn_pods_anew().await;
    }
    let reliant =
        policy.iter().map(|(ix, _)| &items[ix]).filter(|item| relies_on_vap(&item.desired));
    let reliant: Vec<_> = reliant.collect();
    // Mutators go first: while one conflicts, a live one is stopped too.
    for class in [Class::Mutator, Class::Expansion, Class::Constraint] {
        let group: Vec<_> =
            policy.iter().filter(|found| found.1 == class).map(|(ix, _)| &items[ix]).collect();
        let awaited = group.iter().map(|item| Awaited {
            is_just_written: item.is_changed(),
            ..Awaited::new(&item.id, item.live.as_ref())
        });
        let awaited: Vec<_> = awaited.collect();
        let changed: Vec<_> = group.iter().copied().filter(|item| item.is_changed()).collect();
        // Two that change together can disagree on the way.
        let patience =
            if class == Class::Constraint || changed.len() > 1 { PATIENCE } else { Duration::ZERO };
        let mut result = not_weakened(&group);
        if result.is_ok() {
            result = tokio::select! {
                result = waiter.wait(Waiting::For(class), &awaited, patience) => result,
                failure = bindings::taken(session, &reliant), if class == Class::Constraint => Err(failure),
            };
        }
        if let Err(Failure::Refused(refused)) = &result {
            // A constraint fails alone, and its old version may not fit a new template.
            let is_at_fault = |item: &&Item| {
                class != Class::Constraint
                    || (refused.iter().any(|(id, _)| *id == item.id)
                        && !item.definer.is_some_and(|ix| items[&ix].is_changed_template()))
            };
            try_concurrently(changed.into_iter().filter(is_at_fault), |item| {
                take_back(session, item)
            })
            .await?;
        }
        result?;
    }
    bindings::confirm(session, items, &reliant).await
}

/// A mutating webhook, or a field that nobody owns, can leave another action than was sent.
fn not_weakened(items: &[&Item]) -> Result<(), Failure> {
    let action = |object: &serde_json::Value| {
        object["spec"]["enforcementAction"].as_str().unwrap_or("deny").to_owned()
    };
    let weaker = items.iter().filter(|item| item.class == Class::Constraint).filter_map(|item| {
        let (live, wanted) = (action(item.live.as_ref()?), action(&item.desired));
        let text =
            format!("its live enforcementAction is {live}, not {wanted}, so it is not enforced");
        let help = "set the field in the package, and find out what changes it";
        (live != wanted && live != "deny").then(|| Problem::new(&item.id, text, help))
    });
    match weaker.collect::<Vec<_>>() {
        problems if problems.is_empty() => Ok(()),
        problems => Err(Failure::NotApplied(problems)),
    }
}

async fn take_back(session: &Session<'_>, item: &Item) -> Result<(), ApiError> {
    match (&item.before, &item.live) {
        (Some(before), _) => drop(send::replace_spec(session, &item.id, &before["spec"]).await?),
        (None, Some(created)) => session.delete(created).await?,
        (None, None) => return Ok(()),
    }
    session.tell(Event::TakenBack(&item.id));
    Ok(())
}
