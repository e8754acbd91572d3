//! An API server in memory, with Gatekeeper behind it. It holds every state to the promise of no gap.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::time::Instant;

use super::gatekeeper::{Gatekeeper, Objects, pruned};
use super::verdicts::{Probes, names_of};
use super::{changes, fields};
use crate::cluster::{ApiError, Cause, Request, Transient};
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

/// What each of two policies denies, and what either exempts.
#[derive(Clone, Copy)]
pub struct Promise {
    pub denied: [Probes; 2],
    pub exempt: Probes,
}

#[derive(Clone)]
pub struct World {
    pub objects: Objects,
    pub gatekeeper: Gatekeeper,
    /// The manifest of the Helm release.
    pub revision: Option<Vec<Value>>,
    pub promise: Option<Promise>,
    /// The first breach of it.
    pub breach: Option<String>,
    pub log: Vec<String>,
    version: u64,
    /// Its own time at an instant of the runtime's clock.
    clock: (Duration, Instant),
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(Cause::Invalid, message)
}

impl World {
    pub fn new(seed: u64) -> Self {
        let hook = |kind: &str, name: &str| {
            let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]});
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name},
                "webhooks": [{"name": name, "rules": [rule], "clientConfig": {"url": "https://gatekeeper/"}}]})
        };
        let pods = super::gatekeeper::PODS.map(|name| {
            json!({"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name, "namespace": "gatekeeper-system", "labels": {"gatekeeper.sh/system": "yes"}},
                "status": {"conditions": [{"type": "Ready", "status": "True"}]}})
        });
        let hooks = [
            hook("ValidatingWebhookConfiguration", "validation.gatekeeper.sh"),
            hook("MutatingWebhookConfiguration", "mutation.gatekeeper.sh"),
        ];
        let objects = changes::surroundings().into_iter().chain(pods).chain(hooks);
        Self {
            objects: objects.map(|object| (LiveId::of(&object), object)).collect(),
            gatekeeper: Gatekeeper::new(seed),
            revision: None,
            promise: None,
            breach: None,
            log: Vec::new(),
            version: 0,
            clock: (Duration::ZERO, Instant::now()),
        }
    }

    pub fn now(&self) -> Duration {
        self.clock.0 + self.clock.1.elapsed()
    }

    /// Stops its clock, so that copies of it can go on from here.
    pub fn freeze(&mut self) {
        self.clock.0 = self.now();
    }

    pub fn thaw(&mut self) {
        self.clock.1 = Instant::now();
    }

    pub fn date(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000) + self.now()
    }

    pub fn note(&mut self, line: impl std::fmt::Display) {
        self.log.push(format!("{:9.2} {line}", self.now().as_secs_f64()));
    }

    /// Lets Gatekeeper do all that is due.
    pub fn advance(&mut self) {
        let now = self.now();
        while self.gatekeeper.step(&mut self.objects, now) {
            self.hold_to_the_promise();
        }
    }

    pub fn hold_to_the_promise(&mut self) {
        let Some(Promise { denied: [old, new], exempt }) =
            self.promise.filter(|_| self.breach.is_none())
        else {
            return;
        };
        for denied in self.gatekeeper.denials(&self.objects) {
            let [of_old, of_new] = [old, new].map(|policy| policy & !exempt & !denied);
            let breach = match (denied & !old & !new, old & new & !denied) {
                (0, 0) if of_old == 0 || of_new == 0 => continue,
                (0, 0) => format!(
                    "neither policy is whole: {:?} and {:?} are admitted",
                    names_of(of_old),
                    names_of(of_new)
                ),
                (0, admitted) => {
                    format!("both policies deny {:?}, which is admitted", names_of(admitted))
                }
                (denied, _) => {
                    format!("both policies admit {:?}, which is denied", names_of(denied))
                }
            };
            self.note(format!("BREACH: {breach}"));
            self.breach = Some(breach);
            return;
        }
    }

    /// As the current schema leaves it.
    pub fn read(&self, id: &LiveId) -> Option<Value> {
        let object = self.objects.get(id)?;
        Some(match self.gatekeeper.crds.get(&id.kind.kind) {
            Some(crd) => pruned(object, &crd.properties),
            None => object.clone(),
        })
    }

    pub fn call(&mut self, id: &LiveId, request: Request<'_>) -> Result<Value, ApiError> {
        let stored = self.read(id);
        let existing =
            || stored.as_ref().ok_or_else(|| ApiError::new(Cause::NotFound, id.to_string()));
        let is_outdated = |sent: &Value| {
            let [sent, stored] = [sent, stored.as_ref().unwrap_or(sent)]
                .map(|it| &it["metadata"]["resourceVersion"]);
            !sent.is_null() && sent != stored
        };
        let time = || humantime::format_rfc3339_seconds(self.date()).to_string();
        let (new, is_dry_run) = match request {
            Request::Get => return existing().cloned(),
            Request::Delete { uid }
                if uid
                    .is_some_and(|uid| existing().is_ok_and(|it| it["metadata"]["uid"] != uid)) =>
            {
                return Err(ApiError::new(Cause::Outdated, ""));
            }
            Request::Delete { .. } => return existing().cloned().inspect(|_| self.delete(id)),
            Request::Merge { patch: sent, .. } | Request::Replace { object: sent, .. }
                if is_outdated(sent) =>
            {
                return Err(ApiError::new(Cause::Outdated, ""));
            }
            Request::Replace { object, manager } => {
                (fields::updated(existing()?, object.clone(), manager, &time()), false)
            }
            Request::Merge { patch, manager } => {
                let mut new = existing()?.clone();
                fields::merge(&mut new, patch);
                (fields::updated(existing()?, new, manager, &time()), false)
            }
            Request::Apply { .. }
                if stored.as_ref().is_some_and(|it| self.misfit(id, it).is_some()) =>
            {
                return Err(ApiError::new(Cause::Mistyped, "failed to create typed live object"));
            }
            Request::Apply { object, manager, force, is_dry_run } => {
                let applied = fields::applied(stored.as_ref(), object, manager, force, &time());
                (applied.map_err(|all| ApiError::new(Cause::Conflicts(all), ""))?, is_dry_run)
            }
        };
        self.write(id, stored.as_ref(), new, is_dry_run)
    }

    /// The parameter that the schema does not take.
    fn misfit<'c>(&self, id: &LiveId, constraint: &'c Value) -> Option<&'c String> {
        let properties = &self.gatekeeper.crds.get(&id.kind.kind)?.properties;
        let mut parameters =
            constraint["spec"]["parameters"].as_object()?.iter().filter(|_| !properties.is_null());
        let type_of = |value: &Value| if value.is_array() { "array" } else { "string" };
        parameters
            .find(|(key, value)| properties[*key]["type"] != type_of(value))
            .map(|(key, _)| key)
    }

    fn admit(&self, id: &LiveId, object: &mut Value) -> Result<(), ApiError> {
        let denial = |why: &str| {
            format!("admission webhook \"validation.gatekeeper.sh\" denied the request: {why}")
        };
        match id.class() {
            Class::Template if live::defined_kind(object).to_lowercase() != id.name => {
                return Err(invalid(denial("the name is not the lowercase of the kind")));
            }
            Class::Constraint
                if !self.gatekeeper.has_everywhere(&LiveId::template(&id.kind.kind)) =>
            {
                return Err(ApiError::new(Cause::Transient(Transient::MissingTemplate), ""));
            }
            Class::Constraint if object["spec"]["enforcementAction"].is_null() => {
                object["spec"]["enforcementAction"] = "deny".into();
            }
            _ if id.kind.kind == "ConfigMap"
                && id.namespace.as_deref().is_some_and(|it| changes::NAMESPACES.contains(&it)) =>
            {
                self.gatekeeper
                    .stamps()
                    .for_each(|label| object["metadata"]["labels"][label] = "x".into());
            }
            _ => {}
        }
        if let Some(key) = self.misfit(id, object) {
            return Err(invalid(format!("spec.parameters.{key} does not fit the schema")));
        }
        match self.gatekeeper.objections(object).join("\n") {
            lines if lines.is_empty() => Ok(()),
            lines => Err(ApiError::new(Cause::Denied, denial(&lines))),
        }
    }

    pub fn write(
        &mut self,
        id: &LiveId,
        stored: Option<&Value>,
        mut new: Value,
        is_dry_run: bool,
    ) -> Result<Value, ApiError> {
        self.admit(id, &mut new)?;
        let has_new_spec = stored.is_none_or(|stored| stored["spec"] != new["spec"]);
        let generation = stored.and_then(|it| it["metadata"]["generation"].as_u64()).unwrap_or(0);
        new["metadata"]["generation"] = (generation + u64::from(has_new_spec)).into();
        if is_dry_run {
            return Ok(new);
        }
        self.version += 1;
        new["metadata"]["resourceVersion"] = self.version.to_string().into();
        if stored.is_none() {
            new["metadata"]["uid"] = self.version.to_string().into();
        }
        self.objects.insert(id.clone(), new.clone());
        if has_new_spec || Gatekeeper::has_refused(&new) {
            self.changed(id);
        }
        Ok(new)
    }

    pub fn delete(&mut self, id: &LiveId) {
        if self.objects.remove(id).is_some() {
            self.changed(id);
        }
    }

    fn changed(&mut self, id: &LiveId) {
        if id.class().is_gatekeepers() {
            let now = self.now();
            self.gatekeeper.notice(id, &self.objects, now);
            self.hold_to_the_promise();
        }
    }
}
