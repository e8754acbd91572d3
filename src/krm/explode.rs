//! Turns a stream into a folder of one file per object.

use super::object::Address;
use super::package::list_items;
use super::write::{Section, sections};
use super::{FileNames, Form, Input, InputError, Object, RelPath, Source, kptfile, kustomization};
use crate::yaml::Node;

pub fn explode(stream: &Source) -> Result<Input, InputError> {
    let mut names = FileNames::default();
    // A document without a kind must not become one of the files that tools look for.
    for special in kustomization::FILE_NAMES.into_iter().chain([kptfile::FILE_NAME]) {
        names.reserve(&RelPath::default().child(special));
    }
    let mut sources = Vec::new();
    for section in sections(&stream.tree) {
        for (node, text) in texts(stream, &section)? {
            let address = Address { source: 0, document: 0, item: None };
            let path = names.claim(file_name(&Object::new(node, address, None)));
            sources.push(Source::parse(path.to_string(), Some(path), text.into_bytes())?);
        }
    }
    Ok(Input::new(Form::Folder, sources))
}

pub(super) fn file_name(object: &Object<'_>) -> RelPath {
    let parts = [object.kind(), object.namespace, object.name];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    RelPath::default().named_after(&parts.join("-"), "yaml")
}

fn texts<'s>(stream: &'s Source, section: &Section) -> Result<Vec<(Node<'s>, String)>, InputError> {
    let document = stream.tree.document(section.main);
    let Some(items) = list_items(document.root()).filter(|items| !items.is_empty()) else {
        let text = section.text(&stream.tree).map_err(|error| stream.edit_error(error))?;
        return Ok(vec![(document.root(), text)]);
    };
    let as_lines = |comments: &[&str]| -> String {
        comments.iter().flat_map(|comment| [comment, stream.tree.newline()]).collect()
    };
    let mut comments = Vec::new();
    for other in section.documents.clone().filter(|&index| index != section.main) {
        comments.extend(stream.tree.document(other).comments_around(&[]).concat());
    }
    let mut around = document.comments_around(&items);
    // What follows the last item goes above it, where no block scalar can take it for content.
    let after = around.pop().unwrap_or_default();
    around[0].splice(..0, comments);
    around[items.len() - 1].extend(after);
    let texts = items.into_iter().zip(around);
    Ok(texts.map(|(item, before)| (item, as_lines(&before) + &item.standalone())).collect())
}
