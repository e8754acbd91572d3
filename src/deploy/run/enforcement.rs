//! Makes sure that constraints and mutators are in force as the package says, or takes them back.

use std::time::Duration;

use super::failure::Problem;
use super::item::{Item, Items};
use super::live::{self, ApiKind, LiveId, text};
use super::session::try_concurrently;
use super::trial::PATIENCE;
use super::wait::{Awaited, Waiter};
use super::{ApiError, Cause, Event, Failure, Selection, Session, Waiting, send};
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
    // Mutators go first: while one conflicts, a live one is stopped too.
    for class in [Class::Mutator, Class::Expansion, Class::Constraint] {
        let group: Vec<_> =
            policy.iter().filter(|found| found.1 == class).map(|(ix, _)| &items[ix]).collect();
        let awaited: Vec<_> =
            group.iter().map(|item| Awaited::new(&item.id, item.live.as_ref())).collect();
        let changed: Vec<_> = group.iter().copied().filter(|item| item.is_changed()).collect();
        // Two that change together can disagree on the way.
        let patience =
            if class == Class::Constraint || changed.len() > 1 { PATIENCE } else { Duration::ZERO };
        let mut result = not_weakened(&group);
        if result.is_ok() {
            result = waiter.wait(Waiting::For(class), &awaited, patience).await;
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
    has_bindings(session, items, policy).await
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

/// Gatekeeper 3.21 names a binding after its constraint alone. Two constraints of one name then
/// overwrite or delete each other's, while both report it as generated.
async fn has_bindings(
    session: &Session<'_>,
    items: &Items,
    policy: &[(ObjectIx, Class)],
) -> Result<(), Failure> {
    let reliant: Vec<_> = policy
        .iter()
        .map(|(ix, _)| &items[ix])
        .filter(|item| relies_on_vap(&item.desired))
        .collect();
    if reliant.is_empty() {
        return Ok(());
    }
    let kind = ApiKind::new("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding");
    let bindings = match session.list(&kind, Selection::default()).await {
        Err(error) if error.cause == Cause::Forbidden => return Ok(()),
        bindings => bindings?,
    };
    let lost = |id: &LiveId| {
        let named =
            bindings.iter().filter(|binding| binding["spec"]["paramRef"]["name"] == id.name);
        let policies: Vec<_> = named.map(|binding| text(&binding["spec"]["policyName"])).collect();
        let has_namesake = items.values().any(|other| {
            other.class == Class::Constraint && other.id.name == id.name && other.id != *id
        });
        (has_namesake || !policies.is_empty())
            && !policies.contains(&&*format!("gatekeeper-{}", id.kind.kind.to_lowercase()))
    };
    let problems = reliant.iter().filter(|item| lost(&item.id)).map(|item| {
        let text = format!(
            "another constraint named {:?} has taken its binding, so it is not enforced",
            live::name(&item.desired)
        );
        Problem::new(&item.id, text, "give the two constraints different names")
    });
    match problems.collect::<Vec<_>>() {
        problems if problems.is_empty() => Ok(()),
        problems => Err(Failure::NotApplied(problems)),
    }
}
