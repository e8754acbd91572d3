//! Unified diffs in git's dialect, which can show a move without repeating the file.

use std::fmt::Write;
use std::time::Duration;

use similar::TextDiff;

/// A file's path and text before or after.
pub type Side<'t> = Option<(&'t str, &'t str)>;

pub fn file(old: Side<'_>, new: Side<'_>) -> String {
    let Some((old_path, new_path)) = old.or(new).zip(new.or(old)).map(|(old, new)| (old.0, new.0))
    else {
        return String::new();
    };
    if old == new {
        return String::new();
    }
    let mut diff = format!("diff --git {} {}\n", quoted("a/", old_path), quoted("b/", new_path));
    match (old, new) {
        (None, _) => diff.push_str("new file mode 100644\n"),
        (_, None) => diff.push_str("deleted file mode 100644\n"),
        _ if old_path != new_path => drop(write!(
            diff,
            "rename from {}\nrename to {}\n",
            quoted("", old_path),
            quoted("", new_path)
        )),
        _ => {}
    }
    let name = |side: Side<'_>, prefix| {
        side.map_or("/dev/null".to_owned(), |(path, _)| quoted(prefix, path))
    };
    let [old_text, new_text] = [old, new].map(|side| side.map_or("", |(_, text)| text));
    // Past the time limit the diff is still right, only not the shortest.
    let lines =
        TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old_text, new_text);
    diff + &lines.unified_diff().header(&name(old, "a/"), &name(new, "b/")).to_string()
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
