//! Policy that both the real Gatekeeper and the stand-in enforce: Pods in `shop` need the label `team`.

use super::manifests::{object, stream, template_with_schema};

/// How the template `NeedLabel` takes its parameter.
#[derive(Clone, Copy, Debug)]
pub enum Version {
    /// `key: team`. Without the parameter, it admits everything.
    Key,
    /// `label: team`, likewise.
    Renamed,
    /// `wanted: team`. Without the parameter, it denies everything.
    Strict,
    /// `key: [team]`.
    Retyped,
}

impl Version {
    pub fn template(self) -> String {
        let (property, key) = match self {
            Self::Key => ("key: {type: string}", "input.parameters.key"),
            Self::Renamed => ("label: {type: string}", "input.parameters.label"),
            Self::Strict => {
                ("wanted: {type: string}", "object.get(input.parameters, \"wanted\", \"\")")
            }
            Self::Retyped => {
                ("key: {type: array, items: {type: string}}", "input.parameters.key[_]")
            }
        };
        template_with_schema("NeedLabel", &format!("{{type: object, properties: {{{property}}}}}"))
            .replace(
                "{ false }",
                &format!("{{ key := {key}; not input.review.object.metadata.labels[key] }}"),
            )
    }

    pub fn constraint(self, name: &str) -> String {
        let parameters = match self {
            Self::Key => "key: team",
            Self::Renamed => "label: team",
            Self::Strict => "wanted: team",
            Self::Retyped => "key: [team]",
        };
        object("constraints.gatekeeper.sh/v1beta1", "NeedLabel", name)
            + &format!("spec:\n  match: {MATCH}\n  parameters: {{{parameters}}}\n")
    }

    pub fn policy(self) -> String {
        stream(&[&self.template(), &self.constraint("team")])
    }
}

/// The three commits that rename `key` to `label`.
pub fn renaming() -> [String; 3] {
    let both = "{key: {type: string}, label: {type: string}}";
    [
        Version::Key
            .policy()
            .replace("{key: {type: string}}", both)
            .replace("{key: team}", "{key: team, label: team}"),
        Version::Renamed.policy().replace("{label: {type: string}}", both),
        Version::Renamed.policy(),
    ]
}

const MATCH: &str = "{namespaces: [shop], kinds: [{apiGroups: [''], kinds: [Pod]}]}";

pub const ONLY_VAP: &str = "  enforcementAction: scoped\n  scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: vap.k8s.io}]}]\n";

pub fn cel_policy(kind: &str, generates_vap: bool) -> String {
    let expression = "has(object.metadata.labels) && 'team' in object.metadata.labels";
    let source = format!(
        "{{generateVAP: {generates_vap}, validations: [{{expression: \"{expression}\"}}]}}"
    );
    let template = object("templates.gatekeeper.sh/v1", "ConstraintTemplate", &kind.to_lowercase())
        + &format!("spec:\n  crd: {{spec: {{names: {{kind: {kind}}}}}}}\n")
        + &format!(
            "  targets: [{{target: admission.k8s.gatekeeper.sh, code: [{{engine: K8sNativeValidation, source: {source}}}]}}]\n"
        );
    let constraint = object("constraints.gatekeeper.sh/v1beta1", kind, "team")
        + &format!("spec:\n  match: {MATCH}\n");
    stream(&[&template, &constraint])
}

pub fn shop() -> String {
    object("v1", "Namespace", "shop")
}

/// It has no labels.
pub fn pod(name: &str) -> String {
    object("v1", "Pod", name) + "  namespace: shop\nspec: {containers: [{name: c, image: web}]}\n"
}

pub fn assign(name: &str, location: &str) -> String {
    object("mutations.gatekeeper.sh/v1", "Assign", name)
        + "spec:\n  applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}]\n"
        + &format!("  location: '{location}'\n  parameters: {{assign: {{value: /tmp}}}}\n")
}

/// A template of the kind `Rule` with this target, and its constraint `rule` with this `spec`.
pub fn policy_with(target: &str, spec: &str) -> String {
    let schema = "{type: object, properties: {word: {type: string, default: plain}}}";
    let template = object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "rule")
        + &format!(
            "spec:\n  crd: {{spec: {{names: {{kind: Rule}}, validation: {{openAPIV3Schema: {schema}}}}}}}\n"
        )
        + &format!("  targets: [{{target: admission.k8s.gatekeeper.sh, {target}}}]\n");
    stream(&[
        &template,
        &(object("constraints.gatekeeper.sh/v1beta1", "Rule", "rule")
            + &format!("spec: {{{spec}}}\n")),
    ])
}

/// The target for a `violation` whose `body` sets `msg`, and can call the object `o`.
pub fn rego(body: &str) -> String {
    let code =
        format!("package rule\no := input.review.object\nviolation[{{\"msg\": msg}}] {{ {body} }}");
    format!("rego: {}", serde_json::Value::from(code))
}

/// Its Pods have no labels.
pub fn deployment(name: &str) -> String {
    object("apps/v1", "Deployment", name)
        + "  namespace: shop\nspec: {template: {spec: {containers: [{name: c, image: web}]}}}\n"
}

pub fn expansion() -> String {
    object("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", "pods")
        + "spec:\n  applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}]\n"
        + "  templateSource: spec.template\n  generatedGVK: {group: '', version: v1, kind: Pod}\n"
}

pub fn config_that_excludes(namespace: &str) -> String {
    object("config.gatekeeper.sh/v1alpha1", "Config", "config")
        + &format!(
            "  namespace: gatekeeper-system\nspec: {{match: [{{processes: ['*'], excludedNamespaces: [{namespace}]}}]}}\n"
        )
}

/// It gives everything the label `team`.
pub fn labeller() -> String {
    object("mutations.gatekeeper.sh/v1", "AssignMetadata", "team")
        + "spec: {location: metadata.labels.team, parameters: {assign: {value: a}}}\n"
}
