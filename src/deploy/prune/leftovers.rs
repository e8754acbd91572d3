//! What has left the package and is still live, and whether it may be deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::contents::{self, Contents};
use crate::change::{Problem, Snapshot, trial};
use crate::cluster::{ApiError, Event, Session, Written, fields, try_concurrently};
use crate::deploy::item::Items;
use crate::deploy::owner::Owner;
use crate::deploy::{DeployStep, Omission, Plan};
use crate::finding::listing;
use crate::gatekeeper::webhook::ADMISSION_GROUP;
use crate::gatekeeper::{Class, TEMPLATE};
use crate::krm::GroupKind;
use crate::live::{self, LiveId, text};

pub struct Leftovers {
    objects: BTreeMap<LiveId, Value>,
    /// Those of them that no record lists, so that no tool will prune them.
    strays: BTreeSet<LiveId>,
    /// Members of the set that are only omitted from this run.
    skipped: Vec<LiveId>,
    /// What this run has deleted already.
    gone: Vec<Value>,
    /// Those of them that their owner does not prune, each with the reason.
    kept: BTreeMap<LiveId, String>,
}

/// A leftover, with the reason why pruning spares it, if it does.
pub type Fate<'l> = (&'l LiveId, &'l Value, Option<String>);

impl Leftovers {
    /// `members` is all that the record says was applied.
    pub fn new(
        session: &Session<'_>,
        members: Vec<Value>,
        owner: &dyn Owner,
        (plan, items, live): (&Plan<'_>, &Items, &Snapshot),
    ) -> Self {
        let sent: BTreeSet<_> = items.values().map(|item| &item.id).collect();
        // Another stage is still in the package, and a typo in one field is no wish to delete.
        // Helm sends all that it is given.
        let is_skipped = |id: &LiveId| {
            plan.omitted.iter().any(|&(ix, why)| {
                let object = &plan.graph.package[ix];
                let fits = |written: &str, live: &str| written.is_empty() || written == live;
                (plan.is_for_helm()
                    || owner.controller().is_some_and(|it| plan.is_still_sent(ix, why, it))
                    || matches!(why, Omission::OtherStage(_) | Omission::Incomplete))
                    && fits(object.kind(), &id.kind.kind)
                    && fits(object.name, &id.name)
            })
        };
        let (objects, strays, kept) = (BTreeMap::new(), BTreeSet::new(), BTreeMap::new());
        let mut all = Self { objects, strays, skipped: Vec::new(), gone: Vec::new(), kept };
        let recorded: BTreeSet<_> = members.iter().map(LiveId::of).collect();
        // Someone's copy of one of our objects has its marks too, but was not applied as we apply.
        let is_stray = |(id, object): &(&LiveId, &Value)| {
            !sent.contains(id)
                && !recorded.contains(id)
                && owner.has_marked(object)
                && !fields::applied(session.manager, object).is_null()
                && !trial::is_temporary(object)
                && owner.why_kept(object).is_none()
        };
        let strays: Vec<_> = live.iter().filter(is_stray).map(|(_, it)| it.clone()).collect();
        all.strays = strays.iter().map(LiveId::of).collect();
        for (id, object) in members.into_iter().chain(strays).map(|it| (LiveId::of(&it), it)) {
            if sent.contains(&id) || live::is_being_deleted(&object) {
                continue;
            } else if is_skipped(&id) {
                all.skipped.push(id);
            } else {
                all.kept.extend(owner.why_kept(&object).map(|why| (id.clone(), why)));
                all.objects.insert(id, object);
            }
        }
        all
    }

    /// All that is still a member.
    pub fn ids(&self) -> Vec<&LiveId> {
        self.objects.keys().chain(&self.skipped).collect()
    }

    /// Those that pruning deletes, unless something then turns out to need them.
    pub fn to_prune(&self) -> impl Iterator<Item = (&LiveId, &Value)> + Clone {
        self.objects.iter().filter(|(id, _)| !self.kept.contains_key(id))
    }

    pub fn is_stray(&self, id: &LiveId) -> bool {
        self.strays.contains(id)
    }

    pub fn forget(&mut self, is_gone: impl Fn(&LiveId) -> bool) {
        self.gone.extend(self.objects.extract_if(.., |id, _| is_gone(id)).map(|(_, it)| it));
    }

    /// Whether pruning would leave the package with none of the policy that it has live. A set can
    /// be given the wrong folder, so there a template alone counts for nothing.
    pub fn empties_the_policy(&self, items: &Items, owner: &dyn Owner) -> bool {
        let counts =
            |class: Class| class.is_policy() || (class.has_reports() && owner.tool().is_some());
        self.to_prune().any(|(id, _)| id.class().is_policy() && !self.is_stray(id))
            && !items.values().any(|item| counts(item.class))
            && !self.skipped.iter().any(|id| id.class().is_policy())
    }

    /// What is live under kpt, and is still in the package in a file that only gatefold passes over.
    pub fn hidden_from_kpt(&self, plan: &Plan<'_>) -> Vec<Problem> {
        let hidden = plan.omitted.iter().filter(|(ix, why)| {
            matches!(why, Omission::Ignored | Omission::Excluded) && plan.is_read_by_kpt(*ix)
        });
        let hidden: BTreeSet<_> = hidden.map(|(ix, _)| plan.graph.id(*ix)).collect();
        let text = "it is live, and its file is hidden from gatefold but not from kpt live apply, so kpt would now prune it";
        let help = "stop hiding the file to keep it, or delete the file to prune it";
        let live = self.to_prune().filter(|(id, _)| hidden.contains(&id.identity()));
        live.map(|(id, _)| Problem::new(id, text, help)).collect()
    }

    /// kpt, Helm and the controllers delete a holder whatever is in it.
    pub async fn problems_for_tool(
        &self,
        session: &Session<'_>,
        items: &Items,
        owner: &dyn Owner,
    ) -> Result<Vec<Problem>, ApiError> {
        let Some((tool, (key, value))) = owner.pruner().zip(owner.keep_annotations().first())
        else {
            return Ok(Vec::new());
        };
        let mut problems = Vec::new();
        for (id, object) in self.to_prune().filter(|(id, _)| !self.is_stray(id)) {
            let text = match self.contents(session, object, items, owner).await? {
                Contents::Known(others) if others.is_empty() => continue,
                Contents::Known(others) => {
                    format!("{tool} would prune it, and {} with it", some_of(&others))
                }
                Contents::Unknown(why) => {
                    format!("{tool} would prune it with all that it holds, and {why}")
                }
            };
            let help = format!("put it back, or annotate the live one with {key}: {value}");
            problems.push(Problem::new(id, text, help));
        }
        Ok(problems)
    }

    async fn contents(
        &self,
        session: &Session<'_>,
        holder: &Value,
        items: &Items,
        owner: &dyn Owner,
    ) -> Result<Contents, ApiError> {
        let id = LiveId::of(holder);
        let defined =
            GroupKind::new(text(&holder["spec"]["group"]), text(&holder["spec"]["names"]["kind"]));
        let holds = |other: &LiveId| match id.class() {
            Class::Namespace => other.namespace.as_ref() == Some(&id.name),
            Class::Crd => other.kind.group_kind() == defined,
            _ => false,
        };
        let wanted: Vec<_> =
            items.values().map(|item| &item.id).filter(|it| holds(it)).cloned().collect();
        if id.class() == Class::Namespace && owner.home() == Some(&id.name) {
            return Ok(Contents::Unknown("the record of the set is in it".to_owned()));
        } else if !wanted.is_empty() {
            return Ok(Contents::Known(wanted));
        }
        let mut going: Vec<_> =
            self.to_prune().map(|(_, object)| object).chain(&self.gone).collect();
        if id.class() == Class::Crd && defined == TEMPLATE {
            // A template that others' constraints keep alive keeps its CRD alive.
            for template in self.to_prune().filter(|(id, _)| id.class() == Class::Template) {
                let contents = contents::of(session, template.1, &going).await?;
                if !matches!(contents, Contents::Known(others) if others.is_empty()) {
                    going.retain(|object| !std::ptr::eq(*object, template.1));
                }
            }
        }
        contents::of(session, holder, &going).await
    }

    /// Deletes nothing.
    pub async fn fates(
        &self,
        session: &Session<'_>,
        items: &Items,
        owner: &dyn Owner,
    ) -> Result<Vec<Fate<'_>>, ApiError> {
        let mut fates = Vec::new();
        for (id, object) in &self.objects {
            let why = match self.kept.get(id) {
                Some(why) => Some(why.clone()),
                // No preflight can hold a controller back.
                None if owner.controller().is_some() => None,
                None => match self.contents(session, object, items, owner).await? {
                    Contents::Known(others) if others.is_empty() => None,
                    Contents::Known(others) => {
                        Some(format!("that would also delete {}", some_of(&others)))
                    }
                    Contents::Unknown(why) => {
                        Some(format!("that would delete all that it holds, and {why}"))
                    }
                },
            };
            fates.push((id, object, why));
        }
        let is_in_use = fates.iter().any(|(id, object, why)| {
            owner.controller().is_none()
                && why.is_some()
                && id.class() == Class::Crd
                && object["spec"]["group"] == TEMPLATE.group
        });
        let is_of_gatekeeper =
            |object: &Value| live::label(object, "gatekeeper.sh/system") == Some("yes");
        for (_, _, why) in fates.iter_mut().filter(|(_, it, _)| is_in_use && is_of_gatekeeper(it)) {
            why.get_or_insert_with(|| "Gatekeeper still enforces the policy of others".to_owned());
        }
        Ok(fates)
    }

