//! `gatefold diff` against a real API server.

use serde_json::{Value, json};

use crate::day_two::With;
use crate::support::Run;
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::*;

impl Cluster {
    fn diff(&self, policy: &str, flags: &str) -> Run {
        self.write("p/policy.yaml", policy);
        self.run(&format!("gatefold diff p {flags}"))
    }

    /// The JSON of a diff that finds changes.
    pub fn forecast(&self, arguments: &str) -> Value {
        self.run(&format!("gatefold diff {arguments} --format json")).exits(1).objects().remove(0)
    }

    /// The Pods that a server dry run would not create again.
    fn denied_pods(&self, pods: &[String]) -> Vec<String> {
        let denied = pods.iter().filter(|pod| {
            let run = self.dry_run(&pod.replacen("  name: ", "  name: again-", 1));
            run.code != 0 && run.says("denied").code == 1
        });
        denied
            .map(|pod| {
                crate::support::objects(pod)[0]["metadata"]["name"].as_str().unwrap().to_owned()
            })
            .collect()
    }

    /// Lets the context `nobody` get and list these resources.
    pub fn let_nobody_read(&self, name: &str, groups: &str, resources: &str) {
        let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", name)
            + &format!(
                "rules: [{{apiGroups: [{groups}], resources: [{resources}], verbs: [get, list]}}]\n"
            );
        self.apply(&role).ok();
        self.run(&format!(
            "kubectl create clusterrolebinding {name} --clusterrole {name} --user nobody"
        ))
        .ok();
    }
}

fn names(violations: &Value) -> Vec<&str> {
    let mut names: Vec<_> = violations
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["object"]["name"].as_str().unwrap())
        .collect();
    names.dedup();
    names
}

