//! Parses the statements of a body.

use super::ast::{Expr, ExprKind, Literal, LiteralForm};
use super::cursor::{Cursor, Parsed, malformed};
use super::terms::{MEMBER, MEMBER_WITH_KEY};

impl Cursor<'_> {
    /// Up to and with `close`.
    pub(super) fn body(&mut self, close: &str) -> Parsed<Vec<Literal>> {
        if self.is_at(close) {
            return Err(malformed(self.here(), "a body cannot be empty"));
        }
        let (depth, mut literals) = (self.depth, Vec::new());
        self.descend()?;
        loop {
            literals.push(self.literal()?);
            if self.take(close) {
                self.depth = depth;
                return Ok(literals);
            }
            if !self.take(";") && (!self.token().starts_line || self.token().text.is_empty()) {
                return Err(self.unexpected(&format!("a new line, `;` or `{close}`")));
            }
        }
    }

    pub(super) fn literal(&mut self) -> Parsed<Literal> {
        self.opening = self.position;
        let (start, is_negated) = (self.here(), self.take("not"));
        let form = if !is_negated && self.take("some") {
            self.some()?
        } else if !is_negated && self.take("every") {
            let (names, domain) = self.membership()?;
            if let Some(pattern) = names.iter().find(|name| name.name().is_none()) {
                return Err(malformed(pattern.span, "`every` takes variables, not patterns"));
            }
            self.expect("{")?;
            LiteralForm::Every(names, domain, self.body("}")?)
        } else {
            match self.expression()? {
                left if self.take(":=") => LiteralForm::Assign(left, self.expression()?),
                left if self.take("=") => LiteralForm::Unify(left, self.expression()?),
                term => LiteralForm::Test(term),
            }
        };
        let mut with = Vec::new();
        while self.take("with") {
            let target = self.term()?;
            self.expect("as")?;
            with.push((target, self.expression()?));
        }
        Ok(Literal { span: self.since(start), is_negated, form, with })
    }

    fn some(&mut self) -> Parsed<LiteralForm> {
        if let Some((patterns, collection)) = self.attempt(Self::membership)? {
            return Ok(LiteralForm::SomeIn(patterns, collection));
        }
        let mut names = Vec::new();
        while names.is_empty() || self.take(",") {
            let (name, span) = self.name()?;
            names.push(Expr { span, kind: ExprKind::Name(name) });
        }
        Ok(LiteralForm::Some(names))
    }

    fn membership(&mut self) -> Parsed<(Vec<Expr>, Expr)> {
        let Expr { span, kind } = self.expression()?;
        if let ExprKind::Operator(MEMBER | MEMBER_WITH_KEY, mut operands) = kind
            && let Some(collection) = operands.pop()
        {
            return Ok((operands, collection));
        }
        Err(malformed(span, "expected `value in collection`"))
    }
}
