//! Verdicts for a person.

use std::io;

use crate::engine::judge::Judgement;
use crate::finding::{counted, listing};
use crate::gatekeeper::identity;
use crate::report::explanation::{self, place};
use crate::report::layout::{Entry, Print};
use crate::report::printable;
use crate::testing::{Fate, Judged, Judging, Totals};

/// How many constraints a note names.
const MOST_NAMED: usize = 3;

pub fn text(judging: &mut Judging<'_, '_>, colour: bool, print: Print<'_>) -> io::Result<()> {
    let refused =
        judging.refused.iter().map(|(it, why)| format!("{} cannot run: {why}", identity(it)));
    for line in refused.chain(judging.gaps.iter().map(|gap| Entry::of_gap(gap).line(str::to_owned)))
    {
        print(&format!("unjudged: {}\n", printable(&line)))?;
    }
    let manifests = judging.manifests;
    for judged in judging.by_ref() {
        let Judged { object, source, judgement } = &judged;
        let (fate, (file, line)) = (Fate::of(judgement), place(object, source));
        let mut out = printable(&format!("{file}:{line}: {}", identity(object))).into_owned();
        if manifests.explains() {
            out += &format!(": {}\n", words(fate));
            out.extend(explanation::entries(&judged, manifests).iter().map(|it| it.text(colour)));
        } else if matches!(fate, Fate::Passed | Fate::Exempt | Fate::Unmatched) {
            continue;
        } else {
            out.push('\n');
            details(judgement).for_each(|detail| out.extend(["  ", &printable(&detail), "\n"]));
        }
        print(&out)?;
    }
    let note = unexpanded(&judging.totals).map(|note| format!("{}\n", printable(&note)));
    print(&(note.unwrap_or_default() + &summary(&judging.totals)))
}

pub(super) fn details(judgement: &Judgement<'_>) -> impl Iterator<Item = String> {
    let violations = (judgement.violations.iter())
        .map(|each| format!("{} {}: {}", each.action, identity(each.constraint), each.message));
    let unjudged = judgement.unjudged.iter();
    violations.chain(unjudged.map(|(policy, why)| format!("unjudged {}: {why}", identity(policy))))
}

/// What to say if a constraint on Pods has passed over a workload.
pub fn unexpanded(totals: &Totals<'_>) -> Option<String> {
    let all = totals.unexpanded.values();
    let (_, first, _) = all.clone().next()?;
    let names = all.clone().take(MOST_NAMED).map(|(it, ..)| identity(it).to_string());
    let more = all.len().saturating_sub(MOST_NAMED);
    let names = listing(names.chain((more > 0).then(|| format!("{more} more"))), "and");
    let are_several = all.clone().any(|(_, own, count)| *count > 1 || !std::ptr::eq(*own, *first));
    let others = if are_several { " and other workloads" } else { "" };
    Some(format!(
        "note: {names} never met the Pods of {}{others}: a constraint on Pods sees a workload only through an ExpansionTemplate, and otherwise judges its Pods when they start",
        identity(first)
    ))
}

fn words(fate: Fate) -> &'static str {
    match fate {
        Fate::Denied => "denied",
        Fate::Warned => "with a warning",
        Fate::Dryrun => "in dryrun",
        Fate::Passed => "passed",
        Fate::Exempt => "exempt",
        Fate::Unmatched => "matched no constraint",
        Fate::Unjudged => "unjudged",
    }
}

fn summary(totals: &Totals<'_>) -> String {
    use Fate::{Denied, Dryrun, Exempt, Passed, Unjudged, Unmatched, Warned};
    let fates = [Denied, Warned, Dryrun, Exempt, Unjudged, Passed, Unmatched];
    let fates = fates.into_iter().filter(|fate| *fate == Denied || totals.count(*fate) > 0);
    let counts: Vec<_> =
        fates.map(|fate| format!("{} {}", totals.count(fate), words(fate))).collect();
    let mut out = format!(
        "judged {} by {}: {}",
        counted(totals.objects, "object"),
        counted(totals.constraints(), "constraint"),
        counts.join(", ")
    );
    out.extend((totals.mutated > 0).then(|| format!("; {} mutated", totals.mutated)));
    let idle = totals.idle().count();
    out.extend((idle > 0).then(|| format!("; {} matched nothing", counted(idle, "constraint"))));
    out + "\n"
}
