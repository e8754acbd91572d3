//! The functions that CEL has in Kubernetes 1.34.

mod conversions;
pub mod format;
mod function;
mod kubernetes;
mod lists;
mod operators;
mod optionals;
pub mod patterns;
mod strings;
mod time;

use std::sync::LazyLock;

use indexmap::IndexMap;

use super::compare::has_order;
use super::meter::{Meter, Stop};
use super::types::Type;
use super::value::{Outcome, Value};
use function::{Arguments, Function};

pub struct Overload {
    pub function: &'static Function,
    pub parameters: Vec<Type>,
    pub result: Type,
}

static OVERLOADS: LazyLock<IndexMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    let tables = [
        operators::FUNCTIONS,
        conversions::FUNCTIONS,
        lists::FUNCTIONS,
        strings::FUNCTIONS,
        format::FUNCTIONS,
        patterns::FUNCTIONS,
        time::FUNCTIONS,
        optionals::FUNCTIONS,
        kubernetes::FUNCTIONS,
    ];
    let mut all: IndexMap<_, Vec<_>> = IndexMap::new();
    for function in tables.into_iter().flatten() {
        for variant in function.variants.split(' ') {
            for signature in function.signatures.replace('$', variant).split(';') {
                let (mut parameters, result) = signature.split_once("->").unwrap_or_default();
                let (parameters, result) = (Type::parse_all(&mut parameters), Type::parse(result));
                all.entry(function.name).or_default().push(Overload {
                    function,
                    parameters,
                    result,
                });
            }
        }
    }
    all
});

pub fn overloads(name: &str) -> Option<&'static [Overload]> {
    OVERLOADS.get(name).map(Vec::as_slice)
}

/// Each with its namespace, if it has one.
pub fn names() -> impl Iterator<Item = &'static str> {
    OVERLOADS.keys().copied()
}

/// What a call may mean after the check.
#[derive(Clone, Copy, Default)]
pub struct Callee {
    /// Just one if the types told, and else all of that name.
    pub overloads: &'static [Overload],
}

impl Callee {
    pub fn is_known(self) -> bool {
        self.overloads.len() == 1
    }

    /// Kubernetes crashes when it reckons the cost of sorting what is no list.
    fn crash_on(self, last: &Value) -> Result<(), Stop> {
        let [Overload { function, .. }] = self.overloads else { return Ok(()) };
        if !["distinct", "sort", "@sortByAssociatedKeys"].contains(&function.name)
            || matches!(last, Value::List(_))
        {
            return Ok(());
        }
        let missing =
            if has_order(last) && !matches!(last, Value::Bool(_)) { "Contains" } else { "Add" };
        Err(Stop::Crash(format!(
            "interface conversion: {} is not traits.Lister: missing method {missing}",
            last.go_type()
        )))
    }

    /// What becomes of the call if an argument is an error.
    pub fn pass_on(self, error: Stop, meter: &Meter) -> Outcome {
        self.crash_on(&Value::Lost("".into()))?;
        meter.charge(1).and(Err(error))
    }

    pub fn call(self, values: &[Value], meter: &Meter) -> Outcome {
        values.last().map_or(Ok(()), |last| self.crash_on(last))?;
        let fits = |overload: &&Overload| {
            let mut pairs = overload.parameters.iter().zip(values);
            overload.function.takes_anything
                || overload.parameters.len() == values.len()
                    && pairs.all(|(wanted, value)| wanted.admits(value))
        };
        let Some(Overload { function, .. }) = self.overloads.iter().find(fits) else {
            meter.charge(1)?;
            let name = self.overloads.first().map_or("", |overload| overload.function.name);
            let types: Vec<_> = values.iter().map(Value::type_name).collect();
            return Err(format!("no such overload: {name}({})", types.join(", ")).into());
        };
        let is_cheap = function.is_cheap_if_dynamic && !self.is_known();
        meter.scan(values.iter().map(Value::text_bytes).sum())?;
        meter.charge(if is_cheap { 1 } else { (function.cost)(values) })?;
        (function.run)(&Arguments { name: function.name, values, meter })?.unless_too_deep()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_signature_names_known_types() {
        for overload in super::OVERLOADS.values().flatten() {
            let types = format!("{:?} {:?}", overload.parameters, overload.result);
            assert!(!types.contains("Error"), "{}: {types}", overload.function.name);
        }
    }
}
