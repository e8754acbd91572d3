//! `gatefold diff` under a controller, against a real API server. The controllers are stand-ins here:
//! kubectl writes each object and record as their source code does.

use serde_json::{Value, json};

use crate::diff::changes;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::{pod, shop};
use crate::support::{Run, objects, strings};

#[derive(Clone, Copy, Debug, PartialEq)]
enum By {
    Flux,
    ArgoCd,
    ArgoCdByLabel,
    ConfigSync,
}

const ALL: [By; 4] = [By::Flux, By::ArgoCd, By::ArgoCdByLabel, By::ConfigSync];

/// An object's group, kind, namespace and name.
fn parts(object: &Value) -> [&str; 4] {
    let group = object["apiVersion"].as_str().unwrap().rsplit_once('/').map_or("", |it| it.0);
    let [kind, namespace, name] =
        [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
            .map(|part| part.as_str().unwrap_or_default());
    [group, kind, namespace, name]
}

impl By {
    /// `--ignore` keeps `diff` from adding what `render` would, so that the files can be synced as they are.
    fn flags(self) -> &'static str {
        match self {
            Self::Flux => "--applier flux --flux-path p",
            Self::ArgoCd | Self::ArgoCdByLabel => "--applier argocd --ignore argocd-order",
            Self::ConfigSync => "--applier config-sync --ignore depends-on",
        }
    }

    fn apply(self) -> &'static str {
        match self {
            Self::Flux => "--server-side --force-conflicts --field-manager kustomize-controller",
            Self::ArgoCd => "--field-manager argocd-controller",
            Self::ArgoCdByLabel => {
                "--server-side --force-conflicts --field-manager argocd-controller"
            }
            Self::ConfigSync => "--server-side --force-conflicts --field-manager configsync.gke.io",
        }
    }

    fn keep(self) -> &'static str {
        match self {
            Self::Flux => "kustomize.toolkit.fluxcd.io/prune: Disabled",
            Self::ArgoCd | Self::ArgoCdByLabel => {
                "argocd.argoproj.io/sync-options: Validate=false, Prune=false"
            }
            Self::ConfigSync => "client.lifecycle.config.k8s.io/deletion: detach",
        }
    }

    fn marked(self, object: &Value, sync: &str, folder: &str) -> Value {
        let [group, kind, namespace, name] = parts(object);
        let (labels, annotations) = match self {
            Self::Flux => (
                json!({"kustomize.toolkit.fluxcd.io/name": sync, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}),
                json!({}),
            ),
            Self::ArgoCd => {
                let namespace = if namespace.is_empty() { "shop" } else { namespace };
                let id = format!("{sync}:{group}/{kind}:{namespace}/{name}");
                (json!({}), json!({"argocd.argoproj.io/tracking-id": id}))
            }
            Self::ArgoCdByLabel => (json!({"app.kubernetes.io/instance": sync}), json!({})),
            Self::ConfigSync => {
                let place =
                    if namespace.is_empty() { String::new() } else { format!("{namespace}_") };
                (
                    json!({
                        "app.kubernetes.io/managed-by": "configmanagement.gke.io",
                        "applyset.kubernetes.io/part-of": "applyset-x-v1",
                        "configsync.gke.io/declared-version": "v1",
                    }),
                    json!({
                        "config.k8s.io/owning-inventory": format!("config-management-system_{sync}"),
                        "configmanagement.gke.io/managed": "enabled",
                        "configmanagement.gke.io/source-path": format!("{folder}/all.yaml"),
                        "configmanagement.gke.io/token": "1a2b",
                        "configsync.gke.io/manager": format!(":root_{sync}"),
                        "configsync.gke.io/resource-id": format!("{group}_{}_{place}{name}", kind.to_lowercase()),
                    }),
                )
            }
        };
        let mut object = object.clone();
        for (holder, marks) in [("labels", labels), ("annotations", annotations)] {
            for (key, value) in marks.as_object().unwrap() {
                object["metadata"][holder][key] = value.clone();
            }
        }
        object
    }

    /// The group, the version, the kind and the namespace of its records.
    fn records(self) -> [&'static str; 4] {
        match self {
            Self::Flux => ["kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "flux-system"],
            Self::ArgoCd | Self::ArgoCdByLabel => {
                ["argoproj.io", "v1alpha1", "Application", "argocd"]
            }
            Self::ConfigSync => {
                ["kpt.dev", "v1alpha1", "ResourceGroup", "config-management-system"]
            }
        }
    }

    fn record(self, sync: &str, folder: &str, all: &[Value]) -> Value {
        let entries = all.iter().map(parts).map(|[group, kind, namespace, name]| match self {
            Self::Flux => json!({"id": format!("{namespace}_{name}_{group}_{kind}"), "v": "v1"}),
            _ => json!({"group": group, "kind": kind, "namespace": namespace, "name": name}),
        });
        let entries: Value = entries.collect();
        let mut record = match self {
            Self::Flux => json!({
                "spec": {"path": format!("./{folder}"), "prune": true, "sourceRef": {"kind": "GitRepository", "name": "all"}},
                "status": {"inventory": {"entries": entries}},
            }),
            Self::ArgoCd | Self::ArgoCdByLabel => json!({
                "spec": {"source": {"path": folder}, "destination": {"namespace": "shop"}, "syncPolicy": {"automated": {"prune": true}}},
                "status": {"resources": entries},
            }),
            Self::ConfigSync => json!({"spec": {"resources": entries}}),
        };
        let [group, version, kind, namespace] = self.records();
        record["apiVersion"] = format!("{group}/{version}").into();
        record["kind"] = kind.into();
        record["metadata"] = json!({"name": sync, "namespace": namespace});
        record
    }
}

