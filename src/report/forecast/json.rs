//! A forecast for programs. It lists every violation, so those wait in a file once they are many.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Seek, Write};

use serde::Serialize;
use serde_json::{Deserializer, Value, json};
use tempfile::SpooledTempFile;

use super::outline::unknown;
use crate::change::effect::{Direction, Shift};
use crate::finding::RuleId;
use crate::forecast::{Forecast, Forecasts, Shifts};
use crate::live;
use crate::report::fleet::Serial;
use crate::report::json::{self, Lazy, reference};
use crate::report::patch::patch;

const MOST_BYTES_IN_MEMORY: usize = 16 << 20;

pub struct Spool {
    /// The items of each direction. They are made safe only at the end, when every Secret has been seen.
    lists: [BufWriter<SpooledTempFile>; Direction::ALL.len()],
    written: io::Result<()>,
}

impl Default for Spool {
    fn default() -> Self {
        let list = |_| BufWriter::new(SpooledTempFile::new(MOST_BYTES_IN_MEMORY));
        Self { lists: Direction::ALL.map(list), written: Ok(()) }
    }
}

impl Shifts for Spool {
    fn add(&mut self, _: usize, package: Option<&str>, shift: Shift) {
        let list = &mut self.lists[shift.direction as usize];
        let mut violation = json!({
            shift.policy.class().noun(): reference(&shift.policy),
            "object": reference(&shift.object),
            "workload": reference(&shift.workload),
        });
        if let Some(action) = shift.action {
            violation["action"] = action.to_string().into();
        }
        if let Some((package, file)) = package.zip(shift.file.as_deref()) {
            (violation["package"], violation["file"]) = (package.into(), file.into());
        }
        for message in &shift.messages {
            violation["message"] = message.as_str().into();
            if self.written.is_ok() {
                self.written = writeln!(list, "{violation}");
            }
        }
    }
}

#[derive(Serialize)]
struct Report<L> {
    #[serde(flatten)]
    head: Value,
    #[serde(flatten)]
    violations: BTreeMap<&'static str, L>,
}

impl Serial for (Forecasts, Spool) {
    fn json(self) -> io::Result<impl Serialize> {
        let (found, Spool { lists, written }) = self;
        written?;
        let names = ["newlyDenied", "newlyWarned", "newlyAllowed", "altered", "notUpdatable"];
        let mut violations = BTreeMap::new();
        for (name, spooled) in names.into_iter().zip(lists) {
            let mut spooled = spooled.into_inner()?;
            spooled.rewind()?;
            let items = Deserializer::from_reader(BufReader::new(spooled)).into_iter::<Value>();
            violations.insert(name, Lazy::new(items.map(|item| Ok(item?))));
        }
        Ok(Report { head: all_but_violations(&found), violations })
    }
}

/// The lists of all the packages together.
fn all_but_violations(found: &Forecasts) -> Value {
    let mut all = lists(&Forecast::default());
    for forecast in &found.packages {
        for (name, list) in lists(forecast).as_object_mut().into_iter().flatten() {
            let Some((known, more)) = all[name].as_array_mut().zip(list.as_array_mut()) else {
                continue;
            };
            for (item, package) in more.iter_mut().zip(forecast.package.iter().cycle()) {
                live::set(item, &["package"], package.as_str());
            }
            known.append(more);
        }
    }
    let unread = found.unread.iter().map(|(what, why)| json!({"package": what, "reason": why}));
    if let Some(list) = all["unjudged"].as_array_mut() {
        list.extend(unread);
    }
    all["judged"] = found.packages.iter().map(|it| it.judged).sum::<usize>().into();
    all["controller"] =
        found.packages.iter().find_map(|it| it.diff.controller).map(|it| it.name()).into();
    all["base"] = found.base.clone().into();
    all
}

fn lists(forecast: &Forecast) -> Value {
    let Forecast { diff, weakenings, gaps, .. } = forecast;
    let unsafe_changes = forecast.unsafe_changes.iter().map(|each| {
        json!({
            "rule": RuleId::UnsafeChange.to_string(),
            "object": reference(&each.risk.subject),
            "message": each.message,
            "help": each.advice.words,
            "commits": each.advice.commits,
            "certain": each.is_certain,
        })
    });
    let changes = diff.changes.iter().map(|change| {
        json!({
            "object": reference(&change.id),
            "action": change.action().to_string(),
            "trial": change.is_tried,
            "estimate": change.is_estimate,
            "diff": patch(change).iter().map(|line| format!("{line}\n")).collect::<String>(),
        })
    });
    let reason = |id, reason: &str| json!({"object": reference(id), "reason": reason});
    let (problems, gaps) = (diff.problems.iter().map(json::problem), gaps.iter().map(json::gap));
    json!({
        "changes": changes.collect::<Value>(),
        "spared": diff.spared.iter().map(|(id, why)| reason(id, why)).collect::<Value>(),
        "weaker": weakenings.iter().map(|each| reason(&each.object, &each.how)).collect::<Value>(),
        "warnings": diff.warnings.iter().map(|(id, text)| reason(id, text)).collect::<Value>(),
        "unconfirmed": diff.unconfirmed,
        "removalsNotLookedFor": diff.unsought,
        "problems": problems.collect::<Value>(),
        "unsafe": unsafe_changes.collect::<Value>(),
        "unknown": forecast.unknown.iter().map(|(id, how)| reason(id, &unknown(how))).collect::<Value>(),
        "unjudged": gaps.collect::<Value>(),
    })
}
