//! Which variables have a value at one point of a body, and where on the stack.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::goals::{Mention, Part, unfolded};
use super::steps::{Operand, Pattern, Slot, Step};
use crate::engine::rego::tree::Var;

/// A variable that is needed and has no value yet.
pub struct Unbound(pub Mention);

#[derive(Default)]
pub struct Bindings {
    slots: HashMap<Var, Slot>,
    /// In the order of binding.
    trail: Vec<Var>,
    height: usize,
    /// The variables that hold the result of a comprehension.
    pub collected: HashSet<Var>,
    /// Those whose safety OPA does not check in the unit at hand.
    pub overlooked: Rc<HashSet<Var>>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    trail: usize,
    height: usize,
}

impl Bindings {
    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), height: self.height }
    }

    pub fn undo(&mut self, mark: Mark) {
        for var in self.trail.drain(mark.trail..) {
            self.slots.remove(&var);
        }
        self.height = mark.height;
    }

    pub fn since(&self, mark: Mark) -> &[Var] {
        &self.trail[mark.trail..]
    }

    pub fn has(&self, var: Var) -> bool {
        self.slots.contains_key(&var)
    }

    /// Accounts for a value that a step pushes.
    pub fn push(&mut self) -> Slot {
        self.height += 1;
        Slot(self.height - 1)
    }

    pub fn push_as(&mut self, var: Var) {
        let slot = self.push();
        self.name(var, slot);
    }

    pub fn name(&mut self, var: Var, slot: Slot) {
        self.slots.insert(var, slot);
        self.trail.push(var);
    }

    pub fn operand(&self, part: &Part) -> Result<Operand, Unbound> {
        part.try_map(&|mention| self.slots.get(&mention.var).copied().ok_or(Unbound(*mention)))
    }

    pub fn operands(&self, parts: &[Part]) -> Result<Vec<Operand>, Unbound> {
        parts.iter().map(|part| self.operand(part)).collect()
    }

    /// Gives the variables of `part` their values from `value`, or compares where they have one.
    pub fn assign(
        &mut self,
        part: &Part,
        value: Operand,
        steps: &mut Vec<Step>,
    ) -> Result<(), Unbound> {
        match (part, value) {
            (Operand::Local(mention), Operand::Local(slot)) if !self.has(mention.var) => {
                self.name(mention.var, slot);
            }
            (_, value) => steps.push(Step::Match(self.pattern(part)?, value)),
        }
        Ok(())
    }

    fn pattern(&mut self, part: &Part) -> Result<Pattern, Unbound> {
        Ok(match (self.operand(part), part) {
            (Ok(known), _) => Pattern::Equal(known),
            (_, Operand::Local(mention)) => {
                self.push_as(mention.var);
                Pattern::Bind
            }
            (_, Operand::Array(items)) => Pattern::Array(
                items.iter().map(|item| self.pattern(item)).collect::<Result<_, _>>()?,
            ),
            (_, Operand::Object(parts)) => {
                let pairs = parts.as_chunks().0.iter();
                let pairs =
                    pairs.map(|[key, value]| Ok((self.operand(key)?, self.pattern(value)?)));
                Pattern::Object(pairs.collect::<Result<_, _>>()?)
            }
            (Err(unbound), _) => return Err(unbound),
        })
    }

    pub fn unify(
        &mut self,
        left: &Part,
        right: &Part,
        steps: &mut Vec<Step>,
    ) -> Result<(), Unbound> {
        let mut open = vec![(left, right)];
        while !open.is_empty() {
            let (mut stuck, mut first, count) = (Vec::new(), None, open.len());
            for (left, right) in std::mem::take(&mut open) {
                match (self.operand(left), self.operand(right)) {
                    (Err(unbound), _) | (_, Err(unbound)) if self.binds_nothing(left, right) => {
                        return Err(unbound);
                    }
                    (_, Ok(value)) => self.assign(left, value, steps)?,
                    (Ok(value), _) => self.assign(right, value, steps)?,
                    _ if let Some(pairs) = self.paired(left, right, steps) => open.extend(pairs),
                    (_, Err(unbound)) => {
                        first.get_or_insert(unbound);
                        stuck.push((left, right));
                    }
                }
            }
            if let Some(unbound) = first.filter(|_| stuck.len() == count) {
                return Err(unbound);
            }
            open.extend(stuck);
        }
        Ok(())
    }

    /// The parts of two collections that must be equal, where both have variables to bind.
    fn paired<'p>(
        &self,
        left: &'p Part,
        right: &'p Part,
        steps: &mut Vec<Step>,
    ) -> Option<Vec<(&'p Part, &'p Part)>> {
        match (left, right) {
            (Operand::Array(left), Operand::Array(right)) if left.len() == right.len() => {
                Some(left.iter().zip(right).collect())
            }
            (Operand::Object(left), Operand::Object(right)) if left.len() == right.len() => {
                let (left, right) = (left.as_chunks::<2>().0, right.as_chunks::<2>().0);
                if let ([[one, left]], [[other, right]]) = (left, right) {
                    let (one, other) = (self.operand(one).ok()?, self.operand(other).ok()?);
                    steps.push(Step::Match(Pattern::Equal(one), other));
                    return Some(vec![(left, right)]);
                }
                let pair = |[key, value]: &'p [Part; 2]| {
                    key.constant().and(under(key, right)).map(|other| (value, other))
                };
                left.iter().map(pair).collect()
            }
            _ => None,
        }
    }

    /// OPA binds no variable where two literals plainly differ, nor an object's from a comprehension.
    fn binds_nothing(&self, left: &Part, right: &Part) -> bool {
        let is_open = |part| self.operand(part).is_err();
        if !is_open(left) && !is_open(right) {
            return false;
        }
        let [one, other] = [left, right].map(|side| side.constant().and_then(unfolded));
        match (one.as_ref().unwrap_or(left), other.as_ref().unwrap_or(right)) {
            (Operand::Object(_), Operand::Local(it)) => {
                let is_needed = |var| !self.has(var) && !self.overlooked.contains(&var);
                self.collected.contains(&it.var)
                    && left.mentions().iter().any(|it| is_needed(it.var))
            }
            (Operand::Local(_), _) | (_, Operand::Local(_)) => false,
            (Operand::Array(left), Operand::Array(right)) if left.len() == right.len() => {
                left.iter().zip(right).any(|(left, right)| self.binds_nothing(left, right))
            }
            (Operand::Object(left), Operand::Object(right)) if left.len() == right.len() => {
                let (left, right) = (left.as_chunks::<2>().0, right.as_chunks::<2>().0);
                let is_stray = |[key, value]: &[Part; 2], others| {
                    self.operand(value).is_err() && under(key, others).is_none()
                };
                left.iter().any(|field| is_stray(field, right))
                    || right.iter().any(|field| is_stray(field, left))
                    || left.iter().any(|[key, left]| {
                        under(key, right).is_some_and(|right| self.binds_nothing(left, right))
                    })
            }
            _ => true,
        }
    }
}

/// The value of the field that may have this key. Two computed keys are taken to be written alike.
fn under<'p>(key: &Part, fields: &'p [[Part; 2]]) -> Option<&'p Part> {
    let is_same = |other: &Part| match (key, other) {
        (Operand::Constant(one), Operand::Constant(other)) => one == other,
        (Operand::Constant(_), _) | (_, Operand::Constant(_)) => false,
        _ => true,
    };
    fields.iter().find(|[other, _]| is_same(other)).map(|[_, value]| value)
}
