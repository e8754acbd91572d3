//! Runs a template's CEL as Gatekeeper does: conditions, then validations, then their messages.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::walk::{Runnable, Variables, Walk};
use crate::engine::cel::expression::Expression;
use crate::engine::cel::issue::Failure;
use crate::engine::cel::meter::{COST_LIMIT, Meter, Stop};
use crate::engine::cel::reads::reads_of;
use crate::engine::cel::template::{Host, Template};
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::obstacle::Obstacle;
use crate::engine::reads::Reads;
use crate::gatekeeper::code::Located;

/// Kubernetes drops a longer message that an expression has made.
const LONGEST_MESSAGE: usize = 5 * 1024;
/// Each overrun is a verdict, but a slow one. After so many, only the quick objects are judged.
const MOST_OVERRUNS: usize = 32;
const TIME_AFTER_OVERRUNS: Duration = Duration::from_millis(20);
const OVER_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

/// A value that is ready for CEL.
#[derive(Clone)]
pub struct Datum(Value);

impl Datum {
    pub fn new(json: &Json) -> Self {
        Self(Value::of_json(json))
    }
}

/// A constraint, and on how many objects it has spent Kubernetes' whole budget.
pub struct Params {
    whole: Value,
    overruns: AtomicUsize,
}

impl Params {
    pub fn new(constraint: &Json) -> Self {
        Self { whole: Value::of_json(constraint), overruns: AtomicUsize::new(0) }
    }
}

pub struct Activation {
    pub object: Datum,
    pub old_object: Datum,
    pub request: Datum,
    /// `None` if it is not known.
    pub namespace: Option<Datum>,
    /// Otherwise Gatekeeper itself evaluates it.
    pub is_at_api_server: bool,
}

pub struct CelProgram<'a> {
    own: Validator<'a>,
    /// `None` if the API server refuses the admission policy.
    served: Option<Validator<'a>>,
    /// Whether it compiles only for the API server, so that the two judge differently.
    pub needs_api_server: bool,
}

struct Validator<'a> {
    host: Host,
    variables: Variables<'a>,
    conditions: Vec<Test<'a>>,
    validations: Vec<Validation<'a>>,
    /// Whether an error is a violation.
    fails_closed: bool,
}

struct Test<'a> {
    text: &'a str,
    runnable: Runnable,
}

struct Validation<'a> {
    test: Test<'a>,
    message: &'a str,
    message_expression: Option<Runnable>,
}

/// Whether a test holds, or else the words for its error.
type Held = Result<bool, String>;

impl<'a> CelProgram<'a> {
    pub fn new(source: &Located<'a>) -> Result<(Self, Reads), Obstacle> {
        let [own, served] =
            [Host::Gatekeeper, Host::ApiServer].map(|host| Template::compile(source, host));
        for expression in own.expressions().chain(served.expressions()) {
            if let Err(Failure::Unjudged(why)) = &expression.compiled {
                return Err(Obstacle::Unsupported(why.clone()));
            }
        }
        let compiles =
            |template: &Template<'_>| template.expressions().all(|each| each.compiled.is_ok());
        let (reads, needs_api_server) = (reads_of(&served), compiles(&served) && !compiles(&own));
        let fails_closed = source.node.text_at(&["failurePolicy"]) != Some("Ignore");
        let served =
            compiles(&served).then(|| Validator::new(served, Host::ApiServer, fails_closed));
        Ok((
            Self {
                own: Validator::new(own, Host::Gatekeeper, fails_closed),
                served,
                needs_api_server,
            },
            reads,
        ))
    }

    /// The message of each violation.
    pub fn run(
        &self,
        activation: &Activation,
        params: &Params,
        time: Duration,
    ) -> Result<Vec<String>, Obstacle> {
        let known = |datum: &Datum| Ok(datum.0.clone());
        let no_namespace = || {
            Err(Stop::unsupported(
                "reads `namespaceObject`, and the object's Namespace is not at hand",
            ))
        };
        let no_authorizer =
            || Err(Stop::unsupported("asks the `authorizer`, which only a cluster has"));
        let names = [
            ("object", known(&activation.object)),
            ("oldObject", known(&activation.old_object)),
            ("request", known(&activation.request)),
            ("params", Ok(params.whole.clone())),
            ("namespaceObject", activation.namespace.as_ref().map_or_else(no_namespace, known)),
            ("authorizer", no_authorizer()),
            ("authorizer.requestResource", no_authorizer()),
        ];
        let validator =
            if activation.is_at_api_server { self.served.as_ref() } else { Some(&self.own) };
        let Some(validator) = validator else { return Ok(Vec::new()) };
        let is_spent = params.overruns.load(Relaxed) >= MOST_OVERRUNS;
        let meter = Meter::within(if is_spent { time.min(TIME_AFTER_OVERRUNS) } else { time });
        let outcome = validator.run(&names, &meter).map_err(Stop::into_obstacle);
        if meter.has_overrun() {
            params.overruns.fetch_add(1, Relaxed);
        }
        outcome
    }
}

