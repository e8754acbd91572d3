//! Moves each deployed object into `pre/` or `post/`. `layout/` plans it.

use crate::finding::Findings;
use crate::layout::{Site, plan_split};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let (package, config) = (cx.package, cx.config);
    plan_split(&Site { package, config, graph: &cx.graph, layout: &cx.layout }, out);
}
