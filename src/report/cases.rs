//! The results of gator suites.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use serde_json::{Value, json};

use super::diagnostic::{Excerpt, Location};
use super::junit::{Entry, Junit};
use super::{json, printable, text};
use crate::finding::counted;
use crate::testing::{Case, Outcome};

/// Each case that did not pass, at the suite's line, and then the totals.
pub fn text(cases: &[Case<'_>], colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let mut report = String::new();
    // What is wrong with a test is said once, and not for each of its cases.
    for alike in cases.chunk_by(|one, other| {
        std::ptr::eq(one.suite, other.suite) && one.finding.at == other.finding.at
    }) {
        let Case { suite, test, name, finding } = &alike[0];
        let level = match finding.outcome {
            Outcome::Passed | Outcome::Skipped => continue,
            Outcome::Failed => Level::ERROR.with_name("failed"),
            Outcome::Unjudged => Level::WARNING.with_name("unjudged"),
        };
        let name = if alike.len() > 1 || name.is_empty() {
            test.to_string()
        } else {
            format!("{test}/{name}")
        };
        let title = printable(&format!("{name}: {}", finding.message)).into_owned();
        let location = Location {
            file: suite.label.clone(),
            excerpt: Some(Excerpt::new(suite.tree.text(), finding.at.clone(), |at| {
                suite.position(at)
            })),
        };
        let group = text::place(
            Group::with_title(level.primary_title(title)),
            &location,
            AnnotationKind::Primary,
        );
        let found = finding
            .violations
            .iter()
            .map(|each| Level::NOTE.with_name("violation").message(printable(each)));
        let printed = finding.printed.iter();
        let printed = printed.map(|line| Level::NOTE.with_name("printed").message(printable(line)));
        report += &(renderer.render(&[group.elements(found).elements(printed)]) + "\n\n");
    }
    let suites = cases.chunk_by(|one, other| std::ptr::eq(one.suite, other.suite)).count();
    let totals = [Outcome::Passed, Outcome::Failed, Outcome::Skipped, Outcome::Unjudged]
        .into_iter()
        .filter_map(|outcome| {
            let count = cases.iter().filter(|case| case.finding.outcome == outcome).count();
            (count > 0 || matches!(outcome, Outcome::Passed | Outcome::Failed))
                .then(|| format!("{count} {outcome}"))
        });
    let totals = totals.collect::<Vec<_>>().join(", ");
    format!(
        "{report}ran {} of {}: {totals}\n",
        counted(cases.len(), "case"),
        counted(suites, "suite")
    )
}

fn line(case: &Case<'_>) -> usize {
    case.suite.position(case.finding.at.start).line
}

pub fn json(cases: &[Case<'_>]) -> String {
    let cases = cases.iter().map(|case| {
        json!({
            "suite": case.suite.label,
            "test": case.test,
            "name": case.name,
            "result": case.finding.outcome,
            "message": case.finding.message,
            "line": line(case),
            "found": case.finding.violations,
            "printed": case.finding.printed,
        })
    });
    json::document(&json!({"cases": cases.collect::<Value>(), "violations": [], "unjudged": []}))
}

pub fn junit(cases: &[Case<'_>]) -> anyhow::Result<String> {
    let mut junit = Junit::default();
    for case @ Case { suite, test, name, finding } in cases {
        let printed = finding.printed.iter().map(|line| format!("printed: {line}"));
        let details: Vec<_> = finding.violations.iter().cloned().chain(printed).collect();
        junit.add(&Entry {
            file: &suite.label,
            line: line(case),
            class: test,
            name: if name.is_empty() { test } else { name },
            outcome: finding.outcome,
            message: &finding.message,
            details: &details,
        });
    }
    junit.finish()
}
