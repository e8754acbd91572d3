//! A template's CEL for both of its hosts, and what it is given.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value as Json;

use super::validator::{Settled, Validator};
use crate::engine::cel::issue::Failure;
use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::reads::reads_of;
use crate::engine::cel::template::{Host, Template};
use crate::engine::cel::value::Value;
use crate::engine::obstacle::Obstacle;
use crate::engine::reads::Reads;
use crate::gatekeeper::code::Located;

/// Each overrun is a verdict, but a slow one. After so many, only the quick objects are judged.
const MOST_OVERRUNS: usize = 32;
const TIME_AFTER_OVERRUNS: Duration = Duration::from_millis(20);

/// A value that is ready for CEL.
#[derive(Clone)]
pub struct Datum(Value);

impl Datum {
    /// `key` is the one that it has in a request.
    pub fn new(key: &str, json: &Json) -> Self {
        Self(Value::of_field(key, json))
    }
}

/// A constraint, and on how many objects it has spent Kubernetes' whole budget.
pub struct Params {
    whole: Value,
    overruns: AtomicUsize,
    /// For Gatekeeper, and for the API server.
    settled: [OnceLock<Option<Settled>>; 2],
}

impl Params {
    pub fn new(constraint: &Json) -> Self {
        Self {
            whole: Value::of_json(constraint),
            overruns: AtomicUsize::new(0),
            settled: Default::default(),
        }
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
        let no_namespace = "reads `namespaceObject`, and the object's Namespace is not at hand";
        let no_authorizer = Err("asks the `authorizer`, which only a cluster has");
        let names = [
            ("object", Ok(&activation.object.0)),
            ("oldObject", Ok(&activation.old_object.0)),
            ("request", Ok(&activation.request.0)),
            ("params", Ok(&params.whole)),
            ("namespaceObject", activation.namespace.as_ref().map(|it| &it.0).ok_or(no_namespace)),
            ("authorizer", no_authorizer),
            ("authorizer.requestResource", no_authorizer),
        ];
        let validator =
            if activation.is_at_api_server { self.served.as_ref() } else { Some(&self.own) };
        let Some(validator) = validator else { return Ok(Vec::new()) };
        let is_spent = params.overruns.load(Relaxed) >= MOST_OVERRUNS;
        let meter = Meter::within(if is_spent { time.min(TIME_AFTER_OVERRUNS) } else { time });
        let settled = params.settled[usize::from(activation.is_at_api_server)]
            .get_or_init(|| validator.settle(&params.whole, &meter.brief()));
        if let Some(messages) =
            settled.as_ref().and_then(|it| validator.try_quickly(&names, it, &meter.brief()))
        {
            return Ok(messages);
        }
        let outcome = validator.run(&names, &meter).map_err(Stop::into_obstacle);
        if meter.has_overrun() {
            params.overruns.fetch_add(1, Relaxed);
        }
        outcome
    }
}
