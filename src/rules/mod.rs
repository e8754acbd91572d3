//! One file per rule: the package and its configuration in, findings that carry their edits out.
//! Rules know nothing of each other and do no I/O.

mod argocd_hook;
mod argocd_order;
mod autopilot;
mod ca_bundle;
mod cluster_ip;
mod cluster_scope;
mod config_sync_edge;
mod constraint_api_version;
mod constraint_kind;
mod constraint_parameters;
mod crd_status;
mod creation_timestamp;
mod dependency_cycle;
mod depends_on;
mod deploy;
mod duplicate_object;
mod flux;
mod flux_move;
mod forbidden_kind;
mod fractional_bytes;
mod gateway_defaults;
mod guessed_plural;
mod invalid_annotation;
mod invalid_dependency;
mod kustomization_marker;
mod left_out;
mod matches_nothing;
mod missing_template;
mod name_length;
mod policy_coverage;
mod preserve_unknown_fields;
mod quantity;
mod split;
mod stage;
mod stage_order;
mod stand_in_crd;
mod stray_config;
mod template_kind;
mod template_name;
mod template_schema;
mod template_targets;
mod webhook_coverage;

use crate::admission::Rewrites;
use crate::config::{Applier, Config};
use crate::finding::{Findings, RuleId};
use crate::graph::{Graph, Layout};
use crate::krm::{ObjectIx, Package};
use crate::yaml::{Edit, Node, Path};

/// All that is known of a package before any rule runs.
pub struct Context<'a> {
    pub package: &'a Package<'a>,
    pub config: &'a Config,
    pub graph: Graph<'a>,
    pub layout: Layout,
    pub rewrites: Rewrites<'a>,
    /// The rendered package's path, as commands should spell it.
    pub root: &'a str,
}

impl<'a> Context<'a> {
    pub fn new(package: &'a Package<'a>, config: &'a Config, root: &'a str) -> Self {
        let graph = Graph::new(package, config);
        let (layout, rewrites) = (Layout::new(&graph), Rewrites::plan(&graph));
        Self { package, config, graph, layout, rewrites, root }
    }
}

type Rule = fn(&Context<'_>, &mut Findings);

/// The rule's code, if the configuration turns it on.
pub fn enabled(id: RuleId, config: &Config) -> Option<Rule> {
    let (normalize, applier) = (config.normalize(), config.applier);
    let (is_on, rule): (bool, Rule) = match id {
        RuleId::InvalidAnnotation => (true, invalid_annotation::run),
        RuleId::DuplicateObject => (true, duplicate_object::run),
        RuleId::ForbiddenKind => (true, forbidden_kind::run),
        RuleId::NameLength => (true, name_length::run),
        RuleId::TemplateKind => (true, template_kind::run),
        RuleId::TemplateName => (true, template_name::run),
        RuleId::TemplateTargets => (true, template_targets::run),
        RuleId::TemplateSchema => (true, template_schema::run),
        RuleId::ConstraintApiVersion => (true, constraint_api_version::run),
        RuleId::ConstraintKind => (true, constraint_kind::run),
        RuleId::ConstraintParameters => (true, constraint_parameters::run),
        RuleId::MatchesNothing => (true, matches_nothing::run),
        RuleId::MissingTemplate => (true, missing_template::run),
        RuleId::InvalidDependency => (true, invalid_dependency::run),
        RuleId::DependencyCycle => (true, dependency_cycle::run),
        RuleId::StageOrder => (true, stage_order::run),
        RuleId::StrayConfig => (true, stray_config::run),
        RuleId::LeftOut => (true, left_out::run),
        RuleId::ClusterScope => (true, cluster_scope::run),
        RuleId::DependsOn => (true, depends_on::run),
        RuleId::StandInCrd => (config.emit_crds, stand_in_crd::run),
        RuleId::KustomizationMarker => (applier == Applier::Kpt, kustomization_marker::run),
        RuleId::Autopilot => (true, autopilot::run),
        RuleId::WebhookCoverage => (true, webhook_coverage::run),
        RuleId::PolicyCoverage => (true, policy_coverage::run),
        RuleId::GuessedPlural => (true, guessed_plural::run),
        RuleId::ArgocdHook => (applier == Applier::Argocd, argocd_hook::run),
        RuleId::ArgocdOrder => (applier == Applier::Argocd, argocd_order::run),
        RuleId::ConfigSyncEdge => (applier == Applier::ConfigSync, config_sync_edge::run),
        RuleId::Quantity => (normalize, quantity::run),
        RuleId::FractionalBytes => (normalize, fractional_bytes::run),
        RuleId::ClusterIp => (normalize, cluster_ip::run),
        RuleId::GatewayDefaults => (normalize, gateway_defaults::run),
        RuleId::CaBundle => (normalize, ca_bundle::run),
        RuleId::CreationTimestamp => (normalize, creation_timestamp::run),
        RuleId::CrdStatus => (normalize, crd_status::run),
        RuleId::PreserveUnknownFields => (normalize, preserve_unknown_fields::run),
        RuleId::Split => (true, split::run),
        RuleId::Stage => (true, stage::run),
        RuleId::Flux => (applier == Applier::Flux, flux::run),
        RuleId::FluxMove => (applier == Applier::Flux, flux_move::run),
        RuleId::Deploy => (true, deploy::run),
    };
    (is_on && !config.ignore.contains(&id)).then_some(rule)
}

/// A value as a message shows it: JSON, cut short.
fn shown(value: Node<'_>) -> String {
    const LONGEST: usize = 80;
    let text = value.to_json().to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Reports and removes a value that the API server would not keep.
fn remove_value(out: &mut Findings, object: ObjectIx, field: Path, old: Node<'_>, why: &str) {
    let message = format!("remove {field}, which is {}: {why}", shown(old));
    out.edit(object, field.clone(), message, [Edit::remove(field)]);
}
