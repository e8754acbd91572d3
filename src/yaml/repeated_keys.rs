//! The parser accepts a repeated key, but readers disagree on which of the two counts.

use foldhash::HashSet;

use super::{Error, Node, Tree};

pub fn find(tree: &Tree) -> Option<Error> {
    // Most mappings are so small that comparing beats hashing.
    const SMALL: usize = 12;
    let mut few = Vec::with_capacity(SMALL);
    let maps = (0..tree.spans.len() as u32).map(|id| Node { tree, id });
    for map in maps.filter(|node| node.shape().is_map()) {
        few.clear();
        let mut many = HashSet::default();
        for (key, _) in map.own_entries() {
            let Some(name) = key.text() else { continue };
            if few.contains(&name) || (few.len() == SMALL && !many.insert(name)) {
                return Some(Error::new(
                    key.range().start,
                    format!("the key {name:?} is repeated"),
                ));
            }
            if few.len() < SMALL {
                few.push(name);
            }
        }
    }
    None
}
