//! CEL's grammar. It stops at the first error, where Kubernetes may go on to find more.

use super::macros;
use super::tokens::{Class, Token, is_reserved, tokens};
use super::tree::{Access, Expr, Item, Kind};
use crate::engine::cel::issue::{Cause, Issue};
use crate::engine::cel::value::Value;

/// Kubernetes' own limits.
const DEEPEST: usize = 250;
const MOST_CHARACTERS: usize = 100_000;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] =
    [&["<", "<=", ">=", ">", "==", "!=", "in"], &["+", "-"], &["*", "/", "%"]];
const OPERAND: &str = "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}";

type Parsed<T = Expr> = Result<T, Issue>;

pub fn parse(text: &str) -> Parsed {
    let size = text.chars().count();
    if size > MOST_CHARACTERS {
        return refuse(
            0,
            format!(
                "expression code point size exceeds limit: size: {size}, limit {MOST_CHARACTERS}"
            ),
        );
    }
    let mut parser = Parser { tokens: tokens(text)?, next: 0, nesting: 0 };
    let tree = parser.expression()?;
    match parser.peek(0).class {
        Class::End => Ok(tree),
        _ => parser.unexpected("<EOF>"),
    }
}

fn refuse<T>(at: usize, message: impl Into<String>) -> Parsed<T> {
    Err(Issue::new(at, message, Cause::Syntax))
}

/// Counts a node that Kubernetes counts towards its limit.
fn deeper(mut node: Expr) -> Parsed {
    node.depth += 1;
    if node.depth > DEEPEST { refuse(node.at, "max recursion depth exceeded") } else { Ok(node) }
}

struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    nesting: usize,
}

impl<'t> Parser<'t> {
    fn peek(&self, ahead: usize) -> &Token<'t> {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    /// Passes the sign if it comes next, and gives its position.
    fn take(&mut self, sign: &str) -> Option<usize> {
        let at = Some(self.peek(0)).filter(|token| token.text == sign)?.at;
        self.next += 1;
        Some(at)
    }

    fn expect(&mut self, sign: &str) -> Parsed<usize> {
        self.take(sign).map_or_else(|| self.unexpected(&format!("'{sign}'")), Ok)
    }

    fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        let Token { at, text, .. } = self.peek(0);
        refuse(*at, format!("Syntax error: mismatched input '{text}' expecting {wanted}"))
    }

    fn word(&mut self) -> Parsed<(usize, &'t str)> {
        let Token { at, text, class: Class::Word } = *self.peek(0) else {
            return self.unexpected("IDENTIFIER");
        };
        self.next += 1;
        Ok((at, text))
    }

    fn expression(&mut self) -> Parsed {
        self.nesting += 1;
        if self.nesting > DEEPEST {
            return refuse(
                self.peek(0).at,
                format!("expression recursion limit exceeded: {DEEPEST}"),
            );
        }
        let mut tree = self.logic(true)?;
        if let Some(at) = self.take("?") {
            let chosen = self.logic(true)?;
            self.expect(":")?;
            tree = deeper(Expr::new(
                at,
                Kind::Conditional(Box::new([tree, chosen, self.expression()?])),
            ))?;
        }
        self.nesting -= 1;
        Ok(tree)
    }

    fn logic(&mut self, decisive: bool) -> Parsed {
        let term =
            |parser: &mut Self| if decisive { parser.logic(false) } else { parser.binary(0) };
        let (first, mut rest, mut signs) = (term(self)?, Vec::new(), Vec::new());
        while let Some(at) = self.take(if decisive { "||" } else { "&&" }) {
            signs.push(at);
            rest.push(term(self)?);
        }
        // Kubernetes balances the terms into a tree, whose root is the middle sign.
        let Some(&at) = signs.get(signs.len() / 2) else { return Ok(first) };
        rest.insert(0, first);
        Ok(Expr::new(at, Kind::Logic { decisive, terms: rest }))
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(signs) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some((sign, at)) = signs.iter().find_map(|sign| Some((*sign, self.take(sign)?))) {
            let name = if sign == "in" { "@in".to_owned() } else { format!("_{sign}_") };
            left = deeper(macros::call(at, name, false, vec![left, self.binary(level + 1)?])?)?;
        }
        Ok(left)
    }

    fn is_at_negative_number(&self) -> bool {
        self.peek(0).text == "-" && matches!(self.peek(1).class, Class::Int | Class::Double)
    }

    fn unary(&mut self) -> Parsed {
        let Token { at, text: sign, .. } = *self.peek(0);
        if !["!", "-"].contains(&sign) || self.is_at_negative_number() {
            return self.member();
        }
        let count = std::iter::from_fn(|| self.take(sign)).count();
        let operand = self.member()?;
        if count % 2 == 0 {
            Ok(operand)
        } else {
            macros::call(at, format!("{sign}_"), false, vec![operand])
        }
    }

    fn member(&mut self) -> Parsed {
        let mut operand = self.primary()?;
        while let Some((is_field, at)) =
            [".", "["].iter().find_map(|sign| Some((*sign == ".", self.take(sign)?)))
        {
            let is_optional = self.take("?").is_some();
            let key = if is_field {
                let (name_at, name) = self.word()?;
                if !is_optional && let Some(open) = self.take("(") {
                    let arguments = [operand].into_iter().chain(self.arguments()?).collect();
                    operand = deeper(macros::call(open, name.to_owned(), true, arguments)?)?;
                    continue;
                }
                Expr::new(name_at, Kind::Constant(name.into()))
            } else {
                let index = self.expression()?;
                self.expect("]")?;
                index
            };
            let access = Access { operand, key, is_field, is_optional, is_test: false };
            operand = deeper(Expr::new(at, Kind::Access(Box::new(access))))?;
        }
        Ok(operand)
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut all = Vec::new();
        while self.take(")").is_none() {
            if !all.is_empty() && self.take(",").is_none() {
                return self.unexpected("')'");
            }
            all.push(self.expression()?);
        }
        Ok(all)
    }

    /// The parts of a literal. A comma may come last, even after no part.
    fn parts<T>(
        &mut self,
        close: &str,
        mut part: impl FnMut(&mut Self, bool) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut all = Vec::new();
        if self.take(",").is_none() {
            while self.peek(0).text != close {
                let is_optional = self.take("?").is_some();
                all.push(part(self, is_optional)?);
                if self.take(",").is_none() {
                    break;
                }
            }
        }
        self.expect(close).map(|_| all)
    }

    fn primary(&mut self) -> Parsed {
        let Token { at, text, class } = self.peek(0).clone();
        let kind = match class {
            _ if self.is_at_negative_number() => Kind::Constant(self.number()?),
            Class::Int | Class::Double => Kind::Constant(self.number()?),
            Class::Constant(value) => {
                self.next += 1;
                Kind::Constant(value)
            }
            _ if self.take("(").is_some() => {
                let inner = self.expression()?;
                return self.expect(")").map(|_| inner);
            }
            _ if self.take("[").is_some() => {
                Kind::List(self.parts("]", |parser, is_optional| {
                    Ok(Item { value: parser.expression()?, is_optional })
                })?)
            }
            _ if self.take("{").is_some() => {
                Kind::Map(self.parts("}", |parser, is_optional| {
                    let key = parser.expression()?;
                    parser.expect(":")?;
                    Ok((key, Item { value: parser.expression()?, is_optional }))
                })?)
            }
            Class::Word => return self.named(),
            _ if text == "." => return self.named(),
            _ => return self.unexpected(OPERAND),
        };
        Ok(Expr::new(at, kind))
    }

    fn number(&mut self) -> Parsed<Value> {
        let at = self.peek(0).at;
        let sign = self.take("-").map_or("", |_| "-");
        let Token { text, class, .. } = self.peek(0).clone();
        self.next += 1;
        if let Class::Double = class {
            let value =
                format!("{sign}{text}").parse().ok().filter(|value: &f64| value.is_finite());
            return value
                .map(Value::Double)
                .map_or_else(|| refuse(at, "invalid double literal"), Ok);
        }
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        i64::from_str_radix(&format!("{sign}{digits}"), radix)
            .map(Value::Int)
            .or_else(|_| refuse(at, "invalid int literal"))
    }

    /// A name, a call or a message.
    fn named(&mut self) -> Parsed {
        let start = self.peek(0).at;
        let dot = self.take(".").map_or("", |_| ".");
        let (at, word) = self.word()?;
        let mut name = format!("{dot}{word}");
        let goes_on = |ahead: &usize| {
            self.peek(*ahead).text == "." && matches!(self.peek(ahead + 1).class, Class::Word)
        };
        let length = 2 * (0..).step_by(2).take_while(goes_on).count();
        if self.peek(length).text == "{" {
            name.extend((0..length).map(|ahead| self.peek(ahead).text));
            self.next += length;
            let open = self.expect("{")?;
            let fields = self.parts("}", |parser, is_optional| {
                let field = Kind::Constant(parser.word()?.1.into());
                Ok((
                    Expr::new(parser.expect(":")?, field),
                    Item { value: parser.expression()?, is_optional },
                ))
            })?;
            return Ok(Expr::new(open, Kind::Message(name, fields)));
        }
        match self.take("(") {
            _ if is_reserved(word) => refuse(start, format!("reserved identifier: {word}")),
            Some(open) => macros::call(open, name, false, self.arguments()?),
            None => Ok(Expr::new(at, Kind::Name(name))),
        }
    }
}