    /// Deletes what is ours to delete, and names what stays. Policy has gone before.
    pub async fn prune(
        &mut self,
        session: &Session<'_>,
        items: &Items,
        owner: &dyn Owner,
        is_asked: bool,
    ) -> Result<(), ApiError> {
        if owner.tool().is_some() {
            let strays = self.strays.clone();
            self.forget(|id| !strays.contains(id));
        } else if !is_asked {
            self.objects.keys().for_each(|id| session.tell(Event::LeftBehind(id)));
            return Ok(());
        }
        if self.objects.is_empty() {
            return Ok(());
        }
        session.tell(Event::Step(&DeployStep::Prune));
        let mut turns = BTreeMap::<_, Vec<_>>::new();
        for (id, object, why) in self.fates(session, items, owner).await? {
            match why {
                Some(why) => session.tell(Event::Spared(id, &why)),
                None => turns.entry(turn(id)).or_default().push((id.clone(), object.clone())),
            }
        }
        for objects in turns.into_values() {
            let delete = async |(id, object): &(LiveId, Value)| {
                session
                    .delete(object)
                    .await
                    .inspect(|()| session.tell(Event::Wrote(Written::Pruned, id)))
            };
            try_concurrently(&objects, delete).await?;
            objects.iter().for_each(|(id, _)| drop(self.objects.remove(id)));
        }
        Ok(())
    }
}

/// A webhook goes before the pods that answer it, and a holder after what it holds.
fn turn(id: &LiveId) -> u8 {
    match id.class() {
        _ if id.kind.group_kind().group == ADMISSION_GROUP => 0,
        Class::Template => 2,
        Class::Crd | Class::Namespace => 3,
        _ => 1,
    }
}

fn some_of(objects: &[LiveId]) -> String {
    const MOST: usize = 5;
    let named = objects.iter().take(MOST).map(ToString::to_string);
    let more = (objects.len() > MOST).then(|| format!("{} more", objects.len() - MOST));
    listing(named.chain(more), "and")
}
