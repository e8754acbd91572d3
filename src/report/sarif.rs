//! Findings as SARIF 2.1.0.

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Diagnostic;
use super::diagnostic::Location;
use crate::finding::{RuleId, Severity};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

const LONGEST_DESCRIPTION: usize = 1024;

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
    let prose = without_placeholders(&plain(markdown.split("\n```").next().unwrap_or_default()));
    json!({
        "id": rule.to_string(),
        "name": rule.to_string(),
        "shortDescription": {"text": without_placeholders(rule.summary())},
        "fullDescription": {"text": description(rule, &prose)},
        "help": {"text": prose, "markdown": without_placeholders(markdown)},
    })
}

/// Without emphasis, and with only the words of each link.
fn plain(markdown: &str) -> String {
    let mut text = markdown.trim().replace("**", "");
    while let Some(middle) = text.find("](")
        && let Some((start, length)) = text[..middle].rfind('[').zip(text[middle..].find(')'))
    {
        text.replace_range(middle..=middle + length, "");
        text.remove(start);
    }
    text
}

/// The summary, and as many sentences of the help as GitHub takes.
fn description(rule: RuleId, prose: &str) -> String {
    let lines = prose.lines().take_while(|line| !line.starts_with('|'));
    let words = lines.flat_map(|line| line.trim_start_matches("- ").split_whitespace());
    let running = words.collect::<Vec<_>>().join(" ");
    let mut text = format!("{}.", without_placeholders(rule.summary()));
    // One that ends in a colon leads to a table.
    for sentence in running.split_inclusive(". ").map(str::trim).filter(|it| !it.ends_with(':')) {
        if text.len() + sentence.len() >= LONGEST_DESCRIPTION {
            break;
        }
        text.extend([" ", sentence]);
    }
    text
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
    // GitHub wants all four numbers, for a whole file too.
    let (line, start, end) =
        excerpt.as_ref().map_or((1, 1, 1), |it| (it.start.line, it.start.column, it.end.column));
    json!({"physicalLocation": {
        "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_PATHS))},
        "region": {"startLine": line, "startColumn": start, "endLine": line, "endColumn": end},
    }})
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_rule_has_the_texts_that_github_requires_within_its_limits() {
        for rule in RuleId::iter() {
            let descriptor = descriptor(rule);
            let [short, full, help] = ["shortDescription", "fullDescription", "help"]
                .map(|key| descriptor[key]["text"].as_str().unwrap());
            assert!(!short.is_empty() && !help.is_empty(), "{rule}");
            assert!(full.len() > short.len() + 1 && full.len() <= 1024, "{rule}: {full}");
            assert!(!["**", "](", "\n"].iter().any(|it| full.contains(it)), "{rule}: {full}");
        }
    }
}
