//! Runs any Rego, for the fuzzer.

use std::time::Duration;

use serde_json::json;

use super::evaluate::{Data, Query};
use crate::gatekeeper::code::Rego;

/// Whatever comes of it is right, but for a panic.
pub fn run_briefly(rego: &Rego<'_>) {
    let Ok(program) = super::compile(rego).1 else { return };
    let object =
        json!({"spec": {"name": "wéb", "count": 3, "ports": [80, 443], "memory": "1.5Gi"}});
    let input = Data::of_review(&json!({"review": {"object": object}, "parameters": {}}));
    drop(program.run(Query { input, inventory: None, has: &|_| true }, Duration::from_millis(20)));
}
