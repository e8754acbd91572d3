//! Parses a module: its package, imports and rules.

use super::ast::{Body, Expr, ExprKind, Import, Literal, LiteralForm, Module, Rule};
use super::cursor::{Cursor, Parsed, V1_KEYWORDS, malformed};
use super::lexer::Class;
use crate::engine::rego::builtins;
use crate::engine::rego::tree::Span;
use crate::gatekeeper::code::RegoVersion;

impl Cursor<'_> {
    pub fn module(&mut self) -> Parsed<Module> {
        self.expect("package")?;
        let (package, mut imports, mut rules) = (self.path()?, Vec::new(), Vec::new());
        while self.token().class != Class::End {
            self.depth = 0;
            if self.take("import") {
                imports.push(self.import()?);
            } else {
                rules.push(self.rule()?);
            }
        }
        let template_string = self.first_template_string();
        Ok(Module { index: self.module, package, imports, rules, template_string })
    }

    fn path(&mut self) -> Parsed<Expr> {
        if self.token().class != Class::Word {
            return Err(self.unexpected("a name"));
        }
        let first = Expr { span: self.here(), kind: ExprKind::Name(self.advance().text.into()) };
        let path = self.suffixes(first, false)?;
        if path.is_path() { Ok(path) } else { Err(malformed(path.span, "expected a path")) }
    }

    fn import(&mut self) -> Parsed<Import> {
        let path = self.path()?;
        let alias = if self.take("as") { Some(self.name()?.0) } else { None };
        let words = path.constant_path();
        let refused = |problem| Err(malformed(path.span, problem));
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["future", ..] if alias.is_some() => return refused("a keyword cannot have an alias"),
            ["future", "keywords"] | ["rego", "v1"] => self.imported.extend(V1_KEYWORDS),
            ["future", "keywords", "every"] => self.imported.extend(["every", "in"]),
            ["future", "keywords", word] if let Some(known) = find_keyword(word) => {
                self.imported.push(known);
            }
            ["future", ..] => return refused("there is no such future keyword"),
            [.., last] if alias.is_none() && self.is_reserved(last) => {
                return refused("an import that ends in a keyword needs an alias");
            }
            _ => {}
        }
        Ok(Import { path, alias })
    }

    /// Whether it is a keyword whatever is imported.
    fn is_reserved(&self, word: &str) -> bool {
        self.is_keyword(word) && (self.version == RegoVersion::V1 || find_keyword(word).is_none())
    }

    fn rule(&mut self) -> Parsed<Rule> {
        let (start, is_default) = (self.here(), self.take("default"));
        let (mut rule, is_called) = self.head(is_default)?;
        let first = |literals| Body { at: start, is_else: false, value: None, literals };
        if is_default {
            check_default(&rule)?;
            return Ok(Rule { bodies: vec![first(Vec::new())], ..rule });
        }
        let (says_contains, says_if) = (rule.member.is_some(), self.is_at("if"));
        let has_value = says_contains || rule.value.is_some();
        // With no `if`, `name[key]` is a set.
        if !says_if && !has_value && rule.arguments.is_empty() && rule.keys.len() == 1 {
            rule.member = rule.keys.pop();
        }
        let literals = self.rule_body(true)?;
        let is_v1 = self.version == RegoVersion::V1;
        if is_v1 && rule.member.is_some() && !says_contains {
            return Err(malformed(rule.name_at, "a set needs `contains`"));
        }
        let Some(literals) = literals else {
            let is_bare =
                rule.keys.is_empty() && rule.member.is_none() && rule.arguments.is_empty();
            let is_builtin = is_called && builtins::all().contains_key(&*rule.name);
            if !has_value && (is_v1 || is_bare || is_builtin) {
                let problem = format!("`{}` has neither a value nor a body", rule.name);
                return Err(malformed(rule.name_at, problem));
            }
            return Ok(Rule { bodies: vec![first(Vec::new())], ..rule });
        };
        rule.bodies.push(first(literals));
        while self.is_at("else") {
            if rule.member.is_some() || !rule.keys.iter().all(Expr::is_literal) {
                return Err(malformed(self.here(), "only a single value can have an `else`"));
            }
            rule.bodies.push(self.otherwise()?);
        }
        while self.is_at("{") && rule.bodies.iter().all(|body| !body.is_else) {
            let at = self.here();
            self.advance();
            rule.bodies.push(Body { at, ..first(self.body("}")?) });
        }
        Ok(rule)
    }

    /// Also says whether it has parentheses.
    fn head(&mut self, is_default: bool) -> Parsed<(Rule, bool)> {
        self.opening = self.position;
        let (name, name_at) = self.name()?;
        let head = Expr { span: name_at, kind: ExprKind::Name(name.clone()) };
        let (reference, arguments) = match self.suffixes(head, true)? {
            Expr { kind: ExprKind::Call(function, arguments), .. } => (*function, Some(arguments)),
            reference => (reference, None),
        };
        let keys = match reference.kind {
            ExprKind::Name(_) => Vec::new(),
            ExprKind::Ref(first, keys) if first.name().is_some() => keys,
            _ => return Err(malformed(reference.span, "this is no name for a rule")),
        };
        let (mut member, mut value, is_called) = (None, None, arguments.is_some());
        if !is_called && self.take("contains") {
            member = Some(self.expression()?);
        } else if self.take("=") || self.take(":=") {
            value = Some(self.expression()?);
        }
        let (arguments, bodies) = (arguments.unwrap_or_default(), Vec::new());
        Ok((Rule { is_default, name, name_at, keys, arguments, member, value, bodies }, is_called))
    }

    /// Right after the head, braces may also be a term that stands alone after `if`.
    fn rule_body(&mut self, follows_head: bool) -> Parsed<Option<Vec<Literal>>> {
        if !self.take("if") {
            return match self.is_at("{") {
                true if self.version == RegoVersion::V1 => Err(self.unexpected("`if`")),
                true => self.expect("{").and_then(|()| self.body("}")).map(Some),
                false => Ok(None),
            };
        }
        if !self.is_at("{") {
            return Ok(Some(vec![self.literal()?]));
        }
        let lone = |cursor: &mut Self| match cursor.literal()? {
            Literal { form: LiteralForm::Test(Expr { kind: ExprKind::Set(_), span }), .. } => {
                Err(malformed(span, "this is a body"))
            }
            literal => Ok(literal),
        };
        if follows_head && let Some(literal) = self.attempt(lone)? {
            return Ok(Some(vec![literal]));
        }
        self.advance();
        self.body("}").map(Some)
    }

    fn otherwise(&mut self) -> Parsed<Body> {
        let at: Span = self.here();
        self.advance();
        let value = if self.take("=") || self.take(":=") { Some(self.expression()?) } else { None };
        match self.rule_body(false)? {
            None if value.is_none() => Err(self.unexpected("a value or a body")),
            literals => {
                Ok(Body { at, is_else: true, value, literals: literals.unwrap_or_default() })
            }
        }
    }
}

fn find_keyword(word: &str) -> Option<&'static str> {
    V1_KEYWORDS.into_iter().find(|keyword| *keyword == word)
}

fn check_default(rule: &Rule) -> Parsed<()> {
    if let Some(value) = rule.value.as_ref().filter(|value| !value.is_literal()) {
        return Err(malformed(value.span, "a default cannot hold a variable, reference or call"));
    }
    match rule.arguments.iter().find(|argument| argument.name().is_none()) {
        Some(pattern) => Err(malformed(pattern.span, "a default's argument must be a variable")),
        None => Ok(()),
    }
}
