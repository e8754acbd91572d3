//! Whether any request at all can come before a live constraint or mutator. What is not known
//! counts as reached, so that an answer of no is never a false alarm.

mod cause;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::Value;

pub use cause::{Cause, Exempted, Exempter, Unreached};

use super::criteria::Criteria;
use super::exemptions::{Exclusions, Process};
use super::label_selector::{Requirement, contradicted};
use super::labels::{NAME_LABEL, glob_matches};
use super::selection::selectors;
use super::subject::{Home, Source, Subject};
use super::webhook::{ADMISSION_GROUP, MUTATING, Request, VALIDATING, Webhook};
use super::{Class, Gvk};
use crate::krm::GroupKind;
use crate::krm::builtin::{SUBRESOURCE_KINDS, Scope};

/// A resource that the cluster serves for a kind.
#[derive(Clone, Debug)]
pub struct ServedKind {
    pub group: String,
    pub plural: String,
    pub scope: Scope,
}

/// What a cluster holds between a request and a policy.
#[derive(Clone, Copy)]
pub struct Admission<'a> {
    /// Every validating and mutating webhook configuration, with its `apiVersion` and `kind`.
    pub configurations: &'a [Value],
    /// The Config that Gatekeeper reads.
    pub config: Option<&'a Value>,
    pub expansions: &'a [Value],
    /// One that is missing here may have any labels.
    pub namespaces: &'a [Value],
    /// From discovery. The group is `*` for any. An empty answer means that it is not known.
    pub served: &'a dyn Fn(GroupKind<'_>) -> Vec<ServedKind>,
}

/// One sort of request that would bring a policy something that it matches.
struct Route {
    /// As a message names it.
    kind: String,
    /// Each of these three is `None` where it may be any.
    group: Option<String>,
    plural: Option<String>,
    scope: Option<Scope>,
    /// Whether the object is itself a Namespace, and so brings its own name and labels.
    is_namespace: bool,
    /// Whether the policy sees what is generated from the object, which has labels of its own.
    is_expanded: bool,
}

/// How far a request gets, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    NoWebhook,
    Rules,
    NamespaceSelector,
    ObjectSelector,
    Config,
    Policy,
}

/// One policy, and all that stands before it.
struct Way<'a> {
    /// By the name of each known Namespace.
    labels: HashMap<&'a str, &'a Value>,
    process: Process,
    criteria: Criteria<'a>,
    webhooks: Vec<Webhook<'a>>,
    exclusions: Exclusions<'a>,
    routes: Vec<Route>,
}

impl<'a> Admission<'a> {
    /// Why no request comes before a constraint or a mutator by Gatekeeper's webhook. `None` if one
    /// can, or if no webhook and no Config could change that. Its action is not looked at.
    pub fn unreached(self, policy: &'a Value) -> Option<Unreached> {
        let way = Way::new(self, policy);
        let names = way.names();
        let mut stops = Vec::new();
        for route in &way.routes {
            for home in way.homes(route, &names) {
                match way.stop(route, home) {
                    Stop::Policy => return None,
                    stop => stops.push((stop, route, home)),
                }
            }
        }
        let furthest = stops.iter().map(|(stop, ..)| *stop).max()?;
        stops.retain(|(stop, ..)| *stop == furthest);
        let namespaces = || {
            let names = stops.iter().map(|(.., home)| match home {
                Home::Named { name, .. } => *name,
                _ => "*",
            });
            widest(names.collect()).into_iter().map(str::to_owned).collect()
        };
        let cause = match furthest {
            Stop::NoWebhook => Cause::NoWebhook,
            Stop::Rules => {
                let kinds: IndexSet<_> =
                    stops.iter().map(|(_, route, _)| route.kind.clone()).collect();
                Cause::Rules { kinds: kinds.into_iter().collect() }
            }
            Stop::NamespaceSelector => Cause::NamespaceSelector { namespaces: namespaces() },
            Stop::ObjectSelector => Cause::ObjectSelector,
            Stop::Config | Stop::Policy => Cause::Config { namespaces: namespaces() },
        };
        Some(Unreached { process: way.process, cause })
    }

