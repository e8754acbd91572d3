//! Quantities as CEL calculates with them, where the way that one was written shows.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use num_bigint::{BigInt, Sign};

use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::go::digits;

const NANO: i64 = -9;
/// Kubernetes itself works for minutes on numbers with millions of digits.
const MOST_DIGITS: u64 = 200_000;
const MALFORMED: &str =
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

/// `digits` times ten to the `exponent`.
#[derive(Debug)]
pub struct Quantity {
    digits: BigInt,
    exponent: i64,
    /// Whether Kubernetes holds it in 64 bits. No other is an integer there, not even `1.5Gi`.
    is_compact: AtomicBool,
    /// Kubernetes gives these another Go type, which `==` does not take on its right.
    pub is_sum: bool,
    /// Kubernetes adds to a quantity that is not compact in place.
    is_overwritten: AtomicBool,
}

fn afford(digits: u64, meter: &Meter) -> Result<(), Stop> {
    if digits > MOST_DIGITS { Err(Stop::OUT_OF_TIME) } else { meter.work(digits as usize) }
}

fn ten_to(power: i64, meter: &Meter) -> Result<BigInt, Stop> {
    afford(power.unsigned_abs(), meter)?;
    Ok(BigInt::from(10).pow(power.unsigned_abs() as u32))
}

/// The power of two and the power of ten that a suffix stands for.
fn powers(suffix: &str) -> Result<(i64, i64), &'static str> {
    let exponent = suffix.trim_start_matches(|sign| "eEinumkKMGTP".contains(sign));
    if !digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)).1.is_empty() {
        return Err(MALFORMED);
    }
    let step = |known: &[&str]| known.iter().position(|known| *known == suffix).map(|at| at as i64);
    let decimal =
        step(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|at| (0, NANO + 3 * at));
    let binary = step(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|at| (10 * (at + 1), 0));
    let written = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i64>().ok());
    let written = written.map(|power| (0, i64::from(power as i32)));
    decimal.or(binary).or(written).ok_or("unable to parse quantity's suffix")
}

impl Quantity {
    fn new(digits: BigInt, exponent: i64, is_compact: bool) -> Self {
        Self {
            digits,
            exponent,
            is_compact: is_compact.into(),
            is_sum: false,
            is_overwritten: false.into(),
        }
    }

    pub fn of_integer(value: i64) -> Self {
        Self::new(value.into(), 0, true)
    }

    pub fn parse(text: &str, meter: &Meter) -> Result<Self, Stop> {
        if text.is_empty() {
            return Err(MALFORMED.into());
        }
        let (written, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let (twos, tens) = powers(suffix)?;
        let whole = Some(written.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        let all = [whole.unwrap_or("0"), fraction].concat();
        afford(all.len() as u64, meter)?;
        let mut amount = all.parse::<BigInt>().unwrap_or_default() << twos;
        let mut exponent = tens - fraction.len() as i64;
        let is_compact = match twos {
            0 => all.len() <= 18 && exponent >= NANO,
            _ => fraction.is_empty() && all.len() as i64 + twos * 3 / 10 <= 14,
        };
        if !is_compact && written.is_empty() && fraction.is_empty() {
            return Err("unable to parse numeric part of quantity".into());
        }
        if !is_compact && amount != BigInt::ZERO {
            let unit = ten_to(exponent - NANO, meter)?;
            amount = if exponent < NANO { (amount + &unit - 1) / unit } else { amount * unit };
            exponent = NANO;
            if twos > 0 && amount > BigInt::from(i64::MAX) * 1_000_000_000 {
                (amount, exponent) = (i64::MAX.into(), 0);
            }
        }
        Ok(Self::new(if text.starts_with('-') { -amount } else { amount }, exponent, is_compact))
    }

    fn is_compact(&self) -> bool {
        self.is_compact.load(Relaxed)
    }

    /// To order the two, Kubernetes gives this one the other's form, and leaves it so.
    pub fn take_form_of(&self, other: &Self) {
        self.is_compact.fetch_and(other.is_compact(), Relaxed);
    }

    pub fn intact(&self) -> Result<&Self, Stop> {
        match self.is_overwritten.load(Relaxed) {
            true => {
                Err(Stop::unsupported("reuses a quantity that Kubernetes overwrites with a sum"))
            }
            false => Ok(self),
        }
    }

    /// The digits of both at the finer of their scales, and that scale.
    fn aligned(&self, other: &Self, meter: &Meter) -> Result<(BigInt, BigInt, i64), Stop> {
        let exponent = self.exponent.min(other.exponent);
        let scaled = |each: &Self| {
            afford(each.digits.bits() / 4, meter)?;
            Ok::<_, Stop>(&each.intact()?.digits * ten_to(each.exponent - exponent, meter)?)
        };
        Ok((scaled(self)?, scaled(other)?, exponent))
    }

    pub fn compare(&self, other: &Self, meter: &Meter) -> Result<Ordering, Stop> {
        self.aligned(other, meter).map(|(own, other, _)| own.cmp(&other))
    }

    /// `sign` is 1 to add and -1 to subtract.
    pub fn plus(&self, sign: i32, other: &Self, meter: &Meter) -> Result<Self, Stop> {
        let are_compact = self.is_compact() && other.is_compact();
        let sum = if are_compact && other.sign() == 0 {
            Self::new(self.digits.clone(), self.exponent, true)
        } else if are_compact && self.sign() == 0 {
            Self::new(&other.digits * sign, other.exponent, true)
        } else {
            let (own, other, exponent) = self.aligned(other, meter)?;
            let sum = &own + &other * sign;
            let fits = [&own, &other, &sum].into_iter().all(|each| i64::try_from(each).is_ok());
            Self::new(sum, exponent, are_compact && fits)
        };
        meter.reserve(sum.digits.bits() as usize / 8)?;
        self.is_overwritten.store(!self.is_compact() && other.sign() != 0, Relaxed);
        Ok(Self { is_sum: true, ..sum })
    }

    pub fn sign(&self) -> i64 {
        match self.digits.sign() {
            Sign::Minus => -1,
            Sign::NoSign => 0,
            Sign::Plus => 1,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        let digits = i64::try_from(&self.digits).ok().filter(|_| self.is_compact())?;
        let power = u32::try_from(self.exponent).ok()?;
        if digits == 0 { Some(0) } else { digits.checked_mul(10_i64.checked_pow(power)?) }
    }

    pub fn as_float(&self) -> f64 {
        let number = |text: String| text.parse::<f64>().unwrap_or_default();
        // Go makes a power of ten from two tables, which shows in the last digit.
        let size = self.exponent.abs();
        let (coarse, fine) = (size / 32 * 32, number(format!("1e{}", size % 32)));
        let power = match self.exponent < 0 {
            true => number(format!("1e-{coarse}")) / fine,
            false => number(format!("1e{coarse}")) * fine,
        };
        number(self.digits.to_string()) * power
    }
}
