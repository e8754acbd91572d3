//! Comparisons, arithmetic and bits.

use num_bigint::{BigInt, Sign};

use super::given::{Function, Given, NoResult, OrUndefined, Outcome, number, ok, require};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::value::{Decimal, Float, ITEM_BYTES, Number, Value};

const MOST_BITS: u64 = 130_000;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "equal" | "eq" => |given| ok(given[0].equals(&given[1])),
        "neq" => |given| ok(!given[0].equals(&given[1])),
        "lt" => |given| ok(given[0].compare(&given[1]).is_lt()),
        "lte" => |given| ok(given[0].compare(&given[1]).is_le()),
        "gt" => |given| ok(given[0].compare(&given[1]).is_gt()),
        "gte" => |given| ok(given[0].compare(&given[1]).is_ge()),
        "plus" => |given| arithmetic(given, i64::checked_add, |one, other| Some(one.plus(&other))),
        "minus" => |given| match given.set(0) {
            Ok(members) => {
                given.set(1)?;
                Ok(Value::set(members.iter().filter(|it| given[1].get(it).is_none()).cloned()))
            }
            _ => arithmetic(given, i64::checked_sub, |one, other| Some(one.plus(&other.negated()))),
        },
        "mul" => |given| {
            let product = arithmetic(given, i64::checked_mul, |one, other| Some(one.times(&other)));
            let is_small = |at| given.whole(at).is_ok_and(|factor| factor.unsigned_abs() < 1000);
            if is_small(0) && is_small(1) {
                product
            } else {
                signed([&given[0], &given[1]], product?)
            }
        },
        "div" => |given| {
            let exact = |one: i64, other| one.checked_div(other).filter(|_| one % other == 0);
            signed([&given[0], &given[1]], arithmetic(given, exact, |one, other| one.over(&other))?)
        },
        "rem" => |given| {
            let (one, other) = (integer(given, 0)?, integer(given, 1)?);
            require(other != BigInt::ZERO).and_then(|()| of_integer(&(one % other)))
        },
        "abs" => |given| {
            let float = float(given, given.number(0)?)?;
            of_float(&if float.is_negative() { float.negated() } else { float })
        },
        "round" => |given| {
            let half = Float::of(&Decimal::new(false, "5", 0)).defined()?;
            let float = float(given, given.number(0)?)?;
            let half = if float.is_negative() { half.negated() } else { half };
            of_float(&Float::exactly(float.plus(&half).truncated()))
        },
        "ceil" => |given| to_whole(given, 1),
        "floor" => |given| to_whole(given, -1),
        "sum" => |given| {
            let items = given.items(0)?;
            let add = |sum: i64, item| Some(sum.wrapping_add(number(item).ok()?.whole()?));
            items.iter().try_fold(0, add).map_or_else(|| fold(given, 0, Float::plus), ok)
        },
        "product" => |given| signed(given.items(0)?, fold(given, 1, Float::times)?),
        "to_number" => to_number,
        "format_int" => |given| {
            let radix = given.whole(1).ok().filter(|radix| [2, 8, 10, 16].contains(radix));
            ok(float(given, given.number(0)?)?.truncated().to_str_radix(radix.defined()? as u32))
        },
        "numbers.range" => |given| range(given, &1.into()),
        "numbers.range_step" => |given| {
            // Between small numbers, OPA takes no step that has more than 64 bits or a point.
            let is_small = |at| given.whole(at).is_ok_and(|end| (-1..=512).contains(&end));
            require(!is_small(0) || !is_small(1) || given.whole(2).is_ok())?;
            range(given, &integer(given, 2)?)
        },
        "bits.and" => |given| of_integer(&(integer(given, 0)? & integer(given, 1)?)),
        "bits.or" => |given| of_integer(&(integer(given, 0)? | integer(given, 1)?)),
        "bits.xor" => |given| of_integer(&(integer(given, 0)? ^ integer(given, 1)?)),
        "bits.negate" => |given| of_integer(&!integer(given, 0)?),
        "bits.rsh" => |given| of_integer(&(integer(given, 0)? >> shift(given)?)),
        "bits.lsh" => |given| match (integer(given, 0)?, shift(given)?) {
            (_, shift) if shift > MOST_BITS => Err(too_large()),
            (bits, shift) => of_integer(&(bits << shift)),
        },
        _ => return None,
    })
}

/// OPA would go on computing, long past the time that the webhook has.
pub fn too_large() -> NoResult {
    Obstacle::Runaway("time").into()
}

pub fn float(given: &Given<'_>, number: &Number) -> Outcome<Float> {
    if let Number::Whole(whole) = number {
        return Ok(Float::exactly((*whole).into()));
    }
    let decimal = number.decimal();
    given.budget.work(decimal.point.unsigned_abs().min(1 << 20) as usize * 64)?;
    Float::of(&decimal).ok_or_else(too_large)
}

