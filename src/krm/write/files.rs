//! Works out the new text of each file. Touches no disk.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::section::{Joiner, Section, sections};
use crate::krm::{Change, Form, Input, InputError, ObjectIx, Package, RelPath, Source, package};
use crate::yaml::{self, Edit, Encoding, Patch, Path, Style};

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
}

impl Files {
    pub fn removed(&self) -> impl Iterator<Item = &RelPath> {
        self.replaced.iter().filter(|path| !self.written.contains_key(path))
    }

    /// The package as it would be read after writing.
    pub fn applied_to(self, mut input: Input) -> Result<Input, InputError> {
        input
            .sources
            .retain(|source| source.path.as_ref().is_none_or(|path| !self.replaced.contains(path)));
        for (path, file) in self.written {
            input.sources.push(Source::parse(
                input.label(&path),
                Some(path),
                file.text.into_bytes(),
            )?);
        }
        Ok(input)
    }
}

/// What happens to one object.
#[derive(Default)]
struct Fate {
    edits: Vec<Edit>,
    destination: Option<RelPath>,
    deleted: bool,
}

pub fn files(
    package: &Package<'_>,
    changes: impl IntoIterator<Item = Change>,
) -> Result<Files, InputError> {
    debug_assert_ne!(package.input.form, Form::Stream);
    let mut files = Files::default();
    let mut fates = HashMap::<ObjectIx, Fate>::default();
    for change in changes {
        match change {
            Change::Edit(object, edit) => fates.entry(object).or_default().edits.push(edit),
            Change::Move(object, to) => fates.entry(object).or_default().destination = Some(to),
            Change::Delete(object) => fates.entry(object).or_default().deleted = true,
            Change::Copy(object, to, edits) => {
                drop(files.written.insert(to, copy(package, object, edits)?))
            }
            Change::Create(path, object) => {
                let new = || File { text: String::new(), encoding: Encoding::Utf8, origin: None };
                let text = &mut files.written.entry(path).or_insert_with(new).text;
                text.push_str(if text.is_empty() { "" } else { "---\n" });
                text.push_str(&yaml::to_block(&object, Style::default()));
            }
        }
    }
    let mut by_source = BTreeMap::<usize, HashMap<usize, Vec<_>>>::new();
    for (object, fate) in fates {
        let address = package[object].address;
        let documents = by_source.entry(address.source).or_default();
        documents.entry(address.document).or_default().push((address, fate));
    }
    for (index, mut documents) in by_source {
        let source = &package.input.sources[index];
        let Some(home) = &source.path else { continue };
        let mut outputs = BTreeMap::<RelPath, Joiner<'_>>::new();
        for section in sections(&source.tree) {
            let fates = documents.remove(&section.main).unwrap_or_default();
            for (path, patch) in route(source, &section, home, fates) {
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
    Ok(files)
}

/// The files that a document goes to, and its patch for each. A list can go to several.
fn route(
    source: &Source,
    section: &Section,
    home: &RelPath,
    fates: Vec<(crate::krm::object::Address, Fate)>,
) -> BTreeMap<RelPath, Patch> {
    let items = package::list_items(source.tree.document(section.main).root());
    let mut places = vec![Some(home.clone()); items.as_ref().map_or(1, |items| items.len().max(1))];
    let mut patches = BTreeMap::<RelPath, Patch>::new();
    for (address, fate) in fates {
        let place = (!fate.deleted).then(|| fate.destination.unwrap_or_else(|| home.clone()));
        if let Some(place) = &place {
            let patch = patches.entry(place.clone()).or_default();
            fate.edits.into_iter().for_each(|edit| patch.add(&address.path(), edit));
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
