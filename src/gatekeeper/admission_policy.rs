//! The ValidatingAdmissionPolicy that Gatekeeper makes of a CEL template, and a constraint's binding
//! to it. The API server enforces these itself, beside Gatekeeper's webhook.

use super::action::{self, Action, Point};
use super::code::{Engine, Target};
use super::versions::{Feature, Versions};
use crate::krm::GroupKind;
use crate::yaml::Node;

/// Whether the API server runs admission policies on this kind.
pub fn judges(kind: GroupKind<'_>) -> bool {
    kind.group != super::webhook::ADMISSION_GROUP || kind.kind.ends_with("WebhookConfiguration")
}

#[derive(Clone, Copy)]
pub struct AdmissionPolicy {
    /// Whether the template asks for it, rather than leave that to Gatekeeper's default.
    is_asked_for: bool,
}

impl AdmissionPolicy {
    /// `None` for a template that has no CEL, or says `generateVAP: false`.
    pub fn of(template: Node<'_>) -> Option<Self> {
        let target = Target::of(template).filter(Target::generates_policy)?;
        Some(Self { is_asked_for: target.source(Engine::Cel)?.get("generateVAP").is_some() })
    }

    pub fn exists(self, has: impl Fn(Feature) -> bool) -> bool {
        self.is_asked_for || has(Feature::DefaultPolicies)
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub action: Action,
    policy: AdmissionPolicy,
    /// Whether the constraint names the enforcement point.
    is_asked_for: bool,
}

impl Binding {
    /// `None` if no version would make one.
    pub fn of(constraint: Node<'_>, template: Node<'_>) -> Option<Self> {
        Some(Self {
            policy: AdmissionPolicy::of(template)?,
            is_asked_for: Action::of(constraint)? == Action::Scoped,
            action: action::strongest(constraint, &[Point::Vap])?,
        })
    }

    pub fn exists(self, has: impl Fn(Feature) -> bool) -> bool {
        self.policy.exists(&has) && (self.is_asked_for || has(Feature::DefaultBindings))
    }

    /// Whether it acts even where Gatekeeper's Config or webhook exempts. `None` if that depends
    /// on the version.
    pub fn ignores_exemptions(self, versions: Versions) -> Option<bool> {
        versions
            .answer(|it| self.exists(|feature| it.has(feature)) && !it.has(Feature::PolicyScope))
    }
}
