//! One snapshot of `gatefold check` for each rule, named after it.

use crate::support::manifests::*;
use crate::support::{Scratch, policies, repository};

/// Checks `files` and keeps only what `rule` reports.
fn snapshot(rule: &str, flags: &str, files: &[(&str, &str)]) {
    let report = Scratch::with(files).run(&format!("gatefold check . {flags}")).stdout;
    let findings: Vec<_> =
        report.split("\n\n").filter(|finding| finding.contains(&format!("[{rule}]:"))).collect();
    assert!(!findings.is_empty(), "no {rule} in:\n{report}");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(rule, findings.join("\n\n"));
    });
}

fn one(rule: &str, flags: &str, objects: &[&str]) {
    snapshot(rule, flags, &[("a.yaml", &stream(objects))]);
}

fn with_spec(api_version: &str, kind: &str, spec: &str) -> String {
    format!("{}spec: {spec}\n", object(api_version, kind, "x"))
}

#[test]
fn templates() {
    let template = template("Labels");
    one(
        "template-name",
        "",
        &[
            &template.replace("name: labels", "name: team-labels"),
            &template.replace("name: labels", "name: tags"),
        ],
    );
    one(
        "template-kind",
        "",
        &[
            &template.replace("kind: Labels", "plural: x"),
            &template.replace("kind: Labels", "kind: A/b"),
        ],
    );
    one(
        "template-targets",
        "",
        &[
            template.split("  targets:").next().unwrap(),
            &format!("{template}    - target: other\n"),
        ],
    );
    let loose =
        "{properties: {a: {type: array, items: string}, b: {type: text}, c: {type: array}}}";
    one(
        "template-schema",
        "",
        &[
            &template_with_schema("Loose", loose),
            &template_with_schema("Legacy", loose).replace("sh/v1", "sh/v1beta1"),
        ],
    );
}

#[test]
fn kinds_and_ways_around() {
    for (rule, case) in [
        ("optional-field", "cel-optional-field"),
        ("bypass", "scale-bypass"),
        ("mutator-field", "mutator-wrong-type"),
        ("immutable-field", "mutator-freezes-pods"),
        ("missing-provider", "mutator-missing-provider"),
    ] {
        one(rule, "", &[&Scratch::case("lint").read(&format!("{case}/pkg/policy.yaml"))]);
    }
}

#[test]
fn versions() {
    let on_updates =
        policies::assign("a", "spec.a").replace("[Pod]", "[Pod], operations: [UPDATE]");
    one("gatekeeper-version", "--gatekeeper-version 3.22", &[&on_updates]);
}

#[test]
fn constraints() {
    let (template, constraint) = (template("Labels"), constraint("Labels", "c"));
    let versions = [
        constraint.replace("v1beta1", "v1"),
        constraint.replace("constraints.", "constraint."),
        constraint.split_once('\n').unwrap().1.to_owned(),
    ];
    one("constraint-api-version", "", &[&template, &versions[0], &versions[1], &versions[2]]);
    one(
        "constraint-kind",
        "",
        &[
            &template,
            &constraint.replace("Labels", "labels"),
            &constraint.replace("Labels", "Lables"),
            &constraint.replace("Labels", "LabelsV2"),
        ],
    );
    one("missing-template", "", &[&constraint]);
    one(
        "name-length",
        "",
        &[
            &constraint.replace("name: c", &format!("name: {}", "c".repeat(64))),
            &config_map(&"m".repeat(64)),
        ],
    );
    let kinds = "{match: {kinds: [{apiGroups: [''], kinds: [Deployment, pods, Pod]}, {apiGroups: [extensions, x.io], kinds: [Deployment, Service]}]}}";
    one(
        "matches-nothing",
        "",
        &[
            &with_spec("constraints.gatekeeper.sh/v1beta1", "Labels", kinds),
            &webhook("Validating", "['*']", "[pod, widgets]"),
        ],
    );
}

#[test]
fn parameters() {
    let schema = "{type: object, required: [size], properties: {size: {type: integer}, note: {type: string}, mode: {type: string, enum: [a, b]}, \
                  free: {type: object, x-kubernetes-preserve-unknown-fields: true}, map: {type: object, additionalProperties: {type: array, items: {type: number}}}}}";
    let giving = |kind, parameters| {
        with_spec(
            "constraints.gatekeeper.sh/v1beta1",
            kind,
            &format!("\n  parameters:\n    {parameters}"),
        )
    };
    let templates = stream(&[
        &template_with_schema("Strict", schema),
        &template_with_schema("Legacy", schema)
            .replace("      validation:\n", "      validation:\n        legacySchema: true\n"),
    ]);
    let constraints = stream(&[
        &giving(
            "Strict",
            "note: no\n    mode: c\n    colour: red\n    free: {any: 1}\n    map: {k: [1, 1.5, x]}",
        ),
        &giving("Legacy", "size: 1.0\n    colour: red\n    note:"),
    ]);
    snapshot("constraint-parameters", "", &[("c.yaml", &constraints), ("t.yaml", &templates)]);
}

