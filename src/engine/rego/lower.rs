//! From `regorus`'s syntax tree to a [`ResolvedRego`], resolving each name on the way.

use foldhash::{HashMap, HashSet};
use regorus::unstable::{self as ast, ArithOp, AssignOp, BinOp, BoolOp, Expr, Literal, RuleHead};

use super::builtins::{self, Types};
use super::header::{self, Key, constant_path, flatten};
use super::parse::Module;
use super::scope::Scopes;
use super::tree::{
    Callee, DataPath, Form, Kind, ResolvedRego, Rule, RuleKind, Span, Statement, Term,
};
use crate::engine::fault::CodeFault;

pub fn lower(modules: &[Module], faults: &mut Vec<CodeFault<Span>>) -> ResolvedRego {
    let (mut program, mut scopes) = (ResolvedRego::default(), Scopes::default());
    for module in modules {
        let globals = header::globals(module, modules, faults);
        let mut lowering = Lowering { module, globals, scopes: &mut scopes, faults };
        for rule in &module.syntax.policy {
            let (name, rules) = lowering.rule(rule);
            program
                .rules
                .entry([header::package(module), name].concat())
                .or_default()
                .extend(rules);
        }
    }
    ResolvedRego { variables: scopes.names, ..program }
}

struct Lowering<'l> {
    module: &'l Module,
    globals: HashMap<String, DataPath>,
    scopes: &'l mut Scopes,
    faults: &'l mut Vec<CodeFault<Span>>,
}

/// How the names in a pattern come to be.
#[derive(Clone, Copy)]
enum Binding {
    Argument,
    Declared,
}

