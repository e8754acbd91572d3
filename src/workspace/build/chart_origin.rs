//! Finds the file that a value in Helm's output came from: the template if the line stands there as
//! it is, and else the last values file that holds it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::File;
use crate::krm::{Origin, Provenance, Source, Spot, helm};
use crate::yaml::{self, Node, Trail};

#[derive(Debug)]
pub struct ChartOrigin {
    template: File,
    values: Arc<[File]>,
}

impl ChartOrigin {
    pub fn new(chart: &Path, built: &Source, values: Arc<[File]>) -> Self {
        let file = helm::file_of(built)
            .map(|path| chart.join(path.as_str()))
            .filter(|file| file.is_file());
        Self { template: File::read(&file.unwrap_or_else(|| chart.join(helm::CHART_FILE))), values }
    }

    fn in_template(&self, built: &str, range: Range<usize>) -> Option<Range<usize>> {
        let start = built[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let line = built[start..].lines().next()?;
        let column = range.start.checked_sub(start + line.len() - line.trim_start().len())?;
        let text = self.template.text();
        let is_whole = |at: usize| {
            let (before, after) = (&text[..at], &text[at + line.trim().len()..]);
            before.rsplit('\n').next().is_some_and(|rest| rest.trim().is_empty())
                && after.lines().next().is_none_or(|rest| rest.trim().is_empty())
        };
        let mut found =
            text.match_indices(line.trim()).map(|(at, _)| at).filter(|&at| is_whole(at));
        let at = found.next().filter(|_| found.next().is_none())?;
        let end = (column + range.len()).min(line.trim().len());
        Some(at + column.min(end)..at + end)
    }

    /// By its key and its value, or by a value that stands only once.
    fn in_values(&self, spot: &Spot<'_>) -> Option<Origin<'_>> {
        let built = spot.object.node.find(spot.field)?;
        let is_same = |node: Node<'_>| match built.text() {
            Some(text) => node.text() == Some(text),
            None => node.to_json() == built.to_json(),
        };
        self.values.iter().rev().find_map(|file| {
            let (root, mut found) = (file.roots().next()?, Vec::new());
            collect(root, &Trail::Start(&[]), &is_same, &mut found);
            let keyed = found.iter().find(|path| path.last_key() == spot.field.last_key());
            let field = keyed.or(found.first().filter(|_| found.len() == 1))?;
            Some(file.at(Some(Spot { field, within: spot.within.clone(), ..*spot }.range_in(root))))
        })
    }
}

fn collect(
    node: Node<'_>,
    at: &Trail<'_>,
    is_wanted: &dyn Fn(Node<'_>) -> bool,
    found: &mut Vec<yaml::Path>,
) {
    if is_wanted(node) {
        found.push(at.to_path());
    }
    for (index, item) in node.items().enumerate() {
        collect(item, &at.index(index), is_wanted, found);
    }
    for (key, value) in node.entries() {
        collect(value, &at.key(key.text().unwrap_or_default()), is_wanted, found);
    }
}

impl Provenance for ChartOrigin {
    fn trace(&self, spot: &Spot<'_>, built: &str) -> Origin<'_> {
        match self.in_template(built, spot.range_in(spot.object.node)) {
            Some(range) => self.template.at(Some(range)),
            None if spot.field.last_key() == Some("kind") => self.template.at(None),
            None => self.in_values(spot).unwrap_or_else(|| self.template.at(None)),
        }
    }
}
