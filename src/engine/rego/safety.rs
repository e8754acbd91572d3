//! Finds unsafe variables: those that nothing gives a value. Where OPA's own rule is finer than
//! this one, the variable counts as safe.

use foldhash::HashSet;

use super::tree::{Form, Kind, ResolvedRego, Span, Statement, Term, Var};
use crate::engine::fault::CodeFault;

/// A body that needs more has its statements in no order at all, and is taken for safe.
const MOST_ROUNDS: usize = 32;

pub fn check(program: &ResolvedRego, faults: &mut Vec<CodeFault<Span>>) {
    let mut safety = Safety { program, safe: HashSet::default(), trail: Vec::new(), faults };
    for rule in program.all_rules() {
        safety.scope(&rule.arguments, &rule.body, rule.head().collect());
    }
}

struct Safety<'s> {
    program: &'s ResolvedRego,
    safe: HashSet<Var>,
    /// The safe variables in the order in which they became so.
    trail: Vec<Var>,
    faults: &'s mut Vec<CodeFault<Span>>,
}

impl Safety<'_> {
    fn scope(&mut self, given: &[Term], body: &[Statement], head: Vec<&Term>) {
        let outer = self.trail.len();
        given.iter().for_each(|pattern| pattern.each_part(&mut |part| self.bind(part)));
        // OPA reorders statements, so go round until nothing more is bound.
        for round in 0.. {
            let before = self.trail.len();
            body.iter().chain(body.iter().rev()).for_each(|statement| self.statement(statement));
            head.iter().for_each(|term| self.iterate(term));
            if self.trail.len() == before {
                break;
            }
            if round == MOST_ROUNDS {
                let all = body.iter().flat_map(Statement::terms);
                all.for_each(|term| term.each_part(&mut |part| self.bind(part)));
            }
        }
        let terms: Vec<_> = body.iter().flat_map(Statement::terms).chain(head).collect();
        // What is read says more about the cause than what fails to be assigned from it.
        let mut unsafe_ones = Vec::new();
        for term in &terms {
            term.each_part(&mut |part| match part.kind {
                Kind::Var(var) if !self.safe.contains(&var) => unsafe_ones.push((var, part.span)),
                _ => {}
            });
        }
        let assigned: HashSet<_> = body.iter().filter_map(assigned_by).collect();
        if let Some(&(var, at)) =
            unsafe_ones.iter().find(|(var, _)| !assigned.contains(var)).or(unsafe_ones.first())
        {
            self.report(var, at);
        } else {
            self.closures(body, &terms);
        }
        for var in self.trail.drain(outer..) {
            self.safe.remove(&var);
        }
    }

    fn closures(&mut self, body: &[Statement], terms: &[&Term]) {
        for term in terms {
            term.each_part(&mut |part| {
                if let Kind::Comprehension(_, head, body) = &part.kind {
                    self.scope(&[], body, head.iter().collect());
                }
            });
        }
        for statement in body {
            if let Form::Every(names, _, inner) = &statement.form {
                self.scope(names, inner, Vec::new());
            }
        }
    }

    fn report(&mut self, var: Var, at: Span) {
        let name = &self.program.variables[var.0];
        let help = match name.as_str() {
            "_" => {
                "`not` cannot iterate; put the iteration in a rule or a comprehension, and negate that"
            }
            _ => "assign it with `:=` outside any `not`, or correct its name",
        };
        self.faults.push(CodeFault::refused(
            at,
            format!("`{name}` is unsafe: nothing gives it a value"),
            help,
        ));
    }

    fn statement(&mut self, statement: &Statement) {
        statement.with.iter().for_each(|term| self.iterate(term));
        if statement.is_negated {
            // OPA moves nested calls out of a negation, and there they can iterate.
            let operands = statement.terms().flat_map(|term| match (&statement.form, &term.kind) {
                (Form::Test(_), Kind::Call(_, arguments)) => &arguments[..],
                _ => std::slice::from_ref(term),
            });
            for operand in operands {
                operand.each_part(&mut |part| {
                    if let Kind::Call(..) = part.kind {
                        self.iterate(part);
                    }
                });
            }
            return;
        }
        statement.terms().for_each(|term| self.iterate(term));
        match &statement.form {
            Form::Assign(left, right) | Form::Unify(left, right) => self.unify(left, right),
            Form::Each(patterns, collection) if self.is_ground(collection) => {
                patterns.iter().for_each(|pattern| self.bind(pattern));
            }
            Form::Test(Term { kind: Kind::Call(callee, arguments), .. }) => {
                let (inputs, result) = arguments
                    .split_at(self.program.arity(callee).unwrap_or(0).min(arguments.len()));
                if inputs.iter().all(|input| self.is_ground(input)) {
                    result.iter().for_each(|pattern| self.bind(pattern));
                }
            }
            _ => {}
        }
    }

    /// A reference gives values to the variables in its keys.
    fn iterate(&mut self, term: &Term) {
        term.each_part(&mut |part| {
            if let Kind::Ref(head, keys) = &part.kind
                && self.is_ground(head)
            {
                keys.iter().for_each(|key| self.bind(key));
            }
        });
    }

    fn unify(&mut self, left: &Term, right: &Term) {
        match (&left.kind, &right.kind) {
            (Kind::Array(left), Kind::Array(right)) => {
                left.iter().zip(right).for_each(|(left, right)| self.unify(left, right));
            }
            (Kind::Object(_), Kind::Object(_)) => {
                [left, right].into_iter().for_each(|side| self.bind(side))
            }
            _ if self.is_ground(left) => self.bind(right),
            _ if self.is_ground(right) => self.bind(left),
            _ => {}
        }
    }

    fn bind(&mut self, pattern: &Term) {
        match &pattern.kind {
            &Kind::Var(var) if self.safe.insert(var) => self.trail.push(var),
            Kind::Array(parts) | Kind::Object(parts) => {
                parts.iter().for_each(|part| self.bind(part))
            }
            _ => {}
        }
    }

    fn is_ground(&self, term: &Term) -> bool {
        match term.kind {
            Kind::Var(var) => self.safe.contains(&var),
            _ => term.parts().all(|part| self.is_ground(part)),
        }
    }
}

fn assigned_by(statement: &Statement) -> Option<Var> {
    let (Form::Assign(target, _) | Form::Unify(target, _)) = &statement.form else { return None };
    match target.kind {
        Kind::Var(var) => Some(var),
        _ => None,
    }
}
