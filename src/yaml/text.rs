//! Scanning the text between tokens: white space, comments and line breaks.

/// After a `---` line, a byte order mark takes no room on its line.
pub const BOM: &str = "\u{feff}";

pub fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub fn at_line_start(text: &str, at: usize) -> bool {
    at == 0
        || is_break(text.as_bytes()[at - 1])
        || (text.as_bytes()[..at].ends_with(BOM.as_bytes()) && line_start(text, at) == at)
}

pub fn line_start(text: &str, at: usize) -> usize {
    let before = &text.as_bytes()[..at];
    let start = before.iter().rposition(|&byte| is_break(byte)).map_or(0, |found| found + 1);
    if before[start..].starts_with(BOM.as_bytes()) { start + BOM.len() } else { start }
}

/// Where the line's break begins.
pub fn line_end(text: &str, at: usize) -> usize {
    text.as_bytes()[at..].iter().position(|&byte| is_break(byte)).map_or(text.len(), |n| at + n)
}

pub fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    let width = if text[end..].starts_with("\r\n") { 2 } else { 1 };
    (end + width).min(text.len())
}

/// The first line after a node that ends at `end`. A block scalar already owns its last break.
pub fn line_after(text: &str, end: usize) -> usize {
    if at_line_start(text, end) { end } else { next_line(text, end) }
}

/// Like [`line_after`], for a child at `indent`: comments indented under it belong to it.
pub fn after_deeper_comments(text: &str, end: usize, indent: usize) -> usize {
    let mut end = line_after(text, end);
    let mut at = end;
    for line in lines(&text[end..]) {
        at += line.len();
        if indentation(line) > indent && line.trim_start_matches(' ').starts_with('#') {
            end = at;
        } else if !line.bytes().all(is_blank) {
            break;
        }
    }
    end
}

pub fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

pub fn indentation(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

/// The next byte that is neither white space nor part of a comment.
pub fn skip_trivia(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(&byte) if is_blank(byte) => at += 1,
            Some(b'#') => at = line_end(text, at),
            Some(0xef) if text[at..].starts_with(BOM) && at_line_start(text, at) => at += BOM.len(),
            _ => return at,
        }
    }
}

/// Collects the comments of `gap`, which must hold no scalar.
pub fn collect_comments<'t>(gap: &'t str, comments: &mut Vec<&'t str>) {
    for line in gap.split(['\n', '\r']) {
        // Inside an anchor or a tag, it is a character like any other.
        let opens_comment = |&at: &usize| {
            let word = line[..at].rsplit([' ', '\t']).next().unwrap_or_default();
            !word.contains(['&', '!'])
        };
        if let Some(at) = line.match_indices('#').map(|(at, _)| at).find(opens_comment) {
            comments.push(&line[at..]);
        }
    }
}

/// The lines of `text`, each with its own break.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at;
        at = next_line(text, at);
        (start < text.len()).then(|| &text[start..at])
    })
}
