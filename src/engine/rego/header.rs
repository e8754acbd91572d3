//! A module's names, package and imports, and what Gatekeeper allows in them.

use foldhash::HashMap;
use regorus::unstable::{self as ast, Expr, RuleHead};

use super::adapt::undisguised;
use super::parse::Module;
use super::tree::{DataPath, Span, TEMPLATE};
use crate::engine::fault::CodeFault;

pub fn name(span: &ast::Span) -> &str {
    undisguised(span.text())
}

/// A reference as its first term and the keys after it.
pub fn flatten(mut reference: &Expr) -> (&Expr, Vec<Key<'_>>) {
    let mut keys = Vec::new();
    loop {
        let (inner, key) = match reference {
            Expr::RefDot { refr, field, .. } => (refr, Key::Field(&field.0)),
            Expr::RefBrack { refr, index, .. } => (refr, Key::Index(index)),
            _ => break,
        };
        keys.push(key);
        reference = inner;
    }
    keys.reverse();
    (reference, keys)
}

pub enum Key<'e> {
    Field(&'e ast::Span),
    Index(&'e Expr),
}

impl<'e> Key<'e> {
    pub fn constant(&self) -> Option<&'e str> {
        match self {
            Self::Field(name) => Some(name.text()),
            Self::Index(Expr::String { value, .. } | Expr::RawString { value, .. }) => {
                value.as_string().ok().map(|text| &**text)
            }
            Self::Index(_) => None,
        }
    }
}

/// The name that a reference starts with, and its keys as far as they are constant.
pub fn constant_path(reference: &Expr) -> Vec<String> {
    let (head, keys) = flatten(reference);
    let keys = keys.iter().map_while(Key::constant);
    std::iter::once(name(head.span())).chain(keys).map(String::from).collect()
}

pub fn name_of(rule: &ast::Rule) -> &Expr {
    match rule {
        ast::Rule::Default { refr, .. } => refr,
        ast::Rule::Spec { head, .. } => match head {
            RuleHead::Compr { refr, .. }
            | RuleHead::Set { refr, .. }
            | RuleHead::Func { refr, .. } => refr,
        },
    }
}

pub fn package(module: &Module) -> DataPath {
    match module.index {
        0 => vec![TEMPLATE.to_owned()],
        _ => constant_path(&module.syntax.package.refr),
    }
}

/// What each bare name in `module` stands for: a rule of its package, or an import.
pub fn globals(
    module: &Module,
    all: &[Module],
    faults: &mut Vec<CodeFault<Span>>,
) -> HashMap<String, DataPath> {
    let own = package(module);
    if module.index > 0 && (own.len() < 2 || own[0] != "lib") {
        let at = module.span(module.syntax.package.refr.span());
        let help =
            format!("write `package lib.{0}`, and import it as `data.lib.{0}`", own.join("."));
        faults.push(CodeFault::refused(at, "a lib's package must lie below `lib`", help));
    }
    let mut globals = HashMap::default();
    for rule in
        all.iter().filter(|other| package(other) == own).flat_map(|other| &other.syntax.policy)
    {
        let name = name(flatten(name_of(rule)).0.span()).to_owned();
        globals.insert(name.clone(), [&own[..], &[name]].concat());
    }
    for import in &module.syntax.imports {
        let path = constant_path(&import.refr);
        let help = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["future", ..] => continue,
            ["rego", ..] => {
                "remove it; for Rego v1, put the code under `code` with `engine: Rego` and `source.version: v1`"
            }
            ["data", "lib", ..] => "",
            _ => {
                "only `data.lib` and `future.keywords` can be imported; write the reference out in full"
            }
        };
        if !help.is_empty() {
            let problem = format!("`{}` cannot be imported", path.join("."));
            faults.push(CodeFault::refused(module.span(import.refr.span()), problem, help));
        }
        let alias = import.r#as.as_ref().map(|alias| name(alias).to_owned());
        globals
            .extend(alias.or_else(|| path.last().cloned()).map(|name| (name, path[1..].to_vec())));
    }
    globals
}
