//! What the KRM function answers.
//!
//! `kpt fn render` stores a function's results and its stderr in the Kptfile. So that a second render
//! changes no byte of that, the findings there are of the package as it comes out, and what was said
//! only of a change is repeated until the next one.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;

use crate::config::Mode;
use crate::deploy::Plan;
use crate::finding::{Finding, Findings, Place, Severity};
use crate::krm::{Package, RelPath, kptfile};
use crate::recipe::Recipe;
use crate::rules::RulesOutcome;
use crate::workspace::{Analysis, Loaded, Member, Settings, Target};

const OF_THE_LAST_CHANGE: &str = "at the last change: ";

/// Hands `write` the items, and the findings and changes that make the answer.
pub fn answer<T>(
    target: &Target,
    settings: &Settings,
    write: impl FnOnce(&Package<'_>, RulesOutcome) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let loaded = target.load(settings)?;
    let (package, mut analysis) = (&loaded.package, analyse(&loaded, settings));
    let is_stored = package.render_root.is_some() && loaded.config.mode == Mode::Fix;
    if !is_stored || analysis.outcome.has_failed() {
        return write(package, analysis.outcome);
    }
    if !analysis.outcome.has_fixes() {
        let kptfile = package.kptfile_in(&RelPath::default()).map(|ix| &package[ix]);
        let stored = kptfile.into_iter().flat_map(kptfile::stored_results);
        let notes = stored.filter(|message| message.starts_with(OF_THE_LAST_CHANGE));
        return write(
            package,
            settled(package, analysis.outcome, notes.map(str::to_owned).collect()),
        );
    }
    let rendered = analysis.render()?;
    let output = rendered.load()?;
    let lasting = analyse(&output, settings).outcome;
    if lasting.has_failed() || lasting.has_fixes() {
        // The next render has more to say or to do, and will change the Kptfile anyway.
        return write(package, analyse(&loaded, settings).outcome);
    }
    let notes = notes_of_the_change(&analysis, &lasting);
    write(&output.package, settled(&output.package, lasting, notes))
}

/// The findings of the rules, and how to deploy what they make.
fn analyse<'a>(loaded: &'a Loaded<'_>, settings: &Settings) -> Analysis<'a> {
    let (package, mut analysis) = (&loaded.package, loaded.analyse());
    let will_deploy = !analysis.outcome.has_failed() && loaded.config.mode == Mode::Fix;
    if will_deploy && package.resource_list.is_some() {
        let root = Path::new(if package.has_files() { "." } else { "-" });
        let plan = Plan::new(&analysis.cx.graph, &analysis.cx.layout, None);
        let invocation = settings.invocation(package, root, &Member::default());
        if let Some(hint) = Recipe::finding(&plan, &invocation) {
            analysis.outcome.note(hint);
        }
    }
    analysis
}

/// The warnings that the output no longer earns, each as the message of its result.
fn notes_of_the_change(change: &Analysis<'_>, lasting: &RulesOutcome) -> BTreeSet<String> {
    let lasts: HashSet<_> = lasting.findings.iter().map(|it| (it.rule, &it.message)).collect();
    let passing = change.outcome.findings.iter().filter(|found| {
        found.severity == Severity::Warning && !lasts.contains(&(found.rule, &found.message))
    });
    let note = |Finding { place, message, help, rule, .. }: &Finding| {
        let about = match place {
            Place::Package => String::new(),
            Place::File(file) => format!("{file}: "),
            Place::Field(ix, _) => format!("{}: ", change.cx.graph.id(*ix)),
        };
        format!("{OF_THE_LAST_CHANGE}{about}{message}; {help} [{rule}]")
    };
    passing.map(note).collect()
}

/// The inverse of the message of a result.
fn finding_of(note: &str) -> Option<Finding> {
    let (text, rule) = note.strip_suffix(']')?.rsplit_once(" [")?;
    let (message, help) = text.rsplit_once("; ")?;
    let mut out = Findings::new(rule.parse().ok()?);
    out.warning(Place::Package, message, help.to_owned());
    out.found.pop()
}

/// Adds the notes, and orders all by what stays the same when kpt reads the files in another order.
fn settled(
    package: &Package<'_>,
    mut outcome: RulesOutcome,
    notes: BTreeSet<String>,
) -> RulesOutcome {
    outcome.findings.extend(notes.iter().filter_map(|note| finding_of(note)));
    outcome.findings.sort_by_cached_key(|found| {
        let object = found.place.object().map(|ix| &package[ix]);
        let name = object.map(|it| (it.file.clone(), it.group_kind, it.namespace, it.name));
        (found.severity, name, <&str>::from(found.rule), found.message.clone())
    });
    outcome
}
