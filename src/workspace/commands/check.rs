//! `check`: each package as it is, and all that it builds to.

use std::path::PathBuf;

use foldhash::HashSet;

use super::changed::{self, Bases};
use super::order;
use crate::finding::{Finding, RuleId, Severity};
use crate::graph::Role;
use crate::krm::{InputError, RelPath};
use crate::recipe::Build;
use crate::rules::{Concern, Context, RuleSet};
use crate::workspace::base::{BaseChoice, Reach};
use crate::workspace::build::Job;
use crate::workspace::building::Sender;
use crate::workspace::{Listener, Settings, Target, find, take_unreadable};
use crate::yaml::Tolerance;

#[derive(Default)]
pub struct Checked {
    pub unreadable: Vec<InputError>,
    pub objects: usize,
    pub bases: Bases,
}

pub fn check(
    paths: &[PathBuf],
    base: &BaseChoice,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Checked> {
    let ((files, others), mut members) = (find::files_and_others(paths), Vec::new());
    for path in others {
        members.extend(find::members(path, listener)?);
    }
    let loose = (!files.is_empty()).then(|| Target::of_files(&files, Tolerance::None));
    let mut checked = Checked::default();
    for target in
        members.into_iter().map(|member| Target::read_leniently(member, None)).chain(loose)
    {
        match target {
            Ok(target) => checked.add(target, settings, listener)?,
            Err(error) => checked.unreadable.push(error.downcast()?),
        }
    }
    checked.bases = changed::judge(paths, base, Reach::Packages, settings, listener)?;
    Ok(checked)
}

/// The build of one folder of a target.
struct Built {
    folder: RelPath,
    target: Target,
    /// Whether gatefold ran as its plugin.
    is_rendered: bool,
}

impl Checked {
    fn add(
        &mut self,
        mut target: Target,
        settings: &Settings,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<()> {
        target.tell_skipped(listener);
        self.unreadable.extend(take_unreadable(&mut target.input));
        let builds = build_all(&mut target, settings)?;
        let is_built = builds.iter().any(|built| built.folder.is_root());
        let rules = if builds.is_empty() { RuleSet::Checking } else { RuleSet::CheckingSources };
        let loaded = target.load(settings)?.under(rules);
        let mut analysis = loaded.analyse();
        let (cx, findings) = (&analysis.cx, &mut analysis.outcome.findings);
        let own_objects = if is_built { 0 } else { cx.graph.deployed().count() };
        if is_built {
            findings.retain(|finding| !is_settled_by_the_build(finding, cx));
        }
        let rendered = builds.iter().filter(|built| built.is_rendered);
        let rendered = cx.graph.kustomizations.reach(rendered.map(|built| built.folder.clone()));
        findings.retain(|finding| !is_settled_by_the_plugin(finding, cx, &rendered));
        self.objects += own_objects;
        listener.findings(findings, &loaded.package);
        for Built { folder, target, .. } in &builds {
            let built = target.load(settings)?.under(RuleSet::CheckingBuild);
            let analysis = built.analyse();
            if own_objects == 0 {
                self.objects += analysis.cx.graph.deployed().count();
            }
            listener.findings(&analysis.outcome.findings, &built.package);
            if matches!(target.built_as(), Some(Build::Overlay)) {
                let (built, findings) = order::findings(target, folder, settings)?;
                listener.findings(&findings, &built.package);
            }
        }
        Ok(())
    }
}

/// What cannot be built is noted in the input.
fn build_all(target: &mut Target, settings: &Settings) -> anyhow::Result<Vec<Built>> {
    let (jobs, mut builds) = (target.jobs(settings, Sender::Applier)?, Vec::new());
    for (job, result) in jobs.iter().zip(Job::run_all(&jobs)) {
        let folder = job.file.parent();
        match result {
            Ok(output) => {
                let is_rendered = output.plugin_keys.is_some();
                builds.push(Built {
                    folder,
                    target: target.built_to(output, settings)?,
                    is_rendered,
                });
            }
            Err(failure) => {
                let loaded = target.load(settings)?;
                let is_empty = loaded.graph().deployed().next().is_none();
                let is_fatal =
                    is_empty || job.is_chart() || (folder.is_root() && failure.is_refusal());
                target.input.unbuilt.push(failure.of(job.file.clone(), is_fatal));
            }
        }
    }
    Ok(builds)
}

/// What is wrong with a listed file may be put right by a patch or a base. Only an error in a folder
/// that stands alone stays, since `render` would stop at it.
fn is_settled_by_the_build(finding: &Finding, cx: &Context<'_>) -> bool {
    let file = finding.place.object().and_then(|ix| cx.package[ix].file.as_ref());
    let reaches_outside = || {
        let built = cx.graph.kustomizations.built_with(&RelPath::default());
        built.iter().any(|found| found.reaches_outside())
    };
    matches!(finding.rule.concern(), Concern::Fault | Concern::Applier)
        && file.is_some_and(|file| cx.graph.listing.reaches(file))
        && (finding.severity != Severity::Error || reaches_outside())
}

/// The files and folders that are `rendered` at each build are not meant to be rendered in place.
fn is_settled_by_the_plugin(
    finding: &Finding,
    cx: &Context<'_>,
    rendered: &HashSet<RelPath>,
) -> bool {
    let is_rendered = |ix| {
        let file = cx.package[ix].file.clone().unwrap_or_default();
        rendered.contains(&file)
            || (cx.graph.role(ix) == Role::Kustomization && rendered.contains(&file.parent()))
    };
    let is_all_rendered = || cx.graph.deployed().all(|(ix, _)| is_rendered(ix));
    !rendered.is_empty()
        && (finding.is_fix
            || matches!(finding.rule.concern(), Concern::Layout | Concern::Autopilot))
        && match finding.place.object() {
            // The split is one finding, at the first of the objects that would move.
            Some(ix) if finding.rule != RuleId::Split || !finding.is_fix => is_rendered(ix),
            _ => rendered.contains(&RelPath::default()) || is_all_rendered(),
        }
}
