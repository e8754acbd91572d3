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
            "--set p --prune",
        )
        .ok()
        .never_says("pruned NeedLabel");
    cluster
        .deploy("", "--set p --prune")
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
