//! The part of `absent-input` that knows the layout of `data.inventory`.

use crate::engine::{Read, Step};
use crate::finding::listing;
use crate::gatekeeper::Gvk;
use crate::krm::builtin::{self, REMOVED, Scope};

const CLUSTER: &str = "data.inventory.cluster[apiVersion][kind][name]";
const NAMESPACED: &str = "data.inventory.namespace[namespace][apiVersion][kind][name]";

/// Why nothing is ever at this path, and what to do.
pub fn fault_of(read: &Read) -> Option<(String, String)> {
    let both =
        || format!("write {NAMESPACED}, or for a cluster-scoped kind such as Namespace {CLUSTER}");
    let (scope, rest) = match (read.steps.first()?.key()?, &read.steps[1..]) {
        ("cluster", rest) => (Scope::Cluster, rest),
        ("namespace", rest) => (Scope::Namespaced, rest.get(1..)?),
        (other, _) => {
            return Some((format!("it has cluster and namespace, and no {other}"), both()));
        }
    };
    let [api_version, kind] = [0, 1].map(|at| rest.get(at).and_then(Step::key));
    if let Some(given) = api_version.filter(|it| !is_api_version(it)) {
        return Some((
            format!("the path has {given} where an apiVersion, a kind and a name belong"),
            both(),
        ));
    }
    let kind = kind?;
    if !kind.starts_with(char::is_uppercase) {
        return Some((
            format!("the path has {kind} where a kind belongs, with its capital"),
            both(),
        ));
    }
    let group = api_version.map(|it| Gvk::new(it, kind).group);
    let named =
        || builtin::resources().iter().chain(&REMOVED).filter(|it| it.group_kind.kind == kind);
    let mut meant =
        named().filter(|it| group.is_none_or(|own| own == it.group_kind.group)).peekable();
    if meant.peek().is_none() {
        // A group with a dot may be anyone's.
        let groups: Vec<_> = named().map(|it| format!("{:?}", it.group_kind.group)).collect();
        let is_wrong = !groups.is_empty() && !group?.contains('.');
        return is_wrong.then(|| {
            (
                format!("that apiVersion has no {kind}"),
                format!("its group is {}", listing(groups, "or")),
            )
        });
    }
    meant.all(|it| it.scope != scope).then(|| match scope {
        Scope::Cluster => (format!("a {kind} is namespaced"), format!("write {NAMESPACED}")),
        Scope::Namespaced => (format!("a {kind} is cluster-scoped"), format!("write {CLUSTER}")),
    })
}

fn is_api_version(text: &str) -> bool {
    let version = text.rsplit('/').next().unwrap_or_default();
    text.contains("${")
        || version.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}
