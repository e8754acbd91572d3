//! Keeps one stage of the package, for tools whose output is a single stream.

use crate::finding::{Findings, Place, counted};
use crate::krm::{Change, Form};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let Some(stage) = cx.config.stage else { return };
    let others = cx
        .graph
        .deployed()
        .filter(|(ix, _)| cx.graph.stage(*ix) != stage && !cx.graph.ignores(*ix, out.rule));
    let others: Vec<_> = others.map(|(ix, _)| Change::Delete(ix)).collect();
    if others.is_empty() {
        return;
    }
    if cx.package.input.form == Form::Stream && cx.package.has_files() {
        let message = "stage would make kpt delete the files of the other stage";
        out.error(
            Place::Package,
            message,
            "leave stage unset: input with paths is split into pre/ and post/",
        );
    } else if let Some(kustomization) = cx.graph.kustomizations.iter().next() {
        let message = "stage would remove files that this kustomization lists";
        out.error(
            kustomization.object,
            message,
            "pipe `kustomize build` into `gatefold --stage`, or leave stage unset",
        );
    } else {
        out.fix(
            Place::Package,
            format!("leave out {} that {stage} does not hold", counted(others.len(), "object")),
            others,
        );
    }
}
