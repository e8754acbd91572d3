//! Why an expression does not compile.

use super::types::Type;

const MOST_SHOWN: usize = 100;
const LONGEST_SHOWN_LINE: usize = 16_384;

#[derive(Clone, Debug)]
pub struct Issue {
    /// The byte that Kubernetes points at: for a call, its parenthesis.
    pub at: usize,
    /// In Kubernetes' words.
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Syntax,
    Undeclared(String),
    UnknownFunction(String),
    UnknownField {
        owner: String,
        known: Vec<String>,
        field: String,
        at: usize,
    },
    Types,
    MixedLiteral,
    /// A function does not take the constant that it is given.
    Constant,
    /// With what is wrong with it.
    Pattern(String),
}

impl Issue {
    pub fn new(at: usize, message: impl Into<String>, cause: Cause) -> Self {
        Self { at, message: message.into(), cause }
    }

    fn shown_in(&self, text: &str) -> String {
        let (before, after) = text.split_at_checked(self.at).unwrap_or((text, ""));
        let start = before.rsplit('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, start.chars().count() + 1);
        let heading = format!("ERROR: <input>:{line}:{column}: {}", self.message);
        let end = after.split('\n').next().unwrap_or_default();
        if text.is_empty() || start.len() + end.len() > LONGEST_SHOWN_LINE {
            return heading;
        }
        let dots: String =
            start.chars().map(|sign| if sign.is_ascii() { '.' } else { '．' }).collect();
        let caret = if end.starts_with(|sign: char| !sign.is_ascii()) { '＾' } else { '^' };
        format!("{heading}\n | {}\n | {dots}{caret}", [start, end].concat().replace('\t', " "))
    }
}

#[derive(Debug)]
pub enum Failure {
    /// In the order of the text.
    Invalid(Vec<Issue>),
    WrongResult {
        wanted: Type,
        found: Type,
    },
    /// It fails when its constants are worked out.
    Unplannable(Issue),
    /// The reason why gatefold cannot tell whether it compiles.
    Unjudged(String),
}

impl Failure {
    /// What Kubernetes says of the expression `text`.
    pub fn words(&self, text: &str) -> String {
        match self {
            Self::Invalid(issues) => {
                let shown = issues.iter().take(MOST_SHOWN).map(|issue| issue.shown_in(text));
                let rest = issues.len().checked_sub(MOST_SHOWN).filter(|rest| *rest > 0);
                let all: Vec<_> = shown
                    .chain(rest.map(|rest| format!("{rest} more errors were truncated")))
                    .collect();
                format!("compilation failed: {}", all.join("\n"))
            }
            Self::WrongResult { wanted, found } => {
                format!("must evaluate to {wanted:#} but got {found:#}")
            }
            Self::Unplannable(issue) => format!("program instantiation failed: {}", issue.message),
            Self::Unjudged(why) => why.clone(),
        }
    }
}
