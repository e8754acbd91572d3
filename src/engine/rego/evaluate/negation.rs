//! OPA works out the operands of a negated expression before it, so `not f(x.missing)` fails.
//! `regorus` would succeed. This writes those operands out as statements of their own.

use std::ops::Range;

use regorus::unstable::{self as ast, BoolOp, Expr, Literal};

use super::syntax::{braces, edited, extent, parts, queries};
use crate::engine::rego::parse::Module;

const HOISTED: &str = "__operand_";

/// The module with its negations rewritten, but for those around another. `None` once all are.
pub fn hoist(module: &Module) -> Option<String> {
    let (text, mut edits) = (module.adapted_text(), Vec::<(Range<usize>, String)>::new());
    for query in queries(&module.syntax) {
        for statement in &query.stmts {
            let whole = extent(&statement.span, text);
            if edits.iter().all(|(inner, _)| !whole.contains(&inner.start)) {
                edits.extend(rewritten(text, query, statement).map(|new| (whole, new)));
            }
        }
    }
    (!edits.is_empty()).then(|| edited(text, edits))
}

fn rewritten(text: &str, query: &ast::Query, statement: &ast::LiteralStmt) -> Option<String> {
    let (Literal::NotExpr { expr, .. }, mut operands) = (&statement.literal, Vec::new()) else {
        return None;
    };
    collect(expr, true, &mut operands);
    operands.first()?;
    let whole = extent(&statement.span, text);
    let with =
        statement.with_mods.first().map_or("", |first| &text[first.span.start as usize..whole.end]);
    let (mut before, mut negation, mut done) = (String::new(), String::new(), whole.start);
    for operand in operands {
        // The text only grows, so no two names are the same.
        let range = extent(operand.span(), text);
        let name = format!("{HOISTED}{}_{}", text.len(), range.start);
        before += &format!("{name} := {} {with}; ", &text[range.clone()]);
        negation.extend([&text[done..range.start], &name]);
        done = range.end;
    }
    let (open, close) = braces(query, statement);
    Some([open, &before, &negation, &text[done..whole.end], close].concat())
}

/// What OPA takes out of `expression`. It leaves a reference that is the whole statement, or one
/// side of an equation.
fn collect<'m>(expression: &'m Expr, is_statement: bool, operands: &mut Vec<&'m Expr>) {
    let is_reference = |part: &Expr| {
        matches!(part, Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Var { .. })
    };
    let is_equation = is_statement
        && matches!(expression, Expr::AssignExpr { .. } | Expr::BoolExpr { op: BoolOp::Eq, .. });
    for (index, part) in parts(expression).into_iter().enumerate() {
        let stays = is_reference(part) && (is_equation || (is_reference(expression) && index == 0));
        match part {
            Expr::Var { span, .. } if span.text() == "_" || span.text().starts_with(HOISTED) => {}
            Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } => {
                collect(part, false, operands)
            }
            _ if stays => collect(part, false, operands),
            _ if is_reference(part)
                || matches!(part, Expr::Call { .. })
                || !parts(part).is_empty() =>
            {
                operands.push(part)
            }
            _ => {}
        }
    }
}
