//! An expansion template needs a source and a result, and must not lead back to itself.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use crate::finding::{Findings, listing};
use crate::gatekeeper::{Class, Gvk};
use crate::krm::ObjectIx;
use crate::krm::config_sync::is_for_every_cluster;
use crate::rules::Context;
use crate::yaml::{Node, Path};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Vertex<'a> {
    Template(ObjectIx),
    Kind(Gvk<'a>),
}

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut refuse = |ix, key, problem: &str, help| {
        let message = format!("Gatekeeper will refuse this expansion template: {problem}");
        out.error((ix, Path::of(&["spec", key])), message, help);
    };
    let mut graph = DiGraphMap::<Vertex<'_>, (), foldhash::fast::FixedState>::default();
    for (ix, template) in cx
        .graph
        .of_class(Class::Expansion)
        .filter(|(_, object)| object.kind() == "ExpansionTemplate")
    {
        let is_set = |value: &Node<'_>| {
            !value.is_empty()
                && (!value.is_map() || value.entries().iter().any(|part| !part.1.is_empty()))
        };
        let field = |key| template.node.dig(&["spec", key]).filter(is_set);
        for (key, help) in [
            ("applyTo", "list the groups, versions and kinds to expand"),
            (
                "templateSource",
                "name the field that holds the generated object, such as spec.template",
            ),
            ("generatedGVK", "give the group, version and kind of the generated object"),
        ] {
            if field(key).is_none() {
                refuse(ix, key, &format!("it has no {key}"), help);
            }
        }
        let Some(generated) = field("generatedGVK").filter(|_| is_for_every_cluster(template))
        else {
            continue;
        };
        graph.add_edge(Vertex::Template(ix), Vertex::Kind(Gvk::read(generated)), ());
        for applied in Gvk::applied_by(template.node) {
            graph.add_edge(Vertex::Kind(applied), Vertex::Template(ix), ());
        }
    }
    for mut cycle in kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
        cycle.sort_unstable();
        let templates = cycle.iter().filter_map(|vertex| match vertex {
            Vertex::Template(ix) => Some(*ix),
            Vertex::Kind(_) => None,
        });
        let problem = match &templates.collect::<Vec<_>>()[..] {
            &[only] => (only, "it applies to the kind that it generates".to_owned()),
            [first, others @ ..] => {
                let names = listing(others.iter().map(|&other| cx.package[other].name), "and");
                (*first, format!("it forms a cycle with {names}"))
            }
            [] => continue,
        };
        refuse(
            problem.0,
            "generatedGVK",
            &problem.1,
            "no generated kind may lead back to the kind that it came from",
        );
    }
}
