//! Every rule: its id, when it runs, its code and its summary.

use Runs::{
    AfterPlanning, Always, Checking, Comparing, EmittingCrds, ForItsApplier, Normalizing,
    WhileReading,
};

use super::{
    Context, admission, change, constraint, drift, install, mutator, object, order, package,
    template,
};
use crate::change::Review;
use crate::config::{Config, Mode};
use crate::finding::{Findings, RuleId};

type Rule = fn(&Context<'_>, &mut Findings);
type ChangeRule = fn(&Context<'_>, &Review<'_>, &mut Findings);

enum Runs {
    Always(Rule),
    /// It needs an engine, and those never run where files or a cluster are changed.
    Checking(Rule),
    Normalizing(Rule),
    EmittingCrds(Rule),
    /// Where the applier has it among its own rules.
    ForItsApplier(Rule),
    /// Where there is a base, which the function never has.
    Comparing(ChangeRule),
    /// It reads the deploy plan or the cluster, so its code is in `recipe/` or `deploy/`.
    AfterPlanning,
    /// It comes before there is a package, so `check` reports it itself.
    WhileReading,
}

impl RuleId {
    #[rustfmt::skip]
    fn row(self) -> (Runs, &'static str) {
        match self {
            Self::InvalidAnnotation => (Always(object::invalid_annotation::run), "A gatefold annotation has an unknown name or value"),
            Self::AmbiguousMerge => (Always(object::ambiguous_merge::run), "kubectl and kustomize read different values because of a <<"),
            Self::RepeatedKey => (Always(object::repeated_key::run), "A mapping has a key twice"),
            Self::DuplicateObject => (Always(object::duplicate_object::run), "Two objects have one identity"),
            Self::ForbiddenKind => (Always(object::forbidden_kind::run), "An object's kind is in forbidKinds"),
            Self::NameLength => (Always(object::name_length::run), "A name is too long for Gatekeeper"),
            Self::ObjectType => (Always(object::object_type::run), "An object's apiVersion or kind is missing, or its key is misspelt"),
            Self::UnservedKind => (Always(object::unserved_kind::run), "One of Gatekeeper's kinds has an apiVersion or a spelling that is not served"),
            Self::ObjectMetadata => (Always(object::object_metadata::run), "A name, a label or an annotation is malformed"),
            Self::ObjectSchema => (Always(object::object_schema::run), "An object breaks the schema of its Gatekeeper kind"),
            Self::UnknownField => (Always(object::unknown_field::run), "A field is misspelt, misplaced or unknown"),
            Self::NullField => (Always(object::null_field::run), "A field is null"),
            Self::TemplateKind => (Always(template::template_kind::run), "A template defines no valid kind"),
            Self::TemplateName => (Always(template::template_name::run), "A template's name is not its kind in lower case"),
            Self::TemplateTargets => (Always(template::template_targets::run), "A template does not have Gatekeeper's one target"),
            Self::TemplateSchema => (Always(template::template_schema::run), "A template's schema is not one that a CRD may have"),
            Self::TemplateEngine => (Always(template::template_engine::run), "A template has no code that Gatekeeper runs, or code that it ignores"),
            Self::InvalidRego => (Checking(template::invalid_rego::run), "A template's Rego does not compile, or cannot work"),
            Self::InvalidCel => (Checking(template::invalid_cel::run), "A template's CEL does not compile"),
            Self::AbsentInput => (Checking(template::absent_input::run), "A template's code reads what is never there"),
            Self::OptionalField => (Checking(template::optional_field::run), "CEL reads an optional field with no test for it"),
            Self::Bypass => (Checking(template::bypass::run), "There is a way around a policy"),
            Self::ConstraintApiVersion => (Always(constraint::constraint_api_version::run), "A constraint has an apiVersion that is not served"),
            Self::ConstraintKind => (Always(constraint::constraint_kind::run), "A constraint's kind is a misspelling of a template's"),
            Self::ConstraintParameters => (Always(constraint::constraint_parameters::run), "A constraint's parameters break its template's schema"),
            Self::MissingParameter => (Checking(constraint::missing_parameter::run), "A constraint leaves out a parameter that its template needs"),
            Self::MisspeltParameter => (Checking(constraint::misspelt_parameter::run), "An open schema lets a misspelt parameter through"),
            Self::EnforcementAction => (Always(constraint::enforcement_action::run), "An enforcement action or point is unknown or ignored"),
            Self::InvalidSelector => (Always(constraint::invalid_selector::run), "A label selector is malformed"),
            Self::MatchesNothing => (Always(constraint::matches_nothing::run), "A selector can match nothing"),
            Self::IgnoredMatch => (Always(constraint::ignored_match::run), "A part of match narrows nothing"),
            Self::WrongWorkload => (Checking(constraint::wrong_workload::run), "A policy looks for one workload's fields in another"),
            Self::MissingTemplate => (Always(constraint::missing_template::run), "A constraint's template is not in the package"),
            Self::InvalidMutator => (Always(mutator::invalid_mutator::run), "A mutator's location, applyTo or parameters are invalid"),
            Self::MutatorField => (Checking(mutator::mutator_field::run), "A mutator does not fit the fields of its kind"),
            Self::ImmutableField => (Checking(mutator::immutable_field::run), "A mutator keeps older Pods from being updated"),
            Self::MutatorConflict => (Always(mutator::mutator_conflict::run), "Two mutators disagree about a field's shape"),
            Self::InvalidExpansion => (Always(mutator::invalid_expansion::run), "An expansion template is incomplete or forms a cycle"),
            Self::ExpansionSource => (Always(mutator::expansion_source::run), "An expansion template's source is not in the kinds that it expands"),
            Self::InvalidProvider => (Always(install::invalid_provider::run), "An external data provider has no HTTPS URL or no certificate"),
            Self::MissingProvider => (Checking(install::missing_provider::run), "A policy asks a provider of external data that does not exist"),
            Self::GatekeeperVersion => (Always(install::gatekeeper_version::run), "A policy does not work on this version of Gatekeeper"),
            Self::UnreadConfig => (Always(install::unread_config::run), "Gatekeeper does not read a Config, or a part of it"),
            Self::IgnoreLabel => (Always(install::ignore_label::run), "A Namespace that is not exempt has the ignore label"),
            Self::InventorySync => (Checking(install::inventory_sync::run), "Nothing syncs a kind that a template looks up"),
            Self::NeverSent => (Checking(install::never_sent::run), "A policy waits for a request that the webhook is never sent"),
            Self::LockOut => (Checking(install::lock_out::run), "A policy or a webhook can stop the Pods that the cluster needs"),
            Self::SelfDenial => (Checking(constraint::self_denial::run), "The package's policies deny one of its own workloads or Namespaces"),
            Self::UnsafeChange => (Comparing(change::unsafe_change::run), "Flux, Argo CD or Config Sync cannot make this change in one sync"),
            Self::WeakerEnforcement => (Comparing(change::weaker_enforcement::run), "This change makes enforcement weaker"),
            Self::Unjudged => (Checking(object::unjudged::run), "Something could not be judged"),
            Self::UnreadableFile => (WhileReading, "A file cannot be parsed"),
            Self::UnreadPolicy => (WhileReading, "This file holds Gatekeeper objects that were not checked"),
            Self::NotBuilt => (Always(package::not_built::run), "An overlay or a chart cannot be built"),
            Self::NothingChecked => (Checking(package::nothing_checked::run), "There is no object to check"),
            Self::InvalidDependency => (Always(order::invalid_dependency::run), "A depends-on entry is malformed or names nothing"),
            Self::DependencyCycle => (Always(order::dependency_cycle::run), "Objects wait for each other"),
            Self::StageOrder => (Always(order::stage_order::run), "An object is in a stage where it cannot work"),
            Self::StrayConfig => (Always(package::stray_config::run), "The applier would send something that is not meant for the cluster"),
            Self::LeftOut => (Always(package::left_out::run), "Something looks like part of the package but is not deployed"),
            Self::MissingResource => (Always(package::missing_resource::run), "A kustomization lists something that does not exist"),
            Self::Upstream => (Always(package::upstream::run), "kpt pkg update drops an upstream's changes to a split package"),
            Self::SetterCopies => (Always(package::setter_copies::run), "The two stages' copies of a setter disagree"),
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
            Self::ArgocdPrune => (ForItsApplier(order::argocd_prune::run), "An Application does not prune last and in the background"),
            Self::ArgocdServerSide => (ForItsApplier(order::argocd_server_side::run), "Argo CD cannot sync a new schema field together with its parameter"),
            Self::ConfigSyncEdge => (ForItsApplier(order::config_sync_edge::run), "An edge to a constraint would block Config Sync"),
            Self::Quantity => (Normalizing(drift::quantity::run), "A quantity is not spelled as the API server stores it"),
            Self::FractionalBytes => (Normalizing(drift::fractional_bytes::run), "A size is no whole number of bytes"),
            Self::ClusterIp => (Normalizing(drift::cluster_ip::run), "A Service has an empty clusterIP"),
            Self::GatewayDefaults => (Normalizing(drift::gateway_defaults::run), "A Gateway API default is not written out"),
            Self::SchemaDefaults => (Normalizing(drift::schema_defaults::run), "A default that shows as drift is not written out"),
            Self::CaBundle => (Normalizing(drift::ca_bundle::run), "A caBundle is a placeholder"),
            Self::CreationTimestamp => (Normalizing(drift::creation_timestamp::run), "A creationTimestamp is null"),
            Self::CrdStatus => (Normalizing(drift::crd_status::run), "A CRD has a status"),
            Self::PreserveUnknownFields => (Normalizing(drift::preserve_unknown_fields::run), "A CRD spells out preserveUnknownFields: false"),
            Self::Split => (Always(package::split::run), "The package is not split into pre/ and post/"),
            Self::Stage => (Always(package::stage::run), "The package holds objects of another stage than the one asked for"),
            Self::Flux => (ForItsApplier(package::flux::run), "The Flux Kustomizations are missing or out of date"),
            Self::FluxMove => (ForItsApplier(package::flux_move::run), "Flux could prune an object that moves"),
            Self::FluxSubstitution => (ForItsApplier(package::flux_substitution::run), "Flux leaves a placeholder unfilled, or replaces a part of the code"),
            Self::Deploy => (AfterPlanning, "The commands that deploy the package"),
            Self::NotEnforced => (AfterPlanning, "The policy is stored, and no request would meet it"),
        }
    }

    /// What the rule reports, in one line.
    pub fn summary(self) -> &'static str {
        self.row().1
    }

    pub(super) fn enabled_for_a_change(self, config: &Config) -> Option<ChangeRule> {
        let Comparing(rule) = self.row().0 else { return None };
        (!config.ignore.contains(&self)).then_some(rule)
    }

    /// The rule's code, if the configuration turns it on.
    pub(super) fn enabled(self, config: &Config) -> Option<Rule> {
        let (is_on, rule) = match self.row().0 {
            Always(rule) => (true, rule),
            Checking(rule) => (config.mode == Mode::Check, rule),
            Normalizing(rule) => (config.normalize(), rule),
            EmittingCrds(rule) => (config.emit_crds, rule),
            ForItsApplier(rule) => (config.applier().own_rules.contains(&self), rule),
            Comparing(_) | AfterPlanning | WhileReading => return None,
        };
        (is_on && !config.ignore.contains(&self)).then_some(rule)
    }
}
