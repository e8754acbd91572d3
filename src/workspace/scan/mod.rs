//! Finds what deploys together in a repository, as that is laid out.

mod lending;
mod tree;
mod unit;
mod units;

use std::path::{Path, PathBuf};

use self::lending::Lenders;
pub use self::lending::distance;
use self::tree::Tree;
pub use self::unit::{Shape, Unit};
use self::units::Skipped;
use super::read::label_from_here;
use super::repository::{Repository, git_root};
use super::{Target, find, take_unreadable};
use crate::finding::Severity;
use crate::krm::InputError;

#[derive(Default)]
pub struct Scan {
    pub units: Vec<Unit>,
    /// An error if it is surely a manifest that is meant to be read as it is.
    pub unreadable: Vec<(InputError, Severity)>,
    pub skipped: Skipped,
}

impl Scan {
    pub fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let (mut scan, mut lenders) = (Self::default(), Lenders::default());
        let (files, others) = find::files_and_others(paths);
        if let Some(first) = files.first() {
            scan.add_loose(Target::of_files(&files)?, first.parent().unwrap_or(first));
        }
        for path in others {
            if path.is_dir() {
                scan.add_folder(path, &|_| true)?;
            } else {
                scan.add_loose(Target::at(path)?, Path::new("."));
            }
        }
        scan.units
            .iter()
            .try_for_each(|unit| lenders.add(&unit.target.input, |_| unit.place.clone()))?;
        for root in wider_roots(paths)? {
            // It was not asked about, so its faults stop nothing.
            if let Ok(mut tree) =
                Repository::around(&root).and_then(|around| Tree::read(&root, around))
            {
                tree.take_unreadable();
                lenders.add(&tree.input, |file| tree.place_of(&file.parent()))?;
            }
        }
        scan.units.iter_mut().try_for_each(|unit| lenders.lend_to(unit))?;
        Ok(scan)
    }

    /// With nothing lent, and only those of the overlays and charts whose folder `is_wanted`.
    pub(super) fn within(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> anyhow::Result<Self> {
        let mut scan = Self::default();
        scan.add_folder(folder, is_wanted).map(|()| scan)
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<()> {
        let mut tree = Tree::read(folder, Repository::around(folder)?)?;
        self.unreadable.extend(tree.take_unreadable());
        self.units.extend(units::of(&tree, is_wanted, &mut self.skipped)?);
        Ok(())
    }

    fn add_loose(&mut self, mut target: Target, folder: &Path) {
        let unreadable = take_unreadable(&mut target.input).into_iter();
        self.unreadable.extend(unreadable.map(|error| (error, Severity::Error)));
        self.skipped.notes.append(&mut target.skipped);
        self.units.push(Unit::new(Shape::Loose, folder, target));
    }
}

/// The repositories that the paths are only a part of.
fn wider_roots(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut roots = Vec::new();
    for path in paths {
        roots.extend(git_root(path).or(Repository::around(path)?.folder().map(Path::to_owned)));
    }
    roots.sort();
    roots.dedup();
    roots.retain(|root| {
        !paths.iter().any(|path| same_file::is_same_file(path, root).unwrap_or(false))
    });
    // From here where they can be, as the findings will name their files.
    let here = std::env::current_dir()?;
    let from_here = |root: PathBuf| match here.strip_prefix(&root) {
        Ok(below) => below.components().fold(PathBuf::from("."), |up, _| up.join("..")),
        Err(_) => PathBuf::from(label_from_here(&root)),
    };
    Ok(roots.into_iter().map(from_here).collect())
}
