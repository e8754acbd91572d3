use serde_json::json;

use crate::support::manifests::*;
use crate::support::{Scratch, annotation, function, named, objects};

const FLUX: &str = "gatefold render . --applier flux --flux-path clusters/prod";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";

#[test]
fn flux_keeps_the_users_edits_and_follows_the_files() {
    let scratch = Scratch::with(&[("labels.yaml", &policy())]);
    scratch.run(FLUX).ok().says("warning[flux-move]");
    scratch.replace(
        "flux.yaml",
        "  interval: 10m\n",
        "  interval: 1h # ours\n  serviceAccountName: policy\n",
    );
    scratch.replace(
        "flux.yaml",
        "  wait: true\n",
        "  healthChecks:\n    - {kind: Deployment, name: own}\n    - {kind: ConstraintTemplate, name: labels} # why\n",
    );
    scratch.shell("rm pre/labels.yaml post/labels.yaml").ok();
    scratch.write("limits.yaml", policy().replace("abels", "imits"));
    scratch
        .run(&format!("{FLUX} --flux-source OCIRepository/policy"))
        .ok()
        .says("ignores 1 health check of yours")
        .says("1 warning");
    assert_eq!(
        scratch
            .read("flux.yaml")
            .matches("interval: 1h # ours\n  serviceAccountName: policy")
            .count(),
        2
    );
    let flux = objects(&scratch.read("flux.yaml"));
    let checks: Vec<_> = flux[0]["spec"]["healthChecks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| &check["name"])
        .collect();
    assert_eq!(checks, ["own"]);
    assert!(flux[0]["spec"]["wait"] == true && scratch.read("flux.yaml").contains("# why"));
    assert_eq!(flux[1]["spec"]["dependsOn"], json!([{"name": "clusters-prod-pre"}]));
    assert_eq!(flux[1]["spec"]["sourceRef"], json!({"kind": "OCIRepository", "name": "policy"}));
    assert_eq!(scratch.object("post/kustomization.yaml")["resources"], json!(["limits.yaml"]));
    assert_eq!(scratch.object("kustomization.yaml")["resources"], json!(["flux.yaml"]));
    scratch.run(FLUX).ok().says("nothing to change");
}

#[test]
fn flux_edits_survive_in_an_output_folder_too() {
    let (scratch, command) =
        (Scratch::new(), "gatefold render - -o out --applier flux --flux-path p");
    scratch.pipe(policy(), command).ok();
    scratch.replace("out/flux.yaml", "10m", "1h");
    let edited = scratch.read("out/flux.yaml");
    scratch.pipe(policy(), command).ok().never_says("flux-move");
    assert_eq!(scratch.read("out/flux.yaml"), edited);
}

#[test]
fn flux_deploys_nothing_new_and_drops_nothing() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [policy.yaml, ../outside]\n"),
        ("policy.yaml", &policy()),
        ("sample.yaml", &constraint("Labels", "sample")),
    ]);
    scratch.run(FLUX).exits(1).says("\"../outside\" would stay outside both stages");
    scratch.replace("kustomization.yaml", ", ../outside", "");
    scratch.run(FLUX).ok().says("no kustomization lists this policy");
    assert_eq!(scratch.read("kustomization.yaml"), "resources: [flux.yaml]\n");
    assert_eq!(scratch.names("post"), ["Kptfile", "kustomization.yaml", "policy.yaml"]);
}

