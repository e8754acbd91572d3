//! `wait`: returns once whoever applies a package's constraints next will have them admitted.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::observe::may_have_new_schema;
use super::{DeployStep, Failure, Plan};
use crate::change::{Lag, Waiting};
use crate::cluster::{
    ApiError, Awaited, Cause, Event, Retry, Session, Transient, Waiter, try_concurrently,
};
use crate::gatekeeper::Class;
use crate::live::{self, ApiKind};

/// Requests that are under way together take connections of their own, and so reach several pods.
const FEWEST_DRY_RUNS: usize = 8;

pub async fn wait_for_templates(session: &Session<'_>, plan: &Plan<'_>) -> Result<(), Failure> {
    let templates = plan.sent_of(Class::Template).map(|ix| &plan.graph.package[ix]);
    let ids = templates.map(|it| ApiKind::new(it.api_version, it.kind()).named(None, it.name));
    let awaited: Vec<_> = ids.map(|id| Awaited::new(&id, None)).collect();
    session.tell(Event::Step(&DeployStep::Await(Class::Template, awaited.len())));
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    let mut live = waiter.wait(Waiting::For(Class::Template), &awaited).await?;
    // A pod is missing from a template's status until it has that, so only a list of pods shows it.
    if !waiter.sees_pods() {
        session.tell(Event::WaitingOut(Lag::Report));
        sleep(Lag::Report.length().min(session.time_left())).await;
        until_kinds_are_admitted(session, &live).await?;
        waiter.learn_pods_anew().await;
        live = waiter.wait(Waiting::For(Class::Template), &awaited).await?;
    }
    if live.iter().any(|template| may_have_new_schema(session, template)) {
        session.tell(Event::WaitingOut(Lag::Schema));
        sleep(Lag::Schema.length()).await;
    }
    Ok(())
}

/// Makes dry runs of a bare constraint of each kind, which a pod denies while it lacks the template.
async fn until_kinds_are_admitted(
    session: &Session<'_>,
    templates: &[Value],
) -> Result<(), ApiError> {
    let ask = async |template| {
        let kind = ApiKind::constraints(live::defined_kind(template));
        let metadata = json!({"name": "gatefold-probe"});
        let bare = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata});
        // Any other answer, such as the want of a right, says nothing of the template.
        let attempt = async || match session.probe(&bare).await {
            Err(error) if error.cause == Cause::Transient(Transient::MissingTemplate) => Err(error),
            _ => Ok(()),
        };
        session.retrying(Retry::All, attempt).await
    };
    let rounds = templates.iter().cycle().take(templates.len().max(FEWEST_DRY_RUNS));
    try_concurrently(rounds, ask).await.map(drop)
}
