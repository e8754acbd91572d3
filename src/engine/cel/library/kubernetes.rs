//! Kubernetes' own types: quantities, URLs, addresses, versions, formats and the authorizer.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::Arc;

use indexmap::IndexMap;

use super::function::{
    Arguments, Function, function, matching, method, one_pass, reading, size_at, two_passes,
};
use crate::engine::cel::data::network::{self, Cidr, parse_ip};
use crate::engine::cel::data::quantity::Quantity;
use crate::engine::cel::data::semver::Semver;
use crate::engine::cel::data::url::Url;
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Entries, Outcome, Value};

const COMPARED: &str = "quantity semver";
const SUM: &str = "quantity, quantity -> quantity; quantity, int -> quantity";

const fn named_format(name: &'static str) -> Function {
    function(name, "-> format", |a| {
        a.name
            .trim_start_matches("format.")
            .parse()
            .map(Value::Format)
            .map_err(|_| Stop::no_overload())
    })
}

/// Gatekeeper gives no authorizer, so no call of these gets an argument that fits.
const fn of_authorizer(name: &'static str, signature: &'static str) -> Function {
    method(name, signature, |_| Err(Stop::no_overload()))
}

pub const FUNCTIONS: &[Function] = &[
    function("quantity", "string -> quantity", parse_quantity).costing(one_pass),
    function("isQuantity", "string -> bool", |a| succeeds(parse_quantity(a))).costing(one_pass),
    function("sign", "quantity -> int", |a| Ok(quantity(a)?.sign().into())),
    method("isInteger", "quantity -> bool", |a| Ok(quantity(a)?.as_integer().is_some().into())),
    method("asInteger", "quantity -> int", |a| {
        Ok(quantity(a)?.as_integer().ok_or("cannot convert value to integer")?.into())
    }),
    method("asApproximateFloat", "quantity -> double", |a| {
        let quantity = quantity(a)?;
        a.meter.timed(|| Value::Double(quantity.as_float()))
    }),
    method("add", SUM, |a| sum(a, 1)),
    method("sub", SUM, |a| sum(a, -1)),
    method("isGreaterThan", "$, $ -> bool", |a| Ok(compare(a)?.is_gt().into())).for_each(COMPARED),
    method("isLessThan", "$, $ -> bool", |a| Ok(compare(a)?.is_lt().into())).for_each(COMPARED),
    method("compareTo", "$, $ -> int", |a| Ok(Value::Int(compare(a)? as i64))).for_each(COMPARED),
    function("semver", "string -> semver; string, bool -> semver", parse_semver).costing(one_pass),
    function("isSemver", "string -> bool; string, bool -> bool", |a| succeeds(parse_semver(a)))
        .costing(one_pass),
    method("major", "semver -> int", |a| version_number(a, 0)),
    method("minor", "semver -> int", |a| version_number(a, 1)),
    method("patch", "semver -> int", |a| version_number(a, 2)),
    function("url", "string -> url", |a| match Url::parse(a.text(0)?) {
        Ok(url) => Ok(Value::Url(Arc::new(url))),
        Err(why) => Err(format!("URL parse error during conversion from string: {why}").into()),
    })
    .costing(one_pass),
    function("isURL", "string -> bool", |a| {
        a.meter.work(a.text(0)?.len() / 4)?;
        Ok(Url::check(a.text(0)?).is_ok().into())
    }),
    method("getScheme", "url -> string", |a| a.string(&url(a)?.scheme)),
    method("getHost", "url -> string", |a| a.string(&url(a)?.host)),
    method("getHostname", "url -> string", |a| a.string(url(a)?.hostname_and_port().0)),
    method("getPort", "url -> string", |a| a.string(url(a)?.hostname_and_port().1)),
    method("getEscapedPath", "url -> string", |a| a.string(&url(a)?.escaped_path)),
    method("getQuery", "url -> map(string, list(string))", query),
    function("ip", "string -> ip", |a| Ok(Value::Ip(parse_ip(a.text(0)?)?))).costing(one_pass),
    function("isIP", "string -> bool", |a| Ok(parse_ip(a.text(0)?).is_ok().into()))
        .costing(one_pass),
    function("ip.isCanonical", "string -> bool", |a| {
        Ok((parse_ip(a.text(0)?)?.to_string() == a.text(0)?).into())
    })
    .costing(two_passes),
    method("family", "ip -> int", |a| Ok(Value::Int(if ip(a, 0)?.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", "ip -> bool", |a| Ok(ip(a, 0)?.is_unspecified().into())),
    method("isLoopback", "ip -> bool", |a| Ok(ip(a, 0)?.is_loopback().into())),
    method("isLinkLocalMulticast", "ip -> bool", |a| {
        Ok(network::is_link_local_multicast(ip(a, 0)?).into())
    }),
    method("isLinkLocalUnicast", "ip -> bool", |a| {
        Ok(network::is_link_local_unicast(ip(a, 0)?).into())
    }),
    method("isGlobalUnicast", "ip -> bool", |a| Ok(network::is_global_unicast(ip(a, 0)?).into())),
    function("cidr", "string -> cidr", |a| cidr(a, 0).map(Value::Cidr)).costing(one_pass),
    function("isCIDR", "string -> bool", |a| Ok(cidr(a, 0).is_ok().into())).costing(one_pass),
    method("ip", "cidr -> ip", |a| Ok(Value::Ip(cidr(a, 0)?.address))),
    method("masked", "cidr -> cidr", |a| Ok(Value::Cidr(cidr(a, 0)?.masked()))),
    method("prefixLength", "cidr -> int", |a| Ok(Value::Int(cidr(a, 0)?.prefix.into()))),
    method("containsIP", "cidr, string -> bool; cidr, ip -> bool", |a| {
        Ok(cidr(a, 0)?.contains(ip(a, 1)?).into())
    })
    .costing(|values| prefix_cost(values, 2) + text_cost(values)),
    method("containsCIDR", "cidr, string -> bool; cidr, cidr -> bool", |a| {
        let (outer, inner) = (cidr(a, 0)?, cidr(a, 1)?);
        Ok((outer.prefix <= inner.prefix && outer.contains(inner.address)).into())
    })
    .costing(|values| 1 + prefix_cost(values, 2) + prefix_cost(values, 1) + text_cost(values)),
    function("format.named", "string -> optional(format)", |a| {
        Ok(Value::optional(a.text(0)?.parse().ok().map(Value::Format)))
    }),
    named_format("format.byte"),
    named_format("format.date"),
    named_format("format.datetime"),
    named_format("format.dns1035Label"),
    named_format("format.dns1035LabelPrefix"),
    named_format("format.dns1123Label"),
    named_format("format.dns1123LabelPrefix"),
    named_format("format.dns1123Subdomain"),
    named_format("format.dns1123SubdomainPrefix"),
    named_format("format.labelValue"),
    named_format("format.qualifiedName"),
    named_format("format.uri"),
    named_format("format.uuid"),
    method("validate", "format, string -> optional(list(string))", validate).costing(|values| {
        match values {
            [Value::Format(format), _] => matching(size_at(values, 1), format.weight()),
            _ => 1,
        }
    }),
    of_authorizer("path", "authorizer, string -> pathCheck"),
    of_authorizer("group", "authorizer, string -> groupCheck"),
    of_authorizer("serviceAccount", "authorizer, string, string -> authorizer"),
    of_authorizer("resource", "groupCheck, string -> resourceCheck"),
    of_authorizer("subresource", "resourceCheck, string -> resourceCheck"),
    of_authorizer("namespace", "resourceCheck, string -> resourceCheck"),
    of_authorizer("name", "resourceCheck, string -> resourceCheck"),
    of_authorizer("fieldSelector", "resourceCheck, string -> resourceCheck"),
    of_authorizer("labelSelector", "resourceCheck, string -> resourceCheck"),
    of_authorizer("check", "pathCheck, string -> decision; resourceCheck, string -> decision"),
    of_authorizer("errored", "decision -> bool"),
    of_authorizer("error", "decision -> string"),
    of_authorizer("allowed", "decision -> bool"),
    of_authorizer("reason", "decision -> string"),
];

fn succeeds(outcome: Outcome) -> Outcome {
    match outcome {
        Ok(_) => Ok(true.into()),
        Err(Stop::Error(_)) => Ok(false.into()),
        Err(stop) => Err(stop),
    }
}

fn prefix_cost(values: &[Value], passes: u64) -> u64 {
    let Some(Value::Cidr(cidr)) = values.first() else { return 0 };
    reading(passes * u64::from(cidr.prefix.div_ceil(8)))
}

fn text_cost(values: &[Value]) -> u64 {
    values.get(1).map_or(0, |value| reading(value.text_bytes() as u64))
}

fn parse_quantity(a: &Arguments<'_>) -> Outcome {
    Ok(Value::Quantity(Arc::new(Quantity::parse(a.text(0)?, a.meter)?)))
}

fn quantity<'a>(a: &Arguments<'a>) -> Result<&'a Quantity, Stop> {
    if let Value::Quantity(quantity) = a.get(0)? {
        quantity.intact()
    } else {
        Err(Stop::no_overload())
    }
}

fn sum(a: &Arguments<'_>, sign: i32) -> Outcome {
    let sum = match a.get(1)? {
        Value::Quantity(other) => quantity(a)?.plus(sign, other, a.meter),
        _ => quantity(a)?.plus(sign, &Quantity::of_integer(a.int(1)?), a.meter),
    };
    Ok(Value::Quantity(Arc::new(sum?)))
}

fn compare(a: &Arguments<'_>) -> Result<Ordering, Stop> {
    match a.pair()? {
        (Value::Quantity(own), Value::Quantity(other)) => {
            own.take_form_of(other);
            own.compare(other, a.meter)
        }
        (Value::Semver(own), Value::Semver(other)) => Ok(own.cmp(other)),
        _ => Err(Stop::no_overload()),
    }
}

fn parse_semver(a: &Arguments<'_>) -> Outcome {
    let is_loose = matches!(a.values, [_, Value::Bool(true)]);
    let version =
        if is_loose { Semver::parse_loosely(a.text(0)?) } else { Semver::parse(a.text(0)?) }?;
    a.meter.reserve(version.length())?;
    Ok(Value::Semver(Arc::new(version)))
}

fn version_number(a: &Arguments<'_>, at: usize) -> Outcome {
    let Value::Semver(version) = a.get(0)? else { return Err(Stop::no_overload()) };
    Ok(Value::Int(version.numbers[at].cast_signed()))
}

fn url<'a>(a: &Arguments<'a>) -> Result<&'a Url, Stop> {
    if let Value::Url(url) = a.get(0)? { Ok(url) } else { Err(Stop::no_overload()) }
}

