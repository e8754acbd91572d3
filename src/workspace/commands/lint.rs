//! `lint`: the faults of all that deploys together in a repository.

use std::path::PathBuf;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::changed::{self, Bases};
use crate::finding::{Finding, Lack, RuleId, Severity};
use crate::krm::{InputError, ObjectIx, Package};
use crate::rules::RuleSet;
use crate::workspace::base::{BaseChoice, Reach};
use crate::workspace::{Listener, Repository, Scan, Settings, Target};

/// A repository that lacks more things of one sort has them elsewhere, and the rest is only counted.
const MOST_LACKS: usize = 3;

pub struct Linted {
    pub scan: Scan,
    pub objects: usize,
    pub bases: Bases,
    /// What is to be said of whole files.
    pub files: Vec<(RuleId, Severity, InputError)>,
    /// How often a finding that was given once holds elsewhere too.
    pub repeats: IndexMap<RuleId, usize>,
}

pub fn lint(
    paths: &[PathBuf],
    base: &BaseChoice,
    settings: &Settings,
    listener: &mut dyn Listener,
) -> anyhow::Result<Linted> {
    let scan = Scan::of(paths)?;
    let unreadable = scan.unreadable.iter().map(|(it, how)| (RuleId::UnreadableFile, *how, it));
    let unread = scan.unread.files.iter().map(|it| (RuleId::UnreadPolicy, Severity::Warning, it));
    let mut files: Vec<_> =
        unreadable.chain(unread).map(|(rule, how, it)| (rule, how, it.clone())).collect();
    let mut tally = Tally::default();
    for unit in &scan.units {
        let linted = unit.lint(settings, |analysis, objects| {
            let (findings, package) = (&mut analysis.outcome.findings, analysis.cx.package);
            findings.retain(|it| !it.lack.as_ref().is_some_and(|it| scan.unread.may_hold(it)));
            tally.add(findings, package, &objects);
            listener.findings(findings, package);
        });
        // One package's broken configuration does not keep the others from being read.
        if let Err(error) = linted {
            files.push((RuleId::UnreadableFile, Severity::Error, error.downcast()?));
        }
    }
    let path = paths.first().cloned().unwrap_or_default();
    let whole = Target::empty(&path, &Repository::around(&path)?)?;
    let loaded = whole.load(&settings.unsplit())?.under(RuleSet::Checking);
    files.retain(|(rule, ..)| !loaded.config.ignore.contains(rule));
    for (_, severity, _) in files.iter_mut().filter(|it| loaded.config.fails_on_warning(it.0)) {
        *severity = Severity::Error;
    }
    let objects = tally.written.len() + tally.built;
    if objects == 0 && !tally.has_findings && files.is_empty() {
        listener.findings(&loaded.analyse().outcome.findings, &loaded.package);
    }
    let bases = changed::judge(paths, base, Reach::Policy, settings, listener)?;
    Ok(Linted { scan, objects, bases, files, repeats: tally.repeats })
}

/// What the units have given so far. A file can be in several.
#[derive(Default)]
struct Tally {
    written: HashSet<(String, usize)>,
    built: usize,
    has_findings: bool,
    /// With the files that each was found in.
    said: IndexMap<(RuleId, Severity, Lack), HashSet<String>>,
    repeats: IndexMap<RuleId, usize>,
}

impl Tally {
    /// Takes out the findings that have been given already.
    fn add(&mut self, findings: &mut Vec<Finding>, package: &Package<'_>, objects: &[ObjectIx]) {
        for &ix in objects {
            let source = package.source_of(ix);
            match source.provenance {
                None => {
                    _ = self.written.insert((source.label.clone(), package[ix].node.range().start))
                }
                Some(_) => self.built += 1,
            }
        }
        self.has_findings |= !findings.is_empty();
        findings.retain(|finding| {
            let Some((lack, ix)) = finding.lack.clone().zip(finding.place.object()) else {
                return true;
            };
            let others = self.said.keys().filter(|(rule, ..)| *rule == finding.rule).count();
            let files = self.said.entry((finding.rule, finding.severity, lack)).or_default();
            let is_first =
                files.is_empty() && (others < MOST_LACKS || finding.severity == Severity::Error);
            if files.insert(package.source_of(ix).label.clone()) && !is_first {
                *self.repeats.entry(finding.rule).or_default() += 1;
            }
            is_first
        });
    }
}
