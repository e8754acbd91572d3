//! Reads a text that is only to be judged, and never edited, past what would make an edit unsafe.
//! As in `lenient`, the parser is shown a masked copy.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::lenient::read;
use super::tree::Shape;
use super::{Error, Node, Path, Trail, Tree};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tolerance {
    #[default]
    None,
    /// The last of a repeated key counts, as for kubectl and Helm.
    RepeatedKeys,
    /// That, and a `{{ ... }}` that starts a value is text.
    Templates,
}

#[derive(Clone, Debug)]
pub struct RepeatedKey {
    pub document: usize,
    pub field: Path,
}

/// Whether a templating tool is yet to fill in a part of this one-line value.
pub fn is_template_action(text: &str) -> bool {
    let opens = |(_, inside): (&str, &str)| {
        inside.starts_with(|first: char| first.is_ascii_alphabetic() || " -.$".contains(first))
            && inside.contains("}}")
    };
    text.contains('{') && text.split_once("{{").is_some_and(opens) && !text.contains('\n')
}

impl Tree {
    pub fn parse_with(
        text: String,
        tolerance: Tolerance,
    ) -> Result<(Self, Vec<RepeatedKey>), (Error, String)> {
        if tolerance == Tolerance::None {
            return Ok((Self::parse(text)?, Vec::new()));
        }
        let mut actions =
            if tolerance == Tolerance::Templates { actions_in(&text) } else { vec![] };
        let mut tree = masked(text, &actions, &[])?;
        // Those that lie in other text, such as a block of Rego, are a part of that.
        let plain = tree.spans.iter().filter(|span| span.shape == Shape::Plain);
        let starts: HashSet<_> = plain.map(|span| span.start as usize).collect();
        let misplaced = actions.extract_if(.., |it| !starts.contains(&it.start)).count();
        let (mut repeated, mut overridden) = (Vec::new(), Vec::new());
        for document in tree.documents() {
            find_overridden(document.root(), &Trail::Start(&[]), &mut |field, entry| {
                repeated.push(RepeatedKey { document: document.index, field });
                overridden.push(entry);
            });
        }
        if misplaced > 0 || !overridden.is_empty() {
            tree = masked(tree.text, &actions, &overridden)?;
        }
        Ok((tree, repeated))
    }
}

/// Each value that starts with an action, up to the end of its last one.
fn actions_in(text: &str) -> Vec<Range<usize>> {
    static VALUE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let block = r"(?m)(?:: |^ *- ) *(\{\{[^\n#]*\}\})[^\s,\]{}]* *(?:#.*)?\r?$";
        Regex::new(&format!(r"{block}|[\[,:] *(\{{\{{[^{{}}\n]*\}}\}})")).ok()
    });
    if !text.contains("{{") {
        return Vec::new();
    }
    let found = VALUE.iter().flat_map(|value| value.captures_iter(text));
    let actions = found.filter_map(|it| it.get(1).or(it.get(2)));
    actions.filter(|it| is_template_action(it.as_str())).map(|it| it.range()).collect()
}

fn masked(
    text: String,
    to_text: &[Range<usize>],
    to_nothing: &[Range<usize>],
) -> Result<Tree, (Error, String)> {
    let mut shown = text.clone().into_bytes();
    for (ranges, mask) in [(to_text, b'x'), (to_nothing, b' ')] {
        for range in ranges {
            let bytes = shown[range.clone()].iter_mut();
            bytes.filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = mask);
        }
    }
    match read(&text, String::from_utf8_lossy(&shown)) {
        Ok(tree) => Ok(Tree { text, ..tree }),
        Err(error) => Err((error, text)),
    }
}

/// Each entry whose key comes again, as the bytes up to the next key.
fn find_overridden(node: Node<'_>, at: &Trail<'_>, found: &mut dyn FnMut(Path, Range<usize>)) {
    if node.shape().is_seq() {
        node.items().enumerate().for_each(|(n, it)| find_overridden(it, &at.index(n), found));
    } else if node.shape().is_map() {
        let (mut later, mut end) = (HashSet::default(), 0);
        for (key, value) in node.own_entries().collect::<Vec<_>>().into_iter().rev() {
            let (start, name) = (key.range().start, key.text());
            match name {
                Some(name) if !later.insert(name) => found(at.key(name).to_path(), start..end),
                _ => find_overridden(value, &at.key(name.unwrap_or_default()), found),
            }
            end = start;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Tolerance, Tree};

    #[test]
    fn the_last_key_counts_and_an_action_is_text() {
        for (text, value, repeats) in [
            (
                "a: 1\nb: {c: 1, c: é, c: 3}\na:\n- x: |\n    y\n  x: 2\n",
                json!({"b": {"c": 3}, "a": [{"x": 2}]}),
                4,
            ),
            (
                "a: {{ .A }} # b\r\nc:\r\n- {{ x }}-{{ y }}\r\n",
                json!({"a": "{{ .A }}", "c": ["{{ x }}-{{ y }}"]}),
                0,
            ),
            ("a: [{{ .A }}, {b: {{.B}}}]\n", json!({"a": ["{{ .A }}", {"b": "{{.B}}"}]}), 0),
            (
                "a: |\n  b: {{ .B }}\nc: 'd: {{ e }}'\n",
                json!({"a": "b: {{ .B }}\n", "c": "d: {{ e }}"}),
                0,
            ),
        ] {
            let (tree, repeated) = Tree::parse_with(text.into(), Tolerance::Templates).unwrap();
            assert_eq!(
                (tree.document(0).root().to_json(), repeated.len()),
                (value, repeats),
                "{text}"
            );
            assert_eq!(tree.text(), text);
        }
    }
}
