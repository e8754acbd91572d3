//! Parses one module, and turns `regorus`'s complaints into faults at the author's own text.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;

use regorus::unstable::{self as ast, Parser, Source};

use super::adapt::{Adapted, adapt};
use super::tree::Span;
use crate::engine::fault::CodeFault;
use crate::gatekeeper::code::RegoVersion;
use crate::schema::placeholder;

pub struct Module {
    pub index: usize,
    pub syntax: ast::Module,
    adapted: Adapted,
    text: String,
}

impl Module {
    pub fn span(&self, span: &ast::Span) -> Span {
        let start = self.adapted.original(span.start as usize);
        let last = self.adapted.original((span.end as usize).saturating_sub(1));
        Span { module: self.index, start, end: (last + 1).clamp(start, self.text.len().max(start)) }
    }

    /// The text that `syntax` was parsed from.
    pub fn adapted_text(&self) -> &str {
        &self.adapted.text
    }

    pub fn stray_keyword(&self) -> Option<CodeFault<Span>> {
        Some(needs_v1(&self.text, self.index, self.adapted.stray_keyword.clone()?))
    }
}

struct Refusal {
    offset: usize,
    message: String,
    stray_keyword: Option<Range<usize>>,
}

pub fn parse(text: &str, index: usize, version: RegoVersion) -> Result<Module, CodeFault<Span>> {
    let at = |offset: usize| {
        let rest = text.get(offset..).unwrap_or_default();
        let word = rest.bytes().take_while(|sign| sign.is_ascii_alphanumeric() || *sign == b'_');
        Span { module: index, start: offset, end: offset + word.count() }
    };
    let refusal = match attempt(text, index, version) {
        Ok(module) => return Ok(module),
        Err(refusal) => refusal,
    };
    let rest = text.get(refusal.offset..).unwrap_or_default();
    if let Some(found) = placeholder::find_all(rest).next().filter(|found| found.range.start == 0) {
        let reason = format!("it holds the placeholder {}", &rest[found.range]);
        let filled = with_defaults(text).and_then(|text| attempt(&text, index, version).ok());
        return filled.ok_or_else(|| CodeFault::unjudged(at(refusal.offset), reason));
    }
    let at = at(refusal.offset);
    Err(match (version, refusal.stray_keyword) {
        _ if rest.starts_with("$\"") || rest.starts_with("$`") => CodeFault::unjudged(
            at,
            "it uses a template string, which only a recent Gatekeeper reads",
        ),
        _ if ["too deep", "maximum depth"].iter().any(|limit| refusal.message.contains(limit)) => {
            CodeFault::unjudged(at, "it nests more than 32 levels deep")
        }
        (RegoVersion::V0, Some(keyword)) => needs_v1(text, index, keyword),
        (RegoVersion::V1, _) if attempt(text, index, RegoVersion::V0).is_ok() => {
            CodeFault::refused(
                at,
                format!("it is declared as Rego v1, but written in v0: {}", refusal.message),
                "write `if` before each body and `violation contains ...`, or remove `version: v1`",
            )
        }
        _ => {
            CodeFault::refused(at, format!("syntax error: {}", refusal.message), "correct the Rego")
        }
    })
}

fn needs_v1(text: &str, module: usize, Range { start, end }: Range<usize>) -> CodeFault<Span> {
    let keyword = &text[start..end];
    let help = "add `import future.keywords`, or put the Rego under `code` with `engine: Rego` and `source.version: v1`";
    let problem = format!("`{keyword}` is a keyword of Rego v1, and this module is read as v0");
    CodeFault::refused(Span { module, start, end }, problem, help)
}

/// Each default takes the room of its placeholder, so that positions hold.
fn with_defaults(text: &str) -> Option<String> {
    let mut filled = text.to_owned();
    for found in placeholder::find_all(text) {
        let default = found.default?;
        let padding = " ".repeat(found.range.len() - default.len());
        filled.replace_range(found.range, &[default, &padding].concat());
    }
    Some(filled)
}

fn attempt(text: &str, index: usize, version: RegoVersion) -> Result<Module, Refusal> {
    let source = |text: &str| {
        let (name, unlimited) = (String::new(), NonZeroUsize::MAX);
        Source::from_contents_with_limits(name, text.to_owned(), unlimited, unlimited)
    };
    let adapted = source(text).and_then(|source| adapt(&source, version));
    let adapted = adapted.map_err(|error| refusal(&error, text))?;
    let parse = |text: &str| {
        let source = source(text)?;
        let mut parser = Parser::new(&source)?;
        parser.set_max_col(NonZeroU32::MAX);
        if version == RegoVersion::V1 {
            parser.enable_rego_v1()?;
        }
        parser.parse()
    };
    match parse(&adapted.text) {
        Ok(syntax) => Ok(Module { index, syntax, adapted, text: text.to_owned() }),
        Err(error) => {
            let Refusal { mut offset, mut message, .. } = refusal(&error, &adapted.text);
            // Trouble in a body's first statement is blamed on its brace, so give it another first.
            if let Some(rest) =
                adapted.text[offset..].strip_prefix('{').filter(|_| message == "expecting }")
            {
                const FIRST: &str = "true;";
                let padded = [&adapted.text[..=offset], FIRST, rest].concat();
                let exact = parse(&padded).err().map(|error| refusal(&error, &padded));
                if let Some(exact) = exact.filter(|exact| exact.offset > offset + FIRST.len()) {
                    (offset, message) = (exact.offset - FIRST.len(), exact.message);
                }
            }
            let offset = adapted.original(offset).min(text.len());
            Err(Refusal { offset, message, stray_keyword: adapted.stray_keyword })
        }
    }
}

/// `regorus` gives its errors only as text: `:LINE:COLUMN`, a snippet, and `error: MESSAGE`.
fn refusal(error: &anyhow::Error, text: &str) -> Refusal {
    const TAB_WIDTH: usize = 4;
    let report = error.to_string();
    let numbers = report.split([':', '\n', ' ']).filter_map(|part| part.parse::<usize>().ok());
    let [line, column] = numbers.take(2).collect::<Vec<_>>().try_into().unwrap_or([1, 1]);
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let mut reached = 1;
    let before = text[start..].chars().take_while(|&letter| {
        let is_before = reached < column && letter != '\n';
        reached += if letter == '\t' { TAB_WIDTH } else { letter.len_utf8() };
        is_before
    });
    let offset = start + before.map(char::len_utf8).sum::<usize>();
    let message = report.rsplit("error: ").next().unwrap_or_default().lines().next();
    Refusal { offset, message: message.unwrap_or_default().to_owned(), stray_keyword: None }
}
