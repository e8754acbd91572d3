//! Paths inside a package. A [`RelPath`] cannot name anything outside it.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

/// Slash-separated, with no empty, `.` or `..` part. The empty path is the package's root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

impl RelPath {
    pub fn new(path: &str) -> Option<Self> {
        Self::default().resolve(path)
    }

    /// Follows `path` from this folder. `None` if it is absolute or leaves the package.
    pub fn resolve(&self, path: &str) -> Option<Self> {
        if path.starts_with('/')
            || path.contains('\0')
            || (cfg!(windows) && path.contains(['\\', ':']))
        {
            return None;
        }
        let mut resolved = String::with_capacity(self.0.len() + path.len() + 1);
        resolved.push_str(&self.0);
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." if resolved.is_empty() => return None,
                ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
                _ => resolved.extend([if resolved.is_empty() { "" } else { "/" }, part]),
            }
        }
        Some(Self(resolved))
    }

    /// A path that the program itself spells, below this folder.
    pub fn child(&self, name: &'static str) -> Self {
        self.join(&Self(name.to_owned()))
    }

    /// A file name made of arbitrary text, below this folder.
    pub fn named_after(&self, text: &str, extension: &'static str) -> Self {
        const LONGEST: usize = 200;
        let safe = |c: char| {
            if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' }
        };
        let stem: String = text.chars().map(safe).take(LONGEST).collect();
        let stem = stem.trim_matches(['.', '-']);
        self.join(&Self(format!("{}.{extension}", if stem.is_empty() { "document" } else { stem })))
    }

    pub fn join(&self, other: &Self) -> Self {
        let slash = if self.is_root() || other.is_root() { "" } else { "/" };
        Self([&self.0, slash, &other.0].concat())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned())
    }

    /// The folders above this path, nearest first, without the root.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = Self> {
        self.0.rmatch_indices('/').map(|(slash, _)| Self(self.0[..slash].to_owned()))
    }

    /// The rest of this path, if it is `folder` or lies in it.
    pub fn below(&self, folder: &str) -> Option<Self> {
        match self.0.strip_prefix(folder)? {
            rest if rest.is_empty() || folder.is_empty() => Some(Self(rest.to_owned())),
            rest => Some(Self(rest.strip_prefix('/')?.to_owned())),
        }
    }

    /// How a file in `folder` refers to this path.
    pub fn seen_from(&self, folder: &Self) -> String {
        let shared = self.parts().zip(folder.parts()).take_while(|(a, b)| a == b).count();
        let up = folder.parts().skip(shared).map(|_| "..");
        up.chain(self.parts().skip(shared)).collect::<Vec<_>>().join("/")
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    fn numbered(&self, number: usize) -> Self {
        let name_start = self.0.len() - self.file_name().len();
        let dot = self.file_name().rfind('.').map_or(self.0.len(), |dot| name_start + dot);
        Self(format!("{}-{number}{}", &self.0[..dot], &self.0[dot..]))
    }
}

impl TryFrom<String> for RelPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path).ok_or_else(|| format!("the path {path:?} leaves its folder"))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

/// Hands out paths that nothing else has, also on a disk that ignores case.
#[derive(Clone, Default)]
pub struct FileNames {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl FileNames {
    pub fn reserve(&mut self, path: &RelPath) -> bool {
        self.taken.insert(path.0.to_lowercase())
    }

    pub fn is_taken(&self, path: &RelPath) -> bool {
        self.taken.contains(&path.0.to_lowercase())
    }

    /// `wanted` if it is free, or else `wanted` with the next free number before its extension.
    pub fn claim(&mut self, wanted: RelPath) -> RelPath {
        if self.reserve(&wanted) {
            return wanted;
        }
        let number = self.last_number.entry(wanted.0.to_lowercase()).or_insert(1);
        loop {
            *number += 1;
            let path = wanted.numbered(*number);
            if self.taken.insert(path.0.to_lowercase()) {
                return path;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn no_path_leaves_the_package() {
        assert_eq!(path("a/./b//../c.yaml").as_str(), "a/c.yaml");
        for outside in ["../a", "a/../../b", "/etc/a"] {
            assert_eq!(RelPath::new(outside), None);
        }
        assert_eq!(RelPath::default().named_after("../A b/", "yaml").as_str(), "a-b.yaml");
    }

    #[test]
    fn paths_are_written_relative_to_a_folder() {
        assert_eq!(path("pre/a/t.yaml").seen_from(&path("a")), "../pre/a/t.yaml");
        assert_eq!(path("pre/a/t.yaml").seen_from(&path("pre")), "a/t.yaml");
        assert_eq!(path("prefix/a").below("pre"), None);
    }

    #[test]
    fn a_taken_name_gets_a_number_whatever_its_case() {
        let mut names = FileNames::default();
        names.reserve(&path("v1.0/A.yaml"));
        assert_eq!(names.claim(path("v1.0/a.yaml")).as_str(), "v1.0/a-2.yaml");
        assert_eq!(names.claim(path("v1.0/a.yaml")).as_str(), "v1.0/a-3.yaml");
    }
}
