//! What `render` says when it is done.

use indexmap::IndexMap;

use super::text;
use crate::finding::{Finding, RuleId, Severity, counted};
use crate::krm::Form;
use crate::workspace::Analysis;

/// `written` and `removed` count files.
pub fn summary(analysis: &Analysis<'_>, (written, removed): (usize, usize)) -> String {
    let (outcome, package, config) = (&analysis.outcome, analysis.cx.package, analysis.cx.config);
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
    summary + &format!("{}; {warnings}\n", file_counts((written, removed)))
}

pub fn file_counts((written, removed): (usize, usize)) -> String {
    match (written, removed) {
        (0, 0) => "nothing to change".to_owned(),
        _ => format!("wrote {} and removed {removed}", counted(written, "file")),
    }
}

/// Names what a change was judged against.
pub fn base_line<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    match crate::finding::listing(names, "and") {
        none if none.is_empty() => "base: none, so no change was judged\n".to_owned(),
        names => format!("base: {}\n", super::printable(&names)),
    }
}
