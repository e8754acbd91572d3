//! Takes calls and references out of the terms that hold them, just as OPA's compiler does.
//!
//! That decides what `not` covers: in `not f(input.x)`, a missing `input.x` fails the body.

use std::cell::Cell;

use super::goals::{Body, Goal, Mention, Part, Unit};
use super::steps::{Callable, Operand, Override, Plan, Root};
use crate::engine::rego::functions;
use crate::engine::rego::tree::{
    Callee, Form, Kind, Replacement, ResolvedRego, Rule, Span, Statement, Target, Term, Var, With,
};
use crate::engine::rego::value::Value;

pub struct Flattener<'f> {
    program: &'f ResolvedRego,
    /// It has its nodes, and no rules yet.
    plan: &'f Plan,
    next: usize,
    body: Body,
    /// Those of the statement at hand.
    with: Vec<Override<Mention>>,
}

pub fn keys_of(path: &[String]) -> Vec<Value> {
    path.iter().map(|key| key.as_str().into()).collect()
}

impl<'f> Flattener<'f> {
    pub fn new(program: &'f ResolvedRego, plan: &'f Plan) -> Self {
        let next = program.variables.len();
        Self { program, plan, next, body: Body::default(), with: Vec::new() }
    }

    /// Also gives the variables that its arguments arrive in.
    pub fn rule(&mut self, rule: &Rule) -> (Vec<Var>, Body) {
        let arguments = rule.arguments.iter().map(|pattern| {
            let (given, mut goals) = (self.fresh(), Vec::new());
            let part = self.part(pattern, &mut goals);
            goals.push(Goal::Unify(local(given, pattern.span), part.clone()));
            self.body.arguments.push(part);
            self.push(goals, pattern.span);
            given
        });
        let arguments = arguments.collect();
        self.body.opening = self.body.units.len();
        self.fill(&rule.body, rule.head());
        (arguments, std::mem::take(&mut self.body))
    }

