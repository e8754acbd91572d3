//! Whether Gatekeeper's validating webhook answers: it alone refuses a misnamed template.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::claim::Answer;
use super::surroundings::Surroundings;
use crate::change::probe;
use crate::cluster::{ApiError, Cause, Session, Transient};
use crate::gatekeeper::webhook::{VALIDATING, Webhook};
use crate::gatekeeper::{Home, Subject};
use crate::live::text;

pub async fn ask(
    session: &Session<'_>,
    around: &Surroundings,
    patience: Duration,
) -> Result<Answer, ApiError> {
    let template = probe::misnamed_template();
    let hooks: Vec<_> = around.hooks(VALIDATING).collect();
    let is_sent = |hook: &&_| Webhook::read(*hook).is_sent(Subject(&template), Home::Cluster);
    if hooks.is_empty() && !around.hidden.contains(&VALIDATING) {
        return Ok(Answer::Missing("no ValidatingWebhookConfiguration names it".to_owned()));
    } else if !hooks.is_empty() && !hooks.iter().any(is_sent) {
        return Ok(Answer::Unknown(
            "its rules send it no templates, so no harmless request can tell".to_owned(),
        ));
    }
    let is_gatekeepers = |message: &str| {
        let denier =
            message.strip_prefix("admission webhook \"").and_then(|rest| rest.split('"').next());
        denier.is_some_and(|name| {
            name.ends_with("gatekeeper.sh") || hooks.iter().any(|hook| text(&hook["name"]) == name)
        })
    };
    let until = Instant::now() + patience.min(session.time_left());
    loop {
        let silence = match session.probe(&template).await {
            Ok(_) => "a dry run that it would refuse was admitted".to_owned(),
            Err(error) if error.cause == Cause::Transient(Transient::WebhookDown) => error.message,
            Err(error) if is_gatekeepers(&error.message) => return Ok(Answer::Given),
            Err(error) if error.is_absence() => "the cluster does not serve templates".to_owned(),
            Err(error) if error.cause == Cause::Forbidden => {
                return Ok(Answer::Unknown(
                    "you may not make a dry run of a ConstraintTemplate".to_owned(),
                ));
            }
            Err(error) if matches!(error.cause, Cause::Denied | Cause::Invalid) => {
                return Ok(Answer::Unknown(format!(
                    "something else refused the dry run first: {}",
                    error.message
                )));
            }
            Err(error) => return Err(error),
        };
        if Instant::now() >= until {
            return Ok(Answer::Missing(silence));
        }
        sleep(Duration::from_millis(500)).await;
    }
}
