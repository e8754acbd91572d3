//! A module's names, package and imports, and what Gatekeeper allows in them.

use foldhash::{HashMap, HashSet};

use super::syntax::ast::{LiteralForm, Module};
use super::tree::{DataPath, Span, TEMPLATE};
use crate::engine::fault::CodeFault;

pub fn package(module: &Module) -> DataPath {
    match module.index {
        0 => vec![TEMPLATE.to_owned()],
        _ => module.package.constant_path(),
    }
}

/// What v0 lets pass and v1 does not.
pub fn check_v1(module: &Module, faults: &mut Vec<CodeFault<Span>>) {
    let mut names = HashSet::default();
    for import in &module.imports {
        let name = import.alias.clone().or_else(|| import.path.constant_path().pop());
        if let Some(name) = name.filter(|name| !names.insert(name.clone())) {
            let problem = format!("`{name}` is imported twice");
            faults.push(CodeFault::refused(
                import.path.span,
                problem,
                "remove one, or give it an alias",
            ));
        }
    }
    for rule in &module.rules {
        let literals = rule.bodies.iter().flat_map(|body| &body.literals);
        let targets = literals.filter_map(|literal| match &literal.form {
            LiteralForm::Assign(target, _) => Some(target),
            _ => None,
        });
        let variables = targets.chain(&rule.arguments).map(|it| (it.name(), it.span));
        for (_, at) in
            variables.chain([(Some(&*rule.name), rule.name_at)]).filter(|it| it.0 == Some("input"))
        {
            faults.push(CodeFault::refused(
                at,
                "in Rego v1, nothing can hide `input`",
                "rename it",
            ));
        }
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
        let at = module.package.span;
        let help =
            format!("write `package lib.{0}`, and import it as `data.lib.{0}`", own.join("."));
        faults.push(CodeFault::refused(at, "a lib's package must lie below `lib`", help));
    }
    let mut globals = HashMap::default();
    for rule in all.iter().filter(|other| package(other) == own).flat_map(|other| &other.rules) {
        let name = rule.name.clone();
        globals.insert(name.clone(), [&own[..], &[name]].concat());
    }
    for import in &module.imports {
        let path = import.path.constant_path();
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
            faults.push(CodeFault::refused(import.path.span, problem, help));
        }
        let alias = import.alias.clone();
        globals
            .extend(alias.or_else(|| path.last().cloned()).map(|name| (name, path[1..].to_vec())));
    }
    globals
}
