//! An audit for programs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::ledger::{Counts, Key, Ledger};
use crate::forecast::Audit;
use crate::gatekeeper::action::Action;
use crate::live::LiveId;
use crate::report::json::{self, reference};

pub fn json(audit: &Audit, ledger: Ledger, out: &mut dyn Write) -> io::Result<()> {
    let (counts, records) = ledger.open()?;
    let head = json::document(&all_but_violations(audit, &counts));
    write!(out, "{},\n  \"violations\": [", head.strip_suffix("\n}\n").unwrap_or(&head))?;
    let mut list = json::List::default();
    for record in records {
        let record = record?;
        let mut violation = json!({
            "constraint": reference(&record.group.1.id()),
            "object": reference(&record.object.id()),
            "workload": reference(&record.workload.id()),
            "action": record.group.0.action().to_string(),
        });
        for message in record.messages {
            violation["message"] = message.into();
            out.write_all(list.item(&violation).as_bytes())?;
        }
    }
    writeln!(out, "{}\n}}", list.end())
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
