//! What differs between Gatekeeper's versions, and which of them a policy may meet.

use std::fmt;

use strum::{EnumCount, EnumIter, IntoEnumIterator};

use crate::config::Version;
use crate::yaml::View;

/// Where nothing tells the version, it is one from this to the newest.
const OLDEST_ASSUMED: Version = Version::new(21, 0);
/// A later version is taken to act as this one does.
const NEWEST: Version = Version::new(23, 0);

/// What every doubt about the version advises.
pub const SET_THE_KEY: &str = "set gatekeeperVersion";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumIter)]
pub enum Feature {
    DefaultPolicies,
    DefaultBindings,
    PolicyScope,
    NamespaceObject,
    OwnerReference,
    ArrayFlatten,
    TemplateStrings,
    LaterStrings,
    BindingPerKind,
    MutatorOperations,
    ExpandedOperation,
    UriFunctions,
}

struct Row {
    since: Version,
    /// The flag that turns it on or off. `since` is then only when that became the default.
    flag: Option<&'static str>,
    /// The Rego functions that come with it.
    functions: &'static [&'static str],
    /// Completes "only from 3.22 ...".
    what: &'static str,
}

impl Feature {
    #[rustfmt::skip]
    fn row(self) -> Row {
        let (minor, patch, flag, functions, what): (_, _, _, &[_], _) = match self {
            Self::DefaultPolicies => (20, 0, Some("default-create-vap-for-templates"), &[], "does a CEL template get an admission policy unasked"),
            Self::DefaultBindings => (20, 0, Some("default-create-vap-binding-for-constraints"), &[], "is a constraint bound to an admission policy unasked"),
            Self::PolicyScope => (22, 0, Some("sync-vap-enforcement-scope"), &[], "does a CEL template's admission policy keep to the exemptions, the webhook's rules and the template's operations"),
            Self::NamespaceObject => (22, 0, None, &[], "does Gatekeeper give a template namespaceObject"),
            Self::OwnerReference => (22, 0, None, &[], "does a generated object have an owner reference"),
            Self::ArrayFlatten => (22, 0, None, &["array.flatten"], "does Rego have array.flatten"),
            Self::TemplateStrings => (22, 0, None, &[], "does Rego have template strings"),
            Self::LaterStrings => (22, 0, None, &[], "can Rego split on the empty string, and read a semantic version that starts with v"),
            Self::BindingPerKind => (22, 1, None, &[], "do constraints of two kinds with one name get a binding each"),
            Self::MutatorOperations => (23, 0, None, &[], "does a mutator's applyTo have operations"),
            Self::ExpandedOperation => (23, 0, None, &[], "is a generated object reviewed with the request's operation"),
            Self::UriFunctions => (23, 0, None, &["uri.is_valid", "uri.parse"], "does Rego have uri.parse and uri.is_valid"),
        };
        Row { since: Version::new(minor, patch), flag, functions, what }
    }

    pub fn since(self) -> Version {
        self.row().since
    }

    /// What a call of this built-in function of Rego needs.
    pub fn of_function(name: &str) -> Option<Self> {
        Self::iter().find(|feature| feature.row().functions.contains(&name))
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "only from Gatekeeper {} {}", self.since(), self.row().what)
    }
}

/// What each feature's flag says, where it is given.
type Switches = [Option<bool>; Feature::COUNT];

/// One version, as it is set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviour {
    version: Version,
    switches: Switches,
}

impl Behaviour {
    pub fn has(self, feature: Feature) -> bool {
        self.switches[feature as usize].unwrap_or(self.version >= feature.since())
    }
}

/// What is known of the Gatekeeper that a policy will meet. By default, nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    /// The oldest and the newest, which differ during an upgrade.
    range: Option<(Version, Version)>,
    switches: Switches,
}

impl Versions {
    /// From the specs of Gatekeeper's pods, live or in a Deployment.
    pub fn of_pods<'a, V: View<'a>>(specs: impl IntoIterator<Item = V>) -> Self {
        let mut known = Self::default();
        let containers = specs.into_iter().filter_map(|spec| spec.get("containers"));
        for container in containers.flat_map(V::items) {
            if let Some(version) = container.text_at(&["image"]).and_then(version_of_image) {
                let (oldest, newest) = known.range.unwrap_or((version, version));
                known.range = Some((oldest.min(version), newest.max(version)));
            }
            known.read_flags(
                &[container.texts_at(&["command"]), container.texts_at(&["args"])].concat(),
            );
        }
        known
    }

