//! What to change, as data. Edits from many authors merge into one [`Patch`] per document.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::path::{Path, Segment};
use super::{Node, Tree};

/// New content.
#[derive(Clone, Debug, PartialEq)]
pub enum Fragment {
    Value(Value),
    /// One YAML collection. In block style it is inserted as it is, comments included.
    Text(String),
}

impl Fragment {
    pub fn to_json(&self) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::Text(text) => Tree::parse(text.clone())
                .ok()
                .and_then(|tree| Some(tree.documents().next()?.root().to_json()))
                .unwrap_or_else(|| text.as_str().into()),
        }
    }
}

impl<T: Into<Value>> From<T> for Fragment {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

#[derive(Clone, Debug)]
enum Action {
    Set(Fragment),
    Append(Fragment),
    Remove,
    RemoveWithEmptyParent,
    Discard,
}

/// One change. Indexes count the items of the text as it was read.
#[derive(Clone, Debug)]
pub struct Edit {
    path: Path,
    action: Action,
}

impl Edit {
    /// Sets a value, creating the mappings on the way to it.
    pub fn set(path: Path, value: impl Into<Fragment>) -> Self {
        Self { path, action: Action::Set(value.into()) }
    }

    /// Adds an item to a list, creating the list.
    pub fn append(path: Path, item: impl Into<Fragment>) -> Self {
        Self { path, action: Action::Append(item.into()) }
    }

    /// Removes an entry or an item, and keeps its comments.
    pub fn remove(path: Path) -> Self {
        Self { path, action: Action::Remove }
    }

    /// Like [`Self::remove`], and also removes the mapping around it if that ends up empty.
    pub fn remove_with_empty_parent(path: Path) -> Self {
        Self { path, action: Action::RemoveWithEmptyParent }
    }

    /// Removes an entry or an item with its comments, for when both live on elsewhere.
    pub fn discard(path: Path) -> Self {
        Self { path, action: Action::Discard }
    }
}

#[derive(Clone, Debug)]
pub(super) enum ChildEdit {
    Set(Fragment),
    Remove { keep_comments: bool },
    Within(Patch),
}

/// The changes inside one collection.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub(super) children: IndexMap<Segment, ChildEdit, foldhash::fast::FixedState>,
    pub(super) appended: Vec<Fragment>,
    pub(super) remove_if_empty: bool,
    /// Where two edits contradict each other. Such a patch cannot be written.
    pub(super) conflict: Option<Box<Path>>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.children.is_empty() && self.appended.is_empty()
    }

    /// Adds an edit whose path starts at `base`.
    pub fn add(&mut self, base: &Path, Edit { path, action }: Edit) {
        if !self.merge(base, &path, action) {
            self.conflict.get_or_insert_with(|| base.join(&path).into());
        }
    }

    /// Returns false if another edit changes the same node in another way, or one around or in it.
    fn merge(&mut self, base: &Path, path: &Path, action: Action) -> bool {
        let mut segments = base.segments().iter().chain(path.segments());
        let last = if matches!(action, Action::Append(_)) { None } else { segments.next_back() };
        let mut patch = self;
        for segment in segments {
            // Most nodes on the way to an edit get just this one child.
            patch.children.reserve_exact(usize::from(patch.children.is_empty()));
            let child = patch.children.entry(segment.clone());
            match child.or_insert_with(|| ChildEdit::Within(Self::default())) {
                ChildEdit::Within(inner) => patch = inner,
                _ => return false,
            }
        }
        patch.remove_if_empty |= matches!(action, Action::RemoveWithEmptyParent);
        let change = match action {
            Action::Append(item) => {
                patch.appended.push(item);
                return true;
            }
            Action::Set(value) => ChildEdit::Set(value),
            Action::Remove | Action::RemoveWithEmptyParent => {
                ChildEdit::Remove { keep_comments: true }
            }
            Action::Discard => ChildEdit::Remove { keep_comments: false },
        };
        let Some(last) = last else { return true };
        match (patch.children.get(last), &change) {
            (None, _) => patch.children.insert(last.clone(), change).is_none(),
            (Some(ChildEdit::Set(old)), ChildEdit::Set(new)) => old == new,
            (Some(ChildEdit::Remove { .. }), ChildEdit::Remove { .. }) => true,
            _ => false,
        }
    }

    /// The value that `node` has after these changes. Null if they do not fit it.
    pub fn applied_to(&self, node: Node<'_>) -> Value {
        if self.is_empty() {
            return node.to_json();
        }
        self.applied_to_json(node.to_json()).unwrap_or_default()
    }

    /// `None` if the changes do not fit the value.
    pub fn applied_to_json(&self, value: Value) -> Option<Value> {
        self.apply(Some(value)).ok().flatten()
    }

    /// Whether these changes make sense in a mapping (`true`) or in a list (`false`).
    pub(super) fn fits(&self, map: bool) -> bool {
        let fits = |segment: &Segment| matches!(segment, Segment::Key(_)) == map;
        self.children.keys().all(fits) && (!map || self.appended.is_empty())
    }

    /// Applies the changes to a value that has no text of its own, such as an alias's.
    pub(super) fn apply(&self, old: Option<Value>) -> Result<Option<Value>, WrongType> {
        let (new, is_empty) = match old {
            Some(Value::Object(map)) if self.fits(true) => self.apply_to_map(map)?,
            Some(Value::Array(items)) if self.fits(false) => self.apply_to_list(items)?,
            None | Some(Value::Null) => {
                let (new, is_empty) = match (self.fits(true), self.fits(false)) {
                    (true, _) => self.apply_to_map(Map::new())?,
                    (_, true) => self.apply_to_list(Vec::new())?,
                    _ => return Err(WrongType),
                };
                return Ok(if is_empty { old } else { Some(new) });
            }
            Some(_) => return Err(WrongType),
        };
        Ok((!(is_empty && self.remove_if_empty)).then_some(new))
    }

    fn apply_to_map(&self, mut map: Map<String, Value>) -> Result<(Value, bool), WrongType> {
        for (segment, change) in &self.children {
            let Segment::Key(key) = segment else { continue };
            match change.apply(map.get_mut(key.as_ref()).map(Value::take))? {
                Some(value) => map.insert(key.to_string(), value),
                None => map.shift_remove(key.as_ref()),
            };
        }
        let is_empty = map.is_empty();
        Ok((map.into(), is_empty))
    }

    fn apply_to_list(&self, old: Vec<Value>) -> Result<(Value, bool), WrongType> {
        let mut items = Vec::new();
        for (index, item) in old.into_iter().enumerate() {
            match self.children.get(&Segment::Index(index)) {
                Some(change) => items.extend(change.apply(Some(item))?),
                None => items.push(item),
            }
        }
        items.extend(self.appended.iter().map(Fragment::to_json));
        let is_empty = items.is_empty();
        Ok((items.into(), is_empty))
    }
}

impl FromIterator<Edit> for Patch {
    fn from_iter<I: IntoIterator<Item = Edit>>(edits: I) -> Self {
        let mut patch = Self::default();
        edits.into_iter().for_each(|edit| patch.add(&Path::default(), edit));
        patch
    }
}

impl ChildEdit {
    pub fn apply(&self, old: Option<Value>) -> Result<Option<Value>, WrongType> {
        match self {
            Self::Set(fragment) => Ok(Some(fragment.to_json())),
            Self::Remove { .. } => Ok(None),
            Self::Within(patch) => patch.apply(old),
        }
    }
}

/// A patch met a value of another kind than it was written for. Going on would destroy that value.
#[derive(Debug)]
pub(super) struct WrongType;
