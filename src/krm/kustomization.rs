//! `kustomization.yaml` files: what they list, and whether they do more than list.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::Value;

use super::{Form, Object, ObjectIx, Package, RelPath, Visibility, annotations};
use crate::yaml::{Edit, Path, Pattern};

pub const API_VERSION: &str = "kustomize.config.k8s.io/v1beta1";
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// These name a plugin's configuration, or hold it as text.
pub const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];
const LISTS: [&str; 2] = ["resources", "bases"];

/// The other fields that name a file or a folder.
const INPUT_FIELDS: [&str; 17] = [
    "components.[]",
    "configMapGenerator.[].env",
    "configMapGenerator.[].envs.[]",
    "configMapGenerator.[].files.[]",
    "configurations.[]",
    "crds.[]",
    "generators.[]",
    "openapi.path",
    "patches.[].path",
    "patchesJson6902.[].path",
    "patchesStrategicMerge.[]",
    "replacements.[].path",
    "secretGenerator.[].env",
    "secretGenerator.[].envs.[]",
    "secretGenerator.[].files.[]",
    "transformers.[]",
    "validators.[]",
];

/// Whether a field does more than list resources.
pub fn is_transform(key: &str) -> bool {
    !["apiVersion", "kind", "metadata"].contains(&key) && !LISTS.contains(&key)
}

/// The paths that a kustomization reads besides its resources.
pub fn named_inputs<'a>(object: &Object<'a>) -> Vec<Entry<'a>> {
    let found = INPUT_FIELDS.into_iter().flat_map(|field| Pattern(field).find(object.node));
    let entries = found.filter_map(|(field, node)| {
        // Some of these fields also take YAML, and a generator's file may be given as `key=path`.
        let text = node.text().filter(|text| !text.contains('\n') && !text.starts_with('{'))?;
        let path = text.rsplit('=').next().filter(|_| !is_remote(text));
        Some(Entry { field, text, target: path.and_then(|path| object.folder()?.resolve(path)) })
    });
    entries.collect()
}

/// The files that the configuration of one of kustomize's own plugins names, as written.
pub fn plugin_inputs<'a>(object: &Object<'a>) -> Vec<&'a str> {
    let fields = ["path", "paths.[]", "replacements.[].path"].into_iter();
    let fields = fields.filter(|_| object.api_version == "builtin");
    fields
        .flat_map(|field| Pattern(field).find(object.node))
        .filter_map(|(_, node)| node.text())
        .collect()
}

pub fn is_kustomization(object: &Object<'_>) -> bool {
    object.group() == "kustomize.config.k8s.io" || has_its_file_name(object)
}

fn has_its_file_name(object: &Object<'_>) -> bool {
    // A Flux object may be saved under the same name.
    matches!(object.group(), "" | "kustomize.config.k8s.io")
        && matches!(object.kind(), "" | "Kustomization" | "Component")
        && object.file.as_ref().is_some_and(|file| FILE_NAMES.contains(&file.file_name()))
}

/// The edits without which `kpt live apply` fails on this kustomization.
pub fn local_config_edits(object: &Object<'_>) -> Vec<Edit> {
    let edits = [
        (object.api_version.is_empty(), Path::of(&["apiVersion"]), API_VERSION),
        (object.kind().is_empty(), Path::of(&["kind"]), "Kustomization"),
        (!object.is_local_config(), annotations::path(annotations::LOCAL_CONFIG), "true"),
    ];
    edits.into_iter().filter(|edit| edit.0).map(|(_, path, value)| Edit::set(path, value)).collect()
}

pub struct Entry<'a> {
    pub field: Path,
    pub text: &'a str,
    /// `None` for a URL or a path outside the package.
    pub target: Option<RelPath>,
}

pub struct Kustomization<'a> {
    pub object: ObjectIx,
    pub folder: RelPath,
    pub entries: Vec<Entry<'a>>,
    /// The first field that does more than list resources.
    pub transform: Option<&'a str>,
    /// Files that its patches and generators may read.
    pub inputs: Vec<RelPath>,
}

impl<'a> Kustomization<'a> {
    fn read(ix: ObjectIx, object: &Object<'a>, folder: RelPath) -> Self {
        let mut entries = Vec::new();
        for list in LISTS {
            for (index, item) in object.node.items_at(&[list]).enumerate() {
                let text = item.text().unwrap_or_default();
                let target = if is_remote(text) { None } else { folder.resolve(text) };
                entries.push(Entry { field: Path::of(&[list]).index(index), text, target });
            }
        }
        let mut transform = (object.kind() == "Component").then_some("kind");
        let mut inputs = Vec::new();
        for (key, value) in object.node.entries() {
            let key = key.text().unwrap_or_default();
            if is_transform(key) && !value.is_empty() {
                transform.get_or_insert(key);
                collect_paths(&value.to_json(), &folder, &mut inputs);
            }
        }
        Self { object: ix, folder, entries, transform, inputs }
    }

