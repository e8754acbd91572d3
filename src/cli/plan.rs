//! `gatefold plan`.

use super::args::{self, PlanFormat};
use super::listeners::Console;
use super::{Verdict, console};
use crate::report::plan::PlanReport;
use crate::workspace::commands;

pub fn run(arguments: &args::Plan) -> anyhow::Result<Verdict> {
    let text = commands::plan(
        &arguments.path,
        &arguments.settings,
        &mut Console,
        |plan, recipe, has_files| {
            let report = PlanReport::new(plan, recipe, has_files);
            match arguments.format {
                PlanFormat::Text => report.text(),
                PlanFormat::Mermaid => report.mermaid(),
                PlanFormat::Json => report.json(),
            }
        },
    )?;
    let Some(text) = text else { return Ok(Verdict::Failed) };
    match arguments.format {
        PlanFormat::Json => console::print_escaped(text.as_bytes())?,
        PlanFormat::Text | PlanFormat::Mermaid => console::print(text.as_bytes())?,
    }
    Ok(Verdict::Done)
}