/// A cluster with one Pod that the policy denies, and a git repository whose package is `p`.
struct Synced(Cluster, By);

impl Synced {
    fn without_records(by: By) -> Self {
        let cluster = Cluster::with_gatekeeper();
        cluster.apply(&stream(&[&shop(), &pod("bare")])).ok();
        cluster.run("git init -q").ok();
        Self(cluster, by)
    }

    fn new(by: By) -> Self {
        let synced = Self::without_records(by);
        let [group, version, kind, namespace] = by.records();
        let crd = crd(group, kind, &format!("{}s", kind.to_lowercase()))
            .replace("Cluster", "Namespaced")
            .replace("name: v1", &format!("name: {version}"));
        synced.0.apply(&stream(&[&crd, &object("v1", "Namespace", namespace)])).ok();
        synced.0.run("kubectl wait --for=condition=established crd --all").ok();
        synced
    }

    fn send(&self, objects: impl Iterator<Item = Value>) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Value>()});
        let apply = format!("kubectl apply {} -f -", self.1.apply());
        self.0.until("all is accepted", || self.0.pipe(list.to_string(), &apply).code == 0);
    }

    fn mark(&self, sync: &str, folder: &str, manifests: &[&str]) {
        self.send(objects(&stream(manifests)).iter().map(|it| self.1.marked(it, sync, folder)));
    }

    fn record(&self, sync: &str, folder: &str, manifests: &[&str]) {
        self.0.apply(&self.1.record(sync, folder, &objects(&stream(manifests))).to_string()).ok();
    }

    fn sync(&self, sync: &str, folder: &str, manifests: &[&str]) {
        self.mark(sync, folder, manifests);
        self.record(sync, folder, manifests);
    }

    fn patch_record(&self, sync: &str, spec: Value) {
        let ([_, _, kind, namespace], patch) = (self.1.records(), json!({"spec": spec}));
        self.0
            .run(&format!("kubectl -n {namespace} patch {kind} {sync} --type merge -p '{patch}'"))
            .ok();
    }

    fn diff_with(&self, package: &[&str], flags: &str) -> Run {
        self.0.write("p/all.yaml", stream(package));
        self.0.run(&format!("gatefold diff p {flags}"))
    }

    fn diff(&self, package: &[&str]) -> Run {
        self.diff_with(package, self.1.flags())
    }

    fn report(&self, package: &[&str], flags: &str) -> Value {
        let run = self.diff_with(package, &format!("{} --format json {flags}", self.1.flags()));
        assert!(run.code < 2, "{:?}: {}", self.1, run.all());
        run.objects().remove(0)
    }
}

fn reasons(report: &Value, key: &str) -> Vec<String> {
    let line =
        |it: &Value| format!("{}: {}", it["object"]["name"], it["reason"]).replace(['"', '\\'], "");
    report[key].as_array().unwrap().iter().map(line).collect()
}

fn settings() -> String {
    config_map("settings") + "  namespace: shop\ndata: {a: b}\n"
}

