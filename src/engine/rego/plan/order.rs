//! Puts the units of a body in the order in which OPA runs them: each as soon as its variables
//! have values. A variable that never gets one is *unsafe*.

use foldhash::HashSet;

use super::bindings::{Bindings, Unbound};
use super::demand::Demands;
use super::goals::{Body, Goal, Mention, Part, Unit, comparison};
use super::index::{Keys, only_tests};
use super::own::Own;
use super::steps::{Comprehension, Index, Operand, Override, Plan, Reference, Root, Step};
use crate::engine::rego::tree::Var;

/// Only a long body in no order at all needs more.
const MOST_RETRIES: usize = 200_000;

pub enum Stuck {
    /// Another unit may yet bind it.
    Waiting(Mention),
    Unsafe(Mention),
    /// It is a key in a statement, and is used in a comprehension there.
    Deadlocked(Mention),
    TooInvolved,
}

impl From<Unbound> for Stuck {
    fn from(Unbound(mention): Unbound) -> Self {
        Self::Waiting(mention)
    }
}

pub struct Orderer<'o> {
    plan: &'o Plan,
    /// How many of the variables are the author's own.
    named: usize,
    demands: Demands,
    bindings: Bindings,
    retries: usize,
    ranked: usize,
    /// Whether the body at hand has its order already, and is being planned for an index.
    is_indexing: bool,
}

impl<'o> Orderer<'o> {
    pub fn new(plan: &'o Plan, named: usize, demands: Demands) -> Self {
        let bindings = Bindings::default();
        Self { plan, named, demands, bindings, retries: 0, ranked: 0, is_indexing: false }
    }

    /// The steps and the head of a body that starts with `given` pushed.
    pub fn closed(
        &mut self,
        given: &[Var],
        body: &Body,
    ) -> Result<(Vec<Step>, Vec<Operand>), Stuck> {
        let mark = self.bindings.mark();
        given.iter().for_each(|&var| self.bindings.push_as(var));
        let planned = self.steps(body).and_then(|steps| {
            let head = self.bindings.operands(&body.head);
            Ok((steps, head.map_err(|Unbound(mention)| Stuck::Unsafe(mention))?))
        });
        self.bindings.undo(mark);
        planned
    }

    fn steps(&mut self, body: &Body) -> Result<Vec<Step>, Stuck> {
        let own = Own::of(body, &self.bindings);
        let (mut steps, mut open) = (Vec::new(), body.units.iter().collect::<Vec<_>>());
        while !open.is_empty() {
            let (count, mut waiting) = (open.len(), Vec::new());
            for unit in open {
                let mark = self.bindings.mark();
                match self.unit(unit, body, &own) {
                    Ok(more) => {
                        self.ranked += 1;
                        unit.rank.set(self.ranked);
                        steps.extend(more);
                    }
                    Err(Stuck::Waiting(mention)) if self.retries < MOST_RETRIES => {
                        self.retries += 1;
                        self.bindings.undo(mark);
                        waiting.push((unit, mention));
                    }
                    Err(Stuck::Waiting(_)) => return Err(Stuck::TooInvolved),
                    Err(stuck) => return Err(stuck),
                }
            }
            if waiting.len() == count {
                let is_doubtful =
                    |(unit, _): &(&Unit, _)| own.may_slip_through(unit, &self.bindings);
                let is_closure =
                    |(unit, _): &(&Unit, _)| matches!(unit.goals[..], [Goal::Collect(..)]);
                let is_unclear = waiting.iter().any(is_doubtful)
                    && waiting.iter().all(|it| is_doubtful(it) || is_closure(it));
                return Err(if is_unclear { Stuck::TooInvolved } else { self.blame(&waiting) });
            }
            open = waiting.into_iter().map(|(unit, _)| unit).collect();
        }
        Ok(steps)
    }

    /// What is read says more about the cause than what fails to be assigned from it.
    fn blame(&self, waiting: &[(&Unit, Mention)]) -> Stuck {
        let goals = waiting.iter().flat_map(|(unit, _)| &unit.goals);
        let assigned: HashSet<_> = goals
            .filter_map(|goal| match goal {
                Goal::Unify(Operand::Local(target), _) => Some(target.var),
                _ => None,
            })
            .collect();
        let wanted = waiting.iter().map(|(_, mention)| *mention);
        let cause = wanted.min_by_key(|it| (it.var.0 >= self.named, assigned.contains(&it.var)));
        cause.map_or(Stuck::TooInvolved, Stuck::Unsafe)
    }

