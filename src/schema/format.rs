//! The string formats that the API server checks. It ignores any other.

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use base64::Engine;
use chrono::NaiveDate;
use regex::Regex;
use strum::EnumString;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    BsonObjectId,
    Byte,
    Cidr,
    CreditCard,
    Date,
    DateTime,
    Duration,
    Email,
    HexColor,
    Hostname,
    Ipv4,
    Ipv6,
    Isbn,
    Isbn10,
    Isbn13,
    K8sLongName,
    K8sShortName,
    Mac,
    RgbColor,
    Ssn,
    Uri,
    Uuid,
    Uuid3,
    Uuid4,
    Uuid5,
}

/// Whether `$text` matches a pattern, which is compiled on first use.
macro_rules! is_like {
    ($text:expr, $pattern:literal) => {{
        static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new($pattern).ok());
        PATTERN.as_ref().is_some_and(|pattern| pattern.is_match($text))
    }};
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        name.replace('-', "").parse().ok()
    }

    /// Where Go's own parser has more rules than these, the value gets the benefit of the doubt.
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Self::BsonObjectId => is_like!(text, "^[[:xdigit:]]{24}$"),
            Self::Byte => !text.is_empty() && is_base64(text),
            Self::Cidr => text.split_once('/').is_some_and(|(address, bits)| {
                let longest = if address.contains(':') { 128 } else { 32 };
                is_ip(address) && is_at_most(bits, longest)
            }),
            Self::CreditCard => passes_luhn(text),
            Self::Date => is_date(text),
            Self::DateTime => text.split_once(['T', 't']).is_some_and(|(date, time)| {
                is_date(date)
                    && is_like!(time, r"^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?([zZ]|[+-]\d\d:\d\d)$")
            }),
            Self::Duration => is_like!(
                text,
                r"(?i)^[+-]?0$|\d\.?\s*(([nuµμm]?s|[mhdw]|hr|wk)([^a-z]|$)|nano|mi(cro|lli|n)|sec|hour|day|week)"
            ),
            Self::Email => is_like!(text, r#"^(.*<)?\s*([^\s@]+|".*")@[^\s@]+\s*(\(.*\))?$"#),
            Self::HexColor => is_like!(text, "^#?([[:xdigit:]]{3}){1,2}$"),
            Self::Hostname => is_hostname(text),
            Self::Ipv4 => text.contains('.') && is_ip(text),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
            Self::Isbn => Self::Isbn10.accepts(text) || Self::Isbn13.accepts(text),
            Self::Isbn10 => has_checksum(text, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], 11),
            Self::Isbn13 => has_checksum(text, &[1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1], 10),
            Self::K8sLongName => text.len() <= 253 && text.split('.').all(is_dns_label),
            Self::K8sShortName => text.len() <= 63 && is_dns_label(text),
            Self::Mac => is_like!(
                text,
                r"^([[:xdigit:]]{2}([:-][[:xdigit:]]{2}){5,19}|[[:xdigit:]]{4}(\.[[:xdigit:]]{4}){2,9})$"
            ),
            Self::RgbColor => {
                let inside = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
                let parts = inside.unwrap_or_default().split(',');
                parts.clone().count() == 3 && parts.into_iter().all(|n| is_at_most(n.trim(), 255))
            }
            Self::Ssn => is_like!(text, r"^\d{3}[- ]\d{2}[- ]\d{4}$"),
            Self::Uri => is_like!(text, r"^(\*$|/|[A-Za-z][A-Za-z0-9+.-]*:)"),
            Self::Uuid => is_uuid(text, None),
            Self::Uuid3 => is_uuid(text, Some(b'3')),
            Self::Uuid4 => is_uuid(text, Some(b'4')),
            Self::Uuid5 => is_uuid(text, Some(b'5')),
        }
    }
}

/// Lower-case letters, digits and inner dashes, of any length.
pub fn is_dns_label(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
        && !text.starts_with('-')
        && !text.ends_with('-')
}

fn is_base64(text: &str) -> bool {
    use base64::engine::general_purpose::{GeneralPurpose, PAD};
    let lenient = PAD.with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(text).is_ok()
}

fn is_at_most(digits: &str, most: u32) -> bool {
    !digits.starts_with('+') && digits.parse().is_ok_and(|value: u32| value <= most)
}

/// Kubernetes, unlike Rust, allows leading zeros.
fn is_ip(text: &str) -> bool {
    let is_v4 = text.split('.').count() == 4 && text.split('.').all(|part| is_at_most(part, 255));
    is_v4 || text.parse::<Ipv6Addr>().is_ok()
}

fn is_date(text: &str) -> bool {
    is_like!(text, r"^\d{4}-\d\d-\d\d$") && text.parse::<NaiveDate>().is_ok()
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && is_like!(label, r"^[0-9\p{S}\p{L}][0-9\p{S}\p{L}-]*$")
    };
    let has_valid_end = match text.rsplit_once('.') {
        Some((rest, last)) => {
            is_like!(last, r"^\p{L}{2,}$") && !rest.split('.').any(|label| label.ends_with('-'))
        }
        // The API server allows a lone label one dash, as its second character.
        None => !text.chars().skip(2).any(|letter| letter == '-'),
    };
    text.len() <= 255 && text.split('.').all(is_label) && has_valid_end
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let digits = text.replace('-', "").to_ascii_lowercase().into_bytes();
    is_like!(text, "^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$")
        && version.is_none_or(|version| {
            digits[12] == version && (version == b'3' || b"89ab".contains(&digits[16]))
        })
}

fn has_checksum(text: &str, weights: &[u32], modulus: u32) -> bool {
    let signs = text.chars().filter(|sign| !sign.is_whitespace() && *sign != '-');
    let digits: Option<Vec<_>> =
        signs.map(|sign| if sign == 'X' { Some(10) } else { sign.to_digit(10) }).collect();
    digits.is_some_and(|digits| {
        let sum: u32 = digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum();
        digits.len() == weights.len() && sum.is_multiple_of(modulus)
    })
}

fn passes_luhn(text: &str) -> bool {
    let digits: Vec<_> = text.chars().rev().filter_map(|sign| sign.to_digit(10)).collect();
    let weighted = digits.iter().zip([1, 2].iter().cycle()).map(|(digit, weight)| digit * weight);
    (13..=16).contains(&digits.len())
        && weighted.map(|value| value / 10 + value % 10).sum::<u32>().is_multiple_of(10)
}
