//! The types of the kinds that are completed: `types.tsv` has their fields, and `defaults.yaml` what
//! the API server makes of them.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::yaml::Tree;

/// What a field holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// A scalar, or a list or a mapping of scalars.
    Plain,
    Quantity,
    /// A mapping of quantities.
    Quantities,
    One(&'static str),
    List(&'static str),
}

#[derive(Default)]
pub struct Type {
    pub fields: HashMap<&'static str, Holds>,
    pub defaults: Map<String, Value>,
    /// Where `false` or 0 counts as not given. Elsewhere it is kept.
    pub no_zero: Vec<Value>,
    /// Where the empty string is kept. Elsewhere it counts as not given.
    pub may_be_empty: Vec<Value>,
    /// Set for a kind.
    api_version: &'static str,
}

pub fn named(name: &str) -> Option<&'static Type> {
    static TYPES: LazyLock<HashMap<&str, Type>> = LazyLock::new(|| {
        let habits = Tree::parse(include_str!("defaults.yaml").to_owned());
        let habits = habits.map(|tree| tree.document(0).root().to_json()).unwrap_or_default();
        let rows = include_str!("types.tsv").lines().filter(|line| !line.starts_with('#'));
        let types = rows.map(|row| {
            let mut columns = row.split('\t');
            let [name, api_version, fields] =
                std::array::from_fn(|_| columns.next().unwrap_or_default());
            let list = |key| habits[name][key].as_array().cloned().unwrap_or_default();
            let read = Type {
                fields: fields.split(' ').map(field).collect(),
                defaults: habits[name]["defaults"].as_object().cloned().unwrap_or_default(),
                no_zero: list("noZero"),
                may_be_empty: list("mayBeEmpty"),
                api_version,
            };
            (name, read)
        });
        types.collect()
    });
    TYPES.get(name)
}

fn field(written: &'static str) -> (&'static str, Holds) {
    let Some((name, holds)) = written.split_once(':') else { return (written, Holds::Plain) };
    let holds = match holds {
        "Quantity" => Holds::Quantity,
        "{}Quantity" => Holds::Quantities,
        _ => holds.strip_prefix("[]").map_or(Holds::One(holds), Holds::List),
    };
    (name, holds)
}

/// The object's kind, if it is one that is completed.
pub fn kind_of(object: &Value) -> Option<String> {
    let (kind, api_version) = (object["kind"].as_str()?, object["apiVersion"].as_str()?);
    (!api_version.is_empty() && named(kind)?.api_version == api_version).then(|| kind.to_owned())
}

#[cfg(test)]
mod tests {
    use crate::yaml::Tree;

    #[test]
    fn every_default_is_of_a_field_that_exists() {
        let tree = Tree::parse(include_str!("defaults.yaml").to_owned()).unwrap();
        for name in tree.document(0).root().to_json().as_object().unwrap().keys() {
            let known = super::named(name).unwrap_or_else(|| panic!("{name}"));
            let listed =
                known.no_zero.iter().chain(&known.may_be_empty).map(|it| it.as_str().unwrap());
            for field in listed.chain(known.defaults.keys().map(String::as_str)) {
                assert!(known.fields.contains_key(field), "{name}.{field}");
            }
        }
    }
}
