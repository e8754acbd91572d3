//! The spelling in which the API server stores a Quantity, in exact arithmetic.

use num_bigint::BigUint;

use crate::yaml::Scalar;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i64 = -9;
const MILLI: i64 = -3;
/// Far beyond any real value; they keep the arithmetic small.
const MAX_LENGTH: usize = 100;
const MAX_EXPONENT: i64 = 100;

/// Resource lists such as `limits` are rounded up to thousandths, other quantities to billionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Milli,
    Nano,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("is not a quantity")]
    Syntax,
    #[error("is negative")]
    Negative,
    #[error("is out of range")]
    Range,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stored {
    pub text: String,
    pub is_whole: bool,
}

/// The text that the server receives for a YAML scalar: numbers arrive as JSON spells them.
pub fn as_sent(scalar: Scalar<'_>) -> String {
    match scalar {
        Scalar::Float(value) if value != 0.0 && !(1e-6..1e21).contains(&value.abs()) => {
            format!("{value:e}")
        }
        Scalar::Float(value) => value.to_string(),
        Scalar::String(text) => text.to_owned(),
        other => other.to_json().to_string(),
    }
}

pub fn stored(text: &str, precision: Precision) -> Result<Stored, Invalid> {
    // The server reads what it wrote once more before it answers, which can shorten it again.
    let first = store_once(text.trim_matches(' '), precision)?;
    store_once(&first.text, precision)
}

/// Its amount, rounded up. `None` if it is no quantity, or a huge one.
pub fn thousandths(text: &str) -> Option<u128> {
    let mut amount = Written::parse(text).ok()?.amount().ok()?;
    amount.exponent -= MILLI;
    amount.ceiling().try_into().ok()
}

fn store_once(text: &str, precision: Precision) -> Result<Stored, Invalid> {
    let written = Written::parse(text)?;
    let mut amount = written.amount()?;
    let mut format = written.format;
    let mut keeps_spelling = written.looks_canonical();
    if written.negative && amount.digits != BigUint::ZERO {
        return Err(Invalid::Negative);
    }
    amount.round_up(NANO);
    if format == Format::Binary {
        let largest = BigUint::from(i64::MAX.unsigned_abs());
        if amount.ceiling() > largest {
            amount = Amount { digits: largest, exponent: 0 };
        }
    }
    if precision == Precision::Milli {
        keeps_spelling &= written.scale() >= MILLI;
        amount.round_up(MILLI);
    }
    amount.drop_trailing_zeros();
    let is_whole = amount.exponent >= 0;
    if format == Format::Binary && (!is_whole || amount.ceiling() < BigUint::from(1024u32)) {
        format = Format::Decimal;
    }
    let text = if keeps_spelling { text.to_owned() } else { amount.spell(format)? };
    Ok(Stored { text, is_whole })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Decimal,
    Binary,
    Exponent,
}

struct Written<'t> {
    negative: bool,
    /// Without leading zeros, but at least `0`.
    whole: &'t str,
    fraction: &'t str,
    format: Format,
    /// Of two for a binary suffix, else of ten.
    power: i64,
}

impl<'t> Written<'t> {
    fn parse(text: &'t str) -> Result<Self, Invalid> {
        if text.len() > MAX_LENGTH {
            return Err(Invalid::Range);
        }
        let digits =
            |text: &'t str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(Invalid::Syntax);
        }
        let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (format, power) = match (position(&DECIMAL_SUFFIXES), position(&BINARY_SUFFIXES)) {
            (Some(step), _) => (Format::Decimal, NANO + 3 * step as i64),
            (_, Some(step)) => (Format::Binary, 10 * step as i64),
            _ => {
                let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse().ok());
                (Format::Exponent, power.ok_or(Invalid::Syntax)?)
            }
        };
        if !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&power) {
            return Err(Invalid::Range);
        }
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        Ok(Self {
            negative: text.starts_with('-'),
            whole: whole.unwrap_or("0"),
            fraction,
            format,
            power,
        })
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        (if self.format == Format::Binary { 0 } else { self.power }) - self.fraction.len() as i64
    }

    fn amount(&self) -> Result<Amount, Invalid> {
        let digits: BigUint =
            [self.whole, self.fraction].concat().parse().map_err(|_| Invalid::Syntax)?;
        let shift = if self.format == Format::Binary { self.power } else { 0 };
        Ok(Amount { digits: digits << shift, exponent: self.scale() })
    }

    /// The server keeps the author's spelling, `+1` and `01` included, when a quick look at the
    /// digits suggests that it is canonical already.
    fn looks_canonical(&self) -> bool {
        let digits = [self.whole, self.fraction].concat();
        if self.format == Format::Binary {
            let fits = self.fraction.is_empty() && digits.len() as i64 + self.power * 3 / 10 <= 14;
            return fits && digits.parse().is_ok_and(|value: u64| !value.is_multiple_of(8));
        }
        let fits = digits.len() <= 18 && self.scale() >= NANO;
        fits && self.scale() % 3 == 0 && !digits.ends_with("000") && !digits.starts_with('0')
    }
}

