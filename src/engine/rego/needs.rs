//! The calls of built-in functions that not every Gatekeeper has.

use super::tree::{Callee, Kind, ResolvedRego, Span};
use crate::engine::fault::Spot;
use crate::gatekeeper::versions::Feature;

pub fn of(program: &ResolvedRego, spot: impl Fn(Span) -> Spot) -> Vec<(Feature, Spot)> {
    let mut needs = Vec::new();
    for rule in program.rules.values().flatten() {
        rule.each_term(&mut |term, _| {
            if let Kind::Call(Callee::Builtin(builtin), _) = &term.kind {
                needs.extend(Feature::of_function(builtin.name).map(|it| (it, spot(term.span))));
            }
        });
    }
    needs
}
