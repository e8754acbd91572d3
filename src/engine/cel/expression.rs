//! Parses one expression, finds the names that nothing declares, and notes what it reads.

use foldhash::HashMap;
use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue};
use kube_cel::cel::parser::Parser;

use super::names;
use super::size::is_too_large;
use crate::engine::fault::{CodeFault, Spot};
use crate::engine::reads::{Address, Read, Step};
use crate::finding::listing;
use crate::gatekeeper::code::Located;
use crate::near_miss::NearMisses;
use crate::schema::{Pattern, placeholder};

/// Each name with the part of the input that it stands for, if it is one.
#[derive(Default)]
pub struct Environment<'a> {
    pub globals: Vec<(&'static str, Option<Address>)>,
    /// The fields of `variables`.
    pub variables: HashMap<&'a str, Option<Address>>,
    pub faults: Vec<CodeFault>,
    pub reads: Vec<Read>,
    pub trees: HashMap<String, IdedExpr>,
}

impl Environment<'_> {
    pub fn compile(&mut self, source: &Located<'_>) -> Option<Address> {
        let text = source.text();
        let at = |start: usize| Spot { field: source.field.clone(), range: start..start };
        if text.trim().is_empty() {
            return None;
        }
        if is_too_large(text) {
            self.faults.push(CodeFault::unjudged(at(0), "it is too long or nests too deeply"));
            return None;
        }
        let parse = |text: &str| Parser::new().enable_optional_syntax(true).parse(text);
        let parsed = parse(text).or_else(|errors| match placeholder::fill(text) {
            Some(filled) if filled != text => parse(&filled).map_err(|_| errors),
            _ => Err(errors),
        });
        let errors = match parsed {
            Ok(tree) => {
                let address =
                    Walk { environment: self, source, locals: Vec::new() }.expression(&tree);
                self.trees.insert(text.to_owned(), tree);
                return address;
            }
            Err(errors) => errors.errors,
        };
        let error = errors.first()?;
        let [line, column] =
            [error.pos.0, error.pos.1].map(|n| usize::try_from(n - 1).unwrap_or(0));
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let at = at(text[start..]
            .char_indices()
            .nth(column)
            .map_or(text.len(), |(offset, _)| start + offset));
        let message = error.msg.trim_start_matches("Syntax error: ").split(" expecting {").next();
        self.faults.push(match message.unwrap_or_default() {
            _ if placeholder::find_all(text).next().is_some() => {
                CodeFault::unjudged(at, "it holds a placeholder")
            }
            message => {
                CodeFault::refused(at, format!("syntax error: {message}"), "correct the expression")
            }
        });
        None
    }
}

struct Walk<'w, 'a> {
    environment: &'w mut Environment<'a>,
    source: &'w Located<'w>,
    locals: Vec<(String, Option<Address>)>,
}

impl Walk<'_, '_> {
    /// The tree has no positions, so this finds the first whole word that is spelt so.
    fn spot(&self, word: &str, is_member: bool) -> Spot {
        let text = self.source.text();
        let is_part = |letter: char| letter.is_alphanumeric() || "_'\"".contains(letter);
        let whole = text.match_indices(word).map(|(at, _)| at).find(|&at| {
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            !before.ends_with(is_part)
                && !after.starts_with(is_part)
                && before.trim_end().ends_with(['.', '?']) == is_member
        });
        let range = whole.or_else(|| text.find(word)).map_or(0..0, |at| at..at + word.len());
        Spot { field: self.source.field.clone(), range }
    }

    fn step(&mut self, from: Option<Address>, step: Step) -> Option<Address> {
        let from = from?;
        let at = self.spot(step.key().unwrap_or_default(), true);
        let next = from.then(step);
        let Address { root, steps } = next.clone();
        self.environment.reads.push(Read { root, steps, at, is_in_lib: false });
        Some(next)
    }

    /// Follows an expression into a use that may read anything below it.
    fn consume(&mut self, expression: &IdedExpr) -> Option<Address> {
        let address = self.expression(expression);
        self.step(address, Step::Any)
    }

