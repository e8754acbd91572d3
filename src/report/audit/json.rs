//! An audit for programs.

use std::io;

use serde::Serialize;
use serde_json::{Value, json};

use super::ledger::{Counts, Key, Ledger, Record};
use crate::forecast::Audit;
use crate::gatekeeper::action::Action;
use crate::live::LiveId;
use crate::report::diagnostic::ObjectRef;
use crate::report::fleet::Serial;
use crate::report::json::{self, Lazy, reference};

#[derive(Serialize)]
struct Report<L> {
    #[serde(flatten)]
    head: Value,
    violations: L,
}

#[derive(Serialize)]
struct Violation {
    constraint: ObjectRef<String>,
    object: ObjectRef<String>,
    workload: ObjectRef<String>,
    action: &'static str,
    message: String,
}

impl Serial for (Audit, Ledger) {
    fn json(self) -> io::Result<impl Serialize> {
        let (counts, records) = self.1.open()?;
        let violations = records.flat_map(|record| match record {
            Ok(record) => violations(record).map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        Ok(Report { head: all_but_violations(&self.0, &counts), violations: Lazy::new(violations) })
    }
}

fn violations(record: Record) -> impl Iterator<Item = Violation> {
    let Record { group: (rank, constraint), workload, object, messages, .. } = record;
    messages.into_iter().map(move |message| Violation {
        constraint: constraint.reference(),
        object: object.reference(),
        workload: workload.reference(),
        action: rank.action().into(),
        message,
    })
}

fn all_but_violations(audit: &Audit, counts: &Counts) -> Value {
    let reasons = |all: &[(LiveId, String)]| -> Value {
        all.iter().map(|(id, why)| json!({"object": reference(id), "reason": why})).collect()
    };
    let constraints = audit.constraints.iter().map(|(id, audited)| {
        let key = Key::of(id);
        let groups = counts.groups.iter().filter(|((_, own), _)| *own == key);
        json!({
            "constraint": reference(id),
            "action": audited.action.to_string(),
            "matched": audited.matched,
            "violations": groups.map(|(_, group)| group.violations).sum::<usize>(),
        })
    });
    let enforcement = &audit.enforcement;
    json!({
        "judged": audit.judged,
        "exempt": audit.exempt,
        "denied": counts.objects(Action::Deny),
        "warned": counts.objects(Action::Warn),
        "dryrun": counts.objects(Action::Dryrun),
        "enforced": audit.is_enforced(),
        "constraints": constraints.collect::<Value>(),
        "problems": enforcement.problems.iter().map(json::problem).collect::<Value>(),
        "unconfirmed": enforcement.unconfirmed,
        "trials": reasons(&audit.trials),
        "warnings": reasons(&enforcement.warnings),
        "notLive": audit.not_live.iter().map(reference).collect::<Vec<_>>(),
        "notAudited": audit.not_audited.iter().map(reference).collect::<Vec<_>>(),
        "unjudged": audit.gaps.iter().map(json::gap).collect::<Value>(),
    })
}
