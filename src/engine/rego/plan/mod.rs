//! Turns resolved rules into steps that can be run, and so finds the variables that are unsafe.

mod bindings;
mod flatten;
mod goals;
mod guards;
mod order;
pub mod steps;

use super::tree::{ResolvedRego, Rule, Span};
use crate::engine::fault::CodeFault;
use flatten::{Flattener, keys_of};
use order::{Orderer, Stuck};
use steps::{Clause, Node, NodeId, Operand, Plan, Rules};

/// It is not to be run if it adds a fault.
pub fn plan(program: &ResolvedRego, faults: &mut Vec<CodeFault<Span>>) -> Plan {
    let mut plan = Plan { nodes: vec![Node::default()], has_print: false };
    let ids: Vec<_> = program.rules.keys().map(|path| add_node(&mut plan, path)).collect();
    program.packages.iter().for_each(|path| _ = add_node(&mut plan, path));
    let mut flattener = Flattener::new(program, &plan);
    let mut orderer = Orderer::new(&plan, program.variables.len());
    let mut clause = |rule: &Rule| {
        let (arguments, body) = flattener.rule(rule);
        let planned = orderer.closed(&arguments, &body);
        let (steps, mut keys) =
            planned.map_err(|stuck| faults.push(fault(program, rule, &stuck))).ok()?;
        let value = (rule.has_member || rule.value.is_some()).then(|| keys.pop()).flatten();
        Some(Clause {
            at: rule.at,
            is_else: rule.is_else,
            steps,
            keys,
            has_member: rule.has_member,
            value: value.unwrap_or(Operand::Constant(true.into())),
            guards: guards::of(rule),
        })
    };
    let planned = program.rules.values().map(|rules| {
        let default = rules.iter().find(|rule| rule.is_default).and_then(&mut clause);
        let clauses: Vec<_> =
            rules.iter().filter(|rule| !rule.is_default).filter_map(&mut clause).collect();
        let first = clauses.first().and_then(|clause| clause.value.constant());
        let is_constant = first.is_some() && clauses.iter().all(|it| it.value.constant() == first);
        Some(Rules { kind: rules.first()?.kind, clauses, default, is_constant })
    });
    let planned: Vec<_> = planned.collect();
    plan.has_print = flattener.has_print;
    for (id, rules) in ids.into_iter().zip(planned) {
        plan.nodes[id.0].rules = rules;
    }
    plan
}

fn add_node(plan: &mut Plan, path: &[String]) -> NodeId {
    let (path, mut at) = (keys_of(path), Plan::DATA);
    for (depth, key) in path.iter().enumerate() {
        let next = NodeId(plan.nodes.len());
        at = *plan.nodes[at.0].children.entry(key.clone()).or_insert(next);
        if at == next {
            plan.nodes.push(Node { path: path[..=depth].to_vec(), ..Node::default() });
        }
    }
    at
}

fn fault(program: &ResolvedRego, rule: &Rule, stuck: &Stuck) -> CodeFault<Span> {
    let (Stuck::Unsafe(mention) | Stuck::Waiting(mention)) = stuck else {
        return CodeFault::unjudged(rule.name, "its statements are too far out of order");
    };
    let (name, help) = match program.variables.get(mention.var.0).map(String::as_str) {
        None => ("this".to_owned(), "assign each of its variables with `:=` first"),
        Some("_") => (
            "`_`".to_owned(),
            "`not` cannot iterate; put the iteration in a rule or a comprehension, and negate that",
        ),
        Some(name) => {
            (format!("`{name}`"), "assign it with `:=` outside any `not`, or correct its name")
        }
    };
    CodeFault::refused(mention.at, format!("{name} is unsafe: nothing gives it a value"), help)
}
