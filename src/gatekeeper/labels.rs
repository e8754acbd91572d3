//! Kubernetes' rules for names and labels, and Gatekeeper's globs.

use crate::schema::Format;

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// Gatekeeper's webhooks skip a Namespace that has this label.
pub const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

pub const KEY_RULE: &str = "use an optional DNS name and slash, then up to 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";
pub const VALUE_RULE: &str = "use up to 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";

pub fn is_object_name(name: &str) -> bool {
    Format::K8sLongName.accepts(name)
}

pub fn is_key(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_object_name) && !name.is_empty() && is_value(name)
}

pub fn is_value(value: &str) -> bool {
    let is_inner = |sign: char| "-_.".contains(sign);
    value.len() <= 63
        && value.chars().all(|sign| sign.is_ascii_alphanumeric() || is_inner(sign))
        && value.trim_matches(is_inner) == value
}

/// Gatekeeper allows a star at either end of a name. If `name` is a glob too, this says whether
/// `glob` matches all that it does.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    match (glob.starts_with('*'), glob.ends_with('*'), glob.trim_matches('*')) {
        (true, true, part) => name.contains(part),
        (true, false, part) => name.ends_with(part),
        (false, true, part) => name.starts_with(part),
        (false, false, part) => name == part,
    }
}
