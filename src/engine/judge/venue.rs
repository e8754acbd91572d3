//! On whose behalf objects are judged.

use crate::gatekeeper::action::Point;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    /// As `gator verify`: an object is taken as it is written, with no request around it.
    Suite,
    /// Manifests that someone means to create. What is scoped to gator counts too.
    Manifests,
    /// A package's own objects, as they are created.
    Package,
    /// Live objects, as if each were created again.
    Cluster,
    /// Manifests that someone means to create in a cluster, by that cluster's policy.
    Live,
    /// Live objects as they are, with no request around them.
    Audit,
}

impl Venue {
    /// The API server enforces only CEL.
    pub(super) fn points(self, has_cel: bool) -> Vec<Point> {
        let mut points = match self {
            Self::Suite => return vec![Point::Gator],
            Self::Audit => return vec![Point::Audit],
            Self::Manifests => vec![Point::Webhook, Point::Gator],
            Self::Package | Self::Cluster | Self::Live => vec![Point::Webhook],
        };
        points.extend(has_cel.then_some(Point::Vap));
        points
    }

    /// Whether objects come in requests, which mutators and a template's `operations` go by.
    pub(super) fn has_requests(self) -> bool {
        !matches!(self, Self::Suite | Self::Audit)
    }

    /// Whether objects are manifests, which the API server has yet to complete.
    pub(super) fn completes(self) -> bool {
        matches!(self, Self::Manifests | Self::Package | Self::Live)
    }

    /// Whether the policy is what a cluster has taken.
    pub fn has_live_policy(self) -> bool {
        matches!(self, Self::Cluster | Self::Live | Self::Audit)
    }

    /// Whether `${NAME}` in a policy is yet to be filled in.
    pub(super) fn has_placeholders(self) -> bool {
        matches!(self, Self::Manifests | Self::Package)
    }
}
