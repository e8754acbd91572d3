//! Turns what the compiler found into faults, each with the way to mend it.

use super::expression::Expression;
use super::issue::{Cause, Failure, Issue};
use super::library;
use super::template::VARIABLES_TYPE;
use super::types::Type;
use crate::engine::fault::CodeFault;
use crate::finding::listing;
use crate::near_miss::NearMisses;

const MOST_FAULTS: usize = 20;

/// `variables` are those of its template, and none for a schema's rule.
pub fn faults(expression: &Expression<'_>, variables: &[&str]) -> Vec<CodeFault> {
    let whole = || expression.spot(0, expression.text.trim_end().len());
    let mut faults = match &expression.compiled {
        _ if expression.is_blank() => Vec::new(),
        Ok(checked) => {
            let too_new = checked.uses.new_functions.first().map(|&(name, at)| {
                let name = if name.starts_with('@') { "sortBy" } else { name };
                let problem = format!("the API server takes `{name}` only from Kubernetes 1.35");
                CodeFault::ineffective(
                    expression.spot_of_call(at),
                    problem,
                    "do without it, unless your cluster is that new",
                )
            });
            too_new.into_iter().collect()
        }
        Err(Failure::Invalid(issues)) => issues
            .iter()
            .take(MOST_FAULTS)
            .map(|issue| fault(issue, expression, variables))
            .collect(),
        Err(Failure::Unplannable(issue)) => vec![fault(issue, expression, variables)],
        Err(Failure::WrongResult { wanted, found }) => {
            let help = match (wanted, found) {
                (Type::Bool, Type::Dyn) => {
                    "a field's type is not known beforehand, so compare it, as in `x == true`"
                }
                (Type::String, _) => "wrap it in `string()`",
                _ => "make it a test that is true or false",
            };
            vec![CodeFault::refused(
                whole(),
                format!("this must give a {wanted}, and its type is {found}"),
                help,
            )]
        }
        Err(Failure::Unjudged(why)) => vec![CodeFault::unjudged(expression.spot(0, 0), why)],
    };
    let mut seen = foldhash::HashSet::default();
    faults.retain(|fault| seen.insert(fault.problem.clone()));
    faults
}

fn fault(issue: &Issue, expression: &Expression<'_>, variables: &[&str]) -> CodeFault {
    let (here, message) = (expression.spot(issue.at, 0), &issue.message);
    match &issue.cause {
        Cause::Syntax => {
            let message = message
                .trim_start_matches("Syntax error: ")
                .split(" expecting {")
                .next()
                .unwrap_or_default();
            CodeFault::refused(here, format!("syntax error: {message}"), "correct the expression")
        }
        Cause::Undeclared(name) => {
            let help = match name.as_str() {
                "parameters" if !variables.is_empty() => {
                    "the constraint's parameters are `variables.params`".to_owned()
                }
                _ if variables.contains(&name.as_str()) => format!("write `variables.{name}`"),
                _ => format!(
                    "the names here are {}",
                    listing(expression.names.iter().copied(), "and")
                ),
            };
            CodeFault::refused(
                expression.spot(issue.at, name.len()),
                format!("`{name}` is not declared"),
                help,
            )
        }
        Cause::UnknownFunction(name) => unknown_function(name, expression, issue.at),
        Cause::UnknownField { owner, field, at, known } => {
            let (at, fields) =
                (expression.spot(*at, field.len()), || known.iter().map(String::as_str));
            let meant = NearMisses::new(fields()).closest(field, |_| true);
            if owner == VARIABLES_TYPE {
                let declare = || "declare it under `variables`, above its first use".to_owned();
                let help = meant
                    .map_or_else(declare, |meant| format!("did you mean `variables.{meant}`?"));
                return CodeFault::refused(
                    at,
                    format!("`variables.{field}` is not declared"),
                    help,
                );
            }
            let help = match meant {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if known.is_empty() => {
                    "CEL sees only the properties that have a type".to_owned()
                }
                None => format!("its fields are {}", listing(fields(), "and")),
            };
            CodeFault::refused(at, format!("{owner} has no field `{field}`"), help)
        }
        Cause::Types => {
            let help = "CEL converts nothing by itself: give it the types that it takes, as with `string()` or `int()`";
            CodeFault::refused(here, format!("type error: {message}"), help)
        }
        Cause::MixedLiteral => {
            let help = "give all of them one type, as with `string()` or `dyn()`. A field of an object counts as dyn";
            CodeFault::refused(here, format!("a list or a map mixes types: {message}"), help)
        }
        Cause::Constant => CodeFault::refused(here, message, "correct the constant"),
        Cause::Pattern(why) => CodeFault::refused(
            here,
            format!("this is not a regular expression of Go: {why}"),
            "write it in RE2 syntax",
        ),
    }
}

fn unknown_function(name: &str, expression: &Expression<'_>, open: usize) -> CodeFault {
    const MACROS: [&str; 6] = ["all", "exists", "exists_one", "filter", "has", "map"];
    let at = expression.spot_of_call(open);
    let known = library::names().filter_map(|known| known.rsplit('.').next()).chain(MACROS);
    let known: Vec<_> = known.filter(|known| known.starts_with(char::is_alphabetic)).collect();
    if known.contains(&name) {
        let problem = format!("`{name}` is not called like this");
        return CodeFault::refused(at, problem, "check its arguments, and what stands before it");
    }
    let problem = format!("CEL has no function `{name}` in Kubernetes 1.34");
    match NearMisses::new(known).closest(name, |_| true) {
        Some(meant) => CodeFault::refused(at, problem, format!("did you mean `{meant}`?")),
        None => CodeFault::ineffective(
            at,
            problem,
            "correct it, unless your cluster is newer and has it",
        ),
    }
}
