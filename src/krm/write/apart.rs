//! Takes objects out of their documents, each as YAML that stands alone, with its comments.

use super::section::{Section, sections};
use crate::krm::list::list_items;
use crate::krm::{ObjectIx, Package, Source};
use crate::yaml::Node;

/// The items of a list, or else the document itself.
pub fn apart<'s>(source: &'s Source, section: &Section) -> Vec<(Node<'s>, String)> {
    let document = source.tree.document(section.main);
    let items = list_items(document.root()).filter(|items| !items.is_empty());
    let items = items.unwrap_or_else(|| vec![document.root()]);
    let mut comments = Vec::new();
    for other in section.documents.clone().filter(|&index| index != section.main) {
        comments.extend(source.tree.document(other).comments_around(&[]).concat());
    }
    let mut around = document.comments_around(&items);
    // What follows the last item goes above it, where no block scalar can take it for content.
    let after = around.pop().unwrap_or_default();
    around[0].splice(..0, comments);
    around[items.len() - 1].extend(after);
    let text = |(item, comments): (Node<'s>, Vec<&str>)| {
        let lines = comments.iter().flat_map(|comment| [comment, source.tree.newline()]);
        (item, lines.collect::<String>() + &item.standalone())
    };
    items.into_iter().zip(around).map(text).collect()
}

/// The `objects` of a package as one stream.
pub fn gathered(package: &Package<'_>, objects: &[ObjectIx]) -> String {
    let mut texts = foldhash::HashMap::default();
    for (index, source) in package.input.sources.iter().enumerate() {
        for section in sections(&source.tree) {
            let items = apart(source, &section).into_iter().enumerate();
            texts.extend(items.map(|(item, (_, text))| ((index, section.main, item), text)));
        }
    }
    let addresses = objects.iter().map(|&ix| package[ix].address);
    let texts =
        addresses.filter_map(|at| texts.remove(&(at.source, at.document, at.item.unwrap_or(0))));
    texts.collect::<Vec<_>>().join("---\n")
}
