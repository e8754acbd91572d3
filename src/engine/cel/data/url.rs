//! URLs. Go keeps what browsers, and so the `url` crate, would normalise.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::network::parse_with_zone;
use crate::engine::go::quoted;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    /// With its port.
    pub host: String,
    pub escaped_path: String,
    query: Option<String>,
    /// The user, an opaque part and the fragment, which only `==` looks at.
    rest: [Vec<u8>; 3],
}

fn is_plain(sign: char, others: &str) -> bool {
    sign.is_ascii_alphanumeric() || "-_.~!$&'()*+,;=:%".contains(sign) || others.contains(sign)
}

fn unescape(text: &str, is_allowed: impl Fn(u8) -> bool) -> Result<Vec<u8>, String> {
    for (at, _) in text.match_indices('%') {
        let escape = &text.as_bytes()[at..text.len().min(at + 3)];
        let digit = |at: usize| char::from(*escape.get(at)?).to_digit(16);
        if !digit(1).zip(digit(2)).is_some_and(|(high, low)| is_allowed((high * 16 + low) as u8)) {
            return Err(format!("invalid URL escape {}", quoted(escape)));
        }
    }
    Ok(percent_decode_str(text).collect())
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parse_host(text: &str) -> Result<String, String> {
    let bracketed = match text.rfind('[') {
        Some(0) => Some(text[1..].rsplit_once(']').ok_or("missing ']' in host")?),
        Some(_) => return Err("invalid IP-literal".into()),
        None => None,
    };
    let port =
        bracketed.map_or_else(|| text.rfind(':').map_or("", |at| &text[at..]), |parts| parts.1);
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(is_port) {
        return Err(format!("invalid port {} after host", quoted(port)));
    }
    let host = unescape(text, |byte| !byte.is_ascii() || byte == b'%')?;
    if let Some(sign) = text.chars().find(|&sign| sign.is_ascii() && !is_plain(sign, "[]<>\"")) {
        return Err(format!("invalid character {} in host name", quoted(sign.to_string())));
    }
    if let Some((address, _)) = bracketed {
        let address = parse_with_zone(&percent_decode_str(address).decode_utf8_lossy());
        if address.map_err(|why| format!("invalid host: {why}"))?.0.is_ipv4() {
            return Err("invalid IP-literal".into());
        }
    }
    Ok(String::from_utf8_lossy(&host).into_owned())
}

impl Url {
    /// Whether it is an absolute URL or an absolute path, as an HTTP request has.
    pub fn check(text: &str) -> Result<(), String> {
        Self::read(text, true).map(drop).map_err(|why| format!("parse {}: {why}", quoted(text)))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        Self::check(text)?;
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let mut url =
            Self::read(before, false).map_err(|why| format!("parse {}: {why}", quoted(before)))?;
        unescape(fragment, |_| true).map_err(|why| format!("parse {}: {why}", quoted(text)))?;
        url.rest[2] = fragment.into();
        Ok(url)
    }

    fn read(text: &str, is_request: bool) -> Result<Self, String> {
        match text {
            _ if text.contains(|sign: char| sign.is_ascii_control()) => {
                return Err("net/url: invalid control character in URL".into());
            }
            "" => return Err("empty url".into()),
            "*" => return Ok(Self { escaped_path: text.into(), ..Self::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let is_scheme = |(name, _): &(&str, &str)| {
            name.starts_with(|sign: char| sign.is_ascii_alphabetic())
                && name.chars().all(|sign| sign.is_ascii_alphanumeric() || "+-.".contains(sign))
        };
        let (scheme, rest) = text.split_once(':').filter(is_scheme).unwrap_or(("", text));
        let (mut path, query) =
            rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query.into())));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query, ..Self::default() };
        if !path.starts_with('/') {
            url.rest[1] = path.into();
            return if scheme.is_empty() { Err("invalid URI for request".into()) } else { Ok(url) };
        }
        let may_have_host = !scheme.is_empty() || !is_request && !path.starts_with("///");
        if let Some(after) = path.strip_prefix("//").filter(|_| may_have_host) {
            let authority;
            (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            url.host = parse_host(host)?;
            if !user.chars().all(|sign| is_plain(sign, "@")) {
                return Err("net/url: invalid userinfo".into());
            }
            url.rest[0] = unescape(user, |_| true)?;
        }
        let plain = unescape(path, |_| true)?;
        url.escaped_path = match path.chars().all(|sign| is_plain(sign, "@[]/")) {
            true => path.to_owned(),
            false => percent_encode(&plain, ESCAPED_IN_PATH).to_string(),
        };
        Ok(url)
    }

    pub fn hostname_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| is_port(port));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    /// Without those that are malformed.
    pub fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        let plain = |text: &str| {
            let bytes = unescape(&text.replace('+', " "), |_| true).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let pairs = self.query.as_deref().unwrap_or_default().split('&');
        pairs.filter(|pair| !pair.is_empty() && !pair.contains(';')).filter_map(move |pair| {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            plain(key).zip(plain(value))
        })
    }

    pub fn length(&self) -> usize {
        let texts = [&self.scheme, &self.host, &self.escaped_path].into_iter().chain(&self.query);
        texts.map(String::len).chain(self.rest.iter().map(Vec::len)).sum()
    }
}
