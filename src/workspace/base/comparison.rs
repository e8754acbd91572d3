//! All that is below a path, paired with what it was in the base.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::choice::Base;
use super::fixtures::Fixtures;
use super::neighbours::{follow_moves, lend};
use super::pair::Pair;
use super::parts::{self, Part, Reach, below};
use crate::change::effect::{Sample, Scope};
use crate::change::{Review, Revision};
use crate::live::LiveId;
use crate::workspace::{Loaded, Member, Repository, Settings, Target, label};
use crate::yaml::Tolerance;

pub struct Comparison {
    /// Those in which something differs.
    pub pairs: Vec<Pair>,
    /// What could not be read on one side, and why.
    pub unread: Vec<(PathBuf, String)>,
    /// Whether that includes one of today's files of policy.
    pub has_a_broken_file: bool,
    roots: [PathBuf; 2],
    fixtures: OnceCell<Fixtures>,
}

impl Comparison {
    pub fn of(path: &Path, base: &Base, reach: Reach, settings: &Settings) -> anyhow::Result<Self> {
        let (roots, settings) = ([base.place_of(path)?, path.to_owned()], &settings.unsplit());
        let parts = parts::find([&roots[0], path], reach, settings)?;
        Ok(Self::of_parts(parts, roots, base, settings))
    }

    /// Files that are one package together.
    pub fn of_files(files: &[&PathBuf], base: &Base, settings: &Settings) -> anyhow::Result<Self> {
        let (settings, first) =
            (&settings.unsplit(), files.first().map_or(Path::new("."), |it| it));
        if !base.is_a_revision() && files.len() == 1 {
            return Self::of(first, base, Reach::Packages, settings);
        }
        let mut earlier =
            files.iter().map(|file| base.place_of(file)).collect::<anyhow::Result<Vec<_>>>()?;
        earlier.retain(|file| file.exists());
        let whole = |files: &[&PathBuf]| {
            Target::of_files(files, Tolerance::Templates)
                .and_then(Target::whole)
                .map_err(|error| format!("{error:#}"))
        };
        let then = match earlier.first() {
            Some(folder) if folder.is_dir() => Some(parts::whole(Member::at(folder)?, settings)),
            Some(_) => Some(whole(&earlier.iter().collect::<Vec<_>>())),
            None => None,
        };
        let parts = [then, Some(whole(files))]
            .map(|side| Vec::from_iter(side.map(|target| Part { place: PathBuf::new(), target })));
        Ok(Self::of_parts(parts, [first.to_owned(), first.to_owned()], base, settings))
    }

    /// A package that is loaded already. `earlier` is where the base has it, or its output.
    pub fn of_loaded(
        now: &Loaded<'_>,
        path: &Path,
        earlier: &Path,
        base: &Base,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let settings = &settings.unsplit();
        let then = match earlier.exists() {
            true => Some(
                parts::whole(
                    Repository::around(earlier)?.members_at(earlier)?.swap_remove(0),
                    settings,
                )
                .map_err(anyhow::Error::msg)?,
            ),
            false => None,
        };
        let then = then.as_ref().map(|target| target.load(settings)).transpose()?;
        let pairs = vec![Pair::new(path.to_owned(), [then.as_ref(), Some(now)], true)];
        Ok(Self::new(pairs, Vec::new(), [base.place_of(path)?, path.to_owned()]))
    }