#[test]
fn argocd_waves_rise_only_as_far_as_they_must() {
    let install = annotated(
        &(object("apps/v1", "Deployment", "gatekeeper")
            + "  labels: {gatekeeper.sh/system: \"yes\"}\n"),
        &format!("{WAVE}: '-3'"),
    );
    let input = stream(&[
        &annotated(&template("Labels"), &format!("{WAVE}: '-5'")),
        &annotated(
            &constraint("Labels", "early"),
            &format!("{WAVE}: '-2'\n    {OPTIONS}: Prune=false, SkipDryRunOnMissingResource=false"),
        ),
        &annotated(&constraint("Labels", "late"), &format!("{WAVE}: 7")),
        &depending(&config_map("after"), "constraints.gatekeeper.sh/Labels/late"),
        &install,
    ]);
    let run = function(&input, "--applier argocd").ok();
    let objects = run.objects();
    assert_eq!(
        objects.iter().map(|object| annotation(object, WAVE).unwrap()).collect::<Vec<_>>(),
        ["-2", "-1", "7", "8", "-3"]
    );
    assert_eq!(
        annotation(named(&objects, "early"), OPTIONS),
        Some("Prune=false,SkipDryRunOnMissingResource=true")
    );
    assert_eq!(function(&run.stdout, "--applier argocd").ok().stdout, run.stdout);
}

#[test]
fn argocd_warns_of_local_config_unless_a_kustomization_decides() {
    let scratch = Scratch::with(&[
        ("Kptfile", KPTFILE),
        ("policy.yaml", &policy()),
        ("local.yaml", &annotated(&config_map("local"), LOCAL)),
    ]);
    assert_eq!(
        scratch
            .run("gatefold render . --applier argocd")
            .ok()
            .all()
            .matches("directory application would apply")
            .count(),
        1
    );
    scratch.write("kustomization.yaml", "resources: [policy.yaml]\n");
    scratch.run("gatefold check . --applier argocd").ok().says("0 warnings");
}

#[test]
fn stand_in_crds_come_and_go_with_their_templates() {
    let scratch =
        Scratch::with(&[("policy.yaml", &policy()), ("limits.yaml", &template("Limits"))]);
    scratch.run("gatefold render . --emit-crds").ok();
    let crd = scratch.object("stand-in-crds/limits.yaml");
    let typed: k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition = serde_json::from_value(crd.clone()).unwrap();
    assert_eq!(serde_json::to_value(typed).unwrap(), crd);
    assert_eq!(annotation(&crd, "cli-utils.sigs.k8s.io/on-remove"), Some("keep"));
    scratch.remove("limits.yaml");
    scratch.run("gatefold render . --emit-crds").ok();
    assert_eq!(scratch.names("."), ["policy.yaml", "stand-in-crds/labels.yaml"]);
}

#[test]
fn normalize_touches_quantities_and_nothing_that_looks_like_one() {
    let untouched = stream(&[
        &(config_map("data") + "data: {cpu: 1000m}\n"),
        &(object("constraints.gatekeeper.sh/v1beta1", "Pod", "c")
            + "spec: {overhead: {cpu: 1000m}, parameters: {cpu: 1000m}}\n"),
        &(object("v1", "Pod", "env")
            + "spec: {containers: [{env: [{name: cpu, value: 1000m}]}]}\n"),
        &(object("v1", "Service", "headless") + "spec: {clusterIP: None}\n"),
    ]);
    assert_eq!(function(&untouched, "--normalize").ok().stdout, untouched);
    for (api_version, kind, before, after) in [
        ("v1", "ResourceQuota", "{hard: {pods: 10}}", "{hard: {pods: \"10\"}}"),
        (
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "{metrics: [{pods: {target: {averageValue: 1000}}}]}",
            "{metrics: [{pods: {target: {averageValue: 1k}}}]}",
        ),
        (
            "postgresql.cnpg.io/v1",
            "Cluster",
            "{resources: {limits: {memory: '2048Mi'}}}",
            "{resources: {limits: {memory: '2Gi'}}}",
        ),
    ] {
        let with = |spec| format!("{}spec: {spec}\n", object(api_version, kind, "x"));
        assert_eq!(function(&with(before), "--normalize").ok().stdout, with(after));
        assert_eq!(function(&with(before), "").ok().stdout, with(before));
    }
}

