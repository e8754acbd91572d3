//! `apply --with helm`, with the real Helm 3 and 4.

use std::path::Path;

use crate::diff::changes;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{self, Key, Renamed, Retyped};
use crate::support::policies::shop;
use crate::support::{Run, example};

impl Cluster {
    fn using_helm(mut self, major: u8) -> Self {
        let folder = std::env::var(format!("HELM{major}_BIN")).expect("source .ci/tools first");
        self.put_first_on_path(Path::new(&folder));
        self.run("helm version --short").ok().says(&format!("v{major}."));
        self.write("c/Chart.yaml", "apiVersion: v2\nname: policies\nversion: 1.0.0\n");
        self
    }

    fn release(&self, policy: &str, flags: &str) -> Run {
        self.write("c/templates/policy.yaml", policy);
        self.run(&format!("gatefold apply c --with helm --release policies -n team {flags}"))
    }
}

fn a_chart_installs_upgrades_and_uninstalls_first_try(major: u8) {
    let cluster = Cluster::with_gatekeeper().using_helm(major);
    cluster.apply(&shop()).ok();
    cluster.write("c/values.yaml", "note: default\n");
    cluster.write("prod.yaml", "note: prod\n");
    cluster.write(
        "c/templates/notes.yaml",
        config_map("notes") + "data: {note: {{ .Values.note }}}\n",
    );
    cluster.write(
        "c/templates/hook.yaml",
        annotated(&config_map("goodbye"), "helm.sh/hook: pre-delete"),
    );
    let noted = |version: Version| {
        stream(&[
            &version.template(),
            &annotated(&version.constraint("team"), "note: {{ .Values.note }}"),
        ])
    };
    cluster.write("c/templates/policy.yaml", noted(Key));
    cluster.run("helm install plain ./c").exits(1).says("NeedLabel");

    cluster
        .release(&noted(Key), "-f prod.yaml")
        .ok()
        .says("created Namespace/team")
        .says("Helm hook");
    assert!(cluster.denies_the_bad_pod());
    assert_eq!(cluster.live("configmaps -n team"), ["notes"]);
    cluster.release(&noted(Key), "").ok().says("values of the release").never_says("  changed");
    cluster.run("gatefold diff c --release policies -n team").ok().says("no changes");
    cluster.write("c/templates/policy.yaml", Key.template());
    assert_eq!(
        changes(&cluster.forecast("c --release policies -n team")),
        ["prune NeedLabel team"]
    );
    let upgrade = "helm upgrade policies ./c -n team";
    let probes = cluster.probed(|| {
        cluster.release(&noted(Renamed), "").ok().says("trying NeedLabel");
        assert_eq!(cluster.constraint("team")["metadata"]["annotations"]["note"], "prod");
        cluster.run(&format!("{upgrade} --set note=plain")).ok();
        cluster.release(&noted(Retyped), "-f prod.yaml").ok();
        cluster
            .release(&noted(Key).replace("labels[key] }", "labels[key]"), "")
            .exits(1)
            .says("the trial failed");
        cluster.write("c/templates/policy.yaml", noted(Retyped).replace("[team]", "[team, team]"));
        cluster.run(upgrade).ok();
    });
    probes.were_all_right();
    cluster.assert_tidy();

    let moved = Key.policy().replace("NeedLabel", "Moved").replace("needlabel", "moved");
    cluster.apply(&Retyped.constraint("theirs")).ok();
    cluster.release(&moved, "").exits(1).says("helm would prune it, and NeedLabel/theirs with it");
    cluster.run("kubectl delete needlabel theirs").ok();
    cluster.probed(|| drop(cluster.release(&moved, "").ok())).were_all_right();
    assert_eq!(cluster.live("constrainttemplates"), ["moved"]);
    cluster.run("helm uninstall policies -n team").ok();
    assert_eq!((cluster.live("constrainttemplates"), cluster.constraints()), (vec![], vec![]));
    assert_eq!(cluster.live("configmaps -n team"), ["goodbye"]);
}

#[test]
fn with_helm_3_a_chart_installs_upgrades_and_uninstalls_first_try() {
    a_chart_installs_upgrades_and_uninstalls_first_try(3);
}

#[test]
fn with_helm_4_a_chart_installs_upgrades_and_uninstalls_first_try() {
    a_chart_installs_upgrades_and_uninstalls_first_try(4);
}

