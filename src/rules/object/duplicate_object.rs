//! Of two objects with one identity, the one applied last silently wins.

use crate::finding::Findings;
use crate::krm::ObjectIx;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let place = |ix: ObjectIx| match &cx.package[ix].file {
        Some(file) => format!("in {file}"),
        None => format!(
            "on line {}",
            cx.package.source_of(ix).position(cx.package[ix].node.range().start).line
        ),
    };
    for (ix, _) in cx.graph.deployed() {
        let Some(first) = cx.graph.find(cx.graph.id(ix)).filter(|&first| first != ix) else {
            continue;
        };
        let message = format!("this object is defined twice: {} and {}", place(first), place(ix));
        let help = match cx.graph.kustomizations.iter().next() {
            Some(_) => {
                "rename or remove one of the two; if they belong to different overlays, pipe each one's `kustomize build` into gatefold"
            }
            None => "rename or remove one of the two",
        };
        out.error(ix, message, help).related = Some(first);
    }
}
