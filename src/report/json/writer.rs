//! JSON that holds no secret, and is safe on a terminal and in the log of a CI job.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Write};

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, PrettyFormatter};

use crate::printable::{hash_commands, is_unsafe};
use crate::secrets::withheld;

/// Indents so many levels, and keeps whatever is deeper on one line. It ends with a line break.
pub fn serializer<W: Write>(out: W, levels: usize) -> serde_json::Serializer<W, Safe> {
    serde_json::Serializer::with_formatter(out, Safe { levels, ..Safe::default() })
}

pub fn document(value: &Value) -> String {
    let mut bytes = Vec::new();
    // Neither a value nor a vector can fail.
    let _ = value.serialize(&mut serializer(&mut bytes, usize::MAX));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A list that is written as its items come.
pub struct Lazy<I>(Cell<Option<I>>);

impl<I> Lazy<I> {
    pub fn new(items: I) -> Self {
        Self(Some(items).into())
    }
}

impl<T: Serialize, I: Iterator<Item = io::Result<T>>> Serialize for Lazy<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for item in self.0.take().into_iter().flatten() {
            list.serialize_element(&item.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

#[derive(Default)]
pub struct Safe {
    pretty: PrettyFormatter<'static>,
    levels: usize,
    depth: usize,
    /// The string that is being written, with its escapes. It is searched whole.
    string: Vec<u8>,
    is_key: bool,
}

/// Leaves a piece of punctuation to the formatter of the level that it is at.
macro_rules! laid_out {
    ($own:ident.$method:ident($($argument:expr),*)) => {
        match $own.depth <= $own.levels {
            true => $own.pretty.$method($($argument),*),
            false => CompactFormatter.$method($($argument),*),
        }
    };
}

impl Formatter for Safe {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        laid_out!(self.begin_array(out))
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        laid_out!(self.end_array(out)).and_then(|()| self.leave(out))
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        laid_out!(self.begin_array_value(out, first))
    }

    fn end_array_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        laid_out!(self.end_array_value(out))
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        laid_out!(self.begin_object(out))
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        laid_out!(self.end_object(out)).and_then(|()| self.leave(out))
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.is_key = true;
        laid_out!(self.begin_object_key(out, first))
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.is_key = false;
        laid_out!(self.begin_object_value(out))
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        laid_out!(self.end_object_value(out))
    }

    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.string.clear();
        CompactFormatter.begin_string(&mut self.string)
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        _: &mut W,
        text: &str,
    ) -> io::Result<()> {
        CompactFormatter.write_string_fragment(&mut self.string, text)
    }

    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        _: &mut W,
        it: CharEscape,
    ) -> io::Result<()> {
        CompactFormatter.write_char_escape(&mut self.string, it)
    }

    /// Keys are not searched, so the shape stays whatever a value looks like.
    fn end_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        CompactFormatter.end_string(&mut self.string)?;
        let quoted = str::from_utf8(&self.string).map_err(io::Error::other)?;
        let quoted = if self.is_key { quoted.into() } else { without_secrets(quoted)? };
        out.write_all(for_log(&quoted).as_bytes())
    }
}

impl Safe {
    fn leave<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        if self.depth == 0 { out.write_all(b"\n") } else { Ok(()) }
    }
}

fn without_secrets(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    let text = match quoted.contains('\\') {
        true => Cow::Owned(serde_json::from_str(quoted)?),
        false => Cow::Borrowed(&quoted[1..quoted.len() - 1]),
    };
    match withheld(&text) {
        Cow::Owned(safe) => serde_json::to_string(&safe).map(Cow::Owned),
        Cow::Borrowed(_) => Ok(quoted.into()),
    }
}

/// `serde_json` leaves C1 controls as they are, and the `#` of a CI command.
fn for_log(json: &str) -> Cow<'_, str> {
    if json.bytes().fold(true, |is_plain, byte| is_plain & (byte < 0x7f) & (byte != b'#')) {
        return json.into();
    }
    let mut commands = hash_commands(json).peekable();
    let escape = |(at, c): (usize, char)| {
        if commands.next_if(|start| start + 1 == at).is_some() || is_unsafe(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json.char_indices().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_is_the_same_value_at_any_indentation_with_nothing_unsafe_in_it() {
        let value =
            json!({"a": [{"##[x]": ["\u{85}\"\n", {}]}, [], 1.5], "b": {"c": null}, "d": []});
        for (levels, lines) in [(0, 1), (1, 5), (2, 11), (usize::MAX, 16)] {
            let mut bytes = Vec::new();
            value.serialize(&mut serializer(&mut bytes, levels)).unwrap();
            let text = String::from_utf8(bytes).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
            assert!(text.is_ascii() && !text.contains("##["), "{text}");
            assert_eq!(text.matches('\n').count(), lines, "{text}");
        }
    }
}
