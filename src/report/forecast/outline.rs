//! What a forecast says to a person.

use std::io;

use super::summary::summary;
use super::tally::{Tallies, Tally};
use crate::change::Change;
use crate::change::effect::Direction;
use crate::finding::{RuleId, counted};
use crate::forecast::{Forecast, Forecasts};
use crate::live::LiveId;
use crate::report::fleet::Readable;
use crate::report::layout::{self, Entry, Print, Section};
use crate::report::patch::patch;
use crate::report::{base_line, printable};

/// For each workload. One Pod can break a constraint once for each of its containers.
const MOST_MESSAGES: usize = 3;

impl Readable for (Forecasts, Tallies) {
    const COMMAND: &str = "diff";

    fn text(self, colour: bool, print: Print<'_>) -> io::Result<()> {
        let (Outline { changes, consequences }, found) = (Outline::new(&self.0, &self.1), &self.0);
        let sections = layout::text([&changes].into_iter().chain(&consequences), colour);
        let base = found.base.as_deref().map(|name| base_line([name])).unwrap_or_default();
        print(&format!("{sections}{base}{}\n", summary(found, &self.1)))
    }

    /// The consequences come first.
    fn markdown(self, head: String, most_bytes: usize) -> io::Result<String> {
        let (Outline { changes, consequences }, found) = (Outline::new(&self.0, &self.1), &self.0);
        let mut out = format!("{head}**{}**\n", summary(found, &self.1));
        let base = found.base.as_deref().map(|name| layout::code(&printable(name)));
        out.extend(base.map(|name| format!("\nBase: {name}\n")));
        Ok(layout::markdown(out, consequences.iter().chain([&changes]), 0, most_bytes))
    }
}

struct Outline {
    changes: Section,
    consequences: Vec<Section>,
}

impl Outline {
    fn new(found: &Forecasts, Tallies(tallies): &Tallies) -> Self {
        let none = Tally::default();
        let section = |title, entries: &dyn Fn(&Forecast, &Tally) -> Vec<Entry>| {
            let all = found.packages.iter().enumerate().flat_map(|(at, forecast)| {
                let entries = entries(forecast, tallies.get(&at).unwrap_or(&none));
                match forecast.package.as_ref().filter(|_| found.packages.len() > 1) {
                    Some(package) if !entries.is_empty() => {
                        below(Entry::at(0).own("in ").quoted(package), entries)
                    }
                    _ => entries,
                }
            });
            Section { title, entries: all.collect() }
        };
        let about = |all: &[(LiveId, String)]| {
            all.iter().map(|(id, text)| Entry::about(id, text)).collect()
        };
        let mut unjudged =
            section("Not judged", &|it, _| it.gaps.iter().map(Entry::of_gap).collect());
        unjudged.entries.extend(found.unread.iter().map(|(what, why)| Entry::about(what, why)));
        let [to_mind, in_the_way] = match found.is_of_a_sync() {
            true => ["What to mind in the sync", "What would go wrong in the sync"],
            false => ["What apply would warn of", "What would stop apply"],
        };
        let consequences = vec![
            section("Unsafe in one sync", &|it, _| unsafe_changes(it)),
            section("Left the package, and stays", &|it, _| about(&it.diff.spared)),
            section("Weaker enforcement", &|it, _| {
                it.weakenings.iter().map(|each| Entry::about(&each.object, &each.how)).collect()
            }),
            section("Newly denied", &|_, tally| shifted(tally, Direction::Denied)),
            section("Newly in violation, under warn or dryrun", &|_, tally| {
                shifted(tally, Direction::Warned)
            }),
            section("Newly allowed", &|_, tally| shifted(tally, Direction::Allowed)),
            section("Could no longer be updated", &|_, tally| shifted(tally, Direction::Frozen)),
            section("Altered by a mutator", &|_, tally| shifted(tally, Direction::Altered)),
            section("Effect unknown", &|it, _| {
                let entry = |(id, how): &(LiveId, &str)| {
                    Entry::at(0).quoted(id).own(format!(": {}", unknown(how)))
                };
                it.unknown.iter().map(entry).collect()
            }),
            section("Removals not looked for", &|it, _| {
                it.diff.unsought.iter().map(|why| Entry::at(0).quoted(why)).collect()
            }),
            unjudged,
            section(to_mind, &|it, _| about(&it.diff.warnings)),
            section("Not confirmed", &|it, _| {
                it.diff.unconfirmed.iter().map(|what| Entry::at(0).quoted(what)).collect()
            }),
            section(in_the_way, &|it, _| {
                it.diff.problems.iter().flat_map(Entry::of_problem).collect()
            }),
        ];
        let changes = section("Changes", &|it, _| it.diff.changes.iter().map(change).collect());
        Self { changes, consequences }
    }
}

fn below(head: Entry, entries: Vec<Entry>) -> Vec<Entry> {
    let deeper = entries.into_iter().map(|entry| Entry { depth: entry.depth + 1, ..entry });
    [head].into_iter().chain(deeper).collect()
}

pub(super) fn unknown(how: &str) -> String {
    format!("{how}, and no object at hand shows a difference, so the effect is unknown")
}

/// The commits are for the whole change, so they are given once.
fn unsafe_changes(forecast: &Forecast) -> Vec<Entry> {
    let mut entries = Vec::new();
    for all in forecast.unsafe_changes.chunk_by(|a, b| a.advice == b.advice) {
        let rule = format!("{}: ", RuleId::UnsafeChange);
        entries.extend(all.iter().map(|each| Entry::at(0).own(&rule).quoted(&each.message)));
        entries.push(Entry::at(1).own("help: ").own(&all[0].advice.words));
        entries.extend(all[0].advice.commits.iter().map(|commit| Entry::at(2).quoted(commit)));
    }
    entries
}

fn change(change: &Change) -> Entry {
    let note = match change {
        Change { is_tried: true, .. } => ", through a trial",
        Change { is_estimate: true, .. } => ", as far as can be told without a dry run",
        _ => "",
    };
    let entry = Entry::at(0).own(format!("{} ", change.action())).quoted(&change.id).own(note);
    Entry { patch: patch(change), ..entry }
}

fn shifted(tally: &Tally, wanted: Direction) -> Vec<Entry> {
    let mut entries = Vec::new();
    for ((_, constraint), group) in tally.constraints.iter().filter(|(key, _)| key.0 == wanted) {
        entries.push(
            Entry::at(0).quoted(constraint).own(format!(": {}", counted(group.objects, "object"))),
        );
        let mut rest = group.objects;
        for ((workload, file), (objects, messages)) in &group.workloads {
            rest -= objects;
            let count = if *objects > 1 { format!(" ({objects} objects)") } else { String::new() };
            let entry = Entry::at(1).quoted(workload).own(count);
            entries.push(file.iter().fold(entry, |entry, file| entry.own(" of ").quoted(file)));
            entries
                .extend(messages.iter().take(MOST_MESSAGES).map(|each| Entry::at(2).quoted(each)));
            let more = messages.len().saturating_sub(MOST_MESSAGES);
            entries.extend((more > 0).then(|| Entry::at(2).own(format!("and {more} more"))));
        }
        let more = format!("and {}; --format json lists all", counted(rest, "more object"));
        entries.extend((rest > 0).then(|| Entry::at(1).own(more)));
    }
    entries
}
