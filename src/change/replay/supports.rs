//! A constraint that is in force without what it was written to have beside it: its synced data, an
//! exemption, or a mutator. It can then deny what both revisions admit.

use super::check::{Check, values_in};
use super::moment::{End, Moment};
use super::overlap::{self, Spot};
use super::risk::{Cause, Risk};
use crate::change::revision::{Declared, Revision};
use crate::change::settings::{excluded, synced_by};
use crate::change::spec::{may_read_inventory, mentions};
use crate::engine::judge::Lookups;
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::labels::glob_matches;
use crate::gatekeeper::location::Location;
use crate::gatekeeper::{self, CONFIG, Class, Criteria, Process};
use crate::live::{self, LiveId, same};
use crate::yaml::Path;

pub fn risks(moment: &Moment<'_>) -> Vec<Risk> {
    let mut found = without_data(moment);
    for check in moment.checks.values() {
        if let Some(ends) = moment.ends_of(check) {
            found.extend(without_exemption(check, ends, moment));
            found.extend(without_mutator(check, ends, moment));
        }
    }
    found
}

fn looks_up(check: &Check<'_>, kind: &str) -> bool {
    let template = check.template.filter(|it| may_read_inventory(&it.object));
    template.is_some_and(|it| it.reads().is_none_or(|reads| Lookups::of(reads).includes(kind)))
}

fn without_data(moment: &Moment<'_>) -> Vec<Risk> {
    let mut found = Vec::new();
    for (with, without, is_coming) in
        [(moment.new, moment.old, true), (moment.old, moment.new, false)]
    {
        let missing = &(&with.revision.synced() - &without.revision.synced()) - &moment.data;
        for (kind, check) in
            missing.iter().flat_map(|kind| moment.checks.values().map(move |it| (kind, it)))
        {
            let does_without =
                without.checks.get(check.id).is_some_and(|it| looks_up(it, &kind.kind));
            let mut settings = with.revision.of_class(Class::Setting);
            if let Some((setting, _)) =
                settings.find(|(id, it)| synced_by(id, it.spec()).contains(kind))
                && looks_up(check, &kind.kind)
                && !does_without
            {
                let (id, kind) = (check.id, &kind.kind);
                let text = match is_coming {
                    true => format!(
                        "{id} would be in force seconds before the {kind} objects that it looks up are synced, and would misjudge until then"
                    ),
                    false => format!(
                        "{kind} objects would stop being synced while {id} still looks them up, and it would misjudge until it follows"
                    ),
                };
                let risk = Risk::new(Cause::Unsupported, id, vec![setting.clone()], text);
                found.push(Risk { is_by_engine: true, ..risk });
            }
        }
    }
    found
}

/// Whether the revision would ask the same of that spot anyway.
fn is_also_asked(check: &Check<'_>, spot: Spot<'_>, end: &End<'_>) -> bool {
    let both = [&check.criteria; 2];
    end.checks
        .values()
        .any(|it| it.asks_the_same(check) && overlap::takes_all(&it.criteria, both, spot))
}

fn exemptions(revision: &Revision) -> Vec<(&LiveId, &str)> {
    let configs =
        revision.of_class(Class::Setting).filter(|(id, _)| id.kind.group_kind() == CONFIG);
    let globs = configs.flat_map(|(id, it)| {
        excluded(it.spec(), Process::Webhook).into_iter().map(move |glob| (id, glob))
    });
    globs.collect()
}

fn without_exemption<'r>(
    check: &Check<'r>,
    [own, other]: [&'r End<'r>; 2],
    moment: &Moment<'r>,
) -> Option<Risk> {
    let [wanted, there] = [own.revision, moment.stored].map(exemptions);
    let by = |all: &[(&'r LiveId, &str)], name| {
        all.iter().find(|(_, glob)| glob_matches(glob, name)).map(|it| it.0)
    };
    if wanted == there || !action::takes(&check.constraint.object, Action::Deny, Point::Webhook) {
        return None;
    }
    let names: Vec<_> = wanted.iter().map(|(_, glob)| *glob).collect();
    let later = Vec::from_iter(other.checks.get(check.id).map(|it| &it.criteria));
    overlap::shared([&check.criteria; 2], &later, &names).into_iter().find_map(|spot| {
        let config = by(&wanted, spot.namespace).filter(|_| by(&there, spot.namespace).is_none())?;
        let text = format!(
            "{} version of {} would be in force while {} is not exempt, and could deny there what both revisions admit",
            version(own, moment), check.id, spot.namespace
        );
        let risk = Risk::new(Cause::Unsupported, config, vec![check.id.clone()], text);
        (!is_also_asked(check, spot, other)).then(|| risk.at(Path::of(&["spec", "match"])))
    })
}

fn version(end: &End<'_>, moment: &Moment<'_>) -> &'static str {
    if std::ptr::eq(end.revision, moment.old.revision) { "the old" } else { "the new" }
}

/// Its `match`, with the kinds that it applies to.
fn reach(mutator: &Declared) -> Criteria<'_> {
    Criteria {
        kinds: gatekeeper::selectors(&mutator.object, Class::Mutator),
        ..Criteria::of(&mutator.object)
    }
}

fn without_mutator<'r>(
    check: &Check<'r>,
    [own, other]: [&'r End<'r>; 2],
    moment: &Moment<'r>,
) -> Vec<Risk> {
    let is_as_it_was = |id, mutator: &Declared| {
        moment.stored.get(id).is_some_and(|it| same(it.spec(), mutator.spec()))
    };
    let changed = own.revision.of_class(Class::Mutator).filter(|(id, it)| !is_as_it_was(id, it));
    let risks = changed.filter_map(|(id, mutator)| {
        let location = live::text(&mutator.spec()["location"]);
        let path: Location = location.parse().ok()?;
        let field = (0..path.0.len()).rev().find_map(|at| path.field(at))?;
        let values = &check.values;
        if !values.contains(field) && !check.template.is_some_and(|it| mentions(&it.object, field)) {
            return None;
        }
        // Another value will do, unless the constraint asks for this one.
        let assigned = |it: &Declared| values_in(&it.spec()["parameters"]);
        let asked = &assigned(mutator) & values;
        let others = moment.stored.of_class(Class::Mutator).map(|(_, it)| it);
        let others = others.filter(|it| it.spec()["location"] == location && assigned(it).is_superset(&asked));
        let (others, wanted): (Vec<_>, _) = (others.map(|it| reach(it)).collect(), reach(mutator));
        let both = [&check.criteria, &wanted];
        let named: Vec<_> = others.iter().chain(other.checks.get(check.id).map(|it| &it.criteria)).collect();
        overlap::shared(both, &named, &[]).into_iter().find(|spot| {
            !others.iter().any(|it| overlap::takes_all(it, both, *spot)) && !is_also_asked(check, *spot, other)
        })?;
        let text = format!(
            "{} version of {} would be in force while {id} does not set {location} for it, and could deny what both revisions admit",
            version(own, moment),
            check.id,
        );
        Some(Risk::new(Cause::Unsupported, id, vec![check.id.clone()], text).at(Path::of(&["spec", "location"])))
    });
    risks.collect()
}
