//! Shows what the commands of `workspace` have to tell.

use super::console;
use crate::finding::Finding;
use crate::krm::Package;
use crate::report::{Collection, Diagnostic, text};
use crate::workspace::Listener;

/// For a command whose result is something else than findings.
pub struct Console;

impl Listener for Console {
    fn remark(&mut self, line: &str) {
        console::say(line);
    }

    fn findings(&mut self, findings: &[Finding], package: &Package<'_>) {
        console::log_problems(findings, package);
    }

    fn fix(&mut self, fix: &Finding, package: &Package<'_>) {
        console::log(&text::one_line(fix, package));
    }
}

impl Listener for Collection {
    fn remark(&mut self, line: &str) {
        Console.remark(line);
    }

    fn findings(&mut self, findings: &[Finding], package: &Package<'_>) {
        self.add(Diagnostic::all(findings, package));
    }

    fn fix(&mut self, fix: &Finding, package: &Package<'_>) {
        self.findings(std::slice::from_ref(fix), package);
    }
}
