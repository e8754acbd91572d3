//! Remembers what constraints have said of recent Pods, for their replicas.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::review::Review;
use super::surroundings::Surroundings;
use crate::engine::obstacle::Obstacle;
use crate::engine::particulars;
use crate::engine::rego::evaluate::Answer;
use crate::krm::GroupKind;

/// A list has the replicas of a workload side by side, so a few hundred are enough.
const MOST_WORKLOADS: usize = 256;
/// Of one likeness, and of one workload's messages.
const MOST_BYTES: usize = 64 << 10;
const POD: GroupKind<'static> = GroupKind::new("", "Pod");

#[derive(Default)]
pub struct Replicas(Mutex<HashMap<Vec<u8>, Arc<Answers>>>);

/// What holds for all the replicas of one workload.
#[derive(Default)]
pub struct Answers(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    /// By the place of the constraint.
    answers: HashMap<usize, Answer>,
    bytes: usize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Replicas {
    /// `None` for what has no replicas.
    pub fn of(&self, review: &Review, surroundings: &Surroundings<'_>) -> Option<Arc<Answers>> {
        review.subjects().next().filter(|it| it.gvk().group_kind() == POD)?;
        let mut likeness = review.likeness();
        likeness.extend(surroundings.number.to_le_bytes());
        if likeness.len() > MOST_BYTES {
            return None;
        }
        let mut recent = locked(&self.0);
        if recent.len() == MOST_WORKLOADS && !recent.contains_key(&likeness) {
            recent.clear();
        }
        Some(recent.entry(likeness).or_default().clone())
    }
}

impl Answers {
    pub fn get_or(
        &self,
        constraint: usize,
        evaluate: impl FnOnce() -> Result<Answer, Obstacle>,
    ) -> Result<Answer, Obstacle> {
        if let Some(known) = locked(&self.0).answers.get(&constraint) {
            return Ok(known.clone());
        }
        let (result, is_particular) = particulars::watched(evaluate);
        if let (Ok(answer), false) = (&result, is_particular) {
            let remembered = &mut *locked(&self.0);
            remembered.bytes += answer.bytes();
            if remembered.bytes <= MOST_BYTES {
                remembered.answers.insert(constraint, answer.clone());
            }
        }
        result
    }
}
