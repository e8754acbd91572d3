//! Walks the syntax tree of `regorus`, and respells parts of its text.

use std::ops::Range;

use regorus::unstable::{self as ast, Expr, Literal};

/// Every body of a rule, a comprehension or an `every`, each after those inside it.
pub fn queries(module: &ast::Module) -> Vec<&ast::Query> {
    let mut found = Vec::new();
    for rule in &module.policy {
        let ast::Rule::Spec { head, bodies, .. } = &**rule else { continue };
        let in_head = match head {
            ast::RuleHead::Compr { assign, .. } | ast::RuleHead::Func { assign, .. } => {
                assign.as_ref().map(|is| &is.value)
            }
            ast::RuleHead::Set { key, .. } => key.as_ref(),
        };
        let values = bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value));
        in_head.into_iter().chain(values).for_each(|value| in_expression(value, &mut found));
        bodies.iter().for_each(|body| in_query(&body.query, &mut found));
    }
    found
}

fn in_query<'m>(query: &'m ast::Query, found: &mut Vec<&'m ast::Query>) {
    for statement in &query.stmts {
        evaluated(statement).into_iter().for_each(|each| in_expression(each, found));
        if let Literal::Every { query, .. } = &statement.literal {
            in_query(query, found);
        }
    }
    found.push(query);
}

fn in_expression<'m>(expression: &'m Expr, found: &mut Vec<&'m ast::Query>) {
    match expression {
        Expr::ArrayCompr { query, term, .. }
        | Expr::SetCompr { query, term, .. }
        | Expr::ObjectCompr { query, value: term, .. } => {
            in_query(query, found);
            in_expression(term, found);
        }
        _ => parts(expression).into_iter().for_each(|part| in_expression(part, found)),
    }
}

/// What a statement works out in its own scope.
pub fn evaluated(statement: &ast::LiteralStmt) -> Vec<&Expr> {
    let own = match &statement.literal {
        Literal::Expr { expr, .. }
        | Literal::NotExpr { expr, .. }
        | Literal::SomeIn { collection: expr, .. }
        | Literal::Every { domain: expr, .. } => Some(expr),
        Literal::SomeVars { .. } => None,
    };
    let replacements = statement.with_mods.iter().map(|with| &with.r#as);
    own.into_iter().chain(replacements).map(|each| &**each).collect()
}

/// In the order of the text. A comprehension has none.
pub fn parts(expression: &Expr) -> Vec<&Expr> {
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

/// A span that starts or ends in a string leaves out the quote.
pub fn extent(span: &ast::Span, text: &str) -> Range<usize> {
    let (start, end) = (span.start as usize, span.end as usize);
    start - usize::from(text[..start].ends_with(['"', '`']))
        ..end + usize::from(text[end..].starts_with(['"', '`']))
}

/// What must go around a statement that becomes several, since a body of one needs no braces.
pub fn braces(query: &ast::Query, statement: &ast::LiteralStmt) -> (&'static str, &'static str) {
    if query.span.start == statement.span.start { ("{ ", " }") } else { ("", "") }
}

/// No two of `edits` may overlap.
pub fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut new, mut done) = (String::new(), 0);
    for (range, replacement) in &edits {
        new.extend([&text[done..range.start], replacement]);
        done = range.end;
    }
    new + &text[done..]
}
