//! The `semver` functions. OPA takes leading zeros and an empty suffix, which the standard does not.

use super::given::{Function, Given, OrUndefined, ok};
use crate::gatekeeper::versions::Feature;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "semver.is_valid" => |given| ok(Version::of(given, 0).is_some()),
        "semver.compare" => |given| {
            let (one, other) = Version::of(given, 0).zip(Version::of(given, 1)).defined()?;
            ok(one.cmp(&other) as i64)
        },
        _ => return None,
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version<'t> {
    numbers: [i64; 3],
    is_released: bool,
    suffix: Vec<Identifier<'t>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'t> {
    Number(i64, &'t str),
    Word(&'t str),
}

impl<'t> Version<'t> {
    fn of(given: &Given<'t>, at: usize) -> Option<Self> {
        let text = given.text(at).ok()?;
        let bare = text.strip_prefix('v').filter(|_| (given.has)(Feature::LaterStrings));
        let text = bare.unwrap_or(text);
        let (text, build) = text.split_once('+').unwrap_or((text, ""));
        let (text, suffix) = text.split_once('-').unwrap_or((text, ""));
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|sign| sign.is_ascii_alphanumeric() || sign == b'-')
        };
        [build, suffix]
            .iter()
            .all(|it| it.is_empty() || it.split('.').all(is_word))
            .then_some(())?;
        let numbers: Vec<_> = text.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let identifier = |word: &'t str| {
            word.parse().map_or(Identifier::Word(word), |it| Identifier::Number(it, word))
        };
        Some(Self {
            numbers: numbers.try_into().ok()?,
            is_released: suffix.is_empty(),
            suffix: suffix.split('.').map(identifier).collect(),
        })
    }
}
