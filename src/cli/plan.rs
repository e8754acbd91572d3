//! `gatefold plan`.

use std::path::Path;

use super::args::{self, PlanFormat};
use super::{Verdict, console};
use crate::config::Mode;
use crate::deploy::Recipe;
use crate::krm::{Form, Package};
use crate::report::plan::PlanReport;
use crate::workspace::{Network, Target};

pub fn run(arguments: &args::Plan) -> anyhow::Result<Verdict> {
    let mut root = arguments.path.as_path();
    let mut target = Target::to_deploy(root, &arguments.settings, None, Network::Off)?;
    console::log_skipped(&target);
    let mut has_files = target.built_as().is_none();
    if target.input.form == Form::Stream {
        let package = Package::read(&target.input)?;
        has_files = package.has_files();
        root = Path::new(if has_files { "." } else { "-" });
        if !has_files && package.resource_list.is_none() {
            target = target.into_files()?;
        }
    }
    let mut loaded = target.load(&arguments.settings)?;
    loaded.config.mode = Mode::Fix;
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        return Ok(Verdict::Failed);
    }
    let mut invocation = arguments.settings.invocation(&loaded.package, root, &target.member.keys);
    invocation.build = target.built_as().cloned();
    invocation.is_pending = analysis.outcome.has_fixes();
    let text = analysis.render_for_planning()?.load()?.plan(target.own_applier(), |plan| {
        let report = PlanReport::new(plan, Recipe::new(plan, &invocation), has_files);
        match arguments.format {
            PlanFormat::Text => report.text(),
            PlanFormat::Mermaid => report.mermaid(),
            PlanFormat::Json => report.json(),
        }
    });
    match arguments.format {
        PlanFormat::Json => console::print_escaped(text.as_bytes())?,
        PlanFormat::Text | PlanFormat::Mermaid => console::print(text.as_bytes())?,
    }
    Ok(Verdict::Done)
}
