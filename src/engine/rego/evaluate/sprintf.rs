//! Go's `sprintf`, which also has a spelling for a verb that does not fit its argument.

use anyhow::bail;
use regorus::Value;

pub fn sprintf(format: &Value, arguments: &Value) -> anyhow::Result<Value> {
    let (Ok(format), Ok(arguments)) = (format.as_string(), arguments.as_array()) else {
        return Ok(Value::Undefined);
    };
    let (mut out, mut rest, mut arguments) = (String::new(), &**format, arguments.iter());
    while let Some((literal, directive)) = rest.split_once('%') {
        out.push_str(literal);
        let after = directive
            .trim_start_matches(|sign: char| sign.is_ascii_digit() || "+-#. ".contains(sign));
        let flags = &directive[..directive.len() - after.len()];
        let mut letters = after.chars();
        out += &match letters.next() {
            None => "%!(NOVERB)".to_owned(),
            Some('%') => "%".to_owned(),
            Some(verb) => match arguments.next() {
                Some(argument) => formatted(flags, verb, argument)?,
                None => format!("%!{verb}(MISSING)"),
            },
        };
        rest = letters.as_str();
    }
    out.push_str(rest);
    let extra: Vec<_> = arguments.map(typed).collect();
    if !extra.is_empty() {
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(out.into())
}

/// OPA hands Go an integer, a float, or else a string.
fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Number(_) if value.as_i64().is_ok() => "int",
        Value::Number(_) => "float64",
        _ => "string",
    }
}

fn typed(value: &Value) -> String {
    format!("{}={}", go_type(value), plain(value))
}

fn formatted(flags: &str, verb: char, value: &Value) -> anyhow::Result<String> {
    let precision = flags.strip_prefix('.').and_then(|digits| digits.parse::<u8>().ok());
    Ok(match (verb, go_type(value)) {
        ('f', "float64") if flags.is_empty() || precision.is_some() => {
            format!("{:.*}", precision.map_or(6, usize::from), value.as_f64()?)
        }
        _ if !flags.is_empty() => bail!("sprintf's %{flags}{verb} is not supported"),
        ('v', _) | ('s', "string") | ('d', "int") => plain(value),
        ('q', "string") => quoted(&plain(value)),
        ('d' | 'f' | 's' | 't' | 'w', _) => format!("%!{verb}({})", typed(value)),
        _ => bail!("sprintf's %{verb} is not supported"),
    })
}

fn plain(value: &Value) -> String {
    value.as_string().map_or_else(|_| as_rego(value), |text| text.to_string())
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn as_rego(value: &Value) -> String {
    let joined = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", joined(&mut items.iter().map(as_rego))),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", joined(&mut items.iter().map(as_rego))),
        Value::Object(fields) => {
            let mut pairs =
                fields.iter().map(|(key, value)| format!("{}: {}", as_rego(key), as_rego(value)));
            format!("{{{}}}", joined(&mut pairs))
        }
        scalar => scalar.to_string(),
    }
}
