//! What `apply` finds before it changes anything.

use crate::day_two::With;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::{assign, pod, shop};

#[test]
fn all_that_is_wrong_is_reported_together_and_nothing_is_applied() {
    for with in [With::Kubectl, With::Kpt] {
        let cluster = Cluster::with_live_policy(with);
        cluster.run(r#"kubectl patch needlabel team --type merge -p '{"spec": {"parameters": {"key": "x"}}}'"#).ok();
        cluster.write(
            "p/rest.yaml",
            stream(&[
                &config_map("fine"),
                &(config_map("typo") + "date: {a: b}\n"),
                &(config_map("lost") + "  namespace: nowhere\n"),
                &object("apps/v1beta1", "ReplicaSet", "old"),
                &constraint("Absent", "orphan"),
                &assign("digest", "spec.containers[name: *].image")
                    .replace("value: /tmp", "externalData: {provider: digests}"),
            ]),
        );
        cluster
            .deploy(&Key.policy(), "")
            .exits(1)
            .says("found 6 problems, and nothing was applied")
            .says("Assign/digest: there would be no Provider \"digests\"")
            .says("NeedLabel/team: conflict: .spec.parameters.key is owned by \"kubectl-patch\"")
            .says(".date: field not declared in schema")
            .says("namespaces \"nowhere\" not found")
            .says("does not serve ReplicaSet in apps/v1beta1")
            .says("add its template to the package");
        assert!(!cluster.live("configmaps").contains(&"fine".to_owned()));
    }
}

#[test]
fn a_field_that_someone_set_and_the_package_omits_is_not_passed_off_as_enforced() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    for (patch, said) in [
        (r#"{"enforcementAction": "dryrun"}"#, "has set .spec.enforcementAction to \"dryrun\""),
        (
            r#"{"match": {"excludedNamespaces": ["shop"]}}"#,
            "has set .spec.match.excludedNamespaces",
        ),
    ] {
        cluster
            .run(&format!("kubectl patch needlabel team --type merge -p '{{\"spec\": {patch}}}'"))
            .ok();
        cluster.until("the policy is off", || !cluster.denies_the_bad_pod());
        cluster
            .deploy(&Key.policy(), "")
            .exits(1)
            .says(said)
            .says("kubectl-patch")
            .never_says("deployed");
        cluster.deploy(&Key.policy(), "--force-conflicts").ok();
        assert!(cluster.denies_the_bad_pod());
        cluster.deploy(&Key.policy(), "").ok().never_says("  changed");
    }
}

#[test]
fn what_an_earlier_client_side_apply_set_is_taken_over_and_can_leave() {
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &Key.template());
    let exempting =
        Key.constraint("team").replace("{namespaces", "{excludedNamespaces: [shop], namespaces");
    cluster.until("the constraint is accepted", || {
        cluster.pipe(exempting.clone(), "kubectl apply -f -").code == 0
    });
    cluster.deploy(&(Key.policy() + "  enforcementAction: warn\n"), "").ok();
    assert!(cluster.constraint("team")["spec"]["match"]["excludedNamespaces"].is_null());
    cluster.write("p/pod.yaml", pod("web"));
    cluster.run("gatefold apply p").ok().says("warning: Pod/shop/web: [team]");
    cluster.deploy(&Key.policy(), "").ok();
    assert!(cluster.denies_the_bad_pod());
}

#[test]
fn a_misspelt_match_field_never_goes_cluster_wide_under_kpt() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/Kptfile", KPTFILE);
    cluster.run("kpt live init p").ok();
    let typo = Key.policy().replace("{namespaces:", "{namespace:");
    cluster.deploy(&typo, "").exits(1).says("namespace").says("nothing was applied");
    assert!(cluster.live("constrainttemplates").is_empty());
    // kpt drops a null, so a package that has one works today.
    cluster
        .deploy(&Key.policy().replace("{namespaces:", "{excludedNamespaces: null, namespaces:"), "")
        .ok();
    let unheard_of = Key.policy().replace("{namespaces:", "{colour: red, namespaces:");
    cluster.deploy(&unheard_of, "").exits(1).says("colour").says("nothing was applied");
}

