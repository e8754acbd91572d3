//! Policy that the Gatekeeper at hand refuses, or takes for something else, where another version would not.

use crate::finding::Findings;
use crate::policy::misfits;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    // The preflight says it, with what the cluster shows.
    if cx.config.learns_the_version {
        return;
    }
    for (ix, misfit) in misfits(&cx.graph, cx.install().versions, cx.exemptions()) {
        match misfit.is_error {
            true => out.error((ix, misfit.field), misfit.problem, misfit.help),
            false => out.warning((ix, misfit.field), misfit.problem, misfit.help),
        };
    }
}