    fn unit(&mut self, unit: &Unit, body: &Body, own: &Own) -> Result<Vec<Step>, Stuck> {
        let with = unit.with.iter().map(|with| self.replacement(with));
        let (with, mut steps) = (with.collect::<Result<Vec<_>, _>>()?, Vec::new());
        if own.is_in_a_key(unit) {
            return Err(Stuck::TooInvolved);
        } else if let Some(mention) = own.deadlock_in(unit) {
            return Err(Stuck::Deadlocked(mention));
        }
        self.bindings.overlooked = own.overlooked_in(unit);
        let guard = unit.is_negated.then_some(body);
        self.goals(&unit.goals, own, guard, &mut steps)?;
        Ok(if with.is_empty() { steps } else { vec![Step::With(with, steps)] })
    }

    fn replacement(&self, with: &Override<Mention>) -> Result<Override, Unbound> {
        let known = |part| self.bindings.operand(part);
        Ok(match with {
            Override::Input(path, value) => Override::Input(path.clone(), known(value)?),
            Override::Data(path, value) => Override::Data(path.clone(), known(value)?),
            Override::Result(function, value) => Override::Result(*function, known(value)?),
            Override::Function(function, by) => Override::Function(*function, *by),
        })
    }

    /// The goals of a negation may bind none of the variables of the body that it is `negated_in`.
    fn goals(
        &mut self,
        goals: &[Goal],
        own: &Own,
        negated_in: Option<&Body>,
        steps: &mut Vec<Step>,
    ) -> Result<(), Stuck> {
        let mark = self.bindings.mark();
        for goal in goals {
            self.goal(goal, own, negated_in, steps)?;
        }
        let is_checked = |var: &&Var| var.0 < self.named && !self.bindings.overlooked.contains(var);
        let bound = self.bindings.since(mark).iter().find(is_checked);
        let culprit = negated_in
            .zip(bound)
            .and_then(|(body, &var)| body.own.iter().find(|mention| mention.var == var));
        culprit.map_or(Ok(()), |mention| Err(Stuck::Waiting(*mention)))
    }

    fn goal(
        &mut self,
        goal: &Goal,
        own: &Own,
        negated_in: Option<&Body>,
        steps: &mut Vec<Step>,
    ) -> Result<(), Stuck> {
        let (step, result) = match goal {
            Goal::Read(result, root, keys) => return Ok(self.read(*result, root, keys, steps)?),
            Goal::Unify(left, right) => return Ok(self.bindings.unify(left, right, steps)?),
            Goal::Call(result, callable, arguments) => {
                (Step::Call(*callable, self.bindings.operands(arguments)?), Some(result))
            }
            Goal::CallWithNothing(result, id) => {
                let keys =
                    self.plan.node(*id).path.iter().cloned().map(Operand::Constant).collect();
                (Step::Read(Reference { root: Root::Data, keys }), Some(result))
            }
            Goal::Walk(result, part) => (Step::Walk(self.bindings.operand(part)?), Some(result)),
            Goal::Test(part) => (Step::Test(self.bindings.operand(part)?), None),
            Goal::Fail => (Step::Test(Operand::Constant(false.into())), None),
            Goal::Collect(result, kind, body, at) => {
                self.await_shared(body, own)?;
                let (inner, head) = self.closed(&[], body)?;
                let (kind, at, may_be_skipped) = (*kind, *at, body.may_be_skipped);
                let index = self.index(body);
                self.bindings.collected.insert(*result);
                let whole = Comprehension { kind, body: inner, head, at, may_be_skipped, index };
                (Step::Collect(whole.into()), Some(result))
            }
            Goal::Every(names, domain, body) => {
                let domain = self.bindings.operand(domain)?;
                self.await_shared(body, own)?;
                (Step::Every(domain, self.closed(names, body)?.0), None)
            }
            Goal::Not(goals) => {
                let (mark, mut inner) = (self.bindings.mark(), Vec::new());
                self.goals(goals, own, negated_in, &mut inner)?;
                self.bindings.undo(mark);
                (Step::Not(inner), None)
            }
            // It waits for nothing, so that it cannot change the order of the rest.
            Goal::Print(arguments) => {
                let steps =
                    arguments.iter().map(|body| self.closed(&[], body).unwrap_or_default().0);
                (Step::Print(steps.collect()), None)
            }
        };
        steps.push(step);
        result.into_iter().for_each(|&result| self.bindings.push_as(result));
        Ok(())
    }

