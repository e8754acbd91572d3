//! From modules as they are written to a [`ResolvedRego`], resolving each name on the way.

use foldhash::{HashMap, HashSet};

use super::builtins;
use super::header;
use super::scope::Scopes;
use super::syntax::ast::{self, Expr, ExprKind, Literal, LiteralForm, Module};
use super::tree::{
    Callee, Collection, DataPath, Form, Kind, NOWHERE, Replacement, ResolvedRego, Rule, RuleKind,
    Span, Statement, TEMPLATE, Target, Term, With,
};
use crate::engine::fault::CodeFault;

const IMPORT_IT: &str = "import the lib, and name it without `data.lib`";

pub fn lower(modules: &[Module], faults: &mut Vec<CodeFault<Span>>) -> ResolvedRego {
    let (mut program, mut scopes) = (ResolvedRego::default(), Scopes::default());
    let named = |module| {
        let rules = (module as &Module).rules.iter();
        rules.map(move |rule| ([header::package(module), path_of(rule)].concat(), rule))
    };
    let rules = modules.iter().flat_map(named);
    let arities = &rules.map(|(path, rule)| (path, rule.arguments.len())).collect();
    for module in modules {
        let globals = header::globals(module, modules, faults);
        let (scopes, place) = (&mut scopes, Place::Outermost);
        let mut lowering = Lowering { globals, arities, scopes, faults, place, has_print: false };
        for (path, rule) in named(module) {
            let bodies = rule.bodies.iter().map(|body| lowering.rule(rule, body));
            program.rules.entry(path).or_default().extend(bodies);
        }
        program.has_print |= lowering.has_print;
    }
    let packages = modules.iter().map(header::package).collect();
    let template_string = modules.iter().find_map(|module| module.template_string);
    ResolvedRego {
        packages,
        template_string,
        variables: scopes.names,
        undeclared: scopes.ever_undeclared,
        ..program
    }
}

fn path_of(rule: &ast::Rule) -> DataPath {
    let keys = rule.keys.iter().map_while(Expr::text);
    std::iter::once(&*rule.name).chain(keys).map(String::from).collect()
}

struct Lowering<'l> {
    globals: HashMap<String, DataPath>,
    /// Of every rule. One that is no function has 0.
    arities: &'l HashMap<DataPath, usize>,
    scopes: &'l mut Scopes,
    faults: &'l mut Vec<CodeFault<Span>>,
    place: Place,
    has_print: bool,
}

/// What Gatekeeper does about a reference into `data` depends on where it stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// It is checked, and follows the libs to where they are moved.
    Outermost,
    /// It is only checked.
    InTerm,
    InReference,
}

/// How the names in a pattern come to be.
#[derive(Clone, Copy)]
enum Binding {
    Argument,
    Declared,
}

