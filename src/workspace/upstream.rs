//! `kpt pkg update`, and what it leaves undone without saying so.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::{Member, Target};
use crate::cluster::program::{self, Task};
use crate::finding::Findings;
use crate::krm::{Input, Object, Package, RelPath, kptfile, kustomization};
use crate::yaml::{Edit, Fragment, Node, Path};

/// With which kpt knows an object again after a setter has renamed it.
const UPSTREAM_IDENTIFIER: &str = "internal.kpt.dev/upstream-identifier";

/// kpt takes only a folder below its working directory.
pub fn update(
    package: &std::path::Path,
    reference: Option<&str>,
    strategy: Option<&str>,
) -> anyhow::Result<()> {
    let mut command = Command::new("kpt");
    command.current_dir(package).args(["pkg", "update"]);
    command.args(strategy.map(|strategy| format!("--strategy={strategy}")));
    command.arg(reference.map_or_else(|| ".".to_owned(), |reference| format!(".@{reference}")));
    let task = Task { purpose: "fetch the upstream package", fetches: true };
    Ok(program::output(&mut command, &task).map(drop)?)
}

fn identifier(object: &Object<'_>) -> Option<String> {
    object
        .annotation(UPSTREAM_IDENTIFIER)
        .filter(|_| object.group_kind != kptfile::KIND)
        .map(str::to_owned)
}

/// The upstream of one package, before and after an update.
pub struct Revisions<'r> {
    /// Where that package lies in the one that is updated.
    folder: &'r RelPath,
    old: Input,
    new: Input,
}

impl<'r> Revisions<'r> {
    pub fn fetch(
        kptfile: &str,
        folder: &'r RelPath,
        [old, new]: [&str; 2],
    ) -> anyhow::Result<Self> {
        let at = |commit| {
            let folder = tempfile::tempdir()?;
            let package = folder.path().join("upstream");
            fs::create_dir(&package)?;
            fs::write(package.join(kptfile::FILE_NAME), kptfile)?;
            update(&package, Some(commit), Some("force-delete-replace"))?;
            anyhow::Ok(Target::read_folder(&package, Member::default(), None)?.input)
        };
        Ok(Self { folder, old: at(old)?, new: at(new)? })
    }

    fn inside(&self, object: &Object<'_>) -> Option<RelPath> {
        object.file.as_ref()?.below(self.folder.as_str())
    }

    /// kpt keeps an object that the upstream has dropped if it differs, even by a setter's value.
    pub fn name_what_kpt_kept(
        &self,
        updated: &Package<'_>,
        out: &mut Findings,
    ) -> anyhow::Result<()> {
        let identifiers = |input| {
            let package = Package::read(input)?;
            anyhow::Ok(BTreeSet::from_iter(package.objects().filter_map(|(_, it)| identifier(it))))
        };
        let dropped = &identifiers(&self.old)? - &identifiers(&self.new)?;
        for (ix, object) in updated.objects().filter(|(_, object)| self.inside(object).is_some()) {
            if identifier(object).is_some_and(|id| dropped.contains(&id)) {
                let message = "the upstream has removed this object, and kpt keeps it because it was changed here";
                out.warning(ix, message, "delete it if you no longer want it");
            }
        }
        Ok(())
    }

    /// Where the upstream has changed a list of a kustomization, kpt takes it whole. That would unlist
    /// the user's policy, and bring back what they took out.
    pub fn restore_lists(
        &self,
        before: &Package<'_>,
        updated: &Package<'_>,
        out: &mut Findings,
    ) -> anyhow::Result<()> {
        let old = Package::read(&self.old)?;
        for (ix, merged) in updated.objects().filter(|(_, it)| kustomization::is_kustomization(it))
        {
            let local = merged.file.as_ref().and_then(|file| node_at(before, file));
            let base = self.inside(merged).and_then(|file| node_at(&old, &file));
            let Some((local, base)) = local.zip(base) else { continue };
            let keys = local.entries().into_iter().chain(base.entries());
            for key in BTreeSet::from_iter(keys.filter_map(|(key, _)| key.text())) {
                let edits = list_edits(key, [base, local, merged.node]);
                if !edits.is_empty() {
                    let message =
                        format!("keep your changes to {key}, which kpt took from the upstream");
                    out.edit(ix, Path::default().key(key.to_owned()), message, edits);
                }
            }
        }
        Ok(())
    }
}

fn node_at<'a>(package: &Package<'a>, file: &RelPath) -> Option<Node<'a>> {
    package.objects_in(file).first().map(|&ix| package[ix].node)
}

/// Makes in `merged` the additions and removals that lead from `base` to `local`.
fn list_edits<'a>(key: &str, [base, local, merged]: [Node<'a>; 3]) -> Vec<Edit> {
    let value = |item: Node<'a>| match item.as_str() {
        Some(path) => path.trim_start_matches("./").trim_end_matches('/').into(),
        None => item.to_json(),
    };
    let holds = |holder: Node<'a>, item: Node<'a>| {
        holder.items_at(&[key]).any(|it| value(it) == value(item))
    };
    // kpt itself merges the items that have a name.
    let is_unnamed = |item: &Node<'_>| item.get("name").is_none();
    let field = Path::default().key(key.to_owned());
    let removals = merged.items_at(&[key]).enumerate();
    let removals =
        removals.filter(|(_, it)| is_unnamed(it) && holds(base, *it) && !holds(local, *it));
    let additions = local.items_at(&[key]).filter(is_unnamed);
    let additions = additions.filter(|it| !holds(base, *it) && !holds(merged, *it));
    let append = |item: Node<'_>| match item.is_map() {
        true => Edit::append(field.clone(), Fragment::Text(item.standalone())),
        false => Edit::append(field.clone(), item.to_json()),
    };
    removals
        .map(|(index, _)| Edit::remove(field.index(index)))
        .chain(additions.map(append))
        .collect()
}
