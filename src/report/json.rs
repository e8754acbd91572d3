//! Findings for programs. `docs/commands.md` fixes this shape.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::Diagnostic;
use super::diagnostic::{Location, ObjectRef};
use crate::change::Problem;
use crate::change::effect::Gap;
use crate::live::LiveId;
use crate::printable::{hash_commands, is_unsafe};
use crate::secrets::withheld;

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

pub(super) fn reference(id: &LiveId) -> ObjectRef {
    let namespace = id.namespace.as_deref().unwrap_or_default();
    ObjectRef::of_parts([&id.kind.api_version, &id.kind.kind, &id.name, namespace])
}

pub(super) fn problem(problem: &Problem) -> Value {
    json!({"subject": problem.subject, "message": problem.text, "help": problem.help})
}

pub(super) fn gap(gap: &Gap) -> Value {
    json!({
        "constraint": gap.policy.as_ref().map(reference),
        "kind": gap.kind,
        "object": gap.example.as_ref().map(reference),
        "count": gap.example.as_ref().map(|_| gap.objects),
        "reason": gap.reason,
    })
}

/// A list of a document that is written piece by piece, with one item on each line.
#[derive(Default)]
pub(super) struct List {
    has_items: bool,
}

impl List {
    pub fn item(&mut self, item: &Value) -> String {
        let comma = if std::mem::replace(&mut self.has_items, true) { "," } else { "" };
        format!("{comma}\n    {}", line(item))
    }

    pub fn end(&self) -> &'static str {
        if self.has_items { "\n  ]" } else { "]" }
    }
}

/// Pretty JSON that holds no secret, and is safe on a terminal and in the log of a CI job.
pub(super) fn document(value: &Value) -> String {
    for_log(format!("{:#}\n", without_secrets(value)))
}

/// The same on one line.
pub(super) fn line(value: &Value) -> String {
    for_log(without_secrets(value).to_string())
}

/// Only strings are searched, so the shape stays whatever a value looks like.
fn without_secrets(value: &Value) -> Cow<'_, Value> {
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::String(text) => matches!(withheld(text), Cow::Owned(_)),
            Value::Array(items) => items.iter().any(holds_one),
            Value::Object(fields) => fields.values().any(holds_one),
            _ => false,
        }
    }
    let without = |inner| without_secrets(inner).into_owned();
    match value {
        _ if !holds_one(value) => Cow::Borrowed(value),
        Value::Array(items) => Cow::Owned(items.iter().map(without).collect()),
        Value::Object(fields) => {
            Cow::Owned(fields.iter().map(|(key, inner)| (key, without(inner))).collect())
        }
        text => Cow::Owned(withheld(text.as_str().unwrap_or_default()).into()),
    }
}

/// `serde_json` leaves C1 controls as they are, and the `#` of a CI command.
fn for_log(json: String) -> String {
    let mut commands = hash_commands(&json).peekable();
    if json.is_ascii() && !json.contains('\u{7f}') && commands.peek().is_none() {
        drop(commands);
        return json;
    }
    let escape = |(at, c): (usize, char)| {
        if commands.next_if(|start| start + 1 == at).is_some() || (c != '\n' && is_unsafe(c)) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json.char_indices().map(escape).collect()
}
