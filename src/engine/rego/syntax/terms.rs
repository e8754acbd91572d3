//! Parses terms and the operators between them.

use super::ast::{Expr, ExprKind, Literal, LiteralForm};
use super::cursor::{Cursor, Parsed, malformed};
use super::lexer::Class;
use crate::engine::rego::builtins::TEMPLATE_STRING;
use crate::engine::rego::json;
use crate::engine::rego::tree::{Collection, Span};
use crate::engine::rego::value::{Number, Value};

pub const MEMBER: &str = "internal.member_2";
pub const MEMBER_WITH_KEY: &str = "internal.member_3";

/// Each sign, its function, and how tightly it binds.
const OPERATORS: [(&str, &str, u8); 14] = [
    ("in", MEMBER, 0),
    ("==", "equal", 1),
    ("!=", "neq", 1),
    ("<", "lt", 1),
    (">", "gt", 1),
    ("<=", "lte", 1),
    (">=", "gte", 1),
    ("|", "or", 2),
    ("&", "and", 3),
    ("+", "plus", 4),
    ("-", "minus", 4),
    ("*", "mul", 5),
    ("/", "div", 5),
    ("%", "rem", 5),
];

impl Cursor<'_> {
    /// Outside a list, where a comma can be that of `key, value in collection`.
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let first = self.operand(1)?;
        let rest = |cursor: &mut Self| {
            cursor.expect(",")?;
            let value = cursor.operand(1)?;
            cursor.expect("in")?;
            Ok((value, cursor.operand(1)?))
        };
        let first = match if self.is_at(",") { self.attempt(rest)? } else { None } {
            Some((value, collection)) => Expr {
                span: self.since(first.span),
                kind: ExprKind::Operator(MEMBER_WITH_KEY, vec![first, value, collection]),
            },
            None => first,
        };
        self.operators(first, 0)
    }

    fn operand(&mut self, loosest: u8) -> Parsed<Expr> {
        let first = self.term()?;
        self.operators(first, loosest)
    }

    fn operators(&mut self, mut left: Expr, loosest: u8) -> Parsed<Expr> {
        let depth = self.depth;
        while let Some(&(_, name, binding)) =
            OPERATORS.iter().find(|(sign, _, binding)| *binding >= loosest && self.is_at(sign))
        {
            self.descend()?;
            self.advance();
            let right = self.operand(binding + 1)?;
            let span = self.since(left.span);
            left = Expr { span, kind: ExprKind::Operator(name, vec![left, right]) };
        }
        self.depth = depth;
        Ok(left)
    }

    pub(super) fn term(&mut self) -> Parsed<Expr> {
        let (depth, start, token) = (self.depth, self.here(), self.token());
        self.descend()?;
        let kind = match (token.class, token.text) {
            (Class::Word, word) if self.is_at_name() || word == "contains" => {
                ExprKind::Name(self.advance().text.to_owned())
            }
            (Class::Word, "null" | "true" | "false") => {
                ExprKind::Scalar(self.advance().text.parse().map_or(Value::Null, Value::Bool))
            }
            (Class::Number, _) | (Class::Sign, "-" | ".") => ExprKind::Scalar(self.number()?),
            (Class::Text, _) => ExprKind::Scalar(self.string()?),
            (Class::Template(_), text) if text.starts_with('$') => self.template_string()?,
            _ if self.take("[") => self.collection("]")?,
            _ if self.take("{") => self.collection("}")?,
            _ if self.take("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner.kind
            }
            _ => return Err(self.unexpected("a value")),
        };
        let term = self.suffixes(Expr { span: self.since(start), kind }, false)?;
        self.depth = depth;
        Ok(term)
    }

    /// Keys and arguments, which follow with no space but after the name of a rule.
    pub(super) fn suffixes(&mut self, mut term: Expr, mut takes_space: bool) -> Parsed<Expr> {
        while (std::mem::take(&mut takes_space) || !self.token().follows_space)
            && matches!(self.token().text, "." | "[" | "(")
        {
            if matches!(term.kind, ExprKind::Scalar(_)) {
                return Err(malformed(term.span, "only a collection has keys"));
            }
            let start = term.span;
            let kind = if self.take("(") {
                self.descend()?;
                match self.list(Vec::new(), ")", false)? {
                    none if none.is_empty() && term.name() == Some("set") => ExprKind::Set(none),
                    arguments => ExprKind::Call(Box::new(term), arguments),
                }
            } else {
                let key = self.key()?;
                match term.kind {
                    ExprKind::Ref(head, mut keys) => {
                        keys.push(key);
                        ExprKind::Ref(head, keys)
                    }
                    _ => ExprKind::Ref(Box::new(term), vec![key]),
                }
            };
            term = Expr { span: self.since(start), kind };
        }
        Ok(term)
    }

    fn key(&mut self) -> Parsed<Expr> {
        if self.advance().text == "[" {
            let key = self.expression()?;
            return self.expect("]").map(|()| key);
        }
        if self.token().class != Class::Word || self.token().follows_space {
            return Err(self.unexpected("a name right after the dot"));
        }
        Ok(Expr { span: self.here(), kind: ExprKind::Scalar(self.advance().text.into()) })
    }

    fn number(&mut self) -> Parsed<Value> {
        /// OPA refuses a power of two past 100,000.
        const LARGEST_POWER: i64 = 30_103;
        let start = self.here();
        let sign = if self.take("-") { "-" } else { "" };
        let point = if self.take(".") { "." } else { "" };
        if self.token().class != Class::Number {
            return Err(match sign {
                "-" => malformed(start, "only a number can have a minus sign; subtract it from 0"),
                _ => self.unexpected("a number"),
            });
        }
        let digits = self.advance().text;
        let is_padded = point.is_empty() && matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let number = Number::parse(&[sign, point, digits].concat())
            .filter(|number| !is_padded && number.decimal().point.abs() <= LARGEST_POWER);
        number.map(Value::from).ok_or_else(|| malformed(self.since(start), "this is no number"))
    }

    fn string(&mut self) -> Parsed<Value> {
        let (at, text) = (self.here(), self.advance().text);
        match text.strip_prefix('`') {
            Some(raw) => Ok(raw[..raw.len() - 1].into()),
            None => json::read(text)
                .ok()
                .ok_or_else(|| malformed(at, "this string has a tab or a broken escape")),
        }
    }

    /// As in OPA, each expression becomes the set of its values.
    fn template_string(&mut self) -> Parsed<ExprKind> {
        let (start, mut parts) = (self.here(), Vec::new());
        loop {
            let (span, token) = (self.here(), self.token());
            let (Class::Template(quote), true) =
                (token.class, token.text.starts_with('$') == parts.is_empty())
            else {
                return Err(self.unexpected("`}`"));
            };
            let inside = &token.text[1 + usize::from(parts.is_empty())..token.text.len() - 1];
            let inside = inside.replace("\\{", "{");
            let text = match quote {
                b'`' => Some(inside.into()),
                _ => json::read(&format!("\"{inside}\"")).ok(),
            };
            let text = text.ok_or_else(|| malformed(span, "this string has a broken escape"))?;
            parts.push(Expr { span, kind: ExprKind::Scalar(text) });
            if !self.advance().text.ends_with('{') {
                let all = Expr { span: self.since(start), kind: ExprKind::Array(parts) };
                return Ok(ExprKind::Operator(TEMPLATE_STRING, vec![all]));
            }
            let Literal { span, is_negated: false, form: LiteralForm::Test(term), with } =
                self.literal()?
            else {
                return Err(malformed(span, "a template string takes only values"));
            };
            let name = || Expr { span, kind: ExprKind::Name("$".into()) };
            let form = LiteralForm::Assign(name(), term);
            let body = vec![Literal { span, is_negated: false, form, with }];
            parts.push(Expr {
                span,
                kind: ExprKind::Comprehension(Collection::Set, vec![name()], body),
            });
        }
    }

    /// After its opening bracket.
    fn collection(&mut self, close: &str) -> Parsed<ExprKind> {
        let is_array = close == "]";
        if self.take(close) {
            return Ok(if is_array { ExprKind::Array } else { ExprKind::Object }(Vec::new()));
        }
        // A leading comma says that a bar is a union.
        let may_comprehend = !self.take(",");
        let (mut head, mut last) = (Vec::new(), self.term()?);
        if !self.is_at("|") {
            last = self.operators(last, 0)?;
            if !is_array && self.take(":") {
                head.push(std::mem::replace(&mut last, self.term()?));
            } else {
                return self.rest_of_collection(head, last, close);
            }
        }
        let bar = self.position;
        if may_comprehend && self.take("|") {
            let (depth, body) = (self.depth, self.body(close));
            if body.is_ok() || !self.is_at(",") {
                let collection = match (is_array, head.is_empty()) {
                    (true, _) => Collection::Array,
                    (_, true) => Collection::Set,
                    _ => Collection::Object,
                };
                head.push(last);
                return Ok(ExprKind::Comprehension(collection, head, body?));
            }
            (self.position, self.depth) = (bar, depth);
        }
        let last = self.operators(last, 0)?;
        self.rest_of_collection(head, last, close)
    }

    fn rest_of_collection(
        &mut self,
        mut parts: Vec<Expr>,
        last: Expr,
        close: &str,
    ) -> Parsed<ExprKind> {
        let is_object = !parts.is_empty();
        parts.push(last);
        let parts = self.list(parts, close, is_object)?;
        Ok(match close {
            "]" => ExprKind::Array(parts),
            _ if is_object => ExprKind::Object(parts),
            _ => ExprKind::Set(parts),
        })
    }

    fn list(&mut self, mut parts: Vec<Expr>, close: &str, has_keys: bool) -> Parsed<Vec<Expr>> {
        loop {
            if !parts.is_empty() && !self.is_at(close) && !self.take(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            if self.take(close) {
                return Ok(parts);
            }
            if has_keys {
                parts.push(self.operand(0)?);
                self.expect(":")?;
            }
            parts.push(self.operand(0)?);
        }
    }

    pub(super) fn name(&mut self) -> Parsed<(String, Span)> {
        if !self.is_at_name() {
            return Err(self.unexpected("a name"));
        }
        let at = self.here();
        Ok((self.advance().text.to_owned(), at))
    }
}
