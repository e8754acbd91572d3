//! `gatefold update`.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::args::Update;
use super::{Verdict, console, join};
use crate::applier::Ordering;
use crate::config::{Mode, Stage};
use crate::finding::{Findings, RuleId};
use crate::graph::Role;
use crate::krm::{Package, RelPath, kptfile};
use crate::layout::join::Purpose;
use crate::report::{file_counts, printable};
use crate::store::{Lock, Transaction, WorkingCopy};
use crate::workspace::{self, Loaded, Member, Repository, Settings, Target, upstream};

pub fn run(arguments: &Update) -> anyhow::Result<Verdict> {
    let (path, reference) = match arguments.package.rsplit_once('@') {
        Some((path, reference)) if !Path::new(&arguments.package).is_dir() => {
            (path, Some(reference))
        }
        _ => (arguments.package.as_str(), None),
    };
    let path = Path::new(if path.is_empty() { "." } else { path });
    if !path.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    let root = split_package_around(path);
    let _lock = Lock::take(&root)?;
    let member = Repository::around(&root)?.member(&root)?;
    let copy = WorkingCopy::of(&root)?;
    let job = Job { copy: &copy.path(), member, settings: &arguments.settings, reference };
    let Some(news) = job.run(&workspace::relative(path, &root).unwrap_or_default())? else {
        console::say("the package is as it was");
        return Ok(Verdict::Failed);
    };
    let transaction = copy.transaction()?;
    transaction.commit()?;
    let lines = news.into_iter().chain([file_counts(transaction.counts())]);
    console::print(
        lines.map(|line| format!("{}\n", printable(&line))).collect::<String>().as_bytes(),
    )?;
    Ok(Verdict::Done)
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
    above.find(|folder| workspace::is_split(folder)).unwrap_or_else(|| path.to_owned())
}

struct Job<'j> {
    copy: &'j Path,
    member: Member,
    settings: &'j Settings,
    reference: Option<&'j str>,
}

impl Job<'_> {
    fn read(&self) -> anyhow::Result<Target> {
        Target::read_folder(self.copy, self.member.clone(), None)?.whole()
    }

    /// What to tell the user. `None` if it failed, which has then been said.
    fn run(&self, asked: &RelPath) -> anyhow::Result<Option<Vec<String>>> {
        let split = self.read()?;
        refuse_other_settings(&split.load(self.settings)?)?;
        let Some(joining) = join::joined(&split, self.copy, self.settings, Purpose::ForAnUpdate)?
        else {
            return Ok(None);
        };
        joining.commit()?;
        let followed = followed(&Package::read(&self.read()?.input)?, asked);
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
                console::say(&format!("error: {error}"));
                return Ok(None);
            }
        }
        let updated = match self.read() {
            Ok(updated) => updated,
            Err(error) => {
                console::say(&format!("error: after the update, {error:#}"));
                return Ok(None);
            }
        };
        let mut loaded = updated.load(self.settings)?;
        loaded.config.mode = Mode::Fix;
        let news = news(&loaded.package, &followed)?;
        let mut analysis = loaded.analyse();
        // Whoever runs this knows that `kpt pkg update` is not enough.
        analysis.outcome.findings.retain(|finding| finding.rule != RuleId::Upstream);
        console::log_problems(&analysis.outcome.findings, &loaded.package);
        if analysis.outcome.has_failed() {
            return Ok(None);
        }
        Transaction::in_place(self.copy, &analysis.render_in_place()?.files, &updated.input)?
            .commit()?;
        Ok(Some(news))
    }
}

/// Rendering it for another applier than before would quietly change more than the upstream did.
fn refuse_other_settings(loaded: &Loaded<'_>) -> anyhow::Result<()> {
    let analysis = loaded.analyse();
    let is_staged = |ix| Stage::holding(&loaded.package[ix]).is_some();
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

fn news(package: &Package<'_>, followed: &[(RelPath, String)]) -> anyhow::Result<Vec<String>> {
    let (mut lines, mut out) = (Vec::new(), Findings::new(RuleId::Upstream));
    for (folder, old) in followed {
        let Some(kptfile) = package.kptfile_in(folder).map(|ix| &package[ix]) else { continue };
        let label = package.input.label(&folder.child(kptfile::FILE_NAME));
        match kptfile::locked_commit(kptfile).filter(|new| new != old) {
            Some(new) => lines.push(format!("{label}: updated from {old} to {new}")),
            None => lines.push(format!("{label}: already at {old}")),
        }
        for ix in upstream::kept(package, folder, old)? {
            let message = "the upstream has removed this object, and kpt keeps it because it was changed here";
            out.warning(ix, message, "delete it if you no longer want it");
        }
    }
    console::log_problems(&out.found, package);
    let is_others = |step: &kptfile::PipelineStep<'_>| !crate::config::is_own_step(step);
    if package.objects().any(|(_, object)| {
        object.group_kind == kptfile::KIND && kptfile::steps(object).iter().any(is_others)
    }) {
        lines.push(
            "run `kpt fn render` before you deploy: no pipeline has run on what arrived".to_owned(),
        );
    }
    Ok(lines)
}
