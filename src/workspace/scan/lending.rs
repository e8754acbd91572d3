//! A unit's policy is judged with what the rest of the repository says: the nearest template of each
//! kind that it lacks, the nearest Config, what is synced, and the Providers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::Unit;
use crate::config::Config;
use crate::gatekeeper::{CONFIG, Class, PROVIDER, SYNC_SET, Template};
use crate::graph::Graph;
use crate::krm::{GroupKind, Input, ObjectIx, Package, RelPath, Source};
use crate::near_miss::NearMisses;
use crate::policy::CONFIG_NAME;
use crate::workspace::build::{File, OverlayFiles};

/// One object, as a source of its own.
struct Lender {
    folder: PathBuf,
    source: Source,
}

#[derive(Default)]
pub struct Lenders {
    /// By the kind that they define.
    templates: BTreeMap<String, Vec<Lender>>,
    configs: Vec<Lender>,
    /// SyncSets and Providers, by kind and name.
    settings: BTreeMap<(GroupKind<'static>, String), Vec<Lender>>,
}

impl Lenders {
    /// `folder_of` takes a file of the input.
    pub fn add(
        &mut self,
        input: &Input,
        folder_of: impl Fn(&RelPath) -> PathBuf,
    ) -> anyhow::Result<()> {
        let (package, config) = (Package::read(input)?, Config::default());
        for (ix, object) in Graph::new(&package, &config).deployed() {
            let list = match (Class::of(object), object.group_kind) {
                (Class::Template, _) => Template(object)
                    .kind()
                    .map(|kind| self.templates.entry(kind.to_owned()).or_default()),
                (_, CONFIG) if object.name == CONFIG_NAME => Some(&mut self.configs),
                (_, own) => [SYNC_SET, PROVIDER]
                    .into_iter()
                    .find(|kind| *kind == own)
                    .map(|kind| self.settings.entry((kind, object.name.to_owned())).or_default()),
            };
            if let Some(list) = list {
                let folder = absolute(&folder_of(&object.file.clone().unwrap_or_default()));
                list.push(Lender { folder, source: alone(&package, ix)? });
            }
        }
        Ok(())
    }

    pub fn lend_to(&self, unit: &mut Unit) -> anyhow::Result<()> {
        let (package, config) = (Package::read(&unit.target.input)?, Config::default());
        let graph = Graph::new(&package, &config);
        let constraints =
            graph.of_class(Class::Constraint).filter(|(ix, _)| graph.template_of(*ix).is_none());
        let lacking: BTreeSet<_> = constraints.map(|(_, constraint)| constraint.kind()).collect();
        // With the template that it nearly names, a misspelt kind is told from an external one.
        let meant = |kind| match self.templates.contains_key(kind) {
            true => Some(kind),
            false => {
                NearMisses::new(self.templates.keys().map(String::as_str)).closest(kind, |_| true)
            }
        };
        let kinds: BTreeSet<_> = lacking
            .into_iter()
            .filter_map(meant)
            .filter(|kind| graph.template(kind).is_none())
            .collect();
        let mut wanted: Vec<_> =
            kinds.into_iter().filter_map(|kind| self.templates.get(kind)).collect();
        if graph.deployed().any(|(_, object)| Class::of(object).is_gatekeepers()) {
            let holds = |kind, name: &str| {
                graph.deployed().any(|(_, own)| own.group_kind == kind && own.name == name)
            };
            wanted.extend(Some(&self.configs).filter(|_| !holds(CONFIG, CONFIG_NAME)));
            wanted.extend(
                self.settings
                    .iter()
                    .filter(|((kind, name), _)| !holds(*kind, name))
                    .map(|(_, sets)| sets),
            );
        }
        let place = absolute(&unit.place);
        let lent: Vec<_> =
            wanted.into_iter().filter_map(|lenders| nearest(lenders, &place)).cloned().collect();
        unit.target.input.sources.extend(lent);
        Ok(())
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_default().clean()
}

fn nearest<'l>(lenders: &'l [Lender], place: &Path) -> Option<&'l Source> {
    lenders.iter().min_by_key(|lender| distance(&lender.folder, place)).map(|lender| &lender.source)
}

/// The nearest folder shares the longest path with `place`, and of those it is the least deep.
pub fn distance(folder: &Path, place: &Path) -> impl Ord + use<> {
    let shared = folder.components().zip(place.components()).take_while(|(a, b)| a == b);
    (Reverse(shared.count()), folder.components().count())
}

/// It has no path, so that nothing in the unit can be taken to name it.
fn alone(package: &Package<'_>, ix: ObjectIx) -> anyhow::Result<Source> {
    let home = package.source_of(ix);
    let text = package[ix].node.standalone().into_bytes();
    let mut source = Source::parse_with(home.label.clone(), None, text, home.tolerance)?;
    let file = || OverlayFiles::of_resource(File::new(home.label.clone(), home.tree.clone()));
    source.provenance = Some(home.provenance.clone().unwrap_or_else(|| Arc::new(file())));
    Ok(source)
}
