//! `graph.reachable` and `graph.reachable_paths`.

use std::collections::BTreeSet;

use super::given::{Function, Given, Outcome, ok};
use crate::engine::rego::value::{ITEM_BYTES, Value};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "graph.reachable" => |given| {
            let graph = given.object(0)?;
            let (mut open, mut reached) = (given.items(1)?.to_vec(), BTreeSet::new());
            while let Some(node) = open.pop() {
                given.budget.work(node.weight())?;
                if let Some(edges) = graph.get(&node).filter(|_| reached.insert(node.clone())) {
                    open.extend_from_slice(edges.items().unwrap_or_default());
                    given.afford(open.len(), ITEM_BYTES)?;
                }
            }
            ok(reached)
        },
        "graph.reachable_paths" => |given| {
            let mut search =
                Paths { given, graph: given.object(0)?, found: BTreeSet::new(), items: 0 };
            for node in given.items(1)? {
                match search.graph.get(node).map(|edges| edges.items().unwrap_or_default()) {
                    None => {}
                    Some([]) => search.note(&[node])?,
                    Some(edges) => edges.iter().try_for_each(|next| {
                        search.follow(next, &mut vec![node], &mut BTreeSet::from([node]))
                    })?,
                }
            }
            ok(search.found)
        },
        _ => return None,
    })
}

struct Paths<'p> {
    given: &'p Given<'p>,
    graph: &'p Value,
    found: BTreeSet<Value>,
    items: usize,
}

impl<'p> Paths<'p> {
    fn note(&mut self, path: &[&Value]) -> Outcome<()> {
        let noted = Value::array(path.iter().copied().cloned());
        self.given.budget.work(noted.weight())?;
        self.items += if self.found.insert(noted) { path.len() + 3 } else { 0 };
        self.given.afford(self.items, ITEM_BYTES)
    }

    /// As in OPA, a node that one branch has left ends the paths of the branches after it.
    fn follow(
        &mut self,
        node: &'p Value,
        path: &mut Vec<&'p Value>,
        left: &mut BTreeSet<&'p Value>,
    ) -> Outcome<()> {
        self.given.budget.descend()?;
        let Some(edges) = self.graph.get(node) else { return self.note(path) };
        let edges = edges.items().unwrap_or_default();
        path.push(node);
        if edges.is_empty() {
            self.note(path)?;
        }
        let mut repeated = Vec::new();
        for next in edges {
            if left.contains(next) {
                // OPA notes it once more for each such edge.
                repeated.extend(path.iter());
                self.note(&repeated)?;
            } else {
                left.insert(node);
                self.follow(next, path, left)?;
            }
        }
        path.pop();
        Ok(())
    }
}
