//! Findings as GitHub Actions workflow commands.

use super::{Diagnostic, printable};
use crate::finding::Severity;

pub fn annotations(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(annotation).collect()
}

fn annotation(diagnostic: &Diagnostic) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let mut properties = Vec::new();
    if let Some(location) = &diagnostic.location {
        properties
            .push(format!("file={}", data(&location.file).replace(':', "%3A").replace(',', "%2C")));
        properties.extend(location.excerpt.as_ref().map(|excerpt| {
            format!(
                "line={},col={},endColumn={}",
                excerpt.start.line, excerpt.start.column, excerpt.end.column
            )
        }));
    }
    properties.push(format!("title={}", diagnostic.rule));
    format!("::{command} {}::{}\n", properties.join(","), data(&diagnostic.sentence()))
}

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
