//! `diff` with a cluster.

use super::connection::Connection;
use super::planning::{Deployment, Purpose};
use super::rounds::Outcomes;
use super::watcher::Watcher;
use crate::cluster::Session;
use crate::forecast::{Forecasts, Shifts, from_cluster};

/// Each cluster's changed verdicts go to an `S` of its own.
pub fn diff<S: Shifts + Default + Send>(
    deployment: &Deployment<'_>,
    watcher: impl Watcher,
) -> anyhow::Result<Outcomes<(Forecasts, S)>> {
    deployment.fleet()?.side_by_side(watcher, |member, context| {
        let mut shifts = S::default();
        let connection = &mut Connection::new(&deployment.access, context, watcher);
        let forecast = deployment.with_plan(
            member,
            Purpose::Compare,
            connection,
            |plan, options, connection| {
                watcher.omissions(plan);
                let on_shift = &mut |shift| shifts.add(0, None, shift);
                let work = async |session: &Session<'_>| {
                    from_cluster(session, plan, options, on_shift).await
                };
                connection.session(options.release.as_ref(), work)
            },
        )?;
        let is_partial = !forecast.diff.unreadable.is_empty();
        Ok((Forecasts { is_partial, packages: vec![forecast], ..Forecasts::default() }, shifts))
    })
}
