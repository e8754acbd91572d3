//! Every template's code, compiled once, and its schema's CEL rules run on each constraint.

use indexmap::IndexMap;

use crate::engine::{self, CodeFault, Compiled, Reads, RuleOutcome, SchemaRules};
use crate::gatekeeper::code::{Engine, Located, Target};
use crate::gatekeeper::{Class, Template};
use crate::graph::Graph;
use crate::krm::ObjectIx;
use crate::schema::{self, placeholder};
use crate::yaml::Path;

pub struct TemplateCode {
    pub rego: Option<Compiled>,
    pub cel: Option<Compiled>,
    /// Those of its schema's `x-kubernetes-validations`.
    pub schema_faults: Vec<CodeFault>,
}

impl TemplateCode {
    /// What the code that runs reads. Given both, Gatekeeper runs only the CEL.
    pub fn reads(&self) -> Option<&Reads> {
        self.cel.as_ref().or(self.rego.as_ref())?.reads.as_ref()
    }

    pub fn faults(&self) -> impl Iterator<Item = &CodeFault> {
        self.rego.iter().chain(&self.cel).flat_map(|code| &code.faults).chain(&self.schema_faults)
    }
}

#[derive(Default)]
pub struct Code {
    pub templates: IndexMap<ObjectIx, TemplateCode>,
    /// The constraints of each template that has any.
    pub users: IndexMap<ObjectIx, Vec<ObjectIx>>,
    /// The schema rules that each constraint does not pass.
    pub outcomes: Vec<(ObjectIx, RuleOutcome)>,
}

impl Code {
    pub fn new(graph: &Graph<'_>) -> Self {
        let (mut code, mut with_rules) = (Self::default(), IndexMap::new());
        for (ix, object) in graph.of_class(Class::Template) {
            let (template, target) = (Template(object), Target::of(object.node));
            let schema = template
                .schema()
                .map(|node| Located { field: Path::of(&Template::SCHEMA_FIELD), node });
            let (rules, schema_faults) =
                schema.as_ref().map(SchemaRules::compile).unwrap_or_default();
            with_rules.extend(rules.zip(template.parameters()).map(|both| (ix, both)));
            let rego = target.as_ref().and_then(Target::rego);
            let rego = rego
                .filter(|rego| rego.modules.iter().all(|module| module.node.as_str().is_some()));
            let cel = target.and_then(|target| target.source(Engine::Cel));
            let compiled = TemplateCode {
                rego: rego.as_ref().map(engine::compile_rego),
                cel: cel.as_ref().map(engine::compile_cel),
                schema_faults,
            };
            code.templates.insert(ix, compiled);
        }
        for (ix, constraint) in graph.of_class(Class::Constraint) {
            if let Some(template) = graph.template_of(ix) {
                code.users.entry(template).or_default().push(ix);
            }
            let rules = graph.template_of(ix).and_then(|template| with_rules.get(&template));
            let value =
                constraint.node.dig(&["spec", "parameters"]).filter(|value| !value.is_null());
            let Some(((rules, schema), value)) = rules.zip(value) else { continue };
            let mut outcomes = rules.run(&schema::stored(value, Some(schema)));
            if placeholder::is_in(value) {
                outcomes.iter_mut().for_each(|outcome| outcome.is_broken = false);
            }
            code.outcomes.extend(outcomes.into_iter().map(|outcome| (ix, outcome)));
        }
        code
    }

    /// What the code of a constraint's template reads.
    pub fn reads_for(&self, graph: &Graph<'_>, constraint: ObjectIx) -> Option<&Reads> {
        self.templates.get(&graph.template_of(constraint)?)?.reads()
    }
}
