//! Holds each of Gatekeeper's objects to its schema, and each template's schema to Kubernetes' rules.

use foldhash::HashMap;

use crate::gatekeeper::code::{Engine, Target};
use crate::gatekeeper::{self, Class, Template, schemas};
use crate::graph::Graph;
use crate::krm::{GroupKind, Object, ObjectIx};
use crate::schema::{self, Dialect, Flaw, Problem, Schema, Violation};
use crate::yaml::{Node, Path, Trail};

/// Whose schema an object was held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// That of the newest Gatekeeper that gatefold knows.
    BuiltIn,
    Crd(ObjectIx),
    /// A template's, for its constraints' parameters.
    Template(ObjectIx),
    /// What the controller reads in an engine's `source`.
    Source,
}

pub struct Breach<'a> {
    pub object: ObjectIx,
    pub standard: Standard,
    pub violation: Violation<'a>,
}

#[derive(Default)]
pub struct Conformance<'a> {
    pub breaches: Vec<Breach<'a>>,
    pub flaws: Vec<(ObjectIx, Flaw)>,
    /// Constraints with no `parameters`, and the names that their template requires there.
    pub omissions: Vec<(ObjectIx, Vec<&'a str>)>,
}

impl<'a> Conformance<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let mut found = Self::default();
        let mut wholes = HashMap::default();
        let mut constraints: HashMap<ObjectIx, Vec<ObjectIx>> = HashMap::default();
        for (ix, object) in graph.deployed() {
            let Some(class) = graph.class(ix).filter(|class| class.is_gatekeepers()) else {
                continue;
            };
            let key =
                (class != Class::Constraint).then_some((object.group_kind, object.api_version));
            if let Some((standard, schema)) =
                wholes.entry(key).or_insert_with(|| whole(graph, object))
            {
                found.hold(ix, *standard, object.node, schema, &Trail::Start(&[]));
            }
            if let Some(template) = graph.template_of(ix) {
                constraints.entry(template).or_default().push(ix);
            }
        }
        let sources = [Engine::Rego, Engine::Cel]
            .map(|engine| (engine, read(schemas::source(engine.into()))));
        for (ix, object) in graph.of_class(Class::Template) {
            let template = Template(object);
            found.sources(ix, object, &sources);
            if let Some(node) = template.schema().filter(|node| node.is_map()) {
                let flaws =
                    schema::flaws(node, template.dialect(), &Trail::Start(&Template::SCHEMA_FIELD));
                found.flaws.extend(flaws.into_iter().map(|flaw| (ix, flaw)));
            }
            if let Some((its_own, schema)) =
                constraints.get(&ix).and_then(|all| Some((all, template.parameters()?)))
            {
                its_own.iter().for_each(|&each| found.parameters(graph, each, ix, &schema));
            }
        }
        found
    }

    fn hold(
        &mut self,
        object: ObjectIx,
        standard: Standard,
        value: Node<'a>,
        schema: &Schema<'a>,
        at: &Trail<'_>,
    ) {
        let violations = schema::validate(value, schema, at).into_iter();
        self.breaches.extend(violations.map(|violation| Breach { object, standard, violation }));
    }

    fn sources(&mut self, ix: ObjectIx, template: &Object<'a>, schemas: &[(Engine, Schema<'a>)]) {
        let Some(target) = Target::of(template.node) else { return };
        for (engine, schema) in schemas {
            let is_replaced = || *engine == Engine::Rego && target.has_rego_field();
            let Some(source) = target.source(*engine).filter(|_| !is_replaced()) else { continue };
            for mut violation in schema::validate(source.node, schema, &Trail::Start(&[])) {
                violation.at = source.field.join(&violation.at);
                if !matches!(violation.problem, Problem::Null) {
                    self.breaches.push(Breach {
                        object: ix,
                        standard: Standard::Source,
                        violation,
                    });
                }
            }
        }
    }

    fn parameters(
        &mut self,
        graph: &Graph<'a>,
        ix: ObjectIx,
        template: ObjectIx,
        schema: &Schema<'a>,
    ) {
        const FIELD: [&str; 2] = ["spec", "parameters"];
        let standard = Standard::Template(template);
        match graph.package[ix].node.dig(&FIELD) {
            Some(value) if !value.is_null() => {
                return self.hold(ix, standard, value, schema, &Trail::Start(&FIELD));
            }
            _ if schema.default.is_some() => return,
            Some(value) if !schema.nullable => {
                let violation = Violation { at: Path::of(&FIELD), value, problem: Problem::Null };
                self.breaches.push(Breach { object: ix, standard, violation });
            }
            _ => {}
        }
        if !schema.required.is_empty() {
            self.omissions.push((ix, schema.required.clone()));
        }
    }
}

fn read(node: Option<Node<'_>>) -> Schema<'_> {
    node.map_or_else(Schema::anything, |node| Schema::read(node, Dialect::Structural))
}

/// The package's own CRD for one of Gatekeeper's kinds, and its served versions.
fn own_crd<'a>(graph: &Graph<'a>, kind: GroupKind<'_>) -> Option<(ObjectIx, Vec<Node<'a>>)> {
    let ix = graph.crd(kind)?;
    let versions = graph.package[ix].node.items_at(&["spec", "versions"]);
    let is_served =
        |version: &Node<'_>| version.get("served").and_then(Node::as_bool) == Some(true);
    Some((ix, versions.filter(is_served).collect::<Vec<_>>()))
        .filter(|(_, served)| !served.is_empty())
}

/// Empty for a kind that neither gatefold nor the package knows.
pub fn served_versions<'a>(graph: &Graph<'a>, kind: GroupKind<'_>) -> Vec<&'a str> {
    match own_crd(graph, kind) {
        Some((_, served)) => {
            served.iter().filter_map(|version| version.text_at(&["name"])).collect()
        }
        None if gatekeeper::RESOURCES.iter().any(|known| known.group_kind == kind) => {
            schemas::versions(kind.kind)
        }
        None => Vec::new(),
    }
}

/// The schema of a whole object.
fn whole<'a>(graph: &Graph<'a>, object: &Object<'a>) -> Option<(Standard, Schema<'a>)> {
    let own = || {
        let (crd, served) = own_crd(graph, object.group_kind)?;
        let version =
            served.into_iter().find(|each| each.text_at(&["name"]) == Some(object.version()))?;
        Some((
            Standard::Crd(crd),
            version.dig(&["schema", "openAPIV3Schema", "properties", "spec"])?,
        ))
    };
    let is_known = gatekeeper::RESOURCES.iter().any(|known| known.group_kind == object.group_kind);
    let (standard, spec) = match object.group() {
        gatekeeper::CONSTRAINTS => (Standard::BuiltIn, schemas::constraint_spec()?),
        _ if is_known => {
            own().or_else(|| Some((Standard::BuiltIn, schemas::spec(object.kind())?)))?
        }
        _ => return None,
    };
    let unread = ["apiVersion", "kind", "status"].map(|name| (name, Schema::anything()));
    let fields = [("spec", read(Some(spec))), ("metadata", read(schemas::metadata()))];
    Some((standard, Schema::of_fields(fields.into_iter().chain(unread))))
}