    pub fn reaches_outside(&self) -> bool {
        self.entries.iter().any(|entry| entry.target.is_none())
    }
}

/// kustomize also takes these forms of a git address, which have no scheme.
pub fn is_remote(entry: &str) -> bool {
    entry.contains("://")
        || ["github.com/", "github.com:", "git@"].iter().any(|start| entry.starts_with(start))
}

fn collect_paths(value: &Value, folder: &RelPath, paths: &mut Vec<RelPath>) {
    match value {
        // A generator's file may be given as `key=path`.
        Value::String(text) => {
            paths.extend(text.rsplit('=').next().and_then(|path| folder.resolve(path)))
        }
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, folder, paths)),
        Value::Object(map) => map.values().for_each(|item| collect_paths(item, folder, paths)),
        _ => {}
    }
}

/// The kustomizations of a package, by folder.
pub struct Kustomizations<'a>(BTreeMap<RelPath, Kustomization<'a>>);

impl<'a> Kustomizations<'a> {
    pub fn read(package: &Package<'a>) -> Self {
        let objects = package.objects().filter(|(ix, object)| {
            has_its_file_name(object) && package.source_of(*ix).visibility == Visibility::Visible
        });
        let read = objects.filter_map(|(ix, object)| {
            Some((object.folder()?, Kustomization::read(ix, object, object.folder()?)))
        });
        Self(read.collect())
    }

    pub fn get(&self, folder: &RelPath) -> Option<&Kustomization<'a>> {
        self.0.get(folder)
    }

    pub fn root(&self) -> Option<&Kustomization<'a>> {
        self.get(&RelPath::default())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Kustomization<'a>> {
        self.0.values()
    }

    /// The entries that name nothing. Only of a folder are all the files known.
    pub fn dangling(&self, package: &Package<'_>) -> Vec<(&Kustomization<'a>, &Entry<'a>)> {
        if package.input.form != Form::Folder || self.0.is_empty() {
            return Vec::new();
        }
        let files: HashSet<_> = package.files().collect();
        let is_unread = |path: &RelPath| {
            let mut unread = package.input.links.iter().chain(&package.input.outputs);
            unread.any(|folder| path.below(folder.as_str()).is_some())
        };
        let exists = |path: &RelPath| {
            files.contains(path)
                || FILE_NAMES.iter().any(|name| files.contains(&path.child(name)))
                || is_unread(path)
        };
        let entries =
            self.iter().flat_map(|owner| owner.entries.iter().map(move |entry| (owner, entry)));
        entries
            .filter(|(_, entry)| entry.target.as_ref().is_some_and(|path| !exists(path)))
            .collect()
    }

    /// Those that no other includes.
    pub fn entry_points(&self) -> Vec<&Kustomization<'a>> {
        let named = self.iter().flat_map(|owner| {
            let listed = owner.entries.iter().filter_map(|entry| entry.target.as_ref());
            listed.chain(&owner.inputs).filter(|path| **path != owner.folder)
        });
        let named: HashSet<_> = named.collect();
        self.iter().filter(|found| !named.contains(&found.folder)).collect()
    }

    /// Those that building `folder` reads.
    pub fn built_with(&self, folder: &RelPath) -> Vec<&Kustomization<'a>> {
        self.reach([folder.clone()]).iter().filter_map(|path| self.get(path)).collect()
    }

    /// Whether building `folder` gives anything else than the listed files of the package.
    pub fn is_overlay(&self, folder: &RelPath) -> bool {
        let built = self.built_with(folder);
        built.iter().any(|found| found.transform.is_some() || found.reaches_outside())
    }

    /// The `folders`, and every file and folder that building them reads as a resource.
    pub fn reach(&self, folders: impl IntoIterator<Item = RelPath>) -> HashSet<RelPath> {
        let mut reached = HashSet::default();
        let mut pending: Vec<_> = folders.into_iter().collect();
        while let Some(path) = pending.pop() {
            if let (Some(kustomization), true) = (self.get(&path), reached.insert(path.clone())) {
                pending
                    .extend(kustomization.entries.iter().filter_map(|entry| entry.target.clone()));
                pending.extend(
                    kustomization.inputs.iter().filter(|input| self.get(input).is_some()).cloned(),
                );
            }
        }
        reached
    }
}
