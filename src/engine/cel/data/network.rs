//! IP addresses and CIDR ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::engine::go::quoted;

/// What is wrong, and the text from there on if Go shows it.
type Flaw<'t> = (&'static str, &'t str);

fn flaw_of_v4(text: &str) -> Option<Flaw<'_>> {
    let (mut value, mut length, mut dots) = (0, 0, 0);
    for (at, sign) in text.char_indices() {
        match sign.to_digit(10) {
            Some(_) if length == 1 && value == 0 => {
                return Some(("IPv4 field has octet with leading zero", ""));
            }
            Some(digit) if value * 10 + digit > 255 => {
                return Some(("IPv4 field has value >255", ""));
            }
            Some(digit) => (value, length) = (value * 10 + digit, length + 1),
            None if sign != '.' => return Some(("unexpected character", &text[at..])),
            None if length == 0 || at + 1 == text.len() => {
                return Some(("IPv4 field must have at least one digit", &text[at..]));
            }
            None if dots == 3 => return Some(("IPv4 address too long", "")),
            None => (value, length, dots) = (0, 0, dots + 1),
        }
    }
    (dots < 3).then_some(("IPv4 address too short", ""))
}

/// `text` is known to be no address.
fn flaw_of_v6(text: &str) -> Flaw<'_> {
    let (mut rest, mut has_gap) =
        text.strip_prefix("::").map_or((text, false), |rest| (rest, true));
    let mut groups = 0;
    while groups < 8 && (groups == 0 || !rest.is_empty()) {
        let after = rest.trim_start_matches(|sign: char| sign.is_ascii_hexdigit());
        match rest.len() - after.len() {
            0 => return ("each colon-separated field must have at least one digit", rest),
            5.. => return ("each group must have 4 or less digits", rest),
            _ if !after.starts_with('.') => (rest, groups) = (after, groups + 1),
            _ if !has_gap && groups != 6 => {
                return (
                    "embedded IPv4 address must replace the final 2 fields of the address",
                    rest,
                );
            }
            _ if groups > 6 => {
                return (
                    "too many hex fields to fit an embedded IPv4 at the end of the address",
                    rest,
                );
            }
            _ => match flaw_of_v4(rest) {
                Some(flaw) => return flaw,
                None => rest = "",
            },
        }
        rest = match rest.strip_prefix(':') {
            None if rest.is_empty() => break,
            None => return ("unexpected character, want colon", rest),
            Some("") => return ("colon must be followed by more characters", rest),
            Some(after) if !after.starts_with(':') => after,
            Some(after) if has_gap => return ("multiple :: in address", after),
            Some(after) => {
                has_gap = true;
                &after[1..]
            }
        };
    }
    match rest {
        "" if has_gap => ("the :: must expand to at least one field of zeros", ""),
        "" => ("address string too short", ""),
        _ => ("trailing garbage after address", rest),
    }
}

/// Also says whether the address has a zone.
pub fn parse_with_zone(text: &str) -> Result<(IpAddr, bool), String> {
    let (address, zone) =
        text.split_once('%').map_or((text, None), |(address, zone)| (address, Some(zone)));
    let parsed = match text.chars().find(|sign| ".:%".contains(*sign)) {
        Some('.') => text
            .parse::<Ipv4Addr>()
            .map(IpAddr::V4)
            .map_err(|_| flaw_of_v4(text).unwrap_or_default()),
        Some(':') if zone == Some("") => Err(("zone must be a non-empty string", "")),
        Some(':') => address.parse::<Ipv6Addr>().map(IpAddr::V6).map_err(|_| flaw_of_v6(address)),
        Some(_) => Err(("missing IPv6 address", "")),
        None => Err(("unable to parse IP", "")),
    };
    parsed.map(|address| (address, zone.is_some())).map_err(|(flaw, at)| match at {
        "" => format!("ParseAddr({}): {flaw}", quoted(text)),
        _ => format!("ParseAddr({}): {flaw} (at {})", quoted(text), quoted(at)),
    })
}

fn unmapped(address: IpAddr, text: &str) -> Result<IpAddr, String> {
    match address.to_canonical() == address {
        true => Ok(address),
        false => Err(format!("IPv4-mapped IPv6 address {} is not allowed", quoted(text))),
    }
}

pub fn parse_ip(text: &str) -> Result<IpAddr, String> {
    match parse_with_zone(text) {
        Ok((address, false)) => unmapped(address, text),
        Ok(_) => Err(format!("IP address {} with zone value is not allowed", quoted(text))),
        Err(why) => Err(format!(
            "IP Address {} parse error during conversion from string: {why}",
            quoted(text)
        )),
    }
}

pub fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

pub fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

pub fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !is_special && address != Ipv4Addr::BROADCAST && !is_link_local_unicast(address)
}

/// The address may have bits set past the prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    pub address: IpAddr,
    pub prefix: u8,
}

impl Cidr {
    pub fn parse(text: &str) -> Result<Self, String> {
        const FAILED: &str = "network address parse error during conversion from string";
        let cidr = Self::parse_prefix(text).map_err(|why| {
            format!("{FAILED}: {FAILED}: netip.ParsePrefix({}): {why}", quoted(text))
        })?;
        unmapped(cidr.address, text).map(|_| cidr).map_err(|why| format!("{FAILED}: {why}"))
    }

    fn parse_prefix(text: &str) -> Result<Self, String> {
        let (address, bits) = text.rsplit_once('/').ok_or("no '/'")?;
        let (address, false) = parse_with_zone(address)? else {
            return Err("IPv6 zones cannot be present in a prefix".into());
        };
        let is_plain = bits == "0" || !bits.starts_with(['0', '+', '-']);
        match bits.parse::<i64>().ok().filter(|_| is_plain) {
            Some(bits) if bits <= if address.is_ipv4() { 32 } else { 128 } => {
                Ok(Self { address, prefix: bits as u8 })
            }
            Some(_) => Err("prefix length out of range".into()),
            None => Err(format!("bad bits after slash: {}", quoted(bits))),
        }
    }

    pub fn masked(self) -> Self {
        let mask = !u128::MAX.checked_shr(self.prefix.into()).unwrap_or(0);
        let address = match self.address {
            IpAddr::V4(address) => {
                Ipv4Addr::from_bits(address.to_bits() & (mask >> 96) as u32).into()
            }
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & mask).into(),
        };
        Self { address, ..self }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.address, self.prefix)
    }
}
