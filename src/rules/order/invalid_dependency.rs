//! One malformed or dangling depends-on entry stops a whole `kpt live apply`.

use crate::applier::Ordering;
use crate::finding::Findings;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::krm::depends_on;
use crate::rules::Context;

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
            match depends_on::parse(entry) {
                None => drop(out.error(
                    place(),
                    format!("the depends-on entry {entry:?} is malformed"),
                    GRAMMAR,
                )),
                Some(target) if cx.graph.find(target).is_some() => {}
                Some(target) if cx.graph.is_edge_to_absent_template(ix, target) => {}
                Some(_) => {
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
