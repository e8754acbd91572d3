//! Gatekeeper 3.21 names a binding after its constraint alone. Of two constraints of one name, one
//! then waits for its binding for good, or reports it as generated and has none.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::sleep;

use crate::change::Problem;
use crate::cluster::{ApiError, Cause, Selection, Session};
use crate::deploy::Failure;
use crate::gatekeeper::Class;
use crate::gatekeeper::status::relies_on_vap;
use crate::live::{self, ApiKind, LiveId};

async fn all(session: &Session<'_>) -> Result<Vec<Value>, ApiError> {
    let kind = ApiKind::new("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding");
    session.list(&kind, Selection::default()).await
}

fn is_of_kind(binding: &Value, id: &LiveId) -> bool {
    binding["spec"]["policyName"] == format!("gatekeeper-{}", id.kind.kind.to_lowercase())
}

fn reliant<'c>(constraints: impl Iterator<Item = &'c Value>) -> Vec<LiveId> {
    constraints.filter(|it| relies_on_vap(it)).map(LiveId::of).collect()
}

fn problem(id: &LiveId) -> Problem {
    let text = format!(
        "another constraint named {:?} has taken its binding, so it is not enforced",
        id.name
    );
    Problem::new(id, text, "give the two constraints different names")
}

/// Ends when one of the constraints that rely on a binding turns out to wait in vain.
pub async fn binding_is_taken(session: &Session<'_>, awaited: &[&Value]) -> Failure {
    let reliant = reliant(awaited.iter().copied());
    if reliant.is_empty() {
        return std::future::pending().await;
    }
    loop {
        sleep(Duration::from_secs(2)).await;
        let bindings = all(session).await.unwrap_or_default();
        let is_taken = |id: &&LiveId| {
            let name = format!("gatekeeper-{}", id.name);
            bindings.iter().any(|binding| live::name(binding) == name && !is_of_kind(binding, id))
        };
        let problems: Vec<_> = reliant.iter().filter(is_taken).map(problem).collect();
        if !problems.is_empty() {
            return Failure::Refused(problems);
        }
    }
}

/// For once they all report theirs as generated.
pub async fn lost(
    session: &Session<'_>,
    policy: &BTreeMap<LiveId, Value>,
) -> Result<Vec<Problem>, ApiError> {
    let reliant = reliant(policy.values());
    if reliant.is_empty() {
        return Ok(Vec::new());
    }
    let bindings = match all(session).await {
        Err(error) if error.cause == Cause::Forbidden => return Ok(Vec::new()),
        bindings => bindings?,
    };
    let is_lost = |id: &&LiveId| {
        let mut named = bindings.iter().filter(|it| it["spec"]["paramRef"]["name"] == id.name);
        let is_namesake = |other: &LiveId| {
            other.class() == Class::Constraint && other.name == id.name && other != *id
        };
        (policy.keys().any(is_namesake) || named.clone().next().is_some())
            && !named.any(|binding| is_of_kind(binding, id))
    };
    Ok(reliant.iter().filter(is_lost).map(problem).collect())
}
