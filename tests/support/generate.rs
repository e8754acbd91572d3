//! Large inputs of known shapes, for the benchmark and the limit tests.

const HEADER: &str = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n";

/// A name made of letters, so that no two differ only in a version number.
pub fn kind(number: usize) -> String {
    let letters = format!("{number:05}")
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'a'))
        .collect::<String>();
    format!("Require{letters}Label")
}

fn metadata(name: &str, path: Option<&str>, annotation: &str) -> String {
    let location = path.map(|path| {
        format!(
            "    config.kubernetes.io/index: '0'
    config.kubernetes.io/path: '{path}'
    internal.config.kubernetes.io/index: '0'
    internal.config.kubernetes.io/path: '{path}'
"
        )
    });
    format!(
        "metadata:\n  name: {name}\n  annotations:\n    {annotation}\n{}",
        location.unwrap_or_default()
    )
}

pub fn template(kind: &str, path: Option<&str>) -> String {
    let name = kind.to_lowercase();
    let metadata =
        metadata(&name, path, "description: Requires labels whose values match a pattern.");
    format!(
        r#"apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
{metadata}spec:
  crd:
    spec:
      names:
        kind: {kind}
      validation:
        # The parameters of each constraint.
        openAPIV3Schema:
          type: object
          properties:
            message:
              type: string
            labels:
              type: array
              items:
                type: object
                properties:
                  key:
                    type: string
                  pattern:
                    type: string
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package {name}

      labels := object.get(input.review.object.metadata, "labels", {{}})

      violation[{{"msg": msg}}] {{
        wanted := input.parameters.labels[_]
        not labels[wanted.key]
        msg := sprintf("%v: add the label %q", [input.parameters.message, wanted.key])
      }}

      violation[{{"msg": msg}}] {{
        wanted := input.parameters.labels[_]
        value := labels[wanted.key]
        not regex.match(wanted.pattern, value)
        msg := sprintf("%v: %q does not match %q", [input.parameters.message, value, wanted.pattern])
      }}
"#
    )
}

pub fn constraint(kind: &str, number: usize, path: Option<&str>) -> String {
    let metadata = metadata(&format!("constraint-{number}"), path, "owner: platform");
    format!(
        r#"apiVersion: constraints.gatekeeper.sh/v1beta1
kind: {kind}
{metadata}spec:
  match:
    kinds:
    - apiGroups: [""]
      kinds: [Namespace, Pod]
  parameters:
    message: rule {number} # kpt-set: ${{message}}
    labels:
    - key: owner-{number}
      pattern: ^[a-z]+$
"#
    )
}

fn resource_list(objects: impl Iterator<Item = String>) -> String {
    objects.fold(HEADER.to_owned(), |list, object| {
        list + "- " + &object.trim_end().replace('\n', "\n  ") + "\n"
    })
}

/// Distinct templates with one constraint each, every object in a file of its own.
pub fn pairs(count: usize) -> String {
    resource_list((0..count).flat_map(|number| {
        let (kind, path) = (kind(number), |name| format!("policies/p{number}/{name}.yaml"));
        [
            template(&kind, Some(&path("template"))),
            constraint(&kind, number, Some(&path("constraint"))),
        ]
    }))
}

pub fn one_kind(count: usize) -> String {
    let constraints = (0..count).map(|number| constraint("Same", number, Some("all.yaml")));
    resource_list([template("Same", Some("all.yaml"))].into_iter().chain(constraints))
}

/// Each constraint's kind is one or two letters off its template's.
pub fn near_misses(count: usize) -> String {
    resource_list((0..count).flat_map(|number| {
        let typo = kind(number).replace("Label", if number % 2 == 0 { "Lable" } else { "Lbl" });
        [template(&kind(number), None), constraint(&typo, number, None)]
    }))
}

/// A Namespace needs the first link, which pulls the whole chain into `pre`.
pub fn chain(length: usize) -> String {
    let link = |kind: &str, name: &str, next: usize| {
        let edge = if next < length {
            format!("config.kubernetes.io/depends-on: /ConfigMap/link-{next}")
        } else {
            "last: link".to_owned()
        };
        format!(
            "apiVersion: v1\nkind: {kind}\n{}",
            metadata(name, Some(&format!("{name}.yaml")), &edge)
        )
    };
    let links = (0..length).map(|number| link("ConfigMap", &format!("link-{number}"), number + 1));
    let policy = [
        template("Same", Some("t.yaml")),
        constraint("Same", 0, Some("c.yaml")),
        link("Namespace", "start", 0),
    ];
    resource_list(policy.into_iter().chain(links))
}

pub fn one_scalar(bytes: usize) -> String {
    let big = constraint("Same", 0, Some("c.yaml")).replace("rule 0", &"word ".repeat(bytes / 5));
    resource_list([template("Same", Some("t.yaml")), big].into_iter())
}

pub fn json_on_one_line(yaml: &str) -> String {
    serde_yaml::from_str::<serde_json::Value>(yaml).unwrap().to_string()
}

/// A wildcard webhook, and mutators that each select a kind in a group of its own.
pub fn mutators(count: usize) -> String {
    let webhook = "apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mutation}
webhooks:
- name: mutation.gatekeeper.sh
  rules:
  - {apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: ['*']}
";
    let mutators = (0..count).map(|number| {
        format!(
            "apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata: {{name: mutator-{number}}}
spec:
  applyTo: [{{groups: [g{number}.example.com], versions: [v1], kinds: [{}]}}]
  location: spec.size
  parameters: {{assign: {{value: 1}}}}
",
            kind(number)
        )
    });
    [webhook.to_owned()].into_iter().chain(mutators).collect::<Vec<_>>().join("---\n")
}
