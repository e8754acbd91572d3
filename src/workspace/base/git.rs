//! Finds a commit, with no git program and no network.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use gix::{ObjectId, Repository};

use crate::workspace::Listener;
use crate::workspace::repository::git_root;

pub struct Git {
    pub repository: Repository,
    /// The top of its files, with no link in the path.
    pub root: PathBuf,
}

pub struct Commit {
    /// For a summary.
    pub name: String,
    pub tree: ObjectId,
}

impl Git {
    pub fn around(path: &Path) -> Option<anyhow::Result<Self>> {
        git_root(path).map(Self::at)
    }

    /// It reads neither the user's configuration nor the environment, so CI finds the same.
    pub fn at(root: PathBuf) -> anyhow::Result<Self> {
        let repository = gix::open_opts(&root, gix::open::Options::isolated());
        Ok(Self {
            repository: repository
                .map_err(|error| anyhow!("cannot read the git repository: {error}"))?,
            root,
        })
    }

    pub fn tree_of(&self, commit: ObjectId) -> anyhow::Result<ObjectId> {
        let object = self.repository.find_object(commit).map_err(|error| anyhow!("{error}"))?;
        Ok(object.peel_to_tree().map_err(|error| anyhow!("{error}"))?.id)
    }

    fn id_of(&self, revision: &str) -> Option<ObjectId> {
        Some(self.repository.rev_parse_single(&*format!("{revision}^{{commit}}")).ok()?.detach())
    }

    fn commit(&self, words: &str, id: ObjectId) -> anyhow::Result<Commit> {
        let short = id.to_hex_with_len(7).to_string();
        let name = if words.starts_with(&short) { short } else { format!("{words} ({short})") };
        Ok(Commit { name, tree: self.tree_of(id)? })
    }

    pub fn named(&self, revision: &str) -> anyhow::Result<Commit> {
        let id = self.id_of(revision).with_context(|| {
            format!("the base {revision} is no folder, and no revision that this clone has; if it is one, run `{}`", self.fetching(revision))
        })?;
        self.commit(revision, id)
    }

    /// Where `HEAD` left the remote's default branch, or else `HEAD`. `None` before the first commit.
    pub fn unasked(&self, listener: &mut dyn Listener) -> Option<Commit> {
        let (head, remote) = (self.id_of("HEAD")?, self.remote());
        let named = self.repository.find_reference(&*format!("refs/remotes/{remote}/HEAD")).ok();
        let named = named.and_then(|it| Some(it.target().try_name()?.shorten().to_string()));
        let mut branches =
            named.into_iter().chain(["main", "master"].map(|name| format!("{remote}/{name}")));
        let branch =
            branches.find_map(|name| Some((self.id_of(&format!("refs/remotes/{name}"))?, name)));
        let fork = branch.as_ref().and_then(|(tip, name)| {
            let id = self.repository.merge_base(head, *tip).ok()??.detach();
            self.commit(
                &if id == *tip { name.clone() } else { format!("the merge base with {name}") },
                id,
            )
            .ok()
        });
        if fork.is_none() && self.is_shallow() {
            listener.remark(&format!(
                "warning: this shallow clone does not show where HEAD left the default branch, so only uncommitted changes are judged; give --base, or run `git fetch --unshallow {0} '+refs/heads/*:refs/remotes/{0}/*'`",
                quoted(&remote)
            ));
        }
        fork.or_else(|| self.commit("HEAD", head).ok())
    }

    fn is_shallow(&self) -> bool {
        self.repository.is_shallow().unwrap_or(false)
    }

    fn remote(&self) -> String {
        let remotes = self.repository.remote_names();
        let only = remotes.first().filter(|_| remotes.len() == 1);
        only.map_or_else(|| "origin".to_owned(), ToString::to_string)
    }

    /// The command that would bring a revision.
    fn fetching(&self, revision: &str) -> String {
        let name = revision.split(['~', '^']).next().unwrap_or_default();
        let remotes = self.repository.remote_names();
        let tracked = name
            .split_once('/')
            .filter(|(remote, _)| remotes.iter().any(|it| it[..] == *remote.as_bytes()));
        let is_id = name.len() == 40 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_short_id = name.len() >= 7 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        let (remote, wanted) = match tracked {
            _ if self.id_of(name).is_some() => (self.remote(), None),
            Some((remote, branch)) => {
                (remote.to_owned(), Some(format!("{branch}:refs/remotes/{name}")))
            }
            None if is_id => (self.remote(), Some(name.to_owned())),
            None if is_short_id => (self.remote(), None),
            None => (self.remote(), Some(format!("{name}:{name}"))),
        };
        let depth = match (self.is_shallow(), &wanted) {
            (false, _) => "",
            (true, Some(_)) if name == revision => " --depth 1",
            (true, _) => " --unshallow",
        };
        let wanted = wanted.map(|it| format!(" {}", quoted(&it))).unwrap_or_default();
        format!("git fetch{depth} {}{wanted}", quoted(&remote))
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map(Into::into).unwrap_or_default()
}
