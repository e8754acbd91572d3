//! Fills in policy as kpt's apply-time mutation will, so that it can go ahead of kpt like any other.

use jsonpath_rust::JsonPath;
use jsonpath_rust::query::queryable::Queryable;
use serde::Deserialize;
use serde_json::Value;

use super::item::{Item, Items};
use crate::cluster::{ApiError, Cause, Session};
use crate::gatekeeper::Gvk;
use crate::krm::annotations::APPLY_TIME_MUTATION;
use crate::live::{self, ApiKind};
use crate::yaml::Tree;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Substitution {
    source_ref: SourceRef,
    source_path: String,
    target_path: String,
    /// Without one, the whole target is replaced.
    #[serde(default)]
    token: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SourceRef {
    api_version: String,
    group: String,
    kind: String,
    name: String,
    namespace: String,
}

pub fn is_filled_in(object: &Value) -> bool {
    live::annotation(object, APPLY_TIME_MUTATION).is_some()
}

/// Where a value is not there yet, or the object is no policy, the item is left to kpt.
pub async fn fill_in(session: &Session<'_>, items: &mut Items) -> Result<(), ApiError> {
    let open: Vec<_> =
        items.keys().copied().filter(|ix| is_filled_in(&items[ix].desired)).collect();
    for ix in open {
        let filled = match items[&ix].class.is_gatekeepers() {
            true => filled(session, &items[&ix], items).await?,
            false => None,
        };
        items.entry(ix).and_modify(|item| match filled {
            Some(object) => item.desired = object,
            None => item.is_left_to_kpt = true,
        });
    }
    Ok(())
}

async fn filled(
    session: &Session<'_>,
    item: &Item,
    items: &Items,
) -> Result<Option<Value>, ApiError> {
    let Some(substitutions) = substitutions(&item.desired) else { return Ok(None) };
    let mut object = item.desired.clone();
    for each in substitutions {
        let Some(value) = value_for(session, &each, item, items).await? else { return Ok(None) };
        let paths = object.query_only_path(&each.target_path).unwrap_or_default();
        let Some(target) = only(paths).and_then(|path| object.reference_mut(path)) else {
            return Ok(None);
        };
        *target = match (&*target, &value) {
            _ if each.token.is_empty() => value,
            (Value::String(text), Value::String(new)) => text.replace(&each.token, new).into(),
            (Value::String(text), new) => text.replace(&each.token, &new.to_string()).into(),
            _ => return Ok(None),
        };
    }
    Ok(Some(object))
}

fn substitutions(object: &Value) -> Option<Vec<Substitution>> {
    let tree = Tree::parse(live::annotation(object, APPLY_TIME_MUTATION)?.to_owned()).ok()?;
    serde_json::from_value(tree.documents().next()?.root().to_json()).ok()
}

fn only<T>(mut all: Vec<T>) -> Option<T> {
    all.pop().filter(|_| all.is_empty())
}

/// What the package gives the source counts before what is live of it.
async fn value_for(
    session: &Session<'_>,
    Substitution { source_ref: source, source_path, .. }: &Substitution,
    target: &Item,
    items: &Items,
) -> Result<Option<Value>, ApiError> {
    let group = match source.group.as_str() {
        "" => Gvk::new(&source.api_version, "").group,
        group => group,
    };
    let Some(endpoint) = session.any_version(group, &source.kind).await? else { return Ok(None) };
    let named = Some(&*source.namespace).filter(|name| !name.is_empty());
    let namespace = named.or(target.id.namespace.as_deref()).filter(|_| endpoint.is_namespaced);
    let id = ApiKind::new(endpoint.api_version, endpoint.kind).named(namespace, &source.name);
    let read = |object: &Value| only(object.query(source_path).ok()?).cloned();
    let own = items.values().find(|item| item.id == id && !is_filled_in(&item.desired));
    if let Some(value) = own.and_then(|item| read(&item.desired)) {
        return Ok(Some(value));
    }
    match session.get(&id).await {
        Err(error) if error.cause == Cause::Forbidden => Ok(None),
        live => Ok(live?.as_ref().and_then(read)),
    }
}
