//! The functions on text where Go's library and Rust's differ.

use regorus::Value;

use super::data::Data;
use crate::schema::stored;
use crate::yaml::Tree;

pub fn to_number(given: &[Value]) -> Option<Value> {
    match &given[0] {
        Value::Null | Value::Bool(false) => Some(0_i64.into()),
        Value::Bool(true) => Some(1_i64.into()),
        Value::Number(_) => Some(given[0].clone()),
        Value::String(text) => {
            let fraction = || text.parse::<f64>().ok().filter(|number| number.is_finite());
            text.parse::<i64>().ok().map(Value::from).or_else(|| fraction().map(Value::from))
        }
        _ => None,
    }
}

/// Go changes no letter into several.
pub fn recased<Letters: ExactSizeIterator<Item = char>>(
    text: &Value,
    change: fn(char) -> Letters,
) -> Option<Value> {
    let one = |letter| {
        let mut changed = change(letter);
        if changed.len() == 1 { changed.next().unwrap_or(letter) } else { letter }
    };
    Some(text.as_string().ok()?.chars().map(one).collect::<String>().into())
}

/// In one pass, so that no replacement is replaced again.
pub fn replace_n(given: &[Value]) -> Option<Value> {
    let pairs = given[0]
        .as_object()
        .ok()?
        .iter()
        .map(|(old, new)| old.as_string().ok().zip(new.as_string().ok()));
    let pairs: Vec<_> = pairs.collect::<Option<_>>()?;
    let (mut rest, mut replaced) = (&**given[1].as_string().ok()?, String::new());
    while let Some(letter) = rest.chars().next() {
        let found = pairs.iter().find(|(old, _)| !old.is_empty() && rest.starts_with(&***old));
        let (old, new) = found
            .map_or((letter.len_utf8(), &rest[..letter.len_utf8()]), |(old, new)| {
                (old.len(), &***new)
            });
        replaced.push_str(new);
        rest = &rest[old..];
    }
    Some(replaced.into())
}

pub fn json_marshal(given: &[Value]) -> Option<Value> {
    let json = serde_json::to_string(&given[0]).ok()?;
    Some(json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").into())
}

/// OPA reads YAML as Kubernetes does.
pub fn yaml_unmarshal(given: &[Value]) -> Option<Value> {
    let tree = Tree::parse(given[0].as_string().ok()?.to_string()).ok()?;
    let first = tree.documents().next().map(|document| stored(document.root(), None));
    Some(Data::new(&first.unwrap_or_default()).0)
}