#[test]
fn a_removal_shows_unasked_and_only_the_packages_own_does() {
    for by in ALL {
        let synced = Synced::new(by);
        let (template, team, settings) = (Key.template(), Key.constraint("team"), settings());
        let idle = |name: &str| Key.constraint(name).replace("[shop]", "[nowhere]");
        let (kept, theirs) = (annotated(&idle("kept"), by.keep()), idle("theirs"));
        let all = [&*template, &team, &settings, &kept];
        synced.sync("ours", "p", &all);
        synced.sync("other", "q", &[&theirs]);
        assert_eq!(synced.diff(&all).ok().stdout, "no changes\n", "{by:?}");
        // With no applier configured, the live objects say who applies them.
        assert_eq!(synced.diff_with(&all, "").ok().says("would apply it").stdout, "no changes\n");

        for flags in ["", "--set never-applied --prune"] {
            let report = synced.report(&[&template], flags);
            assert_eq!(changes(&report), ["prune ConfigMap settings", "prune NeedLabel team"]);
            assert_eq!(reasons(&report, "weaker").len(), 1, "{by:?}: {report:#}");
            assert_eq!(report["newlyAllowed"][0]["object"]["name"], "bare");
            assert!(reasons(&report, "spared")[0].starts_with("kept: "), "{by:?}");
            assert_eq!([&report["problems"], &report["removalsNotLookedFor"]], [&json!([]); 2]);
        }
        synced.diff_with(&[&template], "").exits(1).says("prune NeedLabel/team");
        synced.diff_with(&[&template], "--with kubectl").never_says("prune NeedLabel");

        // A controller does not spare a template for the constraints of others.
        let report = synced.report(&[&settings], "");
        assert!(changes(&report).contains(&"prune ConstraintTemplate needlabel".to_owned()));
        let problem = report["problems"][0]["message"].as_str().unwrap();
        assert!(problem.contains("NeedLabel/kept and NeedLabel/theirs with it"), "{problem}");

        // An object that moves here brings none of its former package's along.
        synced.sync("other", "q", &[&theirs, &idle("staying")]);
        let report = synced.report(&[&template, &team, &settings, &kept, &theirs], "");
        assert_eq!(changes(&report), [""; 0], "{by:?}");
        assert!(reasons(&report, "warnings")[0].contains("other applies it from elsewhere"));
        synced.0.write("new/all.yaml", &theirs);
        let flags = by.flags().replace("--flux-path p", "--flux-path new");
        let report = synced
            .0
            .run(&format!("gatefold diff new {flags} --format json"))
            .ok()
            .objects()
            .remove(0);
        assert_eq!(
            (changes(&report).len(), strings(&report["removalsNotLookedFor"]).len()),
            (0, 1)
        );
    }
}

#[test]
fn whichever_constraints_leave_just_those_are_pruned() {
    for by in ALL {
        let (synced, mut random) = (Synced::new(by), fastrand::Rng::with_seed(1));
        let (template, names) = (Key.template(), ["a", "b", "c", "d", "e", "f"]);
        for _ in 0..4 {
            let (ours, theirs): (Vec<_>, Vec<_>) = names.iter().partition(|_| random.u8(..3) > 0);
            let (staying, leaving): (Vec<_>, Vec<_>) = ours.iter().partition(|_| random.bool());
            let texts =
                |names: &[&str]| names.iter().map(|it| Key.constraint(it)).collect::<Vec<_>>();
            let with_template =
                |names: &[&str]| [vec![template.clone()], texts(names)].concat().join("---\n");
            synced.sync("ours", "p", &[&with_template(&ours)]);
            synced.sync("other", "p-2", &[&texts(&theirs).join("---\n"), &settings()]);
            let pruned: Vec<_> =
                leaving.iter().map(|it: &&str| format!("prune NeedLabel {it}")).collect();
            assert_eq!(changes(&synced.report(&[&with_template(&staying)], "")), pruned, "{by:?}");
        }
    }
}

#[test]
fn one_sync_may_apply_several_packages() {
    for by in [By::Flux, By::ArgoCd, By::ConfigSync] {
        let synced = Synced::new(by);
        let (template, team, theirs) =
            (Key.template(), Key.constraint("team"), Key.constraint("theirs"));
        synced.mark("all", "p", &[&template, &team]);
        synced.mark("all", "q", &[&theirs]);
        synced.record("all", ".", &[&template, &team, &theirs]);
        match by {
            // It notes the file of each object.
            By::ConfigSync => {
                assert_eq!(changes(&synced.report(&[&template], "")), ["prune NeedLabel team"]);
                synced.0.run("rm -r .git").ok();
                assert_eq!(changes(&synced.report(&[&template], "")), ["prune NeedLabel team"]);
            }
            _ => drop(
                synced
                    .diff(&[&template])
                    .ok()
                    .says("all: it applies all of .")
                    .says("not in it: NeedLabel/team and NeedLabel/theirs")
                    .says("no changes; some removals were not looked for"),
            ),
        }
    }
}

