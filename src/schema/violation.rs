//! The ways in which a value can break a schema.

use std::fmt;

use super::keyword::Type;
use super::model::Bound;
use crate::yaml::{Node, Path};

pub struct Violation<'a> {
    pub at: Path,
    pub value: Node<'a>,
    pub problem: Problem<'a>,
}

pub enum Problem<'a> {
    Type {
        wanted: &'static [Type],
        found: Option<Type>,
    },
    /// It holds the list of choices.
    Choice(Node<'a>),
    Pattern(&'a str),
    Format(&'a str),
    Range(Bound),
    MultipleOf(f64),
    Size(Type, Bound),
    Missing(&'a str),
    Repeated,
    /// How many alternatives of `oneOf` or `anyOf` it fits.
    Alternatives {
        fitting: usize,
    },
    Excluded,
    /// The API server refuses this field, or drops it for a client that allows that.
    Unknown {
        name: &'a str,
        known: Vec<&'a str>,
        meant: Option<Meant<'a>>,
    },
    /// Server-side apply refuses a null that a client-side apply drops.
    Null,
    /// An open object keeps this field, but it is nearly the name of a property that is not set.
    Misspelt(&'a str),
    /// Not a fault: a placeholder with no default stands here, or the pattern is too large.
    Unjudged,
}

impl Problem<'_> {
    /// Whether the cluster refuses the value however it is applied.
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::Null | Self::Misspelt(_) | Self::Unjudged)
    }
}

/// What an unknown field was most likely meant to be.
pub enum Meant<'a> {
    Spelling(&'a str),
    /// The same name, in an object further out.
    Outward,
    /// The same name, under this field.
    Inward(&'a str),
}

/// A value as a message shows it: JSON, cut short.
pub fn shown(value: Node<'_>) -> String {
    const LONGEST: usize = 80;
    let text = value.to_json().to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relation = match (self.is_upper, self.is_exclusive) {
            (true, true) => "less than",
            (true, false) => "at most",
            (false, true) => "more than",
            (false, false) => "at least",
        };
        write!(out, "{relation} {}", self.limit)
    }
}

/// Words that follow the field's name.
impl fmt::Display for Violation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = shown(self.value);
        match &self.problem {
            Problem::Type { wanted, found } => {
                let wanted = wanted.iter().map(Type::to_string).collect::<Vec<_>>().join(" or ");
                let found = found.map_or("null".to_owned(), |found| format!("the {found} {value}"));
                write!(out, "must be of type {wanted}, but is {found}")
            }
            Problem::Choice(_) => write!(out, "cannot be {value}"),
            Problem::Pattern(pattern) => write!(out, "must match {pattern}, but is {value}"),
            Problem::Format(format) => write!(out, "must have the format {format}, but is {value}"),
            Problem::Range(bound) => write!(out, "must be {bound}, but is {value}"),
            Problem::MultipleOf(of) => write!(out, "must be a multiple of {of}, but is {value}"),
            Problem::Size(of, bound) => {
                let unit = match of {
                    Type::Array => "item",
                    Type::Object => "field",
                    _ => "character",
                };
                write!(out, "must have {bound} {unit}{}", if bound.limit == 1.0 { "" } else { "s" })
            }
            Problem::Missing(name) => write!(out, "lacks the required field {name:?}"),
            Problem::Repeated => out.write_str("repeats an earlier item"),
            Problem::Alternatives { fitting: 0 } => {
                out.write_str("fits none of the schema's alternatives")
            }
            Problem::Alternatives { fitting } => {
                write!(out, "fits {fitting} alternatives of oneOf, and must fit only one")
            }
            Problem::Excluded => write!(out, "is {value}, which the schema's `not` rules out"),
            Problem::Unknown { .. } | Problem::Misspelt(_) => out.write_str("is not in the schema"),
            Problem::Null => out.write_str("is null"),
            Problem::Unjudged => write!(out, "is {value}"),
        }
    }
}
