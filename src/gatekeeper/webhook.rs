//! Whether the API server sends a request to a webhook.

use super::label_selector::{Operator, Requirement};
use super::labels::{IGNORE_LABEL, NAME_LABEL};
use super::subject::{Home, Subject};
use super::{Gvk, known_resource};
use crate::krm::GroupKind;
use crate::krm::builtin::{self, Scope};
use crate::yaml::View;

/// The API server sends the objects of this group to no webhook.
pub const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";
pub const VALIDATING: GroupKind<'static> =
    GroupKind::new(ADMISSION_GROUP, "ValidatingWebhookConfiguration");
pub const MUTATING: GroupKind<'static> =
    GroupKind::new(ADMISSION_GROUP, "MutatingWebhookConfiguration");
pub const OPERATIONS: [&str; 4] = ["CREATE", "UPDATE", "DELETE", "CONNECT"];

/// Whether Gatekeeper's policies depend on what this webhook sees.
pub fn serves_gatekeeper<'a>(webhook: impl View<'a>) -> bool {
    let text = |keys: &[&str]| webhook.text_at(keys).unwrap_or_default();
    let (name, service) = (text(&["name"]), text(&["clientConfig", "service", "name"]));
    let addresses = [text(&["clientConfig", "service", "path"]), text(&["clientConfig", "url"])];
    let is_its_path =
        |address: &str| address.ends_with("/v1/mutate") || address.ends_with("/v1/admit");
    matches!(name, "mutation.gatekeeper.sh" | "validation.gatekeeper.sh")
        || ((name.contains("gatekeeper") || service.contains("gatekeeper"))
            && addresses.into_iter().any(is_its_path))
}

/// `pods/exec` as `("pods", "exec")`, and `pods` as `("pods", "")`.
pub fn split(entry: &str) -> (&str, &str) {
    entry.split_once('/').unwrap_or((entry, ""))
}

/// A request to the API server. A part that is `None` may be any. A part that is `*` stands for
/// all, so only a wildcard takes it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'r> {
    pub operation: Option<&'r str>,
    pub group: Option<&'r str>,
    pub version: Option<&'r str>,
    pub plural: Option<&'r str>,
    /// Empty for the object itself.
    pub subresource: Option<&'r str>,
    pub scope: Option<Scope>,
}

impl<'r> Request<'r> {
    /// Any request that writes an object of this resource.
    pub fn for_resource(resource: builtin::Resource<'r>) -> Self {
        Self {
            group: Some(resource.group_kind.group),
            plural: Some(resource.plural),
            subresource: Some(""),
            scope: Some(resource.scope),
            ..Self::default()
        }
    }

    pub(super) fn to_create(subject: Subject<'r>, home: Home<'_>) -> Self {
        let gvk @ Gvk { group, version, .. } = subject.gvk();
        let known = known_resource(gvk.group_kind());
        let scope = match home {
            // A kind that nothing here defines may have no namespace after all.
            Home::Unnamed | Home::Named { .. } if known.is_none() => None,
            _ if home.is_namespaced(subject) => Some(Scope::Namespaced),
            _ => Some(Scope::Cluster),
        };
        Self {
            operation: Some("CREATE"),
            group: Some(group),
            version: Some(version),
            plural: known.map(|known| known.plural),
            subresource: Some(""),
            scope: known.map(|known| known.scope).or(scope),
        }
    }
}

/// One rule of a webhook or an admission policy.
#[derive(Clone)]
pub struct AdmissionRule<'a> {
    pub operations: Vec<&'a str>,
    pub groups: Vec<&'a str>,
    pub versions: Vec<&'a str>,
    pub resources: Vec<&'a str>,
    /// `None` for both.
    pub scope: Option<Scope>,
}

