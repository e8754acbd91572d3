//! Go's `sprintf`, which also has a spelling for a verb that does not fit its argument.

use num_bigint::{BigInt, Sign};

use super::given::{Given, Outcome, ok};
use crate::engine::go::quoted_with;
use crate::engine::rego::value::{Decimal, Number, Value};

/// Go takes no larger width or precision.
const WIDEST: usize = 1_000_000;
/// Rust's formatter takes no more, and a float has no more that are not zero.
const MOST_DECIMALS: usize = 1100;

/// OPA hands Go an integer, a float, or else a string.
enum Argument {
    Int(i64),
    Big(BigInt),
    Float(f64),
    Text(String),
}

#[derive(Clone, Copy, Default)]
struct Flags {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

pub fn sprintf(given: &Given<'_>) -> Outcome {
    let (rest, values) = (given.text(0)?, given.array(1)?);
    // An escape takes up to four bytes for one.
    given.afford(4, given[1].weight())?;
    let arguments = values.iter().map(Argument::of).collect();
    let (out, next, is_reordered, is_index_bad) = Default::default();
    let mut printer = Printer { rest, arguments, out, next, is_reordered, is_index_bad };
    while let Some((literal, directive)) = printer.rest.split_once('%') {
        printer.out += literal;
        printer.rest = directive;
        printer.directive().ok_or_else(|| given.unsupported("with such a verb and flags"))?;
        given.afford(1, printer.out.len())?;
    }
    printer.out += printer.rest;
    if !printer.is_reordered && printer.next < values.len() {
        let extra = printer.arguments[printer.next..].iter().map(|it| it.typed(Flags::default()));
        printer.out += &format!("%!(EXTRA {})", extra.collect::<Vec<_>>().join(", "));
    }
    ok(printer.out)
}

struct Printer<'p> {
    rest: &'p str,
    arguments: Vec<Argument>,
    out: String,
    next: usize,
    is_reordered: bool,
    is_index_bad: bool,
}

impl Printer<'_> {
    fn take(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// After its percent sign. `None` for what is not supported.
    fn directive(&mut self) -> Option<()> {
        let after = self.rest.trim_start_matches(['+', '-', '#', ' ', '0']);
        let has = |sign| self.rest[..self.rest.len() - after.len()].contains(sign);
        let [plus, minus, sharp, space, zero] = ['+', '-', '#', ' ', '0'].map(has);
        let mut flags = Flags { plus, minus, sharp, space, zero, ..Flags::default() };
        (self.rest, self.is_index_bad) = (after, false);
        self.index()?;
        if let Some(width) = self.count("%!(BADWIDTH)")? {
            (flags.width, flags.minus) = (width.unsigned_abs() as usize, minus || width < 0);
        }
        if self.rest.len() > 1 && self.take('.') {
            self.index()?;
            let is_starred = self.rest.starts_with('*');
            let precision = self.count("%!(BADPREC)")?.or((!is_starred).then_some(0));
            flags.precision = precision.map(usize::try_from).transpose().ok()?;
        }
        self.index()?;
        let mut letters = self.rest.chars();
        let text = match (letters.next(), self.arguments.get(self.next)) {
            (None, _) => "%!(NOVERB)".to_owned(),
            (Some('%'), _) => "%".to_owned(),
            (Some(verb), _) if self.is_index_bad => format!("%!{verb}(BADINDEX)"),
            (Some(verb), None) => format!("%!{verb}(MISSING)"),
            (Some(verb), Some(argument)) => {
                self.next += 1;
                argument.formatted(verb, flags)?
            }
        };
        self.rest = letters.as_str();
        self.out += &text;
        Some(())
    }

    /// Such as the `[2]` of `%[2]v`.
    fn index(&mut self) -> Option<()> {
        if self.take('[') {
            self.is_reordered = true;
            let (index, rest) = self.rest.split_once(']').unwrap_or(("", self.rest));
            self.rest = rest;
            match index.parse::<usize>() {
                _ if rest.starts_with(|it: char| it.is_ascii_digit() || it == '.') => return None,
                Ok(index) if (1..=self.arguments.len()).contains(&index) => self.next = index - 1,
                _ => self.is_index_bad = true,
            }
        }
        Some(())
    }

    /// A width or a precision, if there is one.
    fn count(&mut self, complaint: &str) -> Option<Option<i64>> {
        if self.take('*') {
            let argument = self.arguments.get(self.next);
            self.next += usize::from(argument.is_some());
            if let Some(&Argument::Int(count)) = argument
                && count.unsigned_abs() <= WIDEST as u64
            {
                return Some(Some(count));
            }
            self.out += complaint;
            return Some(None);
        }
        let (digits, rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        match digits {
            "" => Some(None),
            _ => digits.parse().ok().filter(|&count| count <= WIDEST as i64).map(Some),
        }
    }
}

impl Argument {
    fn of(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.to_string()),
            Value::Number(number) if let Some(whole) = number.whole() => Self::Int(whole),
            Value::Number(Number::Spelt(text)) => {
                let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Self::Float);
                let big = (text.len() < WIDEST / 10).then(|| text.parse().ok()).flatten();
                big.map(Self::Big).or_else(float).unwrap_or_else(|| Self::Text(text.to_string()))
            }
            other => Self::Text(other.to_string()),
        }
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Big(_) => "*big.Int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
        }
    }

    fn typed(&self, flags: Flags) -> String {
        format!("{}={}", self.type_name(), self.plain(flags).unwrap_or_default())
    }

    fn plain(&self, flags: Flags) -> Option<String> {
        match self {
            Self::Int(whole) => integer(&(*whole).into(), 'd', flags),
            Self::Big(whole) => integer(whole, 'd', flags),
            Self::Float(float) => fraction(*float, 'g', flags),
            Self::Text(text) => Some(flags.padded(flags.cut(text))),
        }
    }

    fn formatted(&self, verb: char, flags: Flags) -> Option<String> {
        match (self, verb) {
            (_, 'T') => Some(flags.padded(flags.cut(self.type_name()))),
            (Self::Text(_), 'v') if flags.sharp => {
                self.formatted('q', Flags { sharp: false, plus: false, ..flags })
            }
            // To `%v`, a plus asks for the names of fields, which these values do not have.
            (_, 'v') => self.plain(Flags { plus: false, sharp: false, ..flags }),
            (Self::Text(_), 's') => self.plain(flags),
            (Self::Text(text), 'q') => {
                let text = flags.cut(text);
                let is_raw = |it: char| it == '\t' || it >= ' ' && !"`\x7f\u{feff}".contains(it);
                Some(flags.padded(&match flags.sharp && text.chars().all(is_raw) {
                    true => format!("`{text}`"),
                    false => quoted_with(text, '"', flags.plus),
                }))
            }
            (Self::Text(text), 'x' | 'X') if !flags.sharp => {
                let bytes = text.bytes().take(flags.precision.unwrap_or(usize::MAX));
                let digits: Vec<_> = bytes.map(|byte| format!("{byte:02x}")).collect();
                Some(flags.padded(&cased(digits.join(if flags.space { " " } else { "" }), verb)))
            }
            (Self::Int(whole), 'd' | 'b' | 'o' | 'O' | 'x' | 'X') => {
                integer(&(*whole).into(), verb, flags)
            }
            (Self::Big(whole), 'd' | 's' | 'b' | 'o' | 'O' | 'x' | 'X') => {
                integer(whole, verb, flags)
            }
            (Self::Big(whole), _) => Some(format!("%!{verb}(big.Int={whole})")),
            (&Self::Int(code), 'c' | 'q') => {
                let letter = u32::try_from(code).ok().and_then(char::from_u32);
                let letter = letter.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
                Some(flags.padded(&match verb {
                    'q' => quoted_with(&letter, '\'', flags.plus),
                    _ => letter,
                }))
            }
            (Self::Int(code), 'U') if !flags.sharp && flags.precision.is_none() => {
                Some(Flags { zero: false, ..flags }.padded(&format!("U+{code:04X}")))
            }
            (Self::Float(float), 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => {
                fraction(*float, verb, flags)
            }
            (Self::Float(_), 'b' | 'x' | 'X')
            | (Self::Text(_), 'x' | 'X')
            | (Self::Int(_), 'U') => None,
            _ => self.plain(flags).map(|_| format!("%!{verb}({})", self.typed(flags))),
        }
    }
}

