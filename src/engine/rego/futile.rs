//! Texts with which a built-in function never gives a result, although OPA compiles the call.

use super::tree::Span;
use crate::engine::fault::CodeFault;
use crate::schema::{Pattern, placeholder};

/// `text` is the argument at `position`.
pub fn fault(function: &str, position: usize, text: &str, at: Span) -> Option<CodeFault<Span>> {
    match (function, position) {
        ("split", 1) if text.is_empty() => Some(CodeFault::ineffective(
            at,
            "in Gatekeeper 3.21, `split` on the empty string never returns, and takes all of the pod's memory",
            "for a text's characters, use regex.find_n(\".\", text, -1)",
        )),
        (
            "re_match"
            | "regex.match"
            | "regex.split"
            | "regex.find_n"
            | "regex.find_all_string_submatch_n",
            0,
        )
        | ("regex.replace", 1)
            if placeholder::fill(text).is_some_and(|it| it == text) =>
        {
            let problem = format!(
                "this is no valid regular expression ({}), so `{function}` is always undefined",
                Pattern::new(text).fault()?
            );
            Some(CodeFault::ineffective(
                at,
                problem,
                "correct it; Go's syntax has no lookaround and no backreference",
            ))
        }
        _ => None,
    }
}
