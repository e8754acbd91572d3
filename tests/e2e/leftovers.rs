//! What has left the package.

use crate::day_two::With;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::{pod, shop};

#[test]
fn a_set_reports_what_has_left_and_prunes_it_with_no_gap() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/shop.yaml", stream(&[&shop(), &(config_map("old") + "  namespace: shop\n")]));
    cluster.deploy(&Key.policy(), "--set p").ok();
    // kubectl works out the id by itself, and then only minds that the set is another tool's.
    let as_kubectl = "env KUBECTL_APPLYSET=true kubectl apply -n default --prune --applyset configmaps/p --dry-run=server -f -";
    cluster.pipe(config_map("x"), as_kubectl).exits(1).says("managed by tooling \"gatefold\"");
    cluster
        .run("kubectl annotate configmap p --overwrite applyset.kubernetes.io/tooling=kubectl/v1")
        .ok();
    cluster
        .pipe(config_map("x"), as_kubectl)
        .ok()
        .says("needlabel.constraints.gatekeeper.sh/team pruned");
    cluster.deploy(&Key.policy(), "--set p").exits(1).says("it is no set of gatefold's");
    cluster
        .run("kubectl annotate configmap p --overwrite applyset.kubernetes.io/tooling=gatefold/v0")
        .ok();

    cluster.write("p/shop.yaml", shop());
    let moved = Key.policy().replace("NeedLabel", "Moved").replace("needlabel", "moved");
    let probes = cluster.probed(|| {
        cluster.deploy(&Key.policy(), "").ok().never_says("  changed");
        cluster
            .deploy(&Key.policy(), "--set p")
            .ok()
            .says("ConfigMap/shop/old has left the package");
        let said = cluster.deploy(&moved, "--set p --prune").ok().stderr;
        let order = [
            "1 of 1 constraints enforced",
            "pruned NeedLabel/team",
            "pruned ConfigMap/shop/old",
            "pruned ConstraintTemplate/needlabel",
        ];
        assert!(order.map(|words| said.find(words).unwrap()).is_sorted(), "{said}");
    });
    probes.were_all_right();
    assert_eq!(cluster.live("constrainttemplates"), ["moved"]);
    let record = &cluster.get("configmap p")[0]["metadata"]["annotations"];
    assert_eq!(
        record["applyset.kubernetes.io/contains-group-kinds"],
        "ConstraintTemplate.templates.gatekeeper.sh,Moved.constraints.gatekeeper.sh,Namespace"
    );
    cluster.deploy(&moved, "--set other").exits(1).says("it belongs to another set");
}

#[test]
fn pruning_spares_what_is_still_needed() {
    let cluster = Cluster::with_gatekeeper();
    let inside = config_map("inside") + "  namespace: shop\n";
    cluster.write("p/shop.yaml", stream(&[&shop(), &inside]));
    cluster.deploy(&Key.policy(), "--set p").ok();
    cluster.apply(&Key.constraint("theirs")).ok();
    cluster.run("gatefold apply p --set p --prune --stage pre").ok().never_says("pruned");
    cluster.write("p/shop.yaml", "");
    cluster.deploy("", "--set p --prune").exits(2).says("nothing to deploy");
    cluster.write("p/shop.yaml", inside);
    cluster
        .deploy(
            &Key.policy().replace("kind: NeedLabel\nmeta", "Kind: NeedLabel\nmeta"),
            "--set p --prune --ignore object-type",
        )
        .ok()
        .never_says("pruned NeedLabel");
    cluster
        .deploy("", "--set p --prune")
        .exits(1)
        .says("--allow-empty")
        .says("nothing was applied");
    cluster
        .deploy("", "--set p --prune --allow-empty")
        .ok()
        .says("ConstraintTemplate/needlabel has left the package, but is not pruned: that would also delete NeedLabel/theirs")
        .says("Namespace/shop has left the package, but is not pruned");
    assert_eq!(cluster.constraints(), ["theirs"]);
}

#[test]
fn under_kpt_a_removed_constraint_goes_first_and_a_template_in_use_stays() {
    let cluster = Cluster::with_live_policy(With::Kpt);
    cluster.apply(&Key.constraint("theirs").replace("[shop]", "[other]")).ok();
    cluster.deploy("", "").exits(1).says("kpt would prune it, and NeedLabel/theirs with it");
    assert_eq!(cluster.constraints(), ["team", "theirs"]);
    cluster.write("p/app.yaml", pod("web"));
    cluster
        .deploy(&Key.template(), "--timeout 10s")
        .exits(1)
        .says("pruned NeedLabel/team")
        .says("pod/web: kpt is waiting for it");
    assert_eq!(cluster.live("pods --namespace shop"), ["web"]);
}

fn widget(name: &str) -> String {
    object("example.com/v1", "Widget", name)
}

