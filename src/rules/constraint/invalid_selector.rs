//! Gatekeeper denies a constraint with a malformed label selector. It accepts such a mutator, which
//! then fails on every object that it applies to.

use strum::VariantNames;

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::label_selector::{self, Operator, SelectorFault};
use crate::gatekeeper::labels::{KEY_RULE, VALUE_RULE};
use crate::rules::Context;
use crate::rules::wording::choose;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, policy) in
        cx.graph.of_class(Class::Constraint).chain(cx.graph.of_class(Class::Mutator))
    {
        for key in ["labelSelector", "namespaceSelector"] {
            let keys = ["spec", "match", key];
            let Some(node) = policy.node.dig(&keys) else { continue };
            for (field, problem) in label_selector::faults(node, &Path::of(&keys)) {
                let help = help(&problem);
                match cx.graph.class(ix) {
                    Some(Class::Mutator) => out.warning(
                        (ix, field),
                        format!("this mutator fails on every object: {problem}"),
                        help,
                    ),
                    _ => out.error(
                        (ix, field),
                        format!("Gatekeeper will deny this constraint: {problem}"),
                        help,
                    ),
                };
            }
        }
    }
}

fn help(fault: &SelectorFault) -> String {
    match fault {
        SelectorFault::Key(_) => KEY_RULE.into(),
        SelectorFault::Value(_) => VALUE_RULE.into(),
        SelectorFault::Operator(name) => choose(name, Operator::VARIANTS.iter().copied()),
        SelectorFault::NoValues(_) => "add `values`".into(),
        SelectorFault::HasValues(_) => "remove `values`, or use In or NotIn".into(),
    }
}
