//! Every rule: its id, when it runs, its code and its summary.

use Runs::{AfterPlanning, Always, EmittingCrds, ForItsApplier, Normalizing};

use super::{Context, admission, constraint, drift, object, order, package, template};
use crate::config::Config;
use crate::finding::{Findings, RuleId};

type Rule = fn(&Context<'_>, &mut Findings);

enum Runs {
    Always(Rule),
    Normalizing(Rule),
    EmittingCrds(Rule),
    /// Where the applier has it among its own rules.
    ForItsApplier(Rule),
    /// It reads the deploy plan, so its code is in `deploy/`.
    AfterPlanning,
}

impl RuleId {
    #[rustfmt::skip]
    fn row(self) -> (Runs, &'static str) {
        match self {
            Self::InvalidAnnotation => (Always(object::invalid_annotation::run), "A gatefold annotation has an unknown name or value"),
            Self::AmbiguousMerge => (Always(object::ambiguous_merge::run), "kubectl and kustomize read different values because of a <<"),
            Self::DuplicateObject => (Always(object::duplicate_object::run), "Two objects have one identity"),
            Self::ForbiddenKind => (Always(object::forbidden_kind::run), "An object's kind is in forbidKinds"),
            Self::NameLength => (Always(object::name_length::run), "A name is too long for Gatekeeper"),
            Self::TemplateKind => (Always(template::template_kind::run), "A template defines no valid kind"),
            Self::TemplateName => (Always(template::template_name::run), "A template's name is not its kind in lower case"),
            Self::TemplateTargets => (Always(template::template_targets::run), "A template does not have exactly one target"),
            Self::TemplateSchema => (Always(template::template_schema::run), "A template's schema is not structural"),
            Self::ConstraintApiVersion => (Always(constraint::constraint_api_version::run), "A constraint has an apiVersion that is not served"),
            Self::ConstraintKind => (Always(constraint::constraint_kind::run), "A constraint's kind is a misspelling of a template's"),
            Self::ConstraintParameters => (Always(constraint::constraint_parameters::run), "A constraint's parameters break its template's schema"),
            Self::MatchesNothing => (Always(constraint::matches_nothing::run), "A selector names a kind or a resource that does not exist"),
            Self::MissingTemplate => (Always(constraint::missing_template::run), "A constraint's template is not in the package"),
            Self::InvalidDependency => (Always(order::invalid_dependency::run), "A depends-on entry is malformed or names nothing"),
            Self::DependencyCycle => (Always(order::dependency_cycle::run), "Objects wait for each other"),
            Self::StageOrder => (Always(order::stage_order::run), "An object is in a stage where it cannot work"),
            Self::StrayConfig => (Always(package::stray_config::run), "The applier would send something that is not meant for the cluster"),
            Self::LeftOut => (Always(package::left_out::run), "Something looks like part of the package but is not deployed"),
            Self::MissingResource => (Always(package::missing_resource::run), "A kustomization lists something that does not exist"),
            Self::ClusterScope => (Always(object::cluster_scope::run), "A cluster-scoped object has a namespace"),
            Self::DependsOn => (Always(order::depends_on::run), "A depends-on edge is missing or would stop the apply"),
            Self::StandInCrd => (EmittingCrds(order::stand_in_crd::run), "A stand-in CRD is missing or out of date"),
            Self::KustomizationMarker => (ForItsApplier(package::kustomization_marker::run), "A kustomization is not marked as local configuration"),
            Self::Autopilot => (Always(admission::autopilot::run), "GKE Autopilot refuses an admission rule"),
            Self::WebhookCoverage => (Always(admission::webhook_coverage::run), "A rewritten webhook no longer sees some resources"),
            Self::PolicyCoverage => (Always(admission::policy_coverage::run), "A policy selects what the rewritten webhook no longer sees"),
            Self::GuessedPlural => (Always(admission::guessed_plural::run), "A rewritten rule names a resource by a guessed plural"),
            Self::ArgocdHook => (ForItsApplier(order::argocd_hook::run), "A template is an Argo CD hook"),
            Self::ArgocdOrder => (ForItsApplier(order::argocd_order::run), "A sync wave or a sync option does not follow the dependencies"),
            Self::ConfigSyncEdge => (ForItsApplier(order::config_sync_edge::run), "An edge to a constraint would block Config Sync"),
            Self::Quantity => (Normalizing(drift::quantity::run), "A quantity is not spelled as the API server stores it"),
            Self::FractionalBytes => (Normalizing(drift::fractional_bytes::run), "A size is no whole number of bytes"),
            Self::ClusterIp => (Normalizing(drift::cluster_ip::run), "A Service has an empty clusterIP"),
            Self::GatewayDefaults => (Normalizing(drift::gateway_defaults::run), "A Gateway API default is not written out"),
            Self::CaBundle => (Normalizing(drift::ca_bundle::run), "A caBundle is a placeholder"),
            Self::CreationTimestamp => (Normalizing(drift::creation_timestamp::run), "A creationTimestamp is null"),
            Self::CrdStatus => (Normalizing(drift::crd_status::run), "A CRD has a status"),
            Self::PreserveUnknownFields => (Normalizing(drift::preserve_unknown_fields::run), "A CRD spells out preserveUnknownFields: false"),
            Self::Split => (Always(package::split::run), "The package is not split into pre/ and post/"),
            Self::Stage => (Always(package::stage::run), "The package holds objects of another stage than the one asked for"),
            Self::Flux => (ForItsApplier(package::flux::run), "The Flux Kustomizations are missing or out of date"),
            Self::FluxMove => (ForItsApplier(package::flux_move::run), "Flux could prune an object that moves"),
            Self::Deploy => (AfterPlanning, "The commands that deploy the package"),
        }
    }

    /// What the rule reports, in one line.
    pub fn summary(self) -> &'static str {
        self.row().1
    }

    /// The rule's code, if the configuration turns it on.
    pub(super) fn enabled(self, config: &Config) -> Option<Rule> {
        let (is_on, rule) = match self.row().0 {
            Always(rule) => (true, rule),
            Normalizing(rule) => (config.normalize(), rule),
            EmittingCrds(rule) => (config.emit_crds, rule),
            ForItsApplier(rule) => (config.applier().own_rules.contains(&self), rule),
            AfterPlanning => return None,
        };
        (is_on && !config.ignore.contains(&self)).then_some(rule)
    }
}
