//! A package with its configuration, and what the rules make of it.

use crate::applier::Applier;
use crate::config::Config;
use crate::deploy::Plan;
use crate::krm::{Input, InputError, Package, RelPath};
use crate::rules::{self, Context, Outcome};

pub struct Loaded<'i> {
    pub package: Package<'i>,
    pub config: Config,
}

pub struct Analysis<'a> {
    pub cx: Context<'a>,
    pub outcome: Outcome,
}

impl<'i> Loaded<'i> {
    /// `config_file` is where the configuration came from, if that is inside the package.
    pub(super) fn new(
        input: &'i Input,
        config: Config,
        config_file: Option<RelPath>,
    ) -> Result<Self, InputError> {
        let mut package = Package::read(input)?;
        package.config_file = config_file;
        Ok(Self { package, config })
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(&self.package, &self.config)
    }

    pub fn analyse(&self) -> Analysis<'_> {
        let cx = self.context();
        Analysis { outcome: rules::run(&cx), cx }
    }

    /// Hands the deploy plan to `read`. `with` is the applier to deploy with, if the user chose one.
    pub fn plan<T>(&self, with: Option<&'static Applier>, read: impl FnOnce(&Plan<'_>) -> T) -> T {
        let cx = self.context();
        read(&Plan::new(&cx.graph, &cx.layout, with))
    }
}
