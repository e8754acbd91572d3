//! `lint`: the faults of all that deploys together in a repository.

use std::path::PathBuf;

use super::changed::{self, Bases};
use crate::finding::{RuleId, Severity};
use crate::krm::InputError;
use crate::rules::RuleSet;
use crate::workspace::base::{BaseChoice, Reach};
use crate::workspace::{Listener, Repository, Scan, Settings, Target};

pub struct Linted {
    pub scan: Scan,
    pub objects: usize,
    pub bases: Bases,
    /// The files to report as such.
    pub unreadable: Vec<(InputError, Severity)>,
}

pub fn lint(
    paths: &[PathBuf],
    base: &BaseChoice,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Linted> {
    let scan = Scan::of(paths)?;
    let (mut unreadable, mut objects, mut has_findings) = (scan.unreadable.clone(), 0, false);
    for unit in &scan.units {
        let linted = unit.lint(settings, |analysis, count| {
            objects += count;
            has_findings |= !analysis.outcome.findings.is_empty();
            listener.findings(&analysis.outcome.findings, analysis.cx.package);
        });
        // One package's broken configuration does not keep the others from being read.
        if let Err(error) = linted {
            unreadable.push((error.downcast::<InputError>()?, Severity::Error));
        }
    }
    let path = paths.first().cloned().unwrap_or_default();
    let whole = Target::empty(&path, &Repository::around(&path)?)?;
    let loaded = whole.load(&settings.unsplit())?.under(RuleSet::Checking);
    if loaded.config.ignore.contains(&RuleId::UnreadableFile) {
        unreadable.clear();
    } else if loaded.config.fails_on_warning(RuleId::UnreadableFile) {
        unreadable.iter_mut().for_each(|(_, severity)| *severity = Severity::Error);
    }
    if objects == 0 && !has_findings && unreadable.is_empty() {
        listener.findings(&loaded.analyse().outcome.findings, &loaded.package);
    }
    let bases = changed::judge(paths, base, Reach::Everything, settings, listener)?;
    Ok(Linted { scan, objects, bases, unreadable })
}
