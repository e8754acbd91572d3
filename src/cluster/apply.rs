//! Carries out the steps of a deploy, or only prints them.

use std::thread;
use std::time::Duration;

use super::failure::indented;
use super::progress::say;
use super::{Cluster, Failure, Step, Tool, wait};
use crate::finding::counted;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Tool {
    fn apply_arguments(self) -> &'static [&'static str] {
        match self {
            // The default field manager, which alone can take over from kpt's client-side apply.
            Self::Kubectl => &["apply", "--server-side", "-f", "-"],
            Self::Kpt => &["live", "apply", "-", "--inventory-policy=adopt"],
        }
    }
}

impl Step {
    pub fn describe(&self, cluster: &Cluster) -> String {
        match self {
            Self::Apply { tool, what, .. } => {
                let arguments = cluster.arguments(tool.apply_arguments());
                let words: Vec<_> =
                    arguments.iter().map(|word| shell_word(&word.to_string_lossy())).collect();
                format!("apply {what}: {tool} {}", words.join(" "))
            }
            Self::WaitForTemplates(templates) => {
                format!("wait for {} to be ready", counted(templates.len(), "template"))
            }
            Self::WaitForConstraints(constraints) => {
                format!("wait for {} to be enforced", counted(constraints.len(), "constraint"))
            }
            Self::Skip(what) => format!("skip {what}"),
        }
    }
}

fn shell_word(word: &str) -> String {
    let quote = |text| shlex::try_quote(text).map_or_else(|_| "?".into(), String::from);
    word.split_once('=')
        .map_or_else(|| quote(word), |(flag, value)| format!("{flag}={}", quote(value)))
}

pub fn run(cluster: &Cluster, steps: &[Step]) -> Result<(), Failure> {
    // Better to learn now that kpt is missing than with half of the package applied.
    if steps.iter().any(|step| matches!(step, Step::Apply { tool: Tool::Kpt, .. }))
        && let Err(missing @ Failure::Missing(..)) = cluster.run(Tool::Kpt, &["version"], "")
    {
        return Err(missing);
    }
    for step in steps {
        say(&step.describe(cluster));
        match step {
            Step::Apply { tool, manifests, .. } => apply(cluster, *tool, manifests)?,
            Step::WaitForTemplates(templates) => wait::for_templates(cluster, templates)?,
            Step::WaitForConstraints(constraints) => wait::for_constraints(cluster, constraints)?,
            Step::Skip(_) => {}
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
