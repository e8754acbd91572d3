//! Reads `data`: the inventory, packages, and the rules that are no functions.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;

use super::machine::{KEYS_CONFLICT, Machine, VALUES_CONFLICT};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::budget::{Halt, Halting, Holding};
use crate::engine::rego::plan::steps::{Clause, NodeId, Plan, Rules};
use crate::engine::rego::tree::{RuleKind, Span};
use crate::engine::rego::value::Value;

impl<'p> Machine<'p> {
    pub fn data(&mut self, path: &[Value]) -> Halting<Option<Value>> {
        let replaced = &self.context.documents;
        let covering = replaced.iter().rposition(|(at, _)| path.starts_with(at));
        let mut value = match covering.map(|at| &replaced[at]) {
            Some((at, value)) => value.dig(&path[at.len()..]).cloned(),
            None => self.unreplaced(path)?,
        };
        for (at, inner) in &self.context.documents[covering.map_or(0, |at| at + 1)..] {
            if let Some(below) = at.strip_prefix(path) {
                value = Some(Value::replaced(value.as_ref(), below, inner));
            }
        }
        Ok(value)
    }

    /// Of a package, without evaluating its rules.
    pub fn keys(&mut self, path: &[Value]) -> Halting<BTreeSet<Value>> {
        let replaced = self.context.documents.iter().map(|(at, _)| at);
        let is_covered = replaced.clone().any(|at| path.starts_with(at));
        match self.plan.find(path).map(|id| self.plan.node(id)) {
            Some(package) if package.rules.is_none() && !is_covered => {
                let added = replaced.filter_map(|at| at.strip_prefix(path)?.first());
                Ok(package.children.keys().chain(added).cloned().collect())
            }
            _ => Ok(self.data(path)?.iter().flat_map(Value::entries).map(|(key, _)| key).collect()),
        }
    }

    fn unreplaced(&mut self, path: &[Value]) -> Halting<Option<Value>> {
        let (plan, mut id) = (self.plan, Plan::DATA);
        for depth in 0.. {
            let (node, rest) = (plan.node(id), &path[depth..]);
            id = match (&node.rules, rest.first()) {
                (Some(rules), _) => return self.in_rule(id, rules, rest),
                (None, None) => break,
                (None, Some(key)) => match node.children.get(key) {
                    Some(&child) => child,
                    None => return Ok(self.stored.dig(path).cloned()),
                },
            };
        }
        Ok(Some(Value::object(self.children(id)?)))
    }

    fn children(&mut self, id: NodeId) -> Halting<Vec<(Value, Value)>> {
        self.budget.descend()?;
        let (plan, mut fields) = (self.plan, Vec::new());
        for (key, &child) in &plan.node(id).children {
            fields.extend(self.data(&plan.node(child).path)?.map(|value| (key.clone(), value)));
        }
        Ok(fields)
    }

    fn in_rule(&mut self, id: NodeId, rules: &'p Rules, keys: &[Value]) -> Halting<Option<Value>> {
        if let Some(known) = self.context.rules.get(&id) {
            return Ok(known.as_ref().and_then(|value| value.dig(keys)).cloned());
        }
        let (passing, mut holding) = (self.budget.passing(), self.budget.holding());
        let whole = match rules.kind {
            RuleKind::Function(_) => Ok(None),
            RuleKind::Value => self.only_value(rules, self.stack.len(), &mut holding),
            RuleKind::Set | RuleKind::Object => self.gather(id, rules, &[], &mut holding).map(Some),
        };
        match whole {
            Ok(value) => {
                value.iter().try_for_each(|value| self.budget.admit(value))?;
                self.budget.go_back(passing);
                self.context.rule_bytes += holding.bytes;
                let found = value.as_ref().and_then(|value| value.dig(keys)).cloned();
                self.context.rules.insert(id, value);
                Ok(found)
            }
            Err(halt) => {
                self.budget.release(&holding);
                let is_partial = matches!(rules.kind, RuleKind::Set | RuleKind::Object);
                match *halt {
                    Halt::Conflict(..) if is_partial && !keys.is_empty() => {
                        self.in_part_of_rule(id, rules, keys)
                    }
                    _ => Err(halt),
                }
            }
        }
    }

    /// OPA works out only the part of a set or an object that is asked for, and so does not meet
    /// an error in another.
    fn in_part_of_rule(
        &mut self,
        id: NodeId,
        rules: &'p Rules,
        keys: &[Value],
    ) -> Halting<Option<Value>> {
        let mut holding = self.budget.holding();
        let part = self.gather(id, rules, keys, &mut holding);
        self.budget.release(&holding);
        match part.map_err(|halt| *halt) {
            Ok(part) => Ok(part.dig(keys).cloned()),
            Err(Halt::Conflict(at, why)) if !self.is_in_rule(id, at) => {
                let reason = format!("its Rego has an error that OPA may or may not meet: {why}");
                Err(Obstacle::Unsupported(reason).into())
            }
            Err(halt) => Err(Box::new(halt)),
        }
    }

