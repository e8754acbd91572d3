//! A package after its changes: written in memory, read again and found to hold the same objects.

use super::{Analysis, Loaded};
use crate::config::Config;
use crate::finding::RuleId;
use crate::krm::write::{self, Census, Files};
use crate::krm::{Change, Form, Input, RelPath, Source};

pub struct Rendered {
    pub input: Input,
    /// How it differs from what was read. Empty for a stream.
    pub files: Files,
    config: Config,
    config_file: Option<RelPath>,
}

impl Analysis<'_> {
    pub fn render(&mut self) -> anyhow::Result<Rendered> {
        let changes = self.outcome.take_changes(|_| true);
        self.render_with(changes)
    }

    /// Keeps the objects of the stage that was not asked for, so that the plan can name them.
    pub fn render_for_planning(&mut self) -> anyhow::Result<Rendered> {
        let changes = self.outcome.take_changes(|rule| rule != RuleId::Stage);
        self.render_with(changes)
    }

    fn render_with(&self, changes: Vec<Change>) -> anyhow::Result<Rendered> {
        let package = self.cx.package;
        let census = Census::after(package, &changes)?;
        let (input, files) = match (package.input.form, package.input.sources.first()) {
            (Form::Stream, Some(source)) => {
                let text = write::stream(package, changes, None)?;
                let source = Source::parse(source.label.clone(), None, text.into_bytes());
                (source.map(|source| Input::new(Form::Stream, vec![source])), Files::default())
            }
            _ => {
                let files = write::files(package, changes)?;
                (files.applied_to(package.input), files)
            }
        };
        let input = census.confirm(input)?;
        let (config, config_file) = (self.cx.config.clone(), package.config_file.clone());
        Ok(Rendered { input, files, config, config_file })
    }
}

impl Rendered {
    pub fn load(&self) -> anyhow::Result<Loaded<'_>> {
        Ok(Loaded::new(&self.input, self.config.clone(), self.config_file.clone())?)
    }
}
