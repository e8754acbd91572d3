//! The annotations that Flux reads, and the variables that it fills in.

use std::ops::Range;

use super::Object;
use crate::yaml::Node;

pub const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
pub const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
const APPLY_POLICY: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const DISABLED: &str = "disabled";

pub fn is_never_pruned(object: &Object<'_>) -> bool {
    object.annotation(PRUNE) == Some(DISABLED)
}

/// Whether Flux leaves it as it is once it exists.
pub fn is_only_created(object: &Object<'_>) -> bool {
    let values = object.annotation(APPLY_POLICY).into_iter().chain(object.label(APPLY_POLICY));
    values.into_iter().any(|value| value.eq_ignore_ascii_case("IfNotPresent"))
}

pub fn is_never_substituted(object: &Object<'_>) -> bool {
    [object.annotation(SUBSTITUTE), object.label(SUBSTITUTE)].contains(&Some(DISABLED))
}

/// The `postBuild` of a Flux Kustomization.
#[derive(Clone, Copy)]
pub struct PostBuild<'a>(Node<'a>);

impl<'a> PostBuild<'a> {
    /// `None` also if it has no variable, since Flux then substitutes nothing, not even a default.
    pub fn of(kustomization: &Object<'a>) -> Option<Self> {
        let node = kustomization.node.dig(&["spec", "postBuild"])?;
        let has = |key| node.get(key).is_some_and(|value| !value.is_empty());
        let is_always = node.text_at(&["substituteStrategy"]) == Some("Always");
        (has("substitute") || has("substituteFrom") || is_always).then_some(Self(node))
    }

    /// What a ConfigMap or a Secret holds cannot be seen.
    pub fn may_set(self, name: &str) -> bool {
        self.0.dig(&["substitute", name]).is_some()
            || self.0.items_at(&["substituteFrom"]).next().is_some()
    }
}

/// A `${...}` as Flux finds it, for which `$$` is a dollar sign.
pub struct Variable<'t> {
    pub range: Range<usize>,
    /// `None` if no Kustomization can set it, as with the `${1}` of a regular expression.
    pub name: Option<&'t str>,
    pub has_default: bool,
}

pub fn variables(text: &str) -> impl Iterator<Item = Variable<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find('$')?;
            from = start + if text[start..].starts_with("$$") { 2 } else { 1 };
            let Some(inside) = text[start..].strip_prefix("${") else { continue };
            let rest = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let name = &inside[..inside.len() - rest.len()];
            let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
                && rest.starts_with(|c| "}:=/#%^,".contains(c));
            let end = rest.find(['}', '$', '\n']).filter(|&end| rest[end..].starts_with('}'));
            from = text.len() - rest.len() + end.map_or(0, |end| end + 1);
            return Some(Variable {
                range: start..from,
                name: (is_name && end.is_some()).then_some(name),
                has_default: [":=", ":-", "="].iter().any(|sign| rest.starts_with(sign)),
            });
        }
    })
}
