//! A body cut into simple goals, which are not yet in the order in which they can run.

use std::cell::Cell;

use super::steps::{Callable, NodeId, Operand, Override, Root};
use crate::engine::rego::tree::{Collection, Span, Var};
use crate::engine::rego::value::Value;

/// One use of a variable: the author's own, or one that holds the value of a term.
#[derive(Clone, Copy)]
pub struct Mention {
    pub var: Var,
    pub at: Span,
}

pub type Part = Operand<Mention>;

impl Part {
    pub fn mentions(&self) -> Vec<Mention> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Local(mention) => vec![*mention],
            Self::Array(parts) | Self::Set(parts) | Self::Object(parts) => {
                parts.iter().flat_map(Self::mentions).collect()
            }
        }
    }
}

/// Where a goal has a [`Var`], that gets its result.
pub enum Goal {
    Read(Var, Root<Mention>, Vec<Part>),
    Call(Var, Callable, Vec<Part>),
    /// Of a rule that is no function, which is then only read.
    CallWithNothing(Var, NodeId),
    Walk(Var, Part),
    Collect(Var, Collection, Closure, Span),
    Unify(Part, Part),
    Test(Part),
    Not(Vec<Goal>),
    /// The variables for the key and the value, and the collection.
    Every([Var; 2], Part, Closure),
    Print(Vec<Body>),
    /// A call of a function that there is none of. Only an argument of `print` gets so far.
    Fail,
}

impl Goal {
    /// The variables in its keys, arguments or sides.
    pub fn taken(&self) -> Vec<Mention> {
        match self {
            Self::Read(.., parts) | Self::Call(.., parts) => {
                parts.iter().flat_map(Part::mentions).collect()
            }
            Self::Walk(_, part) | Self::Test(part) => part.mentions(),
            Self::Unify(left, right) => [left.mentions(), right.mentions()].concat(),
            Self::Not(goals) => goals.iter().flat_map(Self::taken).collect(),
            _ => Vec::new(),
        }
    }

    fn in_references(&self) -> Vec<Mention> {
        match self {
            Self::Read(_, Root::Local(Operand::Local(root)), _) => {
                [vec![*root], self.taken()].concat()
            }
            Self::Read(..) => self.taken(),
            Self::Not(goals) => goals.iter().flat_map(Self::in_references).collect(),
            Self::Every(_, _, body) => body.in_references(),
            _ => Vec::new(),
        }
    }
}

/// Goals that run together. It is what OPA moves as one when it orders a body.
pub struct Unit {
    pub goals: Vec<Goal>,
    pub with: Vec<Override<Mention>>,
    pub is_negated: bool,
    pub at: Span,
    /// Its place in the order, once that is found.
    pub rank: Cell<usize>,
}

/// If the goals start with a `==` that is a whole statement: its result, and its two sides.
pub fn comparison(goals: &[Goal]) -> Option<(&Var, &Part, &Part)> {
    match goals {
        [Goal::Call(result, Callable::Builtin("equal", _), sides), Goal::Test(_), ..] => {
            Some((result, &sides[0], &sides[1]))
        }
        _ => None,
    }
}

#[derive(Default)]
pub struct Body {
    /// The patterns in the head of a function, which the first `opening` units match.
    pub arguments: Vec<Part>,
    pub opening: usize,
    pub units: Vec<Unit>,
    pub head: Vec<Part>,
    /// The variables that it uses outside its closures.
    pub own: Vec<Mention>,
    /// Those that its closures use.
    pub inner: Vec<Mention>,
    /// Whether it is a comprehension that OPA runs only if what it is compared with is of its type.
    pub may_be_skipped: bool,
    /// Whether it is a comprehension that a reference starts with.
    pub is_looked_into: bool,
}

pub type Closure = Box<Body>;

impl Body {
    pub fn in_order(&self) -> Vec<&Unit> {
        let mut units: Vec<_> = self.units[self.opening..].iter().collect();
        units.sort_by_key(|unit| unit.rank.get());
        units
    }

    /// The variables that start a reference or are in its keys, outside comprehensions.
    pub fn in_references(&self) -> Vec<Mention> {
        self.units.iter().flat_map(|unit| &unit.goals).flat_map(Goal::in_references).collect()
    }

    pub fn mentions(&self) -> impl Iterator<Item = &Mention> {
        self.own.iter().chain(&self.inner)
    }
}

/// A constant collection as the literal that it was.
pub fn unfolded(value: &Value) -> Option<Part> {
    let constant = |value: &Value| Operand::Constant(value.clone());
    Some(match value {
        Value::Array(items) => Operand::Array(items.iter().map(constant).collect()),
        Value::Set(members) => Operand::Set(members.iter().map(constant).collect()),
        Value::Object(fields) => Operand::Object(
            fields.iter().flat_map(|(key, value)| [key, value]).map(constant).collect(),
        ),
        _ => return None,
    })
}