fn of_float(float: &Float) -> Outcome {
    Number::of_float(float).map(Value::from).ok_or_else(too_large)
}

/// A fraction is undefined.
pub fn whole_of(given: &Given<'_>, number: &Number) -> Outcome<BigInt> {
    let float = float(given, number)?;
    float.is_whole().then(|| float.truncated()).defined()
}

fn integer(given: &Given<'_>, at: usize) -> Outcome<BigInt> {
    whole_of(given, given.number(at)?)
}

pub fn of_integer(integer: &BigInt) -> Outcome {
    match i64::try_from(integer) {
        Ok(small) => ok(small),
        Err(_) if integer.bits() > MOST_BITS => Err(too_large()),
        Err(_) => ok(Number::Spelt(integer.to_string().into())),
    }
}

/// Go takes the lowest 64 bits.
fn shift(given: &Given<'_>) -> Outcome<u64> {
    let (sign, words) = integer(given, 1)?.to_u64_digits();
    require(sign != Sign::Minus).map(|()| words.first().copied().unwrap_or(0))
}

fn arithmetic(
    given: &Given<'_>,
    exact: fn(i64, i64) -> Option<i64>,
    rounded: fn(Float, Float) -> Option<Float>,
) -> Outcome {
    match (given.number(0)?, given.number(1)?) {
        (&Number::Whole(one), &Number::Whole(other)) if let Some(result) = exact(one, other) => {
            ok(result)
        }
        (one, other) => of_float(&rounded(float(given, one)?, float(given, other)?).defined()?),
    }
}

/// A zero that is worked out in floats has the sign of its factors.
fn signed<'v>(factors: impl IntoIterator<Item = &'v Value>, result: Value) -> Outcome {
    let negatives = factors.into_iter().filter(|it| it.to_string().starts_with('-'));
    match result {
        Value::Number(Number::Whole(0)) if negatives.count() % 2 == 1 => {
            ok(Number::Spelt("-0".into()))
        }
        _ => Ok(result),
    }
}

fn fold(given: &Given<'_>, start: i64, operation: fn(&Float, &Float) -> Float) -> Outcome {
    let step = |so_far: Float, item| match operation(&so_far, &float(given, number(item)?)?) {
        result if result.is_huge() => Err(too_large()),
        result => Ok(result),
    };
    of_float(&given.items(0)?.iter().try_fold(Float::exactly(start.into()), step)?)
}

/// The next whole number in a direction.
fn to_whole(given: &Given<'_>, direction: i64) -> Outcome {
    let float = float(given, given.number(0)?)?;
    let whole = float.truncated();
    // OPA asks for the sign after it has cut the fraction off, so to it `-0.5` is not negative.
    let moves = !float.is_whole() && (whole.sign() == Sign::Minus) == (direction < 0);
    of_float(&Float::exactly(if moves { whole + direction } else { whole }))
}

fn to_number(given: &Given<'_>) -> Outcome {
    match &given[0] {
        Value::Null => ok(0_i64),
        Value::Bool(value) => ok(i64::from(*value)),
        Value::Number(_) => Ok(given[0].clone()),
        Value::String(text) if text.contains(['p', 'P']) && is_hexadecimal(text) => {
            Err(given.unsupported("on a hexadecimal fraction"))
        }
        Value::String(text)
            if text.contains('_') && text.replace('_', "").parse::<f64>().is_ok() =>
        {
            Err(given.unsupported("on digits with `_` between them"))
        }
        Value::String(text) if text.parse().is_ok_and(f64::is_finite) => {
            ok(Number::parse(text).defined()?)
        }
        _ => Err(NoResult::Undefined),
    }
}

fn is_hexadecimal(text: &str) -> bool {
    text.trim_start_matches(['+', '-']).get(..2).is_some_and(|it| it.eq_ignore_ascii_case("0x"))
}

fn range(given: &Given<'_>, step: &BigInt) -> Outcome {
    let (first, last) = (integer(given, 0)?, integer(given, 1)?);
    require(step.sign() == Sign::Plus)?;
    let count = (&last - &first).magnitude() / step.magnitude() + 1_u8;
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    given.afford(count, ITEM_BYTES + (first.bits().max(last.bits()) / 64 * 64) as usize)?;
    let step = if first > last { -step } else { step.clone() };
    if let (Ok(first), Ok(_), Ok(step)) =
        (i64::try_from(&first), i64::try_from(&last), i64::try_from(&step))
    {
        let items = std::iter::successors(Some(first), |item| item.checked_add(step));
        return Ok(Value::array(items.take(count)));
    }
    given.collect((0..count).map_while(|at| of_integer(&(&first + &step * at)).ok()))
}
