//! Shows what the commands of `workspace` and `operations` have to tell.

use super::console;
use super::progress::Progress;
use crate::cluster::Event;
use crate::deploy::{Options, Plan};
use crate::finding::Finding;
use crate::krm::Package;
use crate::operations::{Place, Watcher};
use crate::report::{Collection, Diagnostic, fleet, plan, printable, text};
use crate::workspace::Listener;

/// For a command whose result is something else than findings.
#[derive(Clone, Copy)]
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

impl Watcher for Console {
    fn say(line: &str) {
        console::say(line);
    }

    fn progress(self) -> impl Fn(Event<'_>) {
        let progress = Progress::default();
        move |event| progress.show(&event)
    }

    fn omissions(self, plan: &Plan<'_>) {
        console::log(&plan::omissions(plan.graph, &plan.omitted));
    }

    fn steps(self, context: &str, plan: &Plan<'_>, options: &Options) -> anyhow::Result<()> {
        let omissions = plan::omissions(plan.graph, &plan.omitted);
        let steps = plan::printed(plan::numbered(&plan.steps(options)));
        console::print(format!("{}\n{omissions}{steps}", printable(context)).as_bytes())
    }

    fn turn_to(self, place: &Place, is_beside_others: bool) {
        match is_beside_others {
            true => console::label_lines(&place.context),
            false => console::log(&fleet::heading(place, false)),
        }
    }

    fn stopped(self, error: &anyhow::Error) {
        console::log_error(error);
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
