//! What has left the package and is still live, and whether it may be deleted.

use foldhash::HashSet;
use serde_json::Value;

use super::failure::Problem;
use super::item::Items;
use super::live::{self, ApiKind, LiveId, text};
use super::session::try_concurrently;
use super::{ApiError, Event, Selection, Session, Tool};
use crate::deploy::{Omission, Plan};
use crate::finding::listing;
use crate::gatekeeper::Class;
use crate::krm::{GroupKind, helm};

/// The annotations with which kpt, Config Sync and Helm are told to keep an object.
const KEEP: [(&str, &str); 3] = [
    helm::KEEP,
    ("cli-utils.sigs.k8s.io/on-remove", "keep"),
    ("client.lifecycle.config.k8s.io/deletion", "detach"),
];

#[derive(Default)]
pub struct Leftovers {
    objects: Vec<(LiveId, Value)>,
    /// Members of the set that are only omitted from this run.
    resting: Vec<LiveId>,
}

impl Leftovers {
    /// `members` is all that the record says was applied.
    pub fn new(members: Vec<Value>, plan: &Plan<'_>, items: &Items) -> Self {
        let sent: HashSet<_> = items.values().map(|item| item.id.identity()).collect();
        // Another stage is still in the package, and a typo in one field is no wish to delete.
        // Helm sends all that it is given.
        let is_resting = |id: &LiveId| {
            plan.omitted.iter().any(|&(ix, why)| {
                let object = &plan.graph.package[ix];
                let fits = |written: &str, live: &str| written.is_empty() || written == live;
                (plan.is_for_helm()
                    || matches!(why, Omission::OtherStage(_) | Omission::Incomplete))
                    && fits(object.kind(), &id.kind.kind)
                    && fits(object.name, &id.name)
            })
        };
        let mut leftovers = Self::default();
        for (id, object) in members.into_iter().map(|object| (LiveId::of(&object), object)) {
            if sent.contains(&id.identity()) || live::is_being_deleted(&object) {
                continue;
            } else if is_resting(&id) {
                leftovers.resting.push(id);
            } else {
                leftovers.objects.push((id, object));
            }
        }
        leftovers
    }

    /// All that is still a member.
    pub fn ids(&self) -> impl Iterator<Item = &LiveId> + Clone {
        self.objects.iter().map(|(id, _)| id).chain(&self.resting)
    }

    /// Those that pruning deletes, unless something then turns out to need them.
    pub fn doomed(&self) -> impl Iterator<Item = &(LiveId, Value)> {
        self.objects.iter().filter(|(_, object)| keep_annotation(object).is_none())
    }

    pub fn is_doomed(&self, object: &Value) -> bool {
        self.doomed().any(|(id, _)| id.identity() == LiveId::of(object).identity())
    }

    pub fn report(&self, session: &Session<'_>) {
        self.objects.iter().for_each(|(id, _)| session.tell(Event::LeftBehind(id)));
    }

    /// kpt and Helm would delete a template whatever depends on it, so they are not let near one.
    pub async fn check_templates(
        &self,
        session: &Session<'_>,
        tool: Tool,
    ) -> Result<Vec<Problem>, ApiError> {
        let mut problems = Vec::new();
        for (id, template) in self.doomed().filter(|(id, _)| id.class() == Class::Template) {
            let mut others = constraints_of(session, template).await?;
            others.retain(|constraint| !self.is_doomed(constraint));
            if !others.is_empty() {
                let text = format!(
                    "{tool} would prune it, and {} with it",
                    listing(others.iter().map(LiveId::of), "and")
                );
                let help = match tool {
                    Tool::Kpt => {
                        "put the template back, or annotate the live one with cli-utils.sigs.k8s.io/on-remove: keep"
                    }
                    Tool::Helm => {
                        "put the template back, or annotate the live one with helm.sh/resource-policy: keep"
                    }
                };
                problems.push(Problem::new(id, text, help));
            }
        }
        Ok(problems)
    }

    /// Constraints and mutators go before the workloads that they might deny.
    pub async fn prune_policy(&mut self, session: &Session<'_>) -> Result<(), ApiError> {
        let policy: Vec<_> =
            self.doomed().filter(|(id, _)| id.class().is_policy()).cloned().collect();
        self.delete(session, &policy).await
    }

