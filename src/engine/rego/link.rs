//! How rules fit together: that each call has its function, and that none depends on itself.

use std::cell::LazyCell;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::builtins;
use super::tree::{Callee, DataPath, Kind, ResolvedRego, Rule, RuleKind, Span, TEMPLATE, Term};
use crate::engine::fault::CodeFault;
use crate::finding::{counted, listing};
use crate::gatekeeper::code::RegoVersion;
use crate::near_miss::NearMisses;

pub fn check(program: &ResolvedRego, version: RegoVersion, faults: &mut Vec<CodeFault<Span>>) {
    let names = LazyCell::new(|| {
        let own = program.rules.keys().filter_map(|path| path.last()).map(String::as_str);
        NearMisses::new(own.chain(builtins::all().keys().copied()))
    });
    let suggest = |name: &str, otherwise: &str| match names.closest(name, |known| known != name) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => otherwise.to_owned(),
    };
    if program.violations().is_empty() {
        let own = program.rules.iter().filter(|(path, _)| path[0] == TEMPLATE);
        let is_likely = |name: &str| name.to_lowercase().starts_with("viol") || name == "deny";
        let likely =
            own.filter(|(path, _)| is_likely(&path[1])).flat_map(|(_, rules)| rules).next();
        let at = likely.map_or(Span { module: 0, start: 0, end: 0 }, |rule| rule.name);
        let help = "Gatekeeper calls only `violation`, a set of objects that each have a `msg`";
        faults.push(CodeFault::refused(at, "it has no rule named `violation`", help));
    }
    for (path, rules) in &program.rules {
        faults.extend(conflict(path, rules).or_else(|| overlap(program, path, rules)));
        for rule in rules {
            rule.each_term(&mut |term, is_statement| {
                faults.extend(match &term.kind {
                    Kind::Call(callee, arguments) => {
                        call(program, version, callee, arguments.len(), is_statement, &suggest)
                            .map(|(problem, help)| CodeFault::refused(term.span, problem, help))
                    }
                    _ => {
                        uncalled(program, term).or_else(|| absent_lib_rule(program, term, &suggest))
                    }
                });
            });
        }
    }
    recursion(program, faults);
}

type Suggest<'s> = &'s dyn Fn(&str, &str) -> String;

/// A path as its author would write it.
fn spelt(path: &[String]) -> String {
    match path {
        [package, rest @ ..] if package == TEMPLATE => rest.join("."),
        _ => format!("data.{}", path.join(".")),
    }
}

fn conflict(path: &DataPath, rules: &[Rule]) -> Option<CodeFault<Span>> {
    let (first, name) = (rules.first()?, spelt(path));
    if let Some(second) = rules.iter().filter(|rule| rule.is_default).nth(1) {
        return Some(CodeFault::refused(
            second.name,
            format!("`{name}` has two defaults"),
            "remove one",
        ));
    }
    let other = rules.iter().find(|rule| rule.kind != first.kind)?;
    let described = |kind| match kind {
        RuleKind::Value => "a single value".to_owned(),
        RuleKind::Set => "a set".to_owned(),
        RuleKind::Object => "an object".to_owned(),
        RuleKind::Function(arity) => format!("a function of {}", counted(arity, "argument")),
    };
    let problem =
        format!("`{name}` is {} here and {} above", described(other.kind), described(first.kind));
    Some(CodeFault::refused(other.name, problem, "write its rules in one form, or rename one"))
}

/// Only an object with computed keys can have further rules below it.
fn overlap(program: &ResolvedRego, path: &DataPath, rules: &[Rule]) -> Option<CodeFault<Span>> {
    rules.first().filter(|rule| rule.kind != RuleKind::Object)?;
    let (inner, below) = program.reached(path).find(|(found, _)| found.len() > path.len())?;
    let problem = format!("`{}` lies inside the rule `{}`", spelt(inner), spelt(path));
    Some(CodeFault::refused(below.first()?.name, problem, "rename one"))
}

