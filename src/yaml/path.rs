//! Addresses of nodes: one exact [`Path`], or a [`Pattern`] that stands for many.

use std::borrow::Cow;
use std::fmt;

use super::Node;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(Cow<'static, str>),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn of(keys: &[&'static str]) -> Self {
        Self(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }

    pub fn key(&self, key: impl Into<Cow<'static, str>>) -> Self {
        self.then(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub fn join(&self, other: &Self) -> Self {
        Self([self.steps(), other.steps()].concat())
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn last_key(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        }
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.0
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if position == 0 => out.write_str(key)?,
                Step::Key(key) => write!(out, ".{key}")?,
            }
        }
        Ok(())
    }
}

/// The way down during a recursive walk. It costs nothing until a [`Path`] is needed.
pub enum Trail<'p> {
    Start(&'p [&'static str]),
    Key(&'p Trail<'p>, &'p str),
    Index(&'p Trail<'p>, usize),
}

impl Trail<'_> {
    pub fn key<'p>(&'p self, key: &'p str) -> Trail<'p> {
        Trail::Key(self, key)
    }

    pub fn index(&self, index: usize) -> Trail<'_> {
        Trail::Index(self, index)
    }

    pub fn to_path(&self) -> Path {
        match *self {
            Self::Start(keys) => Path::of(keys),
            Self::Key(parent, key) => parent.to_path().key(key.to_owned()),
            Self::Index(parent, index) => parent.to_path().index(index),
        }
    }
}

/// Dotted keys, where `[]` is every item of a list and `*` every value of a mapping, as in
/// `spec.containers.[].resources.limits.*`.
#[derive(Clone, Copy)]
pub struct Pattern<'p>(pub &'p str);

impl Pattern<'_> {
    pub fn find<'t>(self, root: Node<'t>) -> Vec<(Path, Node<'t>)> {
        let mut found = vec![(Path::default(), root)];
        for part in self.0.split('.') {
            for (path, node) in std::mem::take(&mut found) {
                match part {
                    "[]" => found
                        .extend(node.items().enumerate().map(|(i, item)| (path.index(i), item))),
                    "*" => found.extend(node.entries().into_iter().filter_map(|(key, value)| {
                        Some((path.key(key.text()?.to_owned()), value))
                    })),
                    key => {
                        found.extend(node.get(key).map(|value| (path.key(key.to_owned()), value)))
                    }
                }
            }
            if found.is_empty() {
                break;
            }
        }
        found
    }
}
