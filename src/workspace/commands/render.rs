//! `render`: in place, into a folder, or as one stream.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::render_output::{refuse_lost_bases, refuse_unbuilt};
use super::{changed, order};
use crate::applier::Ordering;
use crate::config::Mode;
use crate::deploy::Omission;
use crate::finding::{Severity, counted};
use crate::graph::Graph;
use crate::krm::{Form, ObjectIx, RelPath, write};
use crate::recipe::Recipe;
use crate::store::{Lock, OutputFolder, Transaction};
use crate::workspace::base::{Base, BaseChoice};
use crate::workspace::build::BuildOptions;
use crate::workspace::building::Sender;
use crate::workspace::find::{self, Deployable};
use crate::workspace::read::{label, relative};
use crate::workspace::{
    Analysis, Listener, Loaded, Member, Network, Rendered, Settings, Target, chart,
};

pub struct RenderRequest<'r> {
    pub path: &'r Path,
    /// `-` stands for one stream.
    pub output: Option<&'r Path>,
    /// Whether to show the changes, and write nothing.
    pub is_preview: bool,
    pub base: &'r BaseChoice,
    pub settings: &'r Settings,
}

pub trait RenderListener: Listener {
    /// The objects that were asked for.
    fn stream(&mut self, text: &str) -> anyhow::Result<()>;
    fn omissions(&mut self, graph: &Graph<'_>, omitted: &[(ObjectIx, Omission)]);
    fn stream_preview(&mut self, old: &str, new: &str) -> anyhow::Result<()>;
    fn preview(&mut self, transaction: &Transaction) -> anyhow::Result<()>;
    /// The lines on what is changed. `counts` are of the files written and removed.
    fn summary(
        &self,
        analysis: &Analysis<'_>,
        counts: (usize, usize),
        base: Option<&str>,
    ) -> String;
    /// `title` names one package of several, and `hint` says how to deploy.
    fn written(
        &mut self,
        title: Option<&str>,
        summary: &str,
        hint: Option<&str>,
    ) -> anyhow::Result<()>;
}

/// Returns false after an error finding. No package is written unless all can be.
pub fn render(
    request: &RenderRequest<'_>,
    listener: &mut dyn RenderListener,
) -> anyhow::Result<bool> {
    let mut members = find::members(request.path, listener)?;
    members.sort_by(|a, b| a.path.cmp(&b.path));
    members.dedup_by(|a, b| a.path == b.path);
    if request.is_to_stream() && request.is_preview {
        bail!("--diff needs files to compare with; leave out `-o -`");
    } else if request.is_to_stream() && members.len() > 1 {
        bail!("`-o -` takes one package; name one of those that gatefold.toml lists");
    }
    // A stream is what a plugin gives a controller, long after the review.
    let has_base = *request.base != BaseChoice::Unasked || !request.is_to_stream();
    let base = Base::find(
        if has_base { request.base } else { &BaseChoice::None },
        request.path,
        listener,
    )?;
    let (mut writes, mut errors) = (Vec::new(), 0);
    for member in members {
        match request.render(member, base.as_ref(), listener)? {
            RenderOutcome::Errors(count) => errors += count,
            RenderOutcome::Shown => {}
            RenderOutcome::ToWrite(write) => writes.push(write),
        }
    }
    if errors > 0 {
        listener.remark(&format!("{}; nothing was written", counted(errors, "error")));
        return Ok(false);
    }
    for write in &writes {
        write.transaction.commit()?;
    }
    // Only now, since one package may be the base of another.
    for write in writes {
        write.warnings.iter().for_each(|warning| listener.remark(warning));
        let is_ordered = match write.overlay {
            Some(member) => request.is_ordered_when_built(member, listener)?,
            None => true,
        };
        listener.written(
            write.title.as_deref(),
            &write.summary,
            write.hint.as_deref().filter(|_| is_ordered),
        )?;
    }
    Ok(true)
}

enum RenderOutcome {
    Errors(usize),
    Shown,
    ToWrite(Box<PendingWrite>),
}

struct PendingWrite {
    transaction: Transaction,
    warnings: Vec<String>,
    title: Option<String>,
    summary: String,
    hint: Option<String>,
    /// Set for an overlay whose own files are rendered in place, for a controller that builds it.
    overlay: Option<Member>,
    _lock: Option<Lock>,
}

impl RenderRequest<'_> {
    fn is_to_stream(&self) -> bool {
        self.output == Some(Path::new("-"))
    }

