//! The three parts of an image reference that AssignImage can set.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImagePart {
    Domain,
    Path,
    Tag,
}

impl ImagePart {
    pub const ALL: [Self; 3] = [Self::Domain, Self::Path, Self::Tag];

    pub fn key(self) -> &'static str {
        match self {
            Self::Domain => "assignDomain",
            Self::Path => "assignPath",
            Self::Tag => "assignTag",
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::Domain => {
                "give a host with a dot, or localhost, and at most a port: no scheme and no slash"
            }
            Self::Path => {
                "use lower-case letters and digits with single separators between them, and no tag"
            }
            Self::Tag => {
                "start a tag with a colon, as in :v1, and a digest with @, as in @sha256:..."
            }
        }
    }

    pub fn accepts(self, text: &str) -> bool {
        static PATTERNS: LazyLock<[Option<Regex>; 3]> = LazyLock::new(|| {
            [
                r"(localhost|\w[\w-]*\.[\w.-]*\w)(:\d+)?",
                r"[a-z\d]+(([./_]|__|-+)[a-z\d]+)*",
                r":\w[\w.-]{0,127}|@[[:alpha:]][[:alnum:]]*([+._-][[:alpha:]][[:alnum:]]*)*:[[:xdigit:]]{32,}",
            ]
            .map(|pattern| Regex::new(&format!("^(?-u:{pattern})$")).ok())
        });
        PATTERNS[self as usize].as_ref().is_some_and(|pattern| pattern.is_match(text))
    }
}

/// Whether a container runtime would take the start of this path for a registry.
pub fn starts_with_domain(path: &str) -> bool {
    path.split_once('/').is_some_and(|(first, _)| first.contains('.') || first == "localhost")
}

/// `image` with those of its parts replaced that are not empty in `parts`, which are in the order
/// of [`ImagePart::ALL`].
pub fn with_parts(image: &str, parts: [&str; 3]) -> String {
    let is_domain = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (domain, rest) =
        image.split_once('/').filter(|(first, _)| is_domain(first)).unwrap_or(("", image));
    let (path, tag) = rest.split_at(rest.find([':', '@']).unwrap_or(rest.len()));
    let [domain, path, tag] = [(domain, parts[0]), (path, parts[1]), (tag, parts[2])]
        .map(|(old, new)| if new.is_empty() { old } else { new });
    [domain, if domain.is_empty() { "" } else { "/" }, path, tag].concat()
}
