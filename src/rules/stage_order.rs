//! `pre` is applied first, so nothing in it may need anything in `post`.

use foldhash::HashMap;

use super::Context;
use crate::config::Stage;
use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::builtin::Resource;
use crate::krm::{GroupKind, ObjectId};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let graph = &cx.graph;
    if !cx.layout.is_split && cx.config.stage.is_none() {
        return;
    }
    let crds = graph
        .of_class(Class::Crd)
        .filter_map(|(ix, crd)| Some((Resource::defined_by(crd)?.group_kind, ix)));
    let crds: HashMap<_, _> =
        crds.filter(|(kind, _)| graph.template(kind.kind).is_none()).collect();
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
        if graph.stage(ix) == Stage::Post {
            continue;
        }
        let namespace = graph.id(ix).namespace.map(|name| ObjectId {
            group_kind: GroupKind::NAMESPACE,
            namespace: None,
            name,
        });
        let implicit = namespace
            .and_then(|id| graph.find(id))
            .into_iter()
            .chain(crds.get(&object.group_kind).copied());
        for need in graph
            .needs(ix)
            .iter()
            .copied()
            .chain(implicit)
            .filter(|&need| graph.stage(need) == Stage::Post)
        {
            let message =
                format!("this object is in pre, but needs {}, which is in post", graph.id(need));
            let help =
                "remove that dependency, or move one of the two with the gatefold/stage annotation";
            out.error(ix, message, help).related = Some(need);
        }
    }
}
