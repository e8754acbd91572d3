//! Findings for programs. `docs/commands.md` fixes this shape.

mod writer;

use serde_json::{Value, json};

use super::Diagnostic;
use super::diagnostic::{Location, ObjectRef};
use crate::change::Problem;
use crate::change::effect::Gap;
use crate::live::LiveId;
pub(super) use writer::{Lazy, document, serializer};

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

pub(super) fn reference(id: &LiveId) -> ObjectRef<&str> {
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
