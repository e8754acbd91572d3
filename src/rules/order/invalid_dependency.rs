//! One malformed or dangling depends-on entry stops a whole `kpt live apply`.

use crate::applier::Ordering;
use crate::finding::Findings;
use crate::graph::Graph;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::krm::{ObjectIx, depends_on};
use crate::rules::Context;
use crate::schema::placeholder;

const GRAMMAR: &str = "write group/Kind/name or group/namespaces/namespace/Kind/name, \
                       separated by commas; the core group is empty, as in /Namespace/team";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let Some(annotation) = object.annotation_node(DEPENDS_ON) else { continue };
        let place = || (ix, annotations::path(DEPENDS_ON));
        if annotation.text().is_none() {
            out.error(place(), "depends-on must be one string", GRAMMAR);
        }
        for entry in cx.graph.declared_entries(ix) {
            match fault(&cx.graph, ix, entry) {
                None | Some(EntryFault::Unfilled) => {}
                Some(EntryFault::Malformed) => drop(out.error(
                    place(),
                    format!("the depends-on entry {entry:?} is malformed"),
                    GRAMMAR,
                )),
                Some(EntryFault::Dangling) => {
                    let message = format!(
                        "{} -> {entry}: the package deploys no such object",
                        cx.graph.id(ix)
                    );
                    let help = "add that object, or correct or remove the depends-on entry";
                    match cx.config.applier().ordering {
                        Ordering::DependsOn => out.error(place(), message, help),
                        // The others never read it.
                        _ => out.warning(place(), message, help),
                    };
                }
            }
        }
    }
}

#[derive(PartialEq)]
pub enum EntryFault {
    Malformed,
    Dangling,
    /// It holds a placeholder with no default, so its target cannot be known.
    Unfilled,
}

/// Why an entry of the object `ix` leads nowhere.
pub fn fault(graph: &Graph<'_>, ix: ObjectIx, entry: &str) -> Option<EntryFault> {
    let is_dropped = |target| graph.is_edge_to_absent_template(ix, target);
    if graph.target_of(entry).is_some() || depends_on::parse(entry).is_some_and(is_dropped) {
        return None;
    }
    Some(match placeholder::fill(entry) {
        None => EntryFault::Unfilled,
        Some(filled) if depends_on::parse(&filled).is_none() => EntryFault::Malformed,
        Some(_) => EntryFault::Dangling,
    })
}
