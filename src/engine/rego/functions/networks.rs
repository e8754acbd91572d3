//! The `net.cidr_*` functions.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};

use super::encodings::is_defined;
use super::given::{Function, Given, NoResult, OrUndefined, Outcome, ok};
use crate::engine::rego::value::{ITEM_BYTES, Value};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "net.cidr_is_valid" => |given| is_defined(network(&given[0])),
        "net.cidr_contains" | "net.cidr_overlap" => |given| ok(contains(&given[0], &given[1])?),
        "net.cidr_intersects" => |given| {
            let (one, other) = (network(&given[0])?, network(&given[1])?);
            ok(one.contains(&other) || other.contains(&one))
        },
        "net.cidr_contains_matches" => contains_matches,
        "net.cidr_expand" => |given| {
            let network = network(&given[0])?;
            let count =
                2_usize.saturating_pow((network.max_prefix_len() - network.prefix_len()).into());
            given.afford(count, 3 * ITEM_BYTES)?;
            let all: IpAddrRange = match network {
                IpNet::V4(it) => Ipv4AddrRange::new(it.network(), it.broadcast()).into(),
                IpNet::V6(it) => Ipv6AddrRange::new(it.network(), it.broadcast()).into(),
            };
            Ok(Value::set(all.map(|address| address.to_string().into())))
        },
        "net.cidr_merge" => |given| {
            let all = given.items(0)?.iter().map(|each| match address(each) {
                Some(IpAddr::V4(address)) => {
                    // An address alone has the mask of its class.
                    let class = (address.octets()[0].leading_ones() + 1).min(3) as u8;
                    IpNet::new(address.into(), 8 * class).ok().defined()
                }
                _ => network(each),
            });
            let all: Vec<_> = all.collect::<Outcome<_>>()?;
            let short = IpAddr::from(Ipv4Addr::UNSPECIFIED.to_ipv6_mapped());
            let holds_short = |(text, it): (&Value, &IpNet)| {
                it.contains(&short)
                    || it.addr().is_ipv4() && text.text().is_some_and(|text| text.contains(':'))
            };
            let has_short = all.len() > 1 && all.iter().any(|it| it.addr().is_ipv4());
            if has_short && given.items(0)?.iter().zip(&all).any(holds_short) {
                return Err(given.unsupported("on an IPv6 network that holds IPv4 networks"));
            }
            let spelt = |merged: IpNet| {
                let mut inside = all.iter().filter(|given| merged.contains(*given));
                // One that is merged with no other stays as it was given.
                let only = inside.next().filter(|_| inside.next().is_none());
                only.unwrap_or(&merged).to_string().into()
            };
            given.afford(all.len(), all.len() / 8)?;
            Ok(Value::set(IpNet::aggregate(&all).into_iter().map(spelt)))
        },
        _ => return None,
    })
}

/// To Go, an IPv4 address in IPv6's spelling is an IPv4 address.
fn address(value: &Value) -> Option<IpAddr> {
    value.text()?.parse().ok().map(|address: IpAddr| address.to_canonical())
}

fn network(value: &Value) -> Outcome<IpNet> {
    let (address, length) = value.text().and_then(|text| text.split_once('/')).defined()?;
    let address: IpAddr = address.parse().ok().defined()?;
    let length: u8 = length.parse().ok().filter(|_| !length.starts_with('+')).defined()?;
    let network = match address.to_canonical() {
        short if short != address && length >= 96 => IpNet::new(short, length - 96),
        _ => IpNet::new(address, length),
    };
    Ok(network.ok().defined()?.trunc())
}

fn contains(outer: &Value, inner: &Value) -> Outcome<bool> {
    let outer = network(outer)?;
    Ok(match address(inner) {
        Some(address) => outer.contains(&address),
        None => outer.contains(&network(inner)?),
    })
}

/// Each key, with the network or address that it has.
fn labelled(operand: &Value) -> impl Iterator<Item = Outcome<(Value, &Value)>> {
    let alone = operand.text().map(|_| (operand.clone(), operand));
    alone.into_iter().chain(operand.entries()).map(|(key, value)| match value {
        Value::String(_) => Ok((key, value)),
        Value::Array(items) => Ok((key, items.first().defined()?)),
        _ => Err(NoResult::Undefined),
    })
}

fn contains_matches(given: &Given<'_>) -> Outcome {
    let mut pairs = Vec::new();
    for outer in labelled(&given[0]) {
        let (one, outer) = outer?;
        given.budget.work(given[1].weight() * 8)?;
        given.afford(pairs.len(), 5 * ITEM_BYTES)?;
        for inner in labelled(&given[1]) {
            let (other, inner) = inner?;
            pairs.extend(contains(outer, inner)?.then(|| Value::array([one.clone(), other])));
        }
    }
    Ok(Value::set(pairs))
}
