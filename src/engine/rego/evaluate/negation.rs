//! OPA works out the operands of a negated expression before it, so `not f(x.missing)` fails.
//! `regorus` would succeed. This writes those operands out as statements of their own.

use std::ops::Range;

use regorus::unstable::{self as ast, BoolOp, Expr, Literal};

use crate::engine::rego::parse::Module;

const HOISTED: &str = "__operand_";

/// The module with one more negation rewritten. `None` once all are.
pub fn hoist(module: &Module) -> Option<String> {
    let text = module.adapted_text();
    let (query, statement, operands) =
        module.syntax.policy.iter().find_map(|rule| in_rule(rule))?;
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
    let has_braces = query.span.start != statement.span.start;
    let (open, close) = if has_braces { ("", "") } else { ("{ ", " }") };
    Some(
        [
            &text[..whole.start],
            open,
            &before,
            &negation,
            &text[done..whole.end],
            close,
            &text[whole.end..],
        ]
        .concat(),
    )
}

/// A span that starts or ends in a string leaves out the quote.
fn extent(span: &ast::Span, text: &str) -> Range<usize> {
    let (start, end) = (span.start as usize, span.end as usize);
    start - usize::from(text[..start].ends_with(['"', '`']))
        ..end + usize::from(text[end..].starts_with(['"', '`']))
}

type Found<'m> = (&'m ast::Query, &'m ast::LiteralStmt, Vec<&'m Expr>);

fn in_rule(rule: &ast::Rule) -> Option<Found<'_>> {
    let ast::Rule::Spec { head, bodies, .. } = rule else { return None };
    let in_head = match head {
        ast::RuleHead::Compr { assign, .. } | ast::RuleHead::Func { assign, .. } => {
            assign.as_ref().map(|is| &is.value)
        }
        ast::RuleHead::Set { key, .. } => key.as_ref(),
    };
    let mut values = in_head
        .into_iter()
        .chain(bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value)));
    values
        .find_map(|value| in_expression(value))
        .or_else(|| bodies.iter().find_map(|body| in_query(&body.query)))
}

fn in_query(query: &ast::Query) -> Option<Found<'_>> {
    query.stmts.iter().find_map(|statement| match &statement.literal {
        Literal::NotExpr { expr, .. } => {
            let mut operands = Vec::new();
            collect(expr, true, &mut operands);
            in_expression(expr).or((!operands.is_empty()).then_some((query, statement, operands)))
        }
        Literal::Expr { expr, .. } | Literal::SomeIn { collection: expr, .. } => {
            in_expression(expr)
        }
        Literal::Every { domain, query, .. } => in_expression(domain).or_else(|| in_query(query)),
        Literal::SomeVars { .. } => None,
    })
}

fn in_expression(expression: &Expr) -> Option<Found<'_>> {
    match expression {
        Expr::ArrayCompr { query, term, .. }
        | Expr::SetCompr { query, term, .. }
        | Expr::ObjectCompr { query, value: term, .. } => {
            in_query(query).or_else(|| in_expression(term))
        }
        _ => parts(expression).into_iter().find_map(in_expression),
    }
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

/// In the order of the text.
fn parts(expression: &Expr) -> Vec<&Expr> {
    let parts: Vec<&ast::Ref<Expr>> = match expression {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().collect()
        }
        Expr::Object { fields, .. } => {
            fields.iter().flat_map(|(_, key, value)| [key, value]).collect()
        }
        Expr::RefDot { refr: only, .. } | Expr::UnaryExpr { expr: only, .. } => vec![only],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            key.iter().chain([value, collection]).collect()
        }
        _ => Vec::new(),
    };
    parts.into_iter().map(|part| &**part).collect()
}
