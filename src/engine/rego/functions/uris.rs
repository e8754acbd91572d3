//! The `urlquery` and `uri` functions, which follow Go's `net/url` and not the browsers' standard.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::encodings::{from_hex, has_nested_keys, is_defined};
use super::given::{Function, Given, NoResult, OrUndefined, Outcome, ok, require};
use crate::engine::rego::json;
use crate::engine::rego::value::{ITEM_BYTES, Value};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "urlquery.encode" => |given| ok(escaped(given.text(0)?)),
        "urlquery.decode" => |given| ok(from_query(given, given.text(0)?)?),
        "urlquery.encode_object" => encode_object,
        "urlquery.decode_object" => |given| {
            let (query, mut fields) = (given.text(0)?, BTreeMap::<_, Vec<_>>::new());
            require(!query.contains(';'))?;
            given.afford(query.matches('&').count(), 6 * ITEM_BYTES)?;
            for pair in query.split('&').filter(|pair| !pair.is_empty()) {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                fields.entry(from_query(given, key)?).or_default().push(from_query(given, value)?);
            }
            Ok(Value::object(fields.into_iter().map(|(key, all)| (key.into(), Value::array(all)))))
        },
        "uri.parse" => |given| {
            let parts = parts(given.text(0)?)?.into_iter().filter(|(_, part)| !part.is_empty());
            let fields = parts.map(|(name, part)| Ok((name.into(), given.string(part)?.into())));
            Ok(Value::object(fields.collect::<Outcome<Vec<_>>>()?))
        },
        "uri.is_valid" => |given| {
            is_defined(given[0].text().filter(|it| !it.is_empty()).defined().and_then(parts))
        },
        _ => return None,
    })
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, IN_QUERY).to_string().replace("%20", "+")
}

fn unescaped(text: &str) -> Outcome<Vec<u8>> {
    require(text.split('%').skip(1).all(|rest| rest.get(..2).and_then(from_hex).is_some()))?;
    Ok(percent_decode_str(text).collect())
}

fn from_query(given: &Given<'_>, text: &str) -> Outcome<String> {
    given.string(unescaped(&text.replace('+', " "))?)
}

fn encode_object(given: &Given<'_>) -> Outcome {
    if has_nested_keys(&given[0], false) {
        return Err(given.unsupported("on keys that have collections for keys"));
    }
    let mut query = String::new();
    for (key, values) in json::named_fields(&given[0]).defined()? {
        for value in values.items().unwrap_or(std::slice::from_ref(values)) {
            let separator = if query.is_empty() { "" } else { "&" };
            query.extend([separator, &escaped(&key), "=", &escaped(value.text().defined()?)]);
            given.afford(1, query.len())?;
        }
    }
    ok(query)
}

fn parts(uri: &str) -> Outcome<Vec<(&'static str, Vec<u8>)>> {
    let (uri, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    require(!uri.contains(|letter: char| letter.is_ascii_control()) && !uri.starts_with(':'))?;
    let is_scheme = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic()) && is_made_of(word, "+-.")
    };
    let (scheme, rest) =
        uri.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", uri));
    let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut hostname, mut port) = (Vec::new(), "");
    if !path.starts_with('/') {
        require(!scheme.is_empty() || !path.split('/').next().unwrap_or_default().contains(':'))?;
        // What follows a scheme with no slash is opaque.
        path = if scheme.is_empty() { path } else { "" };
    } else if let Some(rest) = path.strip_prefix("//")
        && (!scheme.is_empty() || !rest.starts_with('/'))
    {
        let authority;
        (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (hostname, port) = host_and_port(authority)?;
    }
    Ok(vec![
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("hostname", hostname),
        ("port", port.into()),
        ("path", unescaped(path)?),
        ("raw_path", path.into()),
        ("raw_query", query.into()),
        ("fragment", unescaped(fragment)?),
    ])
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

fn host_and_port(authority: &str) -> Outcome<(Vec<u8>, &str)> {
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    require(is_made_of(user, "-._:~!$&'()*+,;=%@"))?;
    unescaped(user)?;
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => {
            let (name, rest) = rest.rsplit_once(']').defined()?;
            let address = name.split("%25").next().unwrap_or_default();
            require(address.parse::<std::net::Ipv6Addr>().is_ok())?;
            (name, if rest.is_empty() { rest } else { rest.strip_prefix(':').defined()? })
        }
        None => host.rsplit_once(':').unwrap_or((host, "")),
    };
    let ascii: String = name.chars().filter(char::is_ascii).collect();
    // Of ASCII, only the percent sign may be escaped.
    let is_escape = |rest: &str| rest.starts_with("25") || !rest.starts_with(|it| it < '8');
    match port.bytes().all(|digit| digit.is_ascii_digit())
        && is_made_of(&ascii, "-._~!$&'()*+,;=:[]<>\"%")
        && name.split('%').skip(1).all(is_escape)
    {
        true => Ok((unescaped(name)?, port)),
        false => Err(NoResult::Undefined),
    }
}
