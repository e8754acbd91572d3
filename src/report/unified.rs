//! The hunks of a unified diff.

use std::ops::Range;

use crate::line_diff::{LineDiff, Replacement};

pub const CONTEXT: usize = 3;

pub struct Hunk<'t> {
    old: Range<usize>,
    pub new: Range<usize>,
    pub lines: Vec<Line<'t>>,
}

pub struct Line<'t> {
    pub sign: char,
    /// With its line break, if it has one.
    pub text: &'t str,
    /// Its place in the old text and in the new.
    pub places: [Option<usize>; 2],
}

/// Each has up to `context` unchanged lines around its changes.
pub fn hunks<'t>(diff: &LineDiff<'t>, context: usize) -> Vec<Hunk<'t>> {
    let are_near =
        |one: &Replacement, next: &Replacement| next.old.start - one.old.end <= 2 * context;
    diff.replacements.chunk_by(are_near).filter_map(|near| Hunk::of(diff, near, context)).collect()
}

impl<'t> Hunk<'t> {
    fn of(diff: &LineDiff<'t>, changes: &[Replacement], context: usize) -> Option<Self> {
        let (first, last) = (changes.first()?, changes.last()?);
        let (before, after) =
            (context.min(first.old.start), context.min(diff.old.len() - last.old.end));
        let old = first.old.start - before..last.old.end + after;
        let new = first.new.start - before..last.new.end + after;
        let kept = |old: Range<usize>, new: usize| {
            old.zip(new..).map(|(old, new)| Line {
                sign: ' ',
                text: diff.old[old],
                places: [Some(old), Some(new)],
            })
        };
        let removed = |at: usize| Line { sign: '-', text: diff.old[at], places: [Some(at), None] };
        let added = |at: usize| Line { sign: '+', text: diff.new[at], places: [None, Some(at)] };
        let (mut lines, mut next) = (Vec::new(), (old.start, new.start));
        for change in changes {
            lines.extend(kept(next.0..change.old.start, next.1));
            lines.extend(change.old.clone().map(removed).chain(change.new.clone().map(added)));
            next = (change.old.end, change.new.end);
        }
        lines.extend(kept(next.0..old.end, next.1));
        Some(Self { old, new, lines })
    }

    pub fn header(&self) -> String {
        let spelt = |lines: &Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => lines.end.to_string(),
            count => format!("{},{count}", lines.start + 1),
        };
        format!("@@ -{} +{} @@", spelt(&self.old), spelt(&self.new))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::line_diff::lines;

    #[test]
    fn a_header_counts_as_git_does() {
        for (old, new, header) in [
            ("", "a\n", "@@ -0,0 +1 @@"),
            ("a\nb\n", "", "@@ -1,2 +0,0 @@"),
            ("a\nb\nc\nd\n", "a\nb\nc\nx\nd\n", "@@ -3,2 +3,3 @@"),
        ] {
            assert_eq!(hunks(&LineDiff::between(old, new), 1)[0].header(), header);
        }
    }

    proptest! {
        #[test]
        fn the_hunks_turn_one_text_into_the_other(
            start in "[ab\n]{0,20}", old in "[ab\r\n]{0,30}", middle in "[abc\n]{0,30}", new in "[ab\r\n]{0,30}", context in 0..4_usize,
        ) {
            let (old, new) = (format!("{start}{old}{middle}{new}"), format!("{start}{new}{middle}{old}"));
            let (own, mut patched, mut next) = (lines(&old), String::new(), 0);
            for hunk in hunks(&LineDiff::between(&old, &new), context) {
                let without = |sign| Vec::from_iter(hunk.lines.iter().filter(|it| it.sign != sign).map(|it| it.text));
                prop_assert_eq!(without('+'), &own[hunk.old.clone()]);
                prop_assert_eq!(without('-'), &lines(&new)[hunk.new.clone()]);
                patched.extend(own[next..hunk.old.start].iter().copied().chain(without('-')));
                next = hunk.old.end;
            }
            prop_assert_eq!(patched + &own[next..].concat(), new);
        }
    }
}
