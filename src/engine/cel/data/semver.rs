//! Semantic versions.

use crate::engine::go::{digits, number_error, quoted};

/// In the order of precedence. The build is checked and then dropped.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semver {
    /// Major, minor and patch.
    pub numbers: [u64; 3],
    is_release: bool,
    prerelease: Vec<Part>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Number(u64),
    Word(String),
}

/// `name` starts a sentence.
fn number(text: &str, name: &str) -> Result<u64, String> {
    if !digits(text).1.is_empty() {
        return Err(format!(
            "Invalid character(s) found in {} {}",
            name.to_lowercase(),
            quoted(text)
        ));
    }
    if text.len() > 1 && text.starts_with('0') {
        return Err(format!("{name} must not contain leading zeroes {}", quoted(text)));
    }
    text.parse().map_err(|_| number_error("ParseUint", text))
}

fn word(text: &str, name: &str) -> Result<String, String> {
    match text.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '-') {
        _ if text.is_empty() => Err(format!("{name} is empty")),
        true => Ok(text.to_owned()),
        false => {
            Err(format!("Invalid character(s) found in {} {}", name.to_lowercase(), quoted(text)))
        }
    }
}

/// What comes before `sign`, and the dotted parts after it.
fn cut(text: &str, sign: char) -> (&str, Vec<&str>) {
    text.split_once(sign)
        .map_or((text, Vec::new()), |(before, after)| (before, after.split('.').collect()))
}

impl Semver {
    pub fn parse(text: &str) -> Result<Self, String> {
        let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            let why = if text.is_empty() {
                "Version string empty"
            } else {
                "No Major.Minor.Patch elements found"
            };
            return Err(why.into());
        };
        let (rest, build) = cut(rest, '+');
        let (patch, prerelease) = cut(rest, '-');
        let numbers = [
            number(major, "Major number")?,
            number(minor, "Minor number")?,
            number(patch, "Patch number")?,
        ];
        let parts = prerelease.into_iter().map(|part| match digits(part) {
            (all, "") if !all.is_empty() => {
                number(all, "Numeric PreRelease version").map(Part::Number)
            }
            _ => word(part, "Prerelease").map(Part::Word),
        });
        let prerelease: Vec<_> = parts.collect::<Result<_, _>>()?;
        build.into_iter().try_for_each(|part| word(part, "Build meta data").map(drop))?;
        Ok(Self { numbers, is_release: prerelease.is_empty(), prerelease })
    }

    /// Also takes a leading `v`, leading zeros and fewer than three numbers.
    pub fn parse_loosely(text: &str) -> Result<Self, String> {
        let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
            match part.trim_start_matches('0') {
                _ if part.len() <= 1 => part.to_owned(),
                rest if digits(rest).0.is_empty() => format!("0{rest}"),
                rest => rest.to_owned(),
            }
        });
        let mut parts: Vec<_> = parts.collect();
        if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
            return Err("short version cannot contain PreRelease/Build meta data".into());
        }
        parts.resize(3, "0".to_owned());
        Self::parse(&parts.join("."))
    }

    pub fn length(&self) -> usize {
        let length = |part: &Part| {
            size_of::<Part>() + if let Part::Word(word) = part { word.len() } else { 0 }
        };
        self.prerelease.iter().map(length).sum()
    }
}
