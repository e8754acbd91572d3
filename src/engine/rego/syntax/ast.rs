//! A module as it is written.

use crate::engine::rego::tree::{Collection, Span};
use crate::engine::rego::value::Value;

pub struct Module {
    pub index: usize,
    pub package: Expr,
    pub imports: Vec<Import>,
    pub rules: Vec<Rule>,
    /// Where the first is.
    pub template_string: Option<Span>,
}

pub struct Import {
    pub path: Expr,
    pub alias: Option<String>,
}

pub struct Rule {
    pub is_default: bool,
    pub name: String,
    pub name_at: Span,
    pub keys: Vec<Expr>,
    pub arguments: Vec<Expr>,
    /// What it adds to a set.
    pub member: Option<Expr>,
    pub value: Option<Expr>,
    /// At least one, which may have no literals.
    pub bodies: Vec<Body>,
}

pub struct Body {
    /// Where OPA says that this rule is.
    pub at: Span,
    pub is_else: bool,
    /// That of an `else`.
    pub value: Option<Expr>,
    pub literals: Vec<Literal>,
}

pub struct Literal {
    pub span: Span,
    pub is_negated: bool,
    pub form: LiteralForm,
    /// Each target and what replaces it.
    pub with: Vec<(Expr, Expr)>,
}

pub enum LiteralForm {
    Test(Expr),
    Assign(Expr, Expr),
    Unify(Expr, Expr),
    Some(Vec<Expr>),
    SomeIn(Vec<Expr>, Expr),
    Every(Vec<Expr>, Expr, Vec<Literal>),
}

pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Scalar(Value),
    Name(String),
    Ref(Box<Expr>, Vec<Expr>),
    Array(Vec<Expr>),
    Set(Vec<Expr>),
    /// Keys and values in turn.
    Object(Vec<Expr>),
    Comprehension(Collection, Vec<Expr>, Vec<Literal>),
    Call(Box<Expr>, Vec<Expr>),
    /// By the name of its built-in function.
    Operator(&'static str, Vec<Expr>),
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let ExprKind::Scalar(value) = &self.kind { value.text() } else { None }
    }

    /// A reference as its first term and the keys after it.
    pub fn split(&self) -> (&Self, &[Self]) {
        if let ExprKind::Ref(head, keys) = &self.kind { (head, keys) } else { (self, &[]) }
    }

    /// The name that a reference starts with, and its keys as far as they are constant.
    pub fn constant_path(&self) -> Vec<String> {
        let (head, keys) = self.split();
        let keys = keys.iter().map_while(Self::text);
        std::iter::once(head.name().unwrap_or_default()).chain(keys).map(String::from).collect()
    }

    /// Whether it is a name with none but constant keys.
    pub fn is_path(&self) -> bool {
        let (head, keys) = self.split();
        head.name().is_some() && keys.iter().all(|key| key.text().is_some())
    }

    /// Whether it has no variable, reference or call outside a comprehension.
    pub fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Scalar(_) | ExprKind::Comprehension(..) => true,
            ExprKind::Array(parts) | ExprKind::Set(parts) | ExprKind::Object(parts) => {
                parts.iter().all(Self::is_literal)
            }
            _ => false,
        }
    }
}
