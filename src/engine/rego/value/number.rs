//! To OPA a number is its text, so `1.0` equals `1` and yet is no index.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::decimal::Decimal;
use super::float::Float;

#[derive(Clone, Debug)]
pub enum Number {
    Whole(i64),
    /// Any other spelling that [`Decimal::parse`] takes.
    Spelt(Arc<str>),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('-').unwrap_or(text);
        match text.parse() {
            Ok(whole) if text == "0" || !digits.starts_with(['0', '+']) => Some(Self::Whole(whole)),
            _ => Decimal::parse(text).map(|_| Self::Spelt(text.into())),
        }
    }

    /// `None` if it is too large to spell.
    pub fn of_float(float: &Float) -> Option<Self> {
        let decimal = (!float.is_huge()).then(|| float.shortest())?;
        Self::parse(&if float.is_whole() { decimal.plain() } else { decimal.general(6) })
    }

    /// If it is spelt as an integer, and has 64 bits at most.
    pub fn whole(&self) -> Option<i64> {
        match self {
            Self::Whole(whole) => Some(*whole),
            Self::Spelt(text) => text.parse().ok(),
        }
    }

    pub fn decimal(&self) -> Decimal {
        Decimal::parse(&self.to_string()).unwrap_or_default()
    }

    /// OPA's comparison first strips each trailing zero and point from a number that has a point,
    /// and so takes `10.0` for `1`. Two fractions are also equal if they are as 64-bit floats.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Self::Whole(one), Self::Whole(other)) = (self, other) {
            return one.cmp(other);
        }
        let texts = [self.to_string(), other.to_string()];
        let [one, two] = texts.each_ref().map(|text| match text.contains('.') {
            true => text.trim_end_matches(['.', '0']),
            false => text,
        });
        let is_padded = |short: &str, text: &str| short.contains('.') && short != text;
        let are_padded = is_padded(one, &texts[0]) && is_padded(two, &texts[1]);
        if one == two || are_padded && texts[0].parse::<f64>() == texts[1].parse() {
            return Ordering::Equal;
        }
        self.cmp(other)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => one.cmp(other),
            _ => self.decimal().cmp(&other.decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => write!(out, "{whole}"),
            Self::Spelt(text) => out.write_str(text),
        }
    }
}
