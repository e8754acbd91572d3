//! The verdicts on manifests. Text and JSON are written as they come, so that none is kept.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::json;

use super::diagnostic::{Location, ObjectRef};
use super::junit::{Entry, Junit};
use super::{json, printable};
use crate::engine::Obstacle;
use crate::finding::counted;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::identity;
use crate::krm::{Object, Spot};
use crate::testing::{Judged, Outcome};
use crate::yaml::Path;

pub enum Format {
    Text,
    Json { has_violations: bool, unjudged: Vec<String> },
    Junit(Junit),
}

impl Format {
    pub const JSON: Self = Self::Json { has_violations: false, unjudged: Vec::new() };
}

pub struct Verdicts {
    format: Format,
    /// How many objects have each as their strongest action.
    by_action: IndexMap<Action, usize>,
    objects: usize,
    exempt: usize,
    /// How many objects lack a verdict, and how many constraints are refused.
    pub unjudged: usize,
    refused: usize,
}

impl Verdicts {
    /// Also gives the start of the report. `refused` are the constraints that cannot run.
    pub fn start(mut format: Format, refused: &[(&Object<'_>, Obstacle)]) -> (Self, String) {
        let mut out = String::new();
        for (constraint, obstacle) in refused {
            let name = identity(constraint).to_string();
            match &mut format {
                Format::Text => _ = writeln!(out, "{}", printable(&format!("unjudged: {name} cannot run: {obstacle}"))),
                Format::Json { unjudged, .. } => unjudged.push(json::line(&json!({
                    "constraint": ObjectRef::new(constraint), "object": null, "reason": obstacle.to_string(),
                }))),
                Format::Junit(junit) => junit.add(&Entry {
                    file: "policies",
                    line: 1,
                    class: constraint.kind(),
                    name: &name,
                    outcome: Outcome::Unjudged,
                    message: &obstacle.to_string(),
                    details: &[],
                }),
            }
        }
        if matches!(format, Format::Json { .. }) {
            out += "{\n  \"cases\": [],\n  \"violations\": [";
        }
        let by_action = Action::STRONGEST_FIRST.map(|action| (action, 0)).into();
        (
            Self { format, by_action, objects: 0, exempt: 0, unjudged: 0, refused: refused.len() },
            out,
        )
    }

    /// Appends to `out` what can be written now.
    pub fn add(&mut self, Judged { object, source, judgement }: &Judged<'_>, out: &mut String) {
        let is_taken =
            |action: &Action| judgement.violations.iter().any(|each| each.action == *action);
        let strongest = Action::STRONGEST_FIRST.into_iter().find(is_taken);
        strongest.inspect(|action| self.by_action[action] += 1);
        self.objects += 1;
        self.exempt += usize::from(judgement.is_exempt);
        self.unjudged += usize::from(!judgement.unjudged.is_empty());

        let Location { file, excerpt } =
            &Location::new(source, &Spot { object, field: &Path::default(), within: None });
        let line = excerpt.as_ref().map_or(1, |excerpt| excerpt.start.line);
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
        match &mut self.format {
            Format::Text if strongest.is_none() && judgement.unjudged.is_empty() => {}
            Format::Text => {
                let _ =
                    writeln!(out, "{}", printable(&format!("{file}:{line}: {}", identity(object))));
                out.extend(details().iter().map(|detail| format!("  {}\n", printable(detail))));
            }
            Format::Json { has_violations, unjudged } => {
                let (object, location) =
                    (ObjectRef::new(object), json!({"file": file, "line": line}));
                for each in &judgement.violations {
                    out.push_str(if std::mem::replace(has_violations, true) {
                        ",\n    "
                    } else {
                        "\n    "
                    });
                    out.push_str(&json::line(&json!({
                        "constraint": ObjectRef::new(each.constraint),
                        "object": object,
                        "action": each.action.to_string(),
                        "message": each.message.to_string(),
                        "location": location,
                    })));
                }
                unjudged.extend(judgement.unjudged.iter().map(|(policy, why)| {
                    json::line(&json!({"constraint": ObjectRef::new(policy), "object": object, "reason": why.to_string(), "location": location}))
                }));
            }
            Format::Junit(junit) => {
                let (outcome, message) = match strongest {
                    Some(Action::Deny) => (Outcome::Failed, "denied"),
                    _ if !judgement.unjudged.is_empty() => (Outcome::Unjudged, "not judged"),
                    _ if judgement.is_exempt => (Outcome::Skipped, ""),
                    _ => (Outcome::Passed, ""),
                };
                let (class, name) = (object.kind(), &identity(object).to_string());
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

    pub fn outcome(&self) -> Outcome {
        match (self.by_action[&Action::Deny], self.unjudged + self.refused) {
            (0, 0) => Outcome::Passed,
            (0, _) => Outcome::Unjudged,
            _ => Outcome::Failed,
        }
    }

    pub fn finish(self, constraints: usize) -> anyhow::Result<String> {
        Ok(match self.format {
            Format::Text => {
                let others = [
                    (self.by_action[&Action::Warn], "with a warning"),
                    (self.by_action[&Action::Dryrun], "in dryrun"),
                    (self.exempt, "exempt"),
                    (self.unjudged, "unjudged"),
                ];
                let others = others
                    .iter()
                    .filter(|(count, _)| *count > 0)
                    .map(|(count, what)| format!(", {count} {what}"));
                format!(
                    "judged {} by {}: {} denied{}\n",
                    counted(self.objects, "object"),
                    counted(constraints - self.refused, "constraint"),
                    self.by_action[&Action::Deny],
                    others.collect::<String>(),
                )
            }
            Format::Json { has_violations, unjudged } => {
                let close = |has_items| if has_items { "\n  ]" } else { "]" };
                let items: Vec<_> = unjudged.iter().map(|item| format!("\n    {item}")).collect();
                format!(
                    "{},\n  \"unjudged\": [{}{}\n}}\n",
                    close(has_violations),
                    items.join(","),
                    close(!items.is_empty())
                )
            }
            Format::Junit(junit) => junit.finish()?,
        })
    }
}