    fn is_in_rule(&self, id: NodeId, at: Span) -> bool {
        let node = self.plan.node(id);
        node.rules.iter().flat_map(|rules| &rules.clauses).any(|clause| clause.at == at)
            || node.children.values().any(|&child| self.is_in_rule(child, at))
    }

    /// All that the clauses of a set or an object give under the keys that are `wanted`.
    fn gather(
        &mut self,
        id: NodeId,
        rules: &'p Rules,
        wanted: &[Value],
        holding: &mut Holding,
    ) -> Halting<Value> {
        let mut tree = match rules.kind {
            RuleKind::Set => Tree::Members(BTreeSet::new()),
            _ => Tree::Fields(BTreeMap::new()),
        };
        // Rules with longer constant heads add to an object too.
        let (plan, mut open) = (self.plan, vec![id]);
        while let Some(node) = open.pop().map(|inner| plan.node(inner)) {
            open.extend(node.children.values().rev());
            let prefix = &node.path[plan.node(id).path.len()..];
            if let Some(rules) =
                node.rules.as_ref().filter(|it| !matches!(it.kind, RuleKind::Function(_)))
            {
                self.add_to(&mut tree, prefix, rules, wanted, holding)?;
            }
        }
        Ok(tree.into_value())
    }

    fn add_to(
        &mut self,
        tree: &mut Tree,
        prefix: &[Value],
        rules: &'p Rules,
        wanted: &[Value],
        holding: &mut Holding,
    ) -> Halting<()> {
        // To OPA, `p[1] := x` is as complete a rule as `p.a := x`.
        let is_complete = |clause: &Clause| {
            !clause.has_member && clause.keys.iter().all(|key| key.constant().is_some())
        };
        let are_complete = prefix.is_empty() && rules.clauses.iter().all(is_complete);
        let conflict = if are_complete { VALUES_CONFLICT } else { KEYS_CONFLICT };
        let (base, mut chain_has_one) = (self.stack.len(), false);
        for clause in &rules.clauses {
            chain_has_one &= clause.is_else;
            if chain_has_one {
                continue;
            }
            let _ = self.solve_clause(clause, base, &mut |machine| {
                let keys = [prefix, &machine.all(&clause.keys, base)?].concat();
                let value = machine.owned(&clause.value, base)?;
                chain_has_one = true;
                if keys.iter().zip(wanted).any(|(key, wanted)| key != wanted) {
                    return Ok(Continue(()));
                }
                let parts = || keys.iter().chain([&value]);
                machine.budget.work(parts().map(Value::weight).sum())?;
                match tree.add(&keys, &value, clause.has_member) {
                    Some(true) => parts().try_for_each(|it| machine.budget.hold(holding, it))?,
                    Some(false) => {}
                    None => return Err(Box::new(Halt::Conflict(clause.at, conflict))),
                }
                Ok(Continue(()))
            })?;
        }
        Ok(())
    }
}

/// A document that several heads add to.
enum Tree {
    Leaf(Value),
    Members(BTreeSet<Value>),
    Fields(BTreeMap<Value, Tree>),
}

impl Tree {
    /// Whether it is new, or `None` if something else is there.
    fn add(&mut self, keys: &[Value], value: &Value, is_member: bool) -> Option<bool> {
        match (self, keys) {
            (Self::Members(members), []) if is_member => Some(members.insert(value.clone())),
            (Self::Leaf(old), []) if !is_member => (old == value).then_some(false),
            (Self::Fields(fields), [key, rest @ ..]) => match fields.entry(key.clone()) {
                Entry::Occupied(inner) => inner.into_mut().add(rest, value, is_member),
                Entry::Vacant(place) => {
                    let empty = match rest {
                        [] if is_member => Self::Members(BTreeSet::new()),
                        [] => Self::Leaf(value.clone()),
                        _ => Self::Fields(BTreeMap::new()),
                    };
                    place.insert(empty).add(rest, value, is_member).map(|_| true)
                }
            },
            _ => None,
        }
    }

    fn into_value(self) -> Value {
        match self {
            Self::Leaf(value) => value,
            Self::Members(members) => members.into(),
            Self::Fields(fields) => {
                Value::object(fields.into_iter().map(|(key, tree)| (key, tree.into_value())))
            }
        }
    }
}
