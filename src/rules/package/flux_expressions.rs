//! The CEL by which Flux tells whether a template is ready and a constraint is enforced.
//! `tests/cases/statuses.yaml` holds it to what `wait` and the Argo CD example make of a status.

use crate::gatekeeper::status::{BINDING_ERROR, PASSING_ERRORS, VAP};

const IS_LIVE: &str = "!has(metadata.deletionTimestamp)";

/// What released versions wrote, by which ours are told from the user's. Whoever changes an
/// expression adds the old one here.
pub const SUPERSEDED: [&str; 2] = [
    "has(status.created) && status.created && has(status.byPod) && size(status.byPod) > 0 && \
     status.byPod.all(pod, has(pod.observedGeneration) && pod.observedGeneration == metadata.generation && !has(pod.errors))",
    "has(status.byPod) && \
     status.byPod.exists(pod, has(pod.errors) && has(pod.observedGeneration) && pod.observedGeneration == metadata.generation)",
];

/// Each expression, with its key in an entry of `healthCheckExprs`.
pub type Expressions = [(&'static str, String); 2];

pub fn for_templates() -> Expressions {
    let is_current = is_about_this_version("templateUID");
    let current = format!(
        "{IS_LIVE} && has(status.created) && status.created && has(status.byPod) && size(status.byPod) > 0 && \
         status.byPod.all(pod, {is_current} && (!has(pod.errors) || size(pod.errors) == 0))"
    );
    [("current", current), ("failed", has_failed(&is_current, &PASSING_ERRORS))]
}

/// They read no `spec`: a constraint may have none, and CEL cannot ask whether a variable is there.
pub fn for_constraints() -> Expressions {
    let is_current = is_about_this_version("constraintUID");
    let awaits_binding = format!(
        "has(pod.enforcementPointsStatus) && pod.enforcementPointsStatus.exists(p, p.enforcementPoint == '{VAP}' && \
         p.state == 'waiting' && has(p.observedGeneration) && p.observedGeneration == metadata.generation)"
    );
    let current = format!(
        "{IS_LIVE} && has(status.byPod) && size(status.byPod) > 0 && \
         status.byPod.all(pod, {is_current} && has(pod.enforced) && pod.enforced && \
         (!has(pod.errors) || pod.errors.all(e, e.message.contains('{BINDING_ERROR}'))) && !({awaits_binding}))"
    );
    let harmless = [&PASSING_ERRORS[..], &[BINDING_ERROR]].concat();
    [("current", current), ("failed", has_failed(&is_current, &harmless))]
}

fn is_about_this_version(uid: &str) -> String {
    format!(
        "has(pod.observedGeneration) && pod.observedGeneration == metadata.generation && \
         (!has(pod.{uid}) || pod.{uid} == metadata.uid)"
    )
}

fn has_failed(is_current: &str, harmless_errors: &[&str]) -> String {
    format!(
        "{IS_LIVE} && has(status.byPod) && status.byPod.exists(pod, {is_current} && has(pod.errors) && \
         pod.errors.exists(e, (has(e.code) && e.code == 'ingest_error') || !e.message.matches('{}')))",
        harmless_errors.join("|")
    )
}
