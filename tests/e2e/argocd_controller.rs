//! Packages under the real Argo CD, with the example's Application and health check and no retries.

use serde_json::json;

use crate::diff::changes;
use crate::support::argocd::ArgoCd;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::{renaming, shop};

/// No health check sees discovery or a pod that has not reported. An Application's retries cover that
/// moment; these tests have none, and on a busy machine it lasts.
fn cluster() -> Cluster {
    match crate::support::gatekeeper::real_gatekeeper() {
        Some(_) => Cluster::with_gatekeeper(),
        None => Cluster::with_stand_in("--created-when-usable"),
    }
}

fn render(argo: &ArgoCd, objects: &[&str]) {
    argo.write("source/all.yaml", stream(objects));
    argo.run("gatefold render source -o repo/out --applier argocd").ok();
}

/// The policy with one more field in its schema, and then with that parameter set too.
fn with_a_new_field() -> [String; 2] {
    let wider = Key
        .policy()
        .replace("{key: {type: string}}", "{key: {type: string}, note: {type: string}}");
    [wider.clone(), wider.replace("{key: team}", "{key: team, note: new}")]
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn a_package_syncs_first_try_and_is_then_updated_broken_repaired_and_pruned() {
    let argo = ArgoCd::on(cluster());
    argo.write("source/kustomization.yaml", "resources: [all.yaml]\n");
    let webhook = wildcard_webhook("Mutating")
        .replace("name: mutation", "name: other")
        .replace("    rules:", "    objectSelector: {matchLabels: {no-one: has-this}}\n    rules:");
    argo.apply(&webhook).ok();
    render(&argo, &[&shop(), &webhook, &Key.policy()]);
    let commit = argo.commit();
    argo.create_application(|_| {});
    assert_eq!(argo.outcome_of(&commit), "Succeeded");
    assert!(argo.denies_the_bad_pod());
    argo.until_synced("Healthy");
    let selector = || {
        argo.get("mutatingwebhookconfiguration other")[0]["webhooks"][0]["namespaceSelector"]
            .to_string()
    };
    assert!(selector().contains("kube-system"));
    let injected = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["gke-managed-system"]});
    let patch = json!([{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": injected}]);
    argo.run(&format!("kubectl patch mutatingwebhookconfiguration other --type json -p '{patch}'"))
        .ok();

    let [_, updated] = with_a_new_field();
    render(&argo, &[&shop(), &webhook, &updated]);
    assert_eq!(argo.push(), "Succeeded");
    assert_eq!(argo.constraint("team")["spec"]["parameters"]["note"], "new");
    assert!(argo.denies_the_bad_pod() && selector().contains("gke-managed-system"));
    argo.until_synced("Healthy");

    render(&argo, &[&shop(), &webhook, &updated.replace("labels[key] }", "labels[key]")]);
    assert_eq!(argo.push(), "Failed");
    argo.until_synced("Degraded");
    render(&argo, &[&shop(), &webhook, &updated]);
    assert_eq!(argo.push(), "Succeeded");
    argo.until_synced("Healthy");

    render(&argo, &[&shop(), &webhook]);
    assert_eq!(argo.push(), "Succeeded");
    argo.until("the policy is gone", || {
        argo.live("constrainttemplates").is_empty() && !argo.denies_the_bad_pod()
    });
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn under_the_plugin_an_unready_workload_holds_back_no_policy() {
    let argo = ArgoCd::on(cluster());
    let pods = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: web}]}}}";
    argo.write(
        "repo/out/app/web.yaml",
        stream(&[&shop(), &format!("{}spec: {pods}\n", object("apps/v1", "Deployment", "web"))]),
    );
    argo.write(
        "repo/out/policy.yaml",
        stream(&[&Key.policy(), &annotated(&config_map("local"), LOCAL)]),
    );
    let commit = argo.commit();
    argo.create_application(|application| {
        application["spec"]["source"]["plugin"] = json!({"name": "gatefold"})
    });
    assert_eq!(argo.outcome_of(&commit), "Succeeded");
    argo.until_synced("Progressing");
    assert!(argo.denies_the_bad_pod());
    assert_eq!((argo.live("deployments"), argo.live("configmaps")), (vec!["web".into()], vec![]));

    argo.replace("repo/out/policy.yaml", "name: needlabel", "name: other");
    argo.commit();
    argo.refresh();
    argo.until_status("it shows the finding", |status| {
        status["conditions"].to_string().contains("template-name")
    });
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn under_server_side_diff_a_new_field_and_its_parameter_need_two_commits() {
    let argo = ArgoCd::on(cluster());
    render(&argo, &[&shop(), &Key.policy()]);
    let commit = argo.commit();
    argo.create_application(|application| {
        application["spec"]["syncPolicy"]["syncOptions"] = json!(["ServerSideApply=true"]);
        application["metadata"]["annotations"] =
            json!({"argocd.argoproj.io/compare-options": "ServerSideDiff=true"});
    });
    assert_eq!(argo.outcome_of(&commit), "Succeeded");
    let [template_only, both] = with_a_new_field();
    render(&argo, &[&shop(), &both]);
    argo.commit();
    argo.refresh();
    argo.until_status("it is stuck", |status| {
        status["conditions"].to_string().contains("ComparisonError")
    });
    for policy in [template_only, both] {
        render(&argo, &[&shop(), &policy]);
        assert_eq!(argo.push(), "Succeeded");
    }
    assert_eq!(argo.constraint("team")["spec"]["parameters"]["note"], "new");
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn diff_foretells_what_a_sync_changes_and_prunes() {
    let argo = ArgoCd::on(cluster());
    let kept = annotated(&config_map("kept"), "argocd.argoproj.io/sync-options: Prune=false");
    let settings = config_map("settings") + "data: {a: b, c: d}\n";
    let stays = Key.constraint("stays");
    render(&argo, &[&shop(), &Key.policy(), &stays, &config_map("gone"), &kept, &settings]);
    let commit = argo.commit();
    argo.create_application(|it| it["spec"]["destination"]["namespace"] = "shop".into());
    assert_eq!(argo.outcome_of(&commit), "Succeeded");
    argo.until_synced("Healthy");
    argo.apply(&Key.constraint("theirs")).ok();
    for flags in ["--applier argocd", ""] {
        assert_eq!(
            argo.run(&format!("gatefold diff repo/out {flags}")).ok().stdout,
            "no changes\n"
        );
    }

    render(&argo, &[&shop(), &Key.template(), &stays, &settings.replace(", c: d", "")]);
    let report = argo.forecast("repo/out --applier argocd");
    assert_eq!(
        changes(&report),
        ["update ConfigMap settings", "prune ConfigMap gone", "prune NeedLabel team"]
    );
    assert_eq!(report["spared"][0]["object"]["name"], "kept");
    for key in ["problems", "warnings", "removalsNotLookedFor"] {
        assert_eq!(report[key], json!([]), "{key}");
    }
    assert_eq!(argo.push(), "Succeeded");
    argo.until("the constraint is gone", || argo.constraints() == ["stays", "theirs"]);
    assert_eq!(argo.live("configmaps -n shop"), ["kept", "settings"]);
    argo.run("gatefold diff repo/out --applier argocd").ok().says("no changes");
}

/// With the policy live, and its output committed.
fn with_the_policy_live() -> ArgoCd {
    let argo = ArgoCd::on(cluster());
    render(&argo, &[&shop(), &Key.policy()]);
    let commit = argo.commit();
    argo.create_application(|_| {});
    assert_eq!(argo.outcome_of(&commit), "Succeeded");
    argo.until_synced("Healthy");
    argo
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn a_rename_has_a_gap_in_one_commit_and_none_in_the_three_that_are_printed() {
    let argo = with_the_policy_live();
    argo.write("source/all.yaml", stream(&[&shop(), &Renamed.policy()]));
    let rendering = "gatefold render source -o repo/out --applier argocd";
    argo.run(rendering).exits(1).says("make it three commits").says("(1) add label to the schema");
    let followed = argo.probed(|| {
        for policy in renaming() {
            render(&argo, &[&shop(), &policy]);
            argo.run("gatefold check repo/out --applier argocd").ok().says("base: HEAD");
            assert_eq!(argo.push(), "Succeeded");
            argo.until_synced("Healthy");
        }
    });
    followed.were_all_right();

    argo.write("source/all.yaml", stream(&[&shop(), &Key.policy()]));
    argo.run(&format!("{rendering} --base none")).ok();
    argo.run("gatefold check repo/out --applier argocd").exits(1).says("error[unsafe-change]");
    assert!(argo.probed(|| assert_eq!(argo.push(), "Succeeded")).bad_admitted > 0);
}

#[test]
#[ignore = "needs a network namespace, in which .ci/run runs it"]
fn a_new_kind_replaces_an_old_one_in_one_commit() {
    let argo = with_the_policy_live();
    render(
        &argo,
        &[&shop(), &Renamed.policy().replace("NeedLabel", "Other").replace("needlabel", "other")],
    );
    argo.run("gatefold check repo/out --applier argocd").ok();
    let replaced = argo.probed(|| {
        assert_eq!(argo.push(), "Succeeded");
        argo.until("the old template is gone", || argo.live("constrainttemplates") == ["other"]);
    });
    replaced.were_all_right();
    argo.until_synced("Healthy");
}
