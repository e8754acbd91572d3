//! What this process has learnt, and the search for it in text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashSet;
use memchr::memmem;

pub const WITHHELD: &str = "(withheld)";

/// How many bytes of a needle tell whether to look closer.
const START: usize = 4;
/// A shorter needle counts only as a whole word.
const UNMISTAKABLE: usize = 8;
/// Of a longer word, such as an archive in base 64, only this much is kept.
pub(super) const LONGEST_WORD: usize = 1024;
const MOST_NAME_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Known {
    /// Each text to look for, and how many of its first bytes are only context and stay.
    needles: BTreeMap<Box<[u8]>, usize>,
    starts: HashSet<[u8; START]>,
    /// Values such as `true` or `admin`, which any text may hold without quoting a Secret.
    pub ordinary: HashSet<String>,
    pub has_seen_a_secret: bool,
    /// The contents of the files that a `secretGenerator` reads.
    pub generator_files: HashSet<Vec<u8>>,
    /// The names of objects and files. Hiding one would spoil the output, and give the value away.
    names: String,
}

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);

pub(super) fn read() -> RwLockReadGuard<'static, Known> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn write() -> RwLockWriteGuard<'static, Known> {
    KNOWN.write().unwrap_or_else(PoisonError::into_inner)
}

/// `text` without any value that has been learnt.
pub fn withheld(text: &str) -> Cow<'_, str> {
    let found = read().find(text);
    replaced(text, found)
}

pub fn learn_names<'n>(names: impl IntoIterator<Item = &'n str>) {
    let all = &mut write().names;
    if all.len() < MOST_NAME_BYTES {
        all.extend(names.into_iter().flat_map(|name| [name, "\0"]));
    }
}

/// The ranges may overlap, and be in any order.
pub(super) fn replaced(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let (mut out, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start > done || out.is_empty() {
            out.extend([&text[done..range.start], WITHHELD]);
        }
        done = done.max(range.end);
    }
    (out + &text[done..]).into()
}

/// Whether `range` neither starts nor ends in the middle of a word.
pub(super) fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let splits = |at: usize| {
        text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
    };
    !splits(range.start) && !splits(range.end)
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.needles.is_empty() && self.ordinary.is_empty()
    }

    pub fn add(&mut self, needle: &str, context: usize) {
        let is_blob = needle.len() > LONGEST_WORD && needle.bytes().all(is_base64);
        let needle = if is_blob { &needle[..LONGEST_WORD] } else { needle }.as_bytes();
        if let Some(start) = needle.first_chunk() {
            self.starts.insert(*start);
            self.needles.insert(needle.into(), context.min(needle.len()));
        }
    }

    pub fn is_in_a_name(&self, text: &str) -> bool {
        memmem::find(self.names.as_bytes(), text.as_bytes()).is_some()
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.needles.is_empty() {
            return Vec::new();
        }
        let windows = text.as_bytes().windows(START).enumerate();
        let starts = windows.filter(|(_, start)| self.starts.contains(*start));
        starts
            .filter_map(|(at, _)| self.whole_at(text, at).or_else(|| self.cut_at(text, at)))
            .collect()
    }

    /// The longest needle that starts at `at`.
    fn whole_at(&self, text: &str, at: usize) -> Option<Range<usize>> {
        let mut rest = &text.as_bytes()[at..];
        while rest.len() >= START {
            let up_to_rest = (Bound::Unbounded, Bound::Included(rest));
            let (needle, context) = self.needles.range::<[u8], _>(up_to_rest).next_back()?;
            let common = needle.iter().zip(rest).take_while(|(a, b)| a == b).count();
            let mut range = at..at + common;
            if common == needle.len()
                && (common >= UNMISTAKABLE || is_whole_word(text, &range))
                && !self.is_in_a_name(&text[range.clone()])
            {
                if common == LONGEST_WORD {
                    range.end += text[range.end..].bytes().take_while(|&b| is_base64(b)).count();
                }
                return Some(at + context..range.end);
            }
            rest = &rest[..common.min(needle.len() - 1)];
        }
        None
    }

    /// The start of a needle, where a message has cut it short.
    fn cut_at(&self, text: &str, at: usize) -> Option<Range<usize>> {
        let rest = &text.as_bytes()[at..text.len().min(at + LONGEST_WORD)];
        let length = memmem::find(rest, b"...").filter(|&length| length >= UNMISTAKABLE)?;
        let from_start = (Bound::Included(&rest[..length]), Bound::Unbounded);
        let (needle, context) = self.needles.range::<[u8], _>(from_start).next()?;
        let range = at..at + length;
        (needle.starts_with(&rest[..length])
            && *context == 0
            && !self.is_in_a_name(&text[range.clone()]))
        .then_some(range)
    }
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(needles: &[&str], text: &str) -> String {
        let mut known = Known { names: "shop-db-1\0".into(), ..Known::default() };
        needles.iter().for_each(|needle| known.add(needle, 0));
        replaced(text, known.find(text)).into_owned()
    }

    #[test]
    fn needles_are_found_whole_overlapping_and_cut_short() {
        let needles = ["abcd1234", "abcd1234-and-more", "1234-xyzzy", "abcd1234-b", "é1é2é3"];
        assert_eq!(shown(&needles, "<abcd1234-and-more>"), "<(withheld)>");
        assert_eq!(shown(&needles, "abcd1234-c é1é2é3"), "(withheld)-c (withheld)");
        assert_eq!(shown(&needles, "xabcd1234-xyzzy!"), "x(withheld)!");
        assert_eq!(shown(&["first-part-second"], "is first-part-se..."), "is (withheld)...");
        let blob = "QUJD".repeat(LONGEST_WORD);
        assert_eq!(shown(&[&blob], &format!("a {blob} b")), "a (withheld) b");
    }

    #[test]
    fn names_and_parts_of_longer_words_stay() {
        assert_eq!(shown(&["shop-db", "123456"], "shop-db-1 91234567"), "shop-db-1 91234567");
    }
}
