//! What a constraint does about a violation, and where.

use strum::{EnumString, VariantNames};

use crate::schema::placeholder::settled;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Deny,
    Dryrun,
    Warn,
    /// `scopedEnforcementActions` gives one of the others for each point.
    Scoped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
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
