//! Small manifests to build packages from.

pub const KPTFILE: &str = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: package\n  annotations:\n    config.kubernetes.io/local-config: \"true\"\n";
pub const INVENTORY: &str = "apiVersion: kpt.dev/v1alpha1\nkind: ResourceGroup\nmetadata:\n  name: inventory\n  namespace: default\n  labels:\n    cli-utils.sigs.k8s.io/inventory-id: test\n";
pub const LOCAL: &str = "config.kubernetes.io/local-config: \"true\"";

pub fn template(kind: &str) -> String {
    template_with_schema(kind, "{type: object, properties: {level: {type: string}}}")
}

pub fn template_with_schema(kind: &str, schema: &str) -> String {
    let name = kind.to_lowercase();
    format!(
        "apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: {name}
spec:
  crd:
    spec:
      names:
        kind: {kind}
      validation:
        openAPIV3Schema: {schema}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package {name}
        violation[{{\"msg\": \"no\"}}] {{ false }}
"
    )
}

pub fn constraint(kind: &str, name: &str) -> String {
    object("constraints.gatekeeper.sh/v1beta1", kind, name)
        + "spec:\n  parameters:\n    level: high # kpt-set: ${level}\n"
}

pub fn object(api_version: &str, kind: &str, name: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n")
}

pub fn config_map(name: &str) -> String {
    object("v1", "ConfigMap", name)
}

/// A template of the kind `Labels` and its constraint `owner`, as one stream.
pub fn policy() -> String {
    stream(&[&template("Labels"), &constraint("Labels", "owner")])
}

pub fn edge_to(kind: &str) -> String {
    format!("templates.gatekeeper.sh/ConstraintTemplate/{}", kind.to_lowercase())
}

/// Adds `line` to the object's annotations.
pub fn annotated(object: &str, line: &str) -> String {
    match object.contains("\n  annotations:\n") {
        true => {
            object.replacen("\n  annotations:\n", &format!("\n  annotations:\n    {line}\n"), 1)
        }
        false => {
            object.replacen("metadata:\n", &format!("metadata:\n  annotations:\n    {line}\n"), 1)
        }
    }
}

pub fn depending(object: &str, entries: &str) -> String {
    annotated(object, &format!("config.kubernetes.io/depends-on: {entries}"))
}

pub fn at(path: &str, object: &str) -> String {
    annotated(object, &format!("internal.config.kubernetes.io/path: {path}"))
}

pub fn stream(objects: &[&str]) -> String {
    objects.join("---\n")
}

pub fn list(header: &str, objects: &[&str]) -> String {
    let items =
        objects.iter().map(|object| format!("- {}\n", object.trim_end().replace('\n', "\n  ")));
    format!("{header}items:\n{}", items.collect::<String>())
}

pub fn resource_list(objects: &[&str]) -> String {
    list("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n", objects)
}

pub fn crd(group: &str, kind: &str, plural: &str) -> String {
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"))
        + &format!(
            "spec:
  group: {group}
  scope: Cluster
  names: {{kind: {kind}, plural: {plural}}}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}
"
        )
}

/// Gatekeeper's mutating or validating webhook with one rule.
pub fn webhook(kind: &str, groups: &str, resources: &str) -> String {
    let name = if kind == "Mutating" { "mutation" } else { "validation" };
    object("admissionregistration.k8s.io/v1", &format!("{kind}WebhookConfiguration"), name)
        + &format!(
            "webhooks:
  - name: {name}.gatekeeper.sh
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {{url: \"https://127.0.0.1:1/\"}}
    rules:
      - apiGroups: {groups}
        apiVersions: [\"*\"]
        operations: [CREATE]
        resources: {resources}
"
        )
}

pub fn wildcard_webhook(kind: &str) -> String {
    webhook(kind, "['*']", "['*', pods/exec, nodes/proxy]")
}

pub fn mutator(name: &str, group: &str, kind: &str) -> String {
    object("mutations.gatekeeper.sh/v1", "Assign", name)
        + &format!(
            "spec:\n  applyTo:\n    - {{groups: [\"{group}\"], versions: [v1], kinds: [{kind}]}}\n  location: spec.x\n  parameters: {{assign: {{value: 1}}}}\n"
        )
}

/// A nested package whose pipeline sets the constraint's `level` by running `program`.
pub fn package_with_setters(folder: &str, program: &str) -> Vec<(String, String)> {
    let files = [
        (
            "Kptfile",
            format!(
                "{KPTFILE}pipeline:\n  mutators:\n    - exec: {program} # sets the level\n      configPath: setters.yaml\n"
            ),
        ),
        (
            "setters.yaml",
            annotated(&config_map("setters"), LOCAL)
                + "data:\n  level: high\n  # the end of the setters\n",
        ),
        ("template.yaml", template("Labels")),
        ("constraint.yaml", constraint("Labels", "owner")),
    ];
    files.map(|(name, text)| (format!("{folder}/{name}"), text)).into()
}

/// An Argo CD Application for the folder `path`, and named after it.
pub fn application(path: &str, options: &str) -> String {
    object("argoproj.io/v1alpha1", "Application", path)
        + &format!(
            "spec:\n  source: {{path: {path}}}\n  syncPolicy:\n    automated: {{prune: true}}\n    syncOptions: [{options}]\n"
        )
}

/// A Kptfile as `kpt pkg get` leaves it.
pub fn kptfile_at(commit: &str) -> String {
    let git = "repo: https://example.com/policies, directory: /, ref: main";
    format!(
        "{KPTFILE}upstream: {{type: git, git: {{{git}}}}}\nupstreamLock: {{type: git, git: {{{git}, commit: {commit}}}}}\n"
    )
}
