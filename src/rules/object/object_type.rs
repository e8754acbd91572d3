//! What has no apiVersion or no kind is no object to any tool. Left out of a stream, it would be
//! pruned.

use crate::finding::{Findings, Place, RuleId};
use crate::graph::Role;
use crate::krm::TypeFault;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.with_role(Role::Incomplete) {
        let Some(fault) = TypeFault::of(object) else { continue };
        // `constraint-api-version` knows what to write there.
        if cx.graph.is_constraint_without_api_version(ix)
            && !cx.graph.ignores(ix, RuleId::ConstraintApiVersion)
        {
            continue;
        }
        let place: Place = match &fault {
            TypeFault::Misspelt { field, .. } => (ix, field.clone()).into(),
            _ => ix.into(),
        };
        if cx.graph.loses_an_object(ix) {
            out.error(place, fault.to_string(), fault.help());
        } else {
            out.warning(place, fault.to_string(), fault.help());
        }
    }
}
