//! A number in decimal digits, exactly as it was written.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};

/// Past this many digits, written out, arithmetic would take too long.
const MOST_DIGITS: u64 = 40_000;

/// The value is `0.digits` times ten to the power of `point`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    pub is_negative: bool,
    /// No zero at either end, and so none at all for zero.
    pub digits: String,
    pub point: i64,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let point = exponent.parse::<i64>().ok()?.clamp(-1 << 60, 1 << 60) + whole.len() as i64;
        Some(Self::new(text.starts_with('-'), &digits, point))
    }

    pub fn new(is_negative: bool, digits: &str, point: i64) -> Self {
        let significant = digits.trim_start_matches('0');
        let point = point - (digits.len() - significant.len()) as i64;
        match significant.trim_end_matches('0') {
            "" => Self::default(),
            digits => Self { is_negative, digits: digits.to_owned(), point },
        }
    }

    /// Numerator and denominator, unless they would be too large to work with.
    pub fn ratio(&self) -> Option<(BigInt, BigUint)> {
        if self.point.unsigned_abs().max(self.digits.len() as u64) > MOST_DIGITS {
            return None;
        }
        let exponent = self.point - self.digits.len() as i64;
        let power = |exponent: i64| BigUint::from(10_u8).pow(exponent.max(0) as u32);
        let digits = self.digits.parse::<BigUint>().unwrap_or_default();
        let sign = if self.is_negative { Sign::Minus } else { Sign::Plus };
        Some((BigInt::from_biguint(sign, digits * power(exponent)), power(-exponent)))
    }

    pub fn is_whole(&self) -> bool {
        self.point >= self.digits.len() as i64
    }

    /// With no exponent.
    pub fn plain(&self) -> String {
        let (sign, digits) = (if self.is_negative { "-" } else { "" }, &self.digits);
        let zeros = |count: i64| "0".repeat(count as usize);
        match self.point {
            _ if digits.is_empty() => "0".into(),
            point if self.is_whole() => {
                format!("{sign}{digits}{}", zeros(point - digits.len() as i64))
            }
            point if point <= 0 => format!("{sign}0.{}{digits}", zeros(-point)),
            point => format!("{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
        }
    }

    /// As Go's `%g`, which turns to an exponent at `10^large` and below `10^-4`.
    pub fn general(&self, large: i64) -> String {
        let exponent = self.point - 1;
        if self.digits.is_empty() || (-4..large).contains(&exponent) {
            return self.plain();
        }
        format!("{}e{exponent:+03}", Self { point: 1, ..self.clone() }.plain())
    }

    /// The shortest that reads back as this.
    pub fn of_float(float: f64) -> Self {
        Self::parse(&format!("{float:e}")).unwrap_or_default()
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let sign = |of: &Self| if of.is_negative { -1 } else { i8::from(!of.digits.is_empty()) };
        let size = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.is_negative { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
