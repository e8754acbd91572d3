//! Which base is meant, and where a path is in it.

use std::cell::RefCell;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{anyhow, bail};

use super::checkout::Checkout;
use super::git::{Commit, Git};
use crate::workspace::Listener;
use crate::workspace::read::label;

#[derive(Clone, Default, PartialEq, Eq)]
pub enum BaseChoice {
    #[default]
    Unasked,
    None,
    /// A revision or a folder.
    Named(String),
}

impl FromStr for BaseChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(if text == "none" { Self::None } else { Self::Named(text.to_owned()) })
    }
}

pub struct Base {
    pub name: String,
    pub is_asked_for: bool,
    kind: Kind,
}

enum Kind {
    Git(Box<RefCell<Checkout>>),
    /// It stands for the path that was given.
    Folder {
        folder: PathBuf,
        given: PathBuf,
    },
}

impl Base {
    pub fn find(
        choice: &BaseChoice,
        path: &Path,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<Option<Self>> {
        match choice {
            BaseChoice::Named(name) => Self::named(name, path).map(Some),
            BaseChoice::Unasked if path.is_dir() || path.is_file() => {
                let found = Git::around(path).transpose().and_then(|git| {
                    let Some((commit, git)) =
                        git.and_then(|git| Some((git.unasked(listener)?, git)))
                    else {
                        return Ok(None);
                    };
                    Ok(Some(Self { is_asked_for: false, ..Self::of_commit(git, commit)? }))
                });
                Ok(found.unwrap_or_else(|error| {
                    listener.remark(&format!(
                        "warning: found no base, so no change is judged: {error:#}"
                    ));
                    None
                }))
            }
            _ => Ok(None),
        }
    }

    /// The last commit of the repository that `path` is in, if there is one.
    pub fn at_head(path: &Path) -> anyhow::Result<Option<Self>> {
        let git = Git::around(path).transpose()?;
        let head = git.and_then(|git| Some((git.named("HEAD").ok()?, git)));
        head.map(|(commit, git)| Self::of_commit(git, commit)).transpose()
    }

    fn named(name: &str, path: &Path) -> anyhow::Result<Self> {
        let (git, folder) = (Git::around(path), Path::new(name));
        let missing = || {
            anyhow!("the base {name} is no folder, and {} is in no git repository", path.display())
        };
        let found =
            git.unwrap_or_else(|| Err(missing())).and_then(|git| Ok((git.named(name)?, git)));
        match found {
            Ok(_) if folder.exists() => {
                bail!("the base {name} is both a folder and a revision; write ./{name} or {name}^0")
            }
            Ok(_)
                if path == Path::new("-")
                    || (path.exists() && !path.is_dir() && !path.is_file()) =>
            {
                bail!("{} has no place in a revision; give a folder as the base", path.display())
            }
            Ok((commit, git)) => Self::of_commit(git, commit),
            Err(_) if folder.exists() => {
                Ok(Self { is_asked_for: true, ..Self::of_folder(label(folder), folder, path) })
            }
            Err(error) => Err(error),
        }
    }

    fn of_commit(git: Git, Commit { name, tree }: Commit) -> anyhow::Result<Self> {
        Ok(Self {
            name,
            is_asked_for: true,
            kind: Kind::Git(Box::new(Checkout::new(git, tree)?.into())),
        })
    }

    pub fn of_folder(name: String, folder: &Path, given: &Path) -> Self {
        let name = if name.is_empty() { ".".to_owned() } else { name };
        Self {
            name,
            is_asked_for: false,
            kind: Kind::Folder { folder: folder.to_owned(), given: given.to_owned() },
        }
    }

    pub fn is_a_revision(&self) -> bool {
        matches!(self.kind, Kind::Git(_))
    }

    /// Where the base has `path`, with all that it names. There may be nothing there.
    pub fn place_of(&self, path: &Path) -> anyhow::Result<PathBuf> {
        match &self.kind {
            Kind::Git(checkout) => checkout.borrow_mut().place_of(path),
            Kind::Folder { folder, given } => Ok(match path.strip_prefix(given) {
                Ok(inside) if !inside.as_os_str().is_empty() => folder.join(inside),
                _ => folder.clone(),
            }),
        }
    }

    /// A message about the base, without the name of a temporary folder.
    pub fn explain(&self, error: &dyn std::fmt::Display) -> String {
        match &self.kind {
            Kind::Git(checkout) => checkout.borrow().without_its_folder(&format!("{error:#}")),
            Kind::Folder { .. } => format!("{error:#}"),
        }
    }
}
