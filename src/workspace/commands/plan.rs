//! `plan`: what `apply` would send, and the commands that deploy it.

use std::path::Path;

use crate::deploy::Plan;
use crate::krm::{Form, Package};
use crate::recipe::Recipe;
use crate::rules::RuleSet;
use crate::workspace::{Listener, Member, Network, Settings, Target};

/// Also tells `read` whether the objects have files that the user knows. `None` after an error finding.
pub fn plan<T>(
    path: &Path,
    settings: &Settings,
    listener: &mut dyn Listener,
    read: impl FnOnce(&Plan<'_>, Recipe, bool) -> T,
) -> anyhow::Result<Option<T>> {
    let mut target = Target::to_deploy(Member::at(path)?, settings, None, Network::Off)?;
    let mut root = path;
    target.tell_skipped(listener);
    let mut has_files = target.built_as().is_none();
    if target.input.form == Form::Stream {
        let package = Package::read(&target.input)?;
        has_files = package.has_files();
        root = Path::new(if has_files { "." } else { "-" });
        if !has_files && package.resource_list.is_none() {
            target = target.into_files()?;
        }
    }
    let loaded = target.load(settings)?.under(RuleSet::Fixing);
    let mut analysis = loaded.analyse();
    listener.findings(&analysis.outcome.findings, &loaded.package);
    if analysis.outcome.has_failed() {
        return Ok(None);
    }
    let mut invocation = settings.invocation(&loaded.package, root, &target.member);
    invocation.build = target.built_as().cloned();
    invocation.is_pending = analysis.outcome.has_fixes();
    let rendered = analysis.render_for_planning()?;
    let read = |plan: &Plan<'_>| read(plan, Recipe::new(plan, &invocation), has_files);
    Ok(Some(rendered.load()?.plan(target.own_applier(), read)))
}
