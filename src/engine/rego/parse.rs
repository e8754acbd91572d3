//! Parses one module, and says what to do about a syntax error.

use super::syntax::ast::Module;
use super::syntax::{Cursor, MOST_LEVELS, SyntaxError, Trouble};
use super::tree::Span;
use crate::engine::fault::CodeFault;
use crate::gatekeeper::code::RegoVersion;
use crate::schema::placeholder;

/// A keyword of v1 that v0 has read as a name need not be a syntax error. It comes with the module.
pub fn parse(
    text: &str,
    index: usize,
    version: RegoVersion,
) -> Result<(Module, Option<CodeFault<Span>>), CodeFault<Span>> {
    let mut cursor = Cursor::new(text, index, version);
    let (parsed, stray) = (cursor.module(), cursor.stray_keyword().map(|at| needs_v1(text, at)));
    let (at, problem) = match parsed {
        Ok(module) => return Ok((module, stray)),
        Err(SyntaxError { at, trouble: Trouble::Malformed(problem) }) => (at, problem),
        Err(SyntaxError { at, trouble: Trouble::TooDeep }) => {
            let reason = format!("it nests more than {MOST_LEVELS} levels deep");
            return Err(CodeFault::unjudged(at, reason));
        }
    };
    let attempt = |text: &str, version| Cursor::new(text, index, version).module().ok();
    let rest = &text[at.start..];
    if let Some(found) = placeholder::find_all(rest).next().filter(|found| found.range.start == 0) {
        let reason = format!("it holds the placeholder {}", &rest[found.range]);
        let filled = with_defaults(text).and_then(|text| attempt(&text, version));
        return filled.map(|module| (module, None)).ok_or_else(|| CodeFault::unjudged(at, reason));
    }
    Err(match (version, stray) {
        (_, Some(stray)) if !text.get(at.start..stray.at.start).unwrap_or("").contains('\n') => {
            stray
        }
        (RegoVersion::V1, _) if attempt(text, RegoVersion::V0).is_some() => CodeFault::refused(
            at,
            format!("it is declared as Rego v1, but written in v0: {problem}"),
            "write `if` before each body and `violation contains ...`, or remove `version: v1`",
        ),
        _ => CodeFault::refused(at, format!("syntax error: {problem}"), "correct the Rego"),
    })
}

fn needs_v1(text: &str, at: Span) -> CodeFault<Span> {
    let keyword = &text[at.start..at.end];
    let help = "add `import future.keywords`, or put the Rego under `code` with `engine: Rego` and `source.version: v1`";
    let problem = format!("`{keyword}` is a keyword of Rego v1, and this module is read as v0");
    CodeFault::refused(at, problem, help)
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
