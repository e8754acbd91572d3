//! Finds the file that a value in kustomize's output came from: the object's own if it stands there,
//! and else the last patch that holds it.

use std::ops::Range;

use serde_json::Value;

use super::{File, OverlayFiles};
use crate::krm::{Object, Origin, Provenance, Spot};
use crate::yaml::{Node, Path, Pattern, Tree};

const INLINE_PATCHES: [&str; 4] =
    ["patches.[].patch", "patchesJson6902.[].patch", "patchesStrategicMerge.[]", "patch"];

impl Provenance for OverlayFiles {
    fn trace(&self, spot: &Spot<'_>, _: &str) -> Origin<'_> {
        let value = spot.object.node.find(spot.field).map(Node::to_json);
        let own = self.own_file(spot.object);
        let is_as_written =
            own.is_some_and(|(_, node)| node.find(spot.field).map(Node::to_json) == value);
        let changed = value.filter(|_| !is_as_written).and_then(|value| {
            // A patch with a target may give any name, so one that names the object comes first.
            [true, false]
                .into_iter()
                .find_map(|is_named| self.change(&Search { spot, value: &value, is_named }))
        });
        changed.unwrap_or_else(|| match (own, self.changes.last()) {
            (Some((file, node)), _) => file.at(Some(spot.range_in(node))),
            (None, Some(kustomization)) => kustomization.at(None),
            (None, None) => Origin { label: "", text: "", range: None },
        })
    }
}

impl OverlayFiles {
    /// A prefix, a suffix or a namespace may have been added since.
    fn own_file(&self, built: &Object<'_>) -> Option<(&File, Node<'_>)> {
        let all = self.resources.iter().flat_map(|file| file.roots().map(move |node| (file, node)));
        let of_kind: Vec<_> =
            all.filter(|(_, node)| node.text_at(&["kind"]) == Some(built.kind())).collect();
        let likeness = |(_, node): &&(&File, Node<'_>)| {
            let written = Object::detached(*node);
            (written.name.len(), written.namespace == built.namespace)
        };
        let named = of_kind.iter().filter(|(_, node)| may_be_named(*node, built));
        let only = of_kind.first().filter(|_| of_kind.len() == 1);
        named.max_by_key(likeness).or(only).copied()
    }

    fn change(&self, search: &Search<'_>) -> Option<Origin<'_>> {
        self.changes.iter().rev().find_map(|file| {
            let in_root = |root| {
                search
                    .in_patch(root)
                    .or_else(|| search.in_text(root))
                    .or_else(|| search.in_renaming(root))
            };
            Some(file.at(Some(file.roots().find_map(in_root)?)))
        })
    }
}

fn may_be_named(written: Node<'_>, built: &Object<'_>) -> bool {
    written.text_at(&["metadata", "name"]).is_some_and(|name| built.name.contains(name))
}

struct Search<'s> {
    spot: &'s Spot<'s>,
    value: &'s Value,
    is_named: bool,
}

impl Search<'_> {
    fn in_patch(&self, patch: Node<'_>) -> Option<Range<usize>> {
        if patch.is_seq() {
            return patch.items().find_map(|operation| self.in_operation(operation));
        }
        let is_for_it = !self.is_named
            || (patch.text_at(&["kind"]) == Some(self.spot.object.kind())
                && may_be_named(patch, self.spot.object));
        (is_for_it && patch.find(self.spot.field)?.to_json() == *self.value)
            .then(|| self.spot.range_in(patch))
    }

    /// One step of a JSON patch.
    fn in_operation(&self, operation: Node<'_>) -> Option<Range<usize>> {
        let (path, value) = (operation.text_at(&["path"])?, operation.get("value")?);
        let pointer = self.spot.field.to_pointer();
        let rest = match path.strip_suffix('-') {
            Some(list) => {
                pointer.strip_prefix(list)?.trim_start_matches(|c: char| c.is_ascii_digit())
            }
            None => pointer.strip_prefix(path)?,
        };
        (value.to_json().pointer(rest)? == self.value)
            .then(|| operation.locate(&Path::of(&["value"])))
    }

    fn in_text(&self, kustomization: Node<'_>) -> Option<Range<usize>> {
        let mut texts =
            INLINE_PATCHES.iter().flat_map(|pattern| Pattern(pattern).find(kustomization));
        texts.find_map(|(_, text)| {
            let tree = Tree::parse(text.as_str()?.to_owned()).ok()?;
            text.locate_text(tree.documents().find_map(|patch| self.in_patch(patch.root()))?)
        })
    }

    fn in_renaming(&self, kustomization: Node<'_>) -> Option<Range<usize>> {
        let keys: &[_] = match &*self.spot.field.to_pointer() {
            "/metadata/name" => &["namePrefix", "nameSuffix"],
            "/metadata/namespace" => &["namespace"],
            _ => return None,
        };
        let is_in_value = |node: &Node<'_>| {
            node.text().zip(self.value.as_str()).is_some_and(|(part, whole)| whole.contains(part))
        };
        keys.iter().filter_map(|key| kustomization.get(key)).find(is_in_value).map(Node::range)
    }
}
