//! Turns resolved rules into steps that can be run, and on the way finds unsafe variables and type errors.

mod bindings;
mod demand;
mod extent;
mod flatten;
mod goals;
mod guards;
mod index;
mod inference;
mod order;
mod own;
pub mod steps;
mod types;
mod untyped;

use super::tree::{ResolvedRego, Rule, Span, TEMPLATE};
use super::typing::Type;
use crate::engine::fault::CodeFault;
use flatten::{Flattener, keys_of};
use order::{Orderer, Stuck};
use steps::{Clause, Node, NodeId, Operand, Plan, Rules, Step};

/// Also gives the type of each body of `violation`. Neither is of use if it adds a fault.
pub fn plan(program: &ResolvedRego, faults: &mut Vec<CodeFault<Span>>) -> (Plan, Vec<Type>) {
    let mut plan = Plan { nodes: vec![Node::default()], has_print: program.has_print };
    program.packages.iter().for_each(|path| _ = add_node(&mut plan, path));
    let ids: Vec<_> = program.rules.keys().map(|path| add_node(&mut plan, path)).collect();
    let mut flattener = Flattener::new(program, &plan);
    let mut orderer = Orderer::new(&plan, program.variables.len(), demand::of(program));
    let (mut bodies, mut planned, before) = (types::Bodies::new(), Vec::new(), faults.len());
    for (id, rules) in ids.into_iter().zip(program.rules.values()) {
        let (mut clauses, mut default) = (Vec::new(), None);
        for rule in rules {
            let (arguments, body) = flattener.rule(rule);
            match orderer.closed(&arguments, &body).map(|(steps, head)| clause(rule, steps, head)) {
                Ok(clause) if rule.is_default => default = Some(clause),
                Ok(clause) => clauses.push(clause),
                Err(stuck) => faults.push(fault(program, rule, &stuck)),
            }
            bodies.entry(id).or_default().push((rule, body));
        }
        let clauses = guards::in_order(clauses);
        let first = clauses.first().and_then(|clause| clause.value.constant());
        let is_constant = first.is_some() && clauses.iter().all(|it| it.value.constant() == first);
        let kind = rules.first().map(|rule| rule.kind);
        planned.push((id, kind.map(|kind| Rules { kind, clauses, default, is_constant })));
    }
    planned.into_iter().for_each(|(id, rules)| plan.nodes[id.0].rules = rules);
    let violation = plan.find(&[TEMPLATE.into(), "violation".into()]);
    let types =
        (faults.len() == before).then(|| types::check(program, &plan, &bodies, violation, faults));
    (plan, types.unwrap_or_default())
}

fn clause(rule: &Rule, steps: Vec<Step>, mut keys: Vec<Operand>) -> Clause {
    let value = (rule.has_member || rule.value.is_some()).then(|| keys.pop()).flatten();
    Clause {
        at: rule.at,
        is_else: rule.is_else,
        steps,
        keys,
        has_member: rule.has_member,
        value: value.unwrap_or(Operand::Constant(true.into())),
        guards: guards::of(rule),
    }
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
    let mention = match stuck {
        Stuck::Unsafe(mention) | Stuck::Waiting(mention) => mention,
        Stuck::TooInvolved => {
            return CodeFault::unjudged(
                rule.name,
                "there is no telling in which order OPA runs its statements",
            );
        }
        Stuck::Deadlocked(mention) => {
            let problem = "to OPA this is unsafe, since it is also a key beside the comprehension";
            let help = "assign the comprehension to a variable with `:=` first";
            return CodeFault::refused(mention.at, problem, help);
        }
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
