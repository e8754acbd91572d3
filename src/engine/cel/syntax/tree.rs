//! An expression's tree. The checker fills in its types and what its calls mean.

use crate::engine::cel::library::Callee;
use crate::engine::cel::types::Type;
use crate::engine::cel::value::Value;

pub struct Expr {
    /// The byte that Kubernetes points at: an operator, a dot or an opening bracket.
    pub at: usize,
    pub kind: Kind,
    pub ty: Type,
    /// Counted as Kubernetes counts it for its limit.
    pub(super) depth: usize,
}

pub enum Kind {
    Constant(Value),
    Name(String),
    Access(Box<Access>),
    Call(Call),
    /// `||` if `true` decides it, and else `&&`.
    Logic {
        decisive: bool,
        terms: Vec<Expr>,
    },
    Conditional(Box<[Expr; 3]>),
    List(Vec<Item>),
    Map(Vec<(Expr, Item)>),
    /// A protobuf message. Its keys are constant strings.
    Message(String, Vec<(Expr, Item)>),
    Loop(Box<Loop>),
}

/// A field or an index.
pub struct Access {
    pub operand: Expr,
    /// For a field, its name as a constant.
    pub key: Expr,
    pub is_field: bool,
    /// Written with `?`.
    pub is_optional: bool,
    /// Inside `has()`.
    pub is_test: bool,
}

/// Most operators are calls too.
pub struct Call {
    pub name: String,
    /// Whether the first argument stands before a dot.
    pub is_method: bool,
    pub arguments: Vec<Expr>,
    pub callee: Callee,
}

pub struct Item {
    pub value: Expr,
    /// Written with `?`, and so left out if it is an empty optional.
    pub is_optional: bool,
}

/// A macro that binds names.
pub struct Loop {
    pub purpose: Purpose,
    pub range: Expr,
    /// One, or two for an index or a key with its value.
    pub names: Vec<String>,
    pub filter: Option<Expr>,
    pub body: Expr,
    /// For `sortBy`, what sorts by the keys.
    pub sorter: Callee,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    All,
    Exists,
    ExistsOne,
    List,
    /// The body gives each key a new value.
    Map,
    /// The body gives a map, and these are merged.
    Entries,
    Sort,
    OptMap,
    OptFlatMap,
}

impl Purpose {
    pub fn is_for_optional(self) -> bool {
        matches!(self, Self::OptMap | Self::OptFlatMap)
    }
}

impl Expr {
    pub fn new(at: usize, kind: Kind) -> Self {
        let mut new = Self { at, kind, ty: Type::Dyn, depth: 0 };
        new.depth = new.children().iter().map(|child| child.depth).max().unwrap_or(0);
        new
    }

    pub fn constant(&self) -> Option<&Value> {
        if let Kind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::String(text) = self.constant()? { Some(text) } else { None }
    }

    pub fn is_named(&self, wanted: &str) -> bool {
        matches!(&self.kind, Kind::Name(name) if name == wanted)
    }

    /// As in `google.protobuf.Duration`, if it is nothing but names and dots.
    pub fn dotted_name(&self) -> Option<String> {
        match &self.kind {
            Kind::Name(name) => Some(name.clone()),
            Kind::Access(access) if access.is_field && !access.is_optional && !access.is_test => {
                Some(access.operand.dotted_name()? + "." + access.key.text()?)
            }
            _ => None,
        }
    }

    pub fn children(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Constant(_) | Kind::Name(_) => Vec::new(),
            Kind::Access(access) => vec![&mut access.operand, &mut access.key],
            Kind::Call(Call { arguments: all, .. }) | Kind::Logic { terms: all, .. } => {
                all.iter_mut().collect()
            }
            Kind::Conditional(all) => all.iter_mut().collect(),
            Kind::List(items) => items.iter_mut().map(|item| &mut item.value).collect(),
            Kind::Map(entries) | Kind::Message(_, entries) => {
                entries.iter_mut().flat_map(|(key, item)| [key, &mut item.value]).collect()
            }
            Kind::Loop(over) => [&mut over.range]
                .into_iter()
                .chain(&mut over.filter)
                .chain([&mut over.body])
                .collect(),
        }
    }
}
