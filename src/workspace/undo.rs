//! Notes in a package that is split in place what `join` needs to give back every byte.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Analysis, Loaded, Rendered};
use crate::config::Stages;
use crate::finding::RuleId;
use crate::graph;
use crate::krm::{Change, Form, Input, Package, RelPath, write};
use crate::layout::join::Purpose;
use crate::layout::{LinePatch, Record};

impl Analysis<'_> {
    /// Renders a folder whose files are then replaced, and notes in it how to get them back.
    pub fn render_in_place(&mut self) -> anyhow::Result<Rendered> {
        let splits =
            self.outcome.findings.iter().any(|found| found.is_fix && found.rule == RuleId::Split);
        let mut rendered = self.render()?;
        let (package, input) = (self.cx.package, self.cx.package.input);
        if !splits || input.form != Form::Folder || input.is_output {
            return Ok(rendered);
        }
        let Some(mut record) = Record::read(&rendered.load()?.package) else { return Ok(rendered) };
        let (mut before, mut homes) = (None, BTreeMap::new());
        if graph::is_split(package, &RelPath::default()) {
            let joined = Loaded::new(input, self.cx.config.clone(), package.config_file.clone())?
                .join(Purpose::ForGood)?;
            if joined.has_failed() {
                return Ok(rendered);
            }
            (before, homes) = (Some(joined.files.applied_to(input)?), joined.homes);
        }
        record.homes = unusual_homes(&rendered, self.cx.graph.stages, input, &homes);
        record.patches.clear();
        rendered.keep(&record, input)?;
        let joined = rendered.load()?.join(Purpose::ForGood)?;
        if !joined.has_failed() {
            record.patches = patches(
                &joined.files.applied_to(&rendered.input)?,
                before.as_ref().unwrap_or(input),
            )?;
            rendered.keep(&record, input)?;
        }
        Ok(rendered)
    }
}

/// `homes` has those of the files of `input` that were in a stage already.
fn unusual_homes(
    rendered: &Rendered,
    stages: Stages,
    input: &Input,
    homes: &BTreeMap<RelPath, RelPath>,
) -> BTreeMap<RelPath, RelPath> {
    let sources = rendered.input.sources.iter().filter_map(|source| source.path.as_ref());
    let carried: HashMap<_, _> =
        rendered.files.carried.iter().map(|(from, to)| (to, from)).collect();
    let unusual = sources
        .chain(&rendered.input.other_files)
        .chain(&rendered.input.links)
        .filter_map(|path| {
            let origin = match rendered.files.written.get(path) {
                Some(file) => input.sources[file.origin?].path.as_ref()?,
                None => carried.get(path).copied().unwrap_or(path),
            };
            let home = homes.get(origin).unwrap_or(origin);
            (*home != stages.of_path(path).1).then(|| (path.clone(), home.clone()))
        });
    unusual.collect()
}

/// Only of files with one object: for another order of several, a patch would hold whole objects.
fn patches(joined: &Input, original: &Input) -> anyhow::Result<BTreeMap<RelPath, LinePatch>> {
    let package = Package::read(original)?;
    let patches = original.sources.iter().filter_map(|source| {
        let path = source.path.as_ref().filter(|path| package.objects_in(path).len() <= 1)?;
        let text = joined.text_at(path).filter(|text| *text != source.tree.text())?;
        Some((path.clone(), LinePatch::between(text, source.tree.text())))
    });
    Ok(patches.collect())
}

impl Rendered {
    /// `input` is what it was rendered from.
    fn keep(&mut self, record: &Record, input: &Input) -> anyhow::Result<()> {
        let package = Package::read(&self.input)?;
        let Some(holder) =
            Record::holder(&package).filter(|_| Record::read(&package).as_ref() != Some(record))
        else {
            return Ok(());
        };
        let edited = write::files(&package, vec![Change::Edit(holder, record.edit())])?;
        let output = edited.applied_to(&self.input)?;
        edited
            .written
            .into_iter()
            .for_each(|(path, file)| self.files.put(input, path.clone(), file.text, &path));
        self.input = output;
        Ok(())
    }
}
