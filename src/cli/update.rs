//! `gatefold update`.

use super::args::Update;
use super::listeners::Console;
use super::{Verdict, console};
use crate::report::{file_counts, printable};
use crate::workspace::commands::{self, Updated};

pub fn run(Update { package, settings }: &Update) -> anyhow::Result<Verdict> {
    let Some(Updated { news, counts }) = commands::update(package, settings, &mut Console)? else {
        console::say("the package is as it was");
        return Ok(Verdict::Failed);
    };
    let lines = news.into_iter().chain([file_counts(counts)]);
    let text: String = lines.map(|line| format!("{}\n", printable(&line))).collect();
    console::print(text.as_bytes())?;
    Ok(Verdict::Done)
}
