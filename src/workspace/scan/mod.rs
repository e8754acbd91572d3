//! Finds what deploys together in a repository, as that is laid out.

mod lending;
mod mention;
mod tree;
mod unit;
mod units;
mod unread;
mod wrapped;

use std::path::{Path, PathBuf};

use self::lending::Lenders;
pub use self::lending::distance;
pub use self::mention::mentions_gatekeeper;
use self::tree::Tree;
pub use self::unit::{Shape, Unit};
use self::units::Skipped;
pub use self::unread::Unread;
use super::read::label_from_here;
use super::repository::{Member, Repository, git_root};
use super::{Target, find, take_unreadable};
use crate::finding::Severity;
use crate::krm::InputError;
use crate::yaml::Tolerance;

#[derive(Default)]
pub struct Scan {
    pub units: Vec<Unit>,
    /// An error if it is surely a manifest that is meant to be read as it is.
    pub unreadable: Vec<(InputError, Severity)>,
    pub unread: Unread,
    pub skipped: Skipped,
}

impl Scan {
    pub fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let (mut scan, mut lenders) = (Self::default(), Lenders::default());
        let (files, others) = find::files_and_others(paths);
        if let Some(first) = files.first() {
            scan.add_loose(
                Target::of_files(&files, Tolerance::Templates)?,
                first.parent().unwrap_or(first),
            );
        }
        for path in others {
            if path.is_dir() {
                scan.add_policy_in(path)?;
            } else {
                let member = Member::at(path)?;
                scan.add_loose(Target::piped(member, Tolerance::RepeatedKeys)?, Path::new("."));
            }
        }
        scan.unread.take_templates(&mut scan.unreadable);
        scan.unread.pass_over_sources(&scan.units);
        let wrapped = wrapped::units(&scan.units, &mut scan.unread)?;
        scan.units.extend(wrapped);
        paths.iter().for_each(|path| scan.unread.pass_over_samples(path, &mut scan.unreadable));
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
        scan.add_folder(folder, is_wanted).map(|_| scan)
    }

    /// What was named, by the user or by `gatefold.toml`, is built whatever it mentions.
    fn add_policy_in(&mut self, folder: &Path) -> anyhow::Result<()> {
        let listed = Repository::around(folder)?.listed_below(folder)?;
        let is_named = |place: &Path| {
            place
                .strip_prefix(folder)
                .is_ok_and(|it| it == Path::new("") || listed.iter().any(|each| each == it))
        };
        let first = self.units.len();
        let tree =
            self.add_folder(folder, &|place| is_named(place) || mentions_gatekeeper(place))?;
        self.unread.look_in(&tree, &self.units[first..]);
        Ok(())
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<Tree> {
        let mut tree = Tree::read(folder, Repository::around(folder)?)?;
        self.unreadable.extend(tree.take_unreadable());
        self.units.extend(units::of(&tree, is_wanted, &mut self.skipped)?);
        Ok(tree)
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
