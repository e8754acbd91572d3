//! What an audit says to a person: the counts, and then every owner in violation.

use std::io;

use indexmap::{IndexMap, IndexSet};

use super::ledger::{Counts, Group, Key, Ledger, Rank, Record};
use crate::change::Problem;
use crate::finding::counted;
use crate::forecast::Audit;
use crate::gatekeeper::action::Action;
use crate::live::LiveId;
use crate::report::fleet::{Cells, Readable};
use crate::report::layout::{self, Entry, Print, Section};

/// For each owner. Its objects mostly have the same ones.
const MOST_MESSAGES: usize = 10;
/// More than a comment has room for.
const MOST_MARKDOWN_ENTRIES: usize = 10_000;
const VIOLATIONS: &str = "Violations";

impl Cells for (Audit, Ledger) {
    const TITLES: &[&str] = &["Constraints", "Objects", "Deny", "Warn", "Dryrun"];

    fn figures(&self) -> Vec<usize> {
        let (audit, ledger) = self;
        let offenders = Action::STRONGEST_FIRST.map(|action| ledger.counts.objects(action));
        [audit.constraints.len(), audit.judged].into_iter().chain(offenders).collect()
    }

    fn result(&self) -> String {
        remarks(&self.0)
    }
}

impl Readable for (Audit, Ledger) {
    const COMMAND: &str = "audit";

    fn text(self, colour: bool, print: Print<'_>) -> io::Result<()> {
        let (audit, (counts, records)) = (&self.0, self.1.open()?);
        let summary = summary(audit, &counts);
        let head = layout::text(&sections(audit, &counts), colour);
        if counts.groups.is_empty() {
            return print(&format!("{head}{summary}\n"));
        }
        print(&format!("{summary}\n\n{head}{}", layout::heading(VIOLATIONS, colour)))?;
        each_entry(&counts, records, &mut |entry| print(&entry.text(colour)))?;
        print(&format!("\n{summary}\n"))
    }

    fn markdown(self, head: String, most_bytes: usize) -> io::Result<String> {
        let (audit, (counts, records)) = (&self.0, self.1.open()?);
        let (mut entries, mut further) = (Vec::new(), 0);
        each_entry(&counts, records, &mut |entry| {
            match entries.len() {
                MOST_MARKDOWN_ENTRIES.. => further += 1,
                _ => entries.push(entry),
            }
            Ok(())
        })?;
        let mut sections = sections(audit, &counts);
        sections.push(Section { title: VIOLATIONS, entries });
        let head = format!("{head}**{}**\n", summary(audit, &counts));
        Ok(layout::markdown(head, &sections, further, most_bytes))
    }
}

fn sections(audit: &Audit, counts: &Counts) -> Vec<Section> {
    let about =
        |all: &[(LiveId, String)]| all.iter().map(|(id, it)| Entry::about(id, it)).collect();
    let each = |ids: &[LiveId]| ids.iter().map(|id| Entry::at(0).quoted(id)).collect();
    let by_constraint = counts.groups.iter().map(|(key, group)| {
        let namespaces = group.namespaces.keys().flatten().count();
        let places = (namespaces > 0).then(|| format!(" in {}", counted(namespaces, "namespace")));
        let violations = counted(group.violations, "violation");
        of_group(key, group).own(format!("{}, {violations}", places.unwrap_or_default()))
    });
    let by_namespace = counts.namespaces.iter().map(|(namespace, objects)| {
        let objects =
            objects.iter().map(|(rank, count)| format!("{count} under {}", rank.action()));
        in_namespace(Entry::at(0), namespace)
            .own(format!(": {}", Vec::from_iter(objects).join(", ")))
    });
    let idle = audit.constraints.iter().filter(|(_, it)| it.matched == 0 && audit.gaps.is_empty());
    let (enforcement, section) = (&audit.enforcement, |title, entries| Section { title, entries });
    vec![
        section("By constraint", by_constraint.collect()),
        section("By namespace", by_namespace.collect()),
        section("Not enforced", problems(&enforcement.problems)),
        section("Of a trial", about(&audit.trials)),
        section("Not judged", audit.gaps.iter().map(Entry::of_gap).collect()),
        section("Not audited, since scoped to other enforcement points", each(&audit.not_audited)),
        section("Not in the cluster yet", each(&audit.not_live)),
        section("Matched nothing", idle.map(|(id, _)| Entry::at(0).quoted(id)).collect()),
        section("Warnings", about(&enforcement.warnings)),
        section(
            "Not confirmed",
            enforcement.unconfirmed.iter().map(|what| Entry::at(0).quoted(what)).collect(),
        ),
    ]
}

