//! `gatefold join`.

use super::args::Join;
use super::listeners::Console;
use super::{Verdict, console};
use crate::report::{diff, file_counts};
use crate::workspace::commands;

pub fn run(Join { path, diff, settings }: &Join) -> anyhow::Result<Verdict> {
    let Some(transaction) = commands::join(path, *diff, settings, &mut Console)? else {
        console::say("nothing was written");
        return Ok(Verdict::Failed);
    };
    if *diff {
        console::print_verbatim(&diff::files(&transaction.differences()?))?;
    } else {
        console::print((file_counts(transaction.counts()) + "\n").as_bytes())?;
    }
    Ok(Verdict::Done)
}
