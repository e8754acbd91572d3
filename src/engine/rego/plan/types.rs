//! Finds the type errors for which OPA refuses a module. Where it cannot tell a type as OPA does,
//! it takes it for anything.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::extent::Extent;
use super::flatten::keys_of;
use super::goals::{Body, Goal, Mention, Part, comparison};
use super::inference::Inference;
use super::steps::{Callable, NodeId, Operand, Plan, Root};
use super::untyped::{GIVE_IT_A_TYPE, Place, Untyped};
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
    let mut checker = Checker {
        program,
        plan,
        bodies,
        clauses: HashMap::default(),
        extents: HashMap::default(),
        untyped: Untyped::default(),
        depth: 0,
        faults,
    };
    bodies.keys().for_each(|&id| drop(checker.clauses(id)));
    let clauses = asked.and_then(|id| bodies.get(&id)).into_iter().flatten();
    let whole = |(rule, body): &(&Rule, Body)| match checker.clause(rule, body) {
        Clause { path, value, .. } if path.is_empty() => value,
        _ => Type::Any,
    };
    clauses.map(whole).collect()
}

struct Clause {
    arguments: Vec<Type>,
    /// The constant keys that its head starts with.
    path: Vec<Value>,
    value: Type,
}

struct Checker<'c> {
    program: &'c ResolvedRego,
    plan: &'c Plan,
    bodies: &'c Bodies<'c>,
    /// `None` if there is no telling.
    clauses: HashMap<NodeId, Option<Rc<[Clause]>>>,
    extents: HashMap<NodeId, Rc<Extent>>,
    untyped: Untyped,
    depth: usize,
    faults: &'c mut Vec<CodeFault<Span>>,
}

