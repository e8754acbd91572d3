//! Compiles one expression as Kubernetes does: its syntax, its types, its literals, its constants.

mod checker;
mod constants;
mod literals;
mod macros;
mod unify;

pub use checker::Uses;

use super::issue::Failure;
use super::syntax::{Expr, parse};
use super::types::Type;
use checker::Checker;

pub struct Checked {
    pub tree: Expr,
    pub uses: Uses,
}

/// `names` are those that the expression may use. Its result must be just `wanted`, if that is given.
pub fn compile(
    text: &str,
    names: &[(&'static str, Type)],
    wanted: Option<&Type>,
) -> Result<Checked, Failure> {
    let mut tree = parse(text).map_err(|issue| Failure::Invalid(vec![issue]))?;
    let (mut issues, uses) = Checker::new(names).run(&mut tree).map_err(Failure::Unjudged)?;
    if issues.is_empty() {
        literals::validate(&mut tree, false, &mut issues)?;
    }
    if !issues.is_empty() {
        issues.sort_by_key(|issue| issue.at);
        return Err(Failure::Invalid(issues));
    }
    if let Some(wanted) = wanted.filter(|wanted| *wanted != tree.ty.unwrapped()) {
        return Err(Failure::WrongResult { wanted: wanted.clone(), found: tree.ty });
    }
    constants::fold(&mut tree)?;
    Ok(Checked { tree, uses })
}
