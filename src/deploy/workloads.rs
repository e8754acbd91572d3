//! Sends what the policy governs, once that is in force.

use super::item::{Item, Items, Work};
use super::{DeployStep, Failure, Options, Plan};
use crate::cluster::{Event, Retry, Session, Written, concurrently, under_new_schema};

/// Whether anything was written.
pub async fn send(
    session: &Session<'_>,
    plan: &Plan<'_>,
    items: &Items,
    options: &Options,
    has_new_policy: bool,
) -> Result<bool, Failure> {
    let mut has_written = false;
    for wave in plan.waves_after() {
        let (all, force) = (wave.objects.iter().map(|ix| &items[ix]), options.force_conflicts);
        let has_work =
            |item: &&Item| item.is_changed() || (has_new_policy && item.work == Work::Recheck);
        let busy: Vec<_> = all.filter(has_work).collect();
        let unchanged = wave.objects.len() - busy.iter().filter(|item| item.is_changed()).count();
        has_written |= unchanged < wave.objects.len();
        session.tell(Event::Step(&DeployStep::Send(wave)));
        let send = async |item: &&Item| {
            let definer = item.definer.map(|ix| &items[&ix]);
            let is_redefined = definer.is_some_and(|it| it.live.is_some() && it.is_redefinition());
            let attempt = async || match item.is_changed() {
                true => session.send(&item.desired, item.live.as_ref(), force).await,
                false => session.dry_run(&item.desired, true, Retry::All).await,
            };
            let result = under_new_schema(is_redefined, attempt).await;
            if result.is_ok() && item.is_changed() {
                let how = if item.live.is_some() { Written::Changed } else { Written::Created };
                session.tell(Event::Wrote(how, &item.id));
            }
            result.err().map(|error| error.problems(&item.id)).unwrap_or_default()
        };
        let problems = concurrently(&busy, send).await.concat();
        if unchanged > 0 {
            session.tell(Event::Unchanged(unchanged));
        }
        if !problems.is_empty() {
            return Err(Failure::NotApplied(problems));
        }
    }
    Ok(has_written)
}
