//! Turns a stream into one file per object.

use super::list::list_items;
use super::object::Address;
use super::write::{Section, apart, sections};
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
            let path = names.claim(Object::new(node, address, None).own_file_name());
            sources.push(Source::parse_with(
                path.to_string(),
                Some(path),
                text.into_bytes(),
                stream.tolerance,
            )?);
        }
    }
    Ok(Input::new(Form::LooseFiles, sources))
}

fn texts<'s>(stream: &'s Source, section: &Section) -> Result<Vec<(Node<'s>, String)>, InputError> {
    let root = stream.tree.document(section.main).root();
    if list_items(root).is_some_and(|items| !items.is_empty()) {
        return Ok(apart(stream, section));
    }
    Ok(vec![(root, section.text(&stream.tree).map_err(|error| stream.edit_error(error))?)])
}
