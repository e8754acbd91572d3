//! From a PATH to what deploys together. Every command that takes a package starts here, and `scan`
//! does the same for each that it finds in a repository.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::build::{BuildFailure, BuildOptions, BuildOutput, Chart, Network};
use super::building::Sender;
use super::{Listener, Member, Repository, Settings, Target, take_unreadable};
use crate::applier::Applier;
use crate::config::Webhooks;
use crate::finding::counted;
use crate::krm::{Form, helm};
use crate::rules::RuleSet;

/// The packages that `gatefold.toml` lists at or below `path`, or else `path` itself.
pub fn members(path: &Path, listener: &mut dyn Listener) -> anyhow::Result<Vec<Member>> {
    let members = Repository::around(path)?.members(path)?;
    if members.iter().all(|member| member.path != path) {
        let packages = counted(members.len(), "package");
        listener.remark(&format!(
            "taking the {packages} that gatefold.toml lists; only `gatefold lint` reads the rest"
        ));
    }
    Ok(members)
}

/// The files among `paths`, which are one package together, and the other paths.
pub fn files_and_others(paths: &[PathBuf]) -> (Vec<&PathBuf>, Vec<&PathBuf>) {
    let (mut files, others): (Vec<_>, Vec<_>) = paths.iter().partition(|path| path.is_file());
    files.sort();
    files.dedup();
    (files, others)
}

/// What a target deploys.
pub enum Deployable {
    /// Its files, or what they build to.
    Whole(Target),
    /// The files of an overlay that could be built elsewhere, and why it cannot here.
    Unbuilt(Target, BuildFailure),
}

impl Target {
    /// The one package at `path`, not yet built.
    pub(super) fn at(path: &Path) -> anyhow::Result<Self> {
        Self::read_leniently(Member::at(path)?, None)
    }

    pub(super) fn deployable(
        mut self,
        settings: &Settings,
        sender: Sender<'_>,
        options: BuildOptions,
    ) -> anyhow::Result<Deployable> {
        if self.input.form == Form::Folder {
            // What no kustomization lists need not be readable.
            self.input.unreadable = take_unreadable(&mut self.input);
        }
        let Some(job) = self.whole_job(settings, sender)? else {
            return Ok(Deployable::Whole(self.whole()?));
        };
        Ok(match job.run(options) {
            Ok(output) if job.is_chart() => Deployable::Whole(self.as_release(output, settings)?),
            Ok(output) => Deployable::Whole(self.built_to(output, settings)?),
            Err(failure) if failure.is_refusal() || job.is_chart() => {
                bail!("cannot build {}: {failure}", self.member.path.display())
            }
            Err(failure) => Deployable::Unbuilt(self, failure),
        })
    }

    /// What `member` deploys. `with` is the applier that was asked for.
    pub fn to_deploy(
        member: Member,
        settings: &Settings,
        with: Option<&Applier>,
        network: Network,
    ) -> anyhow::Result<Self> {
        let options = BuildOptions::with(network);
        let target = Self::read_leniently(member, None)?;
        target.deployable(settings, Sender::Apply(with), options)?.or_its_files()
    }

    /// A chart, not yet built.
    pub fn of_chart(member: Member) -> anyhow::Result<Self> {
        let target = Self::read_leniently(member, None)?;
        if !target.is_chart() {
            let path = target.member.path.display();
            bail!("{path} is no Helm chart: it has no {}", helm::CHART_FILE);
        }
        Ok(target)
    }

    /// What this chart gives as that release.
    pub fn released(&self, chart: &Chart<'_>, settings: &Settings) -> anyhow::Result<Self> {
        match chart.output() {
            Ok(output) => self.as_release(output, settings),
            Err(failure) => bail!("cannot build {}: {failure}", self.member.path.display()),
        }
    }

    fn as_release(&self, output: BuildOutput, settings: &Settings) -> anyhow::Result<Self> {
        let mut target = self.built_to(output, &settings.unsplit())?;
        if let Some((build, config)) = target.build.take() {
            if config.webhooks.is_some_and(|mode| mode != Webhooks::Off) {
                target.skipped.push("the webhook rewrite: Helm sends a chart as it is".to_owned());
            }
            target.build = Some((build, config.under(RuleSet::Releasing)));
        }
        Ok(target)
    }

    pub fn tell_skipped(&self, listener: &mut dyn Listener) {
        self.skipped.iter().for_each(|what| listener.remark(&format!("skipped {what}")));
    }
}

impl Deployable {
    /// The plan of an overlay's files deploys nothing, and says how to build them.
    pub fn or_its_files(self) -> anyhow::Result<Target> {
        match self {
            Self::Whole(target) => Ok(target),
            Self::Unbuilt(mut target, failure) => {
                target
                    .skipped
                    .push(format!("building {}: {failure}", target.member.path.display()));
                target.whole()
            }
        }
    }
}