impl Flags {
    fn cut(self, text: &str) -> &str {
        let end = self.precision.and_then(|count| text.char_indices().nth(count));
        end.map_or(text, |(at, _)| &text[..at])
    }

    fn padded(self, text: &str) -> String {
        let missing =
            if self.width == 0 { 0 } else { self.width.saturating_sub(text.chars().count()) };
        match (self.minus, self.zero) {
            (true, _) => [text, &" ".repeat(missing)].concat(),
            (_, zero) => [&if zero { "0" } else { " " }.repeat(missing), text].concat(),
        }
    }

    fn sign(self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }
}

fn cased(text: String, verb: char) -> String {
    if matches!(verb, 'X' | 'E' | 'G') { text.to_ascii_uppercase() } else { text }
}

fn with_zeros(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}

fn integer(whole: &BigInt, verb: char, flags: Flags) -> Option<String> {
    let spaced = Flags { zero: false, ..flags };
    if flags.precision == Some(0) && whole.sign() == Sign::NoSign {
        return Some(spaced.padded(""));
    }
    let (radix, prefix) = match verb {
        'b' => (2, "0b"),
        'o' => (8, "0"),
        'O' => (8, "0o"),
        'x' | 'X' => (16, "0x"),
        _ => (10, ""),
    };
    let sign = flags.sign(whole.sign() == Sign::Minus);
    let filled =
        if flags.zero && !flags.minus { flags.width.saturating_sub(sign.len()) } else { 0 };
    let digits =
        with_zeros(&whole.magnitude().to_str_radix(radix), flags.precision.unwrap_or(filled));
    let is_marked = verb == 'O' || flags.sharp && !(verb == 'o' && digits.starts_with('0'));
    Some(spaced.padded(&cased([sign, if is_marked { prefix } else { "" }, &digits].concat(), verb)))
}

fn fraction(float: f64, verb: char, flags: Flags) -> Option<String> {
    if flags.sharp || flags.precision.is_some_and(|count| count > MOST_DECIMALS) {
        return None;
    }
    let size = float.abs();
    let digits = match (verb.to_ascii_lowercase(), flags.precision) {
        ('f', decimals) => format!("{size:.0$}", decimals.unwrap_or(6)),
        ('e', decimals) => {
            let text = format!("{size:.0$e}", decimals.unwrap_or(6));
            let (digits, exponent) = text.split_once('e')?;
            format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?)
        }
        (_, None) => Decimal::of_float(size).general(6),
        (_, Some(count)) => {
            Decimal::parse(&format!("{size:.0$e}", count.max(1) - 1))?.general(count.max(1) as i64)
        }
    };
    let (sign, digits) = (flags.sign(float.is_sign_negative()), cased(digits, verb));
    Some(match flags.zero && !flags.minus {
        true => [sign, &with_zeros(&digits, flags.width.saturating_sub(sign.len()))].concat(),
        false => flags.padded(&[sign, &digits].concat()),
    })
}
