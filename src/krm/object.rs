//! One mapping of the input, seen as a Kubernetes object.

use super::{GroupKind, RelPath, annotations};
use crate::yaml::{Node, Path};

/// An object's place in its [`Package`](super::Package).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectIx(pub(super) usize);

impl ObjectIx {
    pub fn index(self) -> usize {
        self.0
    }
}

/// Where an object is written.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub source: usize,
    pub document: usize,
    /// Its index under `items`, if the document is a list.
    pub item: Option<usize>,
}

impl Address {
    pub(super) fn path(self) -> Path {
        self.item.map_or_else(Path::default, |item| Path::of(&["items"]).index(item))
    }
}

/// A field that is missing reads as the empty string.
pub struct Object<'a> {
    pub node: Node<'a>,
    pub address: Address,
    pub api_version: &'a str,
    pub group_kind: GroupKind<'a>,
    pub name: &'a str,
    pub namespace: &'a str,
    /// Relative to the root package.
    pub file: Option<RelPath>,
    pub annotations: Option<Node<'a>>,
    /// A bit for the length of each annotation's key. Rules mostly ask for one that is not there,
    /// and this says so without a visit to the tree.
    annotation_lengths: u64,
}

fn length_bit(key: &str) -> u64 {
    1 << (key.len() % 64)
}

impl<'a> Object<'a> {
    pub(super) fn new(node: Node<'a>, address: Address, file: Option<RelPath>) -> Self {
        let text = |map: Option<Node<'a>>, key| {
            map.and_then(|map| map.text_at(&[key])).unwrap_or_default()
        };
        let (api_version, metadata) = (text(Some(node), "apiVersion"), node.get("metadata"));
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let annotations = metadata.and_then(|metadata| metadata.get("annotations"));
        let keys =
            annotations.into_iter().flat_map(Node::entries).filter_map(|(key, _)| key.text());
        Self {
            node,
            address,
            api_version,
            group_kind: GroupKind { group, kind: text(Some(node), "kind") },
            name: text(metadata, "name"),
            namespace: text(metadata, "namespace"),
            file,
            annotations,
            annotation_lengths: keys.fold(0, |lengths, key| lengths | length_bit(key)),
        }
    }

    /// One that is in no package, as when it comes from a cluster.
    pub fn detached(node: Node<'a>) -> Self {
        Self::new(node, Address { source: 0, document: 0, item: None }, None)
    }

    pub fn group(&self) -> &'a str {
        self.group_kind.group
    }

    pub fn kind(&self) -> &'a str {
        self.group_kind.kind
    }

    pub fn version(&self) -> &'a str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it has all that the API server needs to know it by.
    pub fn is_complete(&self) -> bool {
        !self.api_version.is_empty() && !self.kind().is_empty() && !self.name.is_empty()
    }

    /// Whether it has enough of that to have been meant for one.
    pub fn is_nearly_complete(&self) -> bool {
        [self.api_version, self.kind(), self.name].iter().filter(|part| !part.is_empty()).count()
            >= 2
    }

    pub fn annotation_node(&self, key: &str) -> Option<Node<'a>> {
        self.annotations.filter(|_| self.annotation_lengths & length_bit(key) != 0)?.get(key)
    }

    /// A null annotation reads as the empty string, as the API server stores it.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        let node = self.annotation_node(key)?;
        if node.is_null() { Some("") } else { node.text() }
    }

    pub fn label(&self, key: &str) -> Option<&'a str> {
        self.node.text_at(&["metadata", "labels", key])
    }

    pub fn is_local_config(&self) -> bool {
        self.annotation(annotations::LOCAL_CONFIG).is_some_and(|value| value != "false")
    }

    /// A name for a file that holds only this object.
    pub(super) fn own_file_name(&self) -> RelPath {
        let parts = [self.kind(), self.namespace, self.name];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        RelPath::default().named_after(&parts.join("-"), "yaml")
    }

    /// The folder of its file.
    pub fn folder(&self) -> Option<RelPath> {
        self.file.as_ref().map(RelPath::parent)
    }
}
