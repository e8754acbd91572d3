//! A file that went into a build.

use std::ops::Range;
use std::path::Path;

use path_clean::PathClean;

use crate::krm::{Origin, list_items};
use crate::secrets;
use crate::workspace::read::{label, read_file};
use crate::yaml::{Encoding, Node, Tree};

#[derive(Debug)]
pub struct File {
    pub label: String,
    /// A chart's template is seldom YAML.
    content: Result<Tree, String>,
}

impl File {
    pub fn new(label: String, tree: Tree) -> Self {
        Self { label, content: Ok(tree) }
    }

    /// Empty if it cannot be read: the build itself complains of that.
    pub fn read(path: &Path) -> Self {
        let content = Tree::parse(text_of(path));
        match &content {
            Ok(tree) => {
                secrets::learn_tree(tree);
                secrets::learn_generator_files(tree, path);
            }
            Err((_, text)) => secrets::learn_text(text),
        }
        Self { label: label(&path.clean()), content: content.map_err(|(_, text)| text) }
    }

    /// For a file that is searched, and never shown.
    pub fn text_only(path: &Path) -> Self {
        Self { label: label(&path.clean()), content: Err(text_of(path)) }
    }

    pub fn text(&self) -> &str {
        self.content.as_ref().map_or_else(String::as_str, Tree::text)
    }

    /// Its documents, and the items of those that are lists of objects.
    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        let roots = self.content.iter().flat_map(Tree::documents).map(|document| document.root());
        roots.flat_map(|root| list_items(root).unwrap_or_else(|| vec![root]))
    }

    pub fn at(&self, range: Option<Range<usize>>) -> Origin<'_> {
        Origin { label: &self.label, text: self.text(), range }
    }
}

fn text_of(path: &Path) -> String {
    let text = read_file(path).ok().and_then(|bytes| Encoding::decode(bytes).ok());
    text.map(|(_, text)| text).unwrap_or_default()
}
