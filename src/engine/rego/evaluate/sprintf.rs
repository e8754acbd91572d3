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
    // To `%v`, a plus asks for the names of fields, which these values do not have.
    let rest = if verb == 'v' { flags.trim_start_matches('+') } else { flags };
    let (width, precision) =
        rest.split_once('.').map_or((rest, None), |(width, digits)| (width, Some(digits)));
    let (Ok(room), Ok(precision)) = (
        format!("0{}", width.strip_prefix('-').unwrap_or(width)).parse::<u8>().map(usize::from),
        precision.map(str::parse::<u8>).transpose(),
    ) else {
        bail!("sprintf's %{flags}{verb} is not supported");
    };
    let text = match (verb, go_type(value), precision) {
        ('f', "float64", _) => format!("{:.*}", precision.map_or(6, usize::from), value.as_f64()?),
        ('v', _, None) | ('s', "string", None) | ('d', "int", None) => plain(value),
        ('q', "string", None) => quoted(&plain(value)),
        ('d' | 'f' | 's' | 't' | 'w', ..) if flags.is_empty() => {
            format!("%!{verb}({})", typed(value))
        }
        _ => bail!("sprintf's %{flags}{verb} is not supported"),
    };
    Ok(
        match (width.chars().next(), text.strip_prefix('-').filter(|_| go_type(value) != "string"))
        {
            (Some('-'), _) => format!("{text:<room$}"),
            (Some('0'), Some(digits)) => format!("-{digits:0>0$}", room.saturating_sub(1)),
            (Some('0'), None) => format!("{text:0>room$}"),
            _ => format!("{text:>room$}"),
        },
    )
}

fn plain(value: &Value) -> String {
    let fraction = (go_type(value) == "float64").then(|| value.as_f64().ok()).flatten();
    match (value, fraction) {
        (Value::String(text), _) => text.to_string(),
        // Where Go turns to an exponent, which has a sign and two digits.
        (_, Some(number)) if !(1e-4..1e6).contains(&number.abs()) => {
            let short = format!("{number:e}");
            let (digits, exponent) = short.split_once('e').unwrap_or((&short, "0"));
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
        }
        _ => as_rego(value),
    }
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
