//! Respells Rego that OPA reads one way and `regorus` another, keeping track of where text moves.

use std::num::NonZeroU32;
use std::ops::Range;

use foldhash::HashSet;
use regorus::unstable::{Lexer, Source, TokenKind};

use crate::gatekeeper::code::RegoVersion;

/// Plain names in v0 unless they are imported.
const FUTURE_KEYWORDS: [&str; 4] = ["contains", "every", "if", "in"];
const KEYWORDS: [&str; 8] = ["as", "default", "else", "import", "not", "package", "some", "with"];
const OPERATORS: [&str; 14] =
    ["+", "-", "*", "/", "%", "&", "|", "==", "!=", "<", "<=", ">", ">=", "in"];

/// Put before such a plain name, so that `regorus` does not know it either.
const DISGUISE: &str = "__v0_";

/// A name of the adapted text as its author wrote it.
pub fn undisguised(name: &str) -> &str {
    name.trim_start_matches(DISGUISE)
}

pub struct Adapted {
    pub text: String,
    /// For each edit, where it ends in `text` and where in the original.
    shifts: Vec<(usize, usize)>,
    /// The first v1 keyword that v0 takes for a name although it stands where a keyword would.
    pub stray_keyword: Option<Range<usize>>,
}

impl Adapted {
    pub fn original(&self, offset: usize) -> usize {
        let passed = self.shifts.partition_point(|shift| shift.0 <= offset);
        let (adapted, original) = passed.checked_sub(1).map_or((0, 0), |last| self.shifts[last]);
        let next = self.shifts.get(passed).map_or(usize::MAX, |shift| shift.1);
        (original + offset - adapted).min(next)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Name,
    Keyword,
    Literal,
    Symbol,
}

struct Token<'t> {
    class: Class,
    /// Empty for a literal, so that no string is taken for a symbol.
    text: &'t str,
    range: Range<usize>,
    starts_line: bool,
}

impl Token<'_> {
    fn ends_operand(&self) -> bool {
        matches!(self.class, Class::Name | Class::Literal) || matches!(self.text, ")" | "]" | "}")
    }

    fn is_keyword(&self, keyword: &str) -> bool {
        self.class == Class::Keyword && self.text == keyword
    }
}

type Edit = (Range<usize>, String);

pub fn adapt(source: &Source, version: RegoVersion) -> anyhow::Result<Adapted> {
    let text = source.contents();
    let mut tokens = tokens(source)?;
    let mut edits = Vec::new();
    let stray_keyword = keywords(&mut tokens, version, &mut edits);
    imports(&tokens, text, version, &mut edits);
    Brackets::default().walk(&tokens, text, &mut edits);

    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut adapted = Adapted { text: String::new(), shifts: Vec::new(), stray_keyword };
    let mut done = 0;
    for (range, replacement) in edits {
        let Some(kept) = text.get(done..range.start) else { continue };
        adapted.text.extend([kept, &replacement]);
        adapted.shifts.push((adapted.text.len(), range.end));
        done = range.end;
    }
    adapted.text.push_str(&text[done..]);
    Ok(adapted)
}

fn tokens(source: &Source) -> anyhow::Result<Vec<Token<'_>>> {
    let text = source.contents();
    let (mut lexer, mut tokens) = (Lexer::new(source), Vec::<Token<'_>>::new());
    lexer.set_max_col(NonZeroU32::MAX);
    loop {
        let token = lexer.next_token()?;
        let mut range = token.1.start as usize..token.1.end as usize;
        let spelling = text.get(range.clone()).unwrap_or_default();
        let (class, spelling) = match token.0 {
            TokenKind::Eof => return Ok(tokens),
            TokenKind::Ident if spelling == "set(" => (Class::Symbol, "("),
            TokenKind::Ident => (Class::Name, spelling),
            TokenKind::Symbol => (Class::Symbol, spelling),
            TokenKind::Number => (Class::Literal, ""),
            TokenKind::String | TokenKind::RawString => {
                range = range.start - 1..range.end + 1;
                (Class::Literal, "")
            }
        };
        let gap = tokens.last().and_then(|last| text.get(last.range.end..range.start));
        let starts_line = gap.is_none_or(|gap| gap.contains('\n'));
        tokens.push(Token { class, text: spelling, range, starts_line });
    }
}

