//! The parts of a split package, and their folders.

use strum::{Display, IntoStaticStr};

use crate::krm::{Object, RelPath};

/// One part of a split package, in the order of applying. Its name is also its folder's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Pre,
    Post,
    /// What the policy governs. Only Flux needs it apart from the constraints.
    Governed,
}

impl Stage {
    /// The two that every split package has. Only they have a Kptfile, and can be asked for by name.
    pub const BOTH: [Self; 2] = [Self::Pre, Self::Post];

    /// The value of the key or the annotation `stage`.
    pub fn named(name: &str) -> Option<Self> {
        Self::BOTH.into_iter().find(|stage| <&str>::from(stage) == name)
    }

    pub fn names(separator: &str) -> String {
        Self::BOTH.map(<&str>::from).join(separator)
    }

    pub fn folder(self) -> RelPath {
        RelPath::default().child(self.into())
    }
}

/// The stages of one package. In one that has only two, `governed/` is a folder like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stages {
    Two,
    Three,
}

impl Stages {
    pub fn iter(self) -> impl Iterator<Item = Stage> {
        Stage::BOTH.into_iter().chain((self == Self::Three).then_some(Stage::Governed))
    }

    /// The stage that the object's file is in as it was read.
    pub fn holding(self, object: &Object<'_>) -> Option<Stage> {
        self.of_path(object.file.as_ref()?).0
    }

    /// The stage that `path` is in, and the path that it has inside that stage or the package.
    pub fn of_path(self, path: &RelPath) -> (Option<Stage>, RelPath) {
        let inside = self.iter().find_map(|stage| Some((Some(stage), path.below(stage.into())?)));
        inside.unwrap_or_else(|| (None, path.clone()))
    }
}
