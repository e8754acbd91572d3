//! Writes the part of a commit that a path needs into a temporary folder, where every command and
//! every build tool can read it as it reads the working tree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use foldhash::HashSet;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use tempfile::TempDir;

use super::git::Git;
use super::references::named_in;
use crate::krm::{RelPath, helm};
use crate::workspace::build::File;
use crate::workspace::manifest_file::has_manifest_name;
use crate::workspace::read::label;
use crate::workspace::repository::real;
use crate::workspace::repository_file::{self, FILE_NAME};

/// What a folder says of those below it.
const INHERITED: [&str; 3] = [FILE_NAME, ".gitignore", ".krmignore"];

pub struct Checkout {
    git: Git,
    tree: ObjectId,
    copy: Copy,
}

struct Copy {
    /// With no link in its path.
    folder: PathBuf,
    written: HashSet<RelPath>,
    /// What has been named, and is yet to be looked for.
    pending: Vec<RelPath>,
    _temporary: TempDir,
}

#[derive(Clone, Copy)]
struct Entry {
    kind: EntryKind,
    id: ObjectId,
}

impl Checkout {
    pub fn new(git: Git, tree: ObjectId) -> anyhow::Result<Self> {
        let temporary = tempfile::tempdir()
            .context("cannot make a temporary folder for the base; set TMPDIR")?;
        // Its files may hold Secrets.
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        let folder = fs::canonicalize(temporary.path())?.join("base");
        private.create(&folder)?;
        // The search for a gatefold.toml ends here.
        fs::create_dir(folder.join(".git"))?;
        let copy = Copy {
            folder,
            written: HashSet::default(),
            pending: Vec::new(),
            _temporary: temporary,
        };
        Ok(Self { git, tree, copy })
    }

    pub fn place_of(&mut self, path: &Path) -> anyhow::Result<PathBuf> {
        let inside =
            real(path)?.strip_prefix(&self.git.root).ok().and_then(|it| RelPath::new(&label(it)));
        let inside = inside
            .with_context(|| format!("{} is not in the base's repository", path.display()))?;
        let above: Vec<_> = [inside.clone()]
            .into_iter()
            .chain(inside.ancestors())
            .chain([RelPath::default()])
            .collect();
        self.copy
            .pending
            .extend(above.iter().flat_map(|folder| INHERITED.map(|name| folder.child(name))));
        self.copy.pending.push(inside.clone());
        self.take_pending()?;
        for folder in above {
            self.take_what_is_listed(&folder)?;
        }
        Ok(self.copy.folder.join(inside.as_str()))
    }

    pub fn without_its_folder(&self, message: &str) -> String {
        let folder = self.copy.folder.display();
        message.replace(&format!("{folder}/"), "").replace(&folder.to_string(), ".")
    }

    /// A `gatefold.toml` is valid only with the folders and the values files that it lists.
    fn take_what_is_listed(&mut self, folder: &RelPath) -> anyhow::Result<()> {
        let text = File::read(&self.copy.folder.join(folder.child(FILE_NAME).as_str()));
        for (package, values) in repository_file::listed_paths(text.text()) {
            let package = folder.join(&package);
            self.copy.make_folder(&package)?;
            self.copy.pending.extend(
                values
                    .iter()
                    .flat_map(|name| [&package, folder].map(|it| it.resolve(name)))
                    .flatten(),
            );
        }
        self.take_pending()
    }

    fn take_pending(&mut self) -> anyhow::Result<()> {
        while let Some(path) = self.copy.pending.pop() {
            if let Some((path, entry)) = self.look_up(&path)? {
                self.copy.make_folder(&path.parent())?;
                self.copy.write(&self.git, &self.git.root, &path, entry, false)?;
            }
        }
        Ok(())
    }

    /// The entry at `path`, or the link or the submodule that is on the way to it.
    fn look_up(&self, path: &RelPath) -> anyhow::Result<Option<(RelPath, Entry)>> {
        let mut found = (RelPath::default(), Entry { kind: EntryKind::Tree, id: self.tree });
        for step in path.ancestors().rev().chain([path.clone()]).filter(|step| !step.is_root()) {
            match found.1.kind {
                EntryKind::Tree => {}
                EntryKind::Link | EntryKind::Commit => break,
                _ => return Ok(None),
            }
            let tree = self.git.repository.find_tree(found.1.id).map_err(missing)?;
            let Some(entry) = tree.find_entry(step.file_name()) else { return Ok(None) };
            found = (step, Entry { kind: entry.mode().kind(), id: entry.object_id() });
        }
        Ok(Some(found))
    }
}