    fn index(&mut self, body: &Body) -> Option<Index> {
        let keys = Keys::of(body, &self.bindings).filter(|_| !self.is_indexing)?;
        let outer = std::mem::take(&mut self.bindings);
        self.is_indexing = true;
        let index = self.without_outer_values(body, &keys);
        (self.bindings, self.is_indexing) = (outer, false);
        index
    }

    /// OPA keeps the order that it has found, and by now reads `==` as `=`.
    fn without_outer_values(&mut self, body: &Body, keys: &Keys) -> Option<Index> {
        let (own, mut steps, mut is_sound) = (Own::of(body, &self.bindings), Vec::new(), true);
        for unit in body.in_order() {
            if is_sound && keys.would_loop(&unit.goals, &self.bindings) {
                return None;
            }
            let mark = self.bindings.mark();
            let (before, last) = unit.goals.split_at(unit.goals.len().saturating_sub(2));
            let planned = match comparison(last).filter(|_| unit.with.is_empty()) {
                Some((_, left, right)) => (self.goals(before, &own, None, &mut steps))
                    .and_then(|()| Ok(self.bindings.unify(left, right, &mut steps)?)),
                None => self.unit(unit, body, &own).map(|more| steps.extend(more)),
            };
            if planned.is_err() {
                only_tests(unit).then_some(())?;
                self.bindings.undo(mark);
                is_sound = false;
            }
        }
        let index = if is_sound { Index::Sound(steps) } else { Index::Unsound };
        keys.are_all_in(&self.bindings).then_some(index)
    }

    /// A closure binds no variable of the body around it.
    fn await_shared(&self, closure: &Body, own: &Own) -> Result<(), Unbound> {
        let mut shared = closure.mentions().filter(|mention| own.all.contains(&mention.var));
        shared.find(|it| !self.bindings.has(it.var)).map_or(Ok(()), |it| Err(Unbound(*it)))
    }

    fn read(
        &mut self,
        result: Var,
        root: &Root<Mention>,
        keys: &[Part],
        steps: &mut Vec<Step>,
    ) -> Result<(), Unbound> {
        let mut root = match root {
            Root::Input => Root::Input,
            Root::Data => Root::Data,
            Root::Local(part) => Root::Local(self.bindings.operand(part)?),
        };
        let mut known = Vec::new();
        for key in keys {
            if let Ok(key) = self.bindings.operand(key) {
                known.push(key);
                continue;
            }
            let found = Operand::Local(self.bindings.push());
            if matches!(root, Root::Data) && self.may_be_package(&known) {
                steps.push(Step::Keys(known.clone()));
                known.push(found.clone());
            } else {
                let value = Root::Local(Operand::Local(self.bindings.push()));
                let (root, keys) =
                    (std::mem::replace(&mut root, value), std::mem::take(&mut known));
                let only =
                    if let Operand::Local(it) = key { self.demands.get(&it.var) } else { None };
                steps.push(Step::Each(Reference { root, keys }, only.cloned()));
            }
            self.bindings.assign(key, found, steps)?;
        }
        match root {
            Root::Local(Operand::Local(slot)) if known.is_empty() => {
                self.bindings.name(result, slot)
            }
            root => {
                steps.push(Step::Read(Reference { root, keys: known }));
                self.bindings.push_as(result);
            }
        }
        Ok(())
    }

    fn may_be_package(&self, keys: &[Operand]) -> bool {
        let node = self.plan.find(keys.iter().map_while(Operand::constant));
        node.is_some_and(|node| !self.plan.node(node).children.is_empty())
    }
}
