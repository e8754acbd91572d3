//! Carries out a join in memory.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::{Loaded, krmignore};
use crate::config::Stages;
use crate::finding::{Finding, Findings, Place, RuleId, Severity};
use crate::graph::Graph;
use crate::krm::write::{self, Census, Files, InternalError};
use crate::krm::{Input, Package, RelPath, Source, Visibility};
use crate::layout::join::{self, JoinPlan, Purpose};

const KPTS_OWN_COMMENT: &str = "# kpt-merge:";

pub struct Joined {
    pub findings: Vec<Finding>,
    /// Empty after an error.
    pub files: Files,
    /// Where each file went that moved.
    pub homes: BTreeMap<RelPath, RelPath>,
}

impl Joined {
    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// The root's `.krmignore` does not reach into a stage, so a file can be seen there and not at home.
    pub fn refuse_what_would_be_hidden(
        &mut self,
        root: &Path,
        input: &Input,
    ) -> anyhow::Result<()> {
        let mut out = Findings::new(RuleId::Split);
        for source in input.sources.iter().filter(|source| source.visibility == Visibility::Visible)
        {
            let Some((path, home)) =
                source.path.as_ref().and_then(|path| self.homes.get_key_value(path))
            else {
                continue;
            };
            if self.files.written.contains_key(home) && krmignore::hides_below(root, home)? {
                let message = format!("cannot join: as {home}, a .krmignore would hide this file");
                out.error(
                    Place::File(path.clone()),
                    message,
                    "rename the file, or change the pattern",
                );
            }
        }
        self.findings.extend(out.found);
        Ok(())
    }
}

impl Loaded<'_> {
    pub fn join(&self, purpose: Purpose) -> anyhow::Result<Joined> {
        let (package, input, mut out) =
            (&self.package, self.package.input, Findings::new(RuleId::Split));
        let mut plan = join::plan(&Graph::new(package, &self.config), purpose, &mut out);
        let mut files = Files::default();
        if !out.found.iter().any(|finding| finding.severity == Severity::Error) {
            let changes = std::mem::take(&mut plan.changes);
            let census = Census::after(package, &changes)?;
            files = write::files(package, changes)?;
            let edited = census.confirm(files.applied_to(input))?;
            send_home(&mut files, input, &edited, &plan)?;
            let joined = rescue_comments(&mut files, input, &plan, &mut out)?;
            if !write::is_same_population(&Package::read(&edited)?, &Package::read(&joined)?) {
                return Err(
                    InternalError("joining the files would change an object".to_owned()).into()
                );
            }
            for (path, patch) in &plan.record.patches {
                let text = joined.text_at(path).and_then(|text| patch.applied_to(text));
                text.into_iter().for_each(|text| files.put(input, path.clone(), text, path));
            }
            // A record that someone has edited must not leave a file unreadable.
            files.applied_to(input)?;
        }
        let mut joined = Joined { findings: out.found, files, homes: plan.homes };
        if joined.has_failed() {
            joined.files = Files::default();
        }
        Ok(joined)
    }
}

/// `edited` is `input` after `files`.
fn send_home(
    files: &mut Files,
    input: &Input,
    edited: &Input,
    plan: &JoinPlan,
) -> anyhow::Result<()> {
    let mut parts = BTreeMap::<&RelPath, Vec<(&RelPath, &Source)>>::new();
    for (path, source) in
        edited.sources.iter().filter_map(|source| Some((source.path.as_ref()?, source)))
    {
        parts.entry(plan.homes.get(path).unwrap_or(path)).or_default().push((path, source));
    }
    parts.retain(|home, parts| parts.iter().any(|(path, _)| path != home));
    // All go first, since one's place can be another's home.
    parts.values().flatten().for_each(|(path, _)| files.remove(input, path));
    for (home, mut parts) in parts {
        parts
            .sort_by_key(|(path, _)| (!plan.leading.contains(path), Stages::Three.of_path(path).0));
        let sources: Vec<_> = parts.iter().map(|(_, source)| *source).collect();
        files.put(input, home.clone(), write::merged(&sources)?, parts[0].0);
    }
    let others = input
        .other_files
        .iter()
        .filter_map(|path| Some((path.clone(), plan.homes.get(path)?.clone())));
    files.carried.extend(others);
    Ok(())
}

fn comments_at<'i>(input: &'i Input, path: &RelPath) -> Vec<&'i str> {
    input.source_at(path).map(|at| input.sources[at].tree.comments()).unwrap_or_default()
}

/// A comment that only a dropped copy had goes to the top of the file that lives on. Returns the
/// joined package.
fn rescue_comments(
    files: &mut Files,
    input: &Input,
    plan: &JoinPlan,
    out: &mut Findings,
) -> anyhow::Result<Input> {
    let joined = files.applied_to(input)?;
    let mut lost = BTreeMap::<RelPath, Vec<&str>>::new();
    for path in &files.replaced {
        let home = plan.homes.get(path).unwrap_or(path);
        let heir = plan.heirs.get(path).unwrap_or(home);
        let mut missing = comments_at(input, path);
        let kept: HashSet<_> =
            [home, heir].into_iter().flat_map(|place| comments_at(&joined, place)).collect();
        missing.retain(|comment| !kept.contains(comment) && !comment.starts_with(KPTS_OWN_COMMENT));
        match missing.first() {
            Some(comment) if plan.generated.contains(path) => {
                let message = format!(
                    "cannot join: this generated file goes, and its comment {comment:?} would go with it"
                );
                out.error(
                    Place::File(path.clone()),
                    message,
                    "move the comment elsewhere, or remove it",
                );
            }
            Some(_) => lost.entry(heir.clone()).or_default().extend(missing),
            None => {}
        }
    }
    if lost.is_empty() {
        return Ok(joined);
    }
    for (path, comments) in lost {
        let Some(tree) = joined.source_at(&path).map(|at| &joined.sources[at].tree) else {
            continue;
        };
        let comments: indexmap::IndexSet<_> = comments.into_iter().collect();
        let lines: String =
            comments.into_iter().flat_map(|comment| [comment, tree.newline()]).collect();
        files.put(input, path.clone(), lines + tree.text(), &path);
    }
    Ok(files.applied_to(input)?)
}