#[test]
fn what_cannot_be_read_is_said() {
    let (template, team) = (Key.template(), Key.constraint("team"));
    let synced = Synced::without_records(By::Flux);
    synced.diff(&[&template]).exits(1).says("nothing that is live of the package shows where Flux");
    synced.send(objects(&Key.policy()).into_iter());
    synced.diff(&[&template]).ok().says("removals were not looked for").says("NeedLabel/team");

    // With no record, the labels still show the policy, even of a stage that is left empty.
    synced.mark("p-pre", "p/pre", &[&template]);
    synced.mark("p-post", "p/post", &[&team, &settings()]);
    synced.mark("q-post", "q/post", &[&Key.constraint("theirs")]);
    let report = synced.report(&[&template], "");
    assert_eq!(changes(&report), ["prune NeedLabel team"]);
    assert!(report["removalsNotLookedFor"][0].to_string().contains("serves no Kustomization"));

    let synced = Synced::new(By::ArgoCd);
    synced.sync("ours", "p", &[&template, &team, &settings()]);
    synced.0.let_nobody_read("policy", "templates.gatekeeper.sh, constraints.gatekeeper.sh", "'*'");
    let unsought = || {
        let report = synced.report(&[&template], "--context nobody");
        assert_eq!(changes(&report), ["prune NeedLabel team"]);
        report["removalsNotLookedFor"].to_string()
    };
    assert!(unsought().contains("of anything but Gatekeeper's kinds: you may not read it"));
    synced.0.let_nobody_read("records", "argoproj.io", "applications");
    assert!(unsought().contains("of ConfigMap/shop/settings, which you may not read"));
}

#[test]
fn the_settings_of_a_sync_count() {
    let (template, team) = (Key.template(), Key.constraint("team"));
    let unplaced = config_map("settings") + "data: {a: b}\n";
    let synced = Synced::new(By::Flux);
    let common = settings().replace("  namespace", "  labels: {tier: one}\n  namespace");
    synced.sync("templates", "p/pre", &[&template]);
    synced.sync("rest", "p/post", &[&team, &common]);
    let spec = json!({"targetNamespace": "shop", "commonMetadata": {"labels": {"tier": "one"}}});
    synced.patch_record("rest", spec);
    assert_eq!(changes(&synced.report(&[&template, &unplaced], "")), ["prune NeedLabel team"]);
    // Nothing that stays has the labels of the second.
    assert_eq!(changes(&synced.report(&[&template], "")).len(), 2);
    // Flux prunes no copy that its inventory lacks.
    synced.mark("rest", "p/post", &[&Key.constraint("copy")]);
    synced.patch_record("rest", json!({"prune": false, "suspend": true}));
    let report = synced.report(&[&template, &unplaced], "");
    assert_eq!(
        reasons(&report, "spared"),
        ["team: Kustomization/flux-system/rest has prune: false"]
    );
    assert!(report["unconfirmed"].to_string().contains("is suspended"));
    synced.patch_record("rest", json!({"prune": true, "components": ["../more"]}));
    synced.diff(&[&template, &unplaced]).says("by spec.components").never_says("prune NeedLabel");

    let synced = Synced::new(By::ArgoCd);
    synced.sync("ours", "p", &[&template, &team, &settings()]);
    let mut copy = By::ArgoCd.marked(&objects(&team)[0], "ours", "p");
    copy["metadata"]["name"] = "copy".into();
    synced.send([copy].into_iter());
    assert_eq!(changes(&synced.report(&[&template, &unplaced], "")), ["prune NeedLabel team"]);
    // A directory application sends local configuration too.
    assert_eq!(
        changes(&synced.report(&[&template, &team, &annotated(&settings(), LOCAL)], "")),
        [""; 0]
    );
    synced.patch_record("ours", json!({"syncPolicy": {"automated": {"prune": false}}}));
    synced.diff(&[&template, &unplaced]).ok().says("ours syncs without pruning");
}

