//! `gatefold plan`.

use super::args::{self, PlanFormat};
use super::target::Target;
use super::{Verdict, console};
use crate::config::Mode;
use crate::graph::recipe::Recipe;
use crate::pipeline;
use crate::report::plan::Plan;
use crate::rules::Context;

pub fn run(arguments: &args::Plan) -> anyhow::Result<Verdict> {
    let target = Target::read(&arguments.path)?;
    let (package, mut config) = target.open(&arguments.settings)?;
    config.mode = Mode::Fix;
    let root = arguments.path.to_string_lossy();
    let cx = Context::new(&package, &config, &root);
    let outcome = pipeline::run(&cx);
    console::log_problems(&outcome.findings, &package);
    if outcome.has_failed() {
        return Ok(Verdict::Failed);
    }
    let mut recipe = Recipe::new(&cx.graph, &cx.layout, &root);
    if !outcome.changes.is_empty() {
        recipe.render_first(&root, arguments.settings.words());
    }
    let plan = Plan { graph: &cx.graph, layout: &cx.layout, recipe };
    let text = match arguments.format {
        PlanFormat::Text => plan.text(),
        PlanFormat::Mermaid => plan.mermaid(),
        PlanFormat::Json => plan.json(),
    };
    console::print(text.as_bytes())?;
    Ok(Verdict::Done)
}
