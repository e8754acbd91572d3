//! The types of a rule's variables. As in OPA, one that has none yet takes it from its first use.

use foldhash::HashMap;

use super::goals::{Part, unfolded};
use super::steps::Operand;
use crate::engine::rego::tree::Var;
use crate::engine::rego::typing::Type;

#[derive(Default)]
pub struct Inference {
    types: HashMap<Var, Type>,
    /// Each variable that got a type, with the one that it had.
    trail: Vec<(Var, Option<Type>)>,
}

impl Inference {
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for (var, before) in self.trail.drain(mark..).rev() {
            self.types.remove(&var);
            self.types.extend(before.map(|before| (var, before)));
        }
    }

    pub fn set(&mut self, var: Var, to: Type) {
        self.trail.push((var, self.types.insert(var, to)));
    }

    /// `None` while a variable in it has none.
    pub fn of(&self, part: &Part) -> Option<Type> {
        let all = |parts: &[Part]| parts.iter().map(|it| self.of(it)).collect::<Option<Vec<_>>>();
        Some(match part {
            Operand::Constant(value) => Type::of(value),
            Operand::Local(mention) => self.types.get(&mention.var)?.clone(),
            Operand::Array(items) => Type::tuple(all(items)?),
            Operand::Set(members) => {
                // In a set, OPA passes over a variable that has none.
                let counts = |it: &&Part| !matches!(it, Operand::Local(it) if !self.has(it.var));
                let each = members.iter().filter(counts).map(|it| self.of(it));
                Type::set(Type::union(each.collect::<Option<Vec<_>>>()?))
            }
            Operand::Object(parts) => {
                let (mut known, mut computed) = (Vec::new(), Vec::new());
                for [key, value] in parts.as_chunks().0 {
                    match key.constant() {
                        Some(key) => known.push((key.clone(), self.of(value)?)),
                        None => computed.push([self.of(key)?, self.of(value)?]),
                    }
                }
                // OPA keeps only one of the computed fields, and which depends on its own names.
                let others =
                    if computed.len() > 1 { Some([Type::Any, Type::Any]) } else { computed.pop() };
                Type::record(known, others)
            }
        })
    }

    pub fn has(&self, var: Var) -> bool {
        self.types.contains_key(&var)
    }

    /// Its variables that have no type yet may be anything.
    pub fn settled(&mut self, part: &Part) -> Type {
        match part {
            Operand::Local(mention) if self.of(part).is_none() => self.set(mention.var, Type::Any),
            Operand::Array(parts) | Operand::Set(parts) | Operand::Object(parts) => {
                parts.iter().for_each(|inner| drop(self.settled(inner)));
            }
            _ => {}
        }
        self.of(part).unwrap_or(Type::Any)
    }

    pub fn equate(&mut self, left: &Part, right: &Part) -> bool {
        match (self.of(left), self.of(right), left, right) {
            (Some(one), Some(other), ..) => one.overlaps(&other),
            (None, Some(known), open, _) | (Some(known), None, _, open) => {
                self.fit(open, &known, false)
            }
            (.., Operand::Array(left), Operand::Array(right)) if left.len() == right.len() => {
                left.iter().zip(right).all(|(left, right)| self.equate(left, right))
            }
            (.., open @ Operand::Local(_), other) | (.., other, open @ Operand::Local(_)) => {
                let found = self.settled(other);
                self.fit(open, &found, false)
            }
            _ => {
                [left, right].into_iter().for_each(|side| drop(self.settled(side)));
                true
            }
        }
    }

    /// Whether `part` can be of this type. Among alternatives, a variable `widens` to each.
    pub fn fit(&mut self, part: &Part, wanted: &Type, widens: bool) -> bool {
        match (part, wanted) {
            (Operand::Local(mention), _) => {
                match self.of(part) {
                    Some(own) if widens => self.set(mention.var, own.or(wanted.clone())),
                    Some(own) => return own.overlaps(wanted),
                    None => self.set(mention.var, wanted.clone()),
                }
                true
            }
            (Operand::Constant(_), Type::Any) => true,
            (Operand::Constant(value), _) => match unfolded(value) {
                Some(collection) => self.fit(&collection, wanted, widens),
                None => Type::of(value).overlaps(wanted),
            },
            (Operand::Array(parts) | Operand::Set(parts) | Operand::Object(parts), Type::Any) => {
                parts.iter().all(|inner| self.fit(inner, wanted, true))
            }
            (_, Type::Union(all)) => all.iter().filter(|it| self.fit(part, it, true)).count() > 0,
            (Operand::Array(items), Type::Array(first, rest)) => {
                let mut each = first.iter().chain(rest.as_deref().into_iter().cycle());
                (rest.is_some() || items.len() == first.len())
                    && items
                        .iter()
                        .all(|item| each.next().is_some_and(|it| self.fit(item, it, widens)))
            }
            (Operand::Set(members), Type::Set(each)) => {
                members.iter().all(|member| self.fit(member, each, widens))
            }
            (Operand::Object(parts), Type::Object(known, others)) => {
                (others.is_some() || parts.len() == 2 * known.len())
                    && parts.as_chunks().0.iter().all(|[key, value]| {
                        let field = key.constant().map_or(Some(Type::Any), |key| wanted.under(key));
                        field.is_some_and(|field| self.fit(value, &field, widens))
                    })
            }
            _ => false,
        }
    }
}
