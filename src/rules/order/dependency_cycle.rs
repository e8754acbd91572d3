//! Objects that wait for each other can never be applied.

use crate::finding::Findings;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for cycle in cx.graph.cycles() {
        let path: Vec<_> = cycle.iter().map(|&ix| cx.graph.id(ix).to_string()).collect();
        let declares_edge = |ix: &&_| cx.package[**ix].annotation(DEPENDS_ON).is_some();
        let Some(&blamed) = cycle.iter().find(declares_edge) else { continue };
        let help =
            "remove one of these depends-on entries; a constraint always waits for its template";
        out.error(
            (blamed, annotations::path(DEPENDS_ON)),
            format!("dependency cycle: {}", path.join(" -> ")),
            help,
        );
    }
}
