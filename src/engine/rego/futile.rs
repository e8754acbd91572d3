//! Texts with which a built-in function never gives a result, although OPA compiles the call.

use super::tree::Span;
use crate::engine::fault::CodeFault;
use crate::gatekeeper::versions::Feature;
use crate::schema::{Pattern, placeholder};

/// These take a regular expression first. `regex.replace` takes it second.
const SEARCHING: [&str; 5] =
    ["re_match", "regex.find_all_string_submatch_n", "regex.find_n", "regex.match", "regex.split"];

/// `text` is the argument at `position`.
pub fn fault(function: &str, position: usize, text: &str, at: Span) -> Option<CodeFault<Span>> {
    if (function, position, text) == ("split", 1, "") {
        let feature = Feature::LaterStrings;
        let problem = format!(
            "before Gatekeeper {}, `split` on the empty string never returns, and takes all of the pod's memory",
            feature.since()
        );
        let help = "for a text's characters, use regex.find_n(\".\", text, -1)";
        return Some(CodeFault {
            until: Some(feature),
            ..CodeFault::ineffective(at, problem, help)
        });
    }
    let is_pattern = (position == 0 && SEARCHING.contains(&function))
        || (function, position) == ("regex.replace", 1);
    if !is_pattern || placeholder::fill(text).is_none_or(|it| it != text) {
        return None;
    }
    let problem = format!(
        "this is no valid regular expression ({}), so `{function}` is always undefined",
        Pattern::new(text).fault()?
    );
    let help = "correct it; Go's syntax has no lookaround and no backreference";
    Some(CodeFault::ineffective(at, problem, help))
}
