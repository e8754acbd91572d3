//! A check of no object passes, so it says that it was of none.

use crate::finding::{Findings, Place};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if cx.graph.deployed().next().is_none() && cx.package.input.unbuilt.is_empty() {
        let help = "check the path, and what is ignored or excluded";
        out.warning(
            Place::Package,
            "there is no object to deploy here, so nothing was checked",
            help,
        );
    }
}
