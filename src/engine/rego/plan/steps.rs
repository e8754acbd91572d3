//! What the evaluator runs. Each variable is bound at a known point, and so has a place on a stack.

use std::collections::BTreeMap;

use crate::engine::rego::functions::Function;
use crate::engine::rego::tree::{Collection, RuleKind, Span};
use crate::engine::rego::value::Value;

/// A place on the stack, counted from the first argument of the rule.
#[derive(Clone, Copy)]
pub struct Slot(pub usize);

/// An index into [`Plan::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A term with no reference, call or comprehension in it.
#[derive(Clone)]
pub enum Operand<Local = Slot> {
    Constant(Value),
    Local(Local),
    Array(Vec<Self>),
    Set(Vec<Self>),
    /// Keys and values in turn.
    Object(Vec<Self>),
}

pub struct Comprehension {
    pub kind: Collection,
    pub body: Vec<Step>,
    /// One operand, or a key and a value.
    pub head: Vec<Operand>,
    pub at: Span,
    /// Whether OPA may not run it at all.
    pub may_be_skipped: bool,
    pub index: Option<Index>,
}

/// How OPA may run a comprehension once for all values of the variables that it shares.
pub enum Index {
    /// Those steps, on a stack of their own.
    Sound(Vec<Step>),
    /// It tests such a variable before that has a value, and goes on with whatever comes of it.
    Unsound,
}

pub enum Pattern {
    /// Pushes the value.
    Bind,
    Equal(Operand),
    Array(Vec<Self>),
    Object(Vec<(Operand, Self)>),
}

#[derive(Clone)]
pub enum Root<Local = Slot> {
    Input,
    Data,
    Local(Operand<Local>),
}

pub struct Reference {
    pub root: Root,
    pub keys: Vec<Operand>,
}

#[derive(Clone, Copy)]
pub enum Callable {
    Builtin(&'static str, Function),
    Rule(NodeId),
}

/// What `with` replaces, and by what.
#[derive(Clone)]
pub enum Override<Local = Slot> {
    Input(Vec<Value>, Operand<Local>),
    Data(Vec<Value>, Operand<Local>),
    Result(Callable, Operand<Local>),
    Function(Callable, Callable),
}

/// A step fails, or holds once, or for `Each`, `Keys`, `Walk` and `With` any number of times.
pub enum Step {
    /// Pushes the value.
    Read(Reference),
    /// Pushes the result.
    Call(Callable, Vec<Operand>),
    /// Pushes the collection.
    Collect(Box<Comprehension>),
    /// Pushes each key and its value: all that there are, or only those of these keys.
    Each(Reference, Option<Vec<Value>>),
    /// Pushes each key below a path of `data`, and leaves the rules there alone.
    Keys(Vec<Operand>),
    /// Pushes each pair of a path and a value.
    Walk(Operand),
    Match(Pattern, Operand),
    /// Holds unless it is false.
    Test(Operand),
    Not(Vec<Step>),
    /// The body finds each key and its value pushed.
    Every(Operand, Vec<Step>),
    With(Vec<Override>, Vec<Step>),
    /// For each argument, steps that push the set of its values.
    Print(Vec<Vec<Step>>),
}

/// One body with its head. It starts with its arguments pushed.
pub struct Clause {
    pub at: Span,
    pub is_else: bool,
    pub steps: Vec<Step>,
    pub keys: Vec<Operand>,
    /// Whether `value` is added to a set.
    pub has_member: bool,
    pub value: Operand,
    pub guards: Vec<Guard>,
}

/// What OPA's index of rules looks at. Unless it holds, OPA does not even start on the body.
pub struct Guard {
    pub subject: Subject,
    pub wanted: Wanted,
}

pub enum Wanted {
    Anything,
    Scalar(Value),
    Items(Vec<Self>),
}

impl Wanted {
    pub fn is_met_by(&self, found: &Value) -> bool {
        match (self, found) {
            (Self::Anything, _) => true,
            (Self::Scalar(value), _) => value.equals(found),
            (Self::Items(all), Value::Array(items)) => {
                all.len() == items.len()
                    && all.iter().zip(items.iter()).all(|(it, item)| it.is_met_by(item))
            }
            (Self::Items(_), _) => false,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Input(Vec<Value>),
    Argument(usize),
}

pub struct Rules {
    pub kind: RuleKind,
    pub clauses: Vec<Clause>,
    pub default: Option<Clause>,
    /// Whether all clauses give one constant, so that the first result is the only one.
    pub is_constant: bool,
}

/// A package, a rule, or an object rule with further rules inside.
#[derive(Default)]
pub struct Node {
    pub path: Vec<Value>,
    pub children: BTreeMap<Value, NodeId>,
    pub rules: Option<Rules>,
}

impl Node {
    pub fn name(&self) -> &str {
        self.path.last().and_then(Value::text).unwrap_or_default()
    }
}

pub struct Plan {
    /// The first is `data` itself.
    pub nodes: Vec<Node>,
    pub has_print: bool,
}

impl Plan {
    pub const DATA: NodeId = NodeId(0);

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    pub fn find<'k>(&self, path: impl IntoIterator<Item = &'k Value>) -> Option<NodeId> {
        path.into_iter().try_fold(Self::DATA, |at, key| self.node(at).children.get(key).copied())
    }
}

impl Callable {
    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Builtin(one, _), Self::Builtin(other, _)) => one == other,
            (Self::Rule(one), Self::Rule(other)) => one == other,
            _ => false,
        }
    }
}

impl<Local> Operand<Local> {
    pub fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    pub fn try_map<To, E>(
        &self,
        convert: &impl Fn(&Local) -> Result<To, E>,
    ) -> Result<Operand<To>, E> {
        let all = |parts: &[Self]| -> Result<Vec<_>, E> {
            parts.iter().map(|part| part.try_map(convert)).collect()
        };
        Ok(match self {
            Self::Constant(value) => Operand::Constant(value.clone()),
            Self::Local(local) => Operand::Local(convert(local)?),
            Self::Array(parts) => Operand::Array(all(parts)?),
            Self::Set(parts) => Operand::Set(all(parts)?),
            Self::Object(parts) => Operand::Object(all(parts)?),
        })
    }

    /// Whether an object in it gives a computed key two values.
    pub fn has_a_key_twice(&self, local: &impl Fn(&Local) -> Value) -> bool {
        let (Self::Array(parts) | Self::Set(parts) | Self::Object(parts)) = self else {
            return false;
        };
        let pairs = if matches!(self, Self::Object(_)) { parts.as_chunks().0 } else { &[] };
        let mut seen = BTreeMap::new();
        let is_contrary = |[key, value]: &[Self; 2]| {
            let value = value.build(local);
            seen.insert(key.build(local), value.clone()).is_some_and(|other| other != value)
        };
        let may_meet = pairs.len() > 1 && pairs.iter().any(|[key, _]| key.constant().is_none());
        (may_meet && pairs.iter().any(is_contrary))
            || parts.iter().any(|part| part.has_a_key_twice(local))
    }

    /// Its value, given that of each variable.
    pub fn build(&self, local: &impl Fn(&Local) -> Value) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Local(one) => local(one),
            Self::Array(items) => Value::array(items.iter().map(|item| item.build(local))),
            Self::Set(members) => Value::set(members.iter().map(|member| member.build(local))),
            Self::Object(parts) => {
                let pairs = parts.as_chunks().0.iter();
                Value::object(pairs.map(|[key, value]| (key.build(local), value.build(local))))
            }
        }
    }
}