impl<'a> AdmissionRule<'a> {
    pub fn read(rule: impl View<'a>) -> Self {
        Self {
            operations: rule.texts_at(&["operations"]),
            groups: rule.texts_at(&["apiGroups"]),
            versions: rule.texts_at(&["apiVersions"]),
            resources: rule.texts_at(&["resources"]),
            scope: scope_named(rule.text_at(&["scope"])),
        }
    }

    fn takes(&self, request: Request<'_>) -> bool {
        let takes_resource = |entry: &&str| {
            let (plural, subresource) = split(entry);
            lists(&[plural], request.plural) && lists(&[subresource], request.subresource)
        };
        lists(&self.operations, request.operation)
            && lists(&self.groups, request.group)
            && lists(&self.versions, request.version)
            && self.scope.zip(request.scope).is_none_or(|(own, wanted)| own == wanted)
            && self.resources.iter().any(takes_resource)
    }

    /// Requests that between them stand for all that it takes.
    fn requests(&self) -> impl Iterator<Item = Request<'a>> {
        let operations =
            if self.operations.contains(&"*") { &OPERATIONS } else { &self.operations[..] };
        let mut requests = Vec::new();
        for (&group, entry) in self
            .groups
            .iter()
            .flat_map(|group| self.resources.iter().map(move |entry| (group, entry)))
        {
            let (plural, subresource) = split(entry);
            let mut known = builtin::resources().iter();
            let known =
                known.find(|known| (known.group_kind.group, known.plural) == (group, plural));
            let scopes = [Scope::Cluster, Scope::Namespaced].into_iter().filter(|scope| {
                self.scope.is_none_or(|own| own == *scope)
                    && known.is_none_or(|known| known.scope == *scope)
            });
            requests.extend(scopes.map(|scope| Request {
                group: Some(group),
                plural: Some(plural),
                subresource: Some(subresource),
                scope: Some(scope),
                ..Request::default()
            }));
        }
        requests.into_iter().flat_map(move |request| {
            operations
                .iter()
                .map(move |&operation| Request { operation: Some(operation), ..request })
        })
    }
}

/// `None` for a rule's scope that takes both.
pub fn scope_named(name: Option<&str>) -> Option<Scope> {
    match name? {
        "Cluster" => Some(Scope::Cluster),
        "Namespaced" => Some(Scope::Namespaced),
        _ => None,
    }
}

/// Whether one of a rule's lists takes in a name. `None` may be any name.
pub fn lists(names: &[impl AsRef<str>], wanted: Option<&str>) -> bool {
    wanted.is_none_or(|wanted| names.iter().any(|name| ["*", wanted].contains(&name.as_ref())))
}

/// The part of a webhook that keeps a request from it, with the requirement that is not met.
#[derive(Clone)]
pub enum WebhookFilter<'a> {
    Rules,
    NamespaceSelector(Requirement<'a>),
    ObjectSelector(Requirement<'a>),
}

/// What decides whether a webhook is called. Its `matchConditions` are taken to hold.
#[derive(Clone)]
pub struct Webhook<'a> {
    /// `None` for the one that is assumed.
    pub name: Option<&'a str>,
    pub rules: Vec<AdmissionRule<'a>>,
    /// Whether a rule takes only the version and the group that it names, and not the same
    /// resource under another.
    is_exact: bool,
    pub namespace_labels: Vec<Requirement<'a>>,
    pub object_labels: Vec<Requirement<'a>>,
}

impl<'a> Webhook<'a> {
    pub fn read(webhook: impl View<'a>) -> Self {
        Self {
            name: Some(webhook.text_at(&["name"]).unwrap_or_default()),
            rules: webhook.items_at(&["rules"]).map(AdmissionRule::read).collect(),
            is_exact: webhook.text_at(&["matchPolicy"]) == Some("Exact"),
            namespace_labels: Requirement::all_of(webhook.get("namespaceSelector")),
            object_labels: Requirement::all_of(webhook.get("objectSelector")),
        }
    }

