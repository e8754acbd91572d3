//! What stands in the way of a change.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub subject: String,
    pub text: String,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(
        subject: impl fmt::Display,
        text: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self { subject: subject.to_string(), text: text.into(), help: Some(help.into()) }
    }
}
