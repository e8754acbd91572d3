//! What `gatefold.toml` says of a path: the packages there, their keys, and what is excluded.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use indexmap::{IndexMap, IndexSet};

use super::read::label;
use super::repository_file::{FILE_NAME, Listed, RepositoryFile};
use crate::config::Key;
use crate::finding::listing;

#[derive(Clone, Default)]
pub struct Repository {
    /// The folder of `gatefold.toml`, with no link in its path.
    folder: PathBuf,
    file: Option<Arc<RepositoryFile>>,
}

/// One package, and the settings that the repository gives it.
#[derive(Clone, Default)]
pub struct Member {
    /// As the user would type it.
    pub path: PathBuf,
    /// They rank below every other source of keys.
    pub keys: Vec<(Key, String)>,
    /// The values files of a chart.
    pub values: Vec<PathBuf>,
    /// The clusters that it is listed for.
    pub contexts: Vec<String>,
    pub repository: Repository,
}

impl Member {
    /// For a command that takes one package.
    pub fn at(path: &Path) -> anyhow::Result<Self> {
        let mut members = Repository::around(path)?.members(path)?;
        match members.iter().position(|member| member.path == path) {
            Some(at) => Ok(members.swap_remove(at)),
            None => {
                let names: IndexSet<_> = members.iter().map(|it| label(&it.path)).collect();
                bail!("{FILE_NAME} lists packages in this folder; name {}", listing(names, "or"))
            }
        }
    }
}

/// Standard input stands in the working directory, and a file to be written in its nearest folder.
pub(super) fn real(path: &Path) -> anyhow::Result<PathBuf> {
    let path = std::path::absolute(if path == Path::new("-") { Path::new(".") } else { path })?;
    let found = path
        .ancestors()
        .find_map(|above| Some(fs::canonicalize(above).ok()?.join(path.strip_prefix(above).ok()?)));
    found.with_context(|| format!("cannot read {}", path.display()))
}

/// The root of the git repository that `path` is in.
pub fn git_root(path: &Path) -> Option<PathBuf> {
    real(path).ok()?.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

impl Repository {
    pub fn around(path: &Path) -> anyhow::Result<Self> {
        for folder in real(path)?.ancestors() {
            if folder.join(FILE_NAME).is_file() {
                let file = Some(RepositoryFile::read(folder)?.into());
                return Ok(Self { folder: folder.to_owned(), file });
            } else if folder.join(".git").exists() {
                break;
            }
        }
        Ok(Self::default())
    }

    /// `None` if there is no `gatefold.toml`.
    pub fn folder(&self) -> Option<&Path> {
        self.file.as_ref().map(|_| &*self.folder)
    }

    /// Tells which paths below `root` are excluded. A root that is itself excluded was asked for.
    pub fn exclusions_below(&self, root: &Path) -> impl Fn(&Path, bool) -> bool + use<> {
        let inside =
            real(root).ok().and_then(|root| Some(root.strip_prefix(&self.folder).ok()?.to_owned()));
        let file = self.file.clone().zip(inside).filter(|(file, inside)| {
            // `a/**` matches what is in `a`, and not `a` itself.
            !file.exclude.matched_path_or_any_parents(inside.join("\u{0}"), false).is_ignore()
        });
        move |path, is_folder| {
            file.as_ref().is_some_and(|(file, inside)| {
                file.exclude.matched_path_or_any_parents(inside.join(path), is_folder).is_ignore()
            })
        }
    }

    /// The listed packages at or below `path`. With none, `path` is the one package. Listings that
    /// differ only in their context are one member.
    pub fn members(&self, path: &Path) -> anyhow::Result<Vec<Member>> {
        let mut members = IndexMap::<_, Member>::new();
        for member in self.listings(path)? {
            let key = (member.path.clone(), member.keys.clone(), member.values.clone());
            match members.get_mut(&key) {
                Some(first) => first.contexts.extend(member.contexts),
                None => drop(members.insert(key, member)),
            }
        }
        Ok(members.into_values().collect())
    }

    /// The same with one member for each `[[package]]`, in their order.
    pub fn listings(&self, path: &Path) -> anyhow::Result<Vec<Member>> {
        let (real, listed) = (real(path)?, self.file.iter().flat_map(|file| &file.packages));
        let place = |listed: &Listed| self.folder.join(listed.path.as_str());
        let mut members = Vec::new();
        for listed in listed.clone().filter(|_| path != Path::new("-")) {
            if let Ok(inside) = place(listed).strip_prefix(&real) {
                let path =
                    if inside.as_os_str().is_empty() { path.to_owned() } else { path.join(inside) };
                members.push(self.member_at(path, Some(listed)));
            }
        }
        if !members.is_empty() {
            return Ok(members);
        }
        let around = listed.filter(|listed| real.starts_with(place(listed)));
        let nearest = around.clone().map(|it| &it.path).max_by_key(|it| it.as_str().len());
        for listed in around.filter(|it| Some(&it.path) == nearest) {
            let mut member = self.member_at(path.to_owned(), Some(listed));
            // These are of the listed folder alone.
            member.values.clear();
            member.keys.retain(|(key, _)| *key != Key::FluxPath || !path.is_dir());
            members.push(member);
        }
        members.extend(nearest.is_none().then(|| self.member_at(path.to_owned(), None)));
        Ok(members)
    }

    /// Where the listed packages are below `folder`.
    pub(super) fn listed_below(&self, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let (real, listed) = (real(folder)?, self.file.iter().flat_map(|file| &file.packages));
        let inside = |it: &Listed| {
            Some(self.folder.join(it.path.as_str()).strip_prefix(&real).ok()?.to_owned())
        };
        Ok(listed.filter_map(inside).collect())
    }

    /// `path` as a package, whatever is listed below it.
    pub fn members_at(&self, path: &Path) -> anyhow::Result<Vec<Member>> {
        let mut members = self.members(path)?;
        members.retain(|member| member.path == path);
        if members.is_empty() {
            members.push(self.member_at(path.to_owned(), None));
        }
        Ok(members)
    }

    fn member_at(&self, path: PathBuf, listed: Option<&Listed>) -> Member {
        let shared = self.file.iter().flat_map(|file| &file.keys);
        Member {
            path,
            keys: shared.chain(listed.iter().flat_map(|listed| &listed.keys)).cloned().collect(),
            values: listed.map(|listed| listed.values.clone()).unwrap_or_default(),
            contexts: listed.iter().flat_map(|listed| &listed.context).cloned().collect(),
            repository: self.clone(),
        }
    }
}
