//! CEL: a template's expressions, and the `x-kubernetes-validations` rules of its schema.

pub mod evaluate;
mod expression;
mod names;
mod schema_rules;
mod size;

pub use schema_rules::{RuleOutcome, compile_schema_rules, run_schema_rules};

use foldhash::HashMap;
use kube_cel::cel::IdedExpr;

use super::fault::Verdict;
use super::reads::{Address, Compiled, Reads, Root};
use crate::gatekeeper::code::Located;
use expression::Environment;

/// `source` is that of a template's `K8sNativeValidation` engine.
pub fn compile_cel(source: &Located<'_>) -> Compiled {
    Compiled::by(&source.field, || compile_with_trees(source).0)
}

/// Also gives the tree of each expression, by its text.
fn compile_with_trees(source: &Located<'_>) -> (Compiled, HashMap<String, IdedExpr>) {
    let at = |root| Some(Address::of(root));
    let mut environment = Environment {
        globals: vec![
            ("object", at(Root::Object)),
            ("oldObject", at(Root::Object)),
            ("request", at(Root::Review)),
            ("namespaceObject", None),
            ("params", None),
            ("authorizer", None),
            ("variables", None),
        ],
        variables: HashMap::from_iter([
            ("params", at(Root::Parameters)),
            ("anyObject", at(Root::Object)),
        ]),
        ..Environment::default()
    };
    for variable in source.items("variables") {
        let value = variable.get("expression").and_then(|text| environment.compile(&text));
        environment.variables.insert(variable.node.text_at(&["name"]).unwrap_or_default(), value);
    }
    for entry in source.items("matchCondition").chain(source.items("validations")) {
        for text in ["expression", "messageExpression"].into_iter().filter_map(|key| entry.get(key))
        {
            environment.compile(&text);
        }
    }
    let Environment { faults, reads, trees, .. } = environment;
    let is_understood = faults.iter().all(|fault| fault.verdict == Verdict::Ineffective);
    let reads = is_understood.then(|| Reads { all: reads, ..Reads::default() });
    (Compiled { faults, reads }, trees)
}