#[test]
fn missing_rights_are_named_and_few_are_needed() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    cluster.remove("p/shop.yaml");
    let grant = |name: &str, rule: &str| {
        cluster
            .apply(
                &(object("rbac.authorization.k8s.io/v1", "ClusterRole", name)
                    + &format!("rules: [{rule}]\n")),
            )
            .ok();
        cluster
            .run(&format!(
                "kubectl create clusterrolebinding {name} --clusterrole {name} --user nobody"
            ))
            .ok();
    };
    let groups = "apiGroups: [templates.gatekeeper.sh, constraints.gatekeeper.sh]";
    grant("read", &format!("{{{groups}, resources: ['*'], verbs: [get, list]}}"));
    cluster.deploy(&Key.policy(), "--context nobody").ok();
    grant(
        "write",
        &format!(
            "{{{groups}, resources: [constrainttemplates, needlabel], verbs: [create, patch, update]}}"
        ),
    );
    cluster.write("p/more.yaml", stream(&[&policy(), &config_map("a")]));
    cluster
        .deploy(&Renamed.policy(), "--context nobody")
        .exits(1)
        .says("cannot patch resource \"configmaps\"")
        .says("labels.constraints.gatekeeper.sh: you lack the right to create it")
        .says("constrainttemplates.templates.gatekeeper.sh: you lack the right to delete it")
        .says("or give --direct");
    assert_eq!(cluster.live("constrainttemplates"), ["needlabel"]);
    // Still none for CRDs, for pods, or to watch.
    grant("trial", &format!("{{{groups}, resources: ['*'], verbs: [create, patch, delete]}}"));
    cluster.write("p/more.yaml", policy());
    cluster
        .probed(|| drop(cluster.deploy(&Renamed.policy(), "--context nobody").ok()))
        .were_all_right();
}

#[test]
fn policy_goes_first_so_every_run_gives_the_same_verdict() {
    for with in [With::Kubectl, With::Kpt] {
        let on_namespaces = |exempt: &str| {
            Key.policy()
                .replace(
                    "namespaces: [shop]",
                    &format!("excludedNamespaces: [shop, default, {exempt}]"),
                )
                .replace("[Pod]", "[Namespace]")
        };
        let cluster = Cluster::with_gatekeeper().deploying(with, &on_namespaces("other"));
        cluster.write("p/vendor.yaml", object("v1", "Namespace", "vendor"));
        cluster
            .deploy(&on_namespaces("other"), "")
            .exits(1)
            .says("denied the request")
            .says("nothing was applied");
        cluster.deploy(&on_namespaces("vendor"), "").ok();
        cluster.write("p/app.yaml", pod("web"));
        for _ in 0..2 {
            cluster
                .deploy(&Key.policy(), "")
                .exits(1)
                .says("denied the request")
                .never_says("deployed");
        }
        assert!(cluster.live("pods --namespace shop").is_empty());
    }
}

#[test]
fn an_object_of_another_inventory_is_left_alone() {
    let cluster = Cluster::with_live_policy(With::Kpt);
    cluster.write("q/Kptfile", KPTFILE);
    cluster.write("q/all.yaml", stream(&[&Renamed.policy(), &shop()]));
    let before = cluster.generations();
    cluster
        .shell("kpt live init q; gatefold apply q")
        .exits(1)
        .says("owns it, so kpt would skip it");
    assert_eq!(cluster.generations(), before);
}

