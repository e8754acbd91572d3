//! What must hold for any text as an expression, for the fuzzer and for a seeded test.

use std::time::Duration;

use serde_json::json;

use super::compile_cel;
use super::evaluate::{Activation, CelProgram, Datum, Params};
use crate::gatekeeper::code::Located;
use crate::yaml::{Path, Tree};

/// Nothing panics, and each fault points into the text. Gives whether it compiles.
pub fn check_expression(text: &str) -> bool {
    let source = json!({
        "variables": [{"name": "it", "expression": text}],
        "validations": [{"expression": "[variables.it] == []", "messageExpression": "'%s'.format([variables.it])"}],
    });
    let Ok(tree) = Tree::of_json(&source) else { return false };
    let source = Located { field: Path::default(), node: tree.document(0).root() };
    let compiled = compile_cel(&source);
    for fault in &compiled.faults {
        assert!(!fault.problem.contains("own engine"), "{text}");
        let is_own = fault.at.field == Path::default().key("variables").index(0).key("expression");
        assert!(!is_own || text.get(fault.at.range.clone()).is_some(), "{text}");
    }
    let spec =
        json!({"name": "wéb", "count": 3, "ports": [80, 443], "memory": "1.5Gi", "nothing": null});
    let object = Datum::new("object", &json!({"spec": spec}));
    let activation = Activation {
        old_object: object.clone(),
        request: object.clone(),
        object,
        namespace: None,
        is_at_api_server: false,
    };
    drop(CelProgram::new(&source).map(|(program, _)| {
        program.run(&activation, &Params::new(&json!({})), Duration::from_millis(100))
    }));
    compiled.reads.is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn garbled_expressions_cause_no_panic() {
        let lines = include_str!("../../../tests/cases/cel.txt").lines().skip(4);
        let seeds: Vec<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with([' ', '='])).collect();
        let pieces: Vec<_> = "é \\ ' \" ` % . ? - ( ) [ ] { } , : 0 9e9 0x u \u{0} 1e99999999 -9223372036854775808 null".split(' ').collect();
        let (mut random, mut compiled) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let mut text = seeds[random.usize(..seeds.len())].to_owned();
            for _ in 0..random.usize(1..3) {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                let end = text.ceil_char_boundary(start + random.usize(..3));
                text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
            }
            compiled += usize::from(super::check_expression(&text));
        }
        assert!(compiled > 100, "only {compiled} were run");
    }
}
