//! A report for a person as text, and as Markdown for a pull request. Our own words are kept apart
//! from the text of the input.

use annotate_snippets::renderer::{AnsiColor, Style};

use crate::change::Problem;
use crate::change::effect::Gap;
use crate::printable::printable;

/// GitHub takes 65,536 characters in a comment.
pub const COMMENT_BYTES: usize = 60_000;
const LONGEST_QUOTE: usize = 500;

/// Takes whole lines of a report.
pub type Print<'p> = &'p mut dyn FnMut(&str) -> std::io::Result<()>;

pub struct Section {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub struct Entry {
    pub depth: usize,
    pub parts: Vec<Part>,
    pub patch: Vec<String>,
}

pub enum Part {
    Own(String),
    Quoted(String),
}

impl Entry {
    pub fn at(depth: usize) -> Self {
        Self { depth, ..Self::default() }
    }

    pub fn own(mut self, words: impl Into<String>) -> Self {
        self.parts.push(Part::Own(words.into()));
        self
    }

    pub fn quoted(mut self, text: impl ToString) -> Self {
        self.parts.push(Part::Quoted(text.to_string()));
        self
    }

    /// `subject: text`.
    pub fn about(subject: impl ToString, text: &str) -> Self {
        Self::at(0).quoted(subject).own(": ").quoted(text)
    }

    pub fn of_gap(gap: &Gap) -> Self {
        let mut entry = Self::at(0);
        if let Some(example) = &gap.example {
            let more = if gap.objects > 1 {
                format!(" and {} more", gap.objects - 1)
            } else {
                String::new()
            };
            entry = entry.quoted(example).own(more);
        } else if let Some(kind) = &gap.kind {
            entry = entry.own("the kind ").quoted(kind);
        }
        if let Some(policy) = &gap.policy {
            entry = entry.own(if gap.kind.is_some() { ", by " } else { "" }).quoted(policy);
        }
        entry.own(": ").quoted(&gap.reason)
    }

    /// With its help below it.
    pub fn of_problem(problem: &Problem) -> impl Iterator<Item = Self> {
        let help = problem.help.as_ref().map(|help| Self::at(1).own("help: ").quoted(help));
        [Self::about(&problem.subject, &problem.text)].into_iter().chain(help)
    }

    pub fn line(&self, quote: impl Fn(&str) -> String) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Own(words) => words.clone(),
            Part::Quoted(text) => quote(&printable(text)),
        });
        parts.collect()
    }

    pub fn text(&self, colour: bool) -> String {
        let indent = "  ".repeat(self.depth);
        let mut out = format!("  {indent}{}\n", self.line(str::to_owned));
        for line in &self.patch {
            let style = match line.chars().next() {
                Some('+') => AnsiColor::Green.on_default(),
                Some('-') => AnsiColor::Red.on_default(),
                _ => Style::new(),
            };
            out += &format!("    {indent}{}\n", paint(style, line, colour));
        }
        out
    }
}

fn paint(style: Style, text: &str, colour: bool) -> String {
    if colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

pub fn heading(title: &str, colour: bool) -> String {
    format!("{}\n", paint(Style::new().bold(), title, colour))
}

/// An empty section is left out.
pub fn text<'s>(sections: impl IntoIterator<Item = &'s Section>, colour: bool) -> String {
    let mut out = String::new();
    for section in sections.into_iter().filter(|section| !section.entries.is_empty()) {
        out += &heading(section.title, colour);
        out.extend(section.entries.iter().map(|entry| entry.text(colour)));
        out.push('\n');
    }
    out
}

/// Goes on from `out`, up to about `most_bytes`. Each section has a share of the room, and passes on
/// what it leaves. The last has `further` entries that are not at hand.
pub fn markdown<'s>(
    mut out: String,
    sections: impl IntoIterator<Item = &'s Section>,
    further: usize,
    most_bytes: usize,
) -> String {
    let sections: Vec<_> =
        sections.into_iter().filter(|section| !section.entries.is_empty()).collect();
    for (at, section) in sections.iter().enumerate() {
        let (room, left) = (most_bytes.saturating_sub(out.len()), sections.len() - at);
        out += &within(section, room / left, if left == 1 { further } else { 0 });
    }
    out
}

fn within(section: &Section, room: usize, further: usize) -> String {
    let mut out = format!("\n### {}\n\n", section.title);
    let lines = section
        .entries
        .iter()
        .map(|entry| format!("{}- {}\n", "  ".repeat(entry.depth), entry.line(code)));
    let lines: Vec<_> = lines.collect();
    // Naming every object matters more than showing the first one's diff.
    let mut spare = room.saturating_sub(lines.iter().map(String::len).sum());
    for (at, (entry, line)) in section.entries.iter().zip(&lines).enumerate() {
        if out.len() + line.len() > room {
            return format!(
                "{out}- and {} more lines, which the text format has\n",
                lines.len() - at + further
            );
        }
        out += line;
        let block = fenced(&entry.patch, &"  ".repeat(entry.depth + 1));
        match spare.checked_sub(block.len()) {
            Some(left) => (spare, out) = (left, out + &block),
            None => out += "  - its diff does not fit here; the text format has it\n",
        }
    }
    out
}

/// More backticks in a row than `text` has.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// In a code span nothing is markup, a link or a mention.
pub fn code(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some((end, _)) = text.char_indices().nth(LONGEST_QUOTE) {
        text.replace_range(end.., "...");
    }
    let fence = fence(&text, 1);
    let pad = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn fenced(patch: &[String], indent: &str) -> String {
    if patch.is_empty() {
        return String::new();
    }
    let body: String = patch.iter().map(|line| format!("{indent}{line}\n")).collect();
    let fence = fence(&body, 3);
    format!("{indent}{fence}diff\n{body}{indent}{fence}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(entries: impl Iterator<Item = (String, Vec<String>)>) -> String {
        let entries =
            entries.map(|(text, patch)| Entry { depth: 0, parts: vec![Part::Quoted(text)], patch });
        let changes = Section { title: "Changes", entries: entries.collect() };
        markdown(String::new(), [&changes], 0, COMMENT_BYTES)
    }

    #[test]
    fn no_text_can_leave_its_code_span_or_its_fence() {
        let entry = ("`` @all <img>\n# x`".to_owned(), vec![" ````".to_owned()]);
        assert!(
            written([entry].into_iter())
                .ends_with("- ``` `` @all <img>\\n# x` ```\n  `````diff\n   ````\n  `````\n")
        );
    }

    #[test]
    fn markdown_fits_a_comment_and_says_what_it_leaves_out() {
        let entries = |count| (0..count).map(|_| ("x".repeat(9000), vec!["+".repeat(9000)]));
        let (few, many) = (written(entries(20)), written(entries(2000)));
        assert!(few.len().max(many.len()) < 65_536);
        assert_eq!(few.matches("...`").count(), 20);
        assert!(few.contains("```diff") && few.contains("its diff does not fit"));
        assert!(many.ends_with("more lines, which the text format has\n"));
    }
}
