//! Finds the type errors for which OPA refuses a module. Where it cannot tell a type as OPA does,
//! it takes it for anything.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::goals::{Body, Goal, Mention, Part};
use super::inference::Inference;
use super::steps::{Callable, NodeId, Operand, Plan, Root};
use crate::engine::fault::CodeFault;
use crate::engine::rego::builtins;
use crate::engine::rego::tree::{Collection, ResolvedRego, Rule, RuleKind, Span};
use crate::engine::rego::typing::Type;
use crate::engine::rego::value::Value;

/// Rules and comprehensions that lead further than this are not followed.
const LONGEST_CHAIN: usize = 100;

/// The bodies of each rule, which are in order.
pub type Bodies<'b> = BTreeMap<NodeId, Vec<(&'b Rule, Body)>>;

/// Gives the type that each body of the rule `asked` has by itself.
pub fn check(
    program: &ResolvedRego,
    plan: &Plan,
    bodies: &Bodies<'_>,
    asked: Option<NodeId>,
    faults: &mut Vec<CodeFault<Span>>,
) -> Vec<Type> {
    let mut checker =
        Checker { program, plan, bodies, signatures: HashMap::default(), depth: 0, faults };
    bodies.keys().for_each(|&id| drop(checker.signature(id)));
    let clauses = asked.and_then(|id| bodies.get(&id)).into_iter().flatten();
    clauses.filter_map(|(rule, body)| checker.clause(rule, body).pop()).collect()
}

/// The types of the arguments, if any, and then that of the value. `None` if there is no telling.
type Signature = Option<Vec<Type>>;

struct Checker<'c> {
    program: &'c ResolvedRego,
    plan: &'c Plan,
    bodies: &'c Bodies<'c>,
    signatures: HashMap<NodeId, Signature>,
    depth: usize,
    faults: &'c mut Vec<CodeFault<Span>>,
}