#[test]
fn a_crd_or_a_namespace_goes_only_when_nothing_of_anyone_elses_is_in_it() {
    let cluster = Cluster::with_gatekeeper();
    let inside = |name| config_map(name) + "  namespace: shop\n";
    cluster.write(
        "p/rest.yaml",
        stream(&[
            &shop(),
            &inside("own"),
            &crd("example.com", "Widget", "widgets"),
            &widget("own"),
        ]),
    );
    cluster.deploy(&Key.policy(), "--set p").ok();
    let owner = &cluster.get("configmap own -n shop")[0]["metadata"]["uid"];
    let derived = inside("derived")
        + &format!(
            "  ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: own, uid: {owner}}}]\n"
        );
    cluster
        .apply(&stream(&[
            &widget("theirs"),
            &inside("theirs"),
            &inside("kube-root-ca.crt"),
            &derived,
        ]))
        .ok();
    cluster.remove("p/rest.yaml");
    for (command, code) in [("diff", 1), ("apply", 0)] {
        let run = cluster.run(&format!("gatefold {command} p --set p --prune")).exits(code);
        run.says("that would also delete Widget/theirs\n")
            .says("that would also delete ConfigMap/shop/theirs\n");
    }
    assert_eq!(cluster.live("widgets"), ["theirs"]);
    cluster
        .shell("kubectl delete widget theirs; kubectl -n shop delete configmap theirs derived")
        .ok();

    let rule = "{apiGroups: [templates.gatekeeper.sh, constraints.gatekeeper.sh, apiextensions.k8s.io, ''], verbs: ['*'], resources: [constrainttemplates, needlabel, customresourcedefinitions, namespaces, configmaps]}";
    cluster
        .apply(
            &(object("rbac.authorization.k8s.io/v1", "ClusterRole", "few")
                + &format!("rules: [{rule}]\n")),
        )
        .ok();
    cluster.run("kubectl create clusterrolebinding few --clusterrole few --user nobody").ok();
    cluster
        .deploy(&Key.policy(), "--set p --prune --context nobody")
        .ok()
        .says("you may not list Widget.example.com")
        .never_says("  pruned");
    cluster
        .deploy(&Key.policy(), "--set p --prune")
        .ok()
        .says("pruned Namespace/shop")
        .says("pruned CustomResourceDefinition/widgets");
}

#[test]
fn kpt_is_not_let_near_a_crd_that_holds_someone_elses_objects() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/crd.yaml", crd("example.com", "Widget", "widgets"));
    let cluster = cluster.deploying(With::Kpt, &Key.policy());
    cluster.apply(&widget("theirs")).ok();
    cluster.remove("p/crd.yaml");
    cluster
        .deploy(&Key.policy(), "")
        .exits(1)
        .says("kpt would prune it, and Widget/theirs with it");
    assert_eq!(cluster.live("widgets"), ["theirs"]);
}

#[test]
fn a_wrong_path_or_a_taken_name_prunes_nothing_and_an_uninstall_leaves_nothing() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/shop.yaml", shop());
    cluster.deploy(&Key.policy(), "--set s").ok();
    cluster.write("settings/a.yaml", config_map("a"));
    cluster.write("templates/a.yaml", Key.template());
    cluster.write("other/a.yaml", stream(&[&shop(), &policy()]));
    for (path, why) in [
        ("settings", "--allow-empty"),
        ("templates", "--allow-empty"),
        ("other", "another package has taken"),
    ] {
        cluster
            .run(&format!("gatefold apply {path} --set s --prune"))
            .exits(1)
            .says(why)
            .says("nothing was applied");
        cluster.run(&format!("gatefold diff {path} --set s --prune")).exits(1).says(why);
    }
    cluster.run("gatefold apply other --set s").exits(1).says("another package has taken");
    assert_eq!(cluster.constraints(), ["team"]);
    // The same package may move, or change all that it holds.
    cluster.shell("cp -r p moved; gatefold apply moved --set s --prune").ok();
    cluster.remove("p/shop.yaml");
    cluster.deploy(&policy(), "--set s --prune").ok();

    let said =
        cluster.shell("mkdir none; gatefold apply none --set s --prune --allow-empty").ok().stderr;
    let order =
        ["pruned Labels/owner", "pruned ConstraintTemplate/labels", "pruned ConfigMap/default/s"];
    assert!(order.map(|words| said.find(words).unwrap()).is_sorted(), "{said}");
    assert_eq!((cluster.live("constrainttemplates"), cluster.live("configmaps")), (vec![], vec![]));
}

#[test]
fn a_live_sample_that_is_hidden_later_is_not_pruned_by_kpt() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/library/Kptfile", KPTFILE);
    cluster.write("p/library/samples/one/constraint.yaml", Key.constraint("sample"));
    let cluster = cluster.deploying(With::Kpt, &Key.policy());
    cluster.write("p/library/.krmignore", "samples/\n");
    assert_ne!(cluster.deploy(&Key.policy(), "").says("would").says("prune it").code, 0);
    assert_eq!(cluster.constraints(), ["sample", "team"]);
}
