//! Several packages as one policy.

use indexmap::{IndexMap, IndexSet};

use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::{self, Class, Exemptions};
use crate::graph::Graph;
use crate::krm::{Object, ObjectId, Source};
use crate::policy::Install;
use crate::yaml::Node;

#[derive(Default)]
pub struct Packages<'a> {
    /// What they deploy, each object once and with its file.
    pub objects: Vec<(&'a Object<'a>, &'a Source)>,
    /// The policy that they define in more than one way.
    pub repeated: IndexSet<ObjectId<'a>>,
    pub exemptions: Exemptions<'a>,
    pub versions: Versions,
}

impl<'a> Packages<'a> {
    pub fn new(packages: &[Graph<'a>]) -> Self {
        let (mut own, mut found) = (IndexMap::new(), Self::default());
        let spec = |of: &Object<'_>| of.node.get("spec").map(Node::to_json);
        for graph in packages {
            for (ix, object) in graph.deployed() {
                let id = gatekeeper::identity(object);
                let first = own.insert(id, (object, graph.package.source_of(ix)));
                let differs = first.is_some_and(|(first, _)| spec(first) != spec(object));
                found
                    .repeated
                    .extend((differs && Class::of(object).is_gatekeepers()).then_some(id));
            }
            let install = Install::new(graph);
            found.versions = found.versions.or(install.versions);
            let (all, exemptions) = (&mut found.exemptions, install.exemptions());
            all.config = all.config.take().or(exemptions.config);
            all.own_namespace = all.own_namespace.or(exemptions.own_namespace);
            all.webhooks.extend(exemptions.webhooks);
            if let Some(mutating) = exemptions.mutating {
                all.mutating.get_or_insert_default().extend(mutating);
            }
        }
        Self { objects: own.into_values().collect(), ..found }
    }

    pub fn has_constraints(&self) -> bool {
        self.objects.iter().any(|(object, _)| Class::of(object) == Class::Constraint)
    }
}
