//! `pre` is applied first, so nothing in it may need anything in `post`.

use crate::applier::Pruning;
use crate::config::Stage;
use crate::finding::Findings;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let graph = &cx.graph;
    if !cx.layout.is_split && cx.config.stage.is_none() {
        return;
    }
    for (ix, object) in graph.deployed() {
        if let Some(template) =
            graph.template_of(ix).filter(|&template| graph.stage(template) == graph.stage(ix))
        {
            let message = format!(
                "this constraint is in {} with its template, so a first deploy will fail",
                graph.stage(ix)
            );
            out.warning(
                ix,
                message,
                "remove the gatefold/stage annotation that puts them together",
            )
            .related = Some(template);
        }
        if cx.layout.is_per_stage
            && cx.config.applier().pruning == Pruning::ByInventory
            && cx.layout.moves.contains_key(&ix)
            && let Some(old) = graph.stages.holding(object)
        {
            let message =
                format!("this object leaves {old}, whose inventory will prune it if it is live");
            let help = "first deploy it where it is, with cli-utils.sigs.k8s.io/on-remove: keep";
            out.warning(ix, message, help);
        }
        if graph.stage(ix) != Stage::Pre {
            continue;
        }
        for need in graph.all_needs(ix).filter(|&need| graph.stage(need) == Stage::Post) {
            let message =
                format!("this object is in pre, but needs {}, which is in post", graph.id(need));
            let help =
                "remove that dependency, or move one of the two with the gatefold/stage annotation";
            out.error(ix, message, help).related = Some(need);
        }
    }
}