#[test]
fn it_takes_over_nothing_of_another_release_and_unowned_policy_only_when_asked() {
    let cluster = Cluster::with_gatekeeper().using_helm(4);
    cluster.pipe(stream(&[&shop(), &Key.policy()]), "gatefold apply -").ok();
    let generations = cluster.generations();
    cluster.release(&Renamed.policy(), "").exits(1).says("belongs to no release");
    assert_eq!(
        (cluster.generations(), cluster.live("namespaces").contains(&"team".into())),
        (generations, false)
    );
    cluster.release(&Key.policy(), "--force-conflicts").ok();
    cluster.write("c/templates/policy.yaml", Key.policy().replace("key: team", "key: owner"));
    cluster.run("helm upgrade policies ./c -n team").ok();
    let generations = cluster.generations();
    cluster.write("c/templates/policy.yaml", Renamed.policy());
    for other in ["--release other -n team", "--release policies"] {
        cluster
            .run(&format!("gatefold apply c --with helm --force-conflicts {other}"))
            .exits(1)
            .says("it belongs to the release \"policies\" in the namespace \"team\"");
    }
    assert_eq!(cluster.generations(), generations);
}

#[test]
fn a_chart_can_bring_gatekeeper_and_its_own_namespace_along() {
    let mut cluster = Cluster::empty().using_helm(4);
    cluster.start_stand_in("");
    let install = cluster.install_manifests();
    let (crds, webhook) =
        install.split_at(install.find("apiVersion: admissionregistration").unwrap());
    let settings = config_map("settings") + "  labels: {gatekeeper.sh/system: \"yes\"}\n";
    cluster.write("c/crds/all.yaml", crds);
    cluster.write(
        "c/templates/install.yaml",
        stream(&[&object("v1", "Namespace", "team"), &settings, webhook, &shop()]),
    );
    for _ in 0..2 {
        cluster.release(&Key.policy(), "").ok();
        assert!(cluster.denies_the_bad_pod());
    }
    assert_eq!(cluster.live("crd -l app.kubernetes.io/managed-by"), [""; 0]);
}

#[test]
fn policy_that_only_helm_sees_is_not_pruned_and_is_waited_for() {
    let cluster = Cluster::with_gatekeeper().using_helm(3);
    cluster.apply(&shop()).ok();
    let guard = "{{ if lookup \"v1\" \"Namespace\" \"\" \"shop\" }}\n";
    let policy =
        stream(&[&Key.template(), &format!("{guard}{}{{{{ end }}}}\n", Key.constraint("team"))]);
    cluster.release(&policy, "").ok().says("1 of 1 constraints enforced");
    assert!(cluster.denies_the_bad_pod());
    cluster.release(&policy, "").ok().never_says("pruned");
}

#[test]
fn the_example_works() {
    example::run("helm");
}

#[test]
fn a_conflict_under_helm_4_is_found_beforehand_and_forced_when_asked() {
    for major in [3, 4] {
        let cluster = Cluster::with_gatekeeper().using_helm(major);
        cluster.write("c/templates/notes.yaml", config_map("notes") + "data: {a: chart}\n");
        cluster.release(&policy(), "").ok();
        cluster.run(r#"kubectl -n team patch configmap notes -p '{"data": {"a": "edited"}}'"#).ok();
        if major == 4 {
            cluster
                .release(&policy(), "")
                .exits(1)
                .says(".data.a is owned by")
                .says("nothing was applied");
            cluster
                .run("gatefold diff c --release policies -n team")
                .exits(1)
                .says(".data.a is owned by");
        }
        cluster.release(&policy(), "--force-conflicts").ok();
        assert_eq!(cluster.get("configmap notes -n team")[0]["data"]["a"], "chart");
    }
}

#[test]
fn a_failed_run_leaves_no_policy_that_the_release_does_not_know() {
    let cluster = Cluster::with_gatekeeper().using_helm(4);
    cluster.release(&Key.policy(), "").ok();
    let more = stream(&[&Key.policy(), &Key.constraint("extra"), &policy()]);
    cluster.release(&(more.clone() + "  typo: 1\n"), "").exits(1).says("as it was before");
    assert_eq!(
        (cluster.live("constrainttemplates"), cluster.constraints()),
        (vec!["needlabel".into()], vec!["team".into()])
    );
    // Helm fails before it records a revision, once all the policy has gone ahead.
    cluster.write_program(
        "bin/helm",
        &format!(
            "[ $1 = upgrade ] && exit 1; exec {}/helm \"$@\"",
            std::env::var("HELM4_BIN").unwrap()
        ),
    );
    cluster.write("c/templates/policy.yaml", more);
    cluster
        .shell("PATH=$PWD/bin:$PATH gatefold apply c --release policies -n team")
        .exits(1)
        .says("helm failed");
    cluster.write("c/templates/policy.yaml", Key.policy());
    assert_eq!(
        changes(&cluster.forecast("c --release policies -n team")),
        ["prune ConstraintTemplate labels", "prune Labels owner", "prune NeedLabel extra"]
    );
    cluster.release(&Key.policy(), "").ok();
    assert_eq!(
        (cluster.live("constrainttemplates"), cluster.constraints()),
        (vec!["needlabel".into()], vec!["team".into()])
    );
}
