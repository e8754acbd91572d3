//! Where two texts differ, line by line.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Lines of the old text, and the lines of the new one that take their place.
pub struct Replacement {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub struct LineDiff<'t> {
    /// Each with its line break.
    pub old: Vec<&'t str>,
    pub new: Vec<&'t str>,
    pub replacements: Vec<Replacement>,
}

pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

impl<'t> LineDiff<'t> {
    pub fn between(old: &'t str, new: &'t str) -> Self {
        let input = InternedInput::new(old, new);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        let wide = |lines: Range<u32>| lines.start as usize..lines.end as usize;
        let each = diff.hunks().map(|it| Replacement { old: wide(it.before), new: wide(it.after) });
        Self { old: lines(old), new: lines(new), replacements: each.collect() }
    }
}
