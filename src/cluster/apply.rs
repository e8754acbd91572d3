//! Carries out the steps of a deploy, or only prints them.

use std::thread;
use std::time::Duration;

use super::failure::indented;
use super::progress::say;
use super::wait::{self, Policy};
use super::{Cluster, Failure, Tool};
use crate::deploy::{DeployStep, Plan};
use crate::gatekeeper::{Class, Template};
use crate::krm::ObjectIx;
use crate::yaml::{Style, to_block};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Tool {
    fn apply_arguments(self) -> &'static [&'static str] {
        match self {
            // The default field manager, which alone can take over from kpt's client-side apply.
            Self::Kubectl => &["apply", "--server-side", "-f", "-"],
            Self::Kpt => &DeployStep::KPT_ARGUMENTS,
        }
    }
}

pub fn run(cluster: &Cluster, plan: &Plan<'_>, steps: &[DeployStep]) -> Result<(), Failure> {
    // Better to learn now that kpt is missing than with part of the package applied.
    if steps.iter().any(|step| matches!(step, DeployStep::Kpt(..)))
        && let Err(missing @ Failure::Missing(..)) = cluster.run(Tool::Kpt, &["version"], "")
    {
        return Err(missing);
    }
    let package = plan.graph.package;
    let manifests = |objects: &[ObjectIx]| -> String {
        let documents =
            objects.iter().map(|&ix| to_block(&package[ix].node.to_json(), Style::default()));
        documents.map(|document| format!("---\n{document}")).collect()
    };
    let policy = |ix: ObjectIx, kind: &str| Policy {
        kind: kind.to_owned(),
        name: package[ix].name.to_owned(),
    };
    for step in steps {
        say(&step.to_string());
        match step {
            DeployStep::Send(wave) => apply(cluster, Tool::Kubectl, &manifests(&wave.objects))?,
            DeployStep::Kpt(inventory, objects) => {
                apply(cluster, Tool::Kpt, &(manifests(&[inventory.holder]) + &manifests(objects)))?;
            }
            DeployStep::AwaitTemplates(templates) => {
                let kind = |ix: ObjectIx| Template(&package[ix]).kind().unwrap_or(package[ix].name);
                let templates: Vec<_> = templates.iter().map(|&ix| policy(ix, kind(ix))).collect();
                wait::for_templates(cluster, &templates)?;
            }
            DeployStep::AwaitPolicy(all) => {
                let constraints = all.iter().filter(|(_, class)| *class == Class::Constraint);
                let constraints: Vec<_> =
                    constraints.map(|&(ix, _)| policy(ix, package[ix].kind())).collect();
                if !constraints.is_empty() {
                    wait::for_constraints(cluster, &constraints)?;
                }
            }
        }
    }
    Ok(())
}

fn apply(cluster: &Cluster, tool: Tool, manifests: &str) -> Result<(), Failure> {
    let mut last = None;
    loop {
        match cluster.run(tool, tool.apply_arguments(), manifests) {
            Ok(output) => {
                output
                    .lines()
                    .filter(|line| {
                        line.ends_with(" prune successful") || line.contains(" prune skipped")
                    })
                    .for_each(say);
                // kpt exits 0 although it left these as they were, as when another inventory owns them.
                let skipped: Vec<_> =
                    output.lines().filter(|line| line.contains(" apply skipped")).collect();
                return if skipped.is_empty() {
                    Ok(())
                } else {
                    Err(Failure::Other(tool, indented(&skipped)))
                };
            }
            Err(Failure::Passing(why, _)) if !cluster.time_left().is_zero() => {
                if last.replace(why) != Some(why) {
                    say(&format!("{why}; trying again"));
                }
                thread::sleep(RETRY_INTERVAL.min(cluster.time_left()));
            }
            Err(failure) => return Err(failure),
        }
    }
}
