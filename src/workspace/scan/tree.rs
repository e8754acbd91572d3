//! All the files of a folder that git and `gatefold.toml` do not leave out.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use ignore::WalkBuilder;

use crate::finding::Severity;
use crate::krm::{Form, Input, InputError, RelPath};
use crate::workspace::build::File;
use crate::workspace::folder::{self, Reading};
use crate::workspace::read::label;
use crate::workspace::repository::Repository;
use crate::workspace::{krmignore, take_unreadable};
use crate::yaml::Tolerance;

pub struct Tree {
    pub root: PathBuf,
    pub repository: Repository,
    pub input: Input,
    pub excluded_paths: usize,
    /// The paths below the root that no `.gitignore` hides.
    tracked: HashSet<PathBuf>,
}

impl Tree {
    pub fn read(root: &Path, repository: Repository) -> anyhow::Result<Self> {
        let mut walk = WalkBuilder::new(root);
        // The user's own global list would make the result differ from CI's.
        walk.hidden(false).ignore(false).git_global(false).require_git(false);
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let tracked =
            entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        let (root, input) = (root.to_owned(), Input::new(Form::Folder, Vec::new()));
        let mut tree =
            Self { tracked: tracked.collect(), root, repository, input, excluded_paths: 0 };
        (tree.input, tree.excluded_paths) = tree.read_below(&RelPath::default())?;
        Ok(tree)
    }

    /// Reads a folder as a package of its own. Also counts the paths that are left out.
    pub fn read_below(&self, folder: &RelPath) -> anyhow::Result<(Input, usize)> {
        let (place, count) = (self.place_of(folder), Cell::new(0));
        let is_listed = self.repository.exclusions_below(&self.root);
        let is_excluded = &|path: &Path, is_folder| {
            let path = Path::new(folder.as_str()).join(path);
            let is_tracked = self.tracked.contains(&path);
            let is_excluded =
                is_listed(&path, is_folder) || (!is_tracked && self.root.join(&path).exists());
            count.set(count.get() + usize::from(is_excluded && !path.ends_with(".git")));
            is_excluded
        };
        let reading = Reading {
            label: label(&place),
            output: None,
            is_excluded,
            skips_excluded: true,
            tolerance: Tolerance::Templates,
        };
        Ok((folder::read(&place, reading)?, count.get()))
    }

    pub fn is_hidden(&self, path: &RelPath) -> bool {
        krmignore::hides(&self.place_of(path)).unwrap_or(false)
    }

    pub fn place_of(&self, path: &RelPath) -> PathBuf {
        if path.is_root() { self.root.clone() } else { self.root.join(path.as_str()) }
    }

    /// A repository also holds YAML for templating tools, and broken samples of other things.
    pub fn take_unreadable(&mut self) -> Vec<(InputError, Severity)> {
        let judge = |error: InputError| {
            let file = File::read(Path::new(&error.label));
            let is_policy = file.text().contains(".gatekeeper.sh/");
            (
                error,
                if is_policy && !is_template(file.text()) {
                    Severity::Error
                } else {
                    Severity::Warning
                },
            )
        };
        take_unreadable(&mut self.input).into_iter().map(judge).collect()
    }
}

pub fn is_template(text: &str) -> bool {
    ["{{", "{%", "<%", "#@", "%{"].iter().any(|mark| text.contains(mark))
}