/// Marks the keywords. `regorus` heeds v1's in v0 too, so there they are given other names.
fn keywords(
    tokens: &mut [Token<'_>],
    version: RegoVersion,
    edits: &mut Vec<Edit>,
) -> Option<Range<usize>> {
    let mut active: HashSet<&str> = KEYWORDS.into_iter().collect();
    if version == RegoVersion::V1 {
        active.extend(FUTURE_KEYWORDS);
    }
    let mut stray = None;
    for at in 0..tokens.len() {
        let word = |ahead: usize| tokens.get(at + ahead).map_or("", |token| token.text);
        match [0, 1, 3, 4, 5].map(word) {
            ["import", "future", "keywords", ".", "every"] => active.extend(["every", "in"]),
            ["import", "future", "keywords", ".", one] => active.extend([one]),
            ["import", "future", "keywords", ..] | ["import", "rego", "v1", ..] => {
                active.extend(FUTURE_KEYWORDS);
            }
            _ => {}
        }
        let (token, before) = (&tokens[at], at.checked_sub(1).map(|last| &tokens[last]));
        let next = tokens.get(at + 1);
        let is_call = token.text == "contains"
            && next.is_some_and(|next| next.text == "(" && next.range.start == token.range.end);
        if token.class != Class::Name || is_call || before.is_some_and(|last| last.text == ".") {
            continue;
        }
        if active.contains(token.text) {
            tokens[at].class = Class::Keyword;
        } else if FUTURE_KEYWORDS.contains(&token.text) {
            let is_infix = !token.starts_line && before.is_some_and(Token::ends_operand);
            let is_prefix = next.is_some_and(|next| next.class == Class::Name && !next.starts_line);
            if is_infix || (token.text == "every" && is_prefix) {
                stray.get_or_insert(token.range.clone());
            }
            edits.push((token.range.start..token.range.start, DISGUISE.into()));
        }
    }
    stray
}

/// OPA takes an import anywhere, and one that adds nothing. `regorus` wants each once, before the rules.
fn imports(tokens: &[Token<'_>], text: &str, version: RegoVersion, edits: &mut Vec<Edit>) {
    let (mut seen, mut first_rule) = (HashSet::default(), None);
    for line in tokens.chunk_by(|_, next| !next.starts_line && !next.is_keyword("import")) {
        let (first, last) = (&line[0], &line[line.len() - 1]);
        let range = first.range.start..last.range.end;
        let is_alone = !line.iter().any(|token| matches!(token.text, "{" | "=" | ":="));
        if first.is_keyword("import") && is_alone {
            let import = &text[range.clone()];
            let is_future = line.get(1).is_some_and(|root| root.text == "future");
            let is_needless = match version {
                RegoVersion::V0 => !seen.insert(import),
                RegoVersion::V1 => is_future,
            };
            if is_needless {
                edits.push((range, String::new()));
            } else if let Some(rule) = first_rule {
                edits.extend([(rule..rule, format!("{import}\n")), (range, String::new())]);
            }
        } else if !first.is_keyword("package") {
            first_rule.get_or_insert(range.start);
        }
    }
}

/// One open bracket.
#[derive(Default)]
struct Frame {
    /// Whether statements stand here: in a body, or after a comprehension's bar.
    holds_statements: bool,
    /// Where the current statement starts, and whether it has had an operator.
    statement: Option<(usize, bool)>,
    /// Whether its first item is being put in parentheses.
    wraps_item: bool,
}

#[derive(Default)]
struct Brackets {
    open: Vec<Frame>,
    /// Where the current rule starts, and where its head ends.
    rule: usize,
    head_end: Option<usize>,
    has_else: bool,
}

impl Brackets {
    fn walk(mut self, tokens: &[Token<'_>], text: &str, edits: &mut Vec<Edit>) {
        for pair in tokens.windows(2) {
            let (before, token) = (&pair[0], &pair[1]);
            match self.open.last_mut() {
                None => self.between_rules(before, token, text, edits),
                Some(frame) => frame.within(before, token, edits),
            }
            match token.text {
                "(" | "[" | "{" => {
                    let follows_head = match self.open.is_empty() {
                        true => {
                            before.ends_operand()
                                || before.is_keyword("if")
                                || before.text == "else"
                        }
                        false => before.ends_operand() && !token.starts_line,
                    };
                    let holds_statements = token.text == "{" && follows_head;
                    self.open.push(Frame { holds_statements, ..Frame::default() });
                }
                ")" | "]" | "}" => drop(self.open.pop()),
                _ => {}
            }
        }
    }

    fn between_rules(
        &mut self,
        before: &Token<'_>,
        token: &Token<'_>,
        text: &str,
        edits: &mut Vec<Edit>,
    ) {
        let start = token.range.start;
        match (before.text, token.text) {
            _ if token.class == Class::Name && before.ends_operand() => {
                *self = Self { rule: start, ..Self::default() };
            }
            (_, "else") => self.has_else = true,
            // `violation [{...}]`
            (_, "[") if before.class == Class::Name && before.range.start == self.rule => {
                edits.push((before.range.end..start, String::new()));
            }
            // `violation[x] { ... } { ... }`: each further body gets a head of its own.
            ("}", "{") if self.head_end.is_some() && !self.has_else => {
                let head = self.head_end.map_or("", |end| &text[self.rule..end]);
                let head = match head.split_once('[').filter(|_| head.ends_with(']')) {
                    Some((name, member)) => format!("\n{}[{member} ", name.trim_end()),
                    None => format!("\n{head} "),
                };
                edits.push((start..start, head));
            }
            (_, "{") if before.ends_operand() || before.is_keyword("if") => {
                self.head_end = self.head_end.or(Some(before.range.end));
            }
            _ => {}
        }
    }
}

impl Frame {
    fn within(&mut self, before: &Token<'_>, token: &Token<'_>, edits: &mut Vec<Edit>) {
        let start = token.range.start;
        if !self.holds_statements {
            match (before.text, token.text) {
                // `[, a | b]`: a leading comma says that this is no comprehension.
                ("[" | "{", ",") => {
                    self.wraps_item = true;
                    edits.push((token.range.clone(), "(".into()));
                }
                (_, "," | ":" | "]" | "}") if std::mem::take(&mut self.wraps_item) => {
                    edits.push((start..start, ")".into()));
                }
                (_, sign) => self.holds_statements = sign == "|" && !self.wraps_item,
            }
            return;
        }
        let is_operator = OPERATORS.contains(&token.text) && token.class != Class::Name;
        let is_new_line = token.starts_line && before.ends_operand();
        // A line that starts with a parenthesis is no call on the line before.
        if is_new_line && token.text == "(" {
            edits.push((before.range.end..before.range.end, ";".into()));
        }
        let continues = is_operator || matches!(token.text, "=" | ":=");
        if (is_new_line && !continues) || before.text == ";" || before.is_keyword("not") {
            self.statement = None;
        }
        let (statement, has_operator) = self.statement.get_or_insert((start, false));
        // `a + 1 = b`: regorus takes only one term on the left.
        if token.text == "=" && std::mem::take(has_operator) {
            let (first, last) = (*statement, before.range.end);
            edits.extend([(first..first, "(".into()), (last..last, ")".into())]);
        }
        *has_operator |= is_operator;
    }
}