impl Checker<'_> {
    fn refuse(&mut self, at: Span, problem: String, help: &str) {
        self.faults.push(CodeFault::refused(at, problem, help));
    }

    fn signature(&mut self, id: NodeId) -> Signature {
        if let Some(known) = self.signatures.get(&id) {
            return known.clone();
        }
        let clauses = self.bodies.get(&id).filter(|_| self.depth < LONGEST_CHAIN)?;
        let faults = self.faults.len();
        self.depth += 1;
        let each: Vec<_> = clauses.iter().map(|(rule, body)| self.clause(rule, body)).collect();
        self.depth -= 1;
        let is_plain = self.faults.len() == faults && self.plan.node(id).children.is_empty();
        let signature = each.into_iter().reduce(|one, other| match clauses[0].0.kind {
            RuleKind::Function(_) => one.into_iter().zip(other).map(|(a, b)| a.or(b)).collect(),
            _ => one.into_iter().zip(other).map(|(one, other)| merged(one, other)).collect(),
        });
        self.signatures.entry(id).or_insert(signature.filter(|_| is_plain)).clone()
    }

    fn clause(&mut self, rule: &Rule, body: &Body) -> Vec<Type> {
        let mut known = Inference::default();
        self.body(body, &mut known);
        let mut types: Vec<_> = body.arguments.iter().map(|it| known.settled(it)).collect();
        let mut head: Vec<_> = body.head.iter().map(|part| known.settled(part)).collect();
        let value = (rule.has_member || rule.value.is_some()).then(|| head.pop()).flatten();
        let value = value.unwrap_or(Type::Boolean);
        let has_constant_key = body.head.iter().take(head.len()).any(|it| it.constant().is_some());
        types.push(match rule.kind {
            RuleKind::Set => Type::set(Some(value)),
            RuleKind::Object if rule.has_member || has_constant_key => Type::Any,
            _ => head.into_iter().rfold(value, |value, key| Type::map(key, value)),
        });
        types
    }

    fn body(&mut self, body: &Body, known: &mut Inference) {
        // OPA finds the type of the function under that name.
        let undeclared = body.own.iter().filter(|it| self.program.undeclared.contains(&it.var));
        let mut named = undeclared.map(|it| (&self.program.variables[it.var.0], it.at));
        if let Some((name, at)) =
            named.find(|(name, _)| builtins::all().contains_key(name.as_str()))
        {
            let problem = format!("`{name}` is a built-in function, and is used as a variable");
            self.refuse(at, problem, "declare it with `:=` or `some`, or rename it");
        }
        for unit in body.in_order() {
            self.goals(&unit.goals, unit.at, known);
        }
    }

    fn goals(&mut self, goals: &[Goal], at: Span, known: &mut Inference) {
        for (index, goal) in goals.iter().enumerate() {
            let (result, found) = match (goal, goals.get(index + 1)) {
                (Goal::Unify(left, right), _) => {
                    self.equation(left, right, at, known);
                    continue;
                }
                // As a whole statement, `==` is checked like `=`.
                (Goal::Call(result, Callable::Builtin("equal", _), sides), Some(Goal::Test(_))) => {
                    self.equation(&sides[0], &sides[1], at, known);
                    (result, Type::Boolean)
                }
                (Goal::Call(result, callable, arguments), _) => {
                    (result, self.call(*callable, arguments, at, known))
                }
                (Goal::Walk(result, part), _) => {
                    known.fit(part, &Type::Any, false);
                    (result, Type::tuple(vec![Type::list(Type::Any), Type::Any]))
                }
                (Goal::Read(result, root, keys), _) => (result, self.read(root, keys, at, known)),
                (Goal::CallWithNothing(result, id), _) => (result, self.called_rule(*id, at)),
                (Goal::Collect(result, collection, body, _), _) => {
                    (result, self.comprehension(*collection, body, known))
                }
                (Goal::Not(inner), _) => {
                    self.goals(inner, at, known);
                    continue;
                }
                // OPA checks only the references in there.
                (Goal::Every(_, domain, body), _) => {
                    known.settled(domain);
                    body.own.iter().for_each(|it| drop(known.settled(&Operand::Local(*it))));
                    for unit in &body.units {
                        for goal in &unit.goals {
                            if let Goal::Read(_, root, keys) = goal {
                                keys.iter().for_each(|key| drop(known.settled(key)));
                                self.read(root, keys, unit.at, known);
                            }
                        }
                    }
                    continue;
                }
                _ => continue,
            };
            known.set(*result, found);
        }
    }

    fn equation(&mut self, left: &Part, right: &Part, at: Span, known: &mut Inference) {
        if !known.equate(left, right) {
            let [one, other] = [left, right].map(|side| known.settled(side));
            let problem = format!("this compares {one} with {other}");
            self.refuse(place(right, at), problem, "give both sides the same type");
        }
    }

    fn call(
        &mut self,
        callable: Callable,
        given: &[Part],
        at: Span,
        known: &mut Inference,
    ) -> Type {
        let (name, signature) = match callable {
            Callable::Builtin(name, _) => {
                let builtin = builtins::all().get(name);
                (name, builtin.map(|it| it.arguments.iter().chain([&it.result]).cloned().collect()))
            }
            Callable::Rule(id) => (self.plan.node(id).name(), self.signature(id)),
        };
        let mut types = signature.unwrap_or_else(|| vec![Type::Any; given.len() + 1]);
        for (argument, wanted) in given.iter().zip(&types) {
            let before = known.of(argument);
            if !known.fit(argument, wanted, false) {
                let found = before.unwrap_or_else(|| known.settled(argument));
                let help = match (name, callable) {
                    ("plus", _) => "`+` adds numbers; join strings with `concat` or `sprintf`",
                    (_, Callable::Rule(_)) => {
                        "a function's body sets its types; correct that, or the argument"
                    }
                    _ => "correct the argument",
                };
                let problem = format!("`{name}` takes {wanted} here, and is given {found}");
                self.refuse(place(argument, at), problem, help);
            }
        }
        types.pop().unwrap_or(Type::Any)
    }

    /// OPA lets the call pass only if it does not know that the rule is no function.
    fn called_rule(&mut self, id: NodeId, at: Span) -> Type {
        let found = self.signature(id).and_then(|mut types| types.pop()).unwrap_or(Type::Any);
        if !matches!(found, Type::Any | Type::Union(_)) {
            let problem = format!("`{}` is {found}, and no function", self.plan.node(id).name());
            self.refuse(at, problem, "leave out the parentheses");
        }
        Type::Any
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        body: &Body,
        known: &mut Inference,
    ) -> Type {
        let mark = known.mark();
        self.depth += 1;
        self.body(body, known);
        self.depth -= 1;
        let mut head = body.head.iter().map(|part| known.settled(part));
        let mut next = || head.next().unwrap_or(Type::Any);
        let found = match collection {
            Collection::Array => Type::list(next()),
            Collection::Set => Type::set(Some(next())),
            Collection::Object => Type::map(next(), next()),
        };
        known.undo(mark);
        found
    }

    fn read(
        &mut self,
        root: &Root<Mention>,
        keys: &[Part],
        at: Span,
        known: &mut Inference,
    ) -> Type {
        let (mut found, keys) = match root {
            Root::Input => (Type::Any, keys),
            Root::Data => self.rule_on_the_way(keys),
            Root::Local(part) => (known.settled(part), keys),
        };
        for key in keys {
            let inner = match key.constant().filter(|key| key.depth() == 0) {
                Some(key) => found.under(key),
                None => (found.entries())
                    .and_then(|[keys, values]| known.fit(key, &keys, false).then_some(values)),
            };
            found = inner.unwrap_or_else(|| {
                let key = match key.constant() {
                    Some(key) => format!("the key `{key}`"),
                    None if found.entries().is_none() => "keys".to_owned(),
                    None => format!("{} as a key", known.settled(key)),
                };
                let problem = format!("this looks into {found}, which cannot have {key}");
                self.refuse(at, problem, "correct the reference");
                Type::Any
            });
        }
        found
    }

    /// The type of the rule that a path of `data` leads into, and the keys that are left.
    fn rule_on_the_way<'k>(&mut self, keys: &'k [Part]) -> (Type, &'k [Part]) {
        let constants: Vec<&Value> = keys.iter().map_while(Operand::constant).collect();
        let nodes = (1..=constants.len())
            .map_while(|count| Some((self.plan.find(constants[..count].iter().copied())?, count)));
        let rule = nodes.into_iter().find(|(id, _)| self.bodies.contains_key(id));
        match rule.and_then(|(id, count)| Some((self.signature(id)?.pop()?, &keys[count..]))) {
            Some(found) => found,
            None => (Type::Any, keys),
        }
    }
}

fn place(part: &Part, otherwise: Span) -> Span {
    if let Operand::Local(mention) = part { mention.at } else { otherwise }
}

/// The type of a rule with two bodies.
fn merged(one: Type, other: Type) -> Type {
    let is_open = |it: &Type| matches!(it, Type::Object(known, _) if known.is_empty());
    match (&one, &other) {
        (Type::Set(one), Type::Set(other)) => {
            Type::set(Some((**one).clone().or((**other).clone())))
        }
        (Type::Object(_, Some(own)), Type::Object(_, Some(more)))
            if is_open(&one) && is_open(&other) =>
        {
            Type::map(own[0].clone().or(more[0].clone()), merged(own[1].clone(), more[1].clone()))
        }
        _ if [&one, &other].iter().all(|it| it.alternatives().iter().any(is_open)) => Type::Any,
        _ => one.or(other),
    }
}
