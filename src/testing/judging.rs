//! The verdicts on manifests one by one, so that none has to be kept, and their totals so far.

use super::manifests::{Judged, Manifests};
use super::totals::Totals;
use crate::change::effect::Gap;
use crate::engine::Obstacle;
use crate::krm::Object;

pub struct Judging<'m, 'a> {
    pub manifests: &'m Manifests<'a>,
    /// The constraints that Gatekeeper would not take.
    pub refused: Vec<(&'a Object<'a>, Obstacle)>,
    /// What could not be read of a live policy.
    pub gaps: &'m [Gap],
    pub totals: Totals<'a>,
    rest: Box<dyn Iterator<Item = Judged<'a>> + 'm>,
}

impl<'m, 'a> Judging<'m, 'a> {
    pub fn new(manifests: &'m Manifests<'a>, gaps: &'m [Gap]) -> Self {
        let refused = manifests.refused();
        let constraints: Vec<_> = refused.iter().map(|(constraint, _)| *constraint).collect();
        let totals = Totals::new(manifests, &constraints, !gaps.is_empty());
        Self { manifests, refused, gaps, totals, rest: Box::new(manifests.judge().flatten()) }
    }

    /// Also of the objects that no one stayed to hear of.
    pub fn finish(mut self) -> Totals<'a> {
        self.by_ref().for_each(drop);
        self.totals
    }
}

impl<'a> Iterator for Judging<'_, 'a> {
    type Item = Judged<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rest.next().inspect(|judged| self.totals.add(judged))
    }
}
