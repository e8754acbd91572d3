//! The types of macros.

use super::checker::Checker;
use crate::engine::cel::issue::Cause;
use crate::engine::cel::syntax::{Loop, Purpose};
use crate::engine::cel::types::{Container, Type};

impl Checker<'_> {
    /// The types of the names that a macro binds.
    fn bound_by(&mut self, at: usize, over: &Loop, range: &Type) -> Vec<Type> {
        if over.purpose.is_for_optional() {
            self.resolve(at, "hasValue", true, std::slice::from_ref(range));
            return vec![self.resolve(at, "value", true, std::slice::from_ref(range)).0];
        }
        match range {
            Type::Of(Container::List, item) if over.names.len() == 2 => {
                vec![Type::Int, item[0].clone()]
            }
            Type::Of(Container::List | Container::Map, parameters) => parameters.to_vec(),
            Type::Dyn | Type::Error | Type::Variable(_) => {
                self.bindings.accept_one(&Type::Dyn, range);
                vec![Type::Dyn; 2]
            }
            _ => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                let at = if over.purpose == Purpose::Sort { at } else { over.range.at };
                vec![
                    self.refuse(at, format!("expression of type '{range}' {rule}"), Cause::Types);
                    2
                ]
            }
        }
    }

    /// Kubernetes checks the loop that a macro stands for, so its errors name that loop's operators.
    pub(super) fn macro_result(&mut self, at: usize, over: &mut Loop) -> Type {
        let range = self.check(&mut over.range);
        let range = self.bindings.known(&range);
        let (outer, bound) = (self.locals.len(), self.bound_by(at, over, &range));
        self.locals.extend(over.names.iter().cloned().zip(bound.clone()));
        let filter = over.filter.as_mut().map(|filter| self.check(filter));
        let body = match over.purpose {
            Purpose::All | Purpose::Exists => {
                self.expect_bool(&mut over.body);
                Type::Bool
            }
            _ => self.check(&mut over.body),
        };
        self.locals.truncate(outer);
        let (mut gathered, step) = match over.purpose {
            Purpose::All | Purpose::Exists => return Type::Bool,
            Purpose::ExistsOne => {
                self.operator(at, "_?_:_", &[body, Type::Int, Type::Int]);
                return Type::Bool;
            }
            Purpose::OptMap | Purpose::OptFlatMap => {
                let some =
                    if over.purpose == Purpose::OptMap { Type::optional(body) } else { body };
                let none = Type::optional(self.bindings.fresh());
                return self.operator(at, "_?_:_", &[Type::Bool, some, none]);
            }
            Purpose::List | Purpose::Sort => {
                let list = Type::list(self.bindings.fresh());
                (list.clone(), self.operator(at, "_+_", &[list, Type::list(body)]))
            }
            Purpose::Map | Purpose::Entries => {
                let map = Type::map(self.bindings.fresh(), self.bindings.fresh());
                let key = bound.into_iter().take((over.purpose == Purpose::Map).into());
                let operands: Vec<_> = [map.clone()].into_iter().chain(key).chain([body]).collect();
                (map, self.operator(at, "cel.@mapInsert", &operands))
            }
        };
        let step = match filter {
            Some(filter) => self.operator(at, "_?_:_", &[filter, step, gathered.clone()]),
            None => step,
        };
        self.bindings.accept_one(&gathered, &step);
        gathered = self.bindings.known(&gathered);
        if over.purpose != Purpose::Sort {
            return gathered;
        }
        let sorted;
        (sorted, over.sorter) = self.resolve(at, "@sortByAssociatedKeys", true, &[range, gathered]);
        sorted
    }
}
