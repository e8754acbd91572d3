//! Arguments, files and the standard streams.

mod args;
mod check;
mod console;
mod deploy;
mod folder;
pub mod function;
mod krmignore;
mod plan;
mod render;
mod store;
mod target;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

#[cfg(fuzzing)]
pub use args::Settings;
use args::{Arguments, Command};

use crate::report::printable;

/// How a command that could use its input came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Done,
    Failed,
}

impl Verdict {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Done }
    }
}

pub fn run() -> ExitCode {
    match dispatch(Arguments::parse()) {
        Ok(Verdict::Done) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            console::log(&format!("error: {}\n", printable(&format!("{error:#}"))));
            ExitCode::from(2)
        }
    }
}

fn dispatch(arguments: Arguments) -> anyhow::Result<Verdict> {
    match arguments.command {
        None => function::run(&arguments.settings),
        Some(Command::Render(arguments)) => render::run(&arguments),
        Some(Command::Check(arguments)) => check::run(&arguments),
        Some(Command::Plan(arguments)) => plan::run(&arguments),
        Some(Command::Wait(arguments)) => deploy::wait(&arguments),
        Some(Command::Apply(arguments)) => deploy::apply(&arguments),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "gatefold", &mut script);
            console::print(&script)?;
            Ok(Verdict::Done)
        }
    }
}
