//! CEL as Kubernetes has it: a template's expressions, and the `x-kubernetes-validations` rules of
//! its schema.

mod advice;
mod check;
mod compare;
mod data;
pub mod evaluate;
mod expression;
mod issue;
mod library;
mod meter;
#[cfg(any(test, feature = "fuzzing"))]
pub mod oracle;
mod protobuf;
mod reads;
mod schema_model;
mod schema_rules;
mod syntax;
mod template;
mod types;
mod value;

pub use schema_rules::{RuleOutcome, SchemaRules};

use super::fault::CodeFault;
use super::reads::Compiled;
use crate::gatekeeper::code::Located;
use expression::Expression;
use template::{Host, ONLY_AT_API_SERVER, Template};

/// `source` is that of a template's `K8sNativeValidation` engine.
pub fn compile_cel(source: &Located<'_>) -> Compiled {
    Compiled::by(&source.field, || {
        let template = Template::compile(source, Host::ApiServer);
        let variables: Vec<_> = template.variables.iter().map(|variable| variable.0).collect();
        let mut faults: Vec<_> =
            template.expressions().flat_map(|each| advice::faults(each, &variables)).collect();
        let in_variables = template
            .written_variables()
            .iter()
            .filter_map(|variable| missed_by_gatekeeper(&variable.1, &["authorizer"]));
        faults.extend(in_variables);
        faults.extend(
            template
                .tests_and_messages()
                .filter_map(|each| missed_by_gatekeeper(each, &ONLY_AT_API_SERVER)),
        );
        let is_understood =
            template.expressions().all(|each| each.compiled.is_ok() || each.is_blank());
        Compiled { faults, reads: is_understood.then(|| reads::reads_of(&template)) }
    })
}

fn missed_by_gatekeeper(expression: &Expression<'_>, missed: &[&str]) -> Option<CodeFault> {
    let mut used = expression.compiled.as_ref().ok()?.uses.names.iter();
    let (name, at) = used.find_map(|(name, at)| {
        Some((missed.iter().find(|missed| name.starts_with(**missed))?, at))
    })?;
    let problem = format!(
        "only the API server has `{name}` here, so this expression fails on every request in Gatekeeper's webhook and audit"
    );
    let help = match *name {
        "params" => "the constraint's parameters are `variables.params`",
        _ => "scope its constraints to the enforcement point vap.k8s.io",
    };
    Some(CodeFault::ineffective(expression.spot(*at, name.len()), problem, help))
}
