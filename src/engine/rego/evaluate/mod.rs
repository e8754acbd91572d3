//! Runs Rego in `regorus` so that it gives the results that OPA gives.

mod data;
mod functions;
mod glob;
mod keys;
mod meter;
mod negation;
mod regexes;
mod shapes;
mod sprintf;
mod syntax;
mod texts;

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, PolicyLengthConfig, Value};

pub use data::Data;

use super::{header, parse};
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::code::RegoVersion;
use meter::Meter;

/// For one constraint and one object. Gatekeeper's webhook has as long for a whole request.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub struct RegoProgram {
    /// As `regorus` must have them spelt.
    modules: Vec<String>,
    version: RegoVersion,
    entry: String,
    /// An engine serves one evaluation at a time, so each busy thread ends up with its own.
    idle: Mutex<Vec<Loaded>>,
}

struct Loaded {
    engine: Engine,
    meter: Arc<Meter>,
    inventory: Option<u64>,
}

/// What `data` holds. It is loaded again only when the number changes.
pub struct Documents<'d> {
    pub number: u64,
    pub parts: &'d dyn Fn() -> Vec<Data>,
}

impl RegoProgram {
    /// The first module has `violation`; the others are its libs.
    pub fn new(texts: &[&str], version: RegoVersion) -> Result<Self, Obstacle> {
        let (mut modules, mut entry) = (Vec::new(), None);
        for (index, text) in texts.iter().enumerate() {
            let parsed = |text: &str| {
                parse::parse(text, index, version)
                    .map_err(|fault| Obstacle::Unsupported(fault.problem))
            };
            let mut module = parsed(text)?;
            while let Some(text) = negation::hoist(&module) {
                module = parsed(&text)?;
            }
            if let Some(text) = shapes::counted(&module) {
                module = parsed(&text)?;
            }
            entry.get_or_insert_with(|| header::constant_path(&module.syntax.package.refr));
            modules.push(keys::pinned(&module));
        }
        let entry = format!("data.{}.violation", entry.unwrap_or_default().join("."));
        Ok(Self { modules, version, entry, idle: Mutex::default() })
    }

    /// The message of each violation.
    pub fn run(
        &self,
        input: Data,
        inventory: Option<Documents<'_>>,
    ) -> Result<Vec<String>, Obstacle> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let number = inventory.as_ref().map(|documents| documents.number);
        let ready = idle().pop().filter(|loaded| loaded.inventory == number);
        let mut loaded = match ready {
            Some(loaded) => loaded,
            None => self.load(inventory).map_err(|error| obstacle(&error))?,
        };
        loaded.engine.set_input(input.0);
        let result = loaded.engine.eval_rule(self.entry.clone());
        if let Some(obstacle) = loaded.meter.reset() {
            return Err(obstacle);
        }
        // An engine that has failed is left midway, and is not used again.
        let violations = result.map_err(|error| obstacle(&error))?;
        idle().push(loaded);
        messages(&violations)
    }

    fn load(&self, inventory: Option<Documents<'_>>) -> anyhow::Result<Loaded> {
        const STEPS_BETWEEN_LOOKS: NonZeroU32 = NonZeroU32::MIN.saturating_add(255);
        let (mut engine, meter) = (Engine::new(), Arc::default());
        engine.set_rego_v0(self.version == RegoVersion::V0);
        // In OPA, a built-in function that fails is undefined.
        engine.set_strict_builtin_errors(false);
        engine.set_policy_length_config(PolicyLengthConfig {
            max_col: NonZeroU32::MAX,
            max_file_bytes: NonZeroUsize::MAX,
            max_lines: NonZeroUsize::MAX,
        });
        engine.set_execution_timer_config(ExecutionTimerConfig {
            limit: TIME_LIMIT,
            check_interval: STEPS_BETWEEN_LOOKS,
        });
        functions::add_to(&mut engine, &self.modules, &meter)?;
        for (index, text) in self.modules.iter().enumerate() {
            engine.add_policy(index.to_string(), text.clone())?;
        }
        for part in inventory.iter().flat_map(|documents| (documents.parts)()) {
            engine.add_data(part.0)?;
        }
        Ok(Loaded { engine, meter, inventory: inventory.map(|documents| documents.number) })
    }
}

