//! One expression of a template or a schema, compiled where it stands.

use super::check::{Checked, compile};
use super::issue::{Cause, Failure};
use super::types::Type;
use crate::engine::fault::Spot;
use crate::gatekeeper::code::Located;
use crate::schema::placeholder;
use crate::yaml::Path;

pub struct Expression<'a> {
    field: Path,
    pub text: &'a str,
    /// The names that it may use.
    pub names: Vec<&'static str>,
    pub compiled: Result<Checked, Failure>,
    /// Whether it was compiled with its placeholders' defaults, so that positions mean nothing.
    is_filled: bool,
}

/// Whether a placeholder may be all that is wrong.
fn is_about_text(failure: &Failure) -> bool {
    match failure {
        Failure::Invalid(issues) => issues.iter().any(|issue| {
            matches!(issue.cause, Cause::Syntax | Cause::Constant | Cause::Pattern(_))
        }),
        other => matches!(other, Failure::Unplannable(_)),
    }
}

impl<'a> Expression<'a> {
    /// The one under `key`, which is empty if it is not there.
    pub fn at(
        holder: &Located<'a>,
        key: &'static str,
        names: &[(&'static str, Type)],
        wanted: Option<&Type>,
    ) -> Self {
        let text = holder.node.text_at(&[key]).unwrap_or_default();
        let mut compiled = compile(text, names, wanted);
        let is_filled = compiled.as_ref().is_err_and(is_about_text)
            && placeholder::find_all(text).next().is_some();
        if is_filled {
            compiled = placeholder::fill(text)
                .map(|filled| compile(&filled, names, wanted))
                .filter(|compiled| !compiled.as_ref().is_err_and(is_about_text))
                .unwrap_or_else(|| Err(Failure::Unjudged("it holds a placeholder".into())));
        }
        let names = names.iter().map(|name| name.0).collect();
        Self { field: holder.field.key(key), text, names, compiled, is_filled }
    }

    /// One that is in no file.
    pub fn given(text: &'a str, names: &[(&'static str, Type)]) -> Self {
        let compiled = compile(text, names, None);
        Self { field: Path::default(), text, names: Vec::new(), compiled, is_filled: false }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// So many bytes from a position of the tree.
    pub fn spot(&self, start: usize, length: usize) -> Spot {
        let range = Some(start..start + length)
            .filter(|range| !self.is_filled && self.text.get(range.clone()).is_some());
        Spot { field: self.field.clone(), range: range.unwrap_or(0..0) }
    }

    /// The name of the function whose parenthesis is at `open`.
    pub fn spot_of_call(&self, open: usize) -> Spot {
        let before = self.text.get(..open).unwrap_or_default().trim_end();
        let start =
            before.trim_end_matches(|sign: char| sign.is_ascii_alphanumeric() || sign == '_').len();
        self.spot(start, before.len() - start)
    }
}
