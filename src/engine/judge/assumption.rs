//! What a verdict has to assume of the cluster. It stands only if every assumption gives the same.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::judgement::Judgement;
use super::venue::Venue;
use crate::engine::obstacle::Obstacle;
use crate::engine::particulars;
use crate::gatekeeper;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::versions::{Behaviour, Feature, Versions};
use crate::krm::complete::Draw;
use crate::krm::{Object, ObjectId};
use crate::secrets::Message;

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
        // What is remembered for replicas is shared by all versions.
        particulars::note();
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

/// What one judgement has of one policy.
#[derive(Default)]
struct Said {
    obstacle: Option<Obstacle>,
    violations: Vec<(Action, Option<Message>)>,
}

impl Said {
    fn agrees_with(&self, other: &Self) -> bool {
        match (&self.obstacle, &other.obstacle) {
            (Some(Obstacle::Version(_)), _) => true,
            // One version's refusal of a template is no refusal by all.
            (Some(own), Some(others)) => own == others || !matches!(own, Obstacle::Unusable(_)),
            (None, None) => self.violations == other.violations,
            _ => false,
        }
    }
}

fn keep_what_agrees<'a>(
    agreed: &mut Judgement<'a>,
    other: Judgement<'a>,
    venue: Venue,
    doubt: &Obstacle,
) {
    let mut named = IndexMap::<ObjectId<'a>, (&'a Object<'a>, [Said; 2])>::new();
    for (side, judgement) in [&*agreed, &other].into_iter().enumerate() {
        for each in &judgement.violations {
            let entry = named.entry(gatekeeper::identity(each.constraint));
            let said = &mut entry.or_insert((each.constraint, Default::default())).1[side];
            // A suite counts the messages and reads them. Elsewhere, they may quote what was assumed.
            let violation = (each.action, (venue == Venue::Suite).then(|| each.message.clone()));
            if venue == Venue::Suite || said.violations.last() != Some(&violation) {
                said.violations.push(violation);
            }
        }
        for (policy, why) in &judgement.unjudged {
            let entry = named.entry(gatekeeper::identity(policy));
            let said = &mut entry.or_insert((policy, Default::default())).1[side];
            said.obstacle.get_or_insert_with(|| why.clone());
        }
    }
    named.retain(|_, (_, [own, others])| !own.agrees_with(others));
    agreed.violations.retain(|each| !named.contains_key(&gatekeeper::identity(each.constraint)));
    agreed.unjudged.retain(|(each, _)| !named.contains_key(&gatekeeper::identity(each)));
    for (policy, _) in named.into_values() {
        agreed.trace.withdraw(policy, doubt);
        agreed.unjudged.push((policy, doubt.clone()));
    }
    agreed.is_exempt &= other.is_exempt && agreed.unjudged.is_empty();
}
