//! From a package to the plan that `apply` and `diff` both read.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::connection::{Access, Connection};
use super::fleet::Fleet;
use super::release::{self, HelmFlags};
use super::watcher::Watcher;
use crate::applier::{HELM, KPT, KUBECTL};
use crate::config::Mode;
use crate::deploy::{Options, Plan};
use crate::rules::RuleSet;
use crate::workspace::{self, Member, Network, Settings, Target};

/// How the packages at `path` are to be deployed.
pub struct Deployment<'d> {
    pub path: &'d Path,
    pub settings: &'d Settings,
    pub access: Access,
    pub with: Option<With>,
    pub force_conflicts: bool,
    pub is_direct: bool,
    pub set: Option<&'d str>,
    pub prunes: bool,
    pub allows_empty: bool,
    pub release: Option<&'d str>,
    pub namespace: Option<&'d str>,
    pub values: &'d [PathBuf],
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum With {
    /// Policy goes ahead, and `kpt live apply` then applies, records and prunes
    Kpt,
    /// Server-side apply, which needs no kubectl
    Kubectl,
    /// Policy goes ahead, and `helm upgrade --install` then makes the release
    Helm,
}

/// What follows from the error findings that have been told.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ErrorFindings(&'static str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    /// With no cluster.
    DryRun,
    Compare,
}

impl Deployment<'_> {
    pub(super) fn fleet(&self) -> anyhow::Result<Fleet<Member>> {
        let fleet = Fleet::at(self.path, self.access.context.as_deref())?;
        for (flag, name) in [("--set", self.set), ("--release", self.release)] {
            name.map_or(Ok(()), |_| fleet.refuse_to_share(flag))?;
        }
        Ok(fleet)
    }

    pub(super) fn with_plan<T, W: Watcher>(
        &self,
        member: Member,
        purpose: Purpose,
        connection: &mut Connection<W>,
        read: impl FnOnce(&Plan<'_>, &Options, &mut Connection<W>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let (path, settings, mut watcher) =
            (&member.path.clone(), self.settings, connection.watcher);
        let is_offline = purpose == Purpose::DryRun;
        let (built, files);
        let (target, with, release) = match (self.with, self.release) {
            (None | Some(With::Helm), Some(name)) => {
                let flags = HelmFlags { name, namespace: self.namespace, values: self.values };
                built = release::build(member, &flags, settings, is_offline, connection)?;
                (&built.target, Some(&HELM), Some(built.release.clone()))
            }
            (_, Some(_)) => bail!("--release is for --with helm"),
            _ if workspace::is_chart(path) => bail!(
                "this is a Helm chart: give --with helm --release NAME, or pipe `helm template` into `gatefold apply -`"
            ),
            (with, None) => {
                let with = with.map(|with| if with == With::Kpt { &KPT } else { &KUBECTL });
                files = Target::to_deploy(member, settings, with, Network::On)?.into_files()?;
                (&files, with, None)
            }
        };
        target.tell_skipped(&mut watcher);
        let rules = if is_offline { RuleSet::Rehearsing } else { RuleSet::Deploying };
        let loaded = target.load(settings)?.under(rules);
        if loaded.config.mode == Mode::Check {
            bail!(
                "the mode check changes nothing, so it cannot deploy; give --mode fix, and use --dry-run to change nothing"
            );
        }
        let mut analysis = loaded.analyse();
        watcher.findings(&analysis.outcome.findings, &loaded.package);
        if analysis.outcome.has_failed() {
            bail!(ErrorFindings(match purpose {
                Purpose::Compare => "apply would stop at these errors, so nothing was compared",
                Purpose::Deploy | Purpose::DryRun => "nothing was applied",
            }));
        }
        let options = Options {
            force_conflicts: self.force_conflicts,
            is_direct: self.is_direct,
            set: self.set.map(str::to_owned),
            prunes: self.prunes,
            allows_empty: self.allows_empty,
            place: workspace::place(path),
            origin: workspace::origin(path),
            release,
            names_its_tool: self.with.is_some(),
        };
        analysis.render_for_planning()?.load()?.plan(with, |plan| {
            if let Some(refusal) = plan.refusal_under(&options) {
                watcher.omissions(plan);
                bail!(refusal);
            }
            if options.set.is_some() && plan.uses_inventories() {
                bail!("kpt keeps its own inventory and prunes by it; leave out --set, or use --with kubectl");
            }
            read(plan, &options, connection)
        })
    }
}
