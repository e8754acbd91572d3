//! `update`: joins a copy of the package, lets kpt update that, and renders it again.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::join;
use crate::applier::Ordering;
use crate::finding::{Findings, RuleId};
use crate::graph::Role;
use crate::krm::{Package, RelPath, Replaced, kptfile, write};
use crate::layout::join::Purpose;
use crate::rules::RuleSet;
use crate::store::{Lock, Transaction, WorkingCopy};
use crate::workspace::read::relative;
use crate::workspace::upstream::{self, Revisions};
use crate::workspace::{Listener, Loaded, Member, Settings, Target, chart};

pub struct Updated {
    /// What to tell the user.
    pub news: Vec<String>,
    /// The files written and removed.
    pub counts: (usize, usize),
}

/// `package` is `PATH` or `PATH@REF`. `None` if it failed, which has then been said.
pub fn update(
    package: &str,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Option<Updated>> {
    let (path, reference) = match package.rsplit_once('@') {
        Some((path, reference)) if !Path::new(package).is_dir() => (path, Some(reference)),
        _ => (package, None),
    };
    let path = Path::new(if path.is_empty() { "." } else { path });
    if !path.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    let root = split_package_around(path);
    let _lock = Lock::take(&root)?;
    let member = Member::at(&root)?;
    let copy = WorkingCopy::of(&root)?;
    let update = Update { copy: &copy.path(), member, settings, reference };
    let Some(news) = update.run(&relative(path, &root).unwrap_or_default(), listener)? else {
        return Ok(None);
    };
    let transaction = copy.transaction()?;
    transaction.commit()?;
    Ok(Some(Updated { news, counts: transaction.counts() }))
}

/// A nested package's objects are in the stages of the one around it.
fn split_package_around(path: &Path) -> PathBuf {
    let depth = path.canonicalize().map_or(0, |real| real.components().count());
    let above = std::iter::successors(Some(path.to_owned()), |folder| {
        Some(path_clean::clean(folder.join("..")))
    });
    let mut above = above.take(depth).scan(false, |was_top, folder| {
        (!std::mem::replace(was_top, folder.join(".git").exists())).then_some(folder)
    });
    above.find(|folder| chart::is_split(folder)).unwrap_or_else(|| path.to_owned())
}

struct Update<'u> {
    copy: &'u Path,
    member: Member,
    settings: &'u Settings,
    reference: Option<&'u str>,
}