impl Lowering<'_> {
    fn refuse(&mut self, at: Span, problem: impl Into<String>, help: &str) {
        self.faults.push(CodeFault::refused(at, problem, help));
    }

    fn within<T>(&mut self, place: Place, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.place;
        self.place = outer.max(place);
        let lowered = lower(self);
        self.place = outer;
        lowered
    }

    fn rule(&mut self, rule: &ast::Rule, body: &ast::Body) -> Rule {
        let keys = &rule.keys[path_of(rule).len() - 1..];
        self.scopes.enter(declared_in(&body.literals));
        let arguments: Vec<_> =
            rule.arguments.iter().map(|each| self.pattern(each, Binding::Argument)).collect();
        let statements = self.statements(&body.literals);
        let kind = match (arguments.len(), keys, &rule.member) {
            (0, [], None) => RuleKind::Value,
            (0, [], Some(_)) => RuleKind::Set,
            (0, ..) => RuleKind::Object,
            (arity, ..) => RuleKind::Function(arity),
        };
        if rule.is_default && kind == RuleKind::Object {
            let reason = "it has a default under a key that is no string";
            self.faults.push(CodeFault::unjudged(rule.name_at, reason));
        }
        let keys = self.terms(keys.iter().chain(&rule.member));
        let value = if body.is_else { &body.value } else { &rule.value };
        let value = value.as_ref().map(|value| self.term(value));
        self.scopes.leave(self.faults);
        Rule {
            name: rule.name_at,
            at: body.at,
            kind,
            is_default: rule.is_default,
            is_else: body.is_else,
            has_member: rule.member.is_some(),
            arguments,
            keys,
            value,
            body: statements,
        }
    }

    fn statements(&mut self, literals: &[Literal]) -> Vec<Statement> {
        literals.iter().filter_map(|literal| self.statement(literal)).collect()
    }

    fn statement(&mut self, literal: &Literal) -> Option<Statement> {
        let with = literal.with.iter().filter_map(|(target, by)| self.with(target, by)).collect();
        let form = match &literal.form {
            LiteralForm::Some(names) => {
                names.iter().for_each(|name| drop(self.declared_for_use(name)));
                return None;
            }
            LiteralForm::SomeIn(patterns, collection) => self.within(Place::InTerm, |this| {
                let collection = this.term(collection);
                let patterns = patterns.iter().map(|each| this.pattern(each, Binding::Declared));
                Form::Each(patterns.collect(), collection)
            }),
            LiteralForm::Every(names, domain, body) => {
                let domain = self.term(domain);
                self.scopes.enter(declared_in(body));
                let names = names.iter().map(|name| self.declared_for_use(name)).collect();
                let body = self.statements(body);
                self.scopes.leave(self.faults);
                Form::Every(names, domain, body)
            }
            LiteralForm::Assign(target, value) => {
                if literal.is_negated || !is_assignable(target) {
                    let help = "`:=` gives a new variable its value; to compare, write `==`";
                    self.refuse(literal.span, "nothing can be assigned here", help);
                }
                let value = self.term(value);
                Form::Assign(self.pattern(target, Binding::Declared), value)
            }
            LiteralForm::Unify(left, right) => Form::Unify(self.term(left), self.term(right)),
            LiteralForm::Test(Expr { kind: ExprKind::Call(function, arguments), .. })
                if function.name() == Some("print") && !self.globals.contains_key("print") =>
            {
                self.has_print = true;
                Form::Print(arguments.iter().map(|argument| self.printed(argument)).collect())
            }
            // To OPA, a call that is a whole statement is no term, and its arguments are outermost.
            LiteralForm::Test(term) => Form::Test(match self.call(term) {
                Some(kind) => Term { span: term.span, kind },
                None => self.term(term),
            }),
        };
        Some(Statement { span: literal.span, is_negated: literal.is_negated, form, with })
    }

    fn declared_for_use(&mut self, name: &Expr) -> Term {
        let var = self.scopes.declare(name.name().unwrap_or_default(), name.span, self.faults);
        self.scopes.expect_use(var, name.span);
        Term { span: name.span, kind: Kind::Var(var) }
    }

    fn printed(&mut self, argument: &Expr) -> Term {
        let kind = Kind::Comprehension(Collection::Set, vec![self.term(argument)], Vec::new());
        Term { span: argument.span, kind }
    }

    fn with(&mut self, replaced: &Expr, by: &Expr) -> Option<With> {
        let (path, keys) = (replaced.constant_path(), |path: &[String]| path[1..].to_vec());
        let target = match self.named_callee(replaced) {
            _ if path[0] == "input" && replaced.is_path() => Target::Input(keys(&path)),
            Some(Callee::Rule(path)) => {
                let is_inside = (1..path.len()).any(|end| self.arities.contains_key(&path[..end]));
                if is_inside && !self.misses_the_libs(replaced) {
                    let help = "replace the whole rule";
                    self.refuse(replaced.span, "`with` cannot replace a part of a rule", help);
                }
                Target::Data(path)
            }
            Some(Callee::Builtin(builtin)) => Target::Builtin(builtin),
            _ if matches!(&*path[0], "input" | "data") => {
                let reason = "its `with` has a key that is no string";
                self.faults.push(CodeFault::unjudged(replaced.span, reason));
                return None;
            }
            _ => {
                let help = "name a function, or a part of `input` or `data` by constant keys";
                self.refuse(replaced.span, "`with` cannot replace this", help);
                return None;
            }
        };
        self.check_data(replaced);
        let arity = |function: &Expr| match self.named_callee(function)? {
            Callee::Rule(path) => self.arities.get(&path).copied().filter(|count| *count > 0),
            Callee::Builtin(builtin) => Some(builtin.arguments.len()),
            Callee::Unknown(_) => None,
        };
        let replacement = match arity(replaced).zip(arity(by)) {
            Some((own, other)) if own == other => Replacement::Function(self.named_callee(by)?),
            Some(_) => {
                let problem =
                    "this function takes another number of arguments than the one that it replaces";
                self.refuse(by.span, problem, "give both the same arguments");
                return None;
            }
            None => Replacement::Value(self.term(by)),
        };
        Some(With { target, replacement })
    }

    fn pattern(&mut self, pattern: &Expr, binding: Binding) -> Term {
        let kind = match (&pattern.kind, binding) {
            (ExprKind::Name(name), Binding::Argument) => {
                self.check_data(pattern);
                Kind::Var(self.scopes.argument(name))
            }
            (ExprKind::Name(name), Binding::Declared) => {
                self.check_data(pattern);
                Kind::Var(self.scopes.declare(name, pattern.span, self.faults))
            }
            (ExprKind::Array(items), _) => self.within(Place::InTerm, |this| {
                Kind::Array(items.iter().map(|item| this.pattern(item, binding)).collect())
            }),
            (ExprKind::Object(parts), _) => self.within(Place::InTerm, |this| {
                let pairs = parts.as_chunks().0.iter();
                let pairs =
                    pairs.flat_map(|[key, value]| [this.term(key), this.pattern(value, binding)]);
                Kind::Object(pairs.collect())
            }),
            _ => return self.term(pattern),
        };
        Term { span: pattern.span, kind }
    }

    fn terms<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Vec<Term> {
        all.into_iter().map(|each| self.term(each)).collect()
    }

    fn term(&mut self, expr: &Expr) -> Term {
        self.check_data(expr);
        if self.misses_the_libs(expr) {
            let problem = "Gatekeeper moves the libs, and a `data.lib` inside another term does not follow them, so this is always undefined";
            self.faults.push(CodeFault::ineffective(expr.span, problem, IMPORT_IT));
            let keys = self.within(Place::InReference, |this| this.terms(expr.split().1));
            let head = Term { span: expr.span, kind: Kind::Data(vec![NOWHERE.to_owned()]) };
            return Term { span: expr.span, kind: Kind::Ref(Box::new(head), keys) };
        }
        let kind = self.within(Place::InTerm, |this| match &expr.kind {
            ExprKind::Scalar(value) => Kind::Scalar(value.clone()),
            ExprKind::Name(name) => this.name(name),
            ExprKind::Ref(head, keys) => this.within(Place::InReference, |this| {
                let head = match head.name() {
                    Some(name) => Term { span: head.span, kind: this.name(name) },
                    None => this.term(head),
                };
                Kind::Ref(Box::new(head), this.terms(keys))
            }),
            ExprKind::Array(items) => Kind::Array(this.terms(items)),
            ExprKind::Set(items) => Kind::Set(this.terms(items)),
            ExprKind::Object(parts) => Kind::Object(this.terms(parts)),
            ExprKind::Comprehension(collection, head, body) => {
                this.scopes.enter(declared_in(body));
                let body = this.statements(body);
                let head = this.terms(head);
                this.scopes.leave(this.faults);
                Kind::Comprehension(*collection, head, body)
            }
            ExprKind::Call(..) | ExprKind::Operator(..) => this.call(expr).unwrap_or(Kind::Input),
        });
        Term { span: expr.span, kind }
    }

    fn call(&mut self, expr: &Expr) -> Option<Kind> {
        let (callee, arguments) = match &expr.kind {
            ExprKind::Call(function, arguments) => (self.callee(function), arguments),
            // An operator is a call by name, which a rule of that name takes over.
            ExprKind::Operator(name, operands) => match self.globals.get(*name) {
                Some(path) => (Callee::Rule(path.clone()), operands),
                None => (builtin((*name).to_owned()), operands),
            },
            _ => return None,
        };
        Some(Kind::Call(callee, self.terms(arguments)))
    }

    fn name(&mut self, name: &str) -> Kind {
        match (name, self.globals.get(name)) {
            ("input", _) if !self.scopes.is_declared(name) => Kind::Input,
            ("data", _) if !self.scopes.is_declared(name) => Kind::Data(Vec::new()),
            (_, Some(path)) if !self.scopes.hides(name) => Kind::Data(path.clone()),
            _ => Kind::Var(self.scopes.read(name)),
        }
    }

    fn misses_the_libs(&self, reference: &Expr) -> bool {
        self.place != Place::Outermost && root_in_data(reference) == Some("lib")
    }

    /// Gatekeeper goes by the spelling alone.
    fn check_data(&mut self, reference: &Expr) {
        let Some(root) = root_in_data(reference) else { return };
        let path = reference.constant_path().join(".");
        match (root, self.place) {
            ("lib" | "inventory", _) | (TEMPLATE, Place::InReference) => {}
            ("constraints" | "external" | "hooks" | "libs", Place::InReference) => {
                let reason = format!("it reads `{path}`, which only Gatekeeper has");
                self.faults.push(CodeFault::unjudged(reference.span, reason));
            }
            (_, Place::InReference) => {
                let problem = format!(
                    "`{path}` is never set; Gatekeeper takes it only because it stands inside another reference"
                );
                let help = "a template has `input.parameters`, `data.inventory` and `data.lib`";
                self.faults.push(CodeFault::ineffective(reference.span, problem, help));
            }
            _ => {
                let help = "a template can read only `data.inventory` and `data.lib`; name its own rules without `data`";
                self.refuse(reference.span, format!("`{path}` cannot be read"), help);
            }
        }
    }

    fn callee(&mut self, function: &Expr) -> Callee {
        let path = function.constant_path();
        self.check_data(function);
        if self.misses_the_libs(function) {
            let problem = format!(
                "Gatekeeper moves the libs, and finds `{}` only in a call that is a whole statement",
                path.join(".")
            );
            self.refuse(function.span, problem, IMPORT_IT);
        }
        if self.scopes.is_declared(&path[0]) {
            let problem = format!("the variable `{}` hides this function", path[0]);
            self.refuse(function.span, problem, "rename the variable");
        }
        let callee = self.named_callee(function).unwrap_or_else(|| builtin(path.join(".")));
        // To OPA this uses the name, so `count := count(x)` declares it too late.
        if function.name().is_some() && !matches!(callee, Callee::Rule(_)) {
            self.scopes.read(&path[0]);
        }
        callee
    }

    fn named_callee(&self, function: &Expr) -> Option<Callee> {
        let path = function.constant_path();
        if !function.is_path() || self.scopes.hides(&path[0]) {
            return None;
        }
        Some(match self.globals.get(&path[0]) {
            Some(global) => Callee::Rule([global, &path[1..]].concat()),
            None if path[0] == "data" => Callee::Rule(path[1..].to_vec()),
            None => builtin(path.join(".")),
        })
    }
}

