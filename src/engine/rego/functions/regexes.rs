//! The `regex` functions, with Go's syntax for the pattern and for the replacement.

use std::rc::Rc;

use regex::{Captures, Regex};

use super::given::{Function, Given, NoResult, OrUndefined, Outcome, ok, require};
use crate::engine::obstacle::Obstacle;
use crate::engine::patterns::{self, Unusable};
use crate::engine::rego::value::Value;
use crate::schema::Pattern;

/// A search takes up to the size of the pattern for each byte, and cannot be stopped midway.
const MOST_WORK: usize = 1 << 30;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "re_match" | "regex.match" => |given| is_match(given, given.text(0)?, given.text(1)?),
        "regex.is_valid" => |given| {
            let compiled = given.text(0).and_then(|pattern| compiled(given, pattern, ""));
            match compiled {
                Err(NoResult::Undefined) => ok(false),
                other => other.and_then(|_| ok(true)),
            }
        },
        "regex.find_n" => |given| {
            let (regex, text) = pattern_and_text(given, 0, 1)?;
            given.collect(regex.find_iter(text).take(most(given)?).map(|found| found.as_str()))
        },
        "regex.find_all_string_submatch_n" => |given| {
            let (regex, text) = pattern_and_text(given, 0, 1)?;
            let groups = |found: Captures<'_>| {
                Value::array(found.iter().map(|group| group.map_or("", |group| group.as_str())))
            };
            given.collect(regex.captures_iter(text).take(most(given)?).map(groups))
        },
        "regex.split" => split,
        "regex.replace" => replace,
        "regex.template_match" => template_match,
        _ => return None,
    })
}

pub fn is_match(given: &Given<'_>, pattern: &str, text: &str) -> Outcome {
    ok(compiled(given, pattern, text)?.is_match(text))
}

fn compiled(given: &Given<'_>, pattern: &str, text: &str) -> Outcome<Rc<Regex>> {
    const ORDINARY: usize = 4096;
    // Compiling it may take as long as very many steps.
    given.budget.work(usize::MAX / 2)?;
    given.afford(pattern.len(), 256)?;
    if text.len() > ORDINARY {
        let counts = pattern.split('{').skip(1).flat_map(|rest| rest.split([',', '}']).take(2));
        let repeats: usize =
            counts.filter_map(|count| count.parse::<u16>().ok()).map(usize::from).sum();
        if (pattern.len() + repeats).saturating_mul(text.len()) > MOST_WORK {
            return Err(Obstacle::Runaway("time").into());
        }
    }
    patterns::compiled(pattern).map_err(|unusable| match unusable {
        Unusable::Invalid => NoResult::Undefined,
        Unusable::TooLarge => given.unsupported("with this pattern"),
    })
}

fn pattern_and_text<'g>(
    given: &Given<'g>,
    pattern: usize,
    text: usize,
) -> Outcome<(Rc<Regex>, &'g str)> {
    let text = given.text(text)?;
    Ok((compiled(given, given.text(pattern)?, text)?, text))
}

/// A negative count means all.
fn most(given: &Given<'_>) -> Outcome<usize> {
    Ok(usize::try_from(given.whole(2)?).unwrap_or(usize::MAX))
}

/// In Go, an empty match at either end splits nothing off.
fn split(given: &Given<'_>) -> Outcome {
    let ((regex, text), mut done) = (pattern_and_text(given, 0, 1)?, 0);
    if text.is_empty() && given.text(0)?.is_empty() {
        return Ok(Value::array::<Value>([]));
    }
    let cuts = regex.find_iter(text).map(|found| found.range());
    let cuts = cuts.filter(|cut| !cut.is_empty() || (1..text.len()).contains(&cut.start));
    let parts = cuts.chain(std::iter::once(text.len()..text.len()));
    given.collect(parts.map(|cut| &text[std::mem::replace(&mut done, cut.end)..cut.start]))
}

fn replace(given: &Given<'_>) -> Outcome {
    let ((regex, text), template) = (pattern_and_text(given, 1, 0)?, given.text(2)?);
    let (mut out, mut done) = (String::new(), 0);
    for found in regex.captures_iter(text) {
        out += &text[done..found.get_match().start()];
        done = found.get_match().end();
        given.budget.work(template.len() + text.len() - done)?;
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('$') {
            let (inserted, after) = match group_name(after) {
                Some((name, after)) => (group(&regex, &found, name).unwrap_or_default(), after),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            out.extend([literal, inserted]);
            given.afford(1, out.len())?;
            rest = after;
        }
        out += rest;
        given.afford(1, out.len())?;
    }
    ok(out + &text[done..])
}

/// `name` or `{name}`, and what follows it.
fn group_name(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{');
    let start = inside.unwrap_or(text);
    let after = start.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let name = Some(&start[..start.len() - after.len()]).filter(|name| !name.is_empty())?;
    Some((name, if inside.is_some() { after.strip_prefix('}')? } else { after }))
}

fn group<'t>(regex: &Regex, found: &Captures<'t>, name: &str) -> Option<&'t str> {
    let group = match name.parse() {
        Ok(number) if name == "0" || !name.starts_with('0') => found.get(number),
        _ => (regex.capture_names().zip(found.iter()))
            .find_map(|(own, group)| group.filter(|_| own.map(Pattern::group_name) == Some(name))),
    };
    Some(group?.as_str())
}

/// Only what stands between the two delimiters is a pattern.
fn template_match(given: &Given<'_>) -> Outcome {
    let delimiter = |at| given.text(at)?.parse::<char>().ok().filter(char::is_ascii).defined();
    let (open, close) = (delimiter(2)?, delimiter(3)?);
    let (mut pattern, mut depth) = (String::from("^"), 0_usize);
    for letter in given.text(0)?.chars() {
        let before = depth;
        depth = match letter {
            _ if letter == open => depth + 1,
            _ if letter == close => depth.checked_sub(1).defined()?,
            _ => depth,
        };
        match (before, depth) {
            (0, 0) if letter.is_ascii_punctuation() => pattern.extend(['\\', letter]),
            (0, 1) => pattern.push('('),
            (1, 0) => pattern.push(')'),
            _ => pattern.push(letter),
        }
    }
    require(depth == 0)?;
    is_match(given, &(pattern + "$"), given.text(1)?)
}
