//! Findings for programs. `docs/commands.md` fixes this shape.

use serde_json::{Value, json};

use super::Diagnostic;
use super::diagnostic::Location;

pub fn findings(diagnostics: &[Diagnostic]) -> String {
    let findings = diagnostics.iter().map(|diagnostic| {
        json!({
            "rule": <&str>::from(diagnostic.rule),
            "severity": diagnostic.severity,
            "message": diagnostic.message,
            "help": diagnostic.help,
            "fixable": diagnostic.is_fix,
            "object": diagnostic.object,
            "field": diagnostic.field,
            "location": location(&diagnostic.location),
            "related": diagnostic.related.as_ref().map(location),
        })
    });
    document(&json!({"findings": findings.collect::<Value>()}))
}

fn location(Location { file, excerpt }: &Location) -> Value {
    json!({
        "file": file,
        "line": excerpt.as_ref().map(|excerpt| excerpt.start.line),
        "column": excerpt.as_ref().map(|excerpt| excerpt.start.column),
        "endColumn": excerpt.as_ref().map(|excerpt| excerpt.end.column),
    })
}

/// Pretty JSON that is also safe on a terminal: `serde_json` leaves C1 controls as they are.
pub(super) fn document(value: &Value) -> String {
    for_terminal(format!("{value:#}\n"))
}

/// The same on one line.
pub(super) fn line(value: &Value) -> String {
    for_terminal(value.to_string())
}

fn for_terminal(escaped: String) -> String {
    let escape = |c: char| {
        if c != '\n' && super::is_unsafe(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    if escaped.is_ascii() && !escaped.contains('\u{7f}') {
        escaped
    } else {
        escaped.chars().map(escape).collect()
    }
}
