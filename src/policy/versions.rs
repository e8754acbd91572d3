//! What Gatekeeper's version means for the policy of a package.

use indexmap::IndexMap;

use crate::gatekeeper::admission_policy::{AdmissionPolicy, Binding};
use crate::gatekeeper::misfit::{self, Misfit};
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::{Class, Exemptions};
use crate::graph::Graph;
use crate::krm::ObjectIx;

pub fn misfits(
    graph: &Graph<'_>,
    versions: Versions,
    exemptions: &Exemptions<'_>,
) -> Vec<(ObjectIx, Misfit)> {
    let mut found = Vec::new();
    for (ix, object) in graph.of_class(Class::Template).chain(graph.of_class(Class::Mutator)) {
        found.extend(misfit::of(object, versions, exemptions).into_iter().map(|it| (ix, it)));
    }
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for (ix, constraint) in graph.of_class(Class::Constraint) {
        let template = graph.template_of(ix).map(|template| &graph.package[template]);
        if let Some(template) = template.filter(|it| AdmissionPolicy::of(it.node).is_some()) {
            by_name.entry(constraint.name).or_default().push((ix, [constraint, template]));
        }
    }
    for namesakes in by_name.values() {
        for &(ix, own) in namesakes {
            let mut others = namesakes.iter().filter(|(_, other)| other[0].kind() != own[0].kind());
            let shared = others.find_map(|&(_, other)| misfit::of_namesake([own, other], versions));
            found.extend(shared.map(|it| (ix, it)));
        }
    }
    found
}

/// `None` also if its template is not in the package.
pub fn binding_of(graph: &Graph<'_>, constraint: ObjectIx) -> Option<Binding> {
    Binding::of(graph.package[constraint].node, graph.package[graph.template_of(constraint)?].node)
}
