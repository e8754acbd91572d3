//! Runs the rules in order and decides whether their changes are made. The only place that knows
//! fixing from checking.

use strum::IntoEnumIterator;

use super::Context;
use crate::change::Review;
use crate::config::Mode;
use crate::finding::{Finding, Findings, Place, RuleId, Severity};
use crate::krm::{Change, GroupKind};
use crate::secrets;

pub struct RulesOutcome {
    /// Errors first and fixes last, because kpt shows only the first few; then in input order.
    pub findings: Vec<Finding>,
    changes: Vec<(RuleId, Vec<Change>)>,
}

impl RulesOutcome {
    /// The changes of the rules that are `wanted`. There are none after an error, or under `check`.
    pub fn take_changes(&mut self, wanted: impl Fn(RuleId) -> bool) -> Vec<Change> {
        let changes = std::mem::take(&mut self.changes).into_iter();
        changes.filter(|(rule, _)| wanted(*rule)).flat_map(|(_, changes)| changes).collect()
    }

    /// Adds information that the rules could not give, ahead of the fixes.
    pub fn note(&mut self, finding: Finding) {
        let at = self
            .findings
            .partition_point(|found| found.severity != Severity::Info || !found.is_fix);
        self.findings.insert(at, finding);
    }

    pub fn has_fixes(&self) -> bool {
        self.findings.iter().any(|finding| finding.is_fix)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub fn has_failed(&self) -> bool {
        self.count(Severity::Error) > 0
    }
}

pub fn run(cx: &Context<'_>) -> RulesOutcome {
    let mut findings = Vec::new();
    for id in RuleId::iter() {
        let Some(rule) = id.enabled(cx.config) else { continue };
        let mut out = Findings::new(id);
        rule(cx, &mut out);
        // A refusal to split is about the whole package, so no one object can waive it.
        let is_waived = |finding: &Finding| {
            let is_not_ours = |ix| finding.is_fix && cx.graph.rendered_apart(ix).is_some();
            id != RuleId::Split
                && finding
                    .place
                    .object()
                    .is_some_and(|ix| cx.graph.ignores(ix, id) || is_not_ours(ix))
        };
        findings.extend(out.found.into_iter().filter(|finding| !is_waived(finding)));
    }
    for finding in findings.iter_mut().filter(|finding| cx.config.fails_on(finding)) {
        finding.severity = Severity::Error;
    }
    findings.iter_mut().for_each(|finding| withhold_value(finding, cx));
    let is_blocked = findings.iter().any(|finding| finding.severity == Severity::Error);
    let mut changes = Vec::new();
    match cx.config.mode {
        Mode::Check => {
            findings
                .iter_mut()
                .filter(|finding| finding.is_fix)
                .for_each(|finding| finding.severity = Severity::Error);
        }
        Mode::Fix if is_blocked => findings.retain(|finding| finding.severity != Severity::Info),
        Mode::Fix => changes.extend(
            findings.iter_mut().map(|finding| (finding.rule, std::mem::take(&mut finding.changes))),
        ),
    }
    findings
        .sort_by_cached_key(|finding| (finding.severity, finding.is_fix, finding.place.object()));
    RulesOutcome { findings, changes }
}

/// The findings about the change from a base. None has a fix.
pub fn run_on_change(cx: &Context<'_>, review: &Review<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, rule) in
        RuleId::iter().filter_map(|id| Some((id, id.enabled_for_a_change(cx.config)?)))
    {
        let mut out = Findings::new(id);
        rule(cx, review, &mut out);
        findings.append(&mut out.found);
    }
    for finding in findings.iter_mut().filter(|finding| cx.config.fails_on(finding)) {
        finding.severity = Severity::Error;
    }
    findings
}

/// A rule may quote the field that it is about.
fn withhold_value(finding: &mut Finding, cx: &Context<'_>) {
    if let Place::Field(ix, field) = &finding.place
        && cx.package[*ix].group_kind == GroupKind::SECRET
        && matches!(field.to_pointer().split('/').nth(1), Some("data" | "stringData"))
        && let Some(value) = cx.package[*ix].node.find(field)
    {
        finding.message = secrets::without_values(&finding.message, value);
        finding.help = secrets::without_values(&finding.help, value).into();
    }
}
