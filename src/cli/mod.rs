//! Arguments, files and the standard streams.

mod args;
mod audit;
mod check;
mod console;
mod deploy;
mod diff;
pub mod function;
mod join;
mod lint;
mod listeners;
mod plan;
mod progress;
mod render;
mod test;
mod update;
mod verdict;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use args::{Arguments, Command};
pub use verdict::Verdict;

use crate::cluster::program;
use crate::secrets;

pub fn run() -> ExitCode {
    // The default hook writes past the console, and a panic can quote the input.
    std::panic::set_hook(Box::new(|panic| console::log(&format!("internal error: {panic}\n"))));
    let words: Vec<_> = std::env::args_os().collect();
    secrets::learn_names(words.iter().filter_map(|word| word.to_str()));
    program::report_waits_to(console::say);
    match dispatch(Arguments::parse()) {
        Ok(Verdict::Done) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Ok(Verdict::Undecided) => ExitCode::from(2),
        Err(error) => {
            console::log_error(&error);
            ExitCode::from(2)
        }
    }
}

fn dispatch(arguments: Arguments) -> anyhow::Result<Verdict> {
    match arguments.command {
        None => function::run(&arguments.settings),
        Some(Command::Lint(arguments)) => lint::run(&arguments),
        Some(Command::Render(arguments)) => render::run(&arguments),
        Some(Command::Check(arguments)) => check::run(&arguments),
        Some(Command::Test(arguments)) => test::run(&arguments),
        Some(Command::Plan(arguments)) => plan::run(&arguments),
        Some(Command::Diff(arguments)) => diff::run(&arguments),
        Some(Command::Audit(arguments)) => audit::run(&arguments),
        Some(Command::Wait(arguments)) => deploy::wait(&arguments),
        Some(Command::Apply(arguments)) => deploy::apply(&arguments),
        Some(Command::Join(arguments)) => join::run(&arguments),
        Some(Command::Update(arguments)) => update::run(&arguments),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "gatefold", &mut script);
            console::print(&script)?;
            Ok(Verdict::Done)
        }
    }
}
