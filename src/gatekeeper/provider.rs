//! The providers of external data that a policy asks.

use std::sync::LazyLock;

use regex::Regex;

use super::Class;
use super::code::{Engine, Target};
use crate::krm::Object;
use crate::schema::placeholder::{fill, settled};
use crate::yaml::Path;

const OF_A_MUTATOR: [&str; 5] = ["spec", "parameters", "assign", "externalData", "provider"];

/// Each name with its field. Rego is only searched, since the preflight runs no engine.
pub fn asked_by(policy: &Object<'_>) -> Vec<(String, Path)> {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?m)^[^#\n]*"provider"\s*:\s*"([^"\n]+)""#).ok());
    if Class::of(policy) == Class::Mutator {
        let name = policy.node.dig(&OF_A_MUTATOR).and_then(settled);
        return Vec::from_iter(name.map(|it| (it.into_owned(), Path::of(&OF_A_MUTATOR))));
    }
    let target = Target::of(policy.node).filter(|it| it.source(Engine::Cel).is_none());
    let modules = target.and_then(|it| it.rego()).into_iter().flat_map(|rego| rego.modules);
    let mut names = Vec::new();
    for module in modules.filter(|it| it.text().contains("external_data(")) {
        let found = NAME.iter().flat_map(|name| name.captures_iter(module.text()));
        names.extend(
            found.filter_map(|it| Some((fill(&it[1])?.into_owned(), module.field.clone()))),
        );
    }
    names.dedup();
    names
}
