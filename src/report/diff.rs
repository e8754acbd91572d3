//! Unified diffs in git's dialect, which can show a move without repeating the file.

use std::borrow::Cow;
use std::fmt::Write;

use sha1::{Digest, Sha1};

use super::unified::{self, CONTEXT, Hunk, Line};
use crate::line_diff::LineDiff;
use crate::secrets;
use crate::store::{FileMode, Version};
use crate::yaml::Encoding;

pub fn stream(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Version {
        path: "-".to_owned(),
        bytes: text.into(),
        mode: FileMode::Plain,
    });
    file(Some(&old), Some(&new))
}

/// Each file before and after.
pub fn files(differences: &[[Option<Version>; 2]]) -> String {
    let is_link = |version: &Version| version.mode == FileMode::Link;
    let diffs = differences.iter().map(|[old, new]| match (old.as_ref(), new.as_ref()) {
        // git cannot turn a file into a link in one step.
        (Some(old), Some(new)) if is_link(old) != is_link(new) => {
            file(Some(old), None) + &file(None, Some(new))
        }
        (old, new) => file(old, new),
    });
    diffs.collect()
}

fn file(old: Option<&Version>, new: Option<&Version>) -> String {
    let (Some(first), Some(last), true) = (old.or(new), new.or(old), old != new) else {
        return String::new();
    };
    let mut diff =
        format!("diff --git {} {}\n", quoted("a/", &first.path), quoted("b/", &last.path));
    let _ = match (old, new) {
        (None, _) => writeln!(diff, "new file mode {}", mode(last)),
        (_, None) => writeln!(diff, "deleted file mode {}", mode(first)),
        _ if first.mode == last.mode => Ok(()),
        _ => writeln!(diff, "old mode {}\nnew mode {}", mode(first), mode(last)),
    };
    if first.path != last.path {
        let (from, to) = (quoted("", &first.path), quoted("", &last.path));
        let _ = writeln!(diff, "rename from {from}\nrename to {to}");
    }
    let [old_bytes, new_bytes] = [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
    let name = |side: Option<&Version>, prefix| {
        side.map_or("/dev/null".to_owned(), |side| quoted(prefix, &side.path))
    };
    let (from, to) = (name(old, "a/"), name(new, "b/"));
    let is_secret = [old_bytes, new_bytes].into_iter().any(secrets::is_generator_file);
    match as_text(old_bytes).zip(as_text(new_bytes)) {
        _ if old_bytes == new_bytes => diff,
        Some((old, new)) if !is_secret => {
            format!("{diff}--- {from}\n+++ {to}\n{}", hunks(old, new))
        }
        None if !is_secret && !holds_a_secret(new_bytes) => {
            let (from, to, content) = (blob_id(old), blob_id(new), literal(new_bytes));
            format!("{diff}index {from}..{to}\nGIT binary patch\n{content}\n")
        }
        // git refuses such a patch, where it would write one with withheld lines into the file.
        _ => format!("{diff}Binary files {from} and {to} differ\n"),
    }
}

fn holds_a_secret(bytes: &[u8]) -> bool {
    let text = Encoding::decode(bytes.to_vec()).map_or_else(|(_, text)| text, |(_, text)| text);
    secrets::shown_lines(&text.replace('\r', "\n")).iter().any(is_withheld)
}

#[expect(clippy::ptr_arg, reason = "it asks which of the two it is")]
fn is_withheld(line: &Cow<'_, str>) -> bool {
    matches!(line, Cow::Owned(_))
}

/// With as many lines of context, up to three, as hold no secret. Failing that, with values withheld.
fn hunks(old: &str, new: &str) -> String {
    let (diff, sides) = (LineDiff::between(old, new), [old, new].map(secrets::shown_lines));
    let shown = |line: &Line<'_>| {
        let mut versions =
            line.places.iter().zip(&sides).filter_map(|(at, side)| Some(&side[(*at)?]));
        versions.find(|line| is_withheld(line))
    };
    let is_clean = |hunk: &Hunk<'_>| hunk.lines.iter().all(|line| shown(line).is_none());
    let mut choices = (1..=CONTEXT).rev().map(|context| unified::hunks(&diff, context));
    let clean = choices.find(|hunks| hunks.iter().all(is_clean));
    let mut text = String::new();
    for hunk in clean.unwrap_or_else(|| unified::hunks(&diff, CONTEXT)) {
        // One that lacks its counts cannot be applied, and so cannot put the mask in a file.
        let _ = match is_clean(&hunk) {
            true => writeln!(text, "{}", hunk.header()),
            false => {
                writeln!(text, "@@ line {}, with a Secret's values withheld @@", hunk.new.start + 1)
            }
        };
        for line @ Line { sign, text: whole, .. } in &hunk.lines {
            let _ = match shown(line) {
                Some(masked) => writeln!(text, "{sign}{masked}"),
                None if whole.ends_with('\n') => write!(text, "{sign}{whole}"),
                None => writeln!(text, "{sign}{whole}\n\\ No newline at end of file"),
            };
        }
    }
    text
}

/// `None` for what a patch of lines would not give back. git ends no line at a lone CR.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    let has_lone_return = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
    (!text.contains('\0') && !has_lone_return).then_some(text)
}

fn mode(version: &Version) -> &'static str {
    match version.mode {
        FileMode::Plain => "100644",
        FileMode::Executable => "100755",
        FileMode::Link => "120000",
    }
}

fn blob_id(version: Option<&Version>) -> String {
    let Some(Version { bytes, .. }) = version else { return "0".repeat(40) };
    let digest = Sha1::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(bytes);
    digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compressed, in lines of base 85 that each start with a letter for their length.
fn literal(bytes: &[u8]) -> String {
    let lengths: Vec<_> = ('A'..='Z').chain('a'..='z').collect();
    let mut text = format!("literal {}\n", bytes.len());
    for chunk in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6).chunks(lengths.len()) {
        let mut padded = chunk.to_vec();
        padded.resize(chunk.len().next_multiple_of(4), 0);
        let _ = writeln!(text, "{}{}", lengths[chunk.len() - 1], base85::encode(&padded));
    }
    text
}

fn quoted(prefix: &str, path: &str) -> String {
    let is_special = |c: char| super::is_unsafe(c) || matches!(c, '"' | '\\' | ' ');
    if !path.contains(is_special) {
        return format!("{prefix}{path}");
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if super::is_unsafe(c) => {
            c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => c.to_string(),
    };
    format!("\"{prefix}{}\"", path.chars().map(escape).collect::<String>())
}