/// `digits` times ten to the `exponent`.
struct Amount {
    digits: BigUint,
    exponent: i64,
}

fn ten_to(power: i64) -> BigUint {
    BigUint::from(10u32).pow(power.unsigned_abs() as u32)
}

impl Amount {
    fn round_up(&mut self, exponent: i64) {
        if self.exponent < exponent {
            let unit = ten_to(exponent - self.exponent);
            *self = Self { digits: (&self.digits + &unit - 1u32) / unit, exponent };
        }
    }

    fn ceiling(&self) -> BigUint {
        let mut whole = Self { digits: self.digits.clone(), exponent: self.exponent };
        whole.round_up(0);
        whole.digits * ten_to(whole.exponent)
    }

    fn drop_trailing_zeros(&mut self) {
        if self.digits == BigUint::ZERO {
            self.exponent = 0;
            return;
        }
        while &self.digits % 10u32 == BigUint::ZERO {
            self.digits /= 10u32;
            self.exponent += 1;
        }
    }

    fn spell(&self, format: Format) -> Result<String, Invalid> {
        if format == Format::Binary {
            let whole = self.ceiling();
            let step = (whole.trailing_zeros().unwrap_or(0) / 10) as usize;
            let suffix = BINARY_SUFFIXES.get(step).ok_or(Invalid::Range)?;
            return Ok(format!("{}{suffix}", whole >> (10 * step)));
        }
        let spare = self.exponent.rem_euclid(3);
        let (digits, exponent) = (&self.digits * ten_to(spare), self.exponent - spare);
        if format == Format::Exponent && exponent != 0 {
            return Ok(format!("{digits}e{exponent}"));
        }
        // Past the last suffix the server silently drops the exponent.
        let suffix =
            DECIMAL_SUFFIXES.get(((exponent - NANO) / 3) as usize).ok_or(Invalid::Range)?;
        Ok(format!("{digits}{suffix}"))
    }
}

/// The valid quantity that `text` most likely means.
pub fn suggestion(text: &str) -> Option<String> {
    let text = text.replace([' ', '-'], "").replace(',', ".");
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let unit = unit.trim_end_matches(['b', 'B']);
    let mut suffixes = BINARY_SUFFIXES.iter().chain(&DECIMAL_SUFFIXES[4..]);
    let suffix = suffixes.find(|suffix| suffix.eq_ignore_ascii_case(unit))?;
    // A bare "m" was milli already; "mb" meant megabytes.
    let suffix = if text.ends_with('m') { "m" } else { suffix };
    let candidate = format!("{number}{suffix}");
    stored(&candidate, Precision::Nano).is_ok().then_some(candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_spelled_as_the_server_stores_them() {
        for (written, in_list, alone) in [
            ("1000m", "1", "1"),
            ("0.5", "500m", "500m"),
            ("0.0001", "1m", "100u"),
            ("2048Mi", "2Gi", "2Gi"),
            ("1.5Gi", "1536Mi", "1536Mi"),
            ("0.1Gi", "107374182400m", "107374182400m"),
            ("1.5e3", "1500", "1500"),
            ("12e6", "12e6", "12e6"),
            ("+01Gi", "+01Gi", "+01Gi"),
            ("0Gi", "0", "0"),
            ("9Ei", "9223372036854775807", "9223372036854775807"),
        ] {
            assert_eq!(stored(written, Precision::Milli).unwrap().text, in_list);
            assert_eq!(stored(written, Precision::Nano).unwrap().text, alone);
        }
    }

    #[test]
    fn refused_values_come_with_a_suggestion() {
        for (written, meant) in
            [("1GB", "1G"), ("1K", "1k"), ("1MiB", "1Mi"), ("1,5", "1.5"), ("1 gi", "1Gi")]
        {
            assert_eq!(stored(written, Precision::Milli), Err(Invalid::Syntax));
            assert_eq!(suggestion(written).as_deref(), Some(meant));
        }
        assert_eq!(stored("-1", Precision::Milli), Err(Invalid::Negative));
        assert_eq!(stored("1e999999999999", Precision::Milli), Err(Invalid::Range));
        assert_eq!(suggestion("one"), None);
    }
}
