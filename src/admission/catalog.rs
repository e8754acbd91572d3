//! Every resource that a package lets us name: built in, defined in it, asked for, or served.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::rule::{Rule, is_restricted};
use crate::config::marks::Generated;
use crate::gatekeeper::webhook::split;
use crate::gatekeeper::{self, Class};
use crate::graph::Graph;
use crate::krm::builtin::{self, Resource, Scope};
use crate::krm::{GroupKind, ObjectIx};
use crate::yaml::Path;

/// A kind that a policy selects and nothing defines.
pub struct Guess<'a> {
    pub policy: ObjectIx,
    pub field: Path,
    /// The group is `*` if the policy takes any.
    pub group_kind: GroupKind<'a>,
    pub plural: String,
}

/// A resource that a cluster's discovery lists.
#[derive(Clone, Debug)]
pub struct ServedResource {
    pub group: String,
    pub plural: String,
    /// Such as `status`.
    pub subresources: Vec<String>,
}

/// Why a resource is in the catalog. The later reasons are the stronger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    BuiltIn,
    /// Gatekeeper validates its own kinds through its wildcard.
    Gatekeepers,
    /// The cluster serves it, or will once the package is deployed.
    Served,
    Package,
}

type GroupAndPlural<'a> = (&'a str, Cow<'a, str>);

pub struct Catalog<'a> {
    /// By lower-case kind and by plural.
    known: HashMap<String, Vec<Resource<'a>>>,
    built_in_groups: HashSet<&'static str>,
    listed: BTreeMap<GroupAndPlural<'a>, (Reason, Option<Scope>)>,
    /// The subresources of those that only the cluster knows.
    subresources: HashMap<(&'a str, &'a str), Vec<&'a String>>,
    pub guesses: Vec<Guess<'a>>,
}

impl<'a> Catalog<'a> {
    /// Enough for look-ups. Expanding a rule also needs [`Self::with_requests`].
    pub fn new(graph: &Graph<'a>) -> Self {
        let built_in = builtin::resources().iter().chain(&builtin::REMOVED);
        let built_in_groups = built_in.map(|resource| resource.group_kind.group).collect();
        let mut catalog = Self {
            known: HashMap::default(),
            built_in_groups,
            listed: BTreeMap::new(),
            subresources: HashMap::default(),
            guesses: Vec::new(),
        };
        let crds = graph.of_class(Class::Crd).filter(|(_, crd)| Generated::of(crd).is_none());
        let resources =
            (builtin::resources().iter().map(|&resource| (resource, Some(Reason::BuiltIn))))
                .chain(builtin::REMOVED.map(|resource| (resource, None)))
                .chain(gatekeeper::RESOURCES.map(|resource| (resource, Some(Reason::Gatekeepers))))
                .chain(crds.filter_map(|(_, crd)| {
                    Some((Resource::defined_by(crd)?, Some(Reason::Package)))
                }));
        for (resource, reason) in resources {
            for name in [resource.group_kind.kind.to_lowercase(), resource.plural.to_owned()] {
                catalog.known.entry(name).or_default().push(resource);
            }
            if let Some(reason) = reason {
                catalog.list(
                    resource.group_kind.group,
                    resource.plural,
                    reason,
                    Some(resource.scope),
                );
            }
        }
        catalog
    }

    /// Adds what the package's policies and the configuration ask for.
    pub fn with_requests(mut self, graph: &Graph<'a>) -> Self {
        let defined = graph.template_kinds().into_iter().map(|(kind, _)| kind);
        let used = graph.of_class(Class::Constraint).map(|(_, constraint)| constraint.kind());
        for kind in defined.chain(used).chain(graph.config.external_templates()) {
            self.list(
                gatekeeper::CONSTRAINTS,
                kind.to_lowercase(),
                Reason::Gatekeepers,
                Some(Scope::Cluster),
            );
        }
        let mut configured = HashSet::default();
        for extra in &graph.config.webhook_resources {
            self.list(&extra.group, &extra.resource, Reason::Package, None);
            configured.extend([
                (extra.group.as_str(), extra.resource.clone()),
                ("*", extra.resource.clone()),
            ]);
        }
        for (ix, policy) in graph.deployed() {
            for selector in graph
                .class(ix)
                .map(|class| gatekeeper::selectors(policy.node, class))
                .unwrap_or_default()
            {
                let groups = selector.groups_or_star();
                for &kind in &selector.kinds {
                    for group_kind in groups.iter().map(|group| GroupKind { group, kind }) {
                        let Some(plural) = self.request(group_kind) else { continue };
                        if !configured.contains(&(group_kind.group, plural.clone())) {
                            self.guesses.push(Guess {
                                policy: ix,
                                field: selector.field.clone(),
                                group_kind,
                                plural,
                            });
                        }
                    }
                }
            }
        }
        self
    }

    /// Adds what a cluster serves. It comes last, so that a resource which the package brings is
    /// treated alike before and after it is deployed.
    pub(super) fn with_served(mut self, served: &'a [ServedResource]) -> Self {
        for (reason, _) in self.listed.values_mut() {
            *reason = Reason::Served.max(*reason);
        }
        for ServedResource { group, plural, subresources } in served {
            let (id, key) = ((group.as_str(), plural.as_str()), (group.as_str(), plural.into()));
            if self.subresources.contains_key(&id) || !self.listed.contains_key(&key) {
                self.listed.insert(key, (Reason::Served, None));
                self.subresources.entry(id).or_default().extend(subresources);
            }
        }
        self
    }

