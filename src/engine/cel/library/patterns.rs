//! Functions that take a regular expression.

use std::rc::Rc;

use regex::Regex;

use super::function::{Arguments, Function, function, matching, method, size_at};
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::patterns::{Unusable, compiled};
use crate::schema::Pattern;

/// One search cannot be stopped, and may take its text's length times its pattern's size.
const LARGEST_SEARCH: usize = 500_000_000;

pub const FUNCTIONS: &[Function] = &[
    function("matches", "string, string -> bool", matches).taking_anything(),
    method("matches", "string, string -> bool", matches).costing(cost).taking_anything(),
    method("find", "string, string -> string", |a| {
        let (regex, text) = (regex(a, "Illegal regex: ")?, a.text(0)?);
        a.string(a.meter.timed(|| regex.find(text))?.map_or("", |found| found.as_str()))
    })
    .costing(cost),
    method(
        "findAll",
        "string, string -> list(string); string, string, int -> list(string)",
        find_all,
    )
    .costing(cost),
];

fn cost(values: &[Value]) -> u64 {
    matching(size_at(values, 0), size_at(values, 1))
}

/// In Go's words for the common slips, such as a glob, and else in gatefold's.
pub fn error(pattern: &str, fault: &str) -> String {
    let why = match (fault, pattern.find('[')) {
        ("unopened group", _) => format!("unexpected ): `{pattern}`"),
        ("unclosed group", _) => format!("missing closing ): `{pattern}`"),
        _ if pattern.starts_with(['*', '+', '?']) => {
            format!("missing argument to repetition operator: `{}`", &pattern[..1])
        }
        (_, Some(open)) if !pattern.contains([']', '\\']) => {
            format!("missing closing ]: `{}`", &pattern[open..])
        }
        _ => fault.to_owned(),
    };
    format!("error parsing regexp: {why}")
}

fn regex(a: &Arguments<'_>, before_error: &str) -> Result<Rc<Regex>, Stop> {
    let pattern = a.text(1)?;
    let counts = pattern.split(['{', ',']).filter_map(|part| part.split_once('}')?.0.parse().ok());
    let size = pattern.len() + counts.map(|count: usize| count.min(1000)).sum::<usize>();
    if size.saturating_mul(a.text(0)?.len()) > LARGEST_SEARCH {
        return Err(Stop::OUT_OF_TIME);
    }
    a.meter.timed(|| compiled(pattern))?.map_err(|unusable| {
        match (unusable, Pattern::new(pattern).fault()) {
            (Unusable::Invalid, Some(fault)) => {
                format!("{before_error}{}", error(pattern, &fault)).into()
            }
            _ => Stop::unsupported("has a regular expression that gatefold cannot compile"),
        }
    })
}

fn matches(a: &Arguments<'_>) -> Outcome {
    let text = a.text(0).map_err(|_| a.not_an_operand())?;
    let regex = regex(a, "")?;
    a.meter.timed(|| regex.is_match(text).into())
}

fn find_all(a: &Arguments<'_>) -> Outcome {
    let regex = regex(a, "Illegal regex: ")?;
    let (mut rest, mut all) = (regex.find_iter(a.text(0)?).take(a.limit(2)), Vec::new());
    while let Some(found) = a.meter.timed(|| rest.next())? {
        all.push(a.string(found.as_str())?);
    }
    a.list(all)
}
