//! The functions on strings. Positions count characters.

use foldhash::HashSet;

use super::given::{Function, Given, OrUndefined, Outcome, ok};
use super::sprintf::sprintf;
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::builtins::TEMPLATE_STRING;
use crate::engine::rego::value::Value;
use crate::gatekeeper::versions::Feature;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "contains" => |given| ok(given.text(0)?.contains(given.text(1)?)),
        "startswith" => |given| ok(given.text(0)?.starts_with(given.text(1)?)),
        "endswith" => |given| ok(given.text(0)?.ends_with(given.text(1)?)),
        "strings.any_prefix_match" => |given| any_pair(given, |text, part| text.starts_with(part)),
        "strings.any_suffix_match" => |given| any_pair(given, |text, part| text.ends_with(part)),
        "strings.count" => |given| ok(given.text(0)?.matches(given.text(1)?).count()),
        "strings.reverse" => |given| ok(given.text(0)?.chars().rev().collect::<String>()),
        "strings.replace_n" => replace_n,
        "lower" => |given| recased(given, |letter| letter.to_lowercase().next()),
        "upper" => |given| recased(given, upper),
        "sprintf" => sprintf,
        "concat" => |given| {
            let (separator, parts) = (given.text(0)?, given.texts(1)?);
            given.afford(parts.len(), separator.len())?;
            given.afford(1, given[1].weight())?;
            ok(parts.join(separator))
        },
        "split" => |given| match (given.text(0)?, given.text(1)?) {
            (text, "") if (given.has)(Feature::LaterStrings) => {
                given.collect(text.split_inclusive(|_| true))
            }
            // An earlier OPA never comes back from this.
            (_, "") => Err(Obstacle::Runaway("memory").into()),
            (text, separator) => given.collect(text.split(separator)),
        },
        "replace" => |given| {
            let (text, old, new) = (given.text(0)?, given.text(1)?, given.text(2)?);
            given.afford(text.matches(old).count(), new.len())?;
            ok(text.replace(old, new))
        },
        "substring" => |given| {
            let start = usize::try_from(given.whole(1)?).ok().defined()?;
            let length = usize::try_from(given.whole(2)?).unwrap_or(usize::MAX);
            ok(given.text(0)?.chars().skip(start).take(length).collect::<String>())
        },
        "indexof" => |given| positions(given)?.next().map_or(ok(-1_i64), ok),
        "indexof_n" => |given| given.collect(positions(given)?),
        "trim" => |given| ok(given.text(0)?.trim_matches(among(given.text(1)?))),
        "trim_left" => |given| ok(given.text(0)?.trim_start_matches(among(given.text(1)?))),
        "trim_right" => |given| ok(given.text(0)?.trim_end_matches(among(given.text(1)?))),
        "trim_space" => |given| ok(given.text(0)?.trim()),
        "trim_prefix" => {
            |given| given.text(0)?.strip_prefix(given.text(1)?).map_or(Ok(given[0].clone()), ok)
        }
        "trim_suffix" => {
            |given| given.text(0)?.strip_suffix(given.text(1)?).map_or(Ok(given[0].clone()), ok)
        }
        TEMPLATE_STRING => interpolate,
        "trace" => |given| given.text(0).and_then(|_| ok(true)),
        _ => return None,
    })
}

/// Each part is a string, or the set of the values of an expression.
fn interpolate(given: &Given<'_>) -> Outcome {
    given.afford(4, given[0].weight())?;
    let word = |part: &Value| match part.items().unwrap_or(std::slice::from_ref(part)) {
        [] => Ok("<undefined>".to_owned()),
        [only] => Ok(only.text().map_or_else(|| only.to_string(), String::from)),
        _ => Err(Obstacle::Failed("a template string of its Rego has several values".into())),
    };
    ok(given.array(0)?.iter().map(word).collect::<Result<String, _>>()?)
}

fn among(letters: &str) -> impl Fn(char) -> bool {
    const FEW: usize = 64;
    let many = (letters.len() > FEW).then(|| letters.chars().collect::<HashSet<_>>());
    move |letter| many.as_ref().map_or_else(|| letters.contains(letter), |it| it.contains(&letter))
}

fn any_pair(given: &Given<'_>, holds: fn(&str, &str) -> bool) -> Outcome {
    let texts = |at| given.text(at).map(|one| vec![one]).or_else(|_| given.texts(at));
    let (all, parts) = (texts(0)?, texts(1)?);
    for text in all {
        given.budget.work(given[1].weight())?;
        if parts.iter().any(|part| holds(text, part)) {
            return ok(true);
        }
    }
    ok(false)
}

/// Go changes no letter into several.
fn recased(given: &Given<'_>, change: fn(char) -> Option<char>) -> Outcome {
    ok(given.text(0)?.chars().map(|letter| change(letter).unwrap_or(letter)).collect::<String>())
}

fn upper(letter: char) -> Option<char> {
    Some(letter.to_uppercase()).filter(|letters| letters.len() == 1)?.next()
}

/// Matches may overlap.
fn positions<'g>(given: &Given<'g>) -> Outcome<impl Iterator<Item = usize> + use<'g>> {
    let (mut rest, part, mut position) = (given.text(0)?, given.text(1)?, 0);
    let first = part.chars().next().defined()?;
    // Each overlapping match reads the part again.
    given.afford(usize::from(given.name == "indexof_n") * rest.len(), part.len() / 64)?;
    Ok(std::iter::from_fn(move || {
        let at = rest.find(part)?;
        position += rest[..at].chars().count() + 1;
        rest = &rest[at + first.len_utf8()..];
        Some(position - 1)
    }))
}

/// In one pass, so that no replacement is replaced again.
fn replace_n(given: &Given<'_>) -> Outcome {
    let pairs = given.fields(0)?.iter().map(|(old, new): &(Value, _)| old.text().zip(new.text()));
    let pairs: Vec<_> = pairs.collect::<Option<_>>().defined()?;
    let (mut rest, mut replaced) = (given.text(1)?.as_bytes(), Vec::new());
    // The empty string is found once before each byte, and at the end.
    let mut takes_empty = true;
    loop {
        given.budget.work(given[0].weight())?;
        given.afford(1, replaced.len())?;
        let is_next =
            |old: &str| rest.starts_with(old.as_bytes()) && (takes_empty || !old.is_empty());
        let found = pairs.iter().find(|(old, _)| is_next(old));
        takes_empty = found.is_none_or(|(old, _)| !old.is_empty());
        let (old, new) = match found {
            Some((old, new)) => (old.len(), new.as_bytes()),
            None if !rest.is_empty() => (1, &rest[..1]),
            None => return ok(given.string(replaced)?),
        };
        replaced.extend(new);
        rest = &rest[old..];
    }
}