    fn scoped<'e>(
        &mut self,
        locals: Vec<(String, Option<Address>)>,
        parts: impl IntoIterator<Item = &'e IdedExpr>,
    ) {
        let outer = self.locals.len();
        self.locals.extend(locals);
        parts.into_iter().for_each(|part| drop(self.consume(part)));
        self.locals.truncate(outer);
    }

    fn expression(&mut self, expression: &IdedExpr) -> Option<Address> {
        match &expression.expr {
            Expr::Ident(name) => return self.name(name.trim_start_matches('.')),
            Expr::Select(select) => return self.select(&select.operand, &select.field),
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(over) => {
                let item = self.consume(&over.iter_range);
                self.consume(&over.accu_init);
                let others =
                    over.iter_var2.iter().chain([&over.accu_var]).map(|name| (name.clone(), None));
                let locals = others.chain([(over.iter_var.clone(), item)]).collect();
                self.scoped(locals, [&over.loop_cond, &over.loop_step, &over.result]);
            }
            Expr::List(list) => self.scoped(Vec::new(), &list.elements),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.scoped(Vec::new(), [&entry.key, &entry.value]);
                    }
                }
            }
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        None
    }

    fn local(&self, name: &str) -> Option<&Option<Address>> {
        self.locals.iter().rev().find(|local| local.0 == name).map(|local| &local.1)
    }

    fn name(&mut self, name: &str) -> Option<Address> {
        let globals = &self.environment.globals;
        let global = || globals.iter().find(|global| global.0 == name).map(|global| &global.1);
        if let Some(known) = self.local(name).or_else(global) {
            return known.clone();
        }
        if !names::is_global(name) {
            let has_variables = !self.environment.variables.is_empty();
            let help = match name {
                "parameters" if has_variables => {
                    "the constraint's parameters are `variables.params`".to_owned()
                }
                _ if self.environment.variables.contains_key(name) => {
                    format!("write `variables.{name}`")
                }
                _ => format!(
                    "the names here are {}",
                    listing(globals.iter().map(|global| global.0), "and")
                ),
            };
            self.refuse(self.spot(name, false), format!("`{name}` is not declared"), help);
        }
        None
    }

    fn refuse(&mut self, at: Spot, problem: String, help: String) {
        if self
            .environment
            .faults
            .iter()
            .rev()
            .take(64)
            .all(|known| known.problem != problem || known.at.field != at.field)
        {
            self.environment.faults.push(CodeFault::refused(at, problem, help));
        }
    }

    fn select(&mut self, operand: &IdedExpr, field: &str) -> Option<Address> {
        let variables = &self.environment.variables;
        let is_variables = matches!(&operand.expr, Expr::Ident(name) if name == "variables");
        if !is_variables || variables.is_empty() || self.local("variables").is_some() {
            let from = self.expression(operand);
            return self.step(from, Step::Key(field.to_owned()));
        }
        if let Some(known) = variables.get(field) {
            return known.clone();
        }
        let help = match NearMisses::new(variables.keys().copied()).closest(field, |_| true) {
            Some(meant) => format!("did you mean `variables.{meant}`?"),
            None => "declare it under `variables`, above its first use".to_owned(),
        };
        self.refuse(self.spot(field, true), format!("`variables.{field}` is not declared"), help);
        None
    }

    fn call(&mut self, call: &CallExpr) -> Option<Address> {
        let (name, target) = (call.func_name.trim_start_matches('.'), call.target.as_deref());
        match (name, &call.args[..], target) {
            ("_[_]" | "_[?_]" | "_?._", [operand, key], _) => {
                if let Expr::Literal(LiteralValue::String(key)) = &key.expr {
                    return self.select(operand, key.inner());
                }
                self.consume(key);
                return self.consume(operand);
            }
            // These look at no field of what they are given.
            ("_==_" | "_!=_", sides, _) => {
                sides.iter().for_each(|side| drop(self.expression(side)))
            }
            (_, arguments, Some(target)) if names::variables_of_macro(name).is_some() => {
                self.consume(target);
                let count = names::variables_of_macro(name)?.min(arguments.len().saturating_sub(1));
                let locals =
                    arguments[..count].iter().filter_map(|argument| match &argument.expr {
                        Expr::Ident(name) => Some((name.clone(), None)),
                        _ => None,
                    });
                self.scoped(locals.collect(), &arguments[count..]);
            }
            (_, arguments, _) => {
                self.scoped(Vec::new(), target.into_iter().chain(arguments));
                self.function(name, target.is_some());
                self.pattern(name, arguments);
            }
        }
        None
    }

    fn function(&mut self, name: &str, is_method: bool) {
        let is_operator = !name.starts_with(|letter: char| letter.is_alphabetic());
        if is_operator || names::functions().any(|known| known == name) {
            return;
        }
        let (at, problem) = (
            self.spot(name, is_method),
            format!("CEL has no function `{name}` in Kubernetes 1.34"),
        );
        match NearMisses::new(names::functions()).closest(name, |_| true) {
            Some(meant) => self.refuse(at, problem, format!("did you mean `{meant}`?")),
            None => {
                let help = "correct it, unless your cluster is newer and has it";
                self.environment.faults.push(CodeFault::ineffective(at, problem, help));
            }
        }
    }

    /// A regular expression that is written out is compiled with the expression.
    fn pattern(&mut self, function: &str, arguments: &[IdedExpr]) {
        if let ("matches", [IdedExpr { expr: Expr::Literal(LiteralValue::String(text)), .. }]) =
            (function, arguments)
            && !text.inner().contains("${")
            && let Some(fault) = Pattern::new(text.inner()).fault()
        {
            let problem = format!("this is not a regular expression of Go: {fault}");
            self.refuse(self.spot(function, true), problem, "write it in RE2 syntax".into());
        }
    }
}