    fn fill<'t>(&mut self, statements: &[Statement], head: impl Iterator<Item = &'t Term>) {
        statements.iter().for_each(|statement| self.statement(statement));
        self.body.head = head.map(|term| self.apart(term)).collect();
    }

    fn closure(&mut self, fill: impl FnOnce(&mut Self)) -> Body {
        let outer = (std::mem::take(&mut self.body), std::mem::take(&mut self.with));
        fill(self);
        self.with = outer.1;
        std::mem::replace(&mut self.body, outer.0)
    }

    fn fresh(&mut self) -> Var {
        self.next += 1;
        Var(self.next - 1)
    }

    fn push(&mut self, goals: Vec<Goal>, at: Span) {
        if !goals.is_empty() {
            let (with, rank) = (self.with.clone(), Cell::default());
            self.body.units.push(Unit { goals, with, is_negated: false, at, rank });
        }
    }

    /// Evaluates a term by itself, before whatever uses it.
    fn apart(&mut self, term: &Term) -> Part {
        let mut goals = Vec::new();
        let part = self.part(term, &mut goals);
        self.push(goals, term.span);
        part
    }

    fn statement(&mut self, statement: &Statement) {
        self.with = statement.with.iter().filter_map(|with| self.replacement(with)).collect();
        // Of a negation, only the second are negated.
        let (mut before, mut own) = (Vec::new(), Vec::new());
        match &statement.form {
            Form::Assign(left, right) | Form::Unify(left, right) => {
                let is_test = ![left, right].iter().any(|side| matches!(side.kind, Kind::Var(_)));
                let [left, right] =
                    [left, right].map(|side| self.side(side, is_test, &mut before, &mut own));
                own.push(Goal::Unify(left, right));
            }
            Form::Test(term @ Term { kind: Kind::Call(callee, arguments), .. }) => {
                self.whole_call(term.span, callee, arguments, &mut before, &mut own);
            }
            Form::Test(term) => {
                let part = self.side(term, false, &mut before, &mut own);
                own.push(Goal::Test(part));
            }
            Form::Each(patterns, collection) => {
                let mut patterns = self.parts(patterns, &mut before);
                let value = patterns.pop();
                let key = patterns.pop().unwrap_or_else(|| local(self.fresh(), collection.span));
                let (root, mut keys) = self.reference(collection, &mut before);
                keys.push(key);
                let item = self.fresh();
                own.push(Goal::Read(item, root, keys));
                own.extend(value.map(|value| Goal::Unify(value, local(item, collection.span))));
            }
            Form::Every(names, domain, statements) => {
                let domain = self.apart(domain);
                let mut vars = [self.fresh(), self.fresh()];
                for (var, name) in vars.iter_mut().rev().zip(names.iter().rev()) {
                    if let Kind::Var(named) = name.kind {
                        *var = named;
                    }
                }
                let body = self.closure(|this| this.fill(statements, [].iter()));
                self.body.inner.extend(body.mentions());
                own.push(Goal::Every(vars, domain, Box::new(body)));
            }
            Form::Print(arguments) => {
                let each = arguments.iter().map(std::iter::once);
                let bodies = each.map(|head| self.closure(|this| this.fill(&[], head))).collect();
                self.with.clear();
                return self.push(vec![Goal::Print(bodies)], statement.span);
            }
        }
        let is_negated = statement.is_negated;
        before.extend(if is_negated { vec![Goal::Not(own)] } else { own });
        let (with, at, rank) = (std::mem::take(&mut self.with), statement.span, Cell::default());
        self.body.units.push(Unit { goals: before, with, is_negated, at, rank });
    }

    fn whole_call(
        &mut self,
        at: Span,
        callee: &Callee,
        arguments: &[Term],
        before: &mut Vec<Goal>,
        own: &mut Vec<Goal>,
    ) {
        let name = if let Callee::Builtin(builtin) = callee { builtin.name } else { "" };
        let mut parts = match (name, arguments) {
            ("assign" | "eq" | "equal", [_, _]) => {
                arguments.iter().map(|side| self.side(side, true, before, own)).collect()
            }
            _ => self.parts(arguments, before),
        };
        if let ("assign" | "eq", [left, right]) = (name, &parts[..]) {
            return own.push(Goal::Unify(left.clone(), right.clone()));
        }
        let has_output = self.program.arity(callee).is_some_and(|arity| arity < parts.len());
        let output = has_output.then(|| parts.pop()).flatten();
        let result = local(self.call(callee, parts, own), at);
        own.push(match output {
            Some(output) => Goal::Unify(output, result),
            None => Goal::Test(result),
        });
    }

    fn replacement(&mut self, with: &With) -> Option<Override<Mention>> {
        let function = match &with.target {
            Target::Builtin(builtin) => self.callable(&Callee::Builtin(builtin)),
            Target::Data(path) if self.program.is_function(path) => {
                self.callable(&Callee::Rule(path.clone()))
            }
            _ => None,
        };
        let value = match &with.replacement {
            Replacement::Function(by) => {
                return Some(Override::Function(function?, self.callable(by)?));
            }
            Replacement::Value(term) => self.apart(term),
        };
        Some(match &with.target {
            Target::Input(path) => Override::Input(keys_of(path), value),
            Target::Data(path) if function.is_none() => Override::Data(keys_of(path), value),
            _ => Override::Result(function?, value),
        })
    }

    fn callable(&self, callee: &Callee) -> Option<Callable> {
        match callee {
            Callee::Builtin(builtin) => {
                Some(Callable::Builtin(builtin.name, functions::named(builtin.name)))
            }
            Callee::Rule(path) => self.plan.find(&keys_of(path)).map(Callable::Rule),
            Callee::Unknown(_) => None,
        }
    }

    fn call(&mut self, callee: &Callee, mut arguments: Vec<Part>, goals: &mut Vec<Goal>) -> Var {
        let result = self.fresh();
        let fits = self.program.arity(callee) == Some(arguments.len());
        goals.push(match self.callable(callee).filter(|_| fits) {
            None => Goal::Fail,
            Some(Callable::Builtin("walk", _)) => Goal::Walk(result, arguments.remove(0)),
            Some(Callable::Rule(id)) if arguments.is_empty() => Goal::CallWithNothing(result, id),
            Some(callable) => Goal::Call(result, callable, arguments),
        });
        result
    }

    /// A reference that is a whole side of a statement stays in it.
    fn side(
        &mut self,
        term: &Term,
        is_test: bool,
        before: &mut Vec<Goal>,
        own: &mut Vec<Goal>,
    ) -> Part {
        let part = self.part(term, before);
        if matches!(term.kind, Kind::Ref(..) | Kind::Data(_) | Kind::Input) {
            own.extend(before.pop());
        } else if let Some(body) = self.body_of(term) {
            body.may_be_skipped = is_test;
        }
        part
    }

    /// If `term`, which was the last to be taken out, is a comprehension.
    fn body_of(&mut self, term: &Term) -> Option<&mut Body> {
        match (&term.kind, &mut self.body.units.last_mut()?.goals[..]) {
            (Kind::Comprehension(..), [Goal::Collect(_, _, body, _)]) => Some(body),
            _ => None,
        }
    }

    fn parts(&mut self, terms: &[Term], goals: &mut Vec<Goal>) -> Vec<Part> {
        terms.iter().map(|term| self.part(term, goals)).collect()
    }

    /// The references in it are added to `goals`. Calls and comprehensions become units.
    fn part(&mut self, term: &Term, goals: &mut Vec<Goal>) -> Part {
        let result = match &term.kind {
            Kind::Scalar(value) => return Operand::Constant(value.clone()),
            Kind::Array(items) => return folded(Operand::Array(self.parts(items, goals))),
            Kind::Set(members) => return folded(Operand::Set(self.parts(members, goals))),
            Kind::Object(parts) => return folded(Operand::Object(self.parts(parts, goals))),
            &Kind::Var(var) => {
                self.body.own.push(Mention { var, at: term.span });
                var
            }
            Kind::Input | Kind::Data(_) | Kind::Ref(..) => {
                let ((root, keys), result) = (self.reference(term, goals), self.fresh());
                goals.push(Goal::Read(result, root, keys));
                result
            }
            Kind::Call(callee, arguments) => {
                let mut goals = Vec::new();
                let arguments = self.parts(arguments, &mut goals);
                let result = self.call(callee, arguments, &mut goals);
                self.push(goals, term.span);
                result
            }
            Kind::Comprehension(kind, head, statements) => {
                let body = self.closure(|this| this.fill(statements, head.iter()));
                self.body.inner.extend(body.mentions());
                let (result, at) = (self.fresh(), head.first().unwrap_or(term).span);
                self.push(vec![Goal::Collect(result, *kind, Box::new(body), at)], term.span);
                result
            }
        };
        local(result, term.span)
    }

    fn reference(&mut self, term: &Term, goals: &mut Vec<Goal>) -> (Root<Mention>, Vec<Part>) {
        match &term.kind {
            Kind::Input => (Root::Input, Vec::new()),
            Kind::Data(path) => (Root::Data, constants(path)),
            Kind::Ref(head, further) => {
                let (root, mut keys) = self.reference(head, goals);
                keys.extend(self.parts(further, goals));
                (root, keys)
            }
            _ => {
                let root = self.apart(term);
                self.body_of(term).into_iter().for_each(|body| body.is_looked_into = true);
                (Root::Local(root), Vec::new())
            }
        }
    }
}

fn local(var: Var, at: Span) -> Part {
    Operand::Local(Mention { var, at })
}

fn constants(path: &[String]) -> Vec<Part> {
    keys_of(path).into_iter().map(Operand::Constant).collect()
}

fn folded(collection: Part) -> Part {
    match &collection {
        Operand::Array(parts) | Operand::Set(parts) | Operand::Object(parts)
            if parts.iter().all(|part| part.constant().is_some()) =>
        {
            Operand::Constant(collection.build(&|_| Value::Null))
        }
        _ => collection,
    }
}
