//! The `regex` functions, with Go's syntax for the pattern.

use regex::Regex;
use regorus::Value;

use crate::engine::obstacle::Obstacle;
use crate::engine::patterns::{self, Unusable};

type WithRegex = fn(&Regex, &[Value]) -> Option<Value>;

/// Which argument is the pattern, and the function.
pub fn named(name: &str) -> Option<(usize, WithRegex)> {
    Some(match name {
        "re_match" | "regex.match" => {
            (0, |regex, given| Some(regex.is_match(text(&given[1])?).into()))
        }
        "regex.find_n" => (0, |regex, given| {
            let found = regex.find_iter(text(&given[1])?).map(|found| found.as_str());
            Some(array(found.take(most(&given[2])?)))
        }),
        "regex.find_all_string_submatch_n" => (0, |regex, given| {
            let groups = |found: regex::Captures<'_>| {
                array(found.iter().map(|group| group.map_or("", |group| group.as_str())))
            };
            Some(array(regex.captures_iter(text(&given[1])?).take(most(&given[2])?).map(groups)))
        }),
        "regex.split" => {
            (0, |regex, given| Some(array(split(regex, text(&given[1])?).into_iter())))
        }
        "regex.replace" => (1, |regex, given| {
            Some((*regex.replace_all(text(&given[0])?, text(&given[2])?)).into())
        }),
        _ => return None,
    })
}

pub fn call((at, function): (usize, WithRegex), given: &[Value]) -> Result<Value, Obstacle> {
    match text(&given[at]).map(patterns::compiled) {
        Some(Ok(regex)) => Ok(function(&regex, given).unwrap_or(Value::Undefined)),
        Some(Err(Unusable::TooLarge)) => Err(Obstacle::Runaway("memory")),
        _ => Ok(Value::Undefined),
    }
}

pub fn is_valid(given: &[Value]) -> Option<Value> {
    let compiled = text(&given[0]).map(patterns::compiled);
    Some(matches!(compiled, Some(Ok(_) | Err(Unusable::TooLarge))).into())
}

fn text(value: &Value) -> Option<&str> {
    value.as_string().ok().map(|text| &**text)
}

/// A negative count means all.
fn most(count: &Value) -> Option<usize> {
    Some(usize::try_from(count.as_i64().ok()?).unwrap_or(usize::MAX))
}

fn array<T: Into<Value>>(items: impl Iterator<Item = T>) -> Value {
    items.map(Into::into).collect::<Vec<_>>().into()
}

/// In Go, an empty match at either end splits nothing off.
fn split<'t>(regex: &Regex, text: &'t str) -> Vec<&'t str> {
    let (mut parts, mut done) = (Vec::new(), 0);
    for found in regex.find_iter(text) {
        if !found.is_empty() || (1..text.len()).contains(&found.start()) {
            parts.push(&text[done..found.start()]);
            done = found.end();
        }
    }
    parts.push(&text[done..]);
    parts
}
