//! A package that is stored and not enforced is never called deployed, also when nothing changes.

use serde_json::json;

use crate::day_two::With;
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::{assign, config_that_excludes};

impl Cluster {
    #[track_caller]
    fn is_not_enforced(&self, cause: &str) {
        for command in ["apply", "diff"] {
            let run = self.run(&format!("gatefold {command} p")).exits(1);
            run.says("not-enforced").says(cause).never_says("deployed");
        }
    }

    fn patch_webhook(&self, path: &str, value: serde_json::Value) {
        let patch =
            json!([{"op": "replace", "path": format!("/webhooks/0/{path}"), "value": value}]);
        self.run(&format!(
            "kubectl patch validatingwebhookconfiguration validation --type json -p '{patch}'"
        ))
        .ok();
    }
}

#[test]
fn a_webhook_that_is_missing_or_never_sent_the_object_fails_the_deploy() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    let hook =
        cluster.get("validatingwebhookconfiguration validation").remove(0)["webhooks"][0].clone();
    cluster.patch_webhook("rules/0/resources", json!(["namespaces"]));
    cluster.is_not_enforced("never send it a Pod");
    cluster.patch_webhook("rules", hook["rules"].clone());
    cluster.patch_webhook("namespaceSelector/matchExpressions/0/values", json!(["shop"]));
    cluster.is_not_enforced("leaves out the namespace shop");
    cluster.patch_webhook("namespaceSelector", hook["namespaceSelector"].clone());
    cluster.run("gatefold apply p").ok().never_says("not confirmed");

    if real_gatekeeper().is_none() {
        let crd =
            crd("config.gatekeeper.sh", "Config", "configs").replace("name: v1", "name: v1alpha1");
        cluster
            .apply(&stream(&[
                &crd.replace("Cluster", "Namespaced"),
                &object("v1", "Namespace", "gatekeeper-system"),
            ]))
            .ok();
    }
    cluster.until("the Config is taken", || cluster.apply(&config_that_excludes("shop")).code == 0);
    cluster.is_not_enforced("Config excludes the namespace shop");
    let wider = Key.policy().replace("[shop]", "[shop, blog]");
    cluster.deploy(&wider, "").ok().says("it is not in this package, and exempts shop");

    cluster.run("kubectl delete validatingwebhookconfiguration validation").ok();
    cluster.is_not_enforced("Gatekeeper has no validating webhook");
    cluster.run("gatefold apply p --ignore not-enforced").ok();
}

#[test]
fn a_webhook_that_fails_open_and_a_gatekeeper_that_is_gone_fail_the_deploy() {
    let mut cluster = Cluster::with_live_policy(With::Kubectl);
    cluster.patch_webhook("failurePolicy", json!("Ignore"));
    cluster.run("kubectl delete mutatingwebhookconfiguration mutation").ok();
    cluster.write("audited/policy.yaml", policy() + "  enforcementAction: dryrun\n");
    cluster.run("gatefold apply audited").ok();
    cluster.stop_gatekeeper();
    if real_gatekeeper().is_some() {
        cluster.is_not_enforced("a dry run that it would refuse was admitted");
        cluster.run("kubectl delete pods --all -n gatekeeper-system").ok();
    }
    assert!(!cluster.denies_the_bad_pod());
    cluster.is_not_enforced("a dry run that it would refuse was admitted");
    cluster.run("gatefold apply audited").exits(1).says("none of its pods is ready");
}

#[test]
fn a_mutator_needs_a_mutating_webhook_that_answers() {
    let mutator = assign("folder", "spec.containers[name:*].workingDir");
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &mutator);
    let patch = json!([
        {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"},
        {"op": "replace", "path": "/webhooks/0/clientConfig/url", "value": format!("https://127.0.0.1:{}/v1/mutate", crate::support::cluster::free_port())},
    ]);
    cluster
        .run(&format!(
            "kubectl patch mutatingwebhookconfiguration mutation --type json -p '{patch}'"
        ))
        .ok();
    cluster.is_not_enforced("came back unchanged");
    cluster.run("kubectl delete mutatingwebhookconfiguration mutation").ok();
    cluster.is_not_enforced("Gatekeeper has no mutating webhook");
}

#[test]
fn a_pod_that_serves_another_cluster_is_not_waited_for() {
    let cluster = Cluster::with_gatekeeper();
    cluster.apply(&object("v1", "Namespace", "gatekeeper-system")).ok();
    let spec =
        "spec: {containers: [{name: manager, image: none, args: [--enable-remote-cluster]}]}\n";
    cluster
        .apply(
            &(object("v1", "Pod", "remote")
                + "  namespace: gatekeeper-system\n  labels: {gatekeeper.sh/system: 'yes'}\n"
                + spec),
        )
        .ok();
    cluster.set_pod_status(
        "remote",
        json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
    );
    assert!(cluster.deploying(With::Kubectl, &Key.policy()).denies_the_bad_pod());
}