fn call(
    program: &ResolvedRego,
    version: RegoVersion,
    callee: &Callee,
    given: usize,
    is_statement: bool,
    suggest: Suggest<'_>,
) -> Option<(String, String)> {
    let name = match callee {
        Callee::Builtin(builtin) if builtin.is_deprecated() && version == RegoVersion::V1 => {
            let help = "use its successor, such as `regex.match`, `in` or `every`";
            return Some((format!("Rego v1 has no function `{}`", builtin.name), help.into()));
        }
        Callee::Builtin(builtin) => builtin.name.to_owned(),
        Callee::Rule(path) => spelt(path),
        Callee::Unknown(name) => name.clone(),
    };
    let Some(arity) = program.arity(callee) else {
        let last = match callee {
            Callee::Rule(path) => path.last()?,
            _ => &name,
        };
        let help = suggest(last, "define it, or add its lib under `libs` and import that");
        return Some((format!("there is no function `{name}`"), help));
    };
    // A call that is a whole statement may take its result as one more argument.
    (given != arity && !(is_statement && given == arity + 1)).then(|| {
        let problem =
            format!("`{name}` takes {}, and is given {given}", counted(arity, "argument"));
        (problem, "correct the call".into())
    })
}

fn uncalled(program: &ResolvedRego, term: &Term) -> Option<CodeFault<Span>> {
    let path = term.data_path().filter(|path| program.is_function(path))?;
    let problem = format!("`{}` is a function, and is not called", spelt(&path));
    Some(CodeFault::refused(term.span, problem, "give it its arguments"))
}

/// To OPA this is only data that happens to be missing.
fn absent_lib_rule(
    program: &ResolvedRego,
    term: &Term,
    suggest: Suggest<'_>,
) -> Option<CodeFault<Span>> {
    let path = term.data_path().filter(|path| path.first().is_some_and(|root| root == "lib"))?;
    let is_package = program.packages.iter().any(|package| package.starts_with(&path));
    if is_package || program.reached(&path).next().is_some() {
        return None;
    }
    let problem = format!("no lib defines `{}`, so it is always undefined", spelt(&path));
    Some(CodeFault::ineffective(
        term.span,
        problem,
        suggest(path.last()?, "add its lib under `libs`"),
    ))
}

fn recursion(program: &ResolvedRego, faults: &mut Vec<CodeFault<Span>>) {
    let paths: Vec<_> = program.rules.keys().collect();
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = paths.iter().map(|_| graph.add_node(())).collect();
    for (from, rules) in program.rules.values().enumerate() {
        let mut depend = |term: &Term, _| {
            let read = match &term.kind {
                Kind::Call(Callee::Rule(path), _) => program.reached(path).map(|it| it.0).collect(),
                // All of `data` is refused for another reason.
                _ if term.data_path().is_none_or(|path| path.is_empty()) => Vec::new(),
                _ => program.read_by(term),
            };
            for to in read.iter().filter_map(|path| paths.binary_search(path).ok()) {
                graph.add_edge(nodes[from], nodes[to], ());
            }
        };
        rules.iter().for_each(|rule| rule.each_term(&mut depend));
    }
    for mut cycle in kosaraju_scc(&graph) {
        cycle.sort_unstable();
        let verb = match cycle[..] {
            [only] if graph.contains_edge(only, only) => "depends on itself",
            [_] => continue,
            _ => "depend on each other",
        };
        let names =
            listing(cycle.iter().map(|node| format!("`{}`", spelt(paths[node.index()]))), "and");
        let help = "Rego has no recursion; use `walk` or `graph.reachable` for nested data";
        let first = program.rules[paths[cycle[0].index()]].first();
        faults.extend(
            first.map(|rule| CodeFault::refused(rule.name, format!("{names} {verb}"), help)),
        );
    }
}