fn query(a: &Arguments<'_>) -> Outcome {
    let mut all: IndexMap<_, Vec<_>> = IndexMap::new();
    a.meter.work(url(a)?.length() / 4)?;
    for (key, value) in url(a)?.parameters() {
        all.entry(a.string(&key)?).or_default().push(a.string(&value)?);
    }
    let entries = all.into_iter().map(|(key, values)| Ok((key, a.list(values)?)));
    entries.collect::<Result<Entries, Stop>>().map(Value::map)
}

/// Kubernetes loses the reason why a string is no address here.
fn ip(a: &Arguments<'_>, at: usize) -> Result<IpAddr, Stop> {
    match a.get(at)? {
        Value::Ip(address) => Ok(*address),
        _ => parse_ip(a.text(at)?).map_err(|_| Stop::no_overload()),
    }
}

fn cidr(a: &Arguments<'_>, at: usize) -> Result<Cidr, Stop> {
    if let Value::Cidr(cidr) = a.get(at)? { Ok(*cidr) } else { Ok(Cidr::parse(a.text(at)?)?) }
}

fn validate(a: &Arguments<'_>) -> Outcome {
    let Value::Format(format) = a.get(0)? else { return Err(Stop::no_overload()) };
    let complaints = format.complaints(a.text(1)?);
    let list = a.strings(complaints.iter().map(String::as_str))?;
    Ok(Value::optional((!complaints.is_empty()).then_some(list)))
}
