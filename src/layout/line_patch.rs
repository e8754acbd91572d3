//! The lines in which one text differs from another.

use serde::{Deserialize, Serialize};

use crate::line_diff::{LineDiff, Replacement, lines};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinePatch {
    /// The CRC-32 of the only text that it fits.
    sum: u32,
    /// Where, how many lines go, and what takes their place.
    hunks: Vec<(usize, usize, String)>,
}

impl LinePatch {
    pub fn between(old: &str, new: &str) -> Self {
        let diff = LineDiff::between(old, new);
        let hunks = (diff.replacements.into_iter())
            .map(|Replacement { old, new }| (old.start, old.len(), diff.new[new].concat()));
        Self { sum: crc32fast::hash(old.as_bytes()), hunks: hunks.collect() }
    }

    /// `None` if the text is no longer the one that it was made for.
    pub fn applied_to(&self, text: &str) -> Option<String> {
        if crc32fast::hash(text.as_bytes()) != self.sum {
            return None;
        }
        let (lines, mut patched, mut next) = (lines(text), String::new(), 0);
        for (start, count, new) in &self.hunks {
            // An insertion may name a line that the hunk before it has just removed.
            let start = if *count == 0 { next.max(*start) } else { *start };
            patched.extend(lines.get(next..start)?.iter().copied().chain([new.as_str()]));
            next = start.checked_add(*count)?;
        }
        Some(patched + &lines.get(next..)?.concat())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_turns_its_own_text_into_the_other_and_no_other_text(old in "[abc\n]{0,30}", new in "[abc\n]{0,30}") {
            let patch = LinePatch::between(&old, &new);
            prop_assert_eq!(patch.applied_to(&old), Some(new));
            prop_assert_eq!(patch.applied_to(&format!("{old}x")), None);
        }
    }
}
