//! What every controller answers. A *sync* is what applies one folder: a Flux Kustomization, an
//! Argo CD Application, or a RootSync or RepoSync.

use std::fmt;

use serde_json::Value;

use crate::krm::{GroupKind, RelPath};
use crate::live::{ApiKind, LiveId, text};

pub trait Controller: Sync {
    fn name(&self) -> &'static str;

    /// The command that starts or follows a sync, once a commit is pushed.
    fn follow_command(&self) -> &'static str;

    /// What has to be set up for it to apply `folder`, which is given as a sentence names it.
    fn setup(&self, folder: &str) -> String;

    /// The names under which it writes, first that of its server-side applies.
    fn managers(&self) -> &'static [&'static str];

    /// Whether it removes from `object` what `manager` has set and the source omits.
    fn undoes(&self, manager: &str, object: &Value) -> bool;

    /// Whether a null field is no field to it. Server-side apply would refuse one.
    fn drops_nulls(&self) -> bool;

    /// The end of the names of the webhooks by which it keeps others from changing its objects.
    fn guard(&self) -> Option<&'static str>;

    /// Whether it heeds kpt's `apply-time-mutation`.
    fn fills_in(&self) -> bool;

    /// Whether it makes the namespaces that its objects name, where the source has none.
    fn creates_namespaces(&self) -> bool;

    /// The sync whose marks the object has. A copy of another object's marks does not count, where
    /// that can be told.
    fn sync_of(&self, object: &Value) -> Option<SyncId>;

    /// The file in the repository that a live object came from, if it notes that.
    fn file_of(&self, object: &Value) -> Option<RelPath>;

    /// Whether it adds this label or annotation itself to what `sync` applies.
    fn is_mark(&self, holder: Holder, key: &str, value: &str, sync: &SyncId) -> bool;

    /// The annotation for which it does not update a live object.
    fn leaves_alone(&self, desired: &Value, live: &Value) -> Option<&'static str>;

    /// The annotations with which it is told not to prune an object, the usual one first.
    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)];

    /// Why it would not prune this object.
    fn why_kept(&self, object: &Value) -> Option<String>;

    /// The kind that lists what a sync has applied.
    fn record_kind(&self) -> GroupKind<'static>;

    /// Where those usually are.
    fn home(&self) -> &'static str;

    fn read(&self, record: &Value) -> Record;
}

impl PartialEq for dyn Controller {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Controller {}

impl fmt::Debug for dyn Controller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Holder {
    Annotations,
    Labels,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SyncId {
    /// `None` where the marks leave it out.
    pub namespace: Option<String>,
    pub name: String,
    pub tracking: Tracking,
}

/// Syncs of one name differ if they know their objects in different ways.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tracking {
    /// It prunes only what its record lists.
    Inventory,
    /// It prunes whatever has its label.
    Label,
    /// It prunes whatever has its annotation, and the id of this installation if there is one.
    Annotation(Option<String>),
}

impl SyncId {
    pub fn with_inventory(namespace: &str, name: &str) -> Self {
        let (namespace, name) = (Some(namespace.to_owned()), name.to_owned());
        Self { namespace, name, tracking: Tracking::Inventory }
    }
}

/// What the cluster says of one sync.
#[derive(Default)]
pub struct Record {
    /// What it has applied, with no version. `None` if it does not say.
    pub entries: Option<Vec<LiveId>>,
    /// The folders that it applies. `None` stands for a source that is no folder of a repository.
    pub folders: Vec<Option<RelPath>>,
    /// Equal for syncs that read one repository.
    pub source: Value,
    /// Why it prunes nothing.
    pub spares_all: Option<&'static str>,
    pub is_suspended: bool,
    /// Where an object goes that names no namespace.
    pub default_namespace: Option<String>,
    /// Where every object goes, whatever it names.
    pub forced_namespace: Option<String>,
    /// The labels and annotations that it adds to every object.
    pub metadata: Value,
    /// The fields by which it changes the objects of its source.
    pub edits: Vec<String>,
    /// Those by which it adds objects or renames them.
    pub additions: Vec<String>,
}

pub(super) fn entry(group: &str, kind: &str, namespace: &str, name: &str) -> LiveId {
    let api_version = if group.is_empty() { String::new() } else { format!("{group}/") };
    ApiKind::new(api_version, kind).named(Some(namespace).filter(|it| !it.is_empty()), name)
}

/// Argo CD and kpt spell an entry alike.
pub(super) fn entry_of_fields(fields: &Value) -> LiveId {
    let [group, kind, namespace, name] =
        ["group", "kind", "namespace", "name"].map(|key| text(&fields[key]));
    entry(group, kind, namespace, name)
}

/// Flux takes a leading slash for the root of the repository.
pub(super) fn folder(path: &str) -> Option<RelPath> {
    RelPath::new(path.trim_start_matches('/'))
}

/// Those of `keys` that `fields` sets, each after `prefix`.
pub(super) fn set_among(fields: &Value, prefix: &str, keys: &[&str]) -> Vec<String> {
    let is_set = |key: &&&str| match &fields[**key] {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => true,
    };
    keys.iter().filter(is_set).map(|key| format!("{prefix}.{key}")).collect()
}

pub(super) fn non_empty(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
