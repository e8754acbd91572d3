//! Runs Rego in `regorus` so that it gives the results that OPA gives.

mod functions;
mod negation;
mod sprintf;

use std::num::{NonZeroU32, NonZeroUsize};

use regorus::{Engine, PolicyLengthConfig, Value};

use super::{header, parse};
use crate::gatekeeper::code::RegoVersion;

/// The `violation` of the first module; the others are its libs. An error means unjudged.
pub fn violations(
    modules: &[&str],
    version: RegoVersion,
    input: Value,
) -> anyhow::Result<Vec<Value>> {
    let mut engine = Engine::new();
    engine.set_rego_v0(version == RegoVersion::V0);
    // In OPA, a built-in function that fails is undefined.
    engine.set_strict_builtin_errors(false);
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col: NonZeroU32::MAX,
        max_file_bytes: NonZeroUsize::MAX,
        max_lines: NonZeroUsize::MAX,
    });
    functions::add_to(&mut engine)?;
    let mut entry = None;
    for (index, text) in modules.iter().enumerate() {
        let parsed = |text: &str| {
            parse::parse(text, index, version).map_err(|fault| anyhow::anyhow!(fault.problem))
        };
        let mut module = parsed(text)?;
        while let Some(text) = negation::hoist(&module) {
            module = parsed(&text)?;
        }
        entry.get_or_insert_with(|| header::constant_path(&module.syntax.package.refr).join("."));
        engine.add_policy(index.to_string(), module.adapted_text().to_owned())?;
    }
    engine.set_input(input);
    Ok(match engine.eval_rule(format!("data.{}.violation", entry.unwrap_or_default()))? {
        Value::Set(members) => members.iter().cloned().collect(),
        Value::Object(members) => members.keys().cloned().collect(),
        _ => Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use regorus::Value;

    use super::{RegoVersion, violations};

    /// The end-to-end suite holds the real OPA to the same file.
    #[test]
    fn each_case_gives_the_messages_that_opa_gives() {
        let mut cases =
            include_str!("../../../../tests/cases/evaluation.txt").split("\n== ").skip(1);
        let input =
            Value::from_json_str(cases.next().unwrap().split_once('\n').unwrap().1).unwrap();
        for case in cases {
            let (heading, rest) = case.split_once('\n').unwrap();
            let (rego, expected) = rest.split_once("-- messages").unwrap();
            let version = if heading.ends_with(" v1") { RegoVersion::V1 } else { RegoVersion::V0 };
            let found =
                violations(&[&format!("package p\n{rego}")], version, input.clone()).unwrap();
            let mut messages: Vec<_> =
                found.iter().map(|each| each["msg"].as_string().unwrap().to_string()).collect();
            messages.sort();
            assert_eq!(messages, expected.lines().skip(1).collect::<Vec<_>>(), "{heading}");
        }
    }

    #[test]
    fn what_needs_the_outside_world_or_an_unknown_verb_is_no_verdict() {
        for call in ["external_data({})", "http.send({})", "sprintf(\"%+8.3e\", [1])"] {
            let rego = format!("package p\nviolation[{{\"msg\": \"x\"}}] {{ not {call} }}");
            assert!(violations(&[&rego], RegoVersion::V0, Value::new_object()).is_err(), "{call}");
        }
    }
}
