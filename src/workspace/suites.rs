//! Finds the suites below some paths, and reads each file that they name once.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail};
use foldhash::{HashMap, HashSet};
use ignore::WalkBuilder;

use crate::config::Stage;
use crate::gatekeeper::suite::{self, SUITE};
use crate::gatekeeper::versions::Versions;
use crate::krm::{Object, Source, TypeFault};
use crate::workspace::{Repository, Settings, label, read_file};

pub struct Suites {
    /// Each file that holds one, and its folder.
    pub suites: Vec<(Source, PathBuf)>,
    /// The version of gator that each of them is for, in the same order.
    pub versions: Vec<Versions>,
    /// What they name, or why it cannot be read.
    pub files: HashMap<PathBuf, Result<Source, String>>,
}

impl Suites {
    /// A `.krmignore` hides none of them: it is there to keep them from being applied.
    pub fn find(paths: &[PathBuf], settings: &Settings) -> anyhow::Result<Self> {
        let (mut found, mut seen) = (
            Self { suites: Vec::new(), versions: Vec::new(), files: HashMap::default() },
            HashSet::default(),
        );
        for path in paths {
            // gator's way to say "and below".
            let path = if path.ends_with("...") { path.with_file_name(".") } else { path.clone() };
            if path == Path::new("-") {
                bail!(
                    "a suite names files beside it, so it cannot come from stdin; for manifests, use --objects -"
                );
            }
            fs::metadata(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let is_excluded = Repository::around(&path)?.exclusions_below(&path);
            let mut walk = WalkBuilder::new(&path);
            walk.standard_filters(false).sort_by_file_name(Ord::cmp);
            for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build() {
                let file = entry?.into_path();
                let is_wanted = || {
                    has_yaml_name(&file)
                        && !is_excluded(file.strip_prefix(&path).unwrap_or(&file), false)
                };
                if (file == path || is_wanted())
                    && file.is_file()
                    && seen.insert(fs::canonicalize(&file)?)
                {
                    found.add(&file)?;
                }
            }
        }
        for (_, folder) in &found.suites {
            found.versions.push(Versions::default().under_key(settings.version_for_suite(folder)?));
        }
        Ok(found)
    }

    fn add(&mut self, file: &Path) -> anyhow::Result<()> {
        let bytes = read_file(file)?;
        // With the zeros of UTF-16 left out.
        let text = String::from_utf8_lossy(&bytes).replace('\0', "");
        if !text.contains(SUITE.group) || !text.contains(SUITE.kind) {
            return Ok(());
        }
        let source = Source::parse(label(file), None, bytes)?;
        objects_of(&source).try_for_each(|object| TypeFault::refuse(&object, &source))?;
        let folder = file.parent().unwrap_or(file).to_owned();
        for suite in objects_of(&source).filter(|object| object.group_kind == SUITE) {
            let tests = suite.node.items_at(&["tests"]);
            for (_, name, policy) in tests.flat_map(suite::named_files) {
                for path in places(&folder, name, policy.is_some()) {
                    self.files.entry(path).or_insert_with_key(|path| {
                        read(path).map_err(|error| format!("{error:#}"))
                    });
                }
            }
        }
        if objects_of(&source).any(|object| object.group_kind == SUITE) {
            self.suites.push((source, folder));
        }
        Ok(())
    }
}

fn has_yaml_name(file: &Path) -> bool {
    file.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

fn read(path: &Path) -> anyhow::Result<Source> {
    if path.exists() && !path.is_file() {
        bail!("{} is not a file", label(path));
    }
    Ok(Source::parse(label(path), None, read_file(path)?)?)
}

/// A list counts as one object, as it does for gator.
pub fn objects_of(source: &Source) -> impl Iterator<Item = Object<'_>> {
    let roots = source.tree.documents().map(|document| document.root());
    roots.filter(|root| !root.is_null()).map(Object::detached)
}

/// Where a named file is. For a policy, also where the split may have moved it without being able
/// to tell the suite.
pub fn places(folder: &Path, name: &str, is_policy: bool) -> Vec<PathBuf> {
    let mut named = PathBuf::new();
    for part in folder.join(name.trim_start_matches('/')).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if named.file_name().is_some() => drop(named.pop()),
            part => named.push(part),
        }
    }
    let above = named.ancestors().skip(1).filter(|_| is_policy);
    let moved = above.flat_map(|root| {
        let inside = named.strip_prefix(root).unwrap_or(&named);
        Stage::BOTH.map(|stage| root.join(stage.folder().as_str()).join(inside))
    });
    [named.clone()].into_iter().chain(moved.filter(|path| path.is_file())).collect()
}
