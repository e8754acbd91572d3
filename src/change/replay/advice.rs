//! Each risk of a change, with what to do instead.

use std::cell::OnceCell;
use std::fmt;

use super::commits::fewest_commits;
use super::order::Order;
use super::risk::{Cause, Risk};
use super::run::risks;
use crate::change::revision::Revision;
use crate::finding::RuleId;
use crate::krm::argocd::{PRUNE_IN_BACKGROUND, PRUNE_LAST};

pub(super) const CANNOT: &str = "cannot make this change in one sync";
const KEEP_THE_TEMPLATE: &str = "keep the template, or delete its constraints first; if it moves to another package, first commit the mark that keeps it from being pruned";
const CHANGE_BOTH: &str = "keep the parameter as it was, or change the constraint too; the commits for that are then listed";

pub struct Unsafe {
    pub risk: Risk,
    pub message: String,
    pub advice: Advice,
    /// False where it depends on an Application that is not in the package.
    pub is_certain: bool,
}

#[derive(Clone, PartialEq)]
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
    let certain = risks(from, to, order);
    let (found, order, is_certain) = match order.at_worst().filter(|_| certain.is_empty()) {
        Some(plain) => (risks(from, to, plain), plain, false),
        None => (certain, order, true),
    };
    let (for_all, name) = (OnceCell::new(), order.controller.name());
    let is_open =
        |risk: &&Risk| !risk.involved().any(|id| to.accepts(from, id, RuleId::UnsafeChange));
    let advised = found.iter().filter(is_open).map(|risk| {
        let lead = match risk.cause {
            _ if !is_certain => format!("unless its Application prunes last, {name} {CANNOT}"),
            Cause::Misfit => format!("{name} runs no trial, and {CANNOT}"),
            cause if cause.is_final() => format!("once {name} has synced this, a check is off"),
            _ => format!("{name} {CANNOT}"),
        };
        let advice = match risk.cause {
            Cause::Orphan => words(KEEP_THE_TEMPLATE),
            Cause::Stranded => words(CHANGE_BOTH),
            _ => for_all.get_or_init(|| help(from, to, order, &found)).clone(),
        };
        Unsafe { message: format!("{lead}: {}", risk.text), advice, risk: risk.clone(), is_certain }
    });
    advised.collect()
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
