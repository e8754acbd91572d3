//! A mutator that Gatekeeper refuses, or that has nothing to do.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::mutator::MutatorKind;
use crate::gatekeeper::mutator_faults::{Fault, LIST_THE_VALUES, faults};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.of_class(Class::Mutator) {
        for Fault { field, within, problem, help } in faults(object) {
            let message = format!("Gatekeeper will refuse this mutator: {problem}");
            out.error((ix, field), message, help).within = within;
        }
        let values = object.node.dig(&["spec", "parameters", "values", "fromList"]);
        if object.kind().parse() == Ok(MutatorKind::ModifySet)
            && values.is_none_or(|it| it.is_null())
        {
            let place = (ix, Path::of(&["spec", "parameters", "values"]));
            out.warning(place, "this mutator has no values to merge or prune", LIST_THE_VALUES);
        }
    }
}
