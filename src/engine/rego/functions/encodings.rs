//! JSON, Base64, hexadecimal, digests and UUIDs.

use base64::Engine as _;
use base64::alphabet::{Alphabet, STANDARD, URL_SAFE};
use base64::engine::general_purpose::{self, GeneralPurpose, PAD};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::given::{Function, Given, NoResult, OrUndefined, Outcome, ok, require};
use crate::engine::rego::json::{self, Indentation, Unreadable};
use crate::engine::rego::value::{ITEM_BYTES, Value};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "json.marshal" => |given| marshal(given, None),
        "json.marshal_with_options" => marshal_with_options,
        "json.unmarshal" => unmarshal,
        "json.is_valid" => |given| is_defined(unmarshal(given)),
        "base64.encode" => |given| ok(general_purpose::STANDARD.encode(given.text(0)?)),
        "base64url.encode" => |given| ok(general_purpose::URL_SAFE.encode(given.text(0)?)),
        "base64url.encode_no_pad" => {
            |given| ok(general_purpose::URL_SAFE_NO_PAD.encode(given.text(0)?))
        }
        "base64.decode" => |given| ok(given.string(from_base64(&STANDARD, given.text(0)?)?)?),
        "base64.is_valid" => {
            |given| is_defined(given.text(0).and_then(|it| from_base64(&STANDARD, it)))
        }
        "base64url.decode" => |given| {
            let text = given.text(0)?;
            let missing = if text.ends_with('=') { 0 } else { text.len().wrapping_neg() % 4 };
            ok(given.string(from_base64(&URL_SAFE, &[text, &"=".repeat(missing)].concat())?)?)
        },
        "hex.encode" => |given| ok(hex(given.text(0)?.as_bytes())),
        "hex.decode" => |given| ok(given.string(from_hex(given.text(0)?).defined()?)?),
        "crypto.sha1" => |given| ok(hex(&Sha1::digest(given.text(0)?))),
        "crypto.sha256" => |given| ok(hex(&Sha256::digest(given.text(0)?))),
        "crypto.hmac.equal" => |given| ok(given.text(0)? == given.text(1)?),
        "uuid.parse" => uuid,
        _ => return None,
    })
}

pub fn is_defined<T>(outcome: Outcome<T>) -> Outcome {
    match outcome {
        Err(NoResult::Undefined) => ok(false),
        other => other.and_then(|_| ok(true)),
    }
}

fn marshal(given: &Given<'_>, style: Indentation<'_>) -> Outcome {
    let line = style.map_or(0, |(prefix, step)| prefix.len() + step.len() * given[0].depth());
    // An escape takes up to six bytes for one, and a key that is no string is escaped again.
    given.afford(given[0].weight(), 2 + line / ITEM_BYTES)?;
    if has_nested_keys(&given[0], false) {
        return Err(given.unsupported("on keys that have collections for keys"));
    }
    ok(json::write(&given[0], style).defined()?)
}

/// Each such level doubles the backslashes.
pub fn has_nested_keys(value: &Value, is_in_key: bool) -> bool {
    let mut keys = value.fields().unwrap_or_default().iter().map(|(key, _)| key);
    keys.any(|key| key.depth() > 0 && (is_in_key || has_nested_keys(key, true)))
        || value.entries().any(|(_, inner)| has_nested_keys(inner, is_in_key))
}

fn marshal_with_options(given: &Given<'_>) -> Outcome {
    let (mut prefix, mut step, mut is_pretty) = (None, None, None);
    for (key, value) in given.fields(1)? {
        match (key.text(), value) {
            (Some("prefix"), Value::String(text)) => prefix = Some(&**text),
            (Some("indent"), Value::String(text)) => step = Some(&**text),
            (Some("pretty"), Value::Bool(value)) => is_pretty = Some(*value),
            _ => return Err(NoResult::Undefined),
        }
    }
    let is_pretty = is_pretty.unwrap_or(prefix.or(step).is_some());
    marshal(given, is_pretty.then_some((prefix.unwrap_or(""), step.unwrap_or("\t"))))
}

fn unmarshal(given: &Given<'_>) -> Outcome {
    let text = given.text(0)?;
    given.afford(text.bytes().filter(|sign| b",:[{".contains(sign)).count(), 3 * ITEM_BYTES)?;
    json::read(text).map_err(|unreadable| match unreadable {
        Unreadable::Malformed => NoResult::Undefined,
        Unreadable::TooDeep => given.unsupported("on text that nests this deeply"),
    })
}

/// Go passes over line breaks, and over bits that are left at the end.
fn from_base64(alphabet: &Alphabet, text: &str) -> Outcome<Vec<u8>> {
    let engine = GeneralPurpose::new(alphabet, PAD.with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).ok().defined()
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks() else { return None };
    let digit = |sign: u8| char::from(sign).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8)).collect()
}

fn uuid(given: &Given<'_>) -> Outcome {
    let text = given.text(0)?;
    let text = match text.len() {
        45 => text.get(9..).filter(|_| text[..9].eq_ignore_ascii_case("urn:uuid:")),
        38 => text.get(1..37),
        _ => Some(text),
    };
    let groups: Vec<_> = text.defined()?.split('-').collect();
    let lengths: Vec<_> = groups.iter().map(|group| group.len()).collect();
    require(lengths == [8, 4, 4, 4, 12] || lengths == [32])?;
    let bytes = from_hex(&groups.concat()).defined()?;
    let number = |at: &[usize]| at.iter().fold(0, |sum, &at| sum << 8 | i64::from(bytes[at]));
    let variant = match bytes[8] >> 5 {
        0..4 => "Reserved",
        4 | 5 => "RFC4122",
        6 => "Microsoft",
        _ => "Future",
    };
    let version = number(&[6]) >> 4;
    let mut fields = vec![("version", version.into()), ("variant", variant.into())];
    if let 1 | 2 = version {
        /// Tenths of a microsecond from October 1582 to 1970.
        const EPOCH: i64 = 122_192_928_000_000_000;
        let time = number(&[6, 7, 4, 5, 0, 1, 2, 3]) & ((1 << 60) - 1);
        let node: Vec<_> = bytes[10..].chunks(1).map(hex).collect();
        let scope = ["global", "local"][usize::from(bytes[10] >> 1 & 1)];
        let cast = ["unicast", "multicast"][usize::from(bytes[10] & 1)];
        fields.extend([
            ("time", (time - EPOCH).wrapping_mul(100).into()),
            ("nodeid", node.join("-").into()),
            ("macvariables", format!("{scope}:{cast}").into()),
            ("clocksequence", Value::from(number(&[8, 9]) & 0x3fff)),
        ]);
    }
    if version == 2 {
        let known = ["Person", "Group", "Org"].get(usize::from(bytes[9]));
        let domain = known.map_or_else(|| format!("Domain{}", bytes[9]), |name| (*name).into());
        fields.extend([("id", number(&[0, 1, 2, 3]).into()), ("domain", domain.into())]);
    }
    Ok(Value::object(fields.into_iter().map(|(key, value)| (key.into(), value))))
}