#[test]
fn flux_is_not_left_to_prune_what_it_applied() {
    for kustomization in
        ["configMapGenerator: [{name: a}]\n", "resources: ['https://example.com/a.yaml']\n"]
    {
        let scratch =
            Scratch::with(&[("policy.yaml", &policy()), ("app/kustomization.yaml", kustomization)]);
        scratch.run(FLUX).exits(1).says("\"app\" would stay outside both stages");
    }
}

#[test]
fn a_file_that_a_nested_kustomization_hid_from_flux_stays_hidden() {
    let scratch = Scratch::with(&[
        ("a/kustomization.yaml", "resources: [policy.yaml]\n"),
        ("a/policy.yaml", &policy()),
        ("a/sample.yaml", &config_map("sample")),
    ]);
    scratch.run(FLUX).ok();
    scratch.run(FLUX).ok().says("nothing to change");
    assert!(scratch.path("a/sample.yaml").exists());
}

#[test]
fn post_follows_a_renamed_pre() {
    let scratch = Scratch::with(&[("policy.yaml", &policy())]);
    scratch.run(FLUX).ok();
    scratch.replace("flux.yaml", "\n  name: clusters-prod-pre", "\n  name: mine");
    scratch.run(FLUX).ok();
    assert_eq!(
        objects(&scratch.read("flux.yaml"))[1]["spec"]["dependsOn"],
        json!([{"name": "mine"}])
    );
}

#[test]
fn argocd_keeps_an_object_behind_its_namespace_and_its_crd() {
    let input = stream(&[
        &config_map("first"),
        &depending(&object("v1", "Namespace", "app"), "/ConfigMap/first"),
        &depending(&crd("example.com", "Widget", "widgets"), "/Namespace/app"),
        &(config_map("inside") + "  namespace: app\n"),
        &object("example.com/v1", "Widget", "w"),
    ]);
    let objects = function(&input, "--applier argocd").ok().objects();
    assert_eq!(
        ["inside", "w"].map(|name| annotation(named(&objects, name), WAVE)),
        [Some("1"), Some("2")]
    );
}

#[test]
fn argocd_puts_policy_and_what_it_needs_ahead_of_the_default_wave() {
    let install = "  namespace: gk\n  labels: {gatekeeper.sh/system: \"yes\"}\n";
    let input = stream(&[
        &object("v1", "Namespace", "gk"),
        &(object("apps/v1", "Deployment", "gatekeeper") + install),
        &(config_map("beside") + "  namespace: gk\n"),
        &template("Labels"),
        &config_map("needed"),
        &depending(&constraint("Labels", "c"), "/ConfigMap/needed"),
        &mutator("m", "", "Pod"),
        &object("v1", "Namespace", "shop"),
        &object("apps/v1", "Deployment", "web"),
    ]);
    let once = function(&input, "--applier argocd").ok().never_says("warning").stdout;
    assert_eq!(waves(&once), [-3, -3, -3, -2, -2, -1, -1, 0, 0]);
    assert_eq!(function(&once, "--applier argocd").ok().stdout, once);
    let grown =
        function(&stream(&[&once, &constraint("Labels", "later")]), "--applier argocd").ok();
    assert_eq!(waves(&grown.stdout)[9], -1);
}

fn waves(text: &str) -> Vec<i32> {
    let wave = |object| annotation(object, WAVE).unwrap_or("0").parse().unwrap();
    objects(text).iter().map(wave).collect()
}

