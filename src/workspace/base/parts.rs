//! What deploys together below a path, found in the same way now and in the base.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::loose;
use super::references::is_untouched;
use crate::finding::Severity;
use crate::gatekeeper::Class;
use crate::krm::{Object, kptfile, kustomization};
use crate::workspace::build::{BuildOptions, File};
use crate::workspace::building::Sender;
use crate::workspace::find::Deployable;
use crate::workspace::scan::mentions_gatekeeper;
use crate::workspace::{Member, Repository, Scan, Settings, Shape, Target, chart, label};

/// How much below a path counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The packages that `gatefold.toml` lists there, if it lists any.
    Packages,
    /// All but the overlays and charts that never mention Gatekeeper.
    Policy,
    Everything,
}

pub struct Part {
    /// Below the path that was given: its folder, or a file that cannot be read.
    pub place: PathBuf,
    /// Built, if it has to be. Or why it cannot be read whole.
    pub target: Result<Target, String>,
}

/// The parts of the base, and then today's. An overlay or a chart that is untouched is in neither.
pub fn find(
    roots: [&Path; 2],
    reach: Reach,
    settings: &Settings,
) -> anyhow::Result<[Vec<Part>; 2]> {
    let mut listed = BTreeSet::new();
    for root in roots.into_iter().filter(|root| root.is_dir()) {
        let repository = Repository::around(root)?;
        listed.extend(repository.listed_below(root)?);
    }
    let is_top = |root: &Path| root.join(".git").exists() && !chart::is_at(root);
    let is_one = |root: &Path| {
        !root.is_dir() || (is_marked(root) && (reach == Reach::Packages || !is_top(root)))
    };
    if listed.is_empty()
        && roots.into_iter().filter(|root| root.exists() || *root == Path::new("-")).any(is_one)
    {
        listed.insert(PathBuf::new());
    }
    let is_touched = |place: &Path| {
        let [then, now] = roots.map(|root| below(root, place));
        let needs_a_build = chart::is_at(&now) || (has_kustomization(&now) && !has_kptfile(&now));
        !needs_a_build || !is_untouched(&now, &then) || settings_of(&now) != settings_of(&then)
    };
    let mut parts = [Vec::new(), Vec::new()];
    for place in listed.iter().filter(|place| is_touched(place)) {
        for (root, parts) in roots.into_iter().zip(&mut parts) {
            let path = below(root, place);
            if path.exists() || path == Path::new("-") {
                let members = Repository::around(&path)?.members_at(&path)?.into_iter();
                parts.extend(
                    members.map(|member| Part {
                        place: place.clone(),
                        target: whole(member, settings),
                    }),
                );
            }
        }
    }
    if listed.is_empty() || (reach != Reach::Packages && !listed.contains(Path::new(""))) {
        let is_unlisted = |place: &Path| !listed.iter().any(|it| place.starts_with(it));
        let mut files = [Vec::new(), Vec::new()];
        let mut marked: BTreeSet<_> = listed.clone();
        for (at, root) in roots.into_iter().enumerate().filter(|(_, root)| root.is_dir()) {
            let inside = |place: &Path| place.strip_prefix(root).unwrap_or(place).to_owned();
            let scan = Scan::within(root, &|place| {
                let mentions = |root| mentions_gatekeeper(&below(root, &inside(place)));
                is_unlisted(&inside(place))
                    && is_touched(&inside(place))
                    && (reach != Reach::Policy || roots.into_iter().any(mentions))
            })?;
            let kpt: Vec<_> = scan
                .units
                .iter()
                .filter(|it| it.shape == Shape::KptPackage)
                .map(|it| it.place.clone())
                .collect();
            for (error, severity) in &scan.unreadable {
                let place =
                    Path::new(&error.label).strip_prefix(label(root)).unwrap_or(root).to_owned();
                // What is left of it may show no sign of the policy that it holds on the other side.
                let is_policy =
                    *severity == Severity::Error || holds_policy(&roots[1 - at].join(&place));
                let [then, now] = roots.map(|root| fs::read(root.join(&place)).ok());
                parts[at].extend(
                    (is_policy && is_unlisted(&place) && then != now)
                        .then(|| Part { place, target: Err(error.to_string()) }),
                );
            }
            for unit in scan.units.into_iter().filter(|unit| is_unlisted(&inside(&unit.place))) {
                let place = inside(&unit.place);
                match (unit.shape, unit.target.input.unbuilt.first()) {
                    (Shape::Loose, _) => files[at].push((place, unit.target)),
                    // It lists what the package holds already.
                    (Shape::List, _)
                        if kpt.iter().any(|package| unit.place.starts_with(package)) => {}
                    (_, unbuilt) => {
                        let failure =
                            unbuilt.map(|it| format!("it cannot be built: {}", it.reason));
                        marked.insert(place.clone());
                        parts[at]
                            .push(Part { place, target: failure.map_or(Ok(unit.target), Err) });
                    }
                }
            }
        }
        for (parts, gathered) in parts.iter_mut().zip(loose::gathered(files, &marked)) {
            parts.extend(
                gathered.into_iter().map(|(place, target)| Part { place, target: Ok(target) }),
            );
        }
    }
    Ok(parts)
}

pub fn below(root: &Path, place: &Path) -> PathBuf {
    if place.as_os_str().is_empty() { root.to_owned() } else { root.join(place) }
}

fn holds_policy(file: &Path) -> bool {
    File::read(file).roots().any(|root| Class::of(&Object::detached(root)).is_gatekeepers())
}

fn has_kustomization(folder: &Path) -> bool {
    kustomization::FILE_NAMES.iter().any(|name| folder.join(name).is_file())
}

fn has_kptfile(folder: &Path) -> bool {
    folder.join(kptfile::FILE_NAME).is_file() || chart::is_split(folder)
}

fn is_marked(folder: &Path) -> bool {
    has_kustomization(folder) || has_kptfile(folder) || chart::is_at(folder)
}

/// What `gatefold.toml` gives each package in this folder to be built with.
fn settings_of(path: &Path) -> Option<Vec<Vec<Vec<u8>>>> {
    let members = Repository::around(path).ok()?.members_at(path).ok()?;
    members
        .iter()
        .map(|member| member.values.iter().map(|file| fs::read(file).ok()).collect())
        .collect()
}

pub fn whole(member: Member, settings: &Settings) -> Result<Target, String> {
    let read = || {
        let target = Target::read_leniently(member, None)?;
        match target.deployable(settings, Sender::Applier, BuildOptions::OFFLINE)? {
            Deployable::Whole(target) => Ok(target),
            Deployable::Unbuilt(_, failure) => anyhow::bail!("it cannot be built: {failure}"),
        }
    };
    read().map_err(|error| format!("{error:#}"))
}
