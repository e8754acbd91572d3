//! Gives each part of an expression its type, and each call its meaning.

use super::unify::Bindings;
use crate::engine::cel::issue::{Cause, Issue};
use crate::engine::cel::library::{self, Callee};
use crate::engine::cel::protobuf::{self, Message};
use crate::engine::cel::syntax::{Access, Call, Expr, Item, Kind, is_reserved};
use crate::engine::cel::types::{Container, Type};
use crate::engine::cel::value::Value;

/// How many of an object's fields are offered in place of an unknown one.
const MOST_SUGGESTED: usize = 100;

/// The types that an expression can name, with how the checker takes each.
const TYPE_NAMES: [(&str, &str); 15] = [
    ("bool", "bool"),
    ("bytes", "bytes"),
    ("double", "double"),
    ("int", "int"),
    ("list", "list(dyn)"),
    ("map", "map(dyn, dyn)"),
    ("null_type", "null"),
    ("optional_type", "optional()"),
    ("string", "string"),
    ("type", "type()"),
    ("uint", "uint"),
    ("google.protobuf.Duration", "duration"),
    ("google.protobuf.Timestamp", "timestamp"),
    ("net.CIDR", "cidr"),
    ("net.IP", "ip"),
];

/// What an expression uses, each with its position.
#[derive(Default)]
pub struct Uses {
    pub names: Vec<(&'static str, usize)>,
    /// Functions that the API server takes only from Kubernetes 1.35.
    pub new_functions: Vec<(&'static str, usize)>,
}

pub struct Checker<'a> {
    names: &'a [(&'static str, Type)],
    pub(super) locals: Vec<(String, Type)>,
    pub(super) bindings: Bindings,
    issues: Vec<Issue>,
    uses: Uses,
    unjudged: Option<String>,
}

