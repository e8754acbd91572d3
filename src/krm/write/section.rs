//! A document with the comment-only documents that travel with it.

use std::ops::Range;

use crate::yaml::{Document, Error, Patch, Tree};

pub struct Section {
    pub documents: Range<usize>,
    /// The one that has content.
    pub main: usize,
}

/// Empty documents join the next document, or the last one if none follows.
pub fn sections(tree: &Tree) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for document in tree.documents().filter(|document| !document.root().is_null()) {
        let start = sections.last().map_or(0, |previous| previous.documents.end);
        sections.push(Section { documents: start..document.index + 1, main: document.index });
    }
    if let Some(last) = sections.last_mut() {
        last.documents.end = tree.documents().len();
    }
    sections
}

impl Section {
    pub fn text(&self, tree: &Tree) -> Result<String, Error> {
        let mut joiner = Joiner::new(tree);
        joiner.push(self, &Patch::default())?;
        Ok(joiner.text)
    }
}

/// Builds one text from some of the sections of a tree, taken in order.
pub struct Joiner<'t> {
    tree: &'t Tree,
    previous: Option<Document<'t>>,
    pub text: String,
}

impl<'t> Joiner<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, previous: None, text: String::new() }
    }

    pub fn push(&mut self, section: &Section, patch: &Patch) -> Result<(), Error> {
        let unchanged = Patch::default();
        for document in section.documents.clone().map(|index| self.tree.document(index)) {
            let separator = self.previous.map_or("", |previous| document.separator_after(previous));
            if !separator.is_empty() {
                self.text.extend([separator, self.tree.newline()]);
            }
            let patch = if document.index == section.main { patch } else { &unchanged };
            document.write(patch, &mut self.text)?;
            if self.previous.is_none() && document.index > 0 {
                document.make_first(&mut self.text);
            }
            self.previous = Some(document);
        }
        Ok(())
    }
}
