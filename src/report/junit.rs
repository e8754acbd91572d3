//! Test results as JUnit XML, with one suite for each file.

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::printable;
use crate::testing::Outcome;

#[derive(Default)]
pub struct Junit {
    suites: IndexMap<String, TestSuite>,
}

pub struct Entry<'e> {
    pub file: &'e str,
    pub line: usize,
    pub class: &'e str,
    pub name: &'e str,
    pub outcome: Outcome,
    pub message: &'e str,
    pub details: &'e [String],
}

/// XML has no way to write control characters, nor these two.
fn text(given: &str) -> String {
    printable(given).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

impl Junit {
    /// What is not judged is an error: a CI system would show a skipped case as green.
    pub fn add(&mut self, entry: &Entry<'_>) {
        let mut status = match entry.outcome {
            Outcome::Passed => TestCaseStatus::success(),
            Outcome::Skipped => TestCaseStatus::skipped(),
            Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::Unjudged => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let details = entry.details.iter().map(|line| text(line)).collect::<Vec<_>>().join("\n");
        if matches!(entry.outcome, Outcome::Failed | Outcome::Unjudged) {
            status.set_message(text(entry.message)).set_description(&details);
        }
        let mut case = TestCase::new(text(entry.name), status);
        case.set_classname(text(entry.class));
        case.extra.insert("file".into(), text(entry.file).into());
        case.extra.insert("line".into(), entry.line.to_string().into());
        if entry.outcome == Outcome::Passed && !details.is_empty() {
            case.set_system_out(details);
        }
        let suite =
            self.suites.entry(text(entry.file)).or_insert_with_key(|file| TestSuite::new(file));
        suite.add_test_case(case);
    }

    pub fn finish(self) -> anyhow::Result<String> {
        Ok(Report::new("gatefold").add_test_suites(self.suites.into_values()).to_string()?)
    }
}
