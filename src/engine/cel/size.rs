//! The parser recurses with large frames and does not survive its own limit, so this comes first.

const DEEPEST: usize = 32;
const MOST_OPERATORS: usize = 2000;

/// Each variable can wrap the value of the one before, and values are compared and freed by
/// recursion. None can get deeper than there are brackets in all of them.
pub fn may_nest_too_deeply<'t>(variables: impl Iterator<Item = &'t str>) -> bool {
    const MOST_BRACKETS: usize = 4000;
    variables.map(|text| text.matches(['(', '[', '{']).count()).sum::<usize>() > MOST_BRACKETS
}

pub fn is_too_large(text: &str) -> bool {
    // For each open bracket, one level and one more for each `?:` in it.
    let (mut open, mut depth, mut operators) = (vec![0], 0, text.matches("in").count());
    let (mut signs, mut quote, mut last) = (text.chars(), None, ' ');
    while let Some(sign) = signs.next() {
        match (quote, sign) {
            (Some(_), '\\') => _ = signs.next(),
            (Some(_), '\n') => quote = None,
            (Some(own), _) => quote = Some(own).filter(|own| *own != sign),
            (None, '"' | '\'') => quote = Some(sign),
            (None, '(' | '[' | '{') => {
                open.push(depth);
                depth += 1;
            }
            (None, ')' | ']' | '}') => depth = open.pop().unwrap_or(depth),
            (None, ',') => depth = open.last().map_or(depth, |outer| outer + 1),
            (None, '?') if last != '.' && last != '[' => depth += 1,
            _ => {}
        }
        operators += usize::from(quote.is_none() && "([.+-*/%!<>=".contains(sign));
        if depth > DEEPEST || operators > MOST_OPERATORS {
            return true;
        }
        last = sign;
    }
    false
}