    fn render(
        &self,
        member: Member,
        base: Option<&Base>,
        listener: &mut dyn RenderListener,
    ) -> anyhow::Result<RenderOutcome> {
        let (path, to_stream) = (&member.path.clone(), self.is_to_stream());
        let output = if to_stream { None } else { self.output_folder(path)? };
        let (output, is_in_place) = (output.as_deref(), output.is_none() && !to_stream);
        let _lock = if to_stream || self.is_preview { None } else { lock(path, output)? };
        let Some(mut target) = self.read(member, output, is_in_place, listener)? else {
            return Ok(RenderOutcome::Shown);
        };
        let folder = output.map(OutputFolder::open).transpose()?;
        if let Some(folder) = &folder {
            target = target.into_folder()?;
            target.input.is_output = true;
            target.follow_flux_output(folder, self.settings)?;
        }
        let loaded = target.load(self.settings)?;
        if loaded.config.stage.is_some() && is_in_place && target.root.is_some() {
            bail!(
                "stage would delete the other stage from the source; give -o, or leave stage unset"
            );
        }
        let mut analysis = loaded.analyse();
        let places = (&**path, output.filter(|_| *self.base != BaseChoice::None));
        let (of_change, base) = changed::before_rendering(
            (&loaded, &analysis.cx),
            places,
            base,
            self.settings,
            listener,
        )?;
        analysis.outcome.findings.splice(..0, of_change);
        listener.findings(&analysis.outcome.findings, &loaded.package);
        if analysis.outcome.has_failed() {
            return Ok(RenderOutcome::Errors(analysis.outcome.count(Severity::Error)));
        }
        let rendered = if is_in_place { analysis.render_in_place()? } else { analysis.render()? };
        if target.input.form == Form::Stream {
            let [old, new] =
                [&target.input, &rendered.input].map(|input| input.sources[0].tree.text());
            if self.is_preview { listener.stream_preview(old, new) } else { listener.stream(new) }?;
            return Ok(RenderOutcome::Shown);
        } else if to_stream {
            return as_stream(&rendered, listener).map(|()| RenderOutcome::Shown);
        }
        let source = target.root.as_deref();
        if let Some((source, output)) = source.zip(output) {
            refuse_lost_bases(&analysis.cx.graph, source, output)?;
        }
        let transaction = match &folder {
            Some(folder) => folder.transaction(&rendered.files, &target.input, source)?,
            None => Transaction::in_place(source.unwrap_or(path), &rendered.files, &target.input)?,
        };
        if self.is_preview {
            listener.preview(&transaction)?;
        }
        if self.is_preview || loaded.config.mode == Mode::Check {
            return Ok(RenderOutcome::Shown);
        }
        let ordering = loaded.config.applier().ordering;
        let is_users = |file: &RelPath| analysis.cx.layout.flux_file.as_ref() == Some(file);
        let edited = transaction.edited.iter().filter(|file| !is_users(file));
        let warning = |file| {
            format!("warning: {file} was edited in the output folder, and is now overwritten")
        };
        let is_built_by_a_controller = is_in_place
            && matches!(ordering, Ordering::FluxKustomizations | Ordering::SyncWaves)
            && target.whole_job(self.settings, Sender::Applier)?.is_some();
        Ok(RenderOutcome::ToWrite(Box::new(PendingWrite {
            warnings: edited.map(warning).collect(),
            title: (path != self.path).then(|| label(path)),
            summary: listener.summary(&analysis, transaction.counts(), base.as_deref()),
            hint: self.hint(
                (&loaded, &target.member.contexts),
                &rendered,
                output.unwrap_or(path),
            )?,
            overlay: is_built_by_a_controller.then(|| target.member.clone()),
            transaction,
            _lock,
        })))
    }

