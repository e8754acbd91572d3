//! Text from the input, a cluster or a tool, made safe to show.

use std::borrow::Cow;

use crate::secrets::withheld;

/// Makes text safe for a terminal or a log: it holds no secret, stays on one line, sends no escape
/// sequence, reorders nothing and gives a CI system no command.
pub fn printable(text: &str) -> Cow<'_, str> {
    then(then(withheld(text), escaped), without_ci_command)
}

/// The same for lines that gatefold has laid out, and perhaps coloured.
pub fn printable_lines(text: &str) -> String {
    let text = withheld(text).replace('\r', "\\r");
    text.split_inclusive('\n').map(without_ci_command).collect()
}

fn then<'t>(text: Cow<'t, str>, step: fn(&str) -> Cow<'_, str>) -> Cow<'t, str> {
    match step(&text) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Only the escaping, for text that is compared before it is printed.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Where `##[`, `##vso[`, `##teamcity[` or the like starts. Their readers take one anywhere in a line.
pub fn hash_commands(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'#', text.as_bytes()).filter(|&at| {
        let name = text[at..].strip_prefix("##");
        name.is_some_and(|name| name.trim_start_matches(char::is_alphabetic).starts_with('['))
    })
}

/// Breaks each command with a space. GitHub takes `::name::` after any indentation.
fn without_ci_command(line: &str) -> Cow<'_, str> {
    let content = line.trim_start();
    let is_command = content.strip_prefix("::").is_some_and(|rest| rest.contains("::"));
    let colons = is_command.then_some(line.len() - content.len());
    let (mut safe, mut done) = (String::new(), 0);
    for at in colons.into_iter().chain(hash_commands(line)) {
        safe.extend([&line[done..=at], " "]);
        done = at + 1;
    }
    if done == 0 { line.into() } else { (safe + &line[done..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_broken_and_what_only_resembles_one_is_not() {
        assert_eq!(
            printable_lines("a\n \u{a0}::error::x\nb ###[group] ##vso[task.x]\r::a::\n"),
            "a\n \u{a0}: :error::x\nb ## #[group] # #vso[task.x]\\r::a::\n"
        );
        for text in ["::1", "a ::error::x", "## [heading]", "### Changes"] {
            assert_eq!(printable(text), text);
        }
    }
}