    /// The flags all bear on admission policies, so they count only in a pod that generates those.
    fn read_flags(&mut self, words: &[&str]) {
        let flags = words.iter().enumerate().filter(|(_, word)| word.starts_with('-'));
        let flags = flags.map(|(at, word)| match word.trim_start_matches('-') {
            "operation" => ("operation", words.get(at + 1).copied().unwrap_or_default()),
            flag => flag.split_once('=').unwrap_or((flag, "true")),
        });
        let operations = flags.clone().filter(|(flag, _)| *flag == "operation");
        let mut operations = operations.flat_map(|(_, list)| list.split(',')).peekable();
        if operations.peek().is_some() && !operations.any(|name| name == "generate") {
            return;
        }
        for (flag, value) in flags {
            if let Some(feature) = Feature::iter().find(|each| each.row().flag == Some(flag)) {
                self.switches[feature as usize] = match &*value.to_lowercase() {
                    "1" | "t" | "true" => Some(true),
                    "0" | "f" | "false" => Some(false),
                    _ => None,
                };
            }
        }
    }

    /// With the version that the key `gatekeeperVersion` gives, if it is set.
    pub fn under_key(self, key: Option<Version>) -> Self {
        Self { range: key.map(|version| (version, version)).or(self.range), ..self }
    }

    /// `other` fills in what this leaves open.
    pub fn or(self, other: Self) -> Self {
        let switches = std::array::from_fn(|at| self.switches[at].or(other.switches[at]));
        Self { range: self.range.or(other.range), switches }
    }

    /// The newest, if any is known.
    pub fn version(self) -> Option<Version> {
        self.range.map(|(_, newest)| newest)
    }

    /// Each way in which it may act, from the oldest on.
    pub fn each(self) -> impl Iterator<Item = Behaviour> {
        let (oldest, newest) = self.range.unwrap_or((OLDEST_ASSUMED, NEWEST));
        let next = move |after: &Version| {
            Feature::iter().map(Feature::since).filter(|it| it > after && *it <= newest).min()
        };
        let versions = std::iter::successors(Some(oldest), next);
        versions.map(move |version| Behaviour { version, switches: self.switches })
    }

    /// `None` if the answer depends on the version.
    pub fn answer<T: PartialEq>(self, question: impl Fn(Behaviour) -> T) -> Option<T> {
        let mut answers = self.each().map(question);
        answers.next().filter(|first| answers.all(|other| other == *first))
    }

    /// `None` if that depends on the version.
    pub fn has(self, feature: Feature) -> Option<bool> {
        self.answer(|behaviour| behaviour.has(feature))
    }
}

/// A sidecar's tag says nothing about Gatekeeper.
fn version_of_image(image: &str) -> Option<Version> {
    let (name, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    tag.parse().ok().filter(|_| name.contains("gatekeeper"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Feature, Versions};

    fn scope(containers: Value) -> Option<bool> {
        Versions::of_pods([&json!({"containers": containers})]).has(Feature::PolicyScope)
    }

    #[test]
    fn an_image_tells_the_version() {
        for (image, has_it) in [
            ("openpolicyagent/gatekeeper:v3.21.1", Some(false)),
            ("example.com:5000/gatekeeper:3.22.0-rc.1@sha256:00", Some(true)),
            ("gatekeeper:v3.9.0", Some(false)),
            ("gatekeeper:v3.40.0", Some(true)),
            ("gatekeeper:latest", None),
            ("gatekeeper@sha256:00", None),
            ("gatekeeper/alpine:3.22", None),
        ] {
            assert_eq!(scope(json!([{"image": image}])), has_it, "{image}");
        }
        let upgrading = json!([{"image": "gatekeeper:v3.22.2"}, {"image": "gatekeeper:v3.21.1"}]);
        assert_eq!(scope(upgrading), None);
    }

    #[test]
    fn a_flag_counts_in_the_pod_that_generates() {
        let on = "--sync-vap-enforcement-scope";
        for (tag, arguments, has_it) in [
            ("v3.21.1", vec![on], true),
            ("dev", vec!["--operation=audit", "--operation", "generate", on], true),
            ("v3.21.1", vec!["--operation=webhook", on], false),
            ("v3.23.0", vec!["-sync-vap-enforcement-scope=False"], false),
        ] {
            let containers = json!([{"image": format!("gatekeeper:{tag}"), "args": arguments}]);
            assert_eq!(scope(containers), Some(has_it), "{tag} {arguments:?}");
        }
    }
}
