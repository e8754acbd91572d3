//! Comprehensions, and the macros that the parser leaves as calls.

use std::cmp::Ordering;

use kube_cel::cel::common::ast::{ComprehensionExpr, Expr};
use kube_cel::cel::{IdedExpr, Value};

use super::values::{self, Evaluated, Stop, as_optional};
use super::walk::{Walk, combine};

impl<'w> Walk<'w> {
    fn with<T>(
        &mut self,
        locals: impl IntoIterator<Item = (&'w str, Evaluated)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let result = work(self);
        self.locals.truncate(outer);
        result
    }

    /// The result so far may be an error, which a later item can still outweigh.
    pub(super) fn comprehension(&mut self, over: &'w ComprehensionExpr) -> Evaluated {
        let range = self.value(&over.iter_range)?;
        let mut so_far = self.value(&over.accu_init);
        for (key, value) in values::entries(&range)? {
            let item = if matches!(range, Value::Map(_)) { key } else { value };
            let locals = [(&*over.accu_var, so_far.clone()), (&*over.iter_var, Ok(item))];
            let next = self.with(locals, |walk| {
                Ok(walk.truth(&over.loop_cond)?.then(|| walk.value(&over.loop_step)))
            });
            let Some(next) = next? else { break };
            so_far = next;
        }
        self.with([(&*over.accu_var, so_far)], |walk| walk.value(&over.result))
    }

    pub(super) fn expand(
        &mut self,
        name: &str,
        target: &'w IdedExpr,
        arguments: &'w [IdedExpr],
    ) -> Evaluated {
        let target = self.value(target)?;
        let variable = |argument: &'w IdedExpr| match &argument.expr {
            Expr::Ident(name) => Ok(name.as_str()),
            _ => Err(Stop::mistyped(name)),
        };
        match (name, arguments) {
            ("optMap" | "optFlatMap", [item, body]) => {
                let Some(inner) = as_optional(&target).ok_or_else(|| Stop::mistyped(name))? else {
                    return Ok(target);
                };
                let made =
                    self.with([(variable(item)?, Ok(inner.clone()))], |walk| walk.value(body))?;
                Ok(if name == "optMap" { values::optional(Some(made)) } else { made })
            }
            ("sortBy", [item, body]) => {
                let mut keyed = Vec::new();
                for (_, value) in values::entries(&target)? {
                    let local = (variable(item)?, Ok(value.clone()));
                    keyed.push((self.with([local], |walk| walk.value(body))?, value));
                }
                if keyed.iter().any(|(key, _)| key.partial_cmp(&keyed[0].0).is_none()) {
                    return Err(Stop::mistyped(name));
                }
                keyed.sort_by(|one, other| one.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal));
                Ok(values::list(keyed.into_iter().map(|(_, value)| value).collect()))
            }
            (_, [key, value, body @ ..]) => {
                self.over_pairs(name, &target, [variable(key)?, variable(value)?], body)
            }
            _ => Err(Stop::mistyped(name)),
        }
    }

    fn over_pairs(
        &mut self,
        name: &str,
        range: &Value,
        names: [&'w str; 2],
        body: &'w [IdedExpr],
    ) -> Evaluated {
        let (filter, made) = match body {
            [test] if !name.starts_with("transform") => (Some(test), None),
            [made] => (None, Some(made)),
            [test, made] => (Some(test), Some(made)),
            _ => return Err(Stop::mistyped(name)),
        };
        let decisive = [("all", false), ("exists", true)].into_iter().find(|each| each.0 == name);
        let (mut verdict, mut kept) = (Ok(name == "all"), Vec::new());
        for (key, value) in values::entries(range)? {
            self.spend(1)?;
            let locals = || names.into_iter().zip([Ok(key.clone()), Ok(value.clone())]);
            let passes =
                filter.map_or(Ok(true), |test| self.with(locals(), |walk| walk.truth(test)));
            if let Some((_, decisive)) = decisive {
                verdict = combine(decisive, verdict, passes);
            } else if passes? {
                let made = made.map(|made| self.with(locals(), |walk| walk.value(made)));
                kept.push((key, made.unwrap_or(Ok(Value::Null))?));
            }
        }
        let keyed = |pairs: Vec<(Value, Value)>| {
            let entries = pairs.into_iter().map(|(key, value)| Ok((values::key(key)?, value)));
            Ok(values::map(entries.collect::<Evaluated<Vec<_>>>()?))
        };
        match name {
            "all" | "exists" => verdict.map(Value::Bool),
            "transformList" => Ok(values::list(kept.into_iter().map(|(_, made)| made).collect())),
            "transformMap" => keyed(kept),
            "transformMapEntry" => {
                let entries = kept.iter().map(|(_, made)| values::entries(made));
                keyed(entries.collect::<Evaluated<Vec<_>>>()?.concat())
            }
            _ => Ok(Value::Bool(kept.len() == 1)),
        }
    }
}
