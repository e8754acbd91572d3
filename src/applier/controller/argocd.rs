//! Argo CD knows its objects by an annotation that names them, or by a label, and prunes whatever
//! has that. It overwrites the fields that the source gives, and leaves the others.

use serde_json::{Value, json};

use super::habits::{
    Controller, Holder, Record, SyncId, Tracking, entry_of_fields, folder, non_empty, set_among,
};
use crate::krm::argocd::{HOOK, SYNC_OPTIONS};
use crate::krm::{GroupKind, RelPath, helm};
use crate::live::{self, LiveId, items, text};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTALLATION: &str = "argocd.argoproj.io/installation-id";
const OWN_LABEL: &str = "argocd.argoproj.io/instance";
/// Charts set it too.
const COMMON_LABEL: &str = "app.kubernetes.io/instance";
const NO_PRUNE: &str = "Prune=false";

pub struct ArgoCd;

/// An Application outside Argo CD's own namespace is called `namespace_name`.
fn sync(instance: &str, tracking: Tracking) -> SyncId {
    let (namespace, name) = match instance.split_once('_') {
        Some((namespace, name)) => (Some(namespace.to_owned()), name),
        None => (None, instance),
    };
    SyncId { namespace, name: name.to_owned(), tracking }
}

/// The Application in `application:group/kind:namespace/name`, if that names this very object.
fn tracker<'t>(tracking_id: &'t str, id: &LiveId) -> Option<&'t str> {
    let (application, rest) = tracking_id.split_once(':')?;
    let (kind, place) = rest.split_once(':')?;
    let ((group, kind), (namespace, name)) = (kind.split_once('/')?, place.split_once('/')?);
    // A cluster-scoped object gets the Application's namespace.
    (id.kind.group_kind() == GroupKind::new(group, kind)
        && id.name == name
        && id.namespace.as_ref().is_none_or(|own| own == namespace))
    .then_some(application)
}

impl Controller for ArgoCd {
    fn name(&self) -> &'static str {
        "Argo CD"
    }

    fn follow_command(&self) -> &'static str {
        "argocd app sync APPLICATION"
    }

    fn setup(&self, folder: &str) -> String {
        format!("an Argo CD Application must have {folder} as its spec.source.path")
    }

    fn managers(&self) -> &'static [&'static str] {
        &["argocd-controller", "argocd-application-controller"]
    }

    fn undoes(&self, _: &str, _: &Value) -> bool {
        false
    }

    fn drops_nulls(&self) -> bool {
        true
    }

    fn guard(&self) -> Option<&'static str> {
        None
    }

    fn fills_in(&self) -> bool {
        false
    }

    fn creates_namespaces(&self) -> bool {
        false
    }

    fn sync_of(&self, object: &Value) -> Option<SyncId> {
        if let Some(tracking_id) = live::annotation(object, TRACKING_ID) {
            let installation = live::annotation(object, INSTALLATION).map(str::to_owned);
            let application = tracker(tracking_id, &LiveId::of(object))?;
            return Some(sync(application, Tracking::Annotation(installation)));
        }
        let is_of_a_release = live::annotation(object, helm::RELEASE_NAME).is_some();
        let common = live::label(object, COMMON_LABEL).filter(|_| !is_of_a_release);
        let instance = live::label(object, OWN_LABEL).or(common)?;
        items(&object["metadata"]["ownerReferences"])
            .is_empty()
            .then(|| sync(instance, Tracking::Label))
    }

    fn file_of(&self, _: &Value) -> Option<RelPath> {
        None
    }

    fn is_mark(&self, holder: Holder, key: &str, value: &str, id: &SyncId) -> bool {
        match holder {
            Holder::Annotations => [TRACKING_ID, INSTALLATION].contains(&key),
            Holder::Labels => key.ends_with("/instance") && sync(value, id.tracking.clone()) == *id,
        }
    }

    fn leaves_alone(&self, desired: &Value, _: &Value) -> Option<&'static str> {
        (live::annotation(desired, HOOK) == Some("Skip")).then_some(HOOK)
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &[(SYNC_OPTIONS, NO_PRUNE)]
    }

    fn why_kept(&self, object: &Value) -> Option<String> {
        let options = live::annotation(object, SYNC_OPTIONS).unwrap_or_default();
        if options.split(',').any(|option| option.trim() == NO_PRUNE) {
            return Some(format!("it is annotated with {SYNC_OPTIONS}: {NO_PRUNE}"));
        }
        let is_hook = |key| {
            live::annotation(object, key).is_some_and(|it| !matches!(it, "Skip" | "crd-install"))
        };
        [HOOK, helm::HOOK].into_iter().any(is_hook).then(|| "it is a hook".to_owned())
    }

    fn record_kind(&self) -> GroupKind<'static> {
        GroupKind::new("argoproj.io", "Application")
    }

    fn home(&self) -> &'static str {
        "argocd"
    }

    fn read(&self, record: &Value) -> Record {
        let (spec, resources) = (&record["spec"], &record["status"]["resources"]);
        let mut sources: Vec<_> = match items(&spec["sources"]) {
            [] => vec![&spec["source"]],
            several => several.iter().collect(),
        };
        // One with only a `ref` lends its files to another.
        sources.retain(|it| it["path"].is_string() || it["chart"].is_string());
        let kustomize = sources.first().map_or(&Value::Null, |source| &source["kustomize"]);
        let (policy, prefix) = (&spec["syncPolicy"], "spec.source.kustomize");
        let automated = &policy["automated"];
        // Whoever syncs by hand is offered the pruning.
        let spares_all = match automated.is_object() && automated["enabled"] != false {
            _ if items(&policy["syncOptions"]).contains(&NO_PRUNE.into()) => {
                Some("has Prune=false")
            }
            true if automated["prune"] != true => Some("syncs without pruning"),
            _ => None,
        };
        let folder_of =
            |source: &&Value| folder(text(&source["path"])).filter(|_| source["chart"].is_null());
        Record {
            entries: resources.as_array().map(|all| all.iter().map(entry_of_fields).collect()),
            folders: sources.iter().map(folder_of).collect(),
            source: Value::Null,
            spares_all,
            is_suspended: false,
            default_namespace: non_empty(&spec["destination"]["namespace"]),
            forced_namespace: non_empty(&kustomize["namespace"]),
            metadata: json!({"labels": kustomize["commonLabels"], "annotations": kustomize["commonAnnotations"]}),
            edits: set_among(kustomize, prefix, &["images", "patches", "replicas"]),
            additions: set_among(kustomize, prefix, &["components", "namePrefix", "nameSuffix"]),
        }
    }
}
