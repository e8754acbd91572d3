//! What a constraint does about a violation, and where.

use strum::{Display, EnumString, VariantNames};

use crate::schema::placeholder::fill;
use crate::yaml::View;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, strum::IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Deny,
    Dryrun,
    Warn,
    /// `scopedEnforcementActions` gives one of the others for each point.
    Scoped,
}

impl Action {
    pub const STRONGEST_FIRST: [Self; 3] = [Self::Deny, Self::Warn, Self::Dryrun];

    /// A constraint's `enforcementAction`. `None` if Gatekeeper does not know it, the empty one
    /// included, or if a placeholder leaves it open.
    pub fn of<'a>(constraint: impl View<'a>) -> Option<Self> {
        let written = constraint.dig(&["spec", "enforcementAction"]).filter(|it| !it.is_null());
        written.map_or(Some(Self::Deny), parsed)
    }

    /// What an expansion template puts in the place of each constraint's own, if anything.
    pub fn imposed_by<'a>(expansion: impl View<'a>) -> Option<Self> {
        expansion.text_at(&["spec", "enforcementAction"]).filter(|name| !name.is_empty())?;
        Some(Self::of(expansion).filter(|action| *action != Self::Scoped).unwrap_or(Self::Dryrun))
    }

    /// Whether it does less about a violation than `other`.
    pub fn is_weaker_than(self, other: Self) -> bool {
        let rank = |action| Self::STRONGEST_FIRST.iter().position(|each| *each == action);
        rank(self) > rank(other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
pub enum Point {
    #[strum(serialize = "validation.gatekeeper.sh")]
    Webhook,
    #[strum(serialize = "audit.gatekeeper.sh")]
    Audit,
    #[strum(serialize = "gator.gatekeeper.sh")]
    Gator,
    #[strum(serialize = "vap.k8s.io")]
    Vap,
    #[strum(serialize = "*")]
    All,
}

fn parsed<'a, T: std::str::FromStr>(value: impl View<'a>) -> Option<T> {
    fill(value.as_str()?)?.parse().ok()
}

/// Whether a constraint is known to take `action` at `point`.
pub fn takes<'a, V: View<'a>>(constraint: V, action: Action, point: Point) -> bool {
    let is_it = |entry: V| {
        let points = entry.items_at(&["enforcementPoints"]);
        let mut points = points.filter_map(|each| parsed(each.get("name")?));
        entry.get("action").and_then(parsed) == Some(action)
            && points.any(|each| [point, Point::All].contains(&each))
    };
    match Action::of(constraint) {
        Some(Action::Scoped) => {
            constraint.items_at(&["spec", "scopedEnforcementActions"]).any(is_it)
        }
        own => own == Some(action),
    }
}

/// The most that a constraint does at any of `points`. An action that Gatekeeper does not know
/// blocks nothing, but its violations are still reported.
pub fn strongest<'a>(constraint: impl View<'a>, points: &[Point]) -> Option<Action> {
    let is_taken = |action: &Action| points.iter().any(|&point| takes(constraint, *action, point));
    let unknown = || Action::of(constraint).is_none().then_some(Action::Dryrun);
    Action::STRONGEST_FIRST.into_iter().find(is_taken).or_else(unknown)
}