/// One cause, such as a missing webhook, is the problem of many, and is said once.
fn problems(all: &[Problem]) -> Vec<Entry> {
    let mut by_cause = IndexMap::<_, Vec<_>>::new();
    all.iter().for_each(|it| by_cause.entry((&it.text, &it.help)).or_default().push(it));
    let entries = by_cause.values().flat_map(|alike| {
        let others = alike[1..].iter().map(|it| Entry::at(1).own("also ").quoted(&it.subject));
        Entry::of_problem(alike[0]).chain(others)
    });
    entries.collect()
}

fn of_group((rank, constraint): &(Rank, Key), group: &Group) -> Entry {
    let entry = Entry::at(0).own(format!("{} ", rank.action())).quoted(constraint.id());
    entry.own(format!(": {}", counted(group.objects(), "object")))
}

fn in_namespace(entry: Entry, namespace: &Option<String>) -> Entry {
    match namespace {
        Some(name) => entry.own("in ").quoted(name),
        None => entry.own("in no namespace"),
    }
}

/// The entries of the violations, by constraint, namespace and owner.
fn each_entry(
    counts: &Counts,
    mut records: impl Iterator<Item = io::Result<Record>>,
    take: &mut dyn FnMut(Entry) -> io::Result<()>,
) -> io::Result<()> {
    let mut next = records.next().transpose()?;
    for (key, group) in &counts.groups {
        take(of_group(key, group))?;
        for (namespace, objects) in &group.namespaces {
            let count = format!(": {}", counted(*objects, "object"));
            take(in_namespace(Entry::at(1), namespace).own(count))?;
            let is_here = |record: &Record| record.group == *key && record.namespace == *namespace;
            while let Some(workload) =
                next.as_ref().filter(|it| is_here(it)).map(|it| it.workload.clone())
            {
                let (mut objects, mut only, mut messages) = (0, None, IndexSet::new());
                while let Some(record) = next.take_if(|it| is_here(it) && it.workload == workload) {
                    for message in record.messages {
                        messages.extend((messages.len() <= MOST_MESSAGES).then_some(message));
                    }
                    (objects, only) =
                        (objects + 1, Some(record.object).filter(|it| *it != workload));
                    next = records.next().transpose()?;
                }
                let entry = Entry::at(2).quoted(workload.id());
                take(match (objects, only) {
                    (1, None) => entry,
                    (1, Some(object)) => entry.own(" (").quoted(object.id()).own(")"),
                    _ => entry.own(format!(" ({objects} objects)")),
                })?;
                let mut shown = messages.iter().take(MOST_MESSAGES);
                shown.try_for_each(|message| take(Entry::at(3).quoted(message)))?;
                if messages.len() > MOST_MESSAGES {
                    take(Entry::at(3).own("and more; --format json lists all"))?;
                }
            }
        }
    }
    Ok(())
}

fn summary(audit: &Audit, counts: &Counts) -> String {
    let mut found =
        vec![format!("{} in violation of a deny constraint", counts.objects(Action::Deny))];
    for action in [Action::Warn, Action::Dryrun] {
        let count = counts.objects(action);
        found.extend((count > 0).then(|| format!("{count} more under {action}")));
    }
    found.extend((audit.exempt > 0).then(|| format!("{} exempt", audit.exempt)));
    format!(
        "audited {} by {}: {}; {}",
        counted(audit.judged, "object"),
        counted(audit.constraints.len(), "constraint"),
        found.join(", "),
        remarks(audit)
    )
}

fn remarks(audit: &Audit) -> String {
    let remarks = [
        (!audit.gaps.is_empty(), "not all could be judged"),
        (!audit.trials.is_empty(), "a trial is in the cluster"),
        (!audit.not_live.is_empty(), "not all of the policy is in the cluster"),
        (audit.is_enforced() == Some(true), "the policy is enforced"),
        (!audit.enforcement.problems.is_empty(), "not all of the policy is enforced"),
        (audit.is_enforced().is_none(), "enforcement is not confirmed"),
    ];
    let remarks = remarks.into_iter().filter(|(holds, _)| *holds);
    Vec::from_iter(remarks.map(|(_, words)| words)).join("; ")
}
