//! What `lint` prints for people: each error, each kind of warning once, and what was looked at.

use indexmap::{IndexMap, IndexSet};

use super::{Collection, Diagnostic, printable, text};
use crate::finding::{RuleId, Severity, counted, listing};
use crate::workspace::commands::Linted;
use crate::workspace::{Scan, Shape};

/// From this many findings of one warning on, they are folded.
const MANY: usize = 3;
const FILES_NAMED: usize = 3;

pub fn of_files(linted: &Linted) -> impl Iterator<Item = Diagnostic> {
    linted.files.iter().map(|&(rule, severity, ref error)| {
        let help = match rule {
            RuleId::UnreadPolicy => "pipe what it renders to into `gatefold lint -`, or for a chart name other values in gatefold.toml; then list the file under exclude there",
            _ => "correct it, or list it under exclude in gatefold.toml; nothing in it was checked",
        };
        Diagnostic { rule, severity, help: help.into(), ..Diagnostic::of_unreadable(error) }
    })
}

pub fn text(found: &Collection, linted: &Linted, base: &str, colour: bool) -> String {
    let Linted { scan, objects, repeats, .. } = linted;
    let mut groups = IndexMap::<_, Vec<&Diagnostic>>::new();
    for diagnostic in &found.diagnostics {
        groups.entry((diagnostic.severity, diagnostic.rule)).or_default().push(diagnostic);
    }
    // Errors come last, next to the summary, where they are seen.
    groups.sort_by_key(|(severity, _), _| std::cmp::Reverse(*severity));
    let mut out = String::new();
    for ((severity, _), group) in groups {
        let is_folded = severity != Severity::Error && group.len() >= MANY;
        for diagnostic in &group[..if is_folded { 1 } else { group.len() }] {
            out += &text::with_excerpts(std::slice::from_ref(diagnostic), colour);
        }
        if is_folded {
            out.pop();
            out.extend(fold(&group).iter().map(|line| format!("note: {}\n", printable(line))));
            out.push('\n');
        }
    }
    let summary = format!("linted {}: {}", counted(*objects, "object"), found.counts(false));
    let lines = [
        Some(what_was_found(scan)),
        what_was_skipped(scan),
        (!repeats.is_empty()).then(|| {
            let each = repeats
                .iter()
                .map(|(rule, count)| format!("{rule} in {}", counted(*count, "more file")));
            format!("said once, and holds too: {}", listing(each, "and"))
        }),
        Some(base.trim_end().to_owned()),
        Some(summary),
    ];
    lines.into_iter().flatten().fold(out, |out, line| out + &printable(&line) + "\n")
}

fn fold(group: &[&Diagnostic]) -> Vec<String> {
    // What was not looked at is always named.
    if [RuleId::NotBuilt, RuleId::UnreadableFile, RuleId::UnreadPolicy].contains(&group[0].rule) {
        return group[1..]
            .iter()
            .map(|found| format!("{}: {}", found.location.file, found.message))
            .collect();
    }
    let files: IndexSet<_> = group[1..].iter().map(|found| found.location.file.clone()).collect();
    let others =
        (files.len() > FILES_NAMED).then(|| counted(files.len() - FILES_NAMED, "other file"));
    let files = listing(files.into_iter().take(FILES_NAMED).chain(others), "and");
    vec![format!("{} in all; the rest are in {files}. `--format json` lists each", group.len())]
}

fn what_was_found(scan: &Scan) -> String {
    let of =
        |shapes: &'static [Shape]| scan.units.iter().filter(|unit| shapes.contains(&unit.shape));
    let built = |shape: &'static [Shape]| {
        let failed = of(shape).filter(|unit| !unit.target.input.unbuilt.is_empty()).count();
        let parts = [(of(shape).count() - failed, "built"), (failed, "not built")];
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(count, how)| format!("{count} {how}"))
            .collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    };
    let parts = [
        (of(&[Shape::KptPackage]).count(), "kpt package", String::new()),
        (of(&[Shape::List, Shape::Overlay]).count(), "kustomization", built(&[Shape::Overlay])),
        (of(&[Shape::Chart]).count(), "chart", built(&[Shape::Chart])),
        (of(&[Shape::Loose]).map(|unit| unit.own_sources).sum(), "loose file", String::new()),
        (of(&[Shape::Wrapped]).count(), "object", " with policy inside".to_owned()),
    ];
    let parts = parts
        .into_iter()
        .filter(|part| part.0 > 0)
        .map(|(count, noun, rest)| counted(count, noun) + &rest);
    match listing(parts, "and") {
        nothing if nothing.is_empty() => "found no manifest".to_owned(),
        found => format!("found {found}"),
    }
}

fn what_was_skipped(scan: &Scan) -> Option<String> {
    let skipped = &scan.skipped;
    let parts = [
        (scan.unreadable.len(), "unreadable file", ""),
        (scan.unread.files.len(), "file", " of unread policy"),
        (scan.unread.samples, "unread sample", ""),
        (scan.unread.sources, "template", " whose output was checked"),
        (scan.unread.other_templates, "template", " with no policy"),
        (skipped.charts, "chart", " with no mention of Gatekeeper"),
        (skipped.overlays, "overlay", " with no mention of Gatekeeper"),
        (skipped.fixtures, "gator fixture", ""),
        (skipped.hidden, "file", " in a .krmignore"),
        (skipped.excluded_paths, "path", " in .gitignore or exclude"),
        (skipped.links, "symbolic link", ""),
        (skipped.library_charts, "library chart", ""),
    ];
    let parts = parts
        .into_iter()
        .filter(|part| part.0 > 0)
        .map(|(count, noun, rest)| counted(count, noun) + rest);
    let parts: Vec<_> = parts.chain(skipped.notes.iter().cloned()).collect();
    (!parts.is_empty()).then(|| format!("skipped {}", listing(parts, "and")))
}
