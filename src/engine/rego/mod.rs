//! Rego. `regorus` parses it behind [`adapt`]; the checks of OPA's compiler, which it lacks, are here.

mod adapt;
mod builtins;
pub mod evaluate;
mod flow;
mod header;
mod link;
mod lower;
mod needs;
mod nesting;
mod parse;
mod safety;
mod scope;
mod tree;
mod types;

use super::fault::{CodeFault, Spot, Verdict};
use super::reads::Compiled;
use crate::gatekeeper::code::Rego;
use tree::{ResolvedRego, Span};

const MOST_FAULTS: usize = 20;

pub fn compile_rego(rego: &Rego<'_>) -> Compiled {
    let field = rego.modules.first().map(|module| module.field.clone()).unwrap_or_default();
    Compiled::by(&field, || compile(rego).0)
}

/// Also says whether evaluating it could overflow the stack.
pub(super) fn compile(rego: &Rego<'_>) -> (Compiled, bool) {
    let texts: Vec<_> = rego.modules.iter().map(|module| module.text()).collect();
    let spot = |span: Span| Spot {
        field: rego.modules[span.module].field.clone(),
        range: span.start..span.end,
    };
    let (mut modules, mut faults) = (Vec::new(), Vec::new());
    for (index, text) in texts.iter().enumerate() {
        match parse::parse(text, index, rego.version) {
            Ok(module) => modules.push(module),
            Err(fault) => faults.push(fault),
        }
    }
    let (mut reads, mut is_too_deep) = (None, false);
    if faults.is_empty() {
        let program = lower::lower(&modules, &mut faults);
        check(&program, rego, &mut faults);
        is_too_deep = !is_refused(&faults) && nesting::may_nest_too_deeply(&program);
        // One cause behind many errors: v1 keywords that v0 has read as the names of rules.
        if let Some(cause) = modules.iter().find_map(|module| module.stray_keyword()) {
            faults = match is_refused(&faults) {
                true => vec![cause],
                false => vec![CodeFault { verdict: Verdict::Ineffective, ..cause }],
            };
        } else if !is_refused(&faults) {
            reads = flow::reads(&program, spot);
            reads.iter_mut().for_each(|reads| reads.needs = needs::of(&program, spot));
            let start = Span { module: 0, start: 0, end: 0 };
            let reason = "it compiles, but is too involved to tell what it reads";
            faults.extend(reads.is_none().then(|| CodeFault::unjudged(start, reason)));
        }
    }
    faults.sort_by_key(|fault| (fault.verdict != Verdict::Refused, fault.at));
    faults.dedup_by(|one, other| one.at == other.at);
    faults.truncate(MOST_FAULTS);
    let faults = faults.into_iter().map(|fault| fault.placed(spot)).collect();
    (Compiled { faults, reads }, is_too_deep)
}

fn is_refused(faults: &[CodeFault<Span>]) -> bool {
    faults.iter().any(|fault| fault.verdict == Verdict::Refused)
}

/// Each step presumes that those before it found nothing.
fn check(program: &ResolvedRego, rego: &Rego<'_>, faults: &mut Vec<CodeFault<Span>>) {
    link::check(program, rego.version, faults);
    for step in [safety::check, types::check] {
        if !is_refused(faults) {
            step(program, faults);
        }
    }
}
