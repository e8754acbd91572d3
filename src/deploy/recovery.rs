//! After a failure or a signal: takes the same steps as the run did, towards whichever whole policy
//! can still be reached. Where neither can, the copies stay and enforce.

use std::time::Duration;

use super::Failure;
use super::execute::Execution;
use crate::change::{Goal, Snapshot, Standing, trial};
use crate::cluster::Event;
use crate::gatekeeper::Class;

/// What each way may take beyond the timeout.
const RECOVERY_TIME: Duration = Duration::from_secs(45);

impl Execution<'_> {
    /// `origin` is what the run found. With `sheds_templates`, a template that it created goes too.
    /// Gives the failure to report.
    pub async fn recover(
        &mut self,
        failure: Failure,
        origin: &Snapshot,
        sheds_templates: bool,
    ) -> Failure {
        let (session, time_left) = (self.session, self.session.time_left());
        let has_broken = self.history.has_broken;
        if !self.history.written.iter().any(|id| id.class().is_gatekeepers()) {
            return if self.is_contested() { Failure::Contested(failure.into()) } else { failure };
        }
        session.tell(Event::Step(&"end the change in a state that enforces"));
        session.allow(RECOVERY_TIME);
        let is_seen = self.observe().await.is_ok();
        let is_contested = self.is_contested();
        let mut undoing = self.goal.undoing(origin, &self.history.written);
        let created = self.history.written.iter().filter(|id| origin.get(id).is_none());
        undoing
            .removals
            .extend(created.filter(|id| sheds_templates && id.class() == Class::Template).cloned());

        let left = match () {
            () if !is_seen => None,
            // What this run has added may be what the other relies on.
            () if !has_broken && is_contested => {
                self.go_back(self.goal.ending_its_trial()).await.then_some("the trial is withdrawn")
            }
            () if !has_broken => self.go_back(undoing).await.then_some(AS_FOUND),
            () => self.finish_or_undo(&failure, origin, undoing).await,
        };
        match left {
            Some(policy) => session.tell(Event::Left(policy)),
            None => self.tell_what_stays(),
        }
        match failure {
            Failure::Interrupted => failure,
            _ if !has_broken && is_contested && left.is_some() => {
                session.allow(time_left);
                Failure::Contested(failure.into())
            }
            _ if !has_broken && self.history.has_tried => Failure::Trial(failure.into()),
            _ => failure,
        }
    }

    fn is_contested(&self) -> bool {
        self.has_rival() || !self.history.taken.is_empty()
    }

    async fn finish_or_undo(
        &mut self,
        failure: &Failure,
        origin: &Snapshot,
        undoing: Goal,
    ) -> Option<&'static str> {
        let now = Standing::new(&self.live, &self.goal);
        let is_overruled = |id| self.goal.objects.contains_key(id) && !now.is_met(id);
        // Gatekeeper would say the same again.
        if !matches!(failure, Failure::Refused(_)) && !self.history.taken.iter().any(is_overruled) {
            if self.converge().await.is_ok() {
                return Some("the new policy is in force");
            }
            self.session.allow(RECOVERY_TIME);
            self.observe().await.ok()?;
            if Standing::new(&self.live, &self.goal).is_switched() {
                return None;
            }
        }
        // What a killed run has left is no whole policy without that run's copies.
        let was_whole = self.goal.ended_runs.is_empty()
            && !origin
                .iter()
                .any(|(id, object)| self.goal.concerns(id) && trial::is_paused(object));
        (was_whole && !self.has_rival() && self.go_back(undoing).await).then_some(AS_FOUND)
    }

    async fn go_back(&mut self, goal: Goal) -> bool {
        (self.goal, self.is_undoing) = (goal, true);
        self.live.denials.clear();
        self.converge().await.is_ok()
    }

    fn tell_what_stays(&self) {
        let own = self.live.iter().filter(|(id, _)| self.history.written.contains(*id));
        let mut copies = own.filter(|(_, object)| trial::is_temporary(object)).peekable();
        if copies.peek().is_none() {
            self.session.tell(Event::Left("the change is unfinished; run this again to finish"));
        }
        for (id, _) in copies {
            let why = "it keeps the policy enforced; run this again to finish";
            self.session.tell(Event::TrialKept(id, why));
        }
    }
}

const AS_FOUND: &str = "the policy is as it was before this run";
