//! The type errors that show without looking inside collections, and the shape of `violation`.

use foldhash::HashMap;

use super::builtins::Types;
use super::tree::{Callee, Form, Kind, ResolvedRego, Rule, RuleKind, Span, Statement, Term, Var};
use crate::engine::fault::{CodeFault, Verdict};

pub fn check(program: &ResolvedRego, faults: &mut Vec<CodeFault<Span>>) {
    let mut typing = Typing { program, values: HashMap::default(), faults };
    for rule in program.all_rules() {
        typing.body(&rule.body);
        rule.head().for_each(|term| typing.term(term));
    }
    let misshapen: Vec<_> =
        program.violations().iter().filter_map(|rule| typing.violation(rule)).collect();
    // OPA joins the types of all its rules, so one that may be right lets the others through.
    let are_all = misshapen.len() == program.violations().len();
    faults.extend(misshapen.into_iter().map(|fault| match are_all {
        true => fault,
        false => CodeFault { verdict: Verdict::Ineffective, ..fault },
    }));
}

struct Typing<'t> {
    program: &'t ResolvedRego,
    /// What `:=` gave to each variable.
    values: HashMap<Var, &'t Term>,
    faults: &'t mut Vec<CodeFault<Span>>,
}

impl<'t> Typing<'t> {
    fn resolved(&self, term: &'t Term) -> &'t Term {
        match term.kind {
            Kind::Var(var) => self.values.get(&var).unwrap_or(&term),
            _ => term,
        }
    }

    fn types(&self, term: &'t Term) -> Types {
        match &self.resolved(term).kind {
            Kind::Scalar(value) => Types::of(value),
            Kind::Comprehension(types, ..) => *types,
            Kind::Array(_) => Types::ARRAY,
            Kind::Set(_) => Types::SET,
            Kind::Object(_) => Types::OBJECT,
            Kind::Call(Callee::Builtin(builtin), _) => builtin.result,
            Kind::Data(path) | Kind::Call(Callee::Rule(path), _) => self.of_rules(path),
            _ => Types::ANY,
        }
    }

    /// Only literal values are looked at, so that no rule leads on to another.
    fn of_rules(&self, path: &[String]) -> Types {
        let few = self.program.rules.get(path).filter(|rules| rules.len() <= 64);
        let each = few.into_iter().flatten().map(|rule| match (rule.kind, &rule.value) {
            (RuleKind::Set, _) => Types::SET,
            (RuleKind::Object, _) => Types::OBJECT,
            (_, None) => Types::BOOLEAN,
            (_, Some(Term { kind: Kind::Var(_) | Kind::Data(_) | Kind::Call(..), .. })) => {
                Types::ANY
            }
            (_, Some(literal)) => self.types(literal),
        });
        each.reduce(Types::or).unwrap_or(Types::ANY)
    }

    fn body(&mut self, body: &'t [Statement]) {
        for statement in body {
            statement.terms().for_each(|term| self.term(term));
            if let Some((reference, _)) = statement.comparison_with_text()
                && matches!(&reference.kind, Kind::Ref(_, keys) if keys.len() == 2)
                && reference.input_path() == ["review", "kind"]
            {
                let problem = "`input.review.kind` is an object, and so never equals a string";
                self.faults.push(CodeFault::ineffective(
                    reference.span,
                    problem,
                    "write `input.review.kind.kind`",
                ));
            }
            match &statement.form {
                _ if !statement.with.is_empty() => {}
                Form::Assign(Term { kind: Kind::Var(var), .. }, value) => {
                    self.values.insert(*var, self.resolved(value));
                }
                _ if let Some((left, right)) = statement.equation() => self.compare(left, right),
                Form::Every(_, _, inner) => self.body(inner),
                _ => {}
            }
        }
    }

    fn compare(&mut self, left: &'t Term, right: &'t Term) {
        let (one, other) = (self.types(left), self.types(right));
        if !one.overlaps(other) {
            let problem = format!("this compares {one} with {other}");
            self.faults.push(CodeFault::refused(
                right.span,
                problem,
                "give both sides the same type",
            ));
        }
    }

    fn term(&mut self, term: &'t Term) {
        term.each_part(&mut |part| match &part.kind {
            Kind::Comprehension(_, head, body) => {
                self.body(body);
                head.iter().for_each(|term| self.term(term));
            }
            Kind::Call(Callee::Builtin(builtin), arguments) => {
                for (argument, &wanted) in arguments.iter().zip(&builtin.arguments) {
                    let found = self.types(argument);
                    if !found.overlaps(wanted) {
                        let problem =
                            format!("`{}` takes {wanted} here, and is given {found}", builtin.name);
                        let help = match builtin.name {
                            "plus" => "`+` adds numbers; join strings with `concat` or `sprintf`",
                            _ => "correct the argument",
                        };
                        self.faults.push(CodeFault::refused(argument.span, problem, help));
                    }
                }
            }
            _ => {}
        });
    }

    /// Gatekeeper takes each key of `violation` and reads its `msg`.
    fn violation(&self, rule: &'t Rule) -> Option<CodeFault<Span>> {
        let help = "write `violation[{\"msg\": msg}]`, or `violation contains {\"msg\": msg} if`";
        let refused = |problem: String| Some(CodeFault::refused(rule.name, problem, help));
        let member = match (rule.kind, rule.keys.first()) {
            (RuleKind::Function(_), _) => {
                return refused("`violation` is a function, not a set".into());
            }
            (RuleKind::Object, _) if rule.value.is_none() && !rule.body.is_empty() => {
                return refused(
                    "with `if` and no `contains`, this is not the set `violation`".into(),
                );
            }
            (_, Some(member)) => self.resolved(member),
            (_, None) => {
                let found = rule.value.as_ref().map_or(Types::BOOLEAN, |value| self.types(value));
                let is_keyed = found.overlaps(Types::SET.or(Types::OBJECT));
                return refused(format!("`violation` is {found}, not a set")).filter(|_| !is_keyed);
            }
        };
        let Kind::Object(parts) = &member.kind else {
            let found = self.types(member);
            let fault = refused(format!("this violation is {found}, not an object with a `msg`"));
            return fault.filter(|_| !found.overlaps(Types::OBJECT));
        };
        match parts.chunks(2).find(|pair| pair[0].text().is_none_or(|key| key == "msg")) {
            None => refused("this violation has no `msg`".into()),
            Some([key, message])
                if key.text().is_some() && !self.types(message).overlaps(Types::STRING) =>
            {
                let problem =
                    format!("this `msg` is {}, so Gatekeeper fails on it", self.types(message));
                Some(CodeFault::ineffective(
                    message.span,
                    problem,
                    "make it a string, as with `sprintf`",
                ))
            }
            Some(_) => None,
        }
    }
}
