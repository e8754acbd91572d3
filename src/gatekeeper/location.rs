//! A mutator's `location`, such as `spec.containers[name: *].image`.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Field(String),
    /// The items of the list before it whose `key` has this value.
    Items {
        key: String,
        value: KeyValue,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyValue {
    Any,
    Text(String),
    Number(i64),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}")]
pub struct SyntaxError {
    pub offset: usize,
    expected: &'static str,
}

impl Location {
    pub fn field(&self, index: usize) -> Option<&str> {
        match self.0.get(index)? {
            Segment::Field(name) => Some(name),
            Segment::Items { .. } => None,
        }
    }
}

impl FromStr for Location {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let (mut reader, mut segments) = (Reader { text, rest: text.trim_start() }, Vec::new());
        while !reader.rest.is_empty() {
            if !segments.is_empty() {
                reader.expect('.', "a dot; put a name with other signs in quotes")?;
            }
            segments.push(Segment::Field(reader.name("a field's name")?));
            if reader.take('[') {
                let key = reader.name("a key, as in [name: *]")?;
                reader.expect(':', "a colon, as in [name: *]")?;
                segments.push(Segment::Items { key, value: reader.key_value()? });
                reader.expect(']', "a closing bracket; put a value with other signs in quotes")?;
            }
        }
        Ok(Self(segments))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Field(name) if index == 0 => out.write_str(name)?,
                Segment::Field(name) => write!(out, ".{name}")?,
                Segment::Items { key, value: KeyValue::Any } => write!(out, "[{key}: *]")?,
                Segment::Items { key, value: KeyValue::Text(text) } => {
                    write!(out, "[{key}: {text}]")?
                }
                Segment::Items { key, value: KeyValue::Number(n) } => write!(out, "[{key}: {n}]")?,
            }
        }
        Ok(())
    }
}

struct Reader<'t> {
    text: &'t str,
    rest: &'t str,
}

impl<'t> Reader<'t> {
    fn error(&self, expected: &'static str) -> SyntaxError {
        SyntaxError { offset: self.text.len() - self.rest.len(), expected }
    }

    fn advance(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn take(&mut self, sign: char) -> bool {
        self.rest.starts_with(sign) && !self.advance(1).is_empty()
    }

    fn expect(&mut self, sign: char, expected: &'static str) -> Result<(), SyntaxError> {
        if self.take(sign) { Ok(()) } else { Err(self.error(expected)) }
    }

    fn run_of(&self, is_part: impl Fn(&u8) -> bool) -> usize {
        self.rest.bytes().take_while(is_part).count()
    }

    fn name(&mut self, expected: &'static str) -> Result<String, SyntaxError> {
        let mut letters = self.rest.char_indices();
        let Some((_, quote @ ('"' | '\''))) = letters.next() else {
            let length = self.run_of(|sign| sign.is_ascii_alphanumeric() || b"_-".contains(sign));
            if length == 0 || self.run_of(u8::is_ascii_digit) > 0 {
                return Err(self.error(expected));
            }
            return Ok(self.advance(length).to_owned());
        };
        let mut name = String::new();
        while let Some((at, letter)) = letters.next() {
            match letter {
                '\\' => name.extend(letters.next().map(|(_, escaped)| escaped)),
                _ if letter == quote => {
                    self.advance(at + 1);
                    return Ok(name);
                }
                _ => name.push(letter),
            }
        }
        Err(self.error("a closing quote"))
    }

    fn key_value(&mut self) -> Result<KeyValue, SyntaxError> {
        match self.run_of(u8::is_ascii_digit) {
            0 if self.take('*') => Ok(KeyValue::Any),
            0 => self.name("a value or *").map(KeyValue::Text),
            digits => {
                let too_large = self.error("a smaller number");
                self.advance(digits).parse().map(KeyValue::Number).map_err(|_| too_large)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn locations_are_read_as_gatekeeper_reads_them() {
        for (text, read) in [
            ("spec.containers[name:*].image", "spec.containers[name: *].image"),
            (" a . 'b.\\'c' [ port : 80 ]", "a.b.'c[port: 80]"),
            ("metadata.labels.\"a/b\"", "metadata.labels.a/b"),
        ] {
            assert_eq!(text.parse::<Location>().unwrap().to_string(), read);
        }
        for (text, offset) in [
            ("a[*]", 2),
            ("a.", 2),
            ("a/b", 1),
            ("a.0", 2),
            ("a[k: 1x]", 6),
            ("a[k:v][k:v]", 6),
            ("'a", 0),
        ] {
            assert_eq!(text.parse::<Location>().unwrap_err().offset, offset, "{text}");
        }
    }
}
