//! `gatefold render`.

use super::args::Render;
use super::listeners::Console;
use super::{Verdict, console};
use crate::deploy::Omission;
use crate::graph::Graph;
use crate::krm::ObjectIx;
use crate::report::{self, diff, printable};
use crate::store::Transaction;
use crate::workspace::Analysis;
use crate::workspace::commands::{self, RenderListener, RenderRequest};

pub fn run(Render { path, output, diff, change, settings }: &Render) -> anyhow::Result<Verdict> {
    let request = RenderRequest {
        path,
        output: output.as_deref(),
        is_preview: *diff,
        base: change.base(),
        settings,
    };
    Ok(Verdict::failed_if(!commands::render(&request, &mut Console)?))
}

impl RenderListener for Console {
    fn stream(&mut self, text: &str) -> anyhow::Result<()> {
        console::print_verbatim(text)
    }

    fn omissions(&mut self, graph: &Graph<'_>, omitted: &[(ObjectIx, Omission)]) {
        console::log(&report::plan::omissions(graph, omitted));
    }

    fn stream_preview(&mut self, old: &str, new: &str) -> anyhow::Result<()> {
        console::print_verbatim(&diff::stream(old, new))
    }

    fn preview(&mut self, transaction: &Transaction) -> anyhow::Result<()> {
        console::print_verbatim(&diff::files(&transaction.differences()?))
    }

    fn summary(
        &self,
        analysis: &Analysis<'_>,
        counts: (usize, usize),
        base: Option<&str>,
    ) -> String {
        report::base_line(base) + &report::summary(analysis, counts)
    }

    fn written(
        &mut self,
        title: Option<&str>,
        summary: &str,
        hint: Option<&str>,
    ) -> anyhow::Result<()> {
        let title = title.map(|title| format!("{}:\n", printable(title))).unwrap_or_default();
        let hint = hint.map(|hint| format!("{}\n", printable(hint))).unwrap_or_default();
        console::print((title + summary + &hint).as_bytes())
    }
}
