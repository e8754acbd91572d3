//! The syntax and the built-in functions that not every Gatekeeper has.

use super::tree::{Callee, Kind, ResolvedRego, Span};
use crate::engine::fault::Spot;
use crate::gatekeeper::versions::Feature;

pub fn of(program: &ResolvedRego, spot: impl Fn(Span) -> Spot) -> Vec<(Feature, Spot)> {
    let template_string = program.template_string.map(|at| (Feature::TemplateStrings, spot(at)));
    let mut needs = Vec::from_iter(template_string);
    for rule in program.rules.values().flatten() {
        rule.each_term(&mut |term, _| {
            if let Kind::Call(Callee::Builtin(builtin), _) = &term.kind {
                needs.extend(Feature::of_function(builtin.name).map(|it| (it, spot(term.span))));
            }
        });
    }
    needs
}
