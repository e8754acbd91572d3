//! The `x-kubernetes-validations` rules that a template may put on its parameters.

use kube_cel::{ErrorKind, Validator};
use serde_json::Value;

use super::expression::Environment;
use crate::engine::fault::Fault;
use crate::gatekeeper::code::Located;

/// `None` if the schema has no rules.
pub fn compile_schema_rules(schema: &Located<'_>) -> Option<Vec<Fault>> {
    let mut rules = Vec::new();
    collect(schema, &mut rules);
    let mut environment =
        Environment { globals: vec![("self", None), ("oldSelf", None)], ..Environment::default() };
    rules.iter().for_each(|rule| drop(environment.compile(rule)));
    (!rules.is_empty()).then_some(environment.faults)
}

fn collect<'a>(schema: &Located<'a>, rules: &mut Vec<Located<'a>>) {
    for rule in schema.items("x-kubernetes-validations") {
        rules.extend(["rule", "messageExpression"].into_iter().filter_map(|key| rule.get(key)));
    }
    for inner in ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key)) {
        collect(&inner, rules);
    }
    let Some(properties) = schema.get("properties") else { return };
    for (name, node) in properties.node.entries() {
        let field = properties.field.key(name.text().unwrap_or_default().to_owned());
        collect(&Located { field, node }, rules);
    }
}

/// A rule that a value does not pass.
pub struct RuleOutcome {
    /// Below the value, as in `limits[0].max`.
    pub field: String,
    pub message: String,
    /// Otherwise the rule could not be evaluated.
    pub is_broken: bool,
}

/// `value` already has its defaults.
pub fn run_schema_rules(schema: &Value, value: &Value) -> Vec<RuleOutcome> {
    let errors = Validator::new().validate(schema, value, None).err();
    let outcomes =
        errors.into_iter().flat_map(|errors| errors.into_vec()).map(|error| RuleOutcome {
            is_broken: error.kind == ErrorKind::ValidationFailure,
            field: error.field_path,
            message: error.message,
        });
    outcomes.collect()
}
