//! What a constraint does about a violation, and where.

use strum::{Display, EnumString, VariantNames};

use crate::schema::placeholder::settled;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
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

/// Whether a constraint is known to take `action` at `point`.
pub fn takes(constraint: Node<'_>, action: Action, point: Point) -> bool {
    fn parsed<T: std::str::FromStr>(node: Node<'_>, key: &str) -> Option<T> {
        settled(node.get(key)?)?.parse().ok()
    }
    let Some(spec) =
        constraint.get("spec").filter(|spec| spec.text_at(&["enforcementAction"]).is_some())
    else {
        return action == Action::Deny;
    };
    match parsed(spec, "enforcementAction") {
        Some(Action::Scoped) => spec.items_at(&["scopedEnforcementActions"]).any(|entry| {
            let mut points =
                entry.items_at(&["enforcementPoints"]).filter_map(|each| parsed(each, "name"));
            parsed(entry, "action") == Some(action)
                && points.any(|each| [point, Point::All].contains(&each))
        }),
        own => own == Some(action),
    }
}

/// The most that a constraint does at any of `points`. An action that Gatekeeper does not know
/// blocks nothing, but its violations are still reported.
pub fn strongest(constraint: Node<'_>, points: &[Point]) -> Option<Action> {
    let is_taken = |action: &Action| points.iter().any(|&point| takes(constraint, *action, point));
    let unknown = || match constraint.text_at(&["spec", "enforcementAction"]) {
        Some("scoped") => None,
        Some("") => Some(Action::Deny),
        _ => Some(Action::Dryrun),
    };
    Action::STRONGEST_FIRST.into_iter().find(is_taken).or_else(unknown)
}