    /// `home` is the namespace of the record itself.
    pub async fn prune_rest(
        &mut self,
        session: &Session<'_>,
        items: &Items,
        home: Option<&str>,
    ) -> Result<(), ApiError> {
        // What holds other objects goes last, once it is clear that they went.
        for holds_others in [false, true] {
            let mut free = Vec::new();
            for (id, object) in &self.objects {
                if matches!(id.class(), Class::Template | Class::Crd | Class::Namespace)
                    == holds_others
                {
                    let staying = items.values().map(|item| &item.id).chain(self.ids());
                    match why_spare(session, id, object, staying, home, &|_| false).await? {
                        Some(why) => session.tell(Event::Spared(id, &why)),
                        None => free.push((id.clone(), object.clone())),
                    }
                }
            }
            self.delete(session, &free).await?;
        }
        Ok(())
    }

    /// Each object, with the reason why pruning would spare it, if it would. Deletes nothing.
    pub async fn foresee(
        &self,
        session: &Session<'_>,
        items: &Items,
        home: Option<&str>,
    ) -> Result<Vec<(&Value, Option<String>)>, ApiError> {
        let kept = self.objects.iter().filter(|(_, object)| keep_annotation(object).is_some());
        let kept: Vec<_> = kept.map(|(id, _)| id).chain(&self.resting).collect();
        let goes_first = &|constraint: &Value| self.is_doomed(constraint);
        let mut fates = Vec::new();
        for (id, object) in &self.objects {
            let staying = items.values().map(|item| &item.id).chain(kept.iter().copied());
            fates.push((object, why_spare(session, id, object, staying, home, goes_first).await?));
        }
        Ok(fates)
    }

    async fn delete(
        &mut self,
        session: &Session<'_>,
        objects: &[(LiveId, Value)],
    ) -> Result<(), ApiError> {
        let delete = async |(id, object): &(LiveId, Value)| {
            session.delete(object).await.inspect(|()| session.tell(Event::Pruned(id)))
        };
        try_concurrently(objects, delete).await?;
        let gone: HashSet<_> = objects.iter().map(|(id, _)| id).collect();
        self.objects.retain(|(id, _)| !gone.contains(id));
        Ok(())
    }
}

fn keep_annotation(object: &Value) -> Option<&'static str> {
    KEEP.iter()
        .find(|(key, value)| live::annotation(object, key) == Some(value))
        .map(|(key, _)| *key)
}

async fn constraints_of(session: &Session<'_>, template: &Value) -> Result<Vec<Value>, ApiError> {
    let kind = ApiKind::constraints(live::defined_kind(template));
    let all = session.list(&kind, Selection::default()).await?;
    Ok(all.into_iter().filter(|constraint| !live::is_being_deleted(constraint)).collect())
}

async fn why_spare(
    session: &Session<'_>,
    id: &LiveId,
    object: &Value,
    mut staying: impl Iterator<Item = &LiveId>,
    home: Option<&str>,
    goes_first: &dyn Fn(&Value) -> bool,
) -> Result<Option<String>, ApiError> {
    if let Some(key) = keep_annotation(object) {
        return Ok(Some(format!("it is annotated with {key}")));
    }
    let takes = |others: String| format!("that would also delete {others}");
    Ok(match id.class() {
        Class::Template => {
            let mut others = constraints_of(session, object).await?;
            others.retain(|constraint| !goes_first(constraint));
            (!others.is_empty()).then(|| takes(listing(others.iter().map(LiveId::of), "and")))
        }
        Class::Namespace if home == Some(&id.name) => {
            Some(takes("the record of the set".to_owned()))
        }
        Class::Namespace => staying
            .find(|other| other.namespace.as_ref() == Some(&id.name))
            .map(|other| takes(other.to_string())),
        Class::Crd => {
            let defined = GroupKind::new(
                text(&object["spec"]["group"]),
                text(&object["spec"]["names"]["kind"]),
            );
            let of_gatekeeper = Class::of_kind(defined).is_gatekeepers();
            match staying.find(|other| other.kind.group_kind() == defined) {
                Some(other) => Some(takes(other.to_string())),
                None => {
                    of_gatekeeper.then(|| takes(format!("every {}, whoever made it", defined.kind)))
                }
            }
        }
        _ => None,
    })
}
