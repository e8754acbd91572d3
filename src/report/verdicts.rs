//! The verdicts on manifests. Text and JSON are written as they come, so that none is kept.

use serde_json::{Value, json};

use super::diagnostic::ObjectRef;
use super::explanation::{self, place};
use super::junit::{Entry, Junit};
use super::{json, layout, printable};
use crate::change::effect::Gap;
use crate::finding::{counted, listing};
use crate::gatekeeper::identity;
use crate::testing::{Fate, Judged, Manifests, Outcome, Totals};

/// How many constraints a note names.
const MOST_NAMED: usize = 3;

pub enum Format {
    Text { colour: bool },
    Json(Lists),
    Junit(Junit),
}

/// The longest of them is written as it comes, and the others are held until the end.
#[derive(Default)]
pub struct Lists {
    written: json::List,
    violations: Vec<Value>,
    unjudged: Vec<Value>,
}

pub struct Verdicts<'m, 'a> {
    format: Format,
    manifests: &'m Manifests<'a>,
    explains: bool,
    pub totals: Totals<'a>,
}

impl<'m, 'a> Verdicts<'m, 'a> {
    /// Also gives the start of the report. `gaps` are what could not be read of a live policy.
    pub fn start(
        mut format: Format,
        manifests: &'m Manifests<'a>,
        gaps: &[Gap],
        explains: bool,
    ) -> (Self, String) {
        let (mut out, refused) = (String::new(), manifests.refused());
        let of_constraints = refused.iter().map(|(constraint, why)| {
            let item = json!({"constraint": ObjectRef::new(constraint), "object": null, "reason": why.to_string()});
            let name = identity(constraint).to_string();
            (format!("{name} cannot run: {why}"), constraint.kind(), name, why.to_string(), item)
        });
        let of_cluster = gaps.iter().map(|gap| {
            let line = layout::Entry::of_gap(gap).line(str::to_owned);
            (line.clone(), "cluster", line, gap.reason.clone(), json::gap(gap))
        });
        for (line, class, name, why, item) in of_constraints.chain(of_cluster) {
            match &mut format {
                Format::Text { .. } => out += &format!("unjudged: {}\n", printable(&line)),
                Format::Json(lists) => lists.unjudged.push(item),
                Format::Junit(junit) => junit.add(&Entry {
                    file: "policies",
                    line: 1,
                    class,
                    name: &name,
                    outcome: Outcome::Unjudged,
                    message: &why,
                    details: &[],
                }),
            }
        }
        if matches!(format, Format::Json(_)) {
            let first = if explains { "explanations" } else { "violations" };
            out += &format!("{{\n  \"cases\": [],\n  \"{first}\": [");
        }
        let refused: Vec<_> = refused.iter().map(|(constraint, _)| *constraint).collect();
        let totals = Totals::new(manifests, &refused, !gaps.is_empty());
        (Self { format, manifests, explains, totals }, out)
    }