#[test]
fn argocd_moves_late_policy_ahead_unless_the_user_chose_its_wave() {
    let in_wave = |wave: i32, object: &str| annotated(object, &format!("{WAVE}: '{wave}'"));
    let (template, web) = (&*template("Labels"), &*config_map("web"));
    let bare = constraint("Labels", "c");
    let skipping = annotated(&bare, &format!("{OPTIONS}: SkipDryRunOnMissingResource=true"));
    let install =
        object("apps/v1", "Deployment", "gk") + "  labels: {gatekeeper.sh/system: \"yes\"}\n";
    let pinned = annotated(&in_wave(1, &skipping), "gatefold/ignore: argocd-order");
    let (replaced, late) = (Some("replaced by an earlier one"), Some("in wave 0 does not wait"));
    for (input, expected, warning) in [
        (vec![template, &in_wave(1, &skipping)], vec![0, 1], None),
        (vec![template, &in_wave(1, &skipping), &in_wave(2, web)], vec![0, 1, 2], None),
        (vec![template, &in_wave(1, &skipping), web], vec![-2, -1, 0], replaced),
        (
            vec![&install, &in_wave(1, template), &in_wave(2, &skipping), web],
            vec![-3, -2, -1, 0],
            replaced,
        ),
        (vec![&mutator("m", "", "Pod"), web], vec![-1, 0], None),
        (vec![template, &in_wave(1, &bare), web], vec![-2, 1, 0], late),
        (vec![template, &in_wave(5, &skipping), web], vec![0, 5, 0], late),
        (vec![&in_wave(0, template), &in_wave(1, &skipping), web], vec![0, 1, 0], late),
        (vec![template, &pinned, web], vec![0, 1, 0], None),
    ] {
        let run = function(&stream(&input), "--applier argocd").ok();
        assert_eq!(waves(&run.stdout), expected, "{}", run.stdout);
        assert_eq!(run.stderr.lines().count(), usize::from(warning.is_some()), "{}", run.stderr);
        let once = run.says(warning.unwrap_or_default()).stdout;
        assert_eq!(function(&once, "--applier argocd").ok().stdout, once);
    }
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded(150))]

    #[test]
    fn whatever_waves_are_written_a_second_run_changes_none(
        written in proptest::array::uniform6(proptest::option::of(-1..4)),
        [has_install, has_edge, first_skips, second_skips] in proptest::array::uniform4(proptest::bool::ANY),
    ) {
        let skipping = |name, skips| match skips {
            true => annotated(&constraint("Labels", name), &format!("{OPTIONS}: SkipDryRunOnMissingResource=true")),
            false => constraint("Labels", name),
        };
        let label = if has_install { "  labels: {gatekeeper.sh/system: \"yes\"}\n" } else { "" };
        let mutator = mutator("m", "", "Pod");
        let all = [
            template("Labels"),
            skipping("a", first_skips),
            skipping("b", second_skips),
            if has_edge { depending(&mutator, "constraints.gatekeeper.sh/Labels/a") } else { mutator },
            object("apps/v1", "Deployment", "gk") + label,
            config_map("web"),
        ];
        let texts = all.into_iter().zip(written).map(|(object, wave)| match wave {
            Some(wave) => annotated(&object, &format!("{WAVE}: '{wave}'")),
            None => object,
        });
        let first = function(&texts.collect::<Vec<_>>().join("---\n"), "--applier argocd").ok();
        let now = waves(&first.stdout);
        proptest::prop_assert!(now[0] < now[1] && now[0] < now[2]);
        let is_lowered = written.iter().zip(&now).any(|(old, new)| old.is_some_and(|old| *new < old));
        proptest::prop_assert_eq!(is_lowered, first.stderr.contains("replaced by an earlier one"));
        proptest::prop_assert_eq!(function(&first.stdout, "--applier argocd").ok().stdout, first.stdout);
    }
}

#[test]
fn argocd_users_are_told_of_the_health_check_and_of_folders() {
    let scratch = Scratch::with(&[("p/policy.yaml", &policy())]);
    for command in ["render", "plan"] {
        scratch
            .run(&format!("gatefold {command} p --applier argocd"))
            .ok()
            .says("health check")
            .never_says("recurse");
    }
    scratch.run("gatefold render . --applier argocd").ok().says("directory.recurse");
}

