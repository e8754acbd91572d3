//! Go's regular expressions (RE2), respelt for the `regex` crate where the two differ.

use std::cell::OnceCell;

use regex::Regex;
use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::ast::{ClassAsciiKind, ErrorKind};

pub struct Pattern<'a> {
    pub text: &'a str,
    compiled: OnceCell<Option<Regex>>,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, compiled: OnceCell::new() }
    }

    /// `None` if the pattern cannot be compiled.
    pub fn matches(&self, value: &str) -> Option<bool> {
        Some(self.regex()?.is_match(value))
    }

    pub fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(&respell(self.text).ok()?).ok()).as_ref()
    }

    /// The name that the author gave to a group of the [`regex`](Self::regex).
    pub fn group_name(respelt: &str) -> &str {
        respelt.split_once('_').unwrap_or_default().1
    }

    /// Why Go refuses the pattern, if it does.
    pub fn fault(&self) -> Option<String> {
        let respelt = match respell(self.text) {
            Ok(respelt) => respelt,
            Err(fault) => return Some(fault.into()),
        };
        match ParserBuilder::new().build().parse(&respelt).err()?.kind() {
            ErrorKind::NestLimitExceeded(_) | ErrorKind::FlagDuplicate { .. } => None,
            kind => Some(kind.to_string()),
        }
    }
}

type Fault = &'static str;

const NO_SUCH_CLASS: Fault = "RE2 has no class of that name";

/// One character, or a class of them already respelt.
enum Atom {
    Char(char),
    Class(String),
}

fn respell(mut rest: &str) -> Result<String, Fault> {
    let (mut out, mut follows_repeat) = (String::new(), false);
    // In Go, a repetition reaches back over flags.
    let mut before_flags = 0;
    while !rest.is_empty() {
        let repeat = repeat_length(rest)?;
        if repeat > 0 && follows_repeat {
            return Err("one repetition follows another");
        }
        follows_repeat = repeat > 0;
        if follows_repeat {
            let length = repeat + usize::from(rest[repeat..].starts_with('?'));
            out.insert_str(before_flags, &rest[..length]);
            (rest, before_flags) = (&rest[length..], before_flags + length);
            continue;
        } else if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let (literal, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            out.push_str(&regex::escape(literal));
            rest = after;
        } else if let Some(anchor @ (r"\A" | r"\z" | r"\b" | r"\B")) = rest.get(..2) {
            out.extend(["(?-u:", anchor, ")"]);
            rest = &rest[2..];
        } else if let Some(after) = rest.strip_prefix("(?") {
            rest = after;
            group(&mut rest, &mut out)?;
            if after[..after.len() - rest.len()].ends_with(')') {
                continue;
            }
        } else if let Some(after) = rest.strip_prefix('[') {
            rest = after;
            class(&mut rest, &mut out)?;
        } else if rest.starts_with(['(', ')', '|', '^', '$', '.']) {
            out.push_str(&rest[..1]);
            rest = &rest[1..];
        } else {
            push(atom(&mut rest)?, &mut out);
        }
        before_flags = out.len();
    }
    Ok(out)
}

/// Zero if `rest` starts with no repetition: in Go, a brace that is not a count is a literal.
fn repeat_length(rest: &str) -> Result<usize, Fault> {
    let Some(inside) = rest.strip_prefix('{') else {
        return Ok(usize::from(rest.starts_with(['*', '+', '?'])));
    };
    let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let counts = &inside[..inside.len() - after.len()];
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let is_padded = [least, most].iter().any(|count| count.len() > 1 && count.starts_with('0'));
    if !after.starts_with('}') || least.is_empty() || most.contains(',') || is_padded {
        return Ok(0);
    }
    let is_small = |count: &str| count.is_empty() || count.parse().is_ok_and(|n: u32| n <= 1000);
    match is_small(least) && is_small(most) {
        true => Ok(counts.len() + 2),
        false => Err("a repetition counts past 1000"),
    }
}

fn group(rest: &mut &str, out: &mut String) -> Result<(), Fault> {
    if ["=", "!", "<=", "<!"].iter().any(|sign| rest.starts_with(sign)) {
        return Err("RE2 has no look-ahead or look-behind");
    }
    if rest.starts_with('<') || rest.starts_with("P<") {
        let (name, after) = rest.split_once('>').ok_or("a group's name is not closed")?;
        let name = name.split_once('<').unwrap_or_default().1;
        if name.is_empty() || !name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_') {
            return Err("a group's name takes only letters, digits and `_`");
        }
        // In Go, a name may be repeated and may start with a digit.
        *out += &format!("(?P<at{}_{name}>", out.len());
        *rest = after;
        return Ok(());
    }
    let after = rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
    if !after.starts_with([':', ')']) {
        return Err("RE2 has no such group or flag");
    }
    // Go takes a group of no flags.
    if !rest.starts_with(')') {
        out.extend(["(?", &rest[..=rest.len() - after.len()]]);
    }
    *rest = &after[1..];
    Ok(())
}

