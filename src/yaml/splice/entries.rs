//! Decides what happens to each entry of a mapping, including those that `<<` brings in.

use foldhash::HashSet;
use foldhash::fast::FixedState;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Addition, Child, Slot, Splicer};
use crate::yaml::patch::ChildEdit;
use crate::yaml::path::Segment;
use crate::yaml::{Error, Fragment, Node, Patch};

impl<'t> Splicer<'t> {
    pub(super) fn edit_entries<'p>(
        &mut self,
        map: Node<'t>,
        slot: &Slot,
        patch: &'p Patch,
    ) -> Result<(Vec<Child<'t>>, Vec<Addition<'p>>), Error> {
        let mut pending: IndexMap<&str, Option<&ChildEdit>, FixedState> = (patch.children.iter())
            .filter_map(|(segment, change)| match segment {
                Segment::Key(key) => Some((key.as_ref(), Some(change))),
                Segment::Index(_) => None,
            })
            .collect();
        let mut children = Vec::with_capacity(map.own_entries().count());
        let mut gone = HashSet::default();
        for (key, value) in map.own_entries() {
            let is_merge = key.is_merge_key();
            let name = key.text().filter(|_| !is_merge).unwrap_or_default();
            let change = pending.get_mut(name).filter(|_| !is_merge);
            let child = match change {
                // A key without a colon has nowhere to put a value, so it is added anew.
                Some(_) if !value.span().introduced => {
                    Child { head: key, value, removed: true, keep_comments: true }
                }
                change => self.edit_child((key, value), slot, change.and_then(Option::take))?,
            };
            if child.removed {
                gone.insert(name);
            }
            children.push(child);
        }
        let mut additions = Vec::new();
        for (name, change) in pending.into_iter().filter_map(|(name, change)| Some((name, change?)))
        {
            let needs_old = map.span().merges || gone.contains(name);
            let old = if needs_old { map.get(name).map(Node::to_json) } else { None };
            let new = match change {
                ChildEdit::Set(fragment) => Some(fragment.clone()),
                _ => (change.apply(old))
                    .map_err(|_| {
                        Error::new(map.range().start, format!("{name:?} has the wrong type"))
                    })?
                    .map(Fragment::Value),
            };
            match new {
                Some(new) => additions.push((Some(name), new)),
                None => drop(gone.insert(name)),
            }
        }
        if map.span().merges {
            self.hide_merged(map, &mut children, slot, &gone);
        }
        Ok((children, additions))
    }

    /// A removed key must not show through from `<<`.
    fn hide_merged(
        &mut self,
        map: Node<'t>,
        children: &mut [Child<'t>],
        slot: &Slot,
        gone: &HashSet<&str>,
    ) {
        let Some(merge) = children.iter_mut().find(|child| child.head.is_merge_key()) else {
            return;
        };
        let mut rest = serde_json::Map::new();
        let mut hides = false;
        for (key, value) in map.merged_maps().into_iter().flat_map(Node::entries) {
            if key.text().is_some_and(|name| gone.contains(name)) {
                hides = true;
            } else {
                rest.entry(key.key_name()).or_insert_with(|| value.to_json());
            }
        }
        let own: Vec<_> = map.own_entries().filter_map(|(key, _)| key.text()).collect();
        if rest.is_empty() && (hides || own.iter().any(|name| gone.contains(name))) {
            merge.removed = true;
        } else if hides {
            self.replace(merge.value, slot, &Value::Object(rest).into());
        }
    }
}
