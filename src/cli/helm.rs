//! The chart and the release of `gatefold apply --with helm`.

use std::io::Write;

use tempfile::NamedTempFile;

use super::args::Deployment;
use super::connection::Connection;
use super::console;
use crate::deploy::{self, Release, ReleaseState};
use crate::workspace::{self, Chart, Target};

pub struct Released {
    pub target: Target,
    pub release: Release,
    /// The release names it among its files.
    _reused_values: Option<NamedTempFile>,
}

/// Builds the chart as Helm will. `None` if the cluster could not be asked, which has then been said.
pub fn build(
    name: &str,
    arguments: &Deployment,
    is_offline: bool,
    connection: &mut Connection<'_>,
) -> anyhow::Result<Option<Released>> {
    let (path, helm) = (&arguments.common.path, &arguments.helm);
    let chart = Target::of_chart(path)?;
    let namespace = (helm.namespace.clone())
        .or_else(|| std::env::var("HELM_NAMESPACE").ok().filter(|name| !name.is_empty()))
        .or_else(|| connection.destination.namespace());
    let mut release = Release {
        name: name.to_owned(),
        namespace: namespace.unwrap_or_else(|| "default".to_owned()),
        chart: path.clone(),
        values: if helm.values.is_empty() { &chart.member.values } else { &helm.values }.clone(),
        may_look_up: workspace::may_look_up(path),
    };
    let state = match is_offline {
        true => Some(ReleaseState::default()),
        false => connection
            .session(None, async |session| deploy::release_state(session, &release).await)?,
    };
    let Some(state) = state else { return Ok(None) };
    let mut reused = None;
    // As `helm upgrade` does when it is given none.
    if let Some(values) =
        state.values.as_ref().filter(|values| release.values.is_empty() && !values.is_null())
    {
        console::say("taking the values of the release's last revision; give -f to replace them");
        let file = reused.insert(NamedTempFile::with_prefix("values-of-the-release-")?);
        file.write_all(values.to_string().as_bytes())?;
        release.values.push(file.path().to_owned());
    }
    let target =
        chart.released(&Chart { release: &release, state: &state }, &arguments.common.settings)?;
    Ok(Some(Released { target, release, _reused_values: reused }))
}
