//! What a forecast says to a person, with our own words kept apart from the text of the input.

use super::patch::patch;
use super::tally::Tally;
use crate::change::{Change, ChangeAction};
use crate::deploy::Diff;
use crate::finding::counted;
use crate::forecast::{Direction, Forecast, Gap};

/// For each workload. One Pod can break a constraint once for each of its containers.
const MOST_MESSAGES: usize = 3;

pub struct Outline {
    pub(super) changes: Section,
    pub(super) consequences: Vec<Section>,
    pub(super) summary: String,
}

pub(super) struct Section {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub(super) struct Entry {
    pub depth: usize,
    pub parts: Vec<Part>,
    pub patch: Vec<String>,
}

pub(super) enum Part {
    Own(String),
    Quoted(String),
}

impl Entry {
    fn at(depth: usize) -> Self {
        Self { depth, ..Self::default() }
    }

    fn own(mut self, words: impl Into<String>) -> Self {
        self.parts.push(Part::Own(words.into()));
        self
    }

    fn quoted(mut self, text: impl ToString) -> Self {
        self.parts.push(Part::Quoted(text.to_string()));
        self
    }

    /// `subject: text`.
    fn about(subject: impl ToString, text: &str) -> Self {
        Self::at(0).quoted(subject).own(": ").quoted(text)
    }
}

impl Outline {
    pub fn new(forecast: &Forecast, tally: &Tally) -> Self {
        let Diff { changes, spared, warnings, unconfirmed, problems, unsought, .. } =
            &forecast.diff;
        let [to_mind, in_the_way] = match forecast.diff.controller {
            Some(_) => ["What to mind in the sync", "What would go wrong in the sync"],
            None => ["What apply would warn of", "What would stop apply"],
        };
        let section = |title, entries| Section { title, entries };
        let weaker = forecast.weakenings.iter().map(|each| Entry::about(&each.object, &each.how));
        let problems = problems.iter().flat_map(|problem| {
            let help = problem.help.as_ref().map(|help| Entry::at(1).own("help: ").quoted(help));
            [Entry::about(&problem.subject, &problem.text)].into_iter().chain(help)
        });
        let consequences = vec![
            section(
                "Left the package, and stays",
                spared.iter().map(|(id, why)| Entry::about(id, why)).collect(),
            ),
            section("Weaker enforcement", weaker.collect()),
            section("Newly denied", shifted(tally, Direction::Denied)),
            section("Newly in violation, under warn or dryrun", shifted(tally, Direction::Warned)),
            section("Newly allowed", shifted(tally, Direction::Allowed)),
            section(
                "Removals not looked for",
                unsought.iter().map(|it| Entry::at(0).quoted(it)).collect(),
            ),
            section("Not judged", forecast.gaps.iter().map(gap).collect()),
            section(to_mind, warnings.iter().map(|(id, text)| Entry::about(id, text)).collect()),
            section(
                "Not confirmed",
                unconfirmed.iter().map(|what| Entry::at(0).quoted(what)).collect(),
            ),
            section(in_the_way, problems.collect()),
        ];
        let changes = section("Changes", changes.iter().map(change).collect());
        Self { changes, consequences, summary: summary(forecast, tally) }
    }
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
        for (workload, (objects, messages)) in &group.workloads {
            rest -= objects;
            let count = if *objects > 1 { format!(" ({objects} objects)") } else { String::new() };
            entries.push(Entry::at(1).quoted(workload).own(count));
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

fn gap(gap: &Gap) -> Entry {
    let mut entry = Entry::at(0);
    if let Some(example) = &gap.example {
        let more =
            if gap.objects > 1 { format!(" and {} more", gap.objects - 1) } else { String::new() };
        entry = entry.quoted(example).own(more);
    } else if let Some(kind) = &gap.kind {
        entry = entry.own("the kind ").quoted(kind);
    }
    if let Some(policy) = &gap.policy {
        entry = entry.own(if gap.kind.is_some() { ", by " } else { "" }).quoted(policy);
    }
    entry.own(": ").quoted(&gap.reason)
}

fn summary(Forecast { diff, judged, gaps, .. }: &Forecast, tally: &Tally) -> String {
    let count = |action| diff.changes.iter().filter(|each| each.action() == action).count();
    let actions = [ChangeAction::Create, ChangeAction::Update, ChangeAction::Prune];
    let mut parts = vec![match diff.changes.is_empty() {
        true if diff.unreadable.is_empty() => "no changes".to_owned(),
        true => "no changes in what could be read".to_owned(),
        false => actions.map(|action| format!("{} to {action}", count(action))).join(", "),
    }];
    if !diff.changes.is_empty() {
        let [denied, _, allowed] = Direction::ALL.map(|direction| tally.objects(direction));
        let judged = counted(*judged, "live object");
        parts
            .push(format!("of {judged} judged, {denied} newly denied by a constraint and {allowed} newly allowed by one"));
    }
    parts.extend((!gaps.is_empty()).then(|| "not all could be judged".to_owned()));
    parts.extend(
        (!diff.unsought.is_empty()).then(|| "some removals were not looked for".to_owned()),
    );
    let outcome = diff.controller.map_or("apply would stop", |_| "the sync would go wrong");
    parts.extend((!diff.problems.is_empty()).then(|| outcome.to_owned()));
    parts.join("; ")
}
