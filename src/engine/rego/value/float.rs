//! OPA computes in binary with 64 significant bits, and keeps the shortest decimal that stands for
//! each result. That is why `0.1 + 0.2` is `0.3` there.

use num_bigint::{BigInt, BigUint, Sign};

use super::decimal::Decimal;

const BITS: u64 = 64;

/// `mantissa` times two to the power of `exponent`.
#[derive(Clone, Debug, Default)]
pub struct Float {
    mantissa: BigInt,
    exponent: i64,
    /// How many bits are significant. A large integer keeps all of its own.
    precision: u64,
}

impl Float {
    /// `None` if it is too large to work with.
    pub fn of(decimal: &Decimal) -> Option<Self> {
        let (numerator, denominator) = decimal.ratio()?;
        Some(Self::rounded(&numerator, &denominator, 0))
    }

    pub fn exactly(whole: BigInt) -> Self {
        Self { precision: whole.bits().max(BITS), mantissa: whole, exponent: 0 }
    }

    /// To the nearest, and a tie to the even one.
    fn rounded(numerator: &BigInt, denominator: &BigUint, exponent: i64) -> Self {
        let scale = (BITS + 2 + denominator.bits()).saturating_sub(numerator.bits());
        let scaled = numerator.magnitude() << scale;
        let (quotient, remainder) = (&scaled / denominator, &scaled % denominator);
        let Some(excess) = quotient.bits().checked_sub(BITS) else {
            return Self::exactly(BigInt::ZERO);
        };
        let is_tie = remainder == BigUint::ZERO && quotient.trailing_zeros() == Some(excess - 1);
        let goes_up = quotient.bit(excess - 1) && (!is_tie || quotient.bit(excess));
        let magnitude = (quotient >> excess) + u8::from(goes_up);
        Self {
            mantissa: BigInt::from_biguint(numerator.sign(), magnitude),
            exponent: exponent + excess as i64 - scale as i64,
            precision: BITS,
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |of: &Self| &of.mantissa << (of.exponent - exponent);
        Self::rounded(&(aligned(self) + aligned(other)), &1_u8.into(), exponent)
    }

    pub fn negated(self) -> Self {
        Self { mantissa: -self.mantissa, ..self }
    }

    pub fn times(&self, other: &Self) -> Self {
        let product = &self.mantissa * &other.mantissa;
        Self::rounded(&product, &1_u8.into(), self.exponent + other.exponent)
    }

    pub fn over(&self, other: &Self) -> Option<Self> {
        let numerator = match other.mantissa.sign() {
            Sign::NoSign => return None,
            Sign::Plus => self.mantissa.clone(),
            Sign::Minus => -&self.mantissa,
        };
        Some(Self::rounded(&numerator, other.mantissa.magnitude(), self.exponent - other.exponent))
    }

    pub fn is_negative(&self) -> bool {
        self.mantissa.sign() == Sign::Minus
    }

    pub fn is_whole(&self) -> bool {
        self.mantissa.trailing_zeros().is_none_or(|zeros| zeros as i64 + self.exponent >= 0)
    }

    /// Whether spelling it would take too long.
    pub fn is_huge(&self) -> bool {
        self.exponent.unsigned_abs() + self.mantissa.bits() > 140_000
    }

    /// Towards zero.
    pub fn truncated(&self) -> BigInt {
        let magnitude = match self.exponent {
            exponent @ 0.. => self.mantissa.magnitude() << exponent,
            exponent => self.mantissa.magnitude() >> -exponent,
        };
        BigInt::from_biguint(self.mantissa.sign(), magnitude)
    }

    /// The fewest digits that lie within half a unit of its last bit.
    pub fn shortest(&self) -> Decimal {
        if self.mantissa == BigInt::ZERO {
            return Decimal::default();
        }
        // One bit more than is significant, so that 1 is that half.
        let shift = self.precision + 1 - self.mantissa.bits();
        let (middle, exponent) = (self.mantissa.magnitude() << shift, self.exponent - shift as i64);
        let spelt = |mantissa: BigUint| {
            let digits = match exponent {
                0.. => mantissa << exponent,
                _ => mantissa * BigUint::from(5_u8).pow(-exponent as u32),
            };
            let digits = digits.to_string();
            Decimal::new(self.is_negative(), &digits, digits.len() as i64 + exponent.min(0))
        };
        let takes_ends = !middle.bit(1);
        let (low, high, exact) = (spelt(&middle - 1_u8), spelt(&middle + 1_u8), spelt(middle));
        let digit = |of: &Decimal, at| of.digits.as_bytes().get(at).copied().unwrap_or(b'0');
        for (at, own) in exact.digits.bytes().enumerate() {
            let (kept, upper) = (at + 1, digit(&high, at));
            let may_fall = digit(&low, at) != own || takes_ends && kept == low.digits.len();
            let may_rise =
                own != upper && (takes_ends || own + 1 < upper || kept < high.digits.len());
            if may_fall || may_rise {
                let (head, tail) = exact.digits.split_at(kept);
                let is_nearer_above = if tail == "5" { own % 2 == 1 } else { tail > "5" };
                let rises = !tail.is_empty() && may_rise && (!may_fall || is_nearer_above);
                let digits =
                    (head.parse::<BigUint>().unwrap_or_default() + u8::from(rises)).to_string();
                let point = exact.point + (digits.len() - kept) as i64;
                return Decimal::new(exact.is_negative, &digits, point);
            }
        }
        exact
    }
}
