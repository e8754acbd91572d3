//! What a trial puts in the cluster, and how any later run recognises it.

use serde_json::{Value, json};

use crate::gatekeeper::action::Action;
use crate::krm::{annotations, ownership};
use crate::live::{self, LiveId};

/// A label on every temporary object: the id of the run that made it.
pub const TRIAL: &str = "gatefold/trial";
/// An annotation on a copy: the real kind for a template, and the real name for anything else.
pub const TRIAL_OF: &str = "gatefold/trial-of";
/// An annotation on a copy: when its run last showed that it is alive.
pub const HEARTBEAT: &str = "gatefold/heartbeat";
/// An annotation on a constraint that is in `dryrun` for a change: the action that it had.
pub const PAUSED: &str = "gatefold/paused";

const LONGEST_KIND: usize = 59;
const LONGEST_NAME: usize = 63;

/// The random part of a run's names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId(String);

impl RunId {
    pub fn new() -> Self {
        Self(format!("{:012x}", fastrand::u64(..1 << 48)))
    }

    /// The run that made an object, if that is temporary.
    pub fn of(object: &Value) -> Option<Self> {
        live::label(object, TRIAL).map(|id| Self(id.to_owned()))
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

    pub fn kind_for(&self, real_kind: &str) -> String {
        self.derive(real_kind, "Trial", LONGEST_KIND)
    }

    /// Gatekeeper names a binding after its constraint alone, so the kind is a part of the name
    /// where that is changed anyway.
    pub fn name_for(&self, real: &LiveId) -> String {
        let kind = crc32fast::hash(real.kind.kind.as_bytes()) as u16;
        self.derive(&real.name, &format!("-trial-{kind:04x}"), LONGEST_NAME)
    }

    pub fn template(&self, real: &Value) -> Value {
        let real_kind = live::defined_kind(real);
        let kind = self.kind_for(real_kind);
        let mut template = self.marked(real, &kind.to_lowercase(), real_kind);
        // Short names are for the real kind alone.
        live::set(&mut template, &["spec", "crd", "spec", "names"], json!({"kind": kind}));
        template
    }

    /// A constraint, a mutator or an expansion template, as an object of `kind`.
    pub fn copy(&self, real: &Value, kind: &str) -> Value {
        let mut copy = self.marked(real, &self.name_for(&LiveId::of(real)), live::name(real));
        live::set(&mut copy, &["kind"], kind);
        copy
    }

    /// With this run's marks, and without what would make another tool take it for its own.
    pub(super) fn marked(&self, real: &Value, name: &str, trial_of: &str) -> Value {
        const BOOKKEEPING: [&str; 5] = [
            "applyset.kubernetes.io/",
            "argocd.argoproj.io/",
            "config.k8s.io/",
            annotations::APPLY_TIME_MUTATION,
            annotations::DEPENDS_ON,
        ];
        let is_bookkeeping = |key: &str| {
            ownership::may_be_mark(key) || BOOKKEEPING.iter().any(|start| key.starts_with(start))
        };
        let [labels, notes] = ["labels", "annotations"].map(|field| -> Value {
            let all = real["metadata"][field].as_object().into_iter().flatten();
            let own = all.filter(|(key, _)| !is_bookkeeping(key));
            own.map(|(key, value)| (key.clone(), value.clone())).collect()
        });
        let mut copy = real.clone();
        let metadata = json!({"name": name, "labels": labels, "annotations": notes});
        live::set(&mut copy, &["metadata"], metadata);
        live::set(&mut copy, &["metadata", "labels", TRIAL], self.0.as_str());
        live::set(&mut copy, &["metadata", "annotations", TRIAL_OF], trial_of);
        copy
    }
}

pub fn is_temporary(object: &Value) -> bool {
    live::label(object, TRIAL).is_some()
}

/// Whether a kind, or its plural, has the form that a run gives a temporary one.
pub fn is_temporary_kind(kind: &str) -> bool {
    let id = kind.to_lowercase().rsplit_once("trial").map(|(_, id)| id.to_owned());
    id.is_some_and(|id| id.len() == 12 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

pub fn is_paused(constraint: &Value) -> bool {
    live::annotation(constraint, PAUSED).is_some()
}

/// Whether a constraint has no say in any request, paused or not.
pub fn is_silent(constraint: &Value) -> bool {
    Action::of(constraint) == Some(Action::Dryrun)
}

/// The merge patch that sets a constraint to `dryrun` and notes its action, unless it is there already.
pub fn pausing(constraint: &Value) -> Option<Value> {
    let action = constraint["spec"]["enforcementAction"].as_str().unwrap_or("deny");
    (!is_silent(constraint)).then(|| {
        json!({"metadata": {"annotations": {PAUSED: action}}, "spec": {"enforcementAction": "dryrun"}})
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::ApiKind;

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
        let name = |kind| run.name_for(&ApiKind::constraints(kind).named(None, &"c".repeat(63)));
        assert_eq!(name("A").len(), 63);
        assert_ne!(name("A"), name("B"));
        assert_ne!(RunId::new(), run);
        assert!(is_temporary_kind(live::defined_kind(&a)) && !is_temporary_kind("ClinicalTrial"));
    }
}
