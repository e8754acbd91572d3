//! What a template's code looks at, in the same terms for Rego and CEL.

use super::contain::contained;
use super::fault::{CodeFault, Spot};
use crate::gatekeeper::versions::Feature;
use crate::yaml::Path;

pub struct Compiled {
    pub faults: Vec<CodeFault>,
    /// `None` unless all of the code was understood.
    pub reads: Option<Reads>,
}

impl Compiled {
    /// If the engine itself fails, the code at `field` is unjudged.
    pub(super) fn by(field: &Path, compile: impl FnOnce() -> Self) -> Self {
        contained(compile).unwrap_or_else(|failure| {
            let at = Spot { field: field.clone(), range: 0..0 };
            Self { faults: vec![CodeFault::unjudged(at, failure.to_string())], reads: None }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// The object under review, new or old.
    Object,
    /// The admission request.
    Review,
    Parameters,
    Inventory,
    /// Rego's `input`, apart from the two fields that it has.
    Input,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    /// An index, a computed key, or a use that may reach anything below.
    Any,
}

impl Step {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Any => None,
        }
    }
}

pub struct Read {
    pub root: Root,
    pub steps: Vec<Step>,
    pub at: Spot,
    /// A lib serves many templates, and may well provide for more than this one needs.
    pub is_in_lib: bool,
    pub manner: Manner,
    pub kinds: KindTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Plain,
    /// CEL asks whether it is there.
    Test,
    /// Its key comes from a variable, as in code that looks for one name in several places.
    Computed,
}

/// What the code has asked of the object's kind, on its way to a read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum KindTest {
    #[default]
    None,
    OneOf(Vec<String>),
    Other,
}

#[derive(Default)]
pub struct Reads {
    pub all: Vec<Read>,
    /// Whether it asks if there is an `input.review`, as code does that also runs outside Gatekeeper.
    pub is_portable: bool,
    /// Operations that a violation waits for.
    pub operations: Vec<(String, Spot)>,
    /// One for each rule of `violation`.
    pub ways: Vec<Way>,
    /// Whether it cannot work without the operation or the user.
    pub needs_a_request: bool,
    /// Each call of a function that not every Gatekeeper has.
    pub needs: Vec<(Feature, Spot)>,
}

/// What one way to a violation cannot do without.
#[derive(Default)]
pub struct Way {
    pub parameters: Vec<String>,
    /// The kind that the object must be of.
    pub kind: Option<String>,
}

impl Read {
    pub(super) fn address(&self) -> Address {
        Address { root: self.root, steps: self.steps.clone() }
    }
}

impl Reads {
    pub fn under(&self, root: Root) -> impl Iterator<Item = &Read> + Clone {
        self.all.iter().filter(move |read| read.root == root)
    }
}

/// A place in what Gatekeeper hands to the code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub root: Root,
    pub steps: Vec<Step>,
}

impl Address {
    pub fn of(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    pub fn is_at(&self, root: Root, keys: &[&str]) -> bool {
        self.root == root && self.steps.iter().map(Step::key).eq(keys.iter().copied().map(Some))
    }

    pub fn is_the_kind(&self) -> bool {
        self.is_at(Root::Review, &["kind", "kind"]) || self.is_at(Root::Object, &["kind"])
    }

    pub fn is_of_the_user(&self) -> bool {
        self.root == Root::Review && self.steps.len() > 1 && self.steps[0].key() == Some("userInfo")
    }

    pub fn then(&self, step: Step) -> Self {
        const DEEPEST: usize = 16;
        match (self.root, self.steps.is_empty(), step.key()) {
            _ if self.steps.len() == DEEPEST => self.clone(),
            (Root::Input, true, Some("review")) => Self::of(Root::Review),
            (Root::Input, true, Some("parameters")) => Self::of(Root::Parameters),
            (Root::Review, true, Some("object" | "oldObject")) => Self::of(Root::Object),
            _ => {
                Self { root: self.root, steps: self.steps.iter().cloned().chain([step]).collect() }
            }
        }
    }
}