fn obstacle(error: &anyhow::Error) -> Obstacle {
    match error.downcast_ref() {
        Some(LimitError::TimeLimitExceeded { .. }) => Obstacle::Runaway("time"),
        Some(_) => Obstacle::Runaway("memory"),
        None => {
            let report = error.to_string();
            let message = report.rsplit("error: ").next().and_then(|rest| rest.lines().next());
            Obstacle::Failed(format!(
                "its Rego stops with an error: {}",
                message.unwrap_or_default()
            ))
        }
    }
}

/// Gatekeeper keeps only `msg` and `details` of each, and drops one that has no `msg`.
fn messages(violations: &Value) -> Result<Vec<String>, Obstacle> {
    let members: Vec<_> = match violations {
        Value::Set(members) => members.iter().collect(),
        Value::Object(members) => members.keys().collect(),
        _ => Vec::new(),
    };
    let empty = Value::new_object();
    let kept = members.into_iter().filter(|each| each["msg"] != Value::Undefined).map(|each| {
        (&each["msg"], if each["details"] == Value::Undefined { &empty } else { &each["details"] })
    });
    let text = |(message, _): (&Value, _)| match message {
        Value::String(text) => Ok(text.to_string()),
        _ => Err(Obstacle::Failed("its Rego gives a msg that is no string".into())),
    };
    kept.collect::<BTreeSet<_>>().into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::{Data, Obstacle, RegoProgram, RegoVersion};

    fn run(rego: &str, version: RegoVersion, input: &str) -> Result<Vec<String>, Obstacle> {
        let input = Data::new(&serde_json::from_str(input).unwrap());
        RegoProgram::new(&[&format!("package p\n{rego}")], version)?.run(input, None)
    }

    /// The end-to-end suite holds the real OPA to the same file.
    #[test]
    fn each_case_gives_the_messages_that_opa_gives() {
        let mut cases =
            include_str!("../../../../tests/cases/evaluation.txt").split("\n== ").skip(1);
        let input = cases.next().unwrap().split_once('\n').unwrap().1;
        for case in cases {
            let (heading, rest) = case.split_once('\n').unwrap();
            let (rego, expected) = rest.split_once("-- messages").unwrap();
            let version = if heading.ends_with(" v1") { RegoVersion::V1 } else { RegoVersion::V0 };
            let messages = run(rego, version, input).unwrap();
            assert_eq!(messages, expected.lines().skip(1).collect::<Vec<_>>(), "{heading}");
        }
    }

    #[test]
    fn what_needs_the_outside_world_or_an_unknown_verb_is_no_verdict() {
        for call in ["external_data({})", "http.send({})", "sprintf(\"%+8.3e\", [1])"] {
            let rego = format!("violation[{{\"msg\": \"x\"}}] {{ not {call} }}");
            assert!(run(&rego, RegoVersion::V0, "{}").is_err(), "{call}");
        }
    }

    #[test]
    fn a_second_definition_does_not_hide_a_call_that_cannot_be_made() {
        let rego = "f(x) = y { y := io.jwt.decode(x) }\nf(x) = 1 { true }\nviolation[{\"msg\": \"x\"}] { f(\"a\") == 2 }";
        assert_eq!(run(rego, RegoVersion::V0, "{}"), Err(Obstacle::needs("io.jwt.decode")));
    }

    #[test]
    fn data_cannot_grow_without_bound() {
        let doubled = |step: &str| {
            let steps = (1..40)
                .map(|at| format!("s{at} := {}; ", step.replace('#', &format!("s{}", at - 1))));
            format!("s0 := \"ab\"; {}json.marshal(s39)", steps.collect::<String>())
        };
        for body in [
            "numbers.range(1, 10000000000)".to_owned(),
            "net.cidr_expand(\"10.0.0.0/1\")".to_owned(),
            "bits.lsh(1, 10000000000)".to_owned(),
            doubled("concat(\"\", [#, #])"),
            doubled("[#, #]"),
        ] {
            let rego = format!("violation[{{\"msg\": \"x\"}}] {{ {body} }}");
            assert_eq!(
                run(&rego, RegoVersion::V0, "{}"),
                Err(Obstacle::Runaway("memory")),
                "{body}"
            );
        }
    }
}
