//! What `render` says when it is done.

use indexmap::IndexMap;

use super::{printable, text};
use crate::config::Config;
use crate::finding::{Finding, RuleId, Severity, counted};
use crate::krm::{Form, Package};
use crate::pipeline::Outcome;

pub fn summary(
    outcome: &Outcome,
    package: &Package<'_>,
    config: &Config,
    written: usize,
    removed: usize,
) -> String {
    let mut fixes = IndexMap::<RuleId, Vec<&Finding>>::new();
    for finding in outcome.findings.iter().filter(|finding| finding.is_fix) {
        fixes.entry(finding.rule).or_default().push(finding);
    }
    let mut summary = String::new();
    for (rule, findings) in fixes {
        match (rule, &findings[..]) {
            (RuleId::Split, [split]) => summary += &format!("info[{rule}]: {}\n", split.message),
            // These say the same of every policy.
            (
                RuleId::DependsOn | RuleId::ArgocdOrder | RuleId::StandInCrd | RuleId::ClusterScope,
                [_, _, _, _, ..],
            ) => {
                summary += &format!("info[{rule}]: {}\n", counted(findings.len(), "change"));
            }
            _ => summary.extend(findings.iter().map(|finding| text::one_line(finding, package))),
        }
    }
    if package.input.form == Form::LooseFiles && config.split() && written > 0 {
        summary += "a single file is not split in place; render its folder, or give -o\n";
    }
    let warnings = counted(outcome.count(Severity::Warning), "warning");
    summary += &match (written, removed) {
        (0, 0) => format!("nothing to change; {warnings}\n"),
        _ => format!("wrote {} and removed {removed}; {warnings}\n", counted(written, "file")),
    };
    let deploy = outcome.findings.iter().filter(|finding| finding.rule == RuleId::Deploy);
    deploy.fold(summary, |summary, finding| summary + &printable(&finding.message) + "\n")
}