impl Lowering<'_> {
    fn refuse(&mut self, at: &ast::Span, problem: impl Into<String>, help: &str) {
        self.faults.push(CodeFault::refused(self.module.span(at), problem, help));
    }

    fn rule(&mut self, rule: &ast::Rule) -> (DataPath, Vec<Rule>) {
        let reference = header::name_of(rule);
        let (mut path, (first, keys)) = (constant_path(reference), flatten(reference));
        let (mut arguments, mut member, mut bodies) = (&[][..], None, &[][..]);
        let (mut kind, value) = match rule {
            ast::Rule::Default { args, value, .. } => {
                arguments = args;
                (RuleKind::Value, Some(value))
            }
            ast::Rule::Spec { head, bodies: all, .. } => {
                bodies = all;
                match head {
                    RuleHead::Compr { assign, .. } => {
                        (RuleKind::Value, assign.as_ref().map(|is| &is.value))
                    }
                    RuleHead::Func { args, assign, .. } => {
                        arguments = args;
                        (RuleKind::Value, assign.as_ref().map(|is| &is.value))
                    }
                    RuleHead::Set { key, .. } => {
                        member = key.as_ref();
                        // v0 reads `a.b { ... }` as `a["b"] { ... }`.
                        path.truncate(if key.is_none() { 1 } else { path.len() });
                        (RuleKind::Set, None)
                    }
                }
            }
        };
        let keys = &keys[path.len() - 1..];
        if !arguments.is_empty() {
            kind = RuleKind::Function(arguments.len());
        } else if !keys.is_empty() && (kind, member.is_some()) != (RuleKind::Set, false) {
            kind = RuleKind::Object;
        }
        let is_bare = matches!(rule, ast::Rule::Spec { head: RuleHead::Compr { .. }, .. });
        if is_bare && bodies.is_empty() && value.is_none() && matches!(reference, Expr::Var { .. })
        {
            let problem = format!("syntax error: `{}` has neither a value nor a body", path[0]);
            self.refuse(first.span(), problem, "correct the Rego");
        }
        let bodies = bodies.iter().map(Some).chain(bodies.is_empty().then_some(None));
        let rules = bodies.map(|body| {
            let query = body.map(|body| &*body.query);
            self.scopes.enter(query.map(declared_in).unwrap_or_default());
            let arguments =
                arguments.iter().map(|each| self.pattern(each, Binding::Argument)).collect();
            let statements = query.map(|query| self.statements(query)).unwrap_or_default();
            let mut keys: Vec<_> = keys.iter().map(|key| self.key(key)).collect();
            keys.extend(member.map(|member| self.term(member)));
            let value = match body {
                Some(body) if body.is_else => body.assign.as_ref().map(|is| &is.value),
                _ => value,
            };
            let value = value.map(|value| self.term(value));
            self.scopes.leave(self.faults);
            let (name, is_default) =
                (self.module.span(first.span()), matches!(rule, ast::Rule::Default { .. }));
            Rule { name, kind, is_default, arguments, keys, value, body: statements }
        });
        let rules = rules.collect();
        (path, rules)
    }

    fn statements(&mut self, query: &ast::Query) -> Vec<Statement> {
        query.stmts.iter().filter_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &ast::LiteralStmt) -> Option<Statement> {
        let with = statement.with_mods.iter().map(|with| self.replacement(&with.r#as)).collect();
        let is_negated = matches!(statement.literal, Literal::NotExpr { .. });
        let form = match &statement.literal {
            Literal::SomeVars { vars, .. } => {
                for name in vars {
                    let at = self.module.span(name);
                    let var = self.scopes.declare(header::name(name), at, self.faults);
                    self.scopes.expect_use(var, at);
                }
                return None;
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.term(collection);
                let patterns = key.iter().chain([value]);
                Form::Each(
                    patterns.map(|each| self.pattern(each, Binding::Declared)).collect(),
                    collection,
                )
            }
            Literal::Every { key, value, domain, query, .. } => {
                let domain = self.term(domain);
                self.scopes.enter(declared_in(query));
                let names = key.iter().chain([value]).map(|name| Term {
                    span: self.module.span(name),
                    kind: Kind::Var(self.scopes.argument(header::name(name))),
                });
                let names = names.collect();
                let body = self.statements(query);
                self.scopes.leave(self.faults);
                Form::Every(names, domain, body)
            }
            Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => match &**expr {
                Expr::AssignExpr { op: AssignOp::ColEq, lhs, rhs, span, .. } => {
                    if is_negated
                        || matches!(
                            **lhs,
                            Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. }
                        )
                    {
                        let help = "`:=` gives a new variable its value; to compare, write `==`";
                        self.refuse(span, "nothing can be assigned here", help);
                    }
                    let value = self.term(rhs);
                    Form::Assign(self.pattern(lhs, Binding::Declared), value)
                }
                Expr::AssignExpr { lhs, rhs, .. } => Form::Unify(self.term(lhs), self.term(rhs)),
                other => match self.term(other) {
                    // Gatekeeper takes these out before it compiles.
                    Term { kind: Kind::Call(Callee::Unknown(name), _), .. } if name == "print" => {
                        return None;
                    }
                    term => Form::Test(term),
                },
            },
        };
        Some(Statement { is_negated, form, with })
    }

    /// `with` may put a function in the place of another, which is then named and not called.
    fn replacement(&mut self, value: &Expr) -> Term {
        let path = constant_path(value);
        let is_global =
            self.globals.contains_key(&path[0]) || builtins::all().contains_key(&*path.join("."));
        match is_global && !self.scopes.hides(&path[0]) {
            true => Term { span: self.module.span(value.span()), kind: Kind::Scalar(Types::ANY) },
            false => self.term(value),
        }
    }

    fn pattern(&mut self, pattern: &Expr, binding: Binding) -> Term {
        let span = self.module.span(pattern.span());
        let kind = match (pattern, binding) {
            (Expr::Var { span: name, .. }, Binding::Argument) => {
                Kind::Var(self.scopes.argument(header::name(name)))
            }
            (Expr::Var { span: name, .. }, Binding::Declared) => {
                Kind::Var(self.scopes.declare(header::name(name), span, self.faults))
            }
            (Expr::Array { items, .. }, _) => {
                Kind::Array(items.iter().map(|item| self.pattern(item, binding)).collect())
            }
            (Expr::Object { fields, .. }, _) => {
                let pairs = fields
                    .iter()
                    .flat_map(|(_, key, value)| [self.term(key), self.pattern(value, binding)]);
                Kind::Object(pairs.collect())
            }
            _ => return self.term(pattern),
        };
        Term { span, kind }
    }

    fn terms<'e>(&mut self, all: impl IntoIterator<Item = &'e ast::Ref<Expr>>) -> Vec<Term> {
        all.into_iter().map(|each| self.term(each)).collect()
    }

    fn key(&mut self, key: &Key<'_>) -> Term {
        match key {
            Key::Field(name) => Term {
                span: self.module.span(name),
                kind: Kind::Text(header::name(name).to_owned()),
            },
            Key::Index(index) => self.term(index),
        }
    }

    fn term(&mut self, expr: &Expr) -> Term {
        let kind = match expr {
            Expr::String { .. } | Expr::RawString { .. } => {
                Kind::Text(Key::Index(expr).constant().unwrap_or_default().to_owned())
            }
            Expr::Number { .. } => Kind::Scalar(Types::NUMBER),
            Expr::Bool { .. } => Kind::Scalar(Types::BOOLEAN),
            Expr::Null { .. } => Kind::Scalar(Types::NULL),
            Expr::Var { span, .. } => self.name(header::name(span)),
            Expr::RefDot { .. } | Expr::RefBrack { .. } => {
                let (head, keys) = flatten(expr);
                self.check_data(expr);
                Kind::Ref(Box::new(self.term(head)), keys.iter().map(|key| self.key(key)).collect())
            }
            Expr::Array { items, .. } => Kind::Array(self.terms(items)),
            Expr::Set { items, .. } => Kind::Set(self.terms(items)),
            Expr::Object { fields, .. } => {
                Kind::Object(self.terms(fields.iter().flat_map(|(_, key, value)| [key, value])))
            }
            Expr::ArrayCompr { term, query, .. } => {
                self.comprehension(Types::ARRAY, &[term], query)
            }
            Expr::SetCompr { term, query, .. } => self.comprehension(Types::SET, &[term], query),
            Expr::ObjectCompr { key, value, query, .. } => {
                self.comprehension(Types::OBJECT, &[key, value], query)
            }
            Expr::Call { fcn, params, .. } => Kind::Call(self.callee(fcn), self.terms(params)),
            Expr::UnaryExpr { expr, span, .. } => {
                if !matches!(**expr, Expr::Number { .. }) {
                    self.refuse(
                        span,
                        "syntax error: only a number can have a minus sign",
                        "subtract it from 0",
                    );
                }
                return self.term(expr);
            }
            Expr::BinExpr { op, lhs, rhs, .. } => {
                self.operator(if *op == BinOp::Union { "or" } else { "and" }, [lhs, rhs])
            }
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
                self.operator("equal", [lhs, rhs])
            }
            // The other comparisons all take anything and give a boolean.
            Expr::BoolExpr { lhs, rhs, .. } => self.operator("neq", [lhs, rhs]),
            Expr::ArithExpr { op, lhs, rhs, .. } => {
                let name = match op {
                    ArithOp::Add => "plus",
                    ArithOp::Sub => "minus",
                    ArithOp::Mul => "mul",
                    ArithOp::Div => "div",
                    ArithOp::Mod => "rem",
                };
                self.operator(name, [lhs, rhs])
            }
            Expr::Membership { key: None, value, collection, .. } => {
                self.operator("internal.member_2", [value, collection])
            }
            Expr::Membership { key: Some(key), value, collection, .. } => {
                self.operator("internal.member_3", [key, value, collection])
            }
        };
        Term { span: self.module.span(expr.span()), kind }
    }

    fn operator<const N: usize>(&mut self, name: &str, operands: [&ast::Ref<Expr>; N]) -> Kind {
        Kind::Call(builtin(name.to_owned()), self.terms(operands))
    }

    fn comprehension(
        &mut self,
        result: Types,
        head: &[&ast::Ref<Expr>],
        query: &ast::Query,
    ) -> Kind {
        self.scopes.enter(declared_in(query));
        let body = self.statements(query);
        let head = self.terms(head.iter().copied());
        self.scopes.leave(self.faults);
        Kind::Comprehension(result, head, body)
    }

    fn name(&mut self, name: &str) -> Kind {
        match (name, self.globals.get(name)) {
            ("input", _) if !self.scopes.is_declared(name) => Kind::Input,
            ("data", _) if !self.scopes.is_declared(name) => Kind::Data(Vec::new()),
            (_, Some(path)) if !self.scopes.hides(name) => Kind::Data(path.clone()),
            _ => Kind::Var(self.scopes.read(name)),
        }
    }

    /// Gatekeeper goes by the spelling alone.
    fn check_data(&mut self, reference: &Expr) {
        let path = constant_path(reference);
        let is_allowed = path.get(1).is_some_and(|root| root == "lib" || root == "inventory");
        if path[0] == "data" && !is_allowed {
            let help = "a template can read only `data.inventory` and `data.lib`; name its own rules without `data`";
            self.refuse(reference.span(), format!("`{}` cannot be read", path.join(".")), help);
        }
    }

    fn callee(&mut self, function: &Expr) -> Callee {
        let path = constant_path(function);
        self.check_data(function);
        match self.globals.get(&path[0]) {
            _ if self.scopes.is_declared(&path[0]) => {
                let problem = format!("the variable `{}` hides this function", path[0]);
                self.refuse(function.span(), problem, "rename the variable");
                builtin(path.join("."))
            }
            Some(global) => Callee::Rule([global, &path[1..]].concat()),
            None if path[0] == "data" => Callee::Rule(path[1..].to_vec()),
            None => {
                // To OPA this uses the name, so `count := count(x)` declares it too late.
                if matches!(function, Expr::Var { .. }) && path[0] != "print" {
                    self.scopes.read(&path[0]);
                }
                builtin(path.join("."))
            }
        }
    }
}

fn builtin(name: String) -> Callee {
    builtins::all().get(name.as_str()).map_or(Callee::Unknown(name), Callee::Builtin)
}

fn declared_in(query: &ast::Query) -> HashSet<String> {
    fn collect(pattern: &Expr, names: &mut HashSet<String>) {
        match pattern {
            Expr::Var { span, .. } => drop(names.insert(header::name(span).to_owned())),
            Expr::Array { items, .. } => items.iter().for_each(|item| collect(item, names)),
            Expr::Object { fields, .. } => fields.iter().for_each(|field| collect(&field.2, names)),
            _ => {}
        }
    }
    let mut names = HashSet::default();
    for statement in &query.stmts {
        if let Literal::Expr { expr, .. } = &statement.literal
            && let Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } = &**expr
        {
            collect(lhs, &mut names);
        }
    }
    names
}
