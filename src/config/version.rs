//! The number of a release of Gatekeeper.

use std::fmt;
use std::str::FromStr;

/// Gatekeeper's major version has always been 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    minor: u16,
    patch: u16,
}

/// `3.22` stands for the last of its patch releases.
const LAST_PATCH: u16 = u16::MAX;

impl Version {
    pub const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch }
    }

    pub fn has_the_minor_of(self, other: Self) -> bool {
        self.minor == other.minor
    }
}

impl FromStr for Version {
    type Err = ();

    /// Takes an image's tag too, such as `v3.22.0-rc.1`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().ok_or(())?;
        let number = |text: &str| text.parse().map_err(drop);
        match numbers.split('.').collect::<Vec<_>>()[..] {
            ["3", minor] => Ok(Self::new(number(minor)?, LAST_PATCH)),
            ["3", minor, patch] => Ok(Self::new(number(minor)?, number(patch)?)),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            0 | LAST_PATCH => write!(out, "3.{}", self.minor),
            patch => write!(out, "3.{}.{patch}", self.minor),
        }
    }
}
