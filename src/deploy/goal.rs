//! The goal of a deploy: what goes ahead of the workloads, as the preflight has settled it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::Plan;
use super::item::{Item, Items, Work};
use super::observe::{may_have_new_schema, was_written_within};
use crate::change::{Goal, Lag, Sending, Snapshot, Standing, Wanted, only_widens_webhook, spec};
use crate::cluster::{Session, fields};
use crate::gatekeeper::{CONFIG, Class};
use crate::live::{self, ApiKind, LiveId};

/// How long synced data may still be on its way, as far as a later run looks out for it.
const SLOWEST_SYNC: Duration = Duration::from_secs(300);

/// `first` is what their owner needs ahead of all else.
pub fn wanted(
    plan: &Plan<'_>,
    items: &Items,
    first: Option<Value>,
    live: &Snapshot,
) -> BTreeMap<LiveId, Wanted> {
    let (waves, mut objects) = (plan.waves_ahead(), BTreeMap::new());
    let awaited = plan.awaited_needs(&waves);
    for (wave, ix) in
        waves.iter().zip(1..).flat_map(|(it, at)| it.objects.iter().map(move |ix| (at, ix)))
    {
        let item = &items[ix];
        if item.is_left_to_kpt {
            continue;
        }
        let needs = plan.graph.all_needs(*ix).chain(item.definer);
        let wanted = Wanted {
            object: item.desired.clone(),
            spec: stored_spec(item, items, live),
            sending: match item.work {
                Work::None | Work::Recheck => Sending::Nothing,
                Work::Apply => Sending::Apply,
                Work::Replace => Sending::Replace,
            },
            needs: needs.filter_map(|need| Some(items.get(&need)?.id.clone())).collect(),
            wave,
            is_awaited: item.class.has_reports()
                || is_reported_config(item)
                || awaited.contains(ix),
            goes_last: (item.live.as_ref().zip(item.dry_run.as_ref()))
                .is_some_and(|(before, after)| only_widens_webhook(before, after)),
        };
        objects.insert(item.id.clone(), wanted);
    }
    if let Some(object) = first {
        let wanted = Wanted { sending: Sending::Apply, ..Wanted::as_it_is(&object, false) };
        objects.insert(LiveId::of(&object), wanted);
    }
    objects
}

fn stored_spec(item: &Item, items: &Items, live: &Snapshot) -> Value {
    let definer = item.definer.map(|ix| &items[&ix]);
    match &item.live {
        _ if !item.class.is_gatekeepers() => Value::Null,
        None => item.desired["spec"].clone(),
        Some(stored) if !item.is_changed() => stored["spec"].clone(),
        Some(stored) => {
            let template = definer.map(|it| &it.desired).or_else(|| live.template_of(&item.id));
            spec::as_stored(
                stored,
                &item.desired,
                template.filter(|_| item.class == Class::Constraint),
            )
        }
    }
}

/// A Config's exemptions must be in force before what they exempt. Not every Gatekeeper reports on it.
fn is_reported_config(item: &Item) -> bool {
    item.id.kind.group_kind() == CONFIG
        && item.live.as_ref().is_some_and(|live| !live::items(&live["status"]["byPod"]).is_empty())
}

/// What an earlier run, or someone else, may have set off that bears on this change.
pub fn earlier_lags(session: &Session<'_>, live: &Snapshot, goal: &Goal) -> Vec<Lag> {
    let now = Standing::new(live, goal);
    let constraints = goal.objects.keys().filter(|id| id.class() == Class::Constraint);
    let going = live.of_class(Class::Constraint).map(|(id, _)| id).filter(|id| now.is_going(id));
    let meets_old_schema = |id: &LiveId| match live.template_of(id) {
        Some(template) => may_have_new_schema(session, template),
        // The CRD of a deleted template can linger, and then gets the new one's schema.
        None => session.known(&ApiKind::constraints(&id.kind.kind)).is_some(),
    };
    let schema = constraints.filter(|id| !now.is_real(id)).chain(going).any(meets_old_schema);

    let settings = live.of_class(Class::Setting).filter(|(id, _)| goal.concerns(id));
    let recent = settings.filter(|(_, it)| was_written_within(session, it, SLOWEST_SYNC));
    let synced_at = recent.filter_map(|(_, setting)| fields::last_write(setting)).max();
    let is_older = |id: &LiveId| live.get(id).and_then(fields::last_write) <= synced_at;
    let sync = synced_at.is_some() && now.readers().any(|id| !now.is_real(id) && is_older(id));
    [schema.then_some(Lag::Schema), sync.then_some(Lag::Sync)].into_iter().flatten().collect()
}
