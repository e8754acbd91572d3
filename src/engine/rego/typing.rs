//! OPA's static types, and which of them can be the same value.

use std::fmt;
use std::sync::Arc;

use super::value::Value;

/// A larger type is taken for [`Type::Any`], so that comparing types stays quick.
const MOST_PARTS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    /// Its first items, and any further ones.
    Array(Arc<[Self]>, Option<Arc<Self>>),
    /// Its known fields, and the keys and values of any others.
    Object(Arc<[(Value, Self)]>, Option<Arc<[Self; 2]>>),
    Set(Arc<Self>),
    /// Two or more, sorted, and none of them a union or `Any`.
    Union(Arc<[Self]>),
    Any,
}

impl Type {
    pub fn list(items: Self) -> Self {
        Self::Array(Arc::default(), Some(Arc::new(items))).bounded()
    }

    /// What OPA makes of a comprehension whose head has no type.
    pub fn untyped_list() -> Self {
        Self::Array(Arc::default(), None)
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        if items.is_empty() {
            Self::list(Self::Any)
        } else {
            Self::Array(items.into(), None).bounded()
        }
    }

    pub fn set(members: Option<Self>) -> Self {
        Self::Set(Arc::new(members.unwrap_or(Self::Any))).bounded()
    }

    pub fn map(keys: Self, values: Self) -> Self {
        Self::record(Vec::new(), Some([keys, values]))
    }