#[test]
fn objects() {
    snapshot(
        "duplicate-object",
        "",
        &[
            ("a.yaml", &template("Labels")),
            ("b.yaml", &template("Labels").replace("sh/v1", "sh/v1beta1")),
        ],
    );
    let merges = "  <<: {name: other}\ndata: {<<: {a: x}, a: first}\nsame: {a: x, <<: {a: x}}\n";
    one("ambiguous-merge", "", &[&(config_map("own") + merges)]);
    one(
        "forbidden-kind",
        "--forbid-kinds Ingress,Pod.example.com",
        &[&object("networking.k8s.io/v1", "Ingress", "i"), &object("v1", "Pod", "p")],
    );
    one(
        "invalid-annotation",
        "",
        &[&annotated(
            &config_map("a"),
            "gatefold/stage: first\n    gatefold/ignore: nope\n    gatefold/stag: pre",
        )],
    );
    one(
        "cluster-scope",
        "",
        &[&(object("mutations.gatekeeper.sh/v1", "Assign", "a") + "  namespace: team\n")],
    );
}

#[test]
fn order() {
    one("depends-on", "", &[&policy()]);
    one("invalid-dependency", "", &[&depending(&config_map("a"), "ConfigMap/b,/ConfigMap/b")]);
    let to_constraint = "constraints.gatekeeper.sh/Labels/owner";
    let links = [
        depending(&template("Labels"), "/ConfigMap/a"),
        depending(&config_map("a"), to_constraint),
        depending(&config_map("bystander"), "/ConfigMap/a"),
    ];
    one("dependency-cycle", "", &[&links[0], &links[1], &links[2], &constraint("Labels", "owner")]);
    let too_early = annotated(&constraint("Labels", "early"), "gatefold/stage: pre");
    one(
        "stage-order",
        "",
        &[&policy(), &depending(&object("v1", "Namespace", "team"), to_constraint), &too_early],
    );
    one("config-sync-edge", "--applier config-sync", &[&policy(), &links[1]]);
    one(
        "argocd-order",
        "--applier argocd",
        &[&policy(), &annotated(&config_map("a"), "argocd.argoproj.io/sync-wave: soon")],
    );
    let server_side = annotated(
        &constraint("Labels", "c"),
        "argocd.argoproj.io/sync-options: ServerSideApply=true",
    );
    let pruning_last = application("policy", "PruneLast=true");
    one("argocd-prune", "--applier argocd", &[&pruning_last, &policy()]);
    one("argocd-server-side", "--applier argocd", &[&template("Labels"), &server_side]);
    one(
        "argocd-hook",
        "--applier argocd",
        &[&annotated(&template("Labels"), "argocd.argoproj.io/hook: PreSync")],
    );
}

#[test]
fn layout() {
    one("split", "", &[&policy()]);
    snapshot("upstream", "", &[("Kptfile", &kptfile_at("a1")), ("a.yaml", &policy())]);
    let setting = |level: &str| {
        format!("{KPTFILE}pipeline: {{mutators: [{{exec: set, configMap: {{level: {level}}}}}]}}\n")
    };
    snapshot(
        "setter-copies",
        "",
        &[("pre/a/Kptfile", &setting("low")), ("post/a/Kptfile", &setting("high"))],
    );
    let map = config_map("a");
    let untyped = "metadata: {name: b}\ndata: {}\n";
    one(
        "object-type",
        "",
        &[&map.replace("kind", "Kind"), &map.replace("apiVersion: v1\n", ""), untyped],
    );
    one("stage", "--stage pre", &[&policy()]);
    one("stand-in-crd", "--emit-crds", &[&policy()]);
    one("flux", "--applier flux --flux-path p", &[&policy()]);
    one("flux-move", "--applier flux --flux-path p", &[&policy()]);
    let unfilled = policy().replace("level: high", "level: ${LEVEL}");
    one("flux-substitution", "--applier flux --flux-path p", &[&unfilled]);
    one("stray-config", "--applier argocd", &[&annotated(&config_map("a"), LOCAL)]);
    snapshot(
        "left-out",
        "--applier argocd",
        &[
            ("kustomization.yaml", "resources: []\n"),
            ("a.yaml", &stream(&[&template("Labels"), &constraint("Labels", "")])),
        ],
    );
    snapshot(
        "missing-resource",
        "",
        &[
            ("kustomization.yaml", "resources: [a.yaml, gone.yaml, b, c, ../d, github.com/e/f]\n"),
            ("a.yaml", ""),
            ("b/kustomization.yaml", "resources: [../a.yaml]\n"),
            ("c/a.yaml", ""),
        ],
    );
    snapshot(
        "kustomization-marker",
        "",
        &[("kustomization.yaml", "resources: []\n"), ("resourcegroup.yaml", INVENTORY)],
    );
}

#[test]
fn webhooks() {
    for rule in ["autopilot", "webhook-coverage", "policy-coverage", "guessed-plural"] {
        one(
            rule,
            "",
            &[
                &wildcard_webhook("Mutating"),
                &mutator("a", "", "Node"),
                &mutator("b", "example.com", "Gateway"),
            ],
        );
    }
}

