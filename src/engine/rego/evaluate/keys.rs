//! `regorus` orders statements as if `m[k]` gave `k` its values, and so may run that ahead of
//! `k := ...`. This respells such a key as `[k][0]`, which it takes for a use.

use foldhash::HashSet;
use regorus::unstable::{self as ast, AssignOp, Expr, Literal};

use super::syntax::{edited, evaluated, parts, queries};
use crate::engine::rego::parse::Module;

pub fn pinned(module: &Module) -> String {
    let mut uses = Vec::new();
    for query in queries(&module.syntax) {
        let mut assigned = HashSet::default();
        for statement in &query.stmts {
            let mut keys = Vec::new();
            evaluated(statement).into_iter().for_each(|each| collect_keys(each, &mut keys));
            uses.extend(keys.into_iter().filter(|key| assigned.contains(key.text())));
            assigned.extend(declared(statement).into_iter().map(ast::Span::text));
        }
    }
    let edits = uses
        .iter()
        .map(|key| (key.start as usize..key.end as usize, format!("[{}][0]", key.text())));
    edited(module.adapted_text(), edits.collect())
}

fn declared(statement: &ast::LiteralStmt) -> Vec<&ast::Span> {
    match &statement.literal {
        Literal::SomeIn { key, value, .. } => {
            key.iter().chain([value]).flat_map(|pattern| variables(pattern)).collect()
        }
        Literal::Expr { expr, .. } => match &**expr {
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } => variables(lhs),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn collect_keys<'m>(expression: &'m Expr, keys: &mut Vec<&'m ast::Span>) {
    if let Expr::RefBrack { index, .. } = expression {
        keys.extend(variables(index));
    }
    parts(expression).into_iter().for_each(|part| collect_keys(part, keys));
}

fn variables(pattern: &Expr) -> Vec<&ast::Span> {
    match pattern {
        Expr::Var { span, .. } if span.text() != "_" => vec![span],
        Expr::Array { .. } | Expr::Object { .. } => {
            parts(pattern).into_iter().flat_map(variables).collect()
        }
        _ => Vec::new(),
    }
}
