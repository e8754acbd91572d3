//! A forecast in one line, and in one row of a fleet's table.

use super::tally::Tallies;
use crate::change::ChangeAction;
use crate::change::effect::Direction;
use crate::finding::counted;
use crate::forecast::{Forecast, Forecasts};
use crate::report::fleet::Cells;

const ACTIONS: [ChangeAction; 3] =
    [ChangeAction::Create, ChangeAction::Update, ChangeAction::Prune];

impl Cells for (Forecasts, Tallies) {
    const TITLES: &[&str] =
        &["Create", "Update", "Prune", "Weaker", "Newly denied", "Newly allowed"];

    fn figures(&self) -> Vec<usize> {
        let (found, tallies) = self;
        let changes = ACTIONS.into_iter().map(|action| count(found, action));
        let objects = [Direction::Denied, Direction::Allowed].map(|way| tallies.objects(way));
        changes.chain([sum(found, |it| it.weakenings.len())]).chain(objects).collect()
    }

    fn result(&self) -> String {
        with_remarks(no_changes(&self.0).unwrap_or("changes").to_owned(), &self.0)
    }
}

pub fn summary(found: &Forecasts, tallies: &Tallies) -> String {
    if let Some(words) = no_changes(found) {
        return with_remarks(words.to_owned(), found);
    }
    let changes = ACTIONS.map(|action| format!("{} to {action}", count(found, action))).join(", ");
    let [denied, _, allowed, altered, frozen] = Direction::ALL.map(|way| tallies.objects(way));
    let noun = if found.base.is_some() { "object" } else { "live object" };
    let judged = counted(sum(found, |it| it.judged), noun);
    let mut text = format!(
        "{changes}; of {judged} judged, {denied} newly denied by a constraint and {allowed} newly allowed by one"
    );
    text.extend((altered > 0).then(|| format!("; {altered} altered by a mutator")));
    text.extend(
        (altered > 0 && frozen > 0)
            .then(|| format!(", of which {frozen} could no longer be updated")),
    );
    with_remarks(text, found)
}

fn sum(found: &Forecasts, count: impl Fn(&Forecast) -> usize) -> usize {
    found.packages.iter().map(count).sum()
}

fn count(found: &Forecasts, action: ChangeAction) -> usize {
    sum(found, |it| it.diff.changes.iter().filter(|each| each.action() == action).count())
}

fn no_changes(found: &Forecasts) -> Option<&'static str> {
    let is_whole = sum(found, |it| it.diff.unreadable.len()) + found.unread.len() == 0;
    let words = if is_whole { "no changes" } else { "no changes in what could be read" };
    (sum(found, |it| it.diff.changes.len()) == 0).then_some(words)
}

fn with_remarks(text: String, found: &Forecasts) -> String {
    let has = |is_so: fn(&Forecast) -> bool| found.packages.iter().any(is_so);
    let in_the_way =
        if found.is_of_a_sync() { "the sync would go wrong" } else { "apply would stop" };
    let remarks = [
        (has(|it| !it.gaps.is_empty()) || !found.unread.is_empty(), "not all could be judged"),
        (has(|it| !it.diff.unsought.is_empty()), "some removals were not looked for"),
        (has(|it| !it.unknown.is_empty()), "some effects are unknown"),
        (has(|it| it.unsafe_changes.iter().any(|each| each.is_certain)), "unsafe in one sync"),
        (has(|it| !it.diff.problems.is_empty()), in_the_way),
    ];
    let remarks = remarks.into_iter().filter(|(holds, _)| *holds);
    remarks.fold(text, |text, (_, words)| format!("{text}; {words}"))
}
