//! `glob.match`, where a star stops at any delimiter and two stars stop at none.

use std::iter::Peekable;
use std::str::Chars;

use super::given::{Function, Given, OrUndefined, Outcome, ok};
use super::regexes::is_match;
use crate::engine::rego::value::Value;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "glob.match" => matches,
        "glob.quote_meta" => |given| {
            let escaped =
                |letter| "*?\\[]{}".contains(letter).then_some('\\').into_iter().chain([letter]);
            ok(given.text(0)?.chars().flat_map(escaped).collect::<String>())
        },
        _ => return None,
    })
}

fn matches(given: &Given<'_>) -> Outcome {
    let delimiters = match &given[1] {
        Value::Null => String::new(),
        Value::Array(none) if none.is_empty() => ".".to_owned(),
        _ => {
            let one_letter = |each: &Value| each.text()?.parse::<char>().ok();
            given.array(1)?.iter().map(one_letter).collect::<Option<_>>().defined()?
        }
    };
    given.afford(given.text(0)?.len(), 16 * (delimiters.len() + 1))?;
    let (glob, text) = (given.text(0)?, given.text(2)?);
    let regex = as_regex(glob, &delimiters).defined()?;
    if text.is_empty() && ["?", "[!", "{,", ",,", ",}"].iter().any(|it| glob.contains(it)) {
        // In Go, a glob that is one character of any kind takes none for one.
        let is_one =
            glob == "?" || glob.starts_with("[!") && glob.find(']') == Some(glob.len() - 1);
        return match glob.contains('{') {
            true => Err(given.unsupported("with such alternatives on the empty string")),
            false => ok(is_one),
        };
    }
    is_match(given, &regex, text)
}

fn literal(letter: char) -> String {
    format!("\\x{{{:x}}}", u32::from(letter))
}

fn as_regex(glob: &str, delimiters: &str) -> Option<String> {
    let one = match delimiters {
        "" => ".".to_owned(),
        _ => format!("[^{}]", delimiters.chars().map(literal).collect::<String>()),
    };
    let (mut regex, mut letters, mut depth) = (String::new(), glob.chars().peekable(), 0);
    while let Some(letter) = letters.next() {
        regex += &match letter {
            '*' if letters.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => format!("{one}*"),
            '?' => one.clone(),
            '\\' => letters.next().map(literal).unwrap_or_default(),
            '[' => class(&mut letters)?,
            '{' => {
                depth += 1;
                "(?:".to_owned()
            }
            ',' if depth > 0 => "|".to_owned(),
            '}' if depth > 0 => {
                depth -= 1;
                ")".to_owned()
            }
            _ => literal(letter),
        };
    }
    Some(format!("(?s)^{regex}{}$", ")".repeat(depth)))
}

/// One range and nothing else, or a list in which a dash is itself.
fn class(letters: &mut Peekable<Chars<'_>>) -> Option<String> {
    let mut class = letters.next_if_eq(&'!').map_or("[", |_| "[^").to_owned();
    if letters.clone().nth(1) == Some('-') {
        let (first, last) = (letters.next()?, letters.nth(1)?);
        letters.next_if_eq(&']')?;
        return Some(format!("{class}{}-{}]", literal(first), literal(last)));
    }
    letters.peek().filter(|first| **first != ']')?;
    loop {
        class += &match letters.next()? {
            ']' => return Some(class + "]"),
            '\\' => literal(letters.next()?),
            member => literal(member),
        };
    }
}
