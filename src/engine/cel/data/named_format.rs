//! The formats of `format.named`. Policies put these complaints in their messages.

use strum::EnumString;

use super::url::Url;
use crate::schema::{Format, is_dns_label};

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const NAME_SIGNS: &str = "consist of alphanumeric characters, '-', '_' or '.'";
const ENDS: &str = "and must start and end with an alphanumeric character";

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum NamedFormat {
    Byte,
    Date,
    Datetime,
    Dns1035Label,
    Dns1035LabelPrefix,
    Dns1123Label,
    Dns1123LabelPrefix,
    Dns1123Subdomain,
    Dns1123SubdomainPrefix,
    LabelValue,
    QualifiedName,
    Uri,
    Uuid,
}

impl NamedFormat {
    /// What is wrong with `text`.
    pub fn complaints(self, text: &str) -> Vec<String> {
        let unless = |format: Format, complaint: &str| {
            Vec::from_iter((!format.accepts(text)).then(|| complaint.to_owned()))
        };
        match self {
            Self::Byte => unless(Format::Byte, "invalid base64"),
            Self::Date => unless(Format::Date, "invalid date"),
            Self::Datetime => unless(Format::DateTime, "invalid datetime"),
            Self::Uuid => unless(Format::Uuid, "does not match the UUID format"),
            Self::Uri => Url::check(text).err().into_iter().collect(),
            Self::Dns1035Label => dns1035_label(text),
            Self::Dns1035LabelPrefix => dns1035_label(&completed(text)),
            Self::Dns1123Label => dns1123_label(text),
            Self::Dns1123LabelPrefix => dns1123_label(&completed(text)),
            Self::Dns1123Subdomain => subdomain(text),
            Self::Dns1123SubdomainPrefix => subdomain(&completed(text)),
            Self::LabelValue => {
                let rule = format!("a valid label must be an empty string or {NAME_SIGNS}, {ENDS}");
                let rule =
                    explained(&rule, &["MyValue", "my_value", "12345"], &format!("({NAME})?"));
                judged(text, 63, text.is_empty() || is_name(text), rule)
            }
            Self::QualifiedName => qualified_name(text),
        }
    }

    /// The length of the pattern by which Kubernetes reckons the cost.
    pub fn weight(self) -> u64 {
        match self {
            Self::Dns1035Label
            | Self::Dns1035LabelPrefix
            | Self::Dns1123Label
            | Self::Dns1123LabelPrefix => 30,
            Self::LabelValue => 40,
            Self::Dns1123Subdomain | Self::Dns1123SubdomainPrefix | Self::QualifiedName => 60,
            Self::Uuid => 70,
            Self::Date | Self::Datetime => 71,
            Self::Byte => 84,
            Self::Uri => 1103,
        }
    }
}

/// A prefix may end in a dash. Kubernetes then overlooks the byte before it too.
fn completed(prefix: &str) -> String {
    match prefix.as_bytes() {
        [start @ .., _, b'-'] => format!("{}a", String::from_utf8_lossy(start)),
        _ => prefix.to_owned(),
    }
}

fn explained(rule: &str, examples: &[&str], pattern: &str) -> String {
    format!(
        "{rule} (e.g. '{}', regex used for validation is '{pattern}')",
        examples.join("',  or '")
    )
}

fn judged(text: &str, longest: usize, is_well_formed: bool, rule: String) -> Vec<String> {
    let too_long =
        (text.len() > longest).then(|| format!("must be no more than {longest} characters"));
    too_long.into_iter().chain((!is_well_formed).then_some(rule)).collect()
}

fn is_name(text: &str) -> bool {
    let is_end = |sign: char| sign.is_ascii_alphanumeric();
    text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|sign| is_end(sign) || "-_.".contains(sign))
}

fn dns1035_label(text: &str) -> Vec<String> {
    let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
        start with an alphabetic character, and end with an alphanumeric character";
    let is_label = is_dns_label(text) && text.starts_with(|sign: char| sign.is_ascii_lowercase());
    judged(
        text,
        63,
        is_label,
        explained(rule, &["my-name", "abc-123"], "[a-z]([-a-z0-9]*[a-z0-9])?"),
    )
}

fn dns1123_label(text: &str) -> Vec<String> {
    let rule = format!(
        "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', {ENDS}"
    );
    let rule = match text.split('.').all(is_dns_label) {
        true => "must not contain dots".to_owned(),
        false => explained(&rule, &["my-name", "123-abc"], LABEL),
    };
    judged(text, 63, is_dns_label(text), rule)
}

fn subdomain(text: &str) -> Vec<String> {
    let rule = format!(
        "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', {ENDS}"
    );
    let rule = explained(&rule, &["example.com"], &format!(r"{LABEL}(\.{LABEL})*"));
    judged(text, 253, text.split('.').all(is_dns_label), rule)
}

fn qualified_name(text: &str) -> Vec<String> {
    let rule =
        explained(&format!("must {NAME_SIGNS}, {ENDS}"), &["MyName", "my.name", "123-abc"], NAME);
    let empty = || vec!["must be non-empty".to_owned()];
    let (of_prefix, name) = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => {
            let prefix =
                "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {rule} {prefix}")];
        }
        Some(("", name)) => (empty(), name),
        Some((prefix, name)) => (subdomain(prefix), name),
        None => (Vec::new(), text),
    };
    let mut of_name = if name.is_empty() { empty() } else { Vec::new() };
    of_name.extend(judged(name, 63, is_name(name), rule));
    let of_prefix = of_prefix.iter().map(|complaint| format!("prefix part {complaint}"));
    of_prefix.chain(of_name.iter().map(|complaint| format!("name part {complaint}"))).collect()
}
