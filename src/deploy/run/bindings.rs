//! Gatekeeper 3.21 names a binding after its constraint alone. Of two constraints of one name, one
//! then waits for its binding for good, or reports it as generated and has none.

use std::time::Duration;

use serde_json::Value;
use tokio::time::sleep;

use super::failure::Problem;
use super::item::{Item, Items};
use super::live::{self, ApiKind};
use super::{ApiError, Cause, Failure, Selection, Session};
use crate::gatekeeper::Class;

async fn all(session: &Session<'_>) -> Result<Vec<Value>, ApiError> {
    let kind = ApiKind::new("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding");
    session.list(&kind, Selection::default()).await
}

fn is_of_kind(binding: &Value, item: &Item) -> bool {
    binding["spec"]["policyName"] == format!("gatekeeper-{}", item.id.kind.kind.to_lowercase())
}

fn failure(reliant: &[&Item], is_lost: impl Fn(&Item) -> bool) -> Option<Failure> {
    let problems = reliant.iter().filter(|item| is_lost(item)).map(|item| {
        let name = &item.id.name;
        let text = format!(
            "another constraint named {name:?} has taken its binding, so it is not enforced"
        );
        Problem::new(&item.id, text, "give the two constraints different names")
    });
    Some(problems.collect()).filter(|all: &Vec<_>| !all.is_empty()).map(Failure::NotApplied)
}

/// Ends when one of the constraints that rely on a binding turns out to wait in vain.
pub async fn taken(session: &Session<'_>, reliant: &[&Item]) -> Failure {
    if reliant.is_empty() {
        return std::future::pending().await;
    }
    loop {
        sleep(Duration::from_secs(2)).await;
        let bindings = all(session).await.unwrap_or_default();
        let is_taken = |item: &Item| {
            let name = format!("gatekeeper-{}", item.id.name);
            bindings.iter().any(|binding| live::name(binding) == name && !is_of_kind(binding, item))
        };
        if let Some(failure) = failure(reliant, is_taken) {
            return failure;
        }
    }
}

/// For once they all report theirs as generated.
pub async fn confirm(
    session: &Session<'_>,
    items: &Items,
    reliant: &[&Item],
) -> Result<(), Failure> {
    if reliant.is_empty() {
        return Ok(());
    }
    let bindings = match all(session).await {
        Err(error) if error.cause == Cause::Forbidden => return Ok(()),
        bindings => bindings?,
    };
    let is_lost = |item: &Item| {
        let mut named =
            bindings.iter().filter(|binding| binding["spec"]["paramRef"]["name"] == item.id.name);
        let has_namesake = items.values().any(|other| {
            other.class == Class::Constraint && other.id.name == item.id.name && other.id != item.id
        });
        (has_namesake || named.clone().next().is_some())
            && !named.any(|binding| is_of_kind(binding, item))
    };
    failure(reliant, is_lost).map_or(Ok(()), Err)
}
