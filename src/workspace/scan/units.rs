//! Divides a tree of files into what deploys together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::tree::Tree;
use super::unit::is_among_samples;
use super::unread::first_object_in;
use super::{Shape, Unit};
use crate::config::{Config, Stage};
use crate::graph::{self, Graph, Role};
use crate::krm::{Form, Input, Package, RelPath, Source, TypeFault, Visibility, helm};
use crate::workspace::build::{BuildOutput, File, Job};
use crate::workspace::building::Likeness;
use crate::workspace::{Target, chart, take_unreadable};

/// Counts of what no unit holds.
#[derive(Default)]
pub struct Skipped {
    pub excluded_paths: usize,
    pub links: usize,
    /// Files that a `.krmignore` hides.
    pub hidden: usize,
    pub fixtures: usize,
    pub library_charts: usize,
    /// Those that were not wanted.
    pub charts: usize,
    pub overlays: usize,
    pub notes: Vec<String>,
}

/// `is_wanted` takes the folder of what has to be built.
pub fn of(
    tree: &Tree,
    is_wanted: &dyn Fn(&Path) -> bool,
    skipped: &mut Skipped,
) -> anyhow::Result<Vec<Unit>> {
    let (package, config) = (Package::read(&tree.input)?, Config::default());
    let graph = Graph::new(&package, &config);
    let visible =
        tree.input.sources.iter().filter(|source| source.visibility == Visibility::Visible);
    let sources = visible.filter_map(|source| Some((source.path.as_ref()?, source))).collect();
    let listed =
        graph.kustomizations.reach(graph.kustomizations.iter().map(|found| found.folder.clone()));
    let mut finder = Finder {
        tree,
        is_wanted,
        graph: &graph,
        sources,
        listed,
        skipped,
        units: Vec::new(),
        jobs: Vec::new(),
    };
    let packages = finder.kpt_packages()?;
    finder.kustomizations()?;
    finder.charts()?;
    finder.loose_files(&packages)?;
    finder.count_the_rest();
    Ok(finder.build())
}

struct Finder<'f> {
    tree: &'f Tree,
    is_wanted: &'f dyn Fn(&Path) -> bool,
    graph: &'f Graph<'f>,
    sources: HashMap<&'f RelPath, &'f Source>,
    /// Whatever any kustomization lists.
    listed: HashSet<RelPath>,
    skipped: &'f mut Skipped,
    units: Vec<Unit>,
    /// For each unit that has to be built: its place among them, and how.
    jobs: Vec<(usize, Job)>,
}

