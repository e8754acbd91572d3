//! `units.parse` and `units.parse_bytes`.

use num_bigint::{BigInt, BigUint, Sign};

use super::given::{Function, Given, OrUndefined, Outcome, ok};
use super::numbers::{of_integer, too_large};
use crate::engine::rego::value::{Decimal, Float, Number};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "units.parse" => parse,
        "units.parse_bytes" => |given| {
            let (amount, unit) = amount_and_unit(given)?;
            let unit = unit.to_lowercase();
            let unit = unit.strip_suffix('b').filter(|rest| !rest.is_empty()).unwrap_or(&unit);
            let factor = Float::exactly(factor(unit)?.into());
            of_integer(&Float::of(&amount).ok_or_else(too_large)?.times(&factor).truncated())
        },
        _ => return None,
    })
}

fn amount_and_unit(given: &Given<'_>) -> Outcome<(Decimal, String)> {
    let text = given.text(0)?.replace('"', "");
    let is_in_amount = |at: &usize| match text.as_bytes()[*at..] {
        [b'e' | b'E', next, ..] => next.is_ascii_digit() || b"+-".contains(&next),
        [sign, ..] => sign.is_ascii_digit() || b".+-".contains(&sign),
        [] => false,
    };
    let (amount, unit) = text.split_at((0..text.len()).take_while(is_in_amount).count());
    let amount = Decimal::parse(amount).defined()?;
    given.budget.work(amount.point.unsigned_abs().min(1 << 20) as usize * 64)?;
    Ok((amount, unit.to_owned()))
}

/// Of a unit in lower case.
fn factor(unit: &str) -> Outcome<u64> {
    let (letter, base) = unit.strip_suffix('i').map_or((unit, 1000_u64), |letter| (letter, 1024));
    let power = ["k", "m", "g", "t", "p", "e"].iter().position(|known| *known == letter);
    if unit.is_empty() { Ok(1) } else { Ok(base.pow(power.defined()? as u32 + 1)) }
}

fn parse(given: &Given<'_>) -> Outcome {
    const DECIMALS: usize = 10;
    /// OPA's thousandth is the float that is nearest to it, which is this over two to the 62nd.
    const THOUSANDTH: u64 = 4_611_686_018_427_388;
    let (amount, unit) = amount_and_unit(given)?;
    let (factor, shift) =
        if unit == "m" { (THOUSANDTH, 62_u8) } else { (factor(&unit.to_lowercase())?, 0) };
    let (numerator, denominator) = amount.ratio().ok_or_else(too_large)?;
    let (sign, size) = (numerator.sign(), numerator.magnitude() * factor);
    let denominator = denominator << shift;
    if &size % &denominator == BigUint::ZERO {
        return of_integer(&BigInt::from_biguint(sign, size / denominator));
    }
    let scaled = (size * 2_u8 * 10_u64.pow(DECIMALS as u32) + &denominator) / (denominator * 2_u8);
    let digits = format!("{scaled:0>0$}", DECIMALS + 1);
    let (whole, fraction) = digits.split_at(digits.len() - DECIMALS);
    let sign = if sign == Sign::Minus { "-" } else { "" };
    ok(Number::Spelt(format!("{sign}{whole}.{fraction}").into()))
}