    /// The files, or for a copy what they build to. `None` for a chart among the listed packages.
    fn read(
        &self,
        member: Member,
        output: Option<&Path>,
        is_in_place: bool,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<Option<Target>> {
        let path = &member.path.clone();
        let target = Target::read_leniently(member, output)?;
        if target.is_chart() && path != self.path {
            listener.remark(&format!("skipped {}, which is a Helm chart", label(path)));
            return Ok(None);
        } else if target.is_chart() || chart::holding(path).is_some() {
            bail!(
                "render never changes a Helm chart; deploy it with `gatefold apply CHART --with helm --release NAME`, or pipe `helm template` into `gatefold render -`"
            );
        }
        let found = match is_in_place {
            true => Deployable::Whole(target.whole()?),
            false => target.deployable(
                self.settings,
                Sender::Applier,
                BuildOptions::with(Network::On),
            )?,
        };
        match found {
            Deployable::Whole(target) => {
                target.tell_skipped(listener);
                Ok(Some(target))
            }
            Deployable::Unbuilt(_, failure) => bail!(
                "cannot build {}: {failure}; you can pipe a build of your own into `gatefold render -`",
                path.display()
            ),
        }
    }

    /// `None` if the package is rendered in place. A listed package keeps its place below the folder.
    fn output_folder(&self, package: &Path) -> anyhow::Result<Option<PathBuf>> {
        let Some(output) = self.output else { return Ok(None) };
        match relative(self.path, output) {
            Some(inside) if inside.is_root() => Ok(None),
            Some(_) if self.path.is_dir() => {
                bail!("the package lies inside the output folder; choose another folder for -o")
            }
            _ if package == self.path => Ok(Some(output.to_owned())),
            _ => Ok(Some(output.join(package.strip_prefix(self.path)?))),
        }
    }

    /// How to deploy what is written to `root`.
    fn hint(
        &self,
        (source, contexts): (&Loaded<'_>, &[String]),
        rendered: &Rendered,
        root: &Path,
    ) -> anyhow::Result<Option<String>> {
        let mut there = Member::at(root).unwrap_or_default();
        // An output that is not listed itself belongs to the cluster of its source.
        if there.contexts.is_empty() && contexts.len() == 1 {
            there.contexts = contexts.to_vec();
        }
        let invocation = self.settings.invocation(&source.package, root, &there);
        Ok(rendered
            .load()?
            .plan(None, |plan| Recipe::finding(plan, &invocation))
            .map(|hint| hint.message))
    }

    /// In place, an overlay's bases and patches stay as they are. Warns if that was not enough.
    fn is_ordered_when_built(
        &self,
        member: Member,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<bool> {
        let target = Target::read_leniently(member, None)?;
        let Some(job) = target.whole_job(self.settings, Sender::Applier)? else { return Ok(true) };
        match job.run(BuildOptions::OFFLINE) {
            Ok(output) => {
                let built = target.built_to(output, self.settings)?;
                let (loaded, mut findings) =
                    order::findings(&built, &RelPath::default(), self.settings)?;
                findings.retain(|finding| finding.severity == Severity::Error);
                findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
                listener.findings(&findings, &loaded.package);
                Ok(findings.is_empty())
            }
            Err(failure) => {
                let path = target.member.path.display();
                listener.remark(&format!(
                    "warning: only the files in {path} were rendered, and what they build to was not seen: {failure}"
                ));
                Ok(true)
            }
        }
    }
}

/// Locks the folder that will be written to, before anything is read.
fn lock(path: &Path, output: Option<&Path>) -> anyhow::Result<Option<Lock>> {
    let real = fs::canonicalize(path).ok();
    let folder = match real.as_deref() {
        _ if output.is_some() => output,
        Some(file) if file.is_file() => file.parent(),
        Some(folder) if folder.is_dir() => Some(path),
        _ => None,
    };
    folder.map(Lock::take).transpose()
}

/// A stream has no place for a fixture or an ignored file that would keep it from being deployed,
/// so it holds only what is deployed, and the rest is named.
fn as_stream(rendered: &Rendered, listener: &mut dyn RenderListener) -> anyhow::Result<()> {
    let loaded = rendered.load()?;
    let graph = loaded.graph();
    refuse_unbuilt(&loaded, &graph, listener)?;
    let mut objects = graph.in_order();
    objects.sort_by_key(|&ix| graph.stage(ix));
    let omitted =
        (graph.package.objects()).filter_map(|(ix, _)| Some((ix, Omission::by_role(&graph, ix)?)));
    listener.omissions(&graph, &omitted.collect::<Vec<_>>());
    listener.stream(&write::gathered(graph.package, &objects))
}