    pub fn record(known: Vec<(Value, Self)>, others: Option<[Self; 2]>) -> Self {
        let others = others.or(known.is_empty().then_some([Self::Any, Self::Any]));
        Self::Object(known.into(), others.map(Arc::new)).bounded()
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(items) => Self::tuple(items.iter().map(Self::of).collect()),
            Value::Set(members) => Self::set(Self::union(members.iter().map(Self::of))),
            Value::Object(fields) => Self::record(
                fields.iter().map(|(key, it)| (key.clone(), Self::of(it))).collect(),
                None,
            ),
        }
    }

    /// `None` if there are none.
    pub fn union(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut all: Vec<_> = all.into_iter().flat_map(|it| it.alternatives().to_vec()).collect();
        all.sort();
        all.dedup();
        match &all[..] {
            [] | [_] | [.., Self::Any] => all.pop(),
            _ => Some(Self::Union(all.into()).bounded()),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self::union([self, other]).unwrap_or(Self::Any)
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Self::Union(all) = self { all } else { std::slice::from_ref(self) }
    }

    fn bounded(self) -> Self {
        if self.size() > MOST_PARTS { Self::Any } else { self }
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::Array(first, rest) => first.iter().chain(rest.as_deref()).map(Self::size).sum(),
            Self::Object(known, others) => {
                let others = others.as_deref().into_iter().flatten();
                known.iter().map(|(_, it)| it).chain(others).map(Self::size).sum()
            }
            Self::Set(members) => members.size(),
            Self::Union(all) => all.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    fn includes(&self, other: &Self) -> bool {
        *self == Self::Any || self.alternatives().contains(other)
    }

    /// What is under this key, or `None` if nothing can be.
    pub fn under(&self, key: &Value) -> Option<Self> {
        match (self, key) {
            (Self::Array(first, rest), Value::Number(at)) => {
                first.get(usize::try_from(at.whole()?).ok()?).or(rest.as_deref()).cloned()
            }
            (Self::Object(known, others), _) => {
                let other = || {
                    others
                        .as_deref()
                        .filter(|[keys, _]| key.depth() > 0 || keys.includes(&Self::of(key)))
                };
                let field = known.iter().find(|(own, _)| own == key).map(|(_, it)| it);
                field.or_else(|| other().map(|[_, values]| values)).cloned()
            }
            (Self::Set(members), _) => Some(Self::of(key)).filter(|it| members.includes(it)),
            (Self::Union(all), _) => Self::union(all.iter().filter_map(|it| it.under(key))),
            (Self::Any, _) => Some(Self::Any),
            _ => None,
        }
    }

    /// Its keys and its values, or `None` if it is no collection.
    pub fn entries(&self) -> Option<[Self; 2]> {
        let pairs: Vec<_> = match self {
            Self::Array(first, rest) => {
                first.iter().chain(rest.as_deref()).map(|it| [Self::Number, it.clone()]).collect()
            }
            Self::Object(known, others) => {
                let key = |key: &Value| if key.depth() > 0 { Self::Any } else { Self::of(key) };
                let known = known.iter().map(|(own, it)| [key(own), it.clone()]);
                known.chain(others.as_deref().cloned()).collect()
            }
            Self::Set(members) => vec![[(**members).clone(), (**members).clone()]],
            Self::Union(all) => all.iter().filter_map(Self::entries).collect(),
            Self::Any => vec![[Self::Any, Self::Any]],
            _ => Vec::new(),
        };
        let side = |at: usize| Self::union(pairs.iter().map(|pair| pair[at].clone()));
        Some([side(0)?, side(1)?])
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let known_fit = |one: &Self, other: &Self| {
            let fits =
                |key: &Value, own: &Self| other.under(key).is_some_and(|it| own.overlaps(&it));
            match one {
                Self::Array(first, _) => {
                    first.iter().enumerate().all(|(at, it)| fits(&at.into(), it))
                }
                Self::Object(known, _) => known.iter().all(|(key, it)| fits(key, it)),
                _ => true,
            }
        };
        // What both know is compared once, or the time would double with each level.
        let has_keys_of = |one: &Self, other: &Self| match other {
            Self::Array(first, _) => (0..first.len()).all(|at| {
                one.under(&at.into())
                    .is_some_and(|it| one.knows(&at.into()) || it.overlaps(&first[at]))
            }),
            Self::Object(known, _) => known.iter().all(|(key, own)| {
                one.under(key).is_some_and(|it| one.knows(key) || it.overlaps(own))
            }),
            _ => true,
        };
        let rests = match (self, other) {
            (Self::Any, _) | (_, Self::Any) => return true,
            (Self::Union(all), one) | (one, Self::Union(all)) => {
                return all.iter().any(|it| it.overlaps(one));
            }
            (Self::Set(one), Self::Set(other)) => return one.overlaps(other),
            (Self::Array(_, one), Self::Array(_, other)) => one.as_deref().zip(other.as_deref()),
            (Self::Object(_, one), Self::Object(_, other)) => {
                one.as_deref().zip(other.as_deref()).map(|([_, one], [_, other])| (one, other))
            }
            _ => return self == other,
        };
        known_fit(self, other)
            && has_keys_of(self, other)
            && rests.is_none_or(|(one, other)| one.overlaps(other))
    }

    fn knows(&self, key: &Value) -> bool {
        match self {
            Self::Array(first, _) => *key < first.len().into(),
            Self::Object(known, _) => known.iter().any(|(own, _)| own == key),
            _ => false,
        }
    }

    /// From the notation of `builtins.tsv`.
    pub fn read(notation: &str) -> Self {
        Self::read_from(&mut notation.chars().peekable())
    }

    fn read_from(letters: &mut std::iter::Peekable<std::str::Chars<'_>>) -> Self {
        let mut all = Vec::new();
        while let Some(letter) = letters.next_if(|it| !",)".contains(*it)) {
            let mut inner = Vec::new();
            if letters.next_if_eq(&'(').is_some() {
                while inner.is_empty() || letters.next() == Some(',') {
                    inner.push(Self::read_from(letters));
                }
            }
            let at = |at: usize| inner.get(at).cloned().unwrap_or(Self::Any);
            all.push(match letter {
                '0' => Self::Null,
                'b' => Self::Boolean,
                'n' => Self::Number,
                's' => Self::String,
                'a' => Self::list(at(0)),
                't' => Self::tuple(inner),
                'e' => Self::set(Some(at(0))),
                'o' => Self::map(at(0), at(1)),
                _ => Self::Any,
            });
        }
        Self::union(all).unwrap_or(Self::Any)
    }

    /// In Rego's own spelling, as far as a message has room for it.
    fn inside(&self, room: usize) -> String {
        const MOST_SHOWN: usize = 6;
        let list = |all: &mut dyn Iterator<Item = String>, separator| {
            let mut shown: Vec<_> = all.take(MOST_SHOWN).collect();
            shown.extend(all.next().map(|_| "...".to_owned()));
            shown.join(separator)
        };
        let inner = |it: &Self| it.inside(room - 1);
        match self {
            Self::Null => "null".into(),
            Self::Boolean => "boolean".into(),
            Self::Number => "number".into(),
            Self::String => "string".into(),
            Self::Any => "any".into(),
            _ if room == 0 => "...".into(),
            Self::Array(_, Some(items)) => format!("[{}, ...]", inner(items)),
            Self::Array(items, _) => format!("[{}]", list(&mut items.iter().map(inner), ", ")),
            Self::Set(members) => format!("{{{}, ...}}", inner(members)),
            Self::Object(known, others) => {
                let known = known.iter().map(|(key, it)| format!("{key}: {}", inner(it)));
                let others =
                    others.iter().map(|it| format!("{}: {}", inner(&it[0]), inner(&it[1])));
                format!("{{{}}}", list(&mut known.chain(others), ", "))
            }
            Self::Union(all) => list(&mut all.iter().map(|it| it.inside(room)), " or "),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one = |it: &Self| {
            let name = match it {
                Self::Null => return "null".to_owned(),
                Self::Any => return "anything".to_owned(),
                Self::Array(..) => "an array",
                Self::Object(..) => "an object",
                Self::Set(_) => "a set",
                scalar => return format!("a {}", scalar.inside(0)),
            };
            let is_open = [Self::list(Self::Any), Self::set(None), Self::map(Self::Any, Self::Any)];
            if is_open.contains(it) {
                name.to_owned()
            } else {
                format!("{name} `{}`", it.inside(2))
            }
        };
        out.write_str(&crate::finding::listing(self.alternatives().iter().map(one), "or"))
    }
}
