//! Works out the new text of each file. Touches no disk.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::Value;

use super::outcome::{self, Addition, ObjectOutcome, WriteError};
use super::section::{Joiner, Section, sections};
use crate::krm::list::list_items;
use crate::krm::object::Address;
use crate::krm::{Change, Form, Input, InputError, ObjectIx, Package, RelPath, Replaced, Source};
use crate::yaml::{self, Edit, Encoding, Patch, Path, Style, Tree};

#[derive(Debug)]
pub struct File {
    pub text: String,
    pub encoding: Encoding,
    /// The source that the text came from, whose mode it keeps.
    pub origin: Option<usize>,
}

/// The difference between a package as it was read and as it should be.
#[derive(Debug, Default)]
pub struct Files {
    pub written: BTreeMap<RelPath, File>,
    /// The sources that are written anew, or not at all.
    pub replaced: BTreeSet<RelPath>,
    /// The new place of each other file that moves.
    pub carried: BTreeMap<RelPath, RelPath>,
}

impl Files {
    /// Gives `path` this text. `like` is the source of `input` whose mode and encoding it keeps.
    pub fn put(&mut self, input: &Input, path: RelPath, text: String, like: &RelPath) {
        let origin = match self.written.get(like) {
            Some(file) => file.origin,
            None => input.source_at(like),
        };
        let encoding = origin.map(|origin| input.sources[origin].encoding).unwrap_or_default();
        self.replaced.extend(input.source_at(&path).map(|_| path.clone()));
        self.written.insert(path, File { text, encoding, origin });
    }

    pub fn remove(&mut self, input: &Input, path: &RelPath) {
        self.written.remove(path);
        self.replaced.extend(input.source_at(path).map(|_| path.clone()));
    }

    /// The package as it would be read after writing.
    pub fn applied_to(&self, input: &Input) -> Result<Input, InputError> {
        let mut output = Input { replaces: Replaced::Itself, ..input.clone() };
        let is_kept = |path| !self.replaced.contains(path) && !self.written.contains_key(path);
        output.sources = (input.sources.iter())
            .filter(|source| source.path.as_ref().is_none_or(is_kept))
            .cloned()
            .collect();
        for (path, file) in &self.written {
            let origin = file.origin.map(|origin| &input.sources[origin]);
            let label = match origin {
                Some(origin) if origin.path.as_ref() == Some(path) => origin.label.clone(),
                _ => input.label(path),
            };
            let bytes = file.encoding.encode(file.text.clone());
            output.sources.push(Source::parse(label, Some(path.clone()), bytes)?);
        }
        for file in output.other_files.iter_mut().chain(&mut output.links) {
            self.carried.get(file).inspect(|to| file.clone_from(to));
        }
        output.sources.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(output)
    }
}

pub fn files(package: &Package<'_>, changes: Vec<Change>) -> Result<Files, WriteError> {
    debug_assert_ne!(package.input.form, Form::Stream);
    let (mut files, mut created) = (Files::default(), Vec::new());
    let (outcomes, additions) = outcome::sort(package, changes)?;
    for addition in additions {
        match addition {
            Addition::Copy(object, to, edits) => {
                files.written.insert(to, copy(package, object, edits)?);
            }
            Addition::Carry(from, to) => match package.input.source_at(&from) {
                Some(index) => {
                    files.put(
                        package.input,
                        to,
                        package.input.sources[index].tree.text().to_owned(),
                        &from,
                    );
                    files.remove(package.input, &from);
                }
                None => drop(files.carried.insert(from, to)),
            },
            Addition::New(path, object) => created.push((path, object)),
        }
    }
    let mut by_source = BTreeMap::<usize, HashMap<usize, Vec<_>>>::new();
    for (object, outcome) in outcomes {
        let address = package[object].address;
        let documents = by_source.entry(address.source).or_default();
        documents.entry(address.document).or_default().push((address, outcome));
    }
    for (index, mut documents) in by_source {
        let source = &package.input.sources[index];
        let Some(home) = &source.path else { continue };
        let mut outputs = BTreeMap::<RelPath, Joiner<'_>>::new();
        for section in sections(&source.tree) {
            let outcomes = documents.remove(&section.main).unwrap_or_default();
            for (path, patch) in route(source, &section, home, outcomes) {
                let joiner = outputs.entry(path).or_insert_with(|| Joiner::new(&source.tree));
                joiner.push(&section, &patch).map_err(|error| source.edit_error(error))?;
            }
        }
        files.replaced.insert(home.clone());
        for (path, joiner) in outputs {
            let file = File { text: joiner.text, encoding: source.encoding, origin: Some(index) };
            files.written.insert(path, file);
        }
    }
    for (path, object) in created {
        add_object(&mut files, package.input, path, &object);
    }
    Ok(files)
}

fn add_object(files: &mut Files, input: &Input, path: RelPath, object: &Value) {
    let tree = input.source_at(&path).map(|at| &input.sources[at].tree);
    let new = yaml::to_block(object, tree.map_or_else(Style::default, Tree::style));
    let separator = ["---", tree.map_or("\n", Tree::newline)].concat();
    let unchanged = tree.filter(|_| !files.replaced.contains(&path)).map(Tree::text);
    let text = match files.written.get(&path).map(|file| &*file.text).or(unchanged) {
        None => new,
        Some(old) if old.ends_with('\n') => [old, &separator, &new].concat(),
        // It may end in a block scalar that a break would change.
        Some(old) => [&new, &separator, old].concat(),
    };
    files.put(input, path.clone(), text, &path);
}

/// The files that a document goes to, and its patch for each. A list can go to several.
fn route(
    source: &Source,
    section: &Section,
    home: &RelPath,
    outcomes: Vec<(Address, ObjectOutcome)>,
) -> BTreeMap<RelPath, Patch> {
    let items = list_items(source.tree.document(section.main).root());
    let mut places = vec![Some(home.clone()); items.as_ref().map_or(1, |items| items.len().max(1))];
    let mut patches = BTreeMap::<RelPath, Patch>::new();
    for (address, outcome) in outcomes {
        let place =
            (!outcome.is_deleted).then(|| outcome.destination.unwrap_or_else(|| home.clone()));
        if let Some(place) = &place {
            let patch = patches.entry(place.clone()).or_default();
            outcome.edits.into_iter().for_each(|edit| patch.add(&address.path(), edit));
        }
        places[address.item.unwrap_or(0)] = place;
    }
    if places.iter().flatten().any(|place| place == home) {
        patches.entry(home.clone()).or_default();
    }
    for (path, patch) in patches.iter_mut().filter(|_| items.is_some()) {
        for (item, _) in places.iter().enumerate().filter(|(_, place)| place.as_ref() != Some(path))
        {
            patch.add(&Path::of(&["items"]), Edit::discard(Path::default().index(item)));
        }
    }
    patches
}

fn copy(package: &Package<'_>, object: ObjectIx, edits: Vec<Edit>) -> Result<File, InputError> {
    let (source, address) = (package.source_of(object), package[object].address);
    let mut patch = Patch::default();
    edits.into_iter().for_each(|edit| patch.add(&address.path(), edit));
    let mut joiner = Joiner::new(&source.tree);
    for section in sections(&source.tree).iter().filter(|section| section.main == address.document)
    {
        joiner.push(section, &patch).map_err(|error| source.edit_error(error))?;
    }
    Ok(File { text: joiner.text, encoding: source.encoding, origin: Some(address.source) })
}