    /// The namespaces that a constraint or a mutator matches, and in which it never acts because
    /// of the Config or a webhook's selector. Gatekeeper's own is usually among them.
    pub fn exempted(self, policy: &'a Value) -> Vec<Exempted> {
        let mut way = Way::new(self, policy);
        // A Namespace can be given other labels, which does nothing for what is in it.
        if way.routes.iter().any(|route| !route.is_namespace && route.scope != Some(Scope::Cluster))
        {
            way.routes.retain(|route| !route.is_namespace);
        }
        let mut names = way.names();
        names.extend(way.exclusions.globs(way.process));
        names.extend(self.namespaces.iter().map(|namespace| Subject(namespace).name()));
        let exempter = |name: &'a str| {
            let one = IndexSet::from([name]);
            let stops = way.routes.iter().flat_map(|route| {
                let homes = way.homes(route, &one).into_iter();
                homes
                    .filter(|home| !matches!(home, Home::Cluster))
                    .map(|home| way.stop(route, home))
            });
            match stops.max()? {
                Stop::NamespaceSelector => Some(Exempter::Webhook),
                Stop::Config => Some(Exempter::Config),
                _ => None,
            }
        };
        names.retain(|name| exempter(name).is_some());
        let exempted = widest(names).into_iter();
        let exempted = exempted
            .filter_map(|name| Some(Exempted { namespace: name.to_owned(), by: exempter(name)? }));
        exempted.collect()
    }

    /// The requests for the kinds that `selected` names, where `*` is any.
    fn routes_to(self, selected: GroupKind<'_>, is_expanded: bool) -> Vec<Route> {
        let name = |part: &str| (part != "*").then(|| part.to_owned());
        let route = |group, plural, scope| Route {
            kind: match (selected.group, selected.kind) {
                ("*", "*") => "any kind".to_owned(),
                (group, "*") => format!("any kind of the group {group:?}"),
                (_, kind) => format!("a {kind}"),
            },
            group,
            plural,
            scope,
            is_namespace: false,
            is_expanded,
        };
        // These also come as the body of a request to a subresource, in that resource's group.
        let mut bodies = SUBRESOURCE_KINDS.into_iter().chain([GroupKind::new("", "Binding")]);
        let may_be_a_body = bodies.any(|body| {
            ["*", body.group].contains(&selected.group) && ["*", body.kind].contains(&selected.kind)
        });
        let served = if selected.kind == "*" { Vec::new() } else { (self.served)(selected) };
        if selected.group == ADMISSION_GROUP {
            Vec::new()
        } else if selected.kind == "*" && (selected.group.is_empty() || !may_be_a_body) {
            vec![route(name(selected.group), None, None)]
        } else if may_be_a_body || served.is_empty() {
            vec![route(None, None, None)]
        } else {
            let served = served.into_iter().filter(|each| each.group != ADMISSION_GROUP);
            let routes = served.map(|ServedKind { group, plural, scope }| Route {
                is_namespace: (group.as_str(), plural.as_str()) == ("", "namespaces"),
                ..route(Some(group), Some(plural), Some(scope))
            });
            routes.collect()
        }
    }

    /// The kinds from which expansion makes one that `is_selected`, in any number of steps.
    fn generators(self, is_selected: impl Fn(GroupKind<'_>) -> bool) -> IndexSet<GroupKind<'a>> {
        let mut generators = IndexSet::new();
        loop {
            let before = generators.len();
            for expansion in self.expansions {
                let made = Gvk::read(&expansion["spec"]["generatedGVK"]).group_kind();
                if is_selected(made) || generators.contains(&made) {
                    generators.extend(Gvk::applied_by(expansion).map(Gvk::group_kind));
                }
            }
            if generators.len() == before {
                return generators;
            }
        }
    }
}

impl<'a> Way<'a> {
    fn new(admission: Admission<'a>, policy: &'a Value) -> Self {
        let class = Class::of_kind(Subject(policy).gvk().group_kind());
        let (criteria, selectors) = (Criteria::of(policy), selectors(policy, class));
        // A mutator is there to change real objects, unless it says that it is for generated ones,
        // which the validating webhook makes.
        let mutates = class == Class::Mutator && criteria.source != Some(Source::Generated);
        let (process, configuration) = match mutates {
            true => (Process::MutationWebhook, MUTATING),
            false => (Process::Webhook, VALIDATING),
        };
        let mut routes = Vec::new();
        if criteria.source != Some(Source::Generated) {
            let kinds = selectors.iter().flat_map(|selector| selector.kinds_or_star());
            let kinds = kinds.filter(|kind| {
                [kind.group, kind.kind].contains(&"*") || criteria.selects_kind(*kind)
            });
            routes.extend(kinds.flat_map(|kind| admission.routes_to(kind, false)));
        }
        if criteria.source != Some(Source::Original) && !mutates {
            let is_selected =
                |kind: GroupKind<'_>| selectors.iter().any(|selector| selector.selects(kind));
            let generators = admission.generators(is_selected).into_iter();
            routes.extend(generators.flat_map(|kind| admission.routes_to(kind, true)));
        }
        let configurations = admission.configurations.iter();
        let configurations =
            configurations.filter(|each| Subject(each).gvk().group_kind() == configuration);
        let namespaces = admission.namespaces.iter();
        Self {
            labels: namespaces
                .map(|each| (Subject(each).name(), &each["metadata"]["labels"]))
                .collect(),
            process,
            criteria,
            webhooks: configurations.flat_map(Webhook::all_in).collect(),
            exclusions: admission.config.map(Exclusions::of).unwrap_or_default(),
            routes,
        }
    }

    /// Namespaces that between them stand for all. A glob stands for a name that it matches and
    /// that nothing narrower does, since no real name has a star.
    fn names(&self) -> IndexSet<&'a str> {
        let selectors = self.webhooks.iter().flat_map(|webhook| &webhook.namespace_labels);
        let by_name =
            selectors.chain(&self.criteria.namespace_labels).filter(|each| each.key == NAME_LABEL);
        let named = by_name.flat_map(|each| &each.values);
        self.criteria.namespaces_or_star().iter().chain(named).copied().collect()
    }

    /// The places where the policy could match an object that comes by `route`.
    fn homes(&self, route: &Route, names: &IndexSet<&'a str>) -> Vec<Home<'a>> {
        let is_possible = |scope| {
            let is_namespaced = scope == Scope::Namespaced;
            route.scope.is_none_or(|own| own == scope)
                && self.criteria.is_namespaced.is_none_or(|wanted| wanted == is_namespaced)
        };
        let labels_of = |name| self.labels.get(name).copied().filter(|_| !route.is_namespace);
        let has_name =
            is_possible(if route.is_namespace { Scope::Cluster } else { Scope::Namespaced });
        let named =
            names.iter().filter(|_| has_name).map(|&name| Home::named(name, labels_of(name)));
        let cluster = (is_possible(Scope::Cluster) && !route.is_namespace).then_some(Home::Cluster);
        let homes = cluster.into_iter().chain(named);
        homes.filter(|home| self.criteria.selects_home(*home) != Ok(false)).collect()
    }

    fn stop(&self, route: &Route, home: Home<'_>) -> Stop {
        let (namespace, scope) = match home {
            Home::Named { name, .. } if route.is_namespace => (name, Scope::Cluster),
            Home::Named { name, .. } => (name, Scope::Namespaced),
            _ => ("", Scope::Cluster),
        };
        let request = Request {
            group: route.group.as_deref(),
            plural: route.plural.as_deref(),
            scope: Some(scope),
            ..Request::default()
        };
        let operations: &[_] = match self.process {
            Process::MutationWebhook => &[Some("CREATE"), Some("UPDATE")],
            _ => &[None],
        };
        let stops = self.webhooks.iter().map(|webhook| {
            let labels = if route.is_expanded { &[][..] } else { &self.criteria.labels };
            if !operations.iter().any(|&operation| webhook.takes(Request { operation, ..request }))
            {
                Stop::Rules
            } else if !webhook.may_see_into(home)
                || (matches!(home, Home::Named { .. })
                    && rules_out(&webhook.namespace_labels, &self.criteria.namespace_labels))
            {
                Stop::NamespaceSelector
            } else if rules_out(&webhook.object_labels, labels) {
                Stop::ObjectSelector
            } else if self.exclusions.excludes(self.process, namespace) {
                Stop::Config
            } else {
                Stop::Policy
            }
        });
        stops.max().unwrap_or(Stop::NoWebhook)
    }
}

/// Whether a webhook's selector leaves nothing of what a policy's own would take in.
fn rules_out(webhook: &[Requirement<'_>], own: &[Requirement<'_>]) -> bool {
    contradicted(own.iter()).is_none() && contradicted(webhook.iter().chain(own)).is_some()
}

/// Without those that a glob among them takes in.
fn widest(names: IndexSet<&str>) -> Vec<&str> {
    let globs: Vec<_> = names.iter().filter(|name| name.contains('*')).collect();
    let is_taken_in = |name: &&str| {
        globs.iter().any(|glob| glob_matches(glob, name) && !glob_matches(name, glob))
    };
    names.iter().copied().filter(|name| !is_taken_in(name)).collect()
}
