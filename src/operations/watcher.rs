//! How the work on a cluster tells of itself.

use super::fleet::Place;
use crate::cluster::Event;
use crate::deploy::{Options, Plan};
use crate::workspace::Listener;

/// Each thread has a copy.
pub trait Watcher: Listener + Copy + Sync {
    /// One line, from where no watcher is at hand.
    fn say(line: &str);
    /// Hears the events of one session.
    fn progress(self) -> impl Fn(Event<'_>);
    fn omissions(self, plan: &Plan<'_>);
    /// What a deploy to `context` would do.
    fn steps(self, context: &str, plan: &Plan<'_>, options: &Options) -> anyhow::Result<()>;
    /// All that this thread tells from now on is about one package of a fleet.
    fn turn_to(self, place: &Place, is_beside_others: bool);
    /// Why the work on that package has ended.
    fn stopped(self, error: &anyhow::Error);
}
