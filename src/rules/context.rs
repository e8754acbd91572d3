//! All that is known of a package before any rule runs.

use crate::admission::Rewrites;
use crate::config::Config;
use crate::graph::Graph;
use crate::krm::Package;
use crate::layout::Layout;

pub struct Context<'a> {
    pub package: &'a Package<'a>,
    pub config: &'a Config,
    pub graph: Graph<'a>,
    pub layout: Layout,
    pub rewrites: Rewrites<'a>,
}

impl<'a> Context<'a> {
    pub fn new(package: &'a Package<'a>, config: &'a Config) -> Self {
        let graph = Graph::new(package, config);
        let (layout, rewrites) = (Layout::new(&graph), Rewrites::plan(&graph));
        Self { package, config, graph, layout, rewrites }
    }
}
