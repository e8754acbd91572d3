//! The packages that follow an upstream, and whether their objects have left them for the stages.

use std::collections::BTreeSet;

use super::{Layout, Record};
use crate::graph::{self, Graph, Role};
use crate::krm::{ObjectIx, RelPath, kptfile};

pub struct Followed<'a> {
    pub kptfile: ObjectIx,
    pub folder: RelPath,
    /// As its lock says now.
    pub commit: &'a str,
    pub state: SplitState,
}

#[derive(PartialEq, Eq)]
pub enum SplitState {
    /// Its objects are about to move for the first time.
    Splitting,
    /// They moved at this commit.
    SplitAt(String),
    /// They moved, and no one noted when.
    Unrecorded,
}

/// Only those that the split concerns.
pub fn followed<'a>(graph: &Graph<'a>, layout: &Layout) -> Vec<Followed<'a>> {
    let kptfiles = graph.with_role(Role::Kptfile).filter(|(ix, object)| {
        graph.stages.holding(object).is_none() && graph.rendered_apart(*ix).is_none()
    });
    let locked: Vec<_> = kptfiles
        .filter_map(|(ix, object)| Some((ix, object.folder()?, kptfile::locked_commit(object)?)))
        .collect();
    if locked.is_empty() {
        return Vec::new();
    }
    let folders = |objects: &mut dyn Iterator<Item = ObjectIx>| -> BTreeSet<_> {
        let files = objects.filter_map(|ix| graph.package[ix].file.as_ref());
        files
            .flat_map(|file| {
                graph
                    .stages
                    .of_path(file)
                    .1
                    .ancestors()
                    .chain([RelPath::default()])
                    .collect::<Vec<_>>()
            })
            .collect()
    };
    let is_split = graph::is_split(graph.package, &RelPath::default());
    let staged = folders(
        &mut graph
            .deployed()
            .filter(|(_, object)| is_split && graph.stages.holding(object).is_some())
            .map(|(ix, _)| ix),
    );
    let moving = folders(&mut layout.moves.keys().copied());
    let mut record = Record::read(graph.package).unwrap_or_default();
    let followed = locked.into_iter().filter_map(|(kptfile, folder, commit)| {
        let state = match record.commits.remove(&folder) {
            Some(recorded) => SplitState::SplitAt(recorded),
            None if staged.contains(&folder) => SplitState::Unrecorded,
            None if moving.contains(&folder) => SplitState::Splitting,
            None => return None,
        };
        Some(Followed { kptfile, folder, commit, state })
    });
    followed.collect()
}
