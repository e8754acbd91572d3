//! Makes one file of several.

use foldhash::HashMap;

use crate::krm::list::list_items;
use crate::krm::{InputError, Package, Source};
use crate::yaml::{Edit, Fragment, Node, Patch, Path};

/// The documents of all the `parts`. Parts that are each one list become one list.
pub fn merged(parts: &[&Source]) -> Result<String, InputError> {
    let is_one_list = |part: &&Source| {
        let documents = part.tree.documents();
        documents.len() == 1 && list_items(part.tree.document(0).root()).is_some()
    };
    match parts {
        [first, rest @ ..] if !rest.is_empty() && parts.iter().all(is_one_list) => {
            one_list(first, rest)
        }
        _ => Ok(one_stream(parts)),
    }
}

fn one_list(first: &Source, rest: &[&Source]) -> Result<String, InputError> {
    let is_json = first.tree.text().trim_start().starts_with('{');
    let items = rest.iter().flat_map(|part| list_items(part.tree.document(0).root())).flatten();
    // The split gave each part the comments between the items. The caller adds any that are missing.
    let item = |node: Node<'_>| {
        if is_json { node.to_json().into() } else { Fragment::Text(node.standalone()) }
    };
    let patch =
        Patch::from_iter(items.map(item).map(|item| Edit::append(Path::of(&["items"]), item)));
    let mut text = String::new();
    first.tree.document(0).write(&patch, &mut text).map_err(|error| first.edit_error(error))?;
    Ok(text)
}

fn one_stream(parts: &[&Source]) -> String {
    let mut parts = parts.to_vec();
    // A line break after it could change the value of a block scalar.
    parts.sort_by_key(|part| !part.tree.text().ends_with(['\n', '\r']));
    let is_json = |part: &&Source| {
        part.path.as_ref().is_some_and(|path| path.as_str().ends_with(".json"))
            && part.tree.text().trim_start().starts_with('{')
    };
    let is_json = parts.iter().all(is_json) || parts.iter().any(|part| part.tree.is_json_stream);
    let (mut text, mut previous) = (String::new(), None);
    for part in parts {
        let newline = part.tree.newline();
        if !text.is_empty() && !text.ends_with(['\n', '\r']) {
            text.push_str(newline);
        }
        let separator = previous
            .zip(part.tree.documents().next())
            .map_or("", |(previous, next)| next.separator_after(previous));
        if !separator.is_empty() && !is_json {
            text.extend([separator, newline]);
        }
        text.push_str(part.tree.text());
        previous = part.tree.documents().next_back().or(previous);
    }
    text
}

/// Whether two packages hold the same objects, in whichever files.
pub fn is_same_population(a: &Package<'_>, b: &Package<'_>) -> bool {
    let [a, b] = [a, b].map(|package| {
        let mut counts = HashMap::<_, usize>::default();
        package
            .objects()
            .for_each(|(_, object)| *counts.entry(object.node.to_json()).or_default() += 1);
        counts
    });
    a == b
}
