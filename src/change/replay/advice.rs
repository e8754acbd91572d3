//! Each risk of a change, with what to do instead.

use std::fmt;

use super::commits::fewest_commits;
use super::order::Order;
use super::risk::{Cause, Risk};
use super::run::risks;
use crate::change::revision::Revision;
use crate::finding::RuleId;
use crate::krm::argocd::{PRUNE_IN_BACKGROUND, PRUNE_LAST};

pub struct Unsafe {
    pub risk: Risk,
    pub message: String,
    pub advice: Advice,
    /// False where it depends on an Application that is not in the package.
    pub is_certain: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Advice {
    pub words: String,
    /// What each of the commits that `words` announces does.
    pub commits: Vec<String>,
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.words)?;
        self.commits.iter().try_for_each(|commit| write!(out, " {commit}"))
    }
}

fn words(words: &str) -> Advice {
    Advice { words: words.to_owned(), commits: Vec::new() }
}

/// Without those that an annotation accepts.
pub fn unsafe_changes(from: &Revision, to: &Revision, order: Order) -> Vec<Unsafe> {
    let (found, name) = (risks(from, to, order), order.controller.name());
    let mut advised = Vec::new();
    if !found.is_empty() {
        let help = help(from, to, order, &found);
        advised.extend(found.iter().map(|risk| Unsafe {
            message: match risk.cause {
 Cause::Misfit => format!("{name} runs no trial, and cannot make this change in one sync: {}", risk.text),
 _ => format!("{name} cannot make this change in one sync: {}", risk.text),
},
            advice: match risk.cause {
                Cause::Orphan => words("keep the template, or delete its constraints first; if it moves to another package, first commit the mark that keeps it from being pruned"),
                _ => help.clone(),
            },
            risk: risk.clone(),
            is_certain: true,
        }));
    } else if let Some(plain) = order.at_worst() {
        let found = risks(from, to, plain);
        let help = if found.is_empty() { Advice::default() } else { help(from, to, plain, &found) };
        advised.extend(found.into_iter().map(|risk| Unsafe {
            message: format!("unless its Application prunes last, {name} cannot make this change in one sync: {}", risk.text),
            advice: help.clone(),
            risk,
            is_certain: false,
        }));
    }
    advised.retain(|it| !it.risk.involved().any(|id| to.accepts(from, id, RuleId::UnsafeChange)));
    advised
}

fn help(from: &Revision, to: &Revision, order: Order, found: &[Risk]) -> Advice {
    let Some(commits) = fewest_commits(from, to, order, found) else {
        return words(
            "the old and the new policy cannot be in force together, so no commits avoid this; set the constraints to dryrun while it syncs, or accept it with `gatefold/ignore: unsafe-change`",
        );
    };
    let numbered = commits
        .iter()
        .zip(1..)
        .map(|(commit, number)| format!("({number}) {}.", commit.edits.join("; ")));
    let steps =
        format!("make it {} commits, and let each sync before the next:", in_words(commits.len()));
    let steps = match found.iter().any(|risk| risk.is_of_a_type) && commits.len() > 3 {
        true => format!(
            "give the parameter a new name with its new type, which takes fewer commits, or {steps}"
        ),
        false => steps,
    };
    let last = Order { prunes_last: Some(true), ..order };
    let words = match order.prunes_last == Some(false) && risks(from, to, last).is_empty() {
        true => format!(
            "give the Application the sync options {PRUNE_LAST} and {PRUNE_IN_BACKGROUND}, or {steps}"
        ),
        false => steps,
    };
    Advice { words, commits: numbered.collect() }
}

fn in_words(count: usize) -> String {
    let words = ["two", "three", "four", "five", "six"];
    count
        .checked_sub(2)
        .and_then(|at| words.get(at))
        .map_or_else(|| count.to_string(), |it| (*it).to_owned())
}