#[test]
fn drift() {
    let crd = with_spec(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "{preserveUnknownFields: false}",
    ) + "status: {storedVersions: []}\n";
    for (rule, object) in [
        ("quantity", &with_spec("v1", "ResourceQuota", "{hard: {cpu: 0.5, memory: 1GB}}")),
        (
            "fractional-bytes",
            &with_spec("v1", "ResourceQuota", "{hard: {cpu: 100m, limits.memory: 0.1Gi}}"),
        ),
        ("cluster-ip", &with_spec("v1", "Service", "{clusterIP: ''}")),
        (
            "gateway-defaults",
            &with_spec(
                "gateway.networking.k8s.io/v1",
                "TCPRoute",
                "{rules: [{backendRefs: [{group: '', weight: 0}]}]}",
            ),
        ),
        ("ca-bundle", &with_spec("apiregistration.k8s.io/v1", "APIService", "{caBundle: Cg==}")),
        ("creation-timestamp", &(config_map("a") + "  creationTimestamp: null\n")),
        ("crd-status", &crd),
        ("preserve-unknown-fields", &crd),
    ] {
        one(rule, "--normalize", &[object]);
    }
    let claiming =
        with_spec("apps/v1", "StatefulSet", "{volumeClaimTemplates: [{apiVersion: v1}]}");
    one("schema-defaults", "--normalize --schema-defaults", &[&claiming]);
}

#[test]
fn what_gatekeeper_refuses_or_ignores() {
    for (rule, case) in [
        ("absent-input", "silent/rego-input-request/pkg/policy"),
        ("enforcement-action", "verdicts/c-action-capital"),
        ("ignore-label", "silent/ignore-label/pkg/policy"),
        ("ignored-match", "verdicts/c-match-scope"),
        ("invalid-cel", "verdicts/cel-undeclared"),
        ("invalid-expansion", "verdicts/e-self"),
        ("invalid-mutator", "verdicts/m-location-syntax"),
        ("invalid-provider", "verdicts/provider-http"),
        ("invalid-rego", "verdicts/r-v1-in-legacy-field"),
        ("invalid-selector", "verdicts/c-selector-in-no-values"),
        ("inventory-sync", "silent/inventory-no-sync/pkg/policy"),
        ("lock-out", "silent/system-lockout/pkg/policy"),
        ("never-sent", "silent/delete-never-sent/pkg/policy"),
        ("null-field", "verdicts/p-null-parameters"),
        ("object-schema", "verdicts/c-match-namespace-regex"),
        ("template-engine", "verdicts/t-unknown-engine"),
        ("unknown-field", "verdicts/c-match-unknown"),
        ("unread-config", "silent/config-namespace/pkg/policy"),
        ("unserved-kind", "verdicts/t-api-version"),
        ("wrong-workload", "silent/pod-rego-on-deployment/pkg/policy"),
    ] {
        let file = repository().join(format!("tests/cases/{case}.yaml"));
        one(rule, "", &[&std::fs::read_to_string(file).unwrap()]);
    }
    let requiring = template_with_schema(
        "Labels",
        "{type: object, required: [level], properties: {level: {type: integer}}}",
    );
    let owner = constraint("Labels", "owner");
    one("missing-parameter", "", &[&requiring, owner.split("spec:").next().unwrap()]);
    one(
        "misspelt-parameter",
        "",
        &[&template("Labels").replace("sh/v1", "sh/v1beta1"), &owner.replace("level:", "levle:")],
    );
    one("unjudged", "", &[&requiring, &owner.replace("high", "${LEVEL}")]);
    one("self-denial", "", &[&policies::Version::Key.policy(), &policies::pod("web")]);
    one("object-metadata", "", &[&constraint("Labels", "Owner")]);
    let into = |name, location| mutator(name, "", "Pod").replace("spec.x", location);
    one("mutator-conflict", "", &[&into("a", "spec.x.z"), &into("b", "spec.x[name:*].z")]);
    let expansion = "{applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec, generatedGVK: {version: v1, kind: Pod}}";
    one(
        "expansion-source",
        "",
        &[&with_spec("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", expansion)],
    );
    one("nothing-checked", "", &[&annotated(&config_map("a"), LOCAL)]);
    snapshot("not-built", "", &[("kustomization.yaml", "resources: [github.com/a/b]\n")]);
    one("unreadable-file", "", &[&config_map("{{ .Name }}")]);
}

#[test]
fn changes() {
    let scratch = Scratch::with(&[("base/a.yaml", &policies::Version::Key.policy())]);
    let flags = format!("--applier config-sync --base {}", scratch.path("base").display());
    one("unsafe-change", &flags, &[&policies::Version::Renamed.policy()]);
    one(
        "weaker-enforcement",
        &flags,
        &[&(policies::Version::Key.policy() + "  enforcementAction: warn\n")],
    );
}