impl Checker<'_> {
    fn refuse(&mut self, at: Span, problem: String, help: &str) {
        self.faults.push(CodeFault::refused(at, problem, help));
    }

    fn clauses(&mut self, id: NodeId) -> Option<Rc<[Clause]>> {
        if let Some(known) = self.clauses.get(&id) {
            return known.clone();
        }
        let bodies = self.bodies.get(&id).filter(|_| self.depth < LONGEST_CHAIN)?;
        // A rule may read its neighbour, and so the document that holds both.
        self.clauses.insert(id, None);
        let faults = self.faults.len();
        self.depth += 1;
        let each = bodies.iter().map(|(rule, body)| self.clause(rule, body)).collect();
        self.depth -= 1;
        let each = (self.faults.len() == faults).then_some(each);
        self.clauses.insert(id, each.clone());
        each
    }

    /// The types of a function's arguments, and then that of its value.
    fn signature(&mut self, id: NodeId) -> Option<Vec<Type>> {
        let clauses = self.clauses(id)?;
        let each = clauses
            .iter()
            .map(|it| Vec::from_iter(it.arguments.iter().chain([&it.value]).cloned()));
        each.reduce(|one, other| one.into_iter().zip(other).map(|(a, b)| a.or(b)).collect())
    }

    fn extent(&mut self, id: NodeId) -> Option<Rc<Extent>> {
        if let Some(known) = self.extents.get(&id) {
            return Some(known.clone());
        }
        let (mut extent, mut open) = (Extent::default(), vec![id]);
        let depth = self.plan.node(id).path.len();
        while let Some(at) = open.pop() {
            let node = self.plan.node(at);
            open.extend(node.children.values());
            if !self.bodies.contains_key(&at) {
                continue;
            }
            for clause in &*self.clauses(at)? {
                let path = [&node.path[depth..], &clause.path].concat();
                if path.len() > LONGEST_CHAIN || !clause.arguments.is_empty() {
                    return None;
                }
                extent.add(&path, clause.value.clone());
            }
        }
        Some(self.extents.entry(id).or_insert(Rc::new(extent)).clone())
    }

    fn clause(&mut self, rule: &Rule, body: &Body) -> Clause {
        let mut known = Inference::default();
        for Mention { var, at } in self.body(body, &mut known) {
            let name = self.program.variables.get(var.0).map_or("_", String::as_str);
            let problem =
                format!("OPA has no type for `{name}` yet, and so none for this comprehension");
            self.refuse(at, problem, GIVE_IT_A_TYPE);
        }
        let arguments = body.arguments.iter().map(|it| known.settled(it)).collect();
        let mut head: Vec<_> = body.head.iter().map(|part| known.settled(part)).collect();
        let value = (rule.has_member || rule.value.is_some()).then(|| head.pop()).flatten();
        let value = value.unwrap_or(Type::Boolean);
        let path: Vec<_> =
            body.head[..head.len()].iter().map_while(Operand::constant).cloned().collect();
        let value = match rule.kind {
            RuleKind::Set => Type::set(Some(value)),
            RuleKind::Object if rule.has_member => Type::Any,
            _ => head.drain(path.len()..).rfold(value, |value, key| Type::map(key, value)),
        };
        Clause { arguments, path, value }
    }

    /// Gives the variables that a comprehension in it needs the type of too early.
    fn body(&mut self, body: &Body, known: &mut Inference) -> Vec<Mention> {
        // OPA finds the type of the function under that name.
        let undeclared = body.own.iter().filter(|it| self.program.undeclared.contains(&it.var));
        let mut named = undeclared.map(|it| (&self.program.variables[it.var.0], it.at));
        if let Some((name, at)) =
            named.find(|(name, _)| builtins::all().contains_key(name.as_str()))
        {
            let problem = format!("`{name}` is a built-in function, and is used as a variable");
            self.refuse(at, problem, "declare it with `:=` or `some`, or rename it");
        }
        let outer = std::mem::take(&mut self.untyped);
        for unit in body.in_order() {
            self.goals(&unit.goals, unit.at, known);
        }
        std::mem::replace(&mut self.untyped, outer).at_the_end(known)
    }

    /// OPA checks only the references and the comprehensions in the body of an `every`.
    fn every(&mut self, body: &Body, known: &mut Inference) {
        let mark = known.mark();
        body.own.iter().for_each(|it| drop(known.settled(&Operand::Local(*it))));
        for unit in &body.units {
            self.within_every(&unit.goals, unit.at, known);
        }
        // So only a variable in a reference has a type afterwards.
        known.undo(mark);
        body.in_references().into_iter().for_each(|it| drop(known.settled(&Operand::Local(it))));
    }

    fn within_every(&mut self, goals: &[Goal], at: Span, known: &mut Inference) {
        for goal in goals {
            match goal {
                // A literal is first assigned to a variable, which then has no type.
                Goal::Read(_, Root::Local(root), _) if !matches!(root, Operand::Local(_)) => {}
                Goal::Read(_, root, keys) => {
                    keys.iter().for_each(|key| drop(known.settled(key)));
                    self.read(root, keys, false, at, known);
                }
                Goal::Collect(_, collection, body, _) => {
                    self.comprehension(*collection, body, known);
                }
                Goal::Not(inner) => self.within_every(inner, at, known),
                Goal::Every(_, _, body) => self.every(body, known),
                _ => {}
            }
        }
    }

    fn goals(&mut self, goals: &[Goal], at: Span, known: &mut Inference) {
        for (index, goal) in goals.iter().enumerate() {
            self.untyped.before(&goals[index..], known);
            let (result, found) = match (goal, goals.get(index + 1)) {
                (Goal::Unify(left, right), _) => {
                    self.equation(left, right, at, known);
                    continue;
                }
                // As a whole statement, `==` is checked like `=`.
                _ if let Some((result, left, right)) = comparison(&goals[index..]) => {
                    self.equation(left, right, at, known);
                    (result, Type::Boolean)
                }
                (Goal::Call(result, callable, arguments), _) => {
                    (result, self.call(*callable, arguments, at, known))
                }
                (Goal::Walk(result, part), _) => {
                    known.fit(part, &Type::Any, false);
                    (result, Type::tuple(vec![Type::list(Type::Any), Type::Any]))
                }
                (Goal::Read(result, root, keys), next) => {
                    let is_used = !matches!(next, Some(Goal::Test(_)));
                    (result, self.read(root, keys, is_used, at, known))
                }
                (Goal::CallWithNothing(result, id), _) => (result, self.called_rule(*id, at)),
                (Goal::Collect(result, collection, body, _), _) => {
                    let (found, untyped) = self.comprehension(*collection, body, known);
                    self.untyped.note(*result, body, untyped);
                    (result, found)
                }
                (Goal::Not(inner), _) => {
                    self.goals(inner, at, known);
                    continue;
                }
                (Goal::Every(_, domain, body), _) => {
                    known.settled(domain);
                    self.every(body, known);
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
        let found = self.extent(id).filter(|it| !it.is_open()).map_or(Type::Any, |it| it.whole());
        if !matches!(found, Type::Any | Type::Union(_)) {
            let problem = format!("`{}` is {found}, and no function", self.plan.node(id).name());
            self.refuse(at, problem, "leave out the parentheses");
        }
        Type::Any
    }

    /// Also gives the variables without whose types OPA has none for it.
    fn comprehension(
        &mut self,
        collection: Collection,
        body: &Body,
        known: &mut Inference,
    ) -> (Type, Vec<(Place, Mention)>) {
        let mark = known.mark();
        self.depth += 1;
        let inner = self.body(body, known).into_iter();
        let mut untyped = Vec::from_iter(inner.map(|it| (Place::InnerComprehension, it)));
        self.depth -= 1;
        let is_plain_list =
            collection == Collection::Array && matches!(body.head[..], [Operand::Local(_)]);
        let lacking = body.head.iter().filter(|part| known.of(part).is_none());
        let in_head = lacking.flat_map(Part::mentions).find(|it| !known.has(it.var));
        untyped.extend(in_head.filter(|_| !is_plain_list).map(|it| (Place::Head, it)));
        let mut head = body.head.iter().map(|part| known.settled(part));
        let mut next = || head.next().unwrap_or(Type::Any);
        let found = match collection {
            Collection::Array if is_plain_list && in_head.is_some() => Type::untyped_list(),
            Collection::Array => Type::list(next()),
            Collection::Set => Type::set(Some(next())),
            Collection::Object => Type::map(next(), next()),
        };
        known.undo(mark);
        (found, untyped)
    }

    fn read(
        &mut self,
        root: &Root<Mention>,
        keys: &[Part],
        is_used: bool,
        at: Span,
        known: &mut Inference,
    ) -> Type {
        let (mut found, keys) = match root {
            Root::Input => (Type::Any, keys),
            Root::Data => self.rule_on_the_way(keys),
            Root::Local(part) => (known.of(part).unwrap_or_else(|| known.settled(part)), keys),
        };
        for key in keys {
            if found == Type::untyped_list() {
                if is_used || key.constant().is_some() {
                    let problem = "OPA has no type for the items of this array, which are a function's argument";
                    self.refuse(at, problem.to_owned(), GIVE_IT_A_TYPE);
                }
                found = Type::list(Type::Any);
            }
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

    /// The type of the rules that a path of `data` leads into, and the keys that are left.
    fn rule_on_the_way<'k>(&mut self, keys: &'k [Part]) -> (Type, &'k [Part]) {
        let constants: Vec<&Value> = keys.iter().map_while(Operand::constant).collect();
        let nodes = (1..=constants.len())
            .map_while(|count| Some((self.plan.find(constants[..count].iter().copied())?, count)));
        let nodes: Vec<_> = nodes.collect();
        let rule = nodes.iter().find(|(id, _)| self.bodies.contains_key(id));
        let above_rules = nodes.last().filter(|(id, _)| !self.holds_a_package(*id));
        let found = rule.or(above_rules).and_then(|&(id, count)| Some((self.extent(id)?, count)));
        let Some((extent, count)) = found else { return (Type::Any, keys) };
        let (mut extent, mut keys) = (&*extent, &keys[count..]);
        while let Some((key, rest)) = keys.split_first().filter(|_| extent.is_open()) {
            match key.constant().and_then(|key| extent.child(key)) {
                Some(child) => (extent, keys) = (child, rest),
                None if matches!(key, Operand::Local(_)) => break,
                None => return (Type::Any, keys),
            }
        }
        (extent.whole(), keys)
    }

    fn holds_a_package(&self, id: NodeId) -> bool {
        let path = &self.plan.node(id).path;
        self.program.packages.iter().any(|package| keys_of(package).starts_with(path))
    }
}

fn place(part: &Part, otherwise: Span) -> Span {
    if let Operand::Local(mention) = part { mention.at } else { otherwise }
}
