//! An outline as text, and as Markdown for a pull request.

use annotate_snippets::renderer::{AnsiColor, Style};

use super::outline::{Entry, Outline, Part, Section};
use crate::report::{base_line, printable};

/// GitHub takes 65,536 characters in a comment.
const MOST_BYTES: usize = 60_000;
const LONGEST_QUOTE: usize = 500;

fn line(entry: &Entry, quote: impl Fn(&str) -> String) -> String {
    let parts = entry.parts.iter().map(|part| match part {
        Part::Own(words) => words.clone(),
        Part::Quoted(text) => quote(&printable(text)),
    });
    parts.collect()
}

pub fn text(outline: &Outline, colour: bool) -> String {
    let paint = |style: Style, text: &str| {
        if colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    };
    let mut out = String::new();
    let sections = [&outline.changes].into_iter().chain(&outline.consequences);
    for section in sections.filter(|section| !section.entries.is_empty()) {
        out += &format!("{}\n", paint(Style::new().bold(), section.title));
        for entry in &section.entries {
            out += &format!("  {}{}\n", "  ".repeat(entry.depth), line(entry, str::to_owned));
            for line in &entry.patch {
                let style = match line.chars().next() {
                    Some('+') => AnsiColor::Green.on_default(),
                    Some('-') => AnsiColor::Red.on_default(),
                    _ => Style::new(),
                };
                out += &format!("    {}{}\n", "  ".repeat(entry.depth), paint(style, line));
            }
        }
        out.push('\n');
    }
    let base = outline.base.as_deref().map(|name| base_line([name])).unwrap_or_default();
    format!("{out}{base}{}\n", outline.summary)
}

/// The consequences come first. Each section has a share of the room, and passes on what it leaves.
pub fn markdown(outline: &Outline) -> String {
    let mut out = format!("## gatefold diff\n\n**{}**\n", outline.summary);
    out.extend(outline.base.as_ref().map(|name| format!("\nBase: {}\n", code(&printable(name)))));
    let sections = outline.consequences.iter().chain([&outline.changes]);
    let sections: Vec<_> = sections.filter(|section| !section.entries.is_empty()).collect();
    for (at, section) in sections.iter().enumerate() {
        out += &within(section, MOST_BYTES.saturating_sub(out.len()) / (sections.len() - at));
    }
    out
}

fn within(section: &Section, room: usize) -> String {
    let mut out = format!("\n### {}\n\n", section.title);
    let lines = section
        .entries
        .iter()
        .map(|entry| format!("{}- {}\n", "  ".repeat(entry.depth), line(entry, code)));
    let lines: Vec<_> = lines.collect();
    // Naming every object matters more than showing the first one's diff.
    let mut spare = room.saturating_sub(lines.iter().map(String::len).sum());
    for (at, (entry, line)) in section.entries.iter().zip(&lines).enumerate() {
        if out.len() + line.len() > room {
            return format!(
                "{out}- and {} more lines, which the text format has\n",
                lines.len() - at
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
fn code(text: &str) -> String {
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

    fn outline(entries: impl Iterator<Item = (String, Vec<String>)>) -> Outline {
        let entries =
            entries.map(|(text, patch)| Entry { depth: 0, parts: vec![Part::Quoted(text)], patch });
        let changes = Section { title: "Changes", entries: entries.collect() };
        Outline { changes, consequences: Vec::new(), summary: "s".into(), base: None }
    }

    #[test]
    fn no_text_can_leave_its_code_span_or_its_fence() {
        let entry = ("`` @all <img>\n# x`".to_owned(), vec![" ````".to_owned()]);
        assert!(
            markdown(&outline([entry].into_iter()))
                .ends_with("- ``` `` @all <img>\\n# x` ```\n  `````diff\n   ````\n  `````\n")
        );
    }

    #[test]
    fn markdown_fits_a_comment_and_says_what_it_leaves_out() {
        let entries = |count| (0..count).map(|_| ("x".repeat(9000), vec!["+".repeat(9000)]));
        let (few, many) = (markdown(&outline(entries(20))), markdown(&outline(entries(2000))));
        assert!(few.len().max(many.len()) < 65_536);
        assert_eq!(few.matches("...`").count(), 20);
        assert!(few.contains("```diff") && few.contains("its diff does not fit"));
        assert!(many.ends_with("more lines, which the text format has\n"));
    }
}
