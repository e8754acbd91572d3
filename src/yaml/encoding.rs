//! Bytes to text and back, so that a file is rewritten in the encoding that it came in.

use encoding_rs::{UTF_16BE, UTF_16LE};

use super::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16LittleEndian,
    Utf16BigEndian,
}

impl Encoding {
    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16LittleEndian | Self::Utf16BigEndian)
    }

    /// Decodes by the byte order mark. On failure, also returns as much as can be read.
    pub fn decode(mut bytes: Vec<u8>) -> Result<(Self, String), (Error, String)> {
        let encoding = match encoding_rs::Encoding::for_bom(&bytes) {
            Some((utf16, length)) if utf16 == UTF_16LE || utf16 == UTF_16BE => {
                let (text, broken) = utf16.decode_without_bom_handling(&bytes[length..]);
                if broken {
                    let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
                    return Err((Error::new(at, "not valid UTF-16"), text.into_owned()));
                }
                let little = utf16 == UTF_16LE;
                let encoding = if little { Self::Utf16LittleEndian } else { Self::Utf16BigEndian };
                return Ok((encoding, text.into_owned()));
            }
            Some((_, length)) => {
                bytes.drain(..length);
                Self::Utf8WithBom
            }
            None => Self::Utf8,
        };
        String::from_utf8(bytes).map(|text| (encoding, text)).map_err(|error| {
            let at = error.utf8_error().valid_up_to();
            let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
            (Error::new(at, "not valid UTF-8; save the file as UTF-8"), text)
        })
    }

    pub fn encode(self, text: String) -> Vec<u8> {
        let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into_bytes(),
            Self::Utf8WithBom => format!("\u{feff}{text}").into_bytes(),
            Self::Utf16LittleEndian => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16BigEndian => units().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