#[test]
fn normalize_removes_what_the_api_server_does_not_keep_and_nothing_else() {
    let crd = "apiextensions.k8s.io/v1 CustomResourceDefinition";
    for (kind, before, after) in [
        (
            "apiregistration.k8s.io/v1 APIService",
            "spec:\n  caBundle: Cg==\n  group: a\n",
            "spec:\n  group: a\n",
        ),
        (
            "apiregistration.k8s.io/v1 APIService",
            "spec: {caBundle: YQ==}\n",
            "spec: {caBundle: YQ==}\n",
        ),
        (
            "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration",
            "webhooks: [{clientConfig: {url: a, caBundle: ''}}]\n",
            "webhooks: [{clientConfig: {url: a}}]\n",
        ),
        (
            crd,
            "status:\n  storedVersions: [] # none\nspec: {group: a}\n",
            "# none\nspec: {group: a}\n",
        ),
        (crd, "spec: {preserveUnknownFields: false, group: a}\n", "spec: {group: a}\n"),
        (crd, "spec: {preserveUnknownFields: true}\n", "spec: {preserveUnknownFields: true}\n"),
        (
            "apps/v1 Deployment",
            "  creationTimestamp: null\nspec: {template: {metadata: {name: a, creationTimestamp: null}}}\n",
            "spec: {template: {metadata: {name: a}}}\n",
        ),
        (
            "v1 ConfigMap",
            "data: {creationTimestamp: null}\nstatus: {}\n",
            "data: {creationTimestamp: null}\nstatus: {}\n",
        ),
    ] {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let with = |rest| object(api_version, kind, "x") + rest;
        assert_eq!(function(&with(before), "--normalize").ok().stdout, with(after));
    }
}

#[test]
fn schema_defaults_are_written_inside_lists_and_only_when_asked() {
    let item = "{type: object, properties: {port: {type: integer, default: 80}, tls: {type: object, default: {}, properties: {sni: {type: boolean, default: true}}}}}";
    let schema = format!(
        "{{type: object, properties: {{top: {{type: string, default: a}}, note: {{type: string}}, ports: {{type: array, items: {item}}}}}}}"
    );
    let whole = format!("{{type: object, properties: {{spec: {schema}}}}}");
    let definitions = stream(&[
        &template_with_schema("Ports", &schema),
        &crd("example.com", "Widget", "widgets")
            .replace("{type: object, x-kubernetes-preserve-unknown-fields: true}", &whole),
    ]);
    let ports = json!([{"port": 80, "tls": {"sni": true}}, {"port": 1, "tls": {"sni": true}}]);
    let selector =
        |rest| json!({"containers": [{"env": [{"valueFrom": {"resourceFieldRef": rest}}]}]});
    for (api_version, kind, before, after) in [
        (
            "example.com/v1",
            "Widget",
            json!({"ports": [{}, {"port": 1, "tls": {}}]}),
            json!({"ports": ports}),
        ),
        (
            "constraints.gatekeeper.sh/v1beta1",
            "Ports",
            json!({"match": {"namespaces": null}, "parameters": {"note": null, "ports": [{"port": null}, {"port": 1}]}}),
            json!({"match": {}, "parameters": {"ports": ports}}),
        ),
        ("v1", "Pod", selector(json!({})), selector(json!({"divisor": "0"}))),
        (
            "apps/v1",
            "StatefulSet",
            json!({"volumeClaimTemplates": [{}]}),
            json!({"volumeClaimTemplates": [{"apiVersion": "v1", "kind": "PersistentVolumeClaim"}]}),
        ),
    ] {
        let input =
            stream(&[&format!("{}spec: {before}\n", object(api_version, kind, "x")), &definitions]);
        let once = function(&input, "--normalize --schema-defaults").ok();
        assert_eq!(once.objects()[0]["spec"], after);
        assert_eq!(
            function(&once.stdout, "--normalize --schema-defaults").ok().stdout,
            once.stdout
        );
        for flags in ["--normalize", "--schema-defaults"] {
            assert_eq!(function(&input, flags).ok().objects()[0]["spec"], before);
        }
    }
}