/// For a reference that is spelt with `data`, its first key, which is empty unless it is constant.
fn root_in_data(reference: &Expr) -> Option<&str> {
    let (head, keys) = reference.split();
    (head.name() == Some("data")).then(|| keys.first().and_then(Expr::text).unwrap_or_default())
}

fn builtin(name: String) -> Callee {
    builtins::all().get(name.as_str()).map_or(Callee::Unknown(name), Callee::Builtin)
}

/// The terms that a pattern binds or compares, other than the keys of its objects.
fn leaves(pattern: &Expr) -> Vec<&Expr> {
    match &pattern.kind {
        ExprKind::Array(items) => items.iter().flat_map(leaves).collect(),
        ExprKind::Object(parts) => parts.iter().skip(1).step_by(2).flat_map(leaves).collect(),
        _ => vec![pattern],
    }
}

fn is_assignable(target: &Expr) -> bool {
    leaves(target).iter().all(|leaf| leaf.name().is_some())
}

fn declared_in(literals: &[Literal]) -> HashSet<String> {
    let patterns = literals.iter().flat_map(|literal| match &literal.form {
        LiteralForm::Assign(target, _) => std::slice::from_ref(target),
        LiteralForm::Some(patterns) | LiteralForm::SomeIn(patterns, _) => patterns,
        _ => &[],
    });
    patterns.flat_map(leaves).filter_map(Expr::name).map(String::from).collect()
}