    fn of_parts(
        parts: [Vec<Part>; 2],
        roots: [PathBuf; 2],
        base: &Base,
        settings: &Settings,
    ) -> Self {
        // Files and streams are staged as a package would be.
        let staged = |Part { place, target }| Part {
            place,
            target: target.and_then(|it| it.into_folder().map_err(|error| format!("{error:#}"))),
        };
        let mut parts = parts.map(|side| side.into_iter().map(staged).collect::<Vec<_>>());
        let mut unread = BTreeMap::new();
        for (side, prefix) in parts.iter().zip(["in the base, ", ""]) {
            for Part { place, target } in side {
                let why = target
                    .as_ref()
                    .map(|it| it.load(settings).err().map(|error| format!("{error:#}")));
                if let Some(why) = why.unwrap_or_else(|why| Some(why.clone())) {
                    unread.insert(place.clone(), format!("{prefix}{}", base.explain(&why)));
                }
            }
        }
        let has_a_broken_file =
            parts[1].iter().any(|it| it.target.is_err() && roots[1].join(&it.place).is_file());
        // Half a package would look as if the rest had come or gone.
        let holder = |place: &PathBuf| {
            let holders = parts
                .iter()
                .flatten()
                .filter(|it| it.target.is_ok() && place.starts_with(&it.place));
            holders.map(|it| it.place.clone()).max().filter(|_| place.extension().is_some())
        };
        let broken: BTreeSet<_> =
            unread.keys().cloned().chain(unread.keys().filter_map(holder)).collect();
        parts.iter_mut().for_each(|side| side.retain(|part| !broken.contains(&part.place)));
        let mut pairs = Vec::new();
        for [then, now] in paired(parts, settings) {
            let Some(place) = now.as_ref().or(then.as_ref()).map(|part| part.place.clone()) else {
                continue;
            };
            let [then, now] = [then, now].map(|part| part.and_then(|part| part.target.ok()));
            let loaded =
                [&then, &now].map(|target| target.as_ref().and_then(|it| it.load(settings).ok()));
            let pair =
                Pair::new(below(&roots[1], &place), loaded.each_ref().map(Option::as_ref), false);
            drop(loaded);
            // What has gone is reported under the name that it had.
            let empty = || {
                let prefix = Path::new(&then?.input.label_prefix)
                    .strip_prefix(label(&roots[0]))
                    .map(|it| below(&roots[1], it));
                let path = prefix.unwrap_or_else(|_| pair.path.clone());
                Target::empty(&path, &Repository::around(&path).ok()?).ok()
            };
            pairs.push(Pair { target: now.or_else(empty), ..pair });
        }
        let unread =
            unread.into_iter().map(|(place, why)| (below(&roots[1], &place), why)).collect();
        Self { has_a_broken_file, ..Self::new(pairs, unread, roots) }
    }

    fn new(mut pairs: Vec<Pair>, unread: Vec<(PathBuf, String)>, roots: [PathBuf; 2]) -> Self {
        pairs.sort_by(|a, b| a.path.cmp(&b.path));
        follow_moves(&mut pairs);
        lend(&mut pairs);
        pairs.retain(Pair::differs);
        Self { pairs, unread, has_a_broken_file: false, roots, fixtures: OnceCell::new() }
    }

    pub fn review<'p>(&self, pair: &'p Pair, objects: &[Sample]) -> Review<'p> {
        let revisions @ [then, now] = pair.revisions.each_ref();
        let (mut samples, mut tests) = (objects.to_vec(), Vec::new());
        if Scope::may_matter(&then.changes_to(now)) {
            let fixtures =
                self.fixtures.get_or_init(|| Fixtures::read([&self.roots[0], &self.roots[1]]));
            samples.extend(fixtures.of(revisions));
            tests = fixtures.of_bare_templates(revisions);
        }
        let mut review = Review::new(revisions, pair.order, samples, |id| !pair.lent.contains(id));
        tests.into_iter().for_each(|(constraint, samples)| review.add_test(constraint, &samples));
        review
    }

    /// Why a review went without the fixtures of a side.
    pub fn unread_suites(&self) -> &[anyhow::Error] {
        self.fixtures.get().map_or(&[], |fixtures| &fixtures.failures)
    }
}

/// By place, and in order where a folder is listed twice. Then what is left, by the objects that they share.
fn paired([mut then, now]: [Vec<Part>; 2], settings: &Settings) -> Vec<[Option<Part>; 2]> {
    let mut pairs = Vec::new();
    for part in now {
        let at = then.iter().position(|it| it.place == part.place);
        pairs.push([at.map(|at| then.remove(at)), Some(part)]);
    }
    let ids = |part: &Part| -> BTreeSet<LiveId> {
        let Some(loaded) = part.target.as_ref().ok().and_then(|it| it.load(settings).ok()) else {
            return BTreeSet::new();
        };
        let graph = loaded.graph();
        graph.deployed().map(|(ix, _)| Revision::id_of(&graph, ix)).collect()
    };
    let mut gone: Vec<_> = then.into_iter().map(|part| (ids(&part), part)).collect();
    for [earlier, part] in pairs.iter_mut().filter(|[earlier, _]| earlier.is_none()) {
        let own = part.as_ref().filter(|_| !gone.is_empty()).map(ids).unwrap_or_default();
        let shared = gone
            .iter()
            .enumerate()
            .map(|(at, (ids, _))| (ids.intersection(&own).count(), ids.len(), at));
        let best = shared.filter(|(shared, all, _)| shared * 2 > *all).max();
        *earlier = best.map(|(.., at)| gone.remove(at).1);
    }
    pairs.extend(gone.into_iter().map(|(_, part)| [Some(part), None]));
    pairs
}
