//! The `x-kubernetes-validations` rules that a template may put on its parameters.

use kube_cel::{ErrorKind, Validator};
use serde_json::Value;

use super::expression::Environment;
use crate::engine::contain::contained;
use crate::engine::fault::{CodeFault, Spot};
use crate::engine::reads::Compiled;
use crate::gatekeeper::code::Located;
use crate::schema::{placeholder, stored};

/// `None` if the schema has no rules.
pub fn compile_schema_rules(schema: &Located<'_>) -> Option<Vec<CodeFault>> {
    let mut parts = Parts::default();
    parts.collect(schema, true);
    if parts.rules.is_empty() {
        return None;
    }
    let Compiled { mut faults, .. } = Compiled::by(&schema.field, || {
        let globals = vec![("self", None), ("oldSelf", None)];
        let mut environment = Environment { globals, ..Environment::default() };
        parts.rules.iter().for_each(|rule| drop(environment.compile(rule)));
        Compiled { faults: environment.faults, reads: None }
    });
    if faults.is_empty() {
        faults.extend(parts.defaulted.iter().filter_map(broken_default));
    }
    Some(faults)
}

#[derive(Default)]
struct Parts<'a> {
    rules: Vec<Located<'a>>,
    /// The schemas whose default must pass a rule.
    defaulted: Vec<Located<'a>>,
}

impl<'a> Parts<'a> {
    fn collect(&mut self, schema: &Located<'a>, checks_defaults: bool) {
        let before = self.rules.len();
        for rule in schema.items("x-kubernetes-validations") {
            self.rules
                .extend(["rule", "messageExpression"].into_iter().filter_map(|key| rule.get(key)));
        }
        schema.get("items").iter().for_each(|each| self.collect(each, checks_defaults));
        schema.get("additionalProperties").iter().for_each(|rest| self.collect(rest, false));
        if let Some(properties) = schema.get("properties") {
            for (name, node) in properties.node.entries() {
                let field = properties.field.key(name.text().unwrap_or_default().to_owned());
                self.collect(&Located { field, node }, checks_defaults);
            }
        }
        if checks_defaults && self.rules.len() > before && schema.node.get("default").is_some() {
            self.defaulted.push(schema.clone());
        }
    }
}

fn broken_default(schema: &Located<'_>) -> Option<CodeFault> {
    let default = schema.get("default").filter(|default| !placeholder::is_in(default.node))?;
    let outcomes = run_schema_rules(&schema.node.to_json(), &stored(default.node, None));
    let broken = outcomes.into_iter().find(|outcome| outcome.is_broken)?;
    let at = Spot { range: 0..default.text().len(), field: default.field };
    let problem = format!("this default breaks a rule of its schema: {}", broken.message);
    Some(CodeFault::refused(at, problem, "give a default that the schema itself accepts"))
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
    let errors = match contained(|| Validator::new().validate(schema, value, None).err()) {
        Ok(errors) => errors,
        Err(failure) => {
            let (field, message) = (String::new(), failure.to_string());
            return vec![RuleOutcome { field, message, is_broken: false }];
        }
    };
    let outcomes =
        errors.into_iter().flat_map(|errors| errors.into_vec()).map(|error| RuleOutcome {
            is_broken: error.kind == ErrorKind::ValidationFailure,
            field: error.field_path,
            message: error.message,
        });
    outcomes.collect()
}
