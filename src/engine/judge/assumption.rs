//! What a verdict has to assume of the cluster. It stands only if every assumption gives the same.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::judgement::Judgement;
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper;
use crate::gatekeeper::versions::{Behaviour, Feature, Versions};
use crate::krm::complete::Draw;
use crate::krm::{Object, ObjectId};

/// It notes what it is asked, so that an object is judged again only where that could matter.
#[derive(Clone)]
pub struct Assumption {
    behaviour: Behaviour,
    asked: Rc<RefCell<IndexSet<Feature>>>,
    draw: Rc<Draw>,
}

impl Assumption {
    pub fn new(behaviour: Behaviour) -> Self {
        Self { behaviour, asked: Rc::default(), draw: Rc::default() }
    }

    pub fn draw(&self) -> &Draw {
        &self.draw
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.asked.borrow_mut().insert(feature);
        self.behaviour.has(feature)
    }

    /// The first thing that was asked and that `other` would answer differently.
    fn differs_from(&self, other: Behaviour) -> Option<Feature> {
        self.asked.borrow().iter().copied().find(|it| self.behaviour.has(*it) != other.has(*it))
    }
}

/// What `judge` says on every version, and with either stand-in for what only the cluster can say.
/// A policy on which they disagree is unjudged.
pub(super) fn agreed<'a>(
    versions: Versions,
    venue: Venue,
    judge: impl Fn(&Assumption) -> Judgement<'a>,
) -> Judgement<'a> {
    let judge = |assumption: &Assumption| {
        let mut judgement = judge(assumption);
        if let Some((draw, what)) = assumption.draw.other() {
            let other = judge(&Assumption { draw: draw.into(), ..assumption.clone() });
            let doubt = Obstacle::Unsupported(format!("its verdict depends on {what}"));
            keep_what_agrees(&mut judgement, other, venue, &doubt);
        }
        judgement
    };
    let mut so_far: Option<(Assumption, Judgement<'a>)> = None;
    for behaviour in versions.each() {
        let assumption = Assumption::new(behaviour);
        let Some((last, agreed)) = &mut so_far else {
            so_far = Some((assumption.clone(), judge(&assumption)));
            continue;
        };
        if let Some(feature) = last.differs_from(behaviour) {
            let doubt = Obstacle::Version(feature);
            keep_what_agrees(agreed, judge(&assumption), venue, &doubt);
            *last = assumption;
        }
    }
    so_far.map(|(_, agreed)| agreed).unwrap_or_default()
}

fn keep_what_agrees<'a>(
    agreed: &mut Judgement<'a>,
    other: Judgement<'a>,
    venue: Venue,
    doubt: &Obstacle,
) {
    let obstacle = |judgement: &Judgement<'a>, id: ObjectId<'_>| {
        let mut all = judgement.unjudged.iter();
        all.find(|(policy, _)| gatekeeper::identity(policy) == id).map(|(_, why)| why.clone())
    };
    let said = |judgement: &Judgement<'a>, id: ObjectId<'_>| {
        let all = judgement.violations.iter();
        let own = all.filter(|each| gatekeeper::identity(each.constraint) == id);
        // A suite counts the messages and reads them. Elsewhere, they may quote what was assumed.
        let mut said: Vec<_> = own
            .map(|it| (it.action, (venue == Venue::Suite).then(|| it.message.clone())))
            .collect();
        if venue != Venue::Suite {
            said.dedup();
        }
        said
    };
    let named = [&*agreed, &other].into_iter().flat_map(|judgement| {
        let violated = judgement.violations.iter().map(|each| each.constraint);
        violated.chain(judgement.unjudged.iter().map(|(policy, _)| *policy))
    });
    let named: IndexMap<_, &'a Object<'a>> =
        named.map(|it| (gatekeeper::identity(it), it)).collect();
    for (id, policy) in named {
        match (obstacle(agreed, id), obstacle(&other, id)) {
            (Some(Obstacle::Version(_)), _) => continue,
            // One version's refusal of a template is no refusal by all.
            (Some(own), Some(others)) if own == others || !matches!(own, Obstacle::Unusable(_)) => {
                continue;
            }
            (None, None) if said(agreed, id) == said(&other, id) => continue,
            _ => {}
        }
        agreed.violations.retain(|each| gatekeeper::identity(each.constraint) != id);
        agreed.unjudged.retain(|(each, _)| gatekeeper::identity(each) != id);
        agreed.trace.withdraw(policy, doubt);
        agreed.unjudged.push((policy, doubt.clone()));
    }
    agreed.is_exempt &= other.is_exempt && agreed.unjudged.is_empty();
}