    fn list(
        &mut self,
        group: &'a str,
        plural: impl Into<Cow<'a, str>>,
        reason: Reason,
        scope: Option<Scope>,
    ) {
        let entry = self.listed.entry((group, plural.into())).or_insert((reason, scope));
        entry.0 = entry.0.max(reason);
    }

    /// Lists a selected kind. Returns its plural if that had to be guessed.
    fn request(&mut self, selected: GroupKind<'a>) -> Option<String> {
        let GroupKind { group, kind } = selected;
        let known = self.resources_of(selected);
        for resource in &known {
            self.list(
                resource.group_kind.group,
                resource.plural,
                Reason::Package,
                Some(resource.scope),
            );
        }
        // A selector crosses all its groups with all its kinds. Only of a built-in group do we know
        // that such a pair does not exist.
        let exists_elsewhere =
            !self.named(kind).is_empty() && (group == "*" || self.is_built_in(group));
        let is_subresource = builtin::SUBRESOURCE_KINDS
            .iter()
            .any(|known| known.kind == kind && [known.group, "*"].contains(&group));
        let is_a_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !known.is_empty()
            || exists_elsewhere
            || is_subresource
            || kind.is_empty()
            || !is_a_name(kind)
        {
            return None;
        }
        let is_constraint = group == gatekeeper::CONSTRAINTS;
        let plural = if is_constraint { kind.to_lowercase() } else { guess_plural(kind) };
        self.list(group, plural.clone(), Reason::Package, None);
        (!is_constraint).then_some(plural)
    }

    /// The known resources whose kind, in any case, or whose plural is `name`.
    pub fn named(&self, name: &str) -> &[Resource<'a>] {
        self.known.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'a str> {
        self.known.values().flatten().map(|known| known.group_kind.kind)
    }

    /// The group may be `*`.
    pub fn resources_of(&self, GroupKind { group, kind }: GroupKind<'_>) -> Vec<Resource<'a>> {
        let is_it = |known: &&Resource<'_>| {
            known.group_kind.kind == kind && [known.group_kind.group, "*"].contains(&group)
        };
        self.named(kind).iter().filter(is_it).copied().collect()
    }

    pub fn is_built_in(&self, group: &str) -> bool {
        self.built_in_groups.contains(group)
    }

    /// What `rule` matches that Autopilot allows and that has a name, by group.
    pub(super) fn expand(
        &self,
        rule: &Rule,
        mutates: bool,
        with_built_in: bool,
    ) -> BTreeMap<String, BTreeSet<String>> {
        let mut expanded = BTreeMap::<String, BTreeSet<String>>::new();
        let is_wanted = |reason| match reason {
            Reason::BuiltIn | Reason::Served => with_built_in,
            Reason::Gatekeepers => !mutates,
            Reason::Package => true,
        };
        for entry in &rule.resources {
            let (name, subresource) = split(entry);
            let listed = self.listed.iter().filter(|((group, plural), (reason, scope))| {
                let is_matched = if name == "*" {
                    scope.is_none_or(|scope| rule.has_scope(scope))
                        && self.may_have(group, plural, subresource)
                } else {
                    plural == name
                };
                is_matched && is_wanted(*reason) && rule.has_group(group)
            });
            let listed = listed.map(|((group, plural), _)| (*group, plural.as_ref()));
            let written = rule
                .groups
                .iter()
                .filter(|group| with_built_in && name != "*" && self.may_exist(rule, group, name));
            for (group, plural) in listed.chain(written.map(|group| (group.as_str(), name))) {
                if is_restricted(group, plural) {
                    continue;
                }
                let entries = expanded.entry(group.to_owned()).or_default();
                if subresource.is_empty() || entry == "*/*" {
                    entries.insert(plural.to_owned());
                }
                if !subresource.is_empty() {
                    entries.insert(format!("{plural}/{subresource}"));
                }
            }
        }
        for entries in expanded.values_mut() {
            // The API server refuses `pods/exec` beside `pods/*`.
            let whole: HashSet<String> = entries
                .iter()
                .filter_map(|entry| Some(entry.strip_suffix("/*")?.to_owned()))
                .collect();
            entries.retain(|entry| {
                matches!(split(entry).1, "" | "*") || !whole.contains(split(entry).0)
            });
        }
        expanded
    }

    fn may_have(&self, group: &str, plural: &str, subresource: &str) -> bool {
        let served = || self.subresources.get(&(group, plural));
        matches!(subresource, "" | "*")
            || served().is_none_or(|served| served.iter().any(|name| *name == subresource))
    }

    /// Whether a resource that the rule names should be kept under `group` as written. A built-in
    /// name is not, where its own group is among the rule's.
    fn may_exist(&self, rule: &Rule, group: &str, plural: &str) -> bool {
        let is_home =
            |known: &Resource<'_>| known.plural == plural && rule.has_group(known.group_kind.group);
        let mut homes = self
            .named(plural)
            .iter()
            .filter(|known| is_home(known))
            .map(|known| known.group_kind.group);
        let is_custom = group != "*" && !self.is_built_in(group);
        is_custom
            || homes.clone().any(|home| home == group)
            || !homes.any(|home| self.is_built_in(home))
    }
}

fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if kind.ends_with(['s', 'x', 'z']) || kind.ends_with("ch") || kind.ends_with("sh") => {
            format!("{kind}es")
        }
        _ => format!("{kind}s"),
    }
}
