//! Answers a stream in the form that it came in. Files exist here only as annotations.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::outcome::{self, Addition, InternalError, ObjectOutcome, WriteError};
use super::section::{Joiner, sections};
use crate::krm::list::list_items;
use crate::krm::{Change, InputError, ObjectIx, Package, RelPath, Source, annotations};
use crate::yaml::{self, Edit, Fragment, Patch, Path};

/// The stream with `changes` made. `results` go into a ResourceList, and nowhere otherwise.
pub fn stream(
    package: &Package<'_>,
    changes: Vec<Change>,
    results: Option<Fragment>,
) -> Result<String, WriteError> {
    let Some(source) = package.input.sources.first() else { return Ok(String::new()) };
    let mut writer = Writer {
        package,
        source,
        patches: HashMap::default(),
        deleted_documents: HashSet::default(),
        additions: Vec::new(),
        created: HashMap::default(),
    };
    let (outcomes, additions) = outcome::sort(package, changes)?;
    for (object, outcome) in outcomes {
        writer.record(object, outcome);
    }
    for addition in additions {
        match addition {
            Addition::Copy(object, file, edits) => writer.copy(object, &file, edits)?,
            Addition::New(file, object) => writer.create(&file, object),
            Addition::Carry(from, _) => {
                return Err(InternalError(format!("a stream cannot move {from}")).into());
            }
        }
    }
    if let Some(((document, _), results)) = package.resource_list.zip(results) {
        writer.edit_document(document, Edit::set(Path::of(&["results"]), results));
    }
    Ok(writer.finish()?)
}

struct Writer<'p, 'a> {
    package: &'p Package<'a>,
    source: &'a Source,
    patches: HashMap<usize, Patch>,
    deleted_documents: HashSet<usize>,
    additions: Vec<Fragment>,
    /// How many objects each file that gains one holds so far.
    created: HashMap<RelPath, usize>,
}

impl Writer<'_, '_> {
    fn record(&mut self, object: ObjectIx, outcome: ObjectOutcome) {
        let address = self.package[object].address;
        match (outcome.is_deleted, address.item) {
            (true, Some(_)) => self.edit_document(address.document, Edit::discard(address.path())),
            (true, None) => drop(self.deleted_documents.insert(address.document)),
            (false, _) => {
                outcome.edits.into_iter().for_each(|edit| self.edit(object, edit));
                let location = outcome.destination.map(|file| self.location(&file));
                for (key, value) in location.into_iter().flatten() {
                    self.edit(object, Edit::set(annotations::path(key), value));
                }
            }
        }
    }

    fn edit(&mut self, object: ObjectIx, edit: Edit) {
        let address = self.package[object].address;
        self.patches.entry(address.document).or_default().add(&address.path(), edit);
    }

    fn edit_document(&mut self, document: usize, edit: Edit) {
        self.patches.entry(document).or_default().add(&Path::default(), edit);
    }

    /// kpt reads a path relative to the object's package, so a moved object joins the root's.
    fn location(&self, file: &RelPath) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let paths = [annotations::LEGACY_PATH, annotations::PATH]
            .map(|key| (key, file.as_str().to_owned()));
        let root =
            self.package.render_root.map(|root| (annotations::PACKAGE_PATH, root.to_owned()));
        paths.into_iter().chain(root)
    }

    fn new_location(&mut self, file: &RelPath) -> Vec<(&'static str, String)> {
        let count =
            self.created.entry(file.clone()).or_insert_with(|| self.package.objects_in(file).len());
        let indexes =
            [annotations::LEGACY_INDEX, annotations::INDEX].map(|key| (key, count.to_string()));
        *count += 1;
        self.location(file).chain(indexes).collect()
    }

    /// The copy keeps the original's id annotation, by which kpt restores the file's header.
    fn copy(
        &mut self,
        object: ObjectIx,
        file: &RelPath,
        edits: Vec<Edit>,
    ) -> Result<(), InputError> {
        let location = self.new_location(file).into_iter();
        let location = location.map(|(key, value)| Edit::set(annotations::path(key), value));
        let no_twin = annotations::KPT_RESOURCE_IDS.map(|key| Edit::remove(annotations::path(key)));
        let patch: Patch = edits.into_iter().chain(location).chain(no_twin).collect();
        let text = self.package[object].node.standalone();
        let copy = Source::parse(file.to_string(), None, text.into_bytes())?;
        let mut text = String::new();
        copy.tree.document(0).write(&patch, &mut text).map_err(|error| copy.edit_error(error))?;
        self.additions.push(Fragment::Text(text));
        Ok(())
    }

    fn create(&mut self, file: &RelPath, mut object: Value) {
        if self.package.has_files() {
            for (key, value) in self.new_location(file) {
                object["metadata"]["annotations"][key] = value.into();
            }
        }
        self.additions.push(object.into());
    }

    fn finish(mut self) -> Result<String, InputError> {
        let (source, tree) = (self.source, &self.source.tree);
        let sections = sections(tree);
        match &sections[..] {
            [] => return Ok(tree.text().to_owned()),
            [only] if list_items(tree.document(only.main).root()).is_some() => {
                for item in std::mem::take(&mut self.additions) {
                    self.edit_document(only.main, Edit::append(Path::of(&["items"]), item));
                }
            }
            _ => {}
        }
        // New documents go first: the last one may end in a block scalar that a break would change.
        let mut out = String::new();
        for addition in &self.additions {
            match addition {
                // kubectl reads a stream as JSON only if all of it is.
                _ if tree.is_json_stream => {
                    out.extend([&addition.to_json().to_string(), tree.newline()]);
                    continue;
                }
                Fragment::Text(text) => out.push_str(text),
                Fragment::Value(value) => out.push_str(&yaml::to_block(value, tree.style())),
            }
            out.extend(["---", tree.newline()]);
        }
        let mut joiner = Joiner::new(tree);
        for section in
            sections.iter().filter(|section| !self.deleted_documents.contains(&section.main))
        {
            let patch = self.patches.remove(&section.main).unwrap_or_default();
            joiner.push(section, &patch).map_err(|error| source.edit_error(error))?;
        }
        if out.is_empty() {
            return Ok(joiner.text);
        }
        if joiner.text.starts_with("---") {
            out.truncate(out.len() - "---".len() - tree.newline().len());
        }
        Ok(out + &joiner.text)
    }
}
