//! In OPA the pattern `{"a": x}` takes only an object with that one key. `regorus` also takes one
//! with more, so this has the keys counted after each statement that matches such a pattern.

use std::ops::Range;

use regorus::unstable::{self as ast, AssignOp, Expr, Literal};

use super::syntax::{braces, edited, extent, parts, queries};
use crate::engine::rego::parse::Module;

/// How a pattern meets its value.
enum Meeting<'m> {
    /// The value is in this variable.
    Named(&'m str),
    /// A new variable has to take the value, and then meet the pattern by this operator.
    Unnamed(&'static str),
}

/// `None` if the module has no such pattern.
pub fn counted(module: &Module) -> Option<String> {
    let (text, mut edits) = (module.adapted_text(), Vec::<(Range<usize>, String)>::new());
    for query in queries(&module.syntax) {
        for statement in &query.stmts {
            let mut after = String::new();
            for (pattern, meeting) in patterns(statement) {
                let range = extent(pattern.span(), text);
                let name = match meeting {
                    Meeting::Named(name) => name.to_owned(),
                    Meeting::Unnamed(operator) => {
                        let name = format!("__matched_{}", range.start);
                        after += &format!("; {} {operator} {name}", &text[range.clone()]);
                        edits.push((range, name.clone()));
                        name
                    }
                };
                add_counts(pattern, &name, text, &mut after);
            }
            if !after.is_empty() {
                let (whole, (open, close)) =
                    (extent(&statement.span, text), braces(query, statement));
                edits.push((whole.start..whole.start, open.to_owned()));
                edits.push((whole.end..whole.end, after + close));
            }
        }
    }
    (!edits.is_empty()).then(|| edited(text, edits))
}

fn patterns(statement: &ast::LiteralStmt) -> Vec<(&Expr, Meeting<'_>)> {
    let mut found = Vec::new();
    match &statement.literal {
        Literal::SomeIn { key, value, .. } => {
            found.extend(key.iter().chain([value]).map(|each| (&**each, Meeting::Unnamed(":="))));
        }
        Literal::Expr { expr, .. } => collect(expr, &mut found),
        _ => {}
    }
    found.retain(|(each, _)| is_pattern(each) && has_open_object(each));
    found
}

fn collect<'m>(expression: &'m Expr, found: &mut Vec<(&'m Expr, Meeting<'m>)>) {
    match expression {
        Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } => {
            found.push((lhs, Meeting::Unnamed(":=")));
        }
        Expr::AssignExpr { lhs, rhs, .. } => {
            for (pattern, value) in [(lhs, rhs), (rhs, lhs)] {
                match &**value {
                    Expr::Var { span, .. } if span.text() == "_" => {}
                    Expr::Var { span, .. } => found.push((pattern, Meeting::Named(span.text()))),
                    Expr::Array { .. } | Expr::Object { .. } => {}
                    _ => found.push((pattern, Meeting::Unnamed("="))),
                }
            }
        }
        Expr::RefBrack { index, .. } => found.push((index, Meeting::Unnamed("="))),
        _ => {}
    }
    parts(expression).into_iter().for_each(|part| collect(part, found));
}

/// Whether it is made of variables and constants alone, and so can be moved.
fn is_pattern(expression: &Expr) -> bool {
    match expression {
        Expr::Array { .. } | Expr::Object { .. } | Expr::RefDot { .. } => {
            parts(expression).into_iter().all(is_pattern)
        }
        Expr::Var { .. } | Expr::String { .. } | Expr::RawString { .. } => true,
        Expr::Number { .. } | Expr::Bool { .. } | Expr::Null { .. } => true,
        _ => false,
    }
}

fn has_open_object(pattern: &Expr) -> bool {
    fn has_variable(part: &Expr) -> bool {
        matches!(part, Expr::Var { .. }) || parts(part).into_iter().any(has_variable)
    }
    match pattern {
        Expr::Object { .. } => has_variable(pattern),
        Expr::Array { items, .. } => items.iter().any(|item| has_open_object(item)),
        _ => false,
    }
}

fn add_counts(pattern: &Expr, value: &str, text: &str, after: &mut String) {
    match pattern {
        Expr::Object { fields, .. } => {
            *after += &format!("; count({value}) == {}", fields.len());
            for (_, key, inner) in fields {
                add_counts(
                    inner,
                    &format!("{value}[{}]", &text[extent(key.span(), text)]),
                    text,
                    after,
                );
            }
        }
        Expr::Array { items, .. } => {
            for (index, item) in items.iter().enumerate() {
                add_counts(item, &format!("{value}[{index}]"), text, after);
            }
        }
        _ => {}
    }
}
