//! Orders and cycles of the dependency graph. Nothing here recurses, so long chains are safe.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use petgraph::graph::{DiGraph, NodeIndex};

use super::Graph;
use crate::krm::ObjectIx;

impl Graph<'_> {
    /// Groups of objects that all reach each other, each group after those that it needs.
    fn components(&self) -> Vec<Vec<ObjectIx>> {
        let mut graph = DiGraph::<ObjectIx, ()>::new();
        for (ix, _) in self.package.objects() {
            graph.add_node(ix);
        }
        for (ix, _) in self.deployed() {
            for need in self.all_needs(ix) {
                graph.add_edge(NodeIndex::new(ix.index()), NodeIndex::new(need.index()), ());
            }
        }
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
        components.map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect()
    }

    /// The deployed objects, each after all that it needs as far as cycles allow.
    pub fn in_order(&self) -> Vec<ObjectIx> {
        let mut depths = vec![0_usize; self.package.len()];
        for ix in self.components().into_iter().flatten() {
            depths[ix.index()] =
                self.all_needs(ix).map(|need| depths[need.index()] + 1).max().unwrap_or(0);
        }
        let mut objects: Vec<_> = self.deployed().map(|(ix, _)| ix).collect();
        objects.sort_by_cached_key(|&ix| (depths[ix.index()], self.id(ix)));
        objects
    }

    /// One shortest cycle for each tangle, as the path from an object back to itself.
    pub fn cycles(&self) -> Vec<Vec<ObjectIx>> {
        // Templates, Namespaces and CRDs need nothing unless they say so.
        let can_close =
            |(ix, _)| self.needs(ix).len() > usize::from(self.template_of(ix).is_some());
        if !self.deployed().any(can_close) {
            return Vec::new();
        }
        self.components().iter().filter_map(|members| self.shortest_cycle(members)).collect()
    }

    fn shortest_cycle(&self, members: &[ObjectIx]) -> Option<Vec<ObjectIx>> {
        let start = members.iter().copied().min_by_key(|&ix| self.id(ix))?;
        let members: HashSet<_> = members.iter().collect();
        let mut came_from = HashMap::default();
        let mut pending = VecDeque::from([start]);
        while let Some(ix) = pending.pop_front() {
            for need in self.all_needs(ix).filter(|need| members.contains(need)) {
                if need == start {
                    let mut path: Vec<_> =
                        std::iter::successors(Some(ix), |ix| came_from.get(ix).copied()).collect();
                    path.reverse();
                    path.push(start);
                    return Some(path);
                }
                came_from.entry(need).or_insert_with(|| {
                    pending.push_back(need);
                    ix
                });
            }
        }
        None
    }
}
