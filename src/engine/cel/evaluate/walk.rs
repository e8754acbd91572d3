//! Works out the value of an expression, within a number of steps.

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, MapExpr, SelectExpr};
use kube_cel::cel::{IdedExpr, Value};

use super::calls;
use super::values::{self, Activation, Datum, Evaluated, Stop, as_optional};
use crate::engine::cel::names;
use crate::engine::obstacle::Obstacle;

/// Kubernetes allows as many units of cost, which it counts a little differently.
const MOST_STEPS: usize = 1_000_000;
/// Variables that use variables nest deeper than any one expression may.
const DEEPEST: usize = 512;
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

pub struct Walk<'w> {
    activation: &'w Activation,
    constraint: &'w Value,
    variables: &'w [(&'w str, IdedExpr)],
    /// Each variable's value, once it has been asked for.
    known: Vec<Option<Evaluated>>,
    pub(super) locals: Vec<(&'w str, Evaluated)>,
    steps_left: usize,
    depth: usize,
}

impl<'w> Walk<'w> {
    pub fn new(
        activation: &'w Activation,
        constraint: &'w Datum,
        variables: &'w [(&'w str, IdedExpr)],
    ) -> Self {
        Self {
            activation,
            constraint: &constraint.0,
            variables,
            known: vec![None; variables.len()],
            locals: Vec::new(),
            steps_left: MOST_STEPS,
            depth: 0,
        }
    }

    pub(super) fn spend(&mut self, steps: usize) -> Evaluated<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        match self.steps_left == 0 || self.depth > DEEPEST {
            true => Err(Stop::Unjudged(Obstacle::Runaway("time"))),
            false => Ok(()),
        }
    }

    pub fn value(&mut self, expression: &'w IdedExpr) -> Evaluated {
        self.spend(1)?;
        self.depth += 1;
        let value = match &expression.expr {
            Expr::Literal(literal) => {
                Value::try_from(literal.to_val().as_ref()).map_err(|_| Stop::mistyped("a literal"))
            }
            Expr::Ident(name) => self.name(name.trim_start_matches('.')),
            Expr::Select(select) => self.select(select),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(over) => self.comprehension(over),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Struct(_) | Expr::Unspecified => Err(unsupported("a message type")),
        };
        self.depth -= 1;
        value
    }

    pub(super) fn truth(&mut self, expression: &'w IdedExpr) -> Evaluated<bool> {
        match self.value(expression)? {
            Value::Bool(truth) => Ok(truth),
            _ => Err(Stop::mistyped("a condition")),
        }
    }

    fn local(&self, name: &str) -> Option<&Evaluated> {
        self.locals.iter().rev().find(|local| local.0 == name).map(|local| &local.1)
    }

    fn name(&self, name: &str) -> Evaluated {
        let Activation { object, old_object, request, namespace } = self.activation;
        match (name, self.local(name), namespace) {
            (_, Some(value), _) => value.clone(),
            ("object", ..) => Ok(object.0.clone()),
            ("oldObject", ..) => Ok(old_object.0.clone()),
            ("request", ..) => Ok(request.0.clone()),
            ("params", ..) => Ok(self.constraint.clone()),
            ("namespaceObject", _, Some(namespace)) => Ok(namespace.0.clone()),
            _ if TYPES.contains(&name) => Ok(calls::type_named(name)),
            _ => Err(unsupported(name)),
        }
    }

    fn is_variables(&self, operand: &IdedExpr) -> bool {
        matches!(&operand.expr, Expr::Ident(name) if name == "variables")
            && self.local("variables").is_none()
    }

    fn variable(&mut self, name: &str) -> Evaluated {
        let variables = self.variables;
        let Some(at) = variables.iter().position(|variable| variable.0 == name) else {
            let Activation { object, old_object, .. } = self.activation;
            return match (name, &object.0) {
                ("anyObject", Value::Null) => Ok(old_object.0.clone()),
                ("anyObject", object) => Ok(object.clone()),
                ("params", _) => {
                    let spec =
                        values::part(self.constraint, &"spec".into())?.unwrap_or(&Value::Null);
                    Ok(values::part(spec, &"parameters".into())?.cloned().unwrap_or(Value::Null))
                }
                _ => Err(unsupported(name)),
            };
        };
        if let Some(known) = &self.known[at] {
            return known.clone();
        }
        let outer = std::mem::take(&mut self.locals);
        let value = self.value(&variables[at].1).map_err(|stop| match stop {
            Stop::Error(error) => {
                Stop::Error(format!("composited variable {name:?} fails to evaluate: {error}"))
            }
            unjudged => unjudged,
        });
        self.locals = outer;
        self.known[at].insert(value).clone()
    }

    fn select(&mut self, SelectExpr { operand, field, test }: &'w SelectExpr) -> Evaluated {
        if self.is_variables(operand) {
            return self.variable(field).map(|value| if *test { Value::Bool(true) } else { value });
        }
        let found = values::select(&self.value(operand)?, &field.as_str().into(), *test)?;
        Ok(if *test { Value::Bool(as_optional(&found).flatten().is_some()) } else { found })
    }

    fn call(&mut self, call: &'w CallExpr) -> Evaluated {
        let name = call.func_name.trim_start_matches('.');
        match (name, call.target.as_deref(), &call.args[..]) {
            ("_&&_" | "_||_", _, [left, right]) => {
                let (decisive, left) = (name == "_||_", self.truth(left));
                if left.as_ref().is_ok_and(|left| *left == decisive) {
                    return Ok(Value::Bool(decisive));
                }
                combine(decisive, left, self.truth(right)).map(Value::Bool)
            }
            ("_?_:_", _, [condition, then, otherwise]) => {
                let chosen = if self.truth(condition)? { then } else { otherwise };
                self.value(chosen)
            }
            ("@not_strictly_false", _, [so_far]) => Ok(self.truth(so_far).unwrap_or(true).into()),
            ("_[_]" | "_[?_]" | "_?._", _, [whole, index]) => {
                if self.is_variables(whole)
                    && let Value::String(field) = self.value(index)?
                {
                    let value = self.variable(&field)?;
                    return Ok(if name == "_[_]" { value } else { values::optional(Some(value)) });
                }
                values::select(&self.value(whole)?, &self.value(index)?, name != "_[_]")
            }
            ("or" | "orValue", Some(target), [fallback]) => {
                let first = self.value(target)?;
                match as_optional(&first).ok_or_else(|| Stop::mistyped(name))? {
                    Some(inner) if name == "orValue" => Ok(inner.clone()),
                    Some(_) => Ok(first),
                    None => self.value(fallback),
                }
            }
            (_, Some(target), arguments) if names::variables_of_macro(name).is_some() => {
                self.expand(name, target, arguments)
            }
            (_, Some(IdedExpr { expr: Expr::Ident(prefix), .. }), arguments)
                if calls::is_namespace(prefix) && self.local(prefix).is_none() =>
            {
                self.function(&format!("{prefix}.{name}"), None, arguments)
            }
            (_, target, arguments) => self.function(name, target, arguments),
        }
    }

    fn function(
        &mut self,
        name: &str,
        target: Option<&'w IdedExpr>,
        arguments: &'w [IdedExpr],
    ) -> Evaluated {
        let given = target.into_iter().chain(arguments).map(|each| self.value(each));
        let given = given.collect::<Evaluated<Vec<_>>>()?;
        self.spend(calls::cost(name, &given, self.steps_left))?;
        calls::call(name, target.is_some(), given)
    }

    fn list(&mut self, list: &'w ListExpr) -> Evaluated {
        let mut items = Vec::with_capacity(list.elements.len());
        for (at, element) in list.elements.iter().enumerate() {
            items.extend(self.unless_absent(element, list.optional_indices.contains(&at))?);
        }
        Ok(values::list(items))
    }

    fn map(&mut self, map: &'w MapExpr) -> Evaluated {
        let mut entries = Vec::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else {
                return Err(unsupported("a message type"));
            };
            let key = values::key(self.value(&entry.key)?)?;
            entries.extend(
                self.unless_absent(&entry.value, entry.optional)?.map(|value| (key, value)),
            );
        }
        Ok(values::map(entries))
    }

    fn unless_absent(
        &mut self,
        element: &'w IdedExpr,
        is_optional: bool,
    ) -> Evaluated<Option<Value>> {
        match self.value(element)? {
            value if is_optional => {
                Ok(as_optional(&value).ok_or_else(|| Stop::mistyped("?"))?.cloned())
            }
            value => Ok(Some(value)),
        }
    }
}

/// Two sides of `||`, where true is `decisive`, or of `&&`.
pub(super) fn combine(
    decisive: bool,
    left: Evaluated<bool>,
    right: Evaluated<bool>,
) -> Evaluated<bool> {
    match (left, right) {
        (Ok(side), _) | (_, Ok(side)) if side == decisive => Ok(decisive),
        (Err(stop @ Stop::Unjudged(_)), _) | (_, Err(stop @ Stop::Unjudged(_))) => Err(stop),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
        _ => Ok(!decisive),
    }
}

fn unsupported(what: &str) -> Stop {
    Stop::Unjudged(Obstacle::Unsupported(format!("its CEL uses {what}, which only a cluster has")))
}
