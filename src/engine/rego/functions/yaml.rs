//! The `yaml` functions. OPA reads and writes YAML as Kubernetes does.

use super::encodings::{has_nested_keys, is_defined};
use super::given::{Function, Given, NoResult, Outcome, ok, require};
use crate::engine::rego::data::Data;
use crate::engine::rego::json;
use crate::engine::rego::value::{Decimal, ITEM_BYTES, Value};
use crate::yaml::{Node, Scalar, Tree};

/// Past this column, Go's writer folds a line at a space.
const WIDTH: usize = 80;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "yaml.unmarshal" => unmarshal,
        "yaml.is_valid" => |given| is_defined(unmarshal(given)),
        "yaml.marshal" => |given| {
            given.afford(given[0].weight(), 2 + given[0].depth() / 8)?;
            let mut out = String::new();
            let written =
                (!has_nested_keys(&given[0], false)).then(|| write(&given[0], 0, &mut out));
            written.flatten().ok_or_else(|| given.unsupported("on such keys or strings"))?;
            ok(out)
        },
        _ => return None,
    })
}

fn unmarshal(given: &Given<'_>) -> Outcome {
    let text = given.text(0)?;
    given.afford(text.len(), 2 * ITEM_BYTES)?;
    if text.trim().is_empty() && text.contains('\t') {
        return Err(NoResult::Undefined);
    }
    let tree = Tree::parse_with_repeated_keys(text.to_owned()).map_err(|(error, _)| {
        // Go reads no further than the first document, and has other limits.
        let signs = ["*", "\t", "?", "\n---", ":}", ":]", ":,"];
        let has_ended = text.get(..error.offset).is_some_and(|start| {
            start.trim_start().starts_with(['"', '\'', '[', '{'])
                && Tree::parse(start.into()).is_ok()
        });
        match has_ended || signs.iter().any(|sign| text.contains(sign)) || text.len() > 1 << 16 {
            true => given.unsupported("on text that gatefold cannot read"),
            false => NoResult::Undefined,
        }
    })?;
    let first = tree.documents().next().map(|document| document.root());
    require(!first.is_some_and(Node::has_a_null_key))?;
    Ok(Data::new(&first.map(Node::to_json).unwrap_or_default()).0)
}

/// From where `out` stands, to the end of a line. `None` for what needs more of Go's rules.
fn write(value: &Value, indent: usize, out: &mut String) -> Option<()> {
    let margin = |at: usize| " ".repeat(if at == 0 { 0 } else { indent });
    match value {
        Value::Array(items) | Value::Set(items) if !items.is_empty() => {
            for (at, item) in items.iter().enumerate() {
                out.extend([&margin(at), "- "]);
                write(item, indent + 2, out)?;
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            let fields = json::named_fields(value)?;
            let names: Vec<_> = fields.keys().collect();
            names.array_windows().all(|[one, other]| is_in_order(one, other)).then_some(())?;
            for (at, (name, inner)) in fields.iter().enumerate() {
                let key = string(name).filter(|key| key.len() < WIDTH)?;
                out.extend([&margin(at), &key, ":"]);
                let deeper = indent + if inner.items().is_some() { 0 } else { 2 };
                match inner.entries().next() {
                    Some(_) => out.extend(["\n", &" ".repeat(deeper)]),
                    None => out.push(' '),
                }
                write(inner, deeper, out)?;
            }
        }
        Value::String(text) if text.contains('\n') => {
            let lines = text.strip_suffix('\n').unwrap_or(text);
            let is_plain = |line: &str| is_printable(line) && !line.ends_with(' ');
            let has_plain_ends = !text.starts_with([' ', '\n']) && !lines.ends_with('\n');
            (has_plain_ends && lines.split('\n').all(is_plain)).then_some(())?;
            *out += if lines == &**text { "|-\n" } else { "|\n" };
            for line in lines.split('\n') {
                out.extend([
                    &" ".repeat(if line.is_empty() { 0 } else { indent.max(2) }),
                    line,
                    "\n",
                ]);
            }
        }
        Value::String(text) => {
            let (text, column) =
                (string(text)?, out.len() - out.rfind('\n').map_or(0, |at| at + 1));
            text.rfind(' ').is_none_or(|space| column + space <= WIDTH).then_some(())?;
            out.extend([&text, "\n"]);
        }
        Value::Number(number) if number.whole().is_none() => {
            let float =
                json::write(value, None)?.parse::<f64>().ok().filter(|it| it.abs() < 1e18)?;
            out.extend([&Decimal::of_float(float).general(6), "\n"]);
        }
        other => out.extend([&json::write(other, None)?, "\n"]),
    }
    Some(())
}

/// Whether Go, which puts letters last and compares numbers by value, agrees with the bytes.
fn is_in_order(one: &str, other: &str) -> bool {
    let differing = one.chars().zip(other.chars()).position(|(one, other)| one != other);
    let Some(at) = differing else { return true };
    let [one, other] = [one, other].map(|name| name.chars().skip(at).collect::<String>());
    let digits = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count();
    other.starts_with(char::is_alphabetic)
        || !one.starts_with(char::is_alphabetic) && digits(&one) == digits(&other)
}

fn is_printable(text: &str) -> bool {
    text.chars().all(|it| matches!(it, ' '..='~') || it.is_alphanumeric() && it <= '\u{d7ff}')
}

fn string(text: &str) -> Option<String> {
    let starts_with_digit =
        text.starts_with(|it: char| it.is_ascii_digit() || it == '+' || it == '-');
    let may_be_time = starts_with_digit && (text.contains(':') || text.find('-') == Some(4));
    (is_printable(text) && !may_be_time && text != "<<").then_some(())?;
    let is_sign = |sign: &str| text == sign || text.starts_with(&format!("{sign} "));
    let needs_quotes = text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["-", "?", ":"].into_iter().any(is_sign)
        || text.starts_with("---")
        || text.starts_with("...")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #");
    Some(match Scalar::from_plain(text) {
        Scalar::String(_) if needs_quotes => format!("'{}'", text.replace('\'', "''")),
        Scalar::String(_) => text.to_owned(),
        _ => format!("\"{text}\""),
    })
}
