//! The examples that need the real tools, followed as far as the cluster.

use crate::support::cluster::Cluster;
use crate::support::manifests::KPTFILE;
use crate::support::{Scratch, example, repository};

#[test]
fn the_commands_that_deploy_an_example_work_on_a_new_cluster() {
    for name in ["helm", "kpt", "kubectl", "kustomize"] {
        let cluster = Cluster::with_gatekeeper();
        cluster.copy_in(&repository().join("examples"), ".");
        let readme = cluster.read(&format!("{name}/README.md"));
        let deploy = example::blocks(&readme, "console").concat().replace("$ ", "");
        let render = example::blocks(&readme, "sh").concat();
        cluster.shell(&format!("cd {name}; rm -rf out\n{render}{deploy}")).ok();
        assert!(!cluster.constraints().is_empty(), "{name}");
    }
}

#[test]
fn the_readmes_steps_for_kpt_and_kustomize_work() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let [for_kpt, for_kustomize] = example::blocks(&readme, "yaml")[..] else { panic!() };
    let scratch = Scratch::new();
    ["a", "b"].iter().for_each(|it| scratch.copy_in(&repository().join("examples/policies"), it));
    scratch.write("a/Kptfile", format!("{KPTFILE}{for_kpt}"));
    scratch.run("kpt fn render --allow-exec a").ok();
    assert!(scratch.read("a/post/required-labels.yaml").contains("depends-on"));
    scratch.write(
        "b/kustomization.yaml",
        format!("resources: [required-labels.yaml]\n{for_kustomize}"),
    );
    scratch.run("kustomize build --enable-alpha-plugins --enable-exec b").ok().says("sync-wave");
    scratch.run("gatefold check b").ok();
}