fn missing(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!(
        "the base is not whole ({error}); in a partial clone, run `git fetch --refetch --no-filter`"
    )
}

impl Copy {
    /// Nothing is written through a link, which could lead anywhere.
    fn make_folder(&self, folder: &RelPath) -> anyhow::Result<()> {
        for step in folder.ancestors().rev().chain([folder.clone()]) {
            let place = self.folder.join(step.as_str());
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_dir() => {}
                Ok(_) => bail!("in the base, {step} is no folder"),
                Err(_) => fs::create_dir(&place)?,
            }
        }
        Ok(())
    }

    /// `working` is the top of the working tree. Outside a chart, only manifests and settings are read.
    fn write(
        &mut self,
        git: &Git,
        working: &Path,
        path: &RelPath,
        entry: Entry,
        is_in_chart: bool,
    ) -> anyhow::Result<()> {
        if path.file_name().eq_ignore_ascii_case(".git") || !self.written.insert(path.clone()) {
            return Ok(());
        }
        let (place, beside) = (self.folder.join(path.as_str()), working.join(path.as_str()));
        match entry.kind {
            EntryKind::Tree => {
                self.make_folder(path)?;
                let tree = git.repository.find_tree(entry.id).map_err(missing)?;
                let is_chart = tree.find_entry(helm::CHART_FILE).is_some();
                for child in tree.iter() {
                    let child = child.map_err(missing)?;
                    let name = child.filename().to_string();
                    let inside = path.resolve(&name).filter(|it| it.file_name() == name);
                    let entry = Entry { kind: child.mode().kind(), id: child.object_id() };
                    let is_file = matches!(entry.kind, EntryKind::Blob | EntryKind::BlobExecutable);
                    let is_read = |it: &RelPath| {
                        has_manifest_name(it) || name.starts_with('.') || name == FILE_NAME
                    };
                    if let Some(inside) =
                        inside.filter(|it| !is_file || is_chart || is_in_chart || is_read(it))
                    {
                        self.write(git, working, &inside, entry, is_chart || is_in_chart)?;
                    }
                }
                if is_chart {
                    lend_dependencies(&beside, &place)?;
                }
            }
            // One that is not checked out is empty on both sides.
            EntryKind::Commit if !beside.join(".git").exists() => self.make_folder(path)?,
            EntryKind::Commit => {
                let inner = Git::at(beside)?;
                let id = inner.tree_of(entry.id).with_context(|| {
                    format!("the submodule {path} lacks the base's commit; run `git fetch` in it")
                })?;
                self.written.remove(path);
                self.write(
                    &inner,
                    working,
                    path,
                    Entry { kind: EntryKind::Tree, id },
                    is_in_chart,
                )?;
            }
            EntryKind::Link => {
                let blob = git.repository.find_blob(entry.id).map_err(missing)?;
                let target = String::from_utf8_lossy(&blob.data);
                link(Path::new(&*target), &place)?;
                self.pending.extend(path.parent().resolve(&target));
            }
            EntryKind::Blob | EntryKind::BlobExecutable => {
                let blob = git.repository.find_blob(entry.id).map_err(missing)?;
                std::io::Write::write_all(&mut fs::File::create_new(&place)?, &blob.data)?;
                let named = named_in(&place, &blob.data);
                self.pending.extend(named.iter().filter_map(|name| path.parent().resolve(name)));
            }
        }
        Ok(())
    }
}

/// What `helm dependency build` has fetched is seldom committed. It serves both if they ask for the same.
fn lend_dependencies(working: &Path, copy: &Path) -> anyhow::Result<()> {
    let asked = |chart: &Path| {
        let description = File::read(&chart.join(helm::CHART_FILE));
        description.roots().next()?.get("dependencies").map(|all| all.to_json())
    };
    let [fetched, lacking] = [working, copy].map(|chart| chart.join("charts"));
    if fetched.is_dir()
        && !lacking.exists()
        && asked(copy).is_some_and(|all| Some(all) == asked(working))
    {
        link(&fetched, &lacking)?;
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, place: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

/// As git does where there are no links.
#[cfg(not(unix))]
fn link(target: &Path, place: &Path) -> std::io::Result<()> {
    fs::write(place, target.as_os_str().as_encoded_bytes())
}