#[test]
fn a_trial_asks_for_every_right_that_it_uses() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    cluster.remove("p/shop.yaml");
    let grant = |verbs: &str| {
        let rule = format!(
            "{{apiGroups: [templates.gatekeeper.sh, constraints.gatekeeper.sh], resources: ['*'], verbs: [{verbs}]}}"
        );
        cluster
            .apply(
                &(object("rbac.authorization.k8s.io/v1", "ClusterRole", "few")
                    + &format!("rules: [{rule}]\n")),
            )
            .ok();
    };
    cluster.run("kubectl create clusterrolebinding few --clusterrole few --user nobody").ok();
    let (all, before) =
        (["get", "list", "create", "patch", "update", "delete"], cluster.generations());
    for lacking in all {
        grant(&all.map(|verb| if verb == lacking { "watch" } else { verb }).join(", "));
        let question = format!("kubectl auth can-i {lacking} constrainttemplates --context nobody");
        cluster.until("the role has changed", || cluster.run(&question).code != 0);
        cluster
            .deploy(&Renamed.policy(), "--context nobody")
            .exits(1)
            .says(lacking)
            .says("nothing was applied");
    }
    assert_eq!(cluster.generations(), before);
    grant(&all.join(", "));
    cluster.until("the role has changed", || {
        cluster.run("kubectl auth can-i delete constrainttemplates --context nobody").code == 0
    });
    cluster
        .deploy(&Renamed.policy(), "--context nobody")
        .ok()
        .says("you may not list ValidatingWebhookConfiguration");
}

#[test]
fn what_the_new_template_would_silently_break_is_named() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    let before = cluster.generations();
    cluster
        .deploy(&Key.policy().replace("NeedLabel", "NEEDLABEL"), "")
        .exits(1)
        .says("the kind of its CRD cannot change");
    cluster.apply(&Key.constraint("theirs")).ok();
    let with_both = Renamed.policy().replace("properties: {", "properties: {key: {type: string}, ");
    let unread = "NeedLabel/theirs: it is not in this package, and sets spec.parameters.key, which the new code no longer reads";
    cluster.deploy(&with_both, "").exits(1).says(unread).says("nothing was applied");
    assert_eq!(cluster.generations(), before);
    cluster.deploy(&with_both, "--force-conflicts").ok().says(unread);
}

#[test]
fn a_mapping_can_be_emptied() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    let emptied = Key.policy().replace("parameters: {key: team}", "parameters: {}");
    cluster.deploy(&emptied, "").ok();
    assert_eq!(cluster.constraint("team")["spec"]["parameters"], serde_json::json!({}));
    cluster.deploy(&emptied, "").ok().never_says("  changed");
    cluster.deploy(&Key.policy(), "").ok();
    assert!(cluster.denies_the_bad_pod());
}

#[test]
fn a_controller_keeps_the_marks_by_which_it_knows_its_objects() {
    for with in [With::Kubectl, With::Kpt] {
        let cluster = Cluster::with_gatekeeper();
        let tracked = |object: &str| {
            annotated(object, "argocd.argoproj.io/tracking-id: 'app:x'").replacen(
                "metadata:\n",
                "metadata:\n  labels: {app.kubernetes.io/instance: app}\n",
                1,
            )
        };
        for object in [shop(), Key.template(), Key.constraint("team")] {
            let as_argo_cd = "kubectl apply --field-manager argocd-controller -f -";
            cluster
                .until("it is accepted", || cluster.pipe(tracked(&object), as_argo_cd).code == 0);
        }
        cluster.write("q/policy.yaml", Renamed.policy());
        cluster
            .run("gatefold diff q")
            .exits(1)
            .never_says("-    argocd")
            .never_says("-    app.kubernetes.io");
        let cluster = cluster.deploying(with, &Renamed.policy());
        cluster.deploy(&Key.policy(), "").ok();
        for object in cluster.get("namespace/shop constrainttemplate/needlabel needlabel/team") {
            assert_eq!(
                object["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"], "app:x",
                "{with:?}"
            );
            assert_eq!(
                object["metadata"]["labels"]["app.kubernetes.io/instance"], "app",
                "{with:?}"
            );
        }
    }
}
