//! Counts changed verdicts by constraint and workload, in room that does not grow with the cluster.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::change::effect::{Direction, Shift};
use crate::forecast::Shifts;
use crate::live::LiveId;

/// For each constraint. The objects of further workloads are only counted.
const MOST_WORKLOADS: usize = 20;

/// By the place of their package.
#[derive(Default)]
pub struct Tallies(pub(super) BTreeMap<usize, Tally>);

impl Shifts for Tallies {
    fn add(&mut self, at: usize, _: Option<&str>, shift: Shift) {
        self.0.entry(at).or_default().add(shift);
    }
}

impl Tallies {
    pub(super) fn objects(&self, direction: Direction) -> usize {
        self.0.values().filter_map(|it| it.objects.get(&direction)).map(|(count, _)| count).sum()
    }
}

#[derive(Default)]
pub(super) struct Tally {
    pub(super) constraints: BTreeMap<(Direction, LiveId), Group>,
    /// How many objects have moved each way, and the last of them.
    objects: BTreeMap<Direction, (usize, (LiveId, Option<String>))>,
}

#[derive(Default)]
pub(super) struct Group {
    pub objects: usize,
    /// Each with its file, if it has one: how many objects it has, and the messages for the first.
    pub workloads: IndexMap<(LiveId, Option<String>), (usize, Vec<String>)>,
}

impl Tally {
    /// The shifts of one object come together.
    fn add(&mut self, shift: Shift) {
        let group = self.constraints.entry((shift.direction, shift.policy)).or_default();
        let (workload, object) = ((shift.workload, shift.file.clone()), (shift.object, shift.file));
        group.objects += 1;
        if group.workloads.len() < MOST_WORKLOADS || group.workloads.contains_key(&workload) {
            group.workloads.entry(workload).or_insert((0, shift.messages)).0 += 1;
        }
        let count = match self.objects.get(&shift.direction) {
            Some((count, last)) => count + usize::from(*last != object),
            None => 1,
        };
        self.objects.insert(shift.direction, (count, object));
    }
}
