//! Which live objects are a Helm release's own.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::Owner;
use super::duties::former_member;
use super::helm::{self, Revision};
use crate::change::{Problem, Waiting};
use crate::cluster::{
    ApiError, Awaited, Cause, Event, Session, Tool, Waiter, Written, try_concurrently,
};
use crate::deploy::item::Items;
use crate::deploy::{Failure, Options, Plan, Release};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;
use crate::krm::helm::{KEEP, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE, is_created_only};
use crate::live::{self, LiveId};

pub struct HelmRelease<'h> {
    plan: &'h Plan<'h>,
    release: &'h Release,
    last: Option<Revision>,
    is_server_side: bool,
    takes_over: bool,
}

/// The name and the namespace of the release that an object belongs to.
fn owner(object: &Value) -> Option<(&str, &str)> {
    let namespace = live::annotation(object, RELEASE_NAMESPACE).unwrap_or_default();
    Some((live::annotation(object, RELEASE_NAME)?, namespace))
}

impl<'h> HelmRelease<'h> {
    pub async fn open(
        session: &Session<'_>,
        plan: &'h Plan<'h>,
        release: &'h Release,
        options: &Options,
    ) -> Result<Self, Failure> {
        let last = helm::last_revision(session, release).await?;
        let is_server_side = helm::applies_on_the_server(session, last.as_ref()).await?;
        Ok(Self { plan, release, last, is_server_side, takes_over: options.force_conflicts })
    }

    fn ahead(&self) -> Vec<ObjectIx> {
        self.plan.waves_ahead().into_iter().flat_map(|wave| wave.objects).collect()
    }

    /// Helm keeps its record there, and `--create-namespace` would come too late for Gatekeeper's install.
    async fn missing_namespace(
        &self,
        session: &Session<'_>,
        items: &Items,
    ) -> Result<Option<Value>, ApiError> {
        let bare = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.release.namespace}});
        let id = LiveId::of(&bare);
        match session.get(&id).await {
            Ok(None) => {}
            Err(error) if error.cause != Cause::Forbidden => return Err(error),
            _ => return Ok(None),
        }
        Ok(Some(
            items.values().find(|item| item.id == id).map_or(bare, |item| item.desired.clone()),
        ))
    }
}

#[async_trait(?Send)]
impl Owner for HelmRelease<'_> {
    fn tool(&self) -> Option<Tool> {
        Some(Tool::Helm)
    }

    fn stops_at_conflicts(&self) -> bool {
        self.is_server_side
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &[KEEP]
    }

    fn creates_namespace(&self, name: &str) -> bool {
        self.release.namespace == name
    }

    async fn members(&self, session: &Session<'_>, items: &Items) -> Result<Vec<Value>, ApiError> {
        let staying: std::collections::BTreeSet<_> = items.values().map(|item| &item.id).collect();
        let ids = self.last.iter().flat_map(Revision::objects).map(|object| LiveId::of(&object));
        let is_staying = |id: &LiveId| {
            let at_home =
                id.kind.named(id.namespace.as_deref().or(Some(session.namespace)), &id.name);
            staying.contains(id) || staying.contains(&at_home)
        };
        let ids: Vec<_> = ids.filter(|id| !is_staying(id)).collect();
        let found = try_concurrently(&ids, |id| former_member(session, id)).await?;
        Ok(found.into_iter().flatten().filter(|object| self.has_marked(object)).collect())
    }

    fn has_marked(&self, object: &Value) -> bool {
        owner(object) == Some((&self.release.name, &self.release.namespace))
            && live::annotation(object, crate::krm::helm::HOOK).is_none()
    }

    /// As Helm would, so that Helm takes each for its own.
    fn mark(&self, items: &mut Items) -> Vec<Problem> {
        let (ahead, mut problems) = (self.ahead(), Vec::new());
        for (&ix, item) in items {
            item.is_created_only = is_created_only(self.plan.graph.package.source_of(ix));
            if item.is_created_only {
                continue;
            }
            let foreign = item.live.as_ref().filter(|live| !self.has_marked(live));
            let objection = match (foreign.map(owner), ahead.contains(&ix)) {
                (None, _) => None,
                (Some(Some((name, namespace))), _) => Some((
                    format!("it belongs to the release {name:?} in the namespace {namespace:?}"),
                    "take it out of one of the two charts, or check --release and -n",
                )),
                (Some(None), true) if self.takes_over => None,
                (Some(None), true) => Some((
                    "it is live, and belongs to no release".to_owned(),
                    "give --force-conflicts to make policy a part of the release",
                )),
                (Some(None), false) => Some((
                    "it is live, and Helm will not take it over".to_owned(),
                    "delete what is no policy, or give it Helm's label and annotations",
                )),
            };
            problems.extend(objection.map(|(text, help)| Problem::new(&item.id, text, help)));
            live::set(&mut item.desired, &["metadata", "labels", MANAGED_BY.0], MANAGED_BY.1);
            let Release { name, namespace, .. } = self.release;
            for (key, value) in [(RELEASE_NAME, name), (RELEASE_NAMESPACE, namespace)] {
                live::set(&mut item.desired, &["metadata", "annotations", key], value.as_str());
            }
        }
        problems
    }

    async fn first(
        &self,
        session: &Session<'_>,
        items: &Items,
        _: &[&LiveId],
    ) -> Result<Option<Value>, ApiError> {
        let is_inside =
            |ix: &ObjectIx| items[ix].id.namespace.as_ref() == Some(&self.release.namespace);
        // One that the chart lacks is bare, and Helm too makes it before any policy can deny it.
        let is_in_chart = items
            .values()
            .any(|it| it.class == Class::Namespace && it.id.name == self.release.namespace);
        if !is_in_chart || self.ahead().iter().any(is_inside) {
            self.missing_namespace(session, items).await
        } else {
            Ok(None)
        }
    }

    /// It then waits for all the policy that Helm has sent, which can be more than gatefold saw: a
    /// hook, or what a `lookup` decides on.
    async fn hand_over(
        &self,
        session: &Session<'_>,
        waiter: &Waiter<'_>,
        items: &Items,
    ) -> Result<Vec<Value>, Failure> {
        session.tell(Event::Step(&self.plan.helm_step()));
        if let Some(namespace) = self.missing_namespace(session, items).await? {
            session.apply(&namespace, false).await?;
            session.tell(Event::Wrote(Written::Created, &LiveId::of(&namespace)));
        }
        let forces = self.takes_over && self.is_server_side;
        let revision = helm::upgrade(session, self.release, forces).await?;
        let hooks = revision.hooks().map(|hook| LiveId::of(&hook));
        let hooks: Vec<_> = hooks.filter(|id| id.class().has_reports()).collect();
        let mut sent = revision.objects();
        sent.retain(|object| LiveId::of(object).class().is_gatekeepers());
        sent.extend(try_concurrently(&hooks, |id| session.get(id)).await?.into_iter().flatten());
        for class in [Class::Template].into_iter().chain(Class::POLICY) {
            let ids = sent.iter().map(LiveId::of).filter(|id| id.class() == class);
            let awaited: Vec<_> = ids.map(|id| Awaited::new(&id, None)).collect();
            waiter.wait(Waiting::For(class), &awaited).await?;
        }
        Ok(sent)
    }
}