pub fn changes(report: &Value) -> Vec<String> {
    let line = |each: &Value| {
        [&each["action"], &each["object"]["kind"], &each["object"]["name"]]
            .map(|part| part.as_str().unwrap())
            .join(" ")
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

fn with_metadata(object: &str, line: &str) -> String {
    object.replacen("  namespace", &format!("  {line}\n  namespace"), 1)
}

fn labelled(name: &str, labels: &str) -> String {
    with_metadata(&pod(name), &format!("labels: {{{labels}}}"))
}

fn owned(object: &str, kind: &str, name: &str) -> String {
    with_metadata(
        object,
        &format!(
            "ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: {name}, uid: '1', controller: true}}]"
        ),
    )
}

#[test]
fn it_foretells_the_verdicts_of_server_dry_runs_and_writes_nothing() {
    let mut cluster = Cluster::with_gatekeeper();
    let pods = [
        labelled("both", "team: a, owner: a"),
        labelled("elsewhere", "team: a").replace("shop", "default"),
        labelled("neither", ""),
        labelled("owner", "owner: a"),
        owned(&labelled("web-1", "team: a"), "ReplicaSet", "web-x"),
        owned(&labelled("web-2", "team: a"), "ReplicaSet", "web-x"),
    ];
    let replicas = object("apps/v1", "ReplicaSet", "web-x")
        + "  namespace: shop\nspec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: web}]}}}\n";
    cluster
        .apply(&stream(&[&shop(), &owned(&replicas, "Deployment", "web"), &pods.join("---\n")]))
        .ok();
    // The stand-in fills in no defaults, so they are written out for both to give one report.
    let spelt_out = |policy: String| {
        policy.replace("validation:\n", "validation:\n        legacySchema: false\n")
            + "  enforcementAction: deny\n"
    };
    let policy = spelt_out(Key.policy());
    cluster.write("p/policy.yaml", &policy);
    let first = cluster.forecast("p");
    assert_eq!(changes(&first), ["create ConstraintTemplate needlabel", "create NeedLabel team"]);
    cluster.deploy(&policy, "").ok();
    assert_eq!(cluster.denied_pods(&pods), ["neither", "owner"]);
    assert_eq!(names(&first["newlyDenied"]), ["neither", "owner"]);
    assert_eq!(cluster.diff(&policy, "").ok().stdout, "no changes\n");

    cluster.start_relay("");
    let next = spelt_out(Renamed.policy().replace("label: team", "label: owner"));
    let text = cluster.diff(&next, "--context relay").exits(1).stdout;
    // The real controller has the Pods of its own to list.
    let judged = if real_gatekeeper().is_some() { "of 8 live" } else { "of 6 live" };
    insta::assert_snapshot!("diff-text", text.replace(judged, "of N live"));
    let markdown = cluster.diff(&next, "--context relay --format markdown").exits(1).stdout;
    insta::assert_snapshot!("diff-markdown", markdown.replace(judged, "of N live"));
    let requests = cluster.read("../relay.log");
    let writes: Vec<_> = requests.lines().filter(|line| line.starts_with(['P', 'D'])).collect();
    assert!(
        !writes.is_empty() && writes.iter().all(|line| line.contains("dryRun=All")),
        "{writes:?}"
    );

    let second = cluster.forecast("p");
    assert_eq!(names(&second["newlyDenied"]), ["web-1", "web-2"]);
    assert_eq!(names(&second["newlyAllowed"]), ["owner"]);
    assert_eq!(second["newlyDenied"][0]["workload"]["name"], "web");
    cluster.deploy(&next, "").ok();
    assert_eq!(cluster.denied_pods(&pods), ["neither", "web-1", "web-2"]);
    cluster.diff(&next, "").ok();
    cluster.stop("relay");
    cluster.diff(&next, "--context relay --timeout 1s").exits(2).says("cannot reach");
    cluster.diff(&next, "--forbid-kinds NeedLabel").exits(2).says("nothing was compared");
}

#[test]
fn it_shows_what_is_pruned_and_where_enforcement_gets_weaker() {
    let cluster = Cluster::with_gatekeeper();
    cluster.apply(&stream(&[&shop(), &pod("bare")])).ok();
    cluster.write("p/old.yaml", config_map("old"));
    cluster.deploy(&Key.policy(), "--set p").ok();
    cluster.diff(&Key.policy(), "--set p --prune").ok();
    let weaker = |policy: &str| {
        cluster.write("p/policy.yaml", policy);
        let report = cluster.forecast("p --set p --prune");
        assert_eq!(names(&report["newlyAllowed"]), ["bare"], "{policy}");
        report["weaker"][0]["reason"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        weaker(&(Key.policy() + "  enforcementAction: warn\n")),
        "its action goes from deny to warn"
    );
    assert_eq!(
        weaker(&Key.policy().replace("[shop]", "[blog]")),
        "it no longer selects in the namespace shop"
    );
    assert!(
        weaker(&stream(&[&Key.policy(), &config_that_excludes("shop")]))
            .starts_with("it now excludes the namespace shop from webhook")
    );
    assert_eq!(weaker(""), "it is removed");
    assert_eq!(
        changes(&cluster.forecast("p --set p --prune")),
        ["prune ConstraintTemplate needlabel", "prune NeedLabel team"]
    );
    cluster.diff("", "--set p").ok().says("only --prune deletes it");

    cluster.write("p/policy.yaml", stream(&[&Key.template(), &Key.constraint("renamed")]));
    let renamed = cluster.forecast("p --set p --prune");
    assert_eq!([&renamed["newlyDenied"], &renamed["newlyAllowed"]], [&json!([]); 2]);
    cluster.write("p/policy.yaml", stream(&[&Key.policy(), &labeller()]));
    assert_eq!(names(&cluster.forecast("p --set p")["newlyAllowed"]), ["bare"]);
    let soft = Key.constraint("soft") + "  enforcementAction: dryrun\n";
    cluster.write("p/policy.yaml", stream(&[&Key.policy(), &soft]));
    let tried = cluster.forecast("p --set p");
    assert_eq!(
        [names(&tried["newlyDenied"]), names(&tried["newlyWarned"])],
        [vec![], vec!["bare"]]
    );

    cluster.run(r#"kubectl patch needlabel team --type merge -p '{"spec": {"enforcementAction": "dryrun"}}'"#).ok();
    cluster
        .diff(&Key.policy(), "--set p")
        .exits(1)
        .says("-  enforcementAction: dryrun")
        .says("1 newly denied")
        .says("apply would stop");
}

#[test]
fn two_constraints_that_trade_their_objects_are_no_rename() {
    let cluster = Cluster::with_gatekeeper();
    cluster.apply(&stream(&[&shop(), &pod("bare")])).ok();
    let policy = |here: &str, elsewhere: &str| {
        let elsewhere = Key.constraint(elsewhere).replace("[shop]", "[blog]");
        stream(&[&Key.template(), &Key.constraint(here), &elsewhere])
    };
    cluster.deploy(&policy("a", "b"), "").ok();
    cluster.write("p/policy.yaml", policy("b", "a"));
    let report = cluster.forecast("p");
    assert_eq!(report["newlyDenied"][0]["constraint"]["name"], "b");
    assert_eq!(report["newlyAllowed"][0]["constraint"]["name"], "a");
}

#[test]
fn under_kpt_it_shows_the_objects_and_the_fields_that_go() {
    let cluster = Cluster::with_live_policy(With::Kpt);
    let notes = |data| config_map("notes") + &format!("  namespace: shop\ndata: {{{data}}}\n");
    cluster.write(
        "p/rest.yaml",
        stream(&[&notes("a: b, c: d"), &(config_map("old") + "  namespace: shop\n")]),
    );
    cluster.deploy(&Key.policy(), "").ok();
    cluster.diff(&Key.policy(), "").ok();
    cluster.write("p/rest.yaml", notes("a: b"));
    assert_eq!(changes(&cluster.forecast("p")), ["update ConfigMap notes", "prune ConfigMap old"]);
    cluster.diff(&Key.policy(), "").exits(1).says("-  c: d");
}

#[test]
fn a_reader_gets_the_same_diff_and_is_told_what_it_may_not_see() {
    let cluster = Cluster::with_gatekeeper();
    let app = object("apps/v1", "Deployment", "app")
        + "  namespace: shop\nspec:\n  selector: {matchLabels: {team: a}}\n  strategy: {}\n  template:\n    metadata: {labels: {team: a}}\n    spec:\n      containers:\n"
        + "        - {name: c, image: web, args: [], ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}, env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}\n";
    cluster.write("p/app.yaml", stream(&[&shop(), &app]));
    cluster.deploy(&Key.policy(), "").ok();
    cluster
        .diff(&Key.policy(), "--context nobody")
        .exits(2)
        .says("Deployment/shop/app: you may not read it");

    let policy = ["templates", "constraints", "mutations", "expansion", "config", "syncset"]
        .map(|group| format!("{group}.gatekeeper.sh"))
        .join(",");
    cluster.let_nobody_read("policy", &(policy + ", apps, admissionregistration.k8s.io"), "'*'");
    cluster.let_nobody_read("namespaces", "''", "namespaces");
    cluster.until("it may read", || cluster.diff(&Key.policy(), "--context nobody").code == 0);

    cluster.replace("p/app.yaml", "{name: A, value: a}, ", "");
    cluster.replace("p/app.yaml", "image: web", "image: 'web:2'");
    cluster.write("p/policy.yaml", Key.policy().replace("key: team", "key: owner"));
    let (admin, reader) = (cluster.forecast("p"), cluster.forecast("p --context nobody"));
    for at in 0..2 {
        assert_eq!(
            admin["changes"][at]["diff"].as_str().unwrap(),
            reader["changes"][at]["diff"].as_str().unwrap()
        );
    }
    assert_eq!(
        [&admin["changes"][1]["estimate"], &reader["changes"][1]["estimate"]],
        [false, true]
    );
    assert_eq!([&admin["unjudged"], &reader["problems"]], [&json!([]); 2]);
    assert_eq!(
        [&reader["unjudged"][0]["kind"], &reader["unjudged"][0]["reason"]],
        ["Pod", "you may not list it"]
    );
}

#[test]
fn no_format_shows_the_data_of_a_secret() {
    // With no Gatekeeper at all, the policy is new and every page of a kind is judged by it.
    let cluster = Cluster::empty();
    let secret = |word| {
        object("v1", "Secret", "login")
            + &format!("stringData: {{same: kept-hush, word: {word}}}\n")
    };
    cluster.pipe(secret("old-hush"), "kubectl apply -f -").ok();
    let many: Vec<_> = (0..520).map(|at| config_map(&format!("c{at}"))).collect();
    cluster.pipe(many.join("---\n"), "kubectl create --validate=false -f -").ok();
    let sync = object("syncset.gatekeeper.sh/v1alpha1", "SyncSet", "secrets")
        + "spec: {gvks: [{group: '', version: v1, kind: Secret}]}\n";
    let quoting =
        rego("msg := base64.decode(data.inventory.namespace[_].v1.Secret.login.data.word)");
    let policy = policy_with(
        &quoting,
        "match: {namespaces: [default], kinds: [{kinds: [Secret, ConfigMap]}]}",
    );
    let package = stream(&[&policy, &sync, &secret("new-hush")]);
    for format in ["text", "markdown", "json"] {
        let run = cluster.diff(&package, &format!("--format {format}")).exits(1);
        // Each of the three values in base 64, and as they are.
        let run = ["b2xkLWh1c2g", "bmV3LWh1c2g", "a2VwdC1odXNo", "hush"]
            .into_iter()
            .fold(run, Run::never_says);
        run.says("(hidden, and changed)").says("withheld");
    }
    assert_eq!(names(&cluster.forecast("p")["newlyDenied"]).len(), 521);
    cluster.diff(&package, "").says("and 501 more objects");
    let plain = policy_with(
        &rego("msg := base64.decode(o.data.word)"),
        "match: {kinds: [{kinds: [Secret]}]}",
    );
    cluster.diff(&plain, "").exits(1).says("1 newly denied").never_says("hush");
    cluster.diff(&secret("[bad-hush]"), "").exits(1).says("apply would stop").never_says("hush");
}
