//! Findings as SARIF 2.1.0.

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Diagnostic;
use super::diagnostic::Location;
use crate::finding::{RuleId, Severity};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(diagnostics: &[Diagnostic]) -> String {
    let mut rules = IndexSet::new();
    let results: Vec<_> =
        diagnostics.iter().map(|found| result(found, rules.insert_full(found.rule).0)).collect();
    let rules: Vec<_> = rules.into_iter().map(descriptor).collect();
    super::json::document(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "gatefold", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}

/// A rule's help is its section of the manual.
fn descriptor(rule: RuleId) -> Value {
    let manual = include_str!("../../docs/rules.md");
    let heading = format!("{rule}\n");
    let section = manual.split("\n## ").find_map(|section| section.strip_prefix(&heading));
    let markdown = section.unwrap_or(rule.summary()).trim();
    let prose = markdown.split("\n```").next().unwrap_or_default().trim().replace("**", "");
    json!({
        "id": rule.to_string(),
        "shortDescription": {"text": rule.summary()},
        "help": {"text": without_placeholders(&prose), "markdown": without_placeholders(markdown)},
    })
}

/// In SARIF's texts, braces make a placeholder.
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn result(diagnostic: &Diagnostic, rule_index: usize) -> Value {
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    // In a message, square brackets make a link.
    let text = without_placeholders(&diagnostic.sentence().replace('[', "\\[").replace(']', "\\]"));
    json!({
        "ruleId": diagnostic.rule.to_string(),
        "ruleIndex": rule_index,
        "level": level,
        "message": {"text": text},
        "locations": [location(&diagnostic.location)],
        "relatedLocations": diagnostic.related.iter().map(location).collect::<Value>(),
    })
}

fn location(Location { file, excerpt }: &Location) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let mut physical = json!({"artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_PATHS))}});
    if let Some(excerpt) = excerpt {
        physical["region"] = json!({"startLine": excerpt.start.line, "startColumn": excerpt.start.column, "endColumn": excerpt.end.column});
    }
    json!({"physicalLocation": physical})
}
