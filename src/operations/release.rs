//! The chart and the release of `gatefold apply --with helm`.

use std::io::Write;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use super::connection::Connection;
use super::watcher::Watcher;
use crate::deploy::{self, Release, ReleaseState};
use crate::workspace::{self, Chart, Member, Settings, Target};

pub struct HelmFlags<'h> {
    pub name: &'h str,
    pub namespace: Option<&'h str>,
    pub values: &'h [PathBuf],
}

pub struct Released {
    pub target: Target,
    pub release: Release,
    /// The release names it among its files.
    _reused_values: Option<NamedTempFile>,
}

/// Builds the chart as Helm will.
pub fn build<W: Watcher>(
    member: Member,
    helm: &HelmFlags<'_>,
    settings: &Settings,
    is_offline: bool,
    connection: &mut Connection<W>,
) -> anyhow::Result<Released> {
    let chart = Target::of_chart(member)?;
    let Member { path, values, .. } = &chart.member;
    let namespace = (helm.namespace.map(str::to_owned))
        .or_else(|| std::env::var("HELM_NAMESPACE").ok().filter(|name| !name.is_empty()))
        .or_else(|| connection.destination.namespace());
    let mut release = Release {
        name: helm.name.to_owned(),
        namespace: namespace.unwrap_or_else(|| "default".to_owned()),
        chart: path.clone(),
        values: if helm.values.is_empty() { values } else { helm.values }.to_vec(),
        may_look_up: workspace::may_look_up(path),
    };
    let state = match is_offline {
        true => ReleaseState::default(),
        false => connection
            .session(None, async |session| deploy::release_state(session, &release).await)?,
    };
    let mut reused = None;
    // As `helm upgrade` does when it is given none.
    if let Some(values) =
        state.values.as_ref().filter(|values| release.values.is_empty() && !values.is_null())
    {
        W::say("taking the values of the release's last revision; give -f to replace them");
        let file = reused.insert(NamedTempFile::with_prefix("values-of-the-release-")?);
        file.write_all(values.to_string().as_bytes())?;
        release.values.push(file.path().to_owned());
    }
    let target = chart.released(&Chart { release: &release, state: &state }, settings)?;
    Ok(Released { target, release, _reused_values: reused })
}