    /// Appends to `out` what can be written now.
    pub fn add(&mut self, judged: &Judged<'a>, out: &mut String) {
        self.totals.add(judged);
        let Judged { object, source, judgement } = judged;
        let (fate, (file, line)) = (Fate::of(judgement), place(object, source));
        let details = || {
            let violations = judgement.violations.iter().map(|each| {
                format!("{} {}: {}", each.action, identity(each.constraint), each.message)
            });
            let unjudged = judgement
                .unjudged
                .iter()
                .map(|(policy, why)| format!("unjudged {}: {why}", identity(policy)));
            violations.chain(unjudged).collect::<Vec<_>>()
        };
        let head = || printable(&format!("{file}:{line}: {}", identity(object))).into_owned();
        match &mut self.format {
            Format::Text { colour } if self.explains => {
                *out += &format!("{}: {}\n", head(), words(fate));
                let entries = explanation::entries(judged, self.manifests);
                out.extend(entries.iter().map(|entry| entry.text(*colour)));
            }
            Format::Text { .. }
                if matches!(fate, Fate::Passed | Fate::Exempt | Fate::Unmatched) => {}
            Format::Text { .. } => {
                *out += &format!("{}\n", head());
                out.extend(details().iter().map(|detail| format!("  {}\n", printable(detail))));
            }
            Format::Json(lists) => {
                let (object, location) =
                    (ObjectRef::new(object), json!({"file": file, "line": line}));
                let violations = judgement.violations.iter().map(|each| {
                    json!({
                        "constraint": ObjectRef::new(each.constraint),
                        "object": object,
                        "action": each.action.to_string(),
                        "message": each.message.to_string(),
                        "location": location,
                    })
                });
                if self.explains {
                    lists.violations.extend(violations);
                    *out += &lists.written.item(&explanation::json(judged, self.manifests));
                } else {
                    out.extend(violations.map(|each| lists.written.item(&each)));
                }
                lists.unjudged.extend(judgement.unjudged.iter().map(|(policy, why)| {
                    json!({"constraint": ObjectRef::new(policy), "object": object, "reason": why.to_string(), "location": location})
                }));
            }
            Format::Junit(junit) => {
                let (outcome, message) = match fate {
                    Fate::Denied => (Outcome::Failed, "denied"),
                    _ if !judgement.unjudged.is_empty() => (Outcome::Unjudged, "not judged"),
                    Fate::Exempt => (Outcome::Skipped, ""),
                    _ => (Outcome::Passed, ""),
                };
                let (file, class, name) = (&*file, object.kind(), &identity(object).to_string());
                junit.add(&Entry {
                    file,
                    line,
                    class,
                    name,
                    outcome,
                    message,
                    details: &details(),
                });
            }
        }
    }

    /// What to say if a constraint on Pods has passed over a workload.
    pub fn unexpanded(&self) -> Option<String> {
        let all = self.totals.unexpanded.values();
        let (_, first, _) = all.clone().next()?;
        let names = all.clone().take(MOST_NAMED).map(|(it, ..)| identity(it).to_string());
        let more = all.len().saturating_sub(MOST_NAMED);
        let names = listing(names.chain((more > 0).then(|| format!("{more} more"))), "and");
        let are_several =
            all.clone().any(|(_, own, count)| *count > 1 || !std::ptr::eq(*own, *first));
        let others = if are_several { " and other workloads" } else { "" };
        Some(format!(
            "note: {names} never met the Pods of {}{others}: a constraint on Pods sees a workload only through an ExpansionTemplate, and otherwise judges its Pods when they start",
            identity(first)
        ))
    }

    pub fn finish(self) -> anyhow::Result<String> {
        let (note, totals) = (self.unexpanded(), &self.totals);
        Ok(match self.format {
            Format::Text { .. } => {
                note.map(|note| format!("{}\n", printable(&note))).unwrap_or_default()
                    + &summary(totals)
            }
            Format::Json(Lists { written, violations, unjudged }) => {
                let mut out = written.end().to_owned();
                let violations = self.explains.then_some(("violations", violations));
                for (name, items) in violations.into_iter().chain([("unjudged", unjudged)]) {
                    let mut list = json::List::default();
                    out += &format!(",\n  \"{name}\": [");
                    out.extend(items.iter().map(|item| list.item(item)));
                    out += list.end();
                }
                format!("{out},\n  \"summary\": {}\n}}\n", json::line(&counts(totals)))
            }
            Format::Junit(junit) => junit.finish()?,
        })
    }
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

fn counts(totals: &Totals<'_>) -> Value {
    let unexpanded = totals.unexpanded.values().map(|(constraint, first, count)| {
        json!({"constraint": ObjectRef::new(constraint), "object": ObjectRef::new(first), "count": count})
    });
    json!({
        "objects": totals.objects,
        "constraints": totals.constraints(),
        "matched": totals.matched,
        "denied": totals.count(Fate::Denied),
        "warned": totals.count(Fate::Warned),
        "dryrun": totals.count(Fate::Dryrun),
        "passed": totals.count(Fate::Passed),
        "exempt": totals.count(Fate::Exempt),
        "unmatched": totals.count(Fate::Unmatched),
        "unjudged": totals.count(Fate::Unjudged),
        "matchedNothing": totals.idle().map(ObjectRef::new).collect::<Vec<_>>(),
        "unexpanded": unexpanded.collect::<Value>(),
    })
}
