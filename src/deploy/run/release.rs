//! Which live objects are a Helm release's own.

use std::time::Duration;

use serde_json::{Value, json};

use super::failure::Problem;
use super::helm::Revision;
use super::item::{Item, Items};
use super::live::{self, LiveId};
use super::session::try_concurrently;
use super::trial::PATIENCE;
use super::wait::{Awaited, Waiter};
use super::{ApiError, Cause, Event, Failure, Session, Waiting, send};
use crate::deploy::{Plan, Release};
use crate::gatekeeper::Class;
use crate::krm::helm::{self, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE};

/// The name and the namespace of the release that an object belongs to.
fn owner(object: &Value) -> Option<(&str, &str)> {
    let namespace = live::annotation(object, RELEASE_NAMESPACE).unwrap_or_default();
    Some((live::annotation(object, RELEASE_NAME)?, namespace))
}

fn is_own(release: &Release, object: &Value) -> bool {
    owner(object) == Some((&release.name, &release.namespace))
}

/// Marks each item as Helm would, so that Helm takes it for its own.
pub fn enlist(
    plan: &Plan<'_>,
    release: &Release,
    items: &mut Items,
    takes_over: bool,
    problems: &mut Vec<Problem>,
) {
    let direct: Vec<_> = plan.direct_waves().into_iter().flat_map(|wave| wave.objects).collect();
    for (&ix, item) in items {
        item.is_created_only = helm::is_created_only(plan.graph.package.source_of(ix));
        if item.is_created_only {
            continue;
        }
        let foreign = item.live.as_ref().filter(|live| !is_own(release, live));
        problems.extend(match (foreign.map(owner), direct.contains(&ix)) {
            (None, _) => None,
            (Some(Some((name, namespace))), _) => {
                let text =
                    format!("it belongs to the release {name:?} in the namespace {namespace:?}");
                Some(Problem::new(
                    &item.id,
                    text,
                    "take it out of one of the two charts, or check --release and -n",
                ))
            }
            (Some(None), true) if takes_over => None,
            (Some(None), true) => Some(Problem::new(
                &item.id,
                "it is live, and belongs to no release",
                "give --force-conflicts to make policy a part of the release",
            )),
            (Some(None), false) => {
                let help = "delete what is no policy, or give it Helm's label and annotations";
                Some(Problem::new(&item.id, "it is live, and Helm will not take it over", help))
            }
        });
        live::set(&mut item.desired, &["metadata", "labels", MANAGED_BY.0], MANAGED_BY.1);
        for (key, value) in [(RELEASE_NAME, &release.name), (RELEASE_NAMESPACE, &release.namespace)]
        {
            live::set(&mut item.desired, &["metadata", "annotations", key], value.as_str());
        }
    }
}

/// The templates and the policy among `objects`.
fn policy_ids(objects: impl IntoIterator<Item = Value>) -> Vec<LiveId> {
    let ids = objects.into_iter().map(|object| LiveId::of(&object));
    ids.filter(|id| id.class().is_policy() || id.class() == Class::Template).collect()
}

/// The live objects of a revision that `items` lack.
pub async fn former(
    session: &Session<'_>,
    release: &Release,
    last: Option<Revision>,
    items: &Items,
    is_wanted: impl Fn(Class) -> bool,
) -> Result<Vec<Value>, ApiError> {
    let ids = last.iter().flat_map(Revision::objects).map(|object| LiveId::of(&object));
    let mut ids: Vec<_> = ids.filter(|id| is_wanted(id.class())).collect();
    ids.retain(|id| !items.values().any(|item| item.id.identity() == id.identity()));
    let found = try_concurrently(&ids, |id| session.get(id)).await?.into_iter().flatten();
    Ok(found.filter(|object| is_own(release, object)).collect())
}

/// Helm keeps its record there, and `--create-namespace` would come too late for Gatekeeper's install.
pub async fn create_namespace(
    session: &Session<'_>,
    release: &Release,
    items: &Items,
) -> Result<(), ApiError> {
    let bare =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": release.namespace}});
    let id = LiveId::of(&bare);
    match session.get(&id).await {
        Ok(None) => {}
        Err(error) if error.cause != Cause::Forbidden => return Err(error),
        _ => return Ok(()),
    }
    let own = items.values().find(|item| item.id == id).map(|item: &Item| &item.desired);
    send::apply(session, own.unwrap_or(&bare), false).await?;
    session.tell(Event::Sent { id: &id, is_new: true });
    Ok(())
}

/// Waits for all the policy that Helm has sent, which can be more than gatefold saw: a hook, or
/// what a `lookup` decides on.
pub async fn confirm(
    session: &Session<'_>,
    waiter: &Waiter<'_>,
    revision: &Revision,
) -> Result<(), Failure> {
    let hooks = policy_ids(revision.hooks());
    let hooks = try_concurrently(&hooks, |id| session.get(id)).await?.into_iter().flatten();
    let ids = policy_ids(revision.objects().into_iter().chain(hooks));
    for class in [Class::Template].into_iter().chain(Class::POLICY) {
        let of_class = ids.iter().filter(|id| id.class() == class);
        let awaited: Vec<_> = of_class.map(|id| Awaited::new(id, None)).collect();
        let patience = if class == Class::Template { Duration::ZERO } else { PATIENCE };
        waiter.wait(Waiting::For(class), &awaited, patience).await?;
    }
    Ok(())
}
