//! A mapping that was meant for an object, and that no tool will take for one.

use std::fmt;

use super::{InputError, Object, Source};
use crate::yaml::{Node, Path};

pub enum TypeFault<'a> {
    /// A key that names the object is spelt nearly right.
    Misspelt { field: Path, written: &'a str, meant: &'static str },
    /// It has a name and one of the two type keys, but not this one.
    Missing(&'static str),
    /// It has a name and content, and neither type key. So has much that is not Kubernetes.
    Untyped,
}

/// The entry whose key is `meant`, or else differs from it only in case or by a `_` or `-`.
fn entry_like<'a>(map: Node<'a>, meant: &'static str) -> Option<(&'a str, Node<'a>)> {
    map.get(meant).map(|value| (meant, value)).or_else(|| {
        let mut entries =
            map.entries().into_iter().filter_map(|(key, value)| Some((key.text()?, value)));
        entries.find(|(key, _)| key.replace(['_', '-'], "").eq_ignore_ascii_case(meant))
    })
}

impl<'a> TypeFault<'a> {
    pub fn of(object: &Object<'a>) -> Option<Self> {
        if object.is_complete() {
            return None;
        }
        let [api_version, kind, metadata] =
            ["apiVersion", "kind", "metadata"].map(|key| entry_like(object.node, key));
        let name = metadata.and_then(|(_, metadata)| entry_like(metadata, "name"));
        if [api_version, kind, name].iter().flatten().count() < 2 {
            let has_content = ["spec", "data"].iter().any(|key| object.node.get(key).is_some());
            return (!object.name.is_empty() && has_content).then_some(Self::Untyped);
        }
        let (root, inside) = (Path::default(), Path::of(&["metadata"]));
        let keys = [
            (api_version, "apiVersion", &root),
            (kind, "kind", &root),
            (metadata, "metadata", &root),
            (name, "name", &inside),
        ];
        let misspelt = keys.into_iter().find_map(|(entry, meant, holder)| {
            let (written, _) = entry.filter(|(written, _)| *written != meant)?;
            Some(Self::Misspelt { field: holder.key(written.to_owned()), written, meant })
        });
        let types = [("apiVersion", object.api_version), ("kind", object.kind())];
        let missing = types.into_iter().find(|(_, value)| value.is_empty());
        misspelt.or(missing.filter(|_| name.is_some()).map(|(key, _)| Self::Missing(key)))
    }

    /// The fault of an object of `source`, if it has one, as unusable input.
    pub fn refuse(object: &Object<'a>, source: &Source) -> Result<(), InputError> {
        Self::of(object).filter(Self::is_sure).map_or(Ok(()), |fault| {
            Err(source.error(object.node.range().start, format!("{fault}; {}", fault.help())))
        })
    }

    /// Whether nothing but a manifest looks like this.
    pub fn is_sure(&self) -> bool {
        !matches!(self, Self::Untyped)
    }

    pub fn help(&self) -> String {
        match self {
            Self::Misspelt { meant, .. } => format!("write `{meant}`"),
            _ => "give it an apiVersion and a kind; if it is no manifest, list its file in .krmignore"
                .to_owned(),
        }
    }
}

impl fmt::Display for TypeFault<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misspelt { written, meant, .. } => {
                write!(
                    out,
                    "this object lacks `{meant}`: Kubernetes does not read `{written}` as that"
                )
            }
            Self::Missing(key) => {
                write!(out, "this object lacks `{key}`, so it cannot be deployed")
            }
            Self::Untyped => {
                out.write_str("this has no apiVersion and no kind, so it is passed over")
            }
        }
    }
}