fn class(rest: &mut &str, out: &mut String) -> Result<(), Fault> {
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        out.push('^');
        *rest = after;
    }
    let mut is_first = true;
    while std::mem::take(&mut is_first) || !rest.starts_with(']') {
        if let Some((name, after)) = rest.strip_prefix("[:").and_then(|on| on.split_once(":]")) {
            ClassAsciiKind::from_name(name.strip_prefix('^').unwrap_or(name))
                .ok_or(NO_SUCH_CLASS)?;
            out.extend(["[:", name, ":]"]);
            *rest = after;
            continue;
        }
        let first = atom(rest)?;
        let starts_range =
            matches!(first, Atom::Char(_)) && rest.starts_with('-') && !rest.starts_with("-]");
        push(first, out);
        if starts_range {
            *rest = &rest[1..];
            let last @ Atom::Char(_) = atom(rest)? else { return Err("a range ends in a class") };
            out.push('-');
            push(last, out);
        }
    }
    out.push(']');
    *rest = &rest[1..];
    Ok(())
}

fn push(atom: Atom, out: &mut String) {
    match atom {
        Atom::Char(letter) => regex_syntax::escape_into(letter.encode_utf8(&mut [0; 4]), out),
        Atom::Class(class) => out.push_str(&class),
    }
}

fn next(rest: &mut &str) -> Result<char, Fault> {
    let letter = rest.chars().next().ok_or("it ends inside a class or an escape")?;
    *rest = &rest[letter.len_utf8()..];
    Ok(letter)
}

fn atom(rest: &mut &str) -> Result<Atom, Fault> {
    const UNKNOWN: Fault = "RE2 has no such escape, and no back-references";
    let first = next(rest)?;
    if first != '\\' {
        return Ok(Atom::Char(first));
    }
    let escape = *rest;
    let letter = next(rest)?;
    let mut argument = |length: usize| {
        let braced = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let (argument, after) = braced.or_else(|| rest.split_at_checked(length)).ok_or(UNKNOWN)?;
        *rest = after;
        Ok::<_, Fault>(argument)
    };
    let coded = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    // Go's shorthands are ASCII only.
    let ascii = |members| {
        Atom::Class(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
    };
    Ok(match letter {
        'd' | 'D' => ascii("0-9"),
        's' | 'S' => ascii(r"\t\n\f\r "),
        'w' | 'W' => ascii("0-9A-Za-z_"),
        'p' | 'P' => {
            let name = argument(1)?;
            let sign = if (letter == 'P') == name.starts_with('^') { 'p' } else { 'P' };
            // Go has the categories and the scripts, and no other property.
            let name = name.strip_prefix('^').unwrap_or(name);
            let mut classes = ["gc", "sc"].map(|of| format!(r"\{sign}{{{of}={name}}}")).into_iter();
            let known = classes.find(|class| regex_syntax::parse(class).is_ok());
            Atom::Class(known.ok_or(NO_SUCH_CLASS)?)
        }
        'x' => Atom::Char(coded(argument(2)?, 16).ok_or(UNKNOWN)?),
        '0'..='7' => {
            let length = escape.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
            if length == 1 && letter != '0' {
                return Err(UNKNOWN);
            }
            *rest = &escape[length..];
            Atom::Char(coded(&escape[..length], 8).ok_or(UNKNOWN)?)
        }
        'a' => Atom::Char('\x07'),
        'f' => Atom::Char('\x0c'),
        'n' => Atom::Char('\n'),
        'r' => Atom::Char('\r'),
        't' => Atom::Char('\t'),
        'v' => Atom::Char('\x0b'),
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Atom::Char(letter),
        _ => return Err(UNKNOWN),
    })
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matched, unmatched) in [
            (r"^\d+$", "12", "١٢"),
            (r"^[\w-.]+$", "a-.", "é"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^{a}$", "{a}", "a"),
            (r"^\Q.*\E$", ".*", "ab"),
            (r"^[a&&b]$", "&", "c"),
            (r"^[[a]$", "[", "b"),
            (r"^[]a]$", "]", "b"),
            (r"^\<a\>$", "<a>", "a"),
            (r"^[[:alpha:]]\101\x42\p{^L}$", "zAB1", "zABc"),
            (r"(?i)^(?P<n>a)(?P<n>b)+?\b", "AB", "ABc"),
            (r"^a{01}(?)b(?i){2}c$", "a{01}bbC", "abbC"),
            (r"^\p{Greek}\p{Any}$", "αa", "aa"),
        ] {
            let pattern = Pattern::new(pattern);
            assert_eq!(pattern.fault(), None, "{}", pattern.text);
            let results = (pattern.matches(matched), pattern.matches(unmatched));
            assert_eq!(results, (Some(true), Some(false)), "{}", pattern.text);
        }
    }

    #[test]
    fn what_go_refuses_is_a_fault() {
        for text in [
            "(?!a)",
            r"(a)\1",
            "a++",
            "*a",
            "(a",
            "[a",
            "[z-a]",
            "a{1001}",
            r"\u0041",
            "(?x)a",
            r"\",
            "[[:alfa:]]",
            r"\p{Alphabetic}",
            r"\p{Foo}",
            "(?i)*",
        ] {
            assert!(Pattern::new(text).fault().is_some(), "{text}");
        }
    }
}
