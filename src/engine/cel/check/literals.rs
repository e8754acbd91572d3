//! What Kubernetes asks of literals once the types are right.

use crate::engine::cel::issue::{Cause, Failure, Issue};
use crate::engine::cel::library::format::{self, Clause, Piece};
use crate::engine::cel::meter::Meter;
use crate::engine::cel::syntax::{Call, Expr, Item, Kind};
use crate::engine::cel::types::{Container, Type};
use crate::schema::Pattern;

/// Anywhere inside a call of `format`, a literal may mix types.
pub fn validate(
    expr: &mut Expr,
    mut may_mix: bool,
    issues: &mut Vec<Issue>,
) -> Result<(), Failure> {
    match &expr.kind {
        Kind::List(items) if !may_mix => {
            let types: Vec<_> = items.iter().map(typed).collect::<Result<_, _>>()?;
            issues.extend(misfits(&types).take(1));
        }
        Kind::Map(entries) if !may_mix => {
            issues
                .extend(misfits(&Vec::from_iter(entries.iter().map(|(key, _)| (key.at, &key.ty)))));
            issues.extend(misfits(
                &entries.iter().map(|entry| typed(&entry.1)).collect::<Result<Vec<_>, _>>()?,
            ));
        }
        Kind::Call(call) if call.name == "format" => {
            may_mix = true;
            issues.extend(misformatted(expr.at, call));
        }
        Kind::Call(call) => issues.extend(invalid_argument(call)),
        _ => {}
    }
    expr.children().into_iter().try_for_each(|child| validate(child, may_mix, issues))
}

fn typed(item: &Item) -> Result<(usize, &Type), Failure> {
    let ty = if item.is_optional {
        item.value.ty.inside(Container::Optional)
    } else {
        Some(&item.value.ty)
    };
    let crash = || {
        Failure::Unjudged(
            "Kubernetes' compiler crashes on a `?` before a value of unknown type".into(),
        )
    };
    Ok((item.value.at, ty.ok_or_else(crash)?))
}

fn misfits(types: &[(usize, &Type)]) -> impl Iterator<Item = Issue> {
    types.iter().filter_map(|(at, found)| {
        let wanted = types.first()?.1;
        let message = || format!("expected type '{wanted}' but found '{found}'");
        (wanted.unwrapped() != found.unwrapped())
            .then(|| Issue::new(*at, message(), Cause::MixedLiteral))
    })
}

/// In `matches(text, pattern)`, Kubernetes looks at the text.
fn invalid_argument(call: &Call) -> Option<Issue> {
    let argument = call.arguments.get(usize::from(call.is_method))?;
    let cause = match call.name.as_str() {
        "matches" => Cause::Pattern(Pattern::new(argument.text()?).fault()?),
        "duration" | "timestamp" => {
            call.callee
                .call(std::slice::from_ref(argument.constant()?), &Meter::default())
                .err()?;
            Cause::Constant
        }
        _ => return None,
    };
    Some(Issue::new(argument.at, format!("invalid {} argument", call.name), cause))
}

fn misformatted(at: usize, call: &Call) -> Option<Issue> {
    let [text, Expr { kind: Kind::List(items), .. }] = &call.arguments[..] else { return None };
    let mut used = 0;
    for piece in format::pieces(text.text()?, items.len()) {
        match piece {
            Ok(Piece::Text(_)) => {}
            Ok(Piece::Clause(index, clause)) => match unformattable(clause, &items[index].value) {
                Some(issue) => return Some(issue),
                None => used += 1,
            },
            Err(message) => return Some(Issue::new(at, message, Cause::Constant)),
        }
    }
    let message = format!(
        "too many arguments supplied to string.format (expected {used}, got {})",
        items.len()
    );
    (used < items.len()).then(|| Issue::new(at, message, Cause::Constant))
}

fn unformattable(clause: Clause, value: &Expr) -> Option<Issue> {
    let name = Some(value.ty.unwrapped()).filter(|ty| **ty != Type::Dyn)?.name();
    let inner = |part| unformattable(clause, part);
    match (clause.refusal(name), &value.kind) {
        (Some(message), _) => Some(Issue::new(value.at, message, Cause::Types)),
        (None, Kind::List(items)) => items.iter().map(|item| &item.value).find_map(inner),
        (None, Kind::Map(entries)) => {
            entries.iter().flat_map(|(key, item)| [key, &item.value]).find_map(inner)
        }
        _ => None,
    }
}
