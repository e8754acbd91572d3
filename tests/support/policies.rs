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