#[test]
fn it_promises_no_trial_and_judges_the_fields_of_others_as_the_controller_would() {
    for by in ALL {
        let synced = Synced::new(by);
        let (policy, settings) = (Key.policy(), settings());
        synced.sync("ours", "p", &[&policy, &settings]);
        let report = synced.report(&[&Renamed.policy(), &settings.replace("a: b", "c: d")], "");
        assert_eq!(changes(&report).len(), 3, "{by:?}");
        let all = report["changes"].as_array().unwrap();
        assert!(all.iter().all(|change| change["trial"] == false));
        let edited: Vec<_> =
            all.iter().flat_map(|it| it["diff"].as_str().unwrap().lines()).collect();
        assert!(edited.contains(&"-  a: b") && edited.contains(&"-    key: team"), "{edited:#?}");
        assert!(!edited.iter().any(|line| line.starts_with(['+', '-']) && line.contains(".io/")));
        assert_eq!(report["problems"], json!([]), "{by:?}");
        let said = report["unsafe"].to_string();
        assert!(said.contains("runs no trial") && said.contains("three commits"), "{by:?}: {said}");

        let patch = |object: &str, manager: &str, patch: Value| {
            let flags = format!("-n shop --field-manager {manager} --type merge");
            synced.0.run(&format!("kubectl patch {object} {flags} -p '{patch}'")).ok();
        };
        patch("needlabel team", "operator", json!({"spec": {"parameters": {"key": "other"}}}));
        patch("needlabel team", "kubectl-edit", json!({"spec": {"enforcementAction": "dryrun"}}));
        patch("configmap settings", "kubectl-edit", json!({"data": {"by": "hand"}}));
        let report = synced.report(&[&policy, &settings], "");
        assert_eq!(report["problems"], json!([]), "{by:?}");
        let (warnings, diffs) = (report["warnings"].to_string(), report["changes"].to_string());
        assert!(
            warnings.contains("overwrites .spec.parameters.key")
                && diffs.contains("+    key: team")
        );
        // Only Flux undoes what kubectl has set.
        for removed in ["-  enforcementAction: dryrun", "-  by: hand"] {
            assert_eq!(diffs.contains(removed), by == By::Flux, "{by:?}: {diffs}");
        }
        assert_eq!(warnings.contains("not enforced as the package says"), by != By::Flux);
    }
}

#[test]
fn a_rendered_flux_package_is_read_through_its_parent_and_its_stages() {
    let synced = Synced::new(By::Flux);
    let cluster = &synced.0;
    let render = |objects: &[&str]| {
        cluster.write("source/all.yaml", stream(objects));
        cluster.run("gatefold render source -o p --applier flux --flux-path p").ok();
    };
    render(&[&Key.policy(), &Key.constraint("second")]);
    synced.sync("parent", "p", &[&cluster.read("p/flux.yaml")]);
    for stage in objects(&cluster.read("p/flux.yaml")) {
        let [name, folder] = [&stage["metadata"]["name"], &stage["spec"]["path"]];
        let [name, folder] = [name, folder].map(|it| it.as_str().unwrap().trim_start_matches("./"));
        let built = cluster.run(&format!("kustomize build {folder}")).ok().stdout;
        synced.mark(name, folder, &[&built]);
        let mut applied = By::Flux.marked(&stage, "parent", "p");
        applied["status"] = By::Flux.record(name, folder, &objects(&built))["status"].take();
        synced.send([applied].into_iter());
    }
    let arguments = ["p", "p --applier flux --flux-path p", "source --applier flux --flux-path p"];
    for arguments in arguments {
        assert_eq!(cluster.run(&format!("gatefold diff {arguments}")).ok().stdout, "no changes\n");
    }
    // What the other files of the package hold is no removal.
    cluster.write("p/post/one.yaml", Key.constraint("team"));
    let part = cluster.run("gatefold diff p/post/one.yaml --applier flux --flux-path p");
    part.ok().says("it applies all of p/post");
    cluster.remove("p/post/one.yaml");
    render(&[&Key.policy()]);
    for arguments in arguments {
        assert_eq!(changes(&cluster.forecast(arguments)), ["prune NeedLabel second"]);
    }
}

#[test]
fn config_syncs_guard_against_drift_is_no_problem() {
    let synced = Synced::new(By::ConfigSync);
    let (policy, settings) = (Key.policy(), settings());
    synced.sync("ours", "p", &[&policy, &settings]);
    // An admission policy stands in for its webhook.
    let name = "v1.admission-webhook.configsync.gke.io";
    let own = |kind| object("admissionregistration.k8s.io/v1", kind, name);
    let rules =
        "[{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]";
    let guard = own("ValidatingAdmissionPolicy")
        + &format!(
            "spec: {{matchConstraints: {{resourceRules: {rules}}}, validations: [{{expression: 'false'}}]}}\n"
        );
    let binding = own("ValidatingAdmissionPolicyBinding")
        + &format!("spec: {{policyName: {name}, validationActions: [Deny]}}\n");
    synced.0.apply(&stream(&[&guard, &binding])).ok();
    let label = "kubectl -n shop label configmap settings a=b --dry-run=server";
    synced.0.until("it guards", || synced.0.run(label).code != 0);
    let report = synced.report(&[&policy, &settings.replace("a: b", "a: c")], "");
    assert_eq!(changes(&report), ["update ConfigMap settings"]);
    assert_eq!(
        [&report["problems"], &report["changes"][0]["estimate"]],
        [&json!([]), &json!(true)]
    );
}
