//! What `with` can replace, and the results that hold only as long as it has not.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::engine::rego::plan::steps::{Callable, NodeId};
use crate::engine::rego::tree::Span;
use crate::engine::rego::value::Value;

#[derive(Clone)]
pub enum Mock {
    Result(Value),
    Function(Callable),
}

/// The arguments of a call, which are kept so that their addresses stay theirs, and its result.
type Remembered = (Vec<Value>, Option<Value>);

pub struct Context {
    pub input: Value,
    /// Paths of `data`. A later one lies over an earlier one.
    pub documents: Vec<(Vec<Value>, Value)>,
    pub mocks: Vec<(Callable, Mock)>,
    pub rules: HashMap<NodeId, Option<Value>>,
    pub calls: HashMap<(NodeId, Vec<Identity>), Remembered>,
    /// The first few calls with one argument, each with its result.
    pub early_calls: Vec<(NodeId, Value, Option<Value>)>,
    /// The comprehensions that have been run for all keys of their index.
    pub indexed: HashSet<Span>,
    /// What the results take.
    pub rule_bytes: usize,
    pub call_bytes: usize,
}

impl Context {
    pub fn new(input: Value) -> Self {
        Self {
            input,
            documents: Vec::new(),
            mocks: Vec::new(),
            rules: HashMap::default(),
            calls: HashMap::default(),
            early_calls: Vec::new(),
            indexed: HashSet::default(),
            rule_bytes: 0,
            call_bytes: 0,
        }
    }

    /// The same, with no results.
    pub fn inner(&self) -> Self {
        let (documents, mocks) = (self.documents.clone(), self.mocks.clone());
        Self { documents, mocks, ..Self::new(self.input.clone()) }
    }
}

/// Stands for an argument, and is quick to hash whatever its size.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    Address(usize),
    Text(Arc<str>),
    /// As it is printed.
    Other(String),
}

impl Identity {
    pub fn of(value: &Value) -> Self {
        /// Small collections are often built anew for each call.
        const SMALL: usize = 256;
        match (value, value.address()) {
            (Value::String(text), _) => Self::Text(Arc::clone(text)),
            (_, Some(address)) if value.weight() > SMALL => Self::Address(address),
            _ => Self::Other(value.to_string()),
        }
    }
}