impl Update<'_> {
    fn read(&self) -> anyhow::Result<Target> {
        Target::read_folder(self.copy, self.member.clone(), None)?.whole()
    }

    /// What to tell the user. `None` if it failed, which has then been said.
    fn run(
        &self,
        asked: &RelPath,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<Option<Vec<String>>> {
        let split = self.read()?;
        refuse_other_settings(&split.load(self.settings)?)?;
        let Some(joining) =
            join::joined(&split, self.copy, self.settings, Purpose::ForAnUpdate, listener)?
        else {
            return Ok(None);
        };
        joining.commit()?;
        let joined = self.read()?;
        let before = Package::read(&joined.input)?;
        let followed = followed(&before, asked);
        match (&followed[..], self.reference) {
            ([], _) => bail!(
                "{} follows no upstream; `kpt pkg get` makes a package that does",
                split.input.label(asked)
            ),
            ([_, _, ..], Some(_)) => bail!(
                "several packages there follow an upstream; name the one that is to be updated"
            ),
            _ => {}
        }
        for (folder, _) in &followed {
            if let Err(error) =
                upstream::update(&self.copy.join(folder.as_str()), self.reference, None)
            {
                listener.remark(&format!("error: {error}"));
                return Ok(None);
            }
        }
        let updated = match self.read() {
            Ok(updated) => updated,
            Err(error) => {
                listener.remark(&format!("error: after the update, {error:#}"));
                return Ok(None);
            }
        };
        let news = self.follow_up(&before, &updated, &followed, listener)?;
        let mut updated = self.read()?;
        updated.input.replaces = Replaced::Output(Box::new(split.input));
        let loaded = updated.load(self.settings)?.under(RuleSet::Fixing);
        let mut analysis = loaded.analyse();
        // Whoever runs this knows that `kpt pkg update` is not enough.
        analysis.outcome.findings.retain(|finding| finding.rule != RuleId::Upstream);
        listener.findings(&analysis.outcome.findings, &loaded.package);
        if analysis.outcome.has_failed() {
            return Ok(None);
        }
        Transaction::in_place(self.copy, &analysis.render_in_place()?.files, &updated.input)?
            .commit()?;
        Ok(Some(news))
    }

    /// Puts right what kpt's merge lost, and names what it left undone. Returns what to tell the user.
    fn follow_up(
        &self,
        before: &Package<'_>,
        updated: &Target,
        followed: &[(RelPath, String)],
        listener: &mut dyn Listener,
    ) -> anyhow::Result<Vec<String>> {
        let package = &Package::read(&updated.input)?;
        let (mut lines, mut out) = (Vec::new(), Findings::new(RuleId::Upstream));
        for (folder, old) in followed {
            let Some(ix) = package.kptfile_in(folder) else { continue };
            let label = package.input.label(&folder.child(kptfile::FILE_NAME));
            let Some(new) = kptfile::locked_commit(&package[ix]).filter(|new| new != old) else {
                lines.push(format!("{label}: already at {old}"));
                continue;
            };
            lines.push(format!("{label}: updated from {old} to {new}"));
            let revisions =
                Revisions::fetch(package.source_of(ix).tree.text(), folder, [old, new])?;
            revisions.name_what_kpt_kept(package, &mut out)?;
            revisions.restore_lists(before, package, &mut out)?;
        }
        listener.findings(&out.found, package);
        out.found.iter().filter(|found| found.is_fix).for_each(|fix| listener.fix(fix, package));
        let files =
            write::files(package, out.found.into_iter().flat_map(|it| it.changes).collect())?;
        Transaction::in_place(self.copy, &files, &updated.input)?.commit()?;
        let is_others = |step: &kptfile::PipelineStep<'_>| !crate::config::is_own_step(step);
        if package.objects().any(|(_, object)| {
            object.group_kind == kptfile::KIND && kptfile::steps(object).iter().any(is_others)
        }) {
            lines.push(
                "run `kpt fn render` before you deploy: no pipeline has run on what arrived"
                    .to_owned(),
            );
        }
        Ok(lines)
    }
}

/// Rendering it for another applier than before would quietly change more than the upstream did.
fn refuse_other_settings(loaded: &Loaded<'_>) -> anyhow::Result<()> {
    let analysis = loaded.analyse();
    let is_staged = |ix| analysis.cx.graph.stages.holding(&loaded.package[ix]).is_some();
    let mut fixes = analysis.outcome.findings.iter().filter(|finding| finding.is_fix);
    let was_for_flux = analysis
        .cx
        .graph
        .with_role(Role::Flux)
        .any(|(ix, _)| analysis.cx.graph.rendered_apart(ix).is_none());
    if fixes.any(|fix| fix.rule != RuleId::Split && fix.place.object().is_some_and(is_staged))
        || (was_for_flux && loaded.config.applier().ordering != Ordering::FluxKustomizations)
        || loaded.config.stage.is_some()
    {
        bail!(
            "this package was not rendered with these settings; give the same flags as to `gatefold render`, or run that first"
        );
    }
    Ok(())
}

/// The outermost packages at or below `folder` that follow an upstream, and their commits.
fn followed(package: &Package<'_>, folder: &RelPath) -> Vec<(RelPath, String)> {
    let kptfiles = package.objects().filter(|(_, object)| object.group_kind == kptfile::KIND);
    let mut all: Vec<_> = kptfiles
        .filter_map(|(_, object)| {
            Some((object.folder()?, kptfile::locked_commit(object)?.to_owned()))
        })
        .collect();
    all.retain(|(own, _)| own.below(folder.as_str()).is_some());
    let is_inner = |inner: &RelPath| {
        all.iter().any(|(outer, _)| outer != inner && inner.below(outer.as_str()).is_some())
    };
    all.iter().filter(|(own, _)| !is_inner(own)).cloned().collect()
}