    /// Gatekeeper's own among the webhooks of a configuration.
    pub fn all_in<V: View<'a>>(configuration: V) -> impl Iterator<Item = Self> {
        let webhooks = configuration.get("webhooks").into_iter().flat_map(V::items);
        webhooks.filter(|webhook| serves_gatekeeper(*webhook)).map(Self::read)
    }

    /// As Gatekeeper's own manifest has it, for objects if not for their subresources.
    pub(super) fn of_default_install(own_namespace: Option<&'a str>) -> Self {
        let (operations, any) = (vec!["CREATE", "UPDATE"], || vec!["*"]);
        let rule = AdmissionRule {
            operations,
            groups: any(),
            versions: any(),
            resources: any(),
            scope: None,
        };
        let namespace_labels = vec![
            Requirement { key: IGNORE_LABEL, operator: Operator::DoesNotExist, values: Vec::new() },
            Requirement {
                key: NAME_LABEL,
                operator: Operator::NotIn,
                values: Vec::from_iter(own_namespace),
            },
        ];
        Self {
            name: None,
            rules: vec![rule],
            is_exact: true,
            namespace_labels,
            object_labels: Vec::new(),
        }
    }

    /// Goes by its rules alone.
    pub fn takes(&self, request: Request<'_>) -> bool {
        request.group != Some(ADMISSION_GROUP) && self.has_rule_for(request)
    }

    fn has_rule_for(&self, request: Request<'_>) -> bool {
        let request = match (request.group, request.plural) {
            _ if self.is_exact => request,
            // Events are the one resource that two groups still serve.
            (Some("" | "events.k8s.io"), Some("events")) => {
                let under = |group| Request { group: Some(group), version: None, ..request };
                let both = [under(""), under("events.k8s.io")];
                return self
                    .rules
                    .iter()
                    .any(|rule| both.iter().any(|request| rule.takes(*request)));
            }
            // In which versions a resource is served is not known here.
            _ => Request { version: None, ..request },
        };
        self.rules.iter().any(|rule| rule.takes(request))
    }

    /// Whether its rules take all that those of `other` do.
    pub fn takes_all_of(&self, other: &Webhook<'_>) -> bool {
        other.rules.iter().all(|rule| {
            let versions = if other.is_exact { &rule.versions[..] } else { &["*"] };
            let mut requests = rule.requests().filter(|request| other.takes(*request));
            requests.all(|request| {
                versions
                    .iter()
                    .all(|&version| self.takes(Request { version: Some(version), ..request }))
            })
        })
    }

    /// In doubt it does.
    pub fn may_see_into(&self, home: Home<'_>) -> bool {
        home.is_selected_by(&self.namespace_labels).unwrap_or(true)
    }

    /// Whether it is called when `subject` is created. In doubt it is.
    pub fn is_sent(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.keeps_out("CREATE", subject, home).is_none()
    }

    /// Why it is not called for this operation on `subject`.
    pub fn keeps_out(
        &self,
        operation: &str,
        subject: Subject<'_>,
        home: Home<'_>,
    ) -> Option<WebhookFilter<'a>> {
        if !self.takes(Request { operation: Some(operation), ..Request::to_create(subject, home) })
        {
            return Some(WebhookFilter::Rules);
        }
        let by_namespace = home.of(subject).unmet(&self.namespace_labels).cloned();
        let by_object = || subject.unmet(&self.object_labels).cloned();
        (by_namespace.map(WebhookFilter::NamespaceSelector))
            .or_else(|| by_object().map(WebhookFilter::ObjectSelector))
    }

    /// Whether an admission policy that has its rules and its selectors judges the creation of `subject`.
    pub(super) fn selects(&self, subject: Subject<'_>, home: Home<'_>) -> bool {
        self.has_rule_for(Request::to_create(subject, home))
            && self.may_see_into(home.of(subject))
            && subject.is_selected_by(&self.object_labels)
    }
}
