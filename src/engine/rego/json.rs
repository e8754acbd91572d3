//! JSON as Go reads and writes it: a number keeps its spelling, and a broken surrogate is no error.

use std::collections::BTreeMap;

use super::value::{Number, Value};

/// Text may nest as deeply as this. Go allows ten times as much.
const DEEPEST: usize = 1000;

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    Malformed,
    TooDeep,
}

pub fn read(text: &str) -> Result<Value, Unreadable> {
    let mut reader = Reader { rest: text };
    let value = reader.value(0)?;
    reader.skip_space();
    if reader.rest.is_empty() { Ok(value) } else { Err(Unreadable::Malformed) }
}

struct Reader<'t> {
    rest: &'t str,
}

impl Reader<'_> {
    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
    }

    fn take(&mut self, word: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<(), Unreadable> {
        self.take(word).then_some(()).ok_or(Unreadable::Malformed)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Unreadable> {
        if depth > DEEPEST {
            return Err(Unreadable::TooDeep);
        }
        if self.take("[") {
            self.list("]", |reader| reader.value(depth + 1)).map(Value::array)
        } else if self.take("{") {
            let field = |reader: &mut Self| {
                reader.expect("\"")?;
                let key = reader.string().ok_or(Unreadable::Malformed)?;
                reader.expect(":")?;
                Ok((key, reader.value(depth + 1)?))
            };
            self.list("}", field).map(Value::object)
        } else {
            self.scalar().ok_or(Unreadable::Malformed)
        }
    }

    fn list<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<Vec<T>, Unreadable> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn scalar(&mut self) -> Option<Value> {
        if self.take("\"") {
            return self.string();
        }
        let words = [("null", Value::Null), ("true", true.into()), ("false", false.into())];
        if let Some((_, value)) = words.into_iter().find(|(word, _)| self.take(word)) {
            return Some(value);
        }
        let length = self.rest.bytes().take_while(|sign| b"0123456789+-.eE".contains(sign)).count();
        let (number, rest) = self.rest.split_at(length);
        self.rest = rest;
        is_number(number).then(|| Number::parse(number)).flatten().map(Value::from)
    }

    /// After its opening quote.
    fn string(&mut self) -> Option<Value> {
        let (mut text, mut units) = (String::new(), Vec::new());
        loop {
            while let Some(escape) = self.rest.strip_prefix("\\u") {
                let digits = escape.get(..4).filter(|digits| !digits.starts_with('+'))?;
                units.push(u16::from_str_radix(digits, 16).ok()?);
                self.rest = &escape[4..];
            }
            text += &String::from_utf16_lossy(&std::mem::take(&mut units));
            let mut letters = self.rest.chars();
            let letter = match letters.next()? {
                '"' => None,
                '\\' => {
                    let at = "\"\\/bfnrt".find(letters.next()?)?;
                    Some(char::from(b"\"\\/\x08\x0c\n\r\t"[at]))
                }
                ..' ' => return None,
                letter => Some(letter),
            };
            self.rest = letters.as_str();
            match letter {
                Some(letter) => text.push(letter),
                None => return Some(text.into()),
            }
        }
    }
}

fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default();
    !mantissa.ends_with('.')
        && matches!(mantissa.as_bytes(), [b'0'] | [b'0', b'.', ..] | [b'1'..=b'9', ..])
}

/// What starts each line, and what each level adds to it.
pub type Indentation<'i> = Option<(&'i str, &'i str)>;

/// `None` for a number that JSON cannot have, such as `007`.
pub fn write(value: &Value, indentation: Indentation<'_>) -> Option<String> {
    let mut out = indentation.map_or("", |(prefix, _)| prefix).to_owned();
    write_at(value, indentation, 0, &mut out).map(|()| out)
}

/// A key that is no string stands as its JSON.
pub fn named_fields(value: &Value) -> Option<BTreeMap<String, &Value>> {
    let name = |key: &Value| key.text().map(String::from).or_else(|| write(key, None));
    value.fields()?.iter().map(|(key, value)| Some((name(key)?, value))).collect()
}

fn write_at(value: &Value, style: Indentation<'_>, depth: usize, out: &mut String) -> Option<()> {
    let (entries, [open, close]): (Vec<_>, _) = match value {
        Value::Array(items) | Value::Set(items) => {
            (items.iter().map(|item| (None, item)).collect(), ['[', ']'])
        }
        Value::Object(_) => {
            let fields = named_fields(value)?.into_iter();
            (fields.map(|(name, value)| (Some(name), value)).collect(), ['{', '}'])
        }
        Value::String(text) => {
            write_string(text, out);
            return Some(());
        }
        Value::Number(Number::Spelt(text)) if !is_number(text) => return None,
        scalar => {
            *out += &scalar.to_string();
            return Some(());
        }
    };
    let break_line = |depth: usize, out: &mut String| {
        if let Some((prefix, step)) = style {
            out.extend(["\n", prefix, &step.repeat(depth)]);
        }
    };
    out.push(open);
    for (at, (name, value)) in entries.iter().enumerate() {
        out.extend((at > 0).then_some(','));
        break_line(depth + 1, out);
        if let Some(name) = name {
            write_string(name, out);
            *out += if style.is_some() { ": " } else { ":" };
        }
        write_at(value, style, depth + 1, out)?;
    }
    if !entries.is_empty() {
        break_line(depth, out);
    }
    out.push(close);
    Some(())
}

fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for letter in text.chars() {
        match "\"\\\x08\x0c\n\r\t".find(letter) {
            Some(at) => out.extend(['\\', char::from(b"\"\\bfnrt"[at])]),
            None if matches!(letter, ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}') => {
                *out += &format!("\\u{:04x}", u32::from(letter));
            }
            None => out.push(letter),
        }
    }
    out.push('"');
}