impl Finder<'_> {
    /// One unit for each time that `gatefold.toml` lists the folder.
    fn add(
        &mut self,
        shape: Shape,
        folder: &RelPath,
        input: Input,
        to_build: Option<RelPath>,
    ) -> anyhow::Result<()> {
        let place = self.tree.place_of(folder);
        if to_build.is_some() && !(self.is_wanted)(&place) {
            let Skipped { charts, overlays, .. } = &mut *self.skipped;
            *if shape == Shape::Chart { charts } else { overlays } += 1;
            return Ok(());
        }
        for member in self.tree.repository.members_at(&place)? {
            let job = to_build.clone().map(|file| Job::new(file, &place, &member.values));
            self.jobs.extend(job.map(|job| (self.units.len(), job)));
            let root = (shape == Shape::KptPackage).then(|| place.clone());
            let unit = Unit::new(shape, &place, Target::new(input.clone(), root, member));
            self.units.push(Unit { is_sample: is_among_samples(folder.as_str().as_ref()), ..unit });
        }
        Ok(())
    }

    fn files<'p>(&self, paths: impl IntoIterator<Item = &'p RelPath>) -> Input {
        let sources = paths.into_iter().filter_map(|path| self.sources.get(path).copied().cloned());
        let mut input = Input::new(Form::LooseFiles, sources.collect());
        input.sources.sort_by(|a, b| a.path.cmp(&b.path));
        Input { label_prefix: self.tree.input.label_prefix.clone(), ..input }
    }

    /// Returns the folders of the outermost ones.
    fn kpt_packages(&mut self) -> anyhow::Result<BTreeSet<RelPath>> {
        let kptfiles =
            self.graph.with_role(Role::Kptfile).filter_map(|(_, object)| object.folder());
        let whole = |folder: RelPath| {
            let is_stage = Stage::named(folder.file_name()).is_some();
            if is_stage && graph::is_split(self.graph.package, &folder.parent()) {
                folder.parent()
            } else {
                folder
            }
        };
        let all: BTreeSet<_> = kptfiles.map(whole).collect();
        let outermost: BTreeSet<_> =
            all.iter().filter(|folder| folder.is_root() || !is_in(folder, &all)).cloned().collect();
        for folder in &outermost {
            let (mut input, _) = self.tree.read_below(folder)?;
            take_unreadable(&mut input);
            // kpt would send an overlay's files unbuilt, so they are not meant for it.
            let mut inside = self
                .graph
                .kustomizations
                .iter()
                .filter(|found| found.folder.below(folder.as_str()).is_some());
            if inside.any(|found| found.transform.is_some()) {
                let is_listed = |path: &RelPath| self.listed.contains(&folder.join(path));
                input.sources.retain(|source| !source.path.as_ref().is_some_and(is_listed));
                input.form = Form::LooseFiles;
            }
            self.add(Shape::KptPackage, folder, input, None)?;
        }
        Ok(outermost)
    }

    fn kustomizations(&mut self) -> anyhow::Result<()> {
        let (graph, package) = (self.graph, self.graph.package);
        for entry_point in graph.kustomizations.entry_points() {
            let (folder, object) = (&entry_point.folder, &package[entry_point.object]);
            let input = self.files(&graph.kustomizations.reach([folder.clone()]));
            // Nothing is sent, so the build may also show what gatefold does not read.
            if Likeness::of(graph, entry_point) == Likeness::Same {
                self.add(Shape::List, folder, input, None)?;
            } else {
                self.add(Shape::Overlay, folder, input, object.file.clone())?;
            }
        }
        Ok(())
    }

    /// Also those that a `.krmignore` hides, which is how `render` is kept from them.
    fn charts(&mut self) -> anyhow::Result<()> {
        let files = self.graph.package.files().filter(|file| file.file_name() == helm::CHART_FILE);
        let all: BTreeSet<_> = files.map(RelPath::parent).collect();
        let is_subchart = |folder: &RelPath| {
            folder.parent().file_name() == "charts" && all.contains(&folder.parent().parent())
        };
        for folder in all
            .iter()
            .filter(|folder| !is_subchart(folder) && chart::is_at(&self.tree.place_of(folder)))
        {
            let file = folder.child(helm::CHART_FILE);
            let description = File::read(&self.tree.place_of(&file));
            if description.roots().any(|root| root.text_at(&["type"]) == Some("library")) {
                self.skipped.library_charts += 1;
            } else {
                self.add(Shape::Chart, folder, self.files([]), Some(file))?;
            }
        }
        Ok(())
    }

    fn loose_files(&mut self, packages: &BTreeSet<RelPath>) -> anyhow::Result<()> {
        let mut by_folder = BTreeMap::<_, BTreeSet<_>>::new();
        let incomplete = self.graph.with_role(Role::Incomplete);
        // Such a file may be some tool's values, with policy inside.
        let wraps = |ix| first_object_in(self.graph.package.source_of(ix).tree.text()).is_some();
        let faulty = incomplete.filter(|(ix, it)| TypeFault::of(it).is_some() || wraps(*ix));
        for file in
            self.graph.deployed().chain(faulty).filter_map(|(_, object)| object.file.as_ref())
        {
            if !self.listed.contains(file) && !is_in(file, packages) {
                by_folder.entry(file.parent()).or_default().insert(file);
            }
        }
        by_folder.into_iter().try_for_each(|(folder, files)| {
            self.add(Shape::Loose, &folder, self.files(files), None)
        })
    }

    fn count_the_rest(&mut self) {
        let files = |role| {
            let objects = self.graph.with_role(role).filter(|(_, object)| object.is_complete());
            objects.filter_map(|(_, object)| object.file.as_ref()).collect::<HashSet<_>>().len()
        };
        let (fixtures, hidden) = (files(Role::Fixture), files(Role::Ignored));
        self.skipped.fixtures += fixtures;
        self.skipped.hidden += hidden;
        self.skipped.links += self.tree.input.links.len();
        self.skipped.excluded_paths += self.tree.excluded_paths;
    }

    /// What cannot be built keeps its files as they are.
    fn build(mut self) -> Vec<Unit> {
        let (places, jobs): (Vec<_>, Vec<_>) = self.jobs.into_iter().unzip();
        for ((at, job), result) in places.into_iter().zip(&jobs).zip(Job::run_all(&jobs)) {
            let Unit { own_sources, target, .. } = &mut self.units[at];
            match result {
                Ok(BuildOutput { input, plugin_keys, .. }) => {
                    target.member.keys.extend(plugin_keys.into_iter().flatten());
                    (*own_sources, target.input) = (input.sources.len(), input);
                }
                Err(failure) => target.input.unbuilt.push(failure.of(job.file.clone(), false)),
            }
        }
        self.units
    }
}

/// Whether `path` lies below one of `folders`.
fn is_in(path: &RelPath, folders: &BTreeSet<RelPath>) -> bool {
    path.ancestors().chain([RelPath::default()]).any(|above| folders.contains(&above))
}
