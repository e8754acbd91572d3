//! Finds the keys on whose value readers disagree because of where a `<<` stands.

use super::{Node, Path, Trail};

impl<'t> Node<'t> {
    /// Each key that a later `<<` gives another value: its path, its own value and that other.
    pub fn overridden_by_merges(self) -> Vec<(Path, Self, Self)> {
        let mut found = Vec::new();
        if self.tree.has_merges {
            self.find_overridden(&Trail::Start(&[]), &mut found);
        }
        found
    }

    fn find_overridden(self, at: &Trail<'_>, found: &mut Vec<(Path, Self, Self)>) {
        for (index, item) in self.items().enumerate() {
            item.find_overridden(&at.index(index), found);
        }
        let map = self.resolve();
        let mut merged = if map.span().merges { map.merged_maps() } else { Vec::new() };
        for (key, value) in map.own_entries() {
            if key.is_merge_key() {
                merged.clear();
                continue;
            }
            let name = key.text().unwrap_or_default();
            match merged.iter().find_map(|merged| merged.get(name)) {
                Some(other) if other.to_json() != value.to_json() => {
                    found.push((at.key(name).to_path(), value, other));
                }
                _ => value.find_overridden(&at.key(name), found),
            }
        }
    }
}
