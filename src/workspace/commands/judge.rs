//! `test --objects`: the policies and the objects, each as it would be deployed.

use std::path::PathBuf;

use anyhow::bail;

use crate::deploy::Refusal;
use crate::workspace::build::BuildOptions;
use crate::workspace::building::Sender;
use crate::workspace::{Listener, Loaded, Member, Settings, Target};

/// A constraint judges nothing without its template, so `post` brings `pre` along.
pub fn policies_to_judge(
    members: Vec<Member>,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Vec<Target>> {
    read(members, settings, BuildOptions { takes_in_pre: true, ..BuildOptions::OFFLINE }, listener)
}

pub fn objects_to_judge(
    paths: &[PathBuf],
    listener: &mut dyn Listener,
) -> anyhow::Result<Vec<Target>> {
    let members = paths.iter().map(|path| Member::at(path)).collect::<Result<_, _>>()?;
    read(members, &Settings::default(), BuildOptions::OFFLINE, listener)
}

fn read(
    members: Vec<Member>,
    settings: &Settings,
    options: BuildOptions,
    listener: &mut dyn Listener,
) -> anyhow::Result<Vec<Target>> {
    let read = |member| {
        let target = Target::read_leniently(member, None)?;
        let target = target.deployable(settings, Sender::Apply(None), options)?.or_its_files()?;
        target.tell_skipped(listener);
        for chart in &target.input.charts {
            listener
                .remark(&format!("skipped {}, which is a Helm chart", target.input.label(chart)));
        }
        Ok(target)
    };
    members.into_iter().map(read).collect()
}

/// Fails where the objects would not be all that is deployed.
pub fn load_to_judge<'t>(
    targets: &'t [Target],
    settings: &Settings,
) -> anyhow::Result<Vec<Loaded<'t>>> {
    let load = |target: &'t Target| {
        let loaded = target.load(settings)?;
        loaded.refuse_lost_objects()?;
        if let Some(Refusal::NeedsBuilding { folder, cause }) =
            loaded.plan(None, |plan| plan.refusal())
        {
            let folder = target.input.label(&folder);
            bail!(
                "the kustomization in {folder} needs building ({cause}): give its folder by itself, with kustomize on the PATH"
            );
        }
        Ok(loaded)
    };
    targets.iter().map(load).collect()
}
