//! How long code may run, so that a runaway policy does not cost its whole time for each object.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::engine::obstacle::Obstacle;

/// Gatekeeper's webhook has as long for a whole request.
const FULL_TIME: Duration = Duration::from_secs(3);
/// Still hundreds of times what an ordinary object takes.
const SHORT_TIME: Duration = Duration::from_millis(100);
/// A constraint that has lost this much is not tried on the objects that remain.
const MOST_LOST: Duration = Duration::from_secs(8);

/// The time that has gone into evaluations that ran away.
#[derive(Default)]
pub struct LostTime(AtomicU64);

impl LostTime {
    fn get(&self) -> Duration {
        Duration::from_micros(self.0.load(Relaxed))
    }

    fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_micros() as u64, Relaxed);
    }
}

/// Gives `evaluate` its time, which is short once the template has lost one whole allowance.
pub fn within_patience<T>(
    template: &LostTime,
    constraint: &LostTime,
    evaluate: impl FnOnce(Duration) -> Result<T, Obstacle>,
) -> Result<T, Obstacle> {
    if constraint.get() >= MOST_LOST {
        return Err(Obstacle::Runaway("time on other objects, and was not tried on this one"));
    }
    let start = Instant::now();
    let result = evaluate(if template.get() < FULL_TIME { FULL_TIME } else { SHORT_TIME });
    // An object that is refused at once, for a huge number say, is no reason to pass over others.
    if matches!(result, Err(Obstacle::Runaway(_))) && start.elapsed() > SHORT_TIME / 100 {
        [template, constraint].iter().for_each(|lost| lost.add(start.elapsed()));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_ran_away_gets_less_time_and_then_none() {
        let (template, one, other) = Default::default();
        let time = |constraint| within_patience(&template, constraint, Ok);
        assert_eq!(time(&one), Ok(FULL_TIME));
        let slow = |_| {
            std::thread::sleep(SHORT_TIME / 50);
            Err::<(), _>(Obstacle::Runaway("time"))
        };
        assert!(within_patience(&template, &one, slow).is_err());
        assert!(one.get() >= SHORT_TIME / 50 && template.get() >= SHORT_TIME / 50);
        template.add(FULL_TIME);
        one.add(MOST_LOST);
        assert_eq!(time(&other), Ok(SHORT_TIME));
        assert!(matches!(time(&one), Err(Obstacle::Runaway(_))));
    }
}
