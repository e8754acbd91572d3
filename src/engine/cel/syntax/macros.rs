//! The calls that are syntax: `has`, and those that bind names.

use super::tree::{Call, Expr, Kind, Loop, Purpose};
use crate::engine::cel::issue::{Cause, Issue};
use crate::engine::cel::library::Callee;

/// What it does, and how many names it binds. `count` leaves out what is before the dot.
fn loop_named(name: &str, count: usize) -> Option<(Purpose, usize)> {
    Some(match (name, count) {
        ("all", 2 | 3) => (Purpose::All, count - 1),
        ("exists", 2 | 3) => (Purpose::Exists, count - 1),
        ("exists_one", 2 | 3) | ("existsOne", 3) => (Purpose::ExistsOne, count - 1),
        ("map", 2 | 3) | ("filter", 2) => (Purpose::List, 1),
        ("transformList", 3 | 4) => (Purpose::List, 2),
        ("transformMap", 3 | 4) => (Purpose::Map, 2),
        ("transformMapEntry", 3 | 4) => (Purpose::Entries, 2),
        ("sortBy", 2) => (Purpose::Sort, 1),
        ("optMap", 2) => (Purpose::OptMap, 1),
        ("optFlatMap", 2) => (Purpose::OptFlatMap, 1),
        _ => return None,
    })
}

fn refusal(of: &Expr, message: impl Into<String>) -> Issue {
    Issue::new(of.at, message, Cause::Syntax)
}

pub fn call(
    at: usize,
    name: String,
    is_method: bool,
    mut arguments: Vec<Expr>,
) -> Result<Expr, Issue> {
    if name == "has" && !is_method && arguments.len() == 1 {
        let mut field = arguments.remove(0);
        return match &mut field.kind {
            Kind::Access(access) if access.is_field && !access.is_optional => {
                access.is_test = true;
                Ok(Expr { at, ..field })
            }
            _ => Err(refusal(&field, "invalid argument to has() macro")),
        };
    }
    let Some((purpose, count)) =
        is_method.then(|| loop_named(&name, arguments.len() - 1)).flatten()
    else {
        return Ok(Expr::new(
            at,
            Kind::Call(Call { name, is_method, arguments, callee: Callee::default() }),
        ));
    };
    let range = arguments.remove(0);
    if purpose == Purpose::Sort
        && matches!(range.kind, Kind::Constant(_) | Kind::Map(_) | Kind::Message(..))
    {
        let rule = "sortBy can only be applied to a list, identifier, comprehension, call or select expression";
        return Err(refusal(&range, rule));
    }
    let mut names = Vec::new();
    for bound in &arguments[..count] {
        let message = match (&bound.kind, purpose) {
            (Kind::Name(name), _) if name == "__result__" => {
                "iteration variable overwrites accumulator variable".into()
            }
            (Kind::Name(name), _) if names.contains(name) => {
                format!("duplicate variable name: {name}")
            }
            (Kind::Name(name), _) => {
                names.push(name.clone());
                continue;
            }
            (_, Purpose::OptMap | Purpose::OptFlatMap) => {
                format!("{name}() variable name must be a simple identifier")
            }
            (_, Purpose::List | Purpose::Sort) if count == 1 => {
                "argument is not an identifier".into()
            }
            _ => "argument must be a simple name".into(),
        };
        return Err(refusal(bound, message));
    }
    // `filter(x, test)` is `map(x, test, x)`.
    let body = arguments.remove(if name == "filter" { 0 } else { arguments.len() - 1 });
    let filter = (name == "filter" || arguments.len() > count).then(|| arguments.pop()).flatten();
    Ok(Expr::new(
        at,
        Kind::Loop(Box::new(Loop {
            purpose,
            range,
            names,
            filter,
            body,
            sorter: Callee::default(),
        })),
    ))
}
