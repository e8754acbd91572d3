//! Findings as GitHub Actions workflow commands.

use super::diagnostic::Excerpt;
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
    let file = data(&diagnostic.location.file).replace(':', "%3A").replace(',', "%2C");
    let place = diagnostic.location.excerpt.as_ref().map_or_else(
        String::new,
        |Excerpt { start, end, .. }| {
            format!(",line={},col={},endColumn={}", start.line, start.column, end.column)
        },
    );
    format!(
        "::{command} file={file}{place},title={}::{}\n",
        diagnostic.rule,
        data(&diagnostic.sentence())
    )
}

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
