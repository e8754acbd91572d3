//! What a trial puts in the cluster, and how any later run recognises it.

use std::time::SystemTime;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::live::{self, ApiKind, LiveId, items, text};
use super::session::try_concurrently;
use super::wait::ADMISSION_POLICY_DELAY;
use super::{ApiError, Event, Selection, Session};
use crate::gatekeeper;
use crate::krm::{GroupKind, annotations, helm};

/// A label on every trial object: the id of the run that made it.
pub const TRIAL: &str = "gatefold/trial";
/// An annotation on a trial template: the real kind.
pub const TRIAL_OF: &str = "gatefold/trial-of";
/// An annotation on a trial template: when its run last showed that it is alive.
pub const HEARTBEAT: &str = "gatefold/heartbeat";
/// The random part of a run's names.
#[derive(Clone)]
pub struct RunId(String);

impl RunId {
    pub fn new() -> Self {
        Self(format!("{:012x}", fastrand::u64(..1 << 48)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `name`, cut to fit with `word` and the id. The checksum keeps two long names apart.
    fn derive(&self, name: &str, word: &str, longest: usize) -> String {
        let room = longest - word.len() - self.0.len();
        if name.len() <= room {
            return format!("{name}{word}{}", self.0);
        }
        let start: String = name.chars().take(room - 8).collect();
        format!("{start}{:08x}{word}{}", crc32fast::hash(name.as_bytes()), self.0)
    }

    pub fn template(&self, real: &Value) -> Value {
        let real_kind = live::defined_kind(real);
        let kind = self.derive(real_kind, "Trial", 59);
        let mut template = self.copy(real, &kind.to_lowercase());
        // Short names are for the real kind alone.
        live::set(&mut template, &["spec", "crd", "spec", "names"], json!({"kind": kind}));
        live::set(&mut template, &["metadata", "annotations", TRIAL_OF], real_kind);
        live::set(&mut template, &["metadata", "annotations", HEARTBEAT], now());
        template
    }

    /// It needs a name of its own too: Gatekeeper names a constraint's binding after that alone.
    pub fn constraint(&self, real: &Value, trial_template: &Value) -> Value {
        let mut constraint = self.copy(real, &self.derive(live::name(real), "-trial-", 63));
        live::set(&mut constraint, &["kind"], live::defined_kind(trial_template));
        constraint
    }

    /// Without what would make another tool take it for its own.
    fn copy(&self, real: &Value, name: &str) -> Value {
        let mut copy = real.clone();
        let (labels, notes) = (&real["metadata"]["labels"], &real["metadata"]["annotations"]);
        let own = |all: &Value| -> Value {
            let is_bookkeeping = |key: &str| {
                [annotations::DEPENDS_ON, helm::MANAGED_BY.0].contains(&key)
                    || [
                        "applyset.kubernetes.io/",
                        "config.k8s.io/",
                        "meta.helm.sh/",
                        "argocd.argoproj.io/",
                        "app.kubernetes.io/instance",
                    ]
                    .iter()
                    .any(|start| key.starts_with(start))
            };
            let all = all.as_object().into_iter().flatten();
            all.filter(|(key, _)| !is_bookkeeping(key))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        };
        live::set(
            &mut copy,
            &["metadata"],
            json!({"name": name, "labels": own(labels), "annotations": own(notes)}),
        );
        live::set(&mut copy, &["metadata", "labels", TRIAL], self.as_str());
        copy
    }
}

pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

/// Whether Gatekeeper may have made an admission policy of this template.
pub fn has_cel(template: &Value) -> bool {
    let targets = items(&template["spec"]["targets"]).iter();
    targets
        .flat_map(|target| items(&target["code"]))
        .any(|code| code["engine"] == "K8sNativeValidation")
}

/// Deletes a trial template with its constraints.
pub async fn remove(session: &Session<'_>, template: &Value) -> Result<(), ApiError> {
    let kind = live::defined_kind(template);
    let constraints = session.list(&ApiKind::constraints(kind), Selection::default()).await?;
    try_concurrently(&constraints, |constraint| session.delete(constraint)).await?;
    let has_binding = |constraint: &Value| {
        let pods = items(&constraint["status"]["byPod"]).iter();
        pods.flat_map(|pod| items(&pod["enforcementPointsStatus"]))
            .any(|point| text(&point["state"]) == "generated")
    };
    // A binding that outlives the kind of its parameters denies all that it matches.
    if constraints.iter().any(has_binding) {
        sleep(ADMISSION_POLICY_DELAY).await;
    }
    session.delete(template).await?;
    // The garbage collector would do it, so the right is not needed.
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": GroupKind::CRD.kind,
        "metadata": {"name": gatekeeper::crd_name(kind)},
    });
    let _ = session.delete(&crd).await;
    session.tell(Event::TrialRemoved(&LiveId::of(template)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_and_differ_however_long_the_real_ones_are() {
        let (run, long) = (RunId::new(), "K".repeat(58));
        let template = |kind: &str| {
            run.template(&json!({"spec": {"crd": {"spec": {"names": {"kind": kind}}}}}))
        };
        let (a, b) = (template(&format!("{long}A")), template(&format!("{long}B")));
        assert_eq!([&a, &b].map(|template| live::defined_kind(template).len()), [59, 59]);
        assert_ne!(live::name(&a), live::name(&b));
        assert_eq!(live::name(&a), live::defined_kind(&a).to_lowercase());
        let constraint = run.constraint(&json!({"metadata": {"name": "c".repeat(63)}}), &a);
        assert_eq!(live::name(&constraint).len(), 63);
        assert_ne!(RunId::new().as_str(), run.as_str());
    }
}
