//! `${NAME}` and `${NAME:=default}`, which Flux or a setter fills in before the cluster sees them,
//! and a value with a template's `{{ ... }}`.

use std::borrow::Cow;
use std::ops::Range;

use crate::yaml::{Node, is_template_action};

pub struct Placeholder<'t> {
    pub range: Range<usize>,
    pub default: Option<&'t str>,
}

pub fn find_all(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr(b'$', &text.as_bytes()[from..])?;
            from = start + 1;
            let Some(inside) = text[from..].strip_prefix('{') else { continue };
            let rest =
                inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
            if rest.len() == inside.len() {
                continue;
            }
            let operation = &rest[..rest.find('}')?];
            from = text.len() - rest.len() + operation.len() + 1;
            let default = [":=", ":-", "="].iter().find_map(|sign| operation.strip_prefix(sign));
            let default = default.filter(|default| !default.contains(['$', '{']));
            return Some(Placeholder { range: start..from, default });
        }
    })
}

/// `text` with each default in place. `None` if a placeholder has no default.
pub fn fill(text: &str) -> Option<Cow<'_, str>> {
    if is_template_action(text) {
        return None;
    }
    let (mut filled, mut done) = (String::new(), 0);
    for found in find_all(text) {
        filled.extend([&text[done..found.range.start], found.default?]);
        done = found.range.end;
    }
    Some(if done == 0 { text.into() } else { (filled + &text[done..]).into() })
}

/// The string that the cluster will see. `None` if it is no string, or cannot be known.
pub fn settled(node: Node<'_>) -> Option<Cow<'_, str>> {
    fill(node.as_str()?)
}

/// Whether a placeholder stands for this value or for a part of it.
pub fn is_in(node: Node<'_>) -> bool {
    match node.text() {
        Some(text) => find_all(text).next().is_some() || is_template_action(text),
        None if node.is_seq() => node.items().any(is_in),
        None => node.entries().into_iter().any(|(key, value)| is_in(key) || is_in(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn defaults_are_filled_in_and_other_dollars_stay() {
        for (text, filled) in [
            ("${A:=10}", Some("10")),
            ("team-${A:-a}-${B=b}", Some("team-a-b")),
            ("^a$", Some("^a$")),
            ("${} $A ${A", Some("${} $A ${A")),
            ("${A}", None),
            ("${max-replicas}", None),
            ("${A:=1}${B/x/y}", None),
            ("${A:=${B}}", None),
        ] {
            assert_eq!(fill(text).as_deref(), filled, "{text}");
        }
    }
}
