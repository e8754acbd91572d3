//! Takes a template's Rego through the stages of OPA's compiler.

use super::evaluate::RegoProgram;
use super::tree::{ResolvedRego, Span};
use super::{flow, header, link, lower, needs, parse, plan, shape};
use crate::engine::fault::{CodeFault, Spot, Verdict};
use crate::engine::obstacle::Obstacle;
use crate::engine::reads::Compiled;
use crate::gatekeeper::code::{Rego, RegoVersion};

const MOST_FAULTS: usize = 20;

pub fn compile_rego(rego: &Rego<'_>) -> Compiled {
    let field = rego.modules.first().map(|module| module.field.clone()).unwrap_or_default();
    Compiled::by(&field, || compile(rego).0)
}

/// What there is to say about it, and the program or why it cannot be run.
pub fn compile(rego: &Rego<'_>) -> (Compiled, Result<RegoProgram, Obstacle>) {
    let texts: Vec<_> = rego.modules.iter().map(|module| module.text()).collect();
    let spot = |span: Span| Spot {
        field: rego.modules[span.module].field.clone(),
        range: span.start..span.end,
    };
    let (mut faults, mut reads) = (Vec::new(), None);
    let program = build(&texts, rego.version, &mut faults).map(|(resolved, program)| {
        reads = flow::reads(&resolved, spot, &mut faults);
        reads.iter_mut().for_each(|reads| reads.needs = needs::of(&resolved, spot));
        let start = Span { module: 0, start: 0, end: 0 };
        let reason = "it compiles, but is too involved to tell what it reads";
        faults.extend(reads.is_none().then(|| CodeFault::unjudged(start, reason)));
        program
    });
    faults.truncate(MOST_FAULTS);
    let faults = faults.into_iter().map(|fault| fault.placed(spot)).collect();
    (Compiled { faults, reads }, program)
}

/// The first text has `violation`; the others are its libs.
pub(super) fn build(
    texts: &[&str],
    version: RegoVersion,
    faults: &mut Vec<CodeFault<Span>>,
) -> Result<(ResolvedRego, RegoProgram), Obstacle> {
    let (mut modules, mut stray_keyword) = (Vec::new(), None);
    for (index, text) in texts.iter().enumerate() {
        match parse::parse(text, index, version) {
            Ok((module, stray)) => {
                modules.push(module);
                stray_keyword = stray_keyword.or(stray);
            }
            Err(fault) => faults.push(fault),
        }
    }
    go_on(faults)?;
    if version == RegoVersion::V1 {
        modules.iter().for_each(|module| header::check_v1(module, faults));
    }
    let resolved = lower::lower(&modules, faults);
    let planned = check(&resolved, version, faults);
    // One cause behind many errors: v1 keywords that v0 has read as the names of rules.
    match stray_keyword {
        Some(cause) if matches!(planned, Err(Obstacle::Unusable(_))) => *faults = vec![cause],
        Some(cause) => faults.push(CodeFault { verdict: Verdict::Ineffective, ..cause }),
        None => {}
    }
    go_on(faults)?;
    Ok((resolved, RegoProgram::new(planned?, texts)))
}

/// Each stage presumes that those before it found nothing.
fn check(
    program: &ResolvedRego,
    version: RegoVersion,
    faults: &mut Vec<CodeFault<Span>>,
) -> Result<plan::steps::Plan, Obstacle> {
    link::check(program, version, faults);
    go_on(faults)?;
    let (plan, violations) = plan::plan(program, faults);
    go_on(faults)?;
    shape::check(program, &violations, faults);
    go_on(faults).map(|()| plan)
}

/// Puts the faults in order, the refusals first.
fn go_on(faults: &mut Vec<CodeFault<Span>>) -> Result<(), Obstacle> {
    faults.sort_by_key(|fault| (fault.verdict != Verdict::Refused, fault.at));
    faults.dedup_by(|one, other| one.at == other.at);
    match faults.iter().find(|fault| fault.verdict != Verdict::Ineffective) {
        Some(CodeFault { verdict: Verdict::Refused, problem, .. }) => {
            Err(Obstacle::Unusable(format!("its Rego does not compile: {problem}")))
        }
        Some(fault) => Err(Obstacle::Unsupported(fault.problem.clone())),
        None => Ok(()),
    }
}