impl<'a> Checker<'a> {
    pub fn new(names: &'a [(&'static str, Type)]) -> Self {
        let (bindings, uses) = Default::default();
        Self { names, locals: Vec::new(), bindings, issues: Vec::new(), uses, unjudged: None }
    }

    pub fn run(mut self, tree: &mut Expr) -> Result<(Vec<Issue>, Uses), String> {
        self.check(tree);
        self.settle(tree);
        if self.bindings.is_exhausted() {
            return Err("its CEL's types nest too deeply".into());
        }
        self.unjudged.map_or(Ok((self.issues, self.uses)), Err)
    }

    fn settle(&self, expr: &mut Expr) {
        expr.ty = self.bindings.settled(&expr.ty);
        expr.children().into_iter().for_each(|child| self.settle(child));
    }

    pub(super) fn refuse(&mut self, at: usize, message: String, cause: Cause) -> Type {
        self.issues.push(Issue::new(at, message, cause));
        Type::Error
    }

    fn mismatch(&mut self, at: usize, wanted: &Type, found: &Type) -> Type {
        self.refuse(at, format!("expected type '{wanted}' but found '{found}'"), Cause::Types)
    }

    fn undeclared(&mut self, at: usize, name: &str, cause: fn(String) -> Cause) -> Type {
        self.refuse(
            at,
            format!("undeclared reference to '{name}' (in container '')"),
            cause(name.to_owned()),
        )
    }

    pub(super) fn check(&mut self, expr: &mut Expr) -> Type {
        expr.ty = match expr
            .dotted_name()
            .and_then(|name| self.lookup(name.trim_start_matches('.'), expr.at))
        {
            Some((kind, ty)) => {
                expr.kind = kind;
                ty
            }
            None => self.infer(expr.at, &mut expr.kind),
        };
        expr.ty.clone()
    }

    fn lookup(&mut self, name: &str, at: usize) -> Option<(Kind, Type)> {
        let of_type = |ty| Type::Of(Container::Type, [ty].into());
        if let Some((_, ty)) = self.locals.iter().rev().find(|local| local.0 == name) {
            return Some((Kind::Name(name.to_owned()), self.bindings.known(ty)));
        }
        if let Some((name, ty)) = self.names.iter().find(|known| known.0 == name) {
            self.uses.names.push((name, at));
            return Some((Kind::Name((*name).to_owned()), ty.clone()));
        }
        if let Some((name, ty)) = TYPE_NAMES.iter().find(|known| known.0 == name) {
            return Some((Kind::Constant(Value::Type(name)), of_type(Type::parse(ty))));
        }
        if name == "google.protobuf.NullValue.NULL_VALUE" {
            return Some((Kind::Constant(Value::Int(0)), Type::Int));
        }
        self.pass_over_if_internal(name).then(|| (Kind::Constant(Value::Null), Type::Error))
    }

    /// Kubernetes also knows the names of its own object types, and of more messages.
    fn pass_over_if_internal(&mut self, name: &str) -> bool {
        let is_declared = |ty: &Type| matches!(ty, Type::Object(object) if object.name == name);
        let is_internal = name.starts_with(protobuf::PACKAGE)
            || self.names.iter().any(|known| is_declared(&known.1));
        if is_internal {
            self.unjudged =
                Some(format!("its CEL names the type {name}, which gatefold does not have"));
        }
        is_internal
    }

    fn infer(&mut self, at: usize, kind: &mut Kind) -> Type {
        match kind {
            Kind::Constant(Value::Null) => Type::Null,
            Kind::Constant(value) => Type::parse(value.type_name()),
            Kind::Name(name) => self.undeclared(at, name, Cause::Undeclared),
            Kind::Access(access) if access.is_field => self.field(at, access),
            Kind::Access(access) => {
                let operands = [self.check(&mut access.operand), self.check(&mut access.key)];
                self.operator(at, if access.is_optional { "_[?_]" } else { "_[_]" }, &operands)
            }
            Kind::Call(call) => self.call(at, call),
            Kind::Logic { terms, .. } => {
                let fitting = terms
                    .iter_mut()
                    .map(|term| self.expect_bool(term))
                    .filter(|fits| *fits)
                    .count();
                if fitting == terms.len() { Type::Bool } else { Type::Error }
            }
            Kind::Conditional(parts) => {
                let operands = parts.each_mut().map(|part| self.check(part));
                self.operator(at, "_?_:_", &operands)
            }
            Kind::List(items) => {
                let item = items.iter_mut().fold(None, |so_far, item| {
                    let next = self.item(item);
                    Some(self.bindings.join(so_far, next))
                });
                Type::list(item.unwrap_or_else(|| self.bindings.fresh()))
            }
            Kind::Map(entries) => {
                let (mut keys, mut values) = (None, None);
                for (key, value) in entries {
                    let key = self.check(key);
                    keys = Some(self.bindings.join(keys, key));
                    let value = self.item(value);
                    values = Some(self.bindings.join(values, value));
                }
                let [keys, values] =
                    [keys, values].map(|ty| ty.unwrap_or_else(|| self.bindings.fresh()));
                Type::map(keys, values)
            }
            Kind::Message(name, fields) => self.message(at, name, fields),
            Kind::Loop(over) => self.macro_result(at, over),
        }
    }

    pub(super) fn expect_bool(&mut self, term: &mut Expr) -> bool {
        let found = self.check(term);
        let fits = self.bindings.accept_one(&found, &Type::Bool);
        if !fits {
            self.mismatch(term.at, &Type::Bool, &found);
        }
        fits
    }

    fn item(&mut self, item: &mut Item) -> Type {
        let ty = self.check(&mut item.value);
        match ty.inside(Container::Optional) {
            Some(inner) if item.is_optional => return inner.clone(),
            None if item.is_optional && ty != Type::Dyn => {
                self.mismatch(item.value.at, &Type::optional(ty.clone()), &ty);
            }
            _ => {}
        }
        ty
    }

    fn field(&mut self, at: usize, access: &mut Access) -> Type {
        let operand = self.check(&mut access.operand);
        let operand = self.bindings.known(&operand);
        let inner = operand.inside(Container::Optional);
        let (owner, name) =
            (inner.unwrap_or(&operand), access.key.text().unwrap_or_default().to_owned());
        let ty = match owner {
            Type::Of(Container::Map, parameters) => parameters[1].clone(),
            Type::Object(object) => {
                // A schema's property that is named like a keyword may be written without its escape.
                let escaped = Some(format!("__{name}__")).filter(|_| is_reserved(&name));
                match object
                    .fields
                    .get_key_value(&name)
                    .or_else(|| object.fields.get_key_value(&escaped?))
                {
                    Some((name, ty)) => {
                        access.key.kind = Kind::Constant(name.as_str().into());
                        ty.clone()
                    }
                    None => self.unknown_field(at, owner, name, access.key.at),
                }
            }
            Type::Opaque(name) if name.starts_with("kubernetes.") => {
                self.refuse(at, format!("unexpected failed resolution of '{name}'"), Cause::Types)
            }
            Type::Dyn | Type::Error | Type::Variable(_) => {
                self.bindings.accept_one(&Type::Dyn, owner);
                Type::Dyn
            }
            _ => {
                self.refuse(
                    at,
                    format!("type '{owner}' does not support field selection"),
                    Cause::Types,
                );
                Type::Dyn
            }
        };
        match access.is_test {
            true => Type::Bool,
            false if inner.is_some() || access.is_optional => Type::optional(ty),
            false => ty,
        }
    }

    fn unknown_field(&mut self, at: usize, owner: &Type, field: String, field_at: usize) -> Type {
        let message = format!("undefined field '{field}'");
        let fields =
            if let Type::Object(object) = owner { Some(object.fields.keys()) } else { None };
        let known = fields.into_iter().flatten().take(MOST_SUGGESTED).cloned().collect();
        self.refuse(
            at,
            message,
            Cause::UnknownField { owner: owner.to_string(), field, at: field_at, known },
        )
    }

    fn message(&mut self, at: usize, name: &str, fields: &mut [(Expr, Item)]) -> Type {
        let Some(message) = Message::named(name) else {
            self.pass_over_if_internal(name.trim_start_matches('.'));
            return self.undeclared(at, name, Cause::Undeclared);
        };
        for (key, item) in fields {
            let (name, given) = (key.text().unwrap_or_default(), self.item(item));
            match message.field(name) {
                None => drop(self.unknown_field(key.at, &message.ty, name.to_owned(), key.at)),
                Some(wanted) if !self.bindings.accept_one(&wanted, &given) => {
                    let problem = format!(
                        "expected type of field '{name}' is '{wanted}' but provided type is '{given}'"
                    );
                    self.refuse(key.at, problem, Cause::Types);
                }
                Some(_) => {}
            }
        }
        message.ty
    }

    fn call(&mut self, at: usize, call: &mut Call) -> Type {
        let namespace =
            call.arguments.first().filter(|_| call.is_method).and_then(Expr::dotted_name);
        let qualified = namespace
            .map(|namespace| format!("{}.{}", namespace.trim_start_matches('.'), call.name));
        if let Some(name) = qualified.filter(|name| library::overloads(name).is_some()) {
            (call.name, call.is_method) = (name, false);
            call.arguments.remove(0);
        }
        let arguments: Vec<_> =
            call.arguments.iter_mut().map(|argument| self.check(argument)).collect();
        let result;
        (result, call.callee) = self.resolve(at, &call.name, call.is_method, &arguments);
        result
    }

    pub(super) fn operator(&mut self, at: usize, name: &str, operands: &[Type]) -> Type {
        self.resolve(at, name, false, operands).0
    }

    pub(super) fn resolve(
        &mut self,
        at: usize,
        name: &str,
        is_method: bool,
        arguments: &[Type],
    ) -> (Type, Callee) {
        let Some(all) = library::overloads(name.trim_start_matches('.')) else {
            return (self.undeclared(at, name, Cause::UnknownFunction), Callee::default());
        };
        let mut found: Option<(Type, Callee)> = None;
        for overload in all.iter().filter(|overload| overload.function.is_method == is_method) {
            let mut fresh = [None, None];
            let wanted: Vec<_> = overload
                .parameters
                .iter()
                .map(|ty| self.bindings.instantiate(ty, &mut fresh))
                .collect();
            if self.bindings.accept(arguments, &wanted) {
                let result = self.bindings.instantiate(&overload.result, &mut fresh);
                let result = self.bindings.known(&result);
                found = Some(match found {
                    None => (result, Callee { overloads: std::slice::from_ref(overload) }),
                    Some((first, _)) => {
                        (if first == result { first } else { Type::Dyn }, Callee { overloads: all })
                    }
                });
            }
        }
        if let Some(first) = all.first().filter(|first| first.function.is_new) {
            self.uses.new_functions.push((first.function.name, at));
        }
        found.unwrap_or_else(|| {
            let mut types: Vec<_> =
                arguments.iter().map(|ty| self.bindings.settled(ty).to_string()).collect();
            let target = if is_method { types.remove(0) + "." } else { String::new() };
            let message = format!(
                "found no matching overload for '{name}' applied to '{target}({})'",
                types.join(", ")
            );
            (self.refuse(at, message, Cause::Types), Callee::default())
        })
    }
}