impl<'a> Validator<'a> {
    fn new(template: Template<'a>, host: Host, fails_closed: bool) -> Self {
        let validations = template.validations.into_iter().map(|validation| Validation {
            test: Test::new(validation.test),
            message: validation.message,
            message_expression: validation.message_expression.map(|each| Test::new(each).runnable),
        });
        Self {
            host,
            variables: template
                .variables
                .into_iter()
                .map(|(name, each)| (name, Test::new(each).runnable))
                .collect(),
            conditions: template.conditions.into_iter().map(Test::new).collect(),
            validations: validations.collect(),
            fails_closed,
        }
    }

    fn run(&self, names: &[(&'static str, Outcome)], meter: &Meter) -> Result<Vec<String>, Stop> {
        match self.is_matched(names, meter)? {
            Ok(true) => self.validate(names, meter),
            Ok(false) => Ok(Vec::new()),
            Err(error) => Ok(self.failure(error).collect()),
        }
    }

    /// The API server has ten times Gatekeeper's budget, which is not followed to its end.
    fn over_budget(&self) -> Result<String, Stop> {
        if self.host == Host::Gatekeeper { Ok(OVER_BUDGET.into()) } else { Err(Stop::OUT_OF_TIME) }
    }

    fn failure(&self, error: String) -> std::option::IntoIter<String> {
        self.fails_closed.then_some(error).into_iter()
    }

    /// A condition that is false counts for more than one that fails.
    fn is_matched(&self, names: &[(&'static str, Outcome)], meter: &Meter) -> Result<Held, Stop> {
        let mut walk = Walk::new(names, &self.variables, meter);
        let (mut errors, mut is_excluded, mut unknown) = (IndexSet::new(), false, Ok(()));
        for condition in &self.conditions {
            match condition.holds(&mut walk) {
                Ok(Ok(holds)) => is_excluded |= !holds,
                Ok(Err(error)) => _ = errors.insert(error),
                Err(stop @ Stop::Unjudged(Obstacle::Unsupported(_))) => unknown = Err(stop),
                Err(stop) => return Err(stop),
            }
        }
        meter.settle()?;
        Ok(match &Vec::from_iter(errors)[..] {
            _ if is_excluded => Ok(false),
            _ if unknown.is_err() => return unknown.map(|()| Ok(false)),
            [] => Ok(true),
            [only] => Err(only.clone()),
            several => Err(format!("[{}]", several.join(", "))),
        })
    }

    /// Kubernetes works out every message, needed or not, and from the same budget.
    fn validate(
        &self,
        names: &[(&'static str, Outcome)],
        meter: &Meter,
    ) -> Result<Vec<String>, Stop> {
        let mut walk = Walk::new(names, &self.variables, meter);
        let held = match self
            .validations
            .iter()
            .map(|each| each.test.holds(&mut walk))
            .collect::<Result<Vec<_>, _>>()
        {
            Err(Stop::OverBudget) => return Ok(self.failure(self.over_budget()?).collect()),
            held => held?,
        };
        meter.charge(meter.settle()?)?;
        let (mut walk, mut messages) = (Walk::new(names, &self.variables, meter), Vec::new());
        for (validation, holds) in self.validations.iter().zip(&held) {
            let tree = validation.message_expression.iter().flatten().next();
            match (tree.map(|tree| walk.result(tree)).transpose(), holds) {
                (Err(Stop::OverBudget), _) => break,
                (Err(stop @ Stop::Unjudged(Obstacle::Runaway(_))), _) => return Err(stop),
                (Err(stop @ Stop::Unjudged(_)), Ok(false)) => return Err(stop),
                (made, Ok(false)) => messages.push(validation.message(made.ok().flatten())),
                (_, Err(error)) => messages.extend(self.failure(error.clone())),
                (_, Ok(true)) => {}
            }
        }
        if meter.settle()? <= COST_LIMIT {
            return Ok(messages);
        }
        let spent = format!("failed messageExpression: {}", self.over_budget()?);
        let errors = held.into_iter().map(|holds| holds.err().unwrap_or_else(|| spent.clone()));
        Ok(errors.flat_map(|error| self.failure(error)).collect())
    }
}

impl<'a> Test<'a> {
    fn new(expression: Expression<'a>) -> Self {
        let text = expression.text;
        Self {
            text,
            runnable: expression
                .compiled
                .map(|checked| checked.tree)
                .map_err(|failure| failure.words(text)),
        }
    }

    fn holds<'w>(&'w self, walk: &mut Walk<'w>) -> Result<Held, Stop> {
        match self.runnable.as_ref().map(|tree| walk.result(tree)) {
            Err(why) => Ok(Err(format!("compilation error: {why}"))),
            Ok(Ok(value)) => Ok(Ok(value == Value::Bool(true))),
            Ok(Err(Stop::Error(error))) => {
                Ok(Err(format!("expression '{}' resulted in error: {error}", self.text)))
            }
            Ok(Err(stop)) => Err(stop),
        }
    }
}

impl Validation<'_> {
    fn message(&self, made: Option<Value>) -> String {
        made.and_then(usable_message).unwrap_or_else(|| match self.message.trim() {
            "" => format!("failed expression: {}", self.test.text.trim()),
            fixed => fixed.to_owned(),
        })
    }
}

/// What a `messageExpression` gave, if Kubernetes shows it.
pub fn usable_message(made: Value) -> Option<String> {
    let Value::String(text) = made else { return None };
    let text = text.trim();
    ((1..=LONGEST_MESSAGE).contains(&text.len()) && !text.contains('\n')).then(|| text.to_owned())
}
