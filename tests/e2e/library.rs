//! A package that is laid out as the Gatekeeper library is, from `kpt pkg get` to a cluster.

use crate::support::Scratch;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;

const LIST: &str = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n";
const SUITE: &str = "kind: Suite
apiVersion: test.gatekeeper.sh/v1alpha1
metadata: {name: suite}
tests:
- name: one
  template: template.yaml
  constraint: samples/one/constraint.yaml
  cases: [{name: allowed, object: samples/one/example_allowed.yaml, assertions: [{violations: no}]}]
";

fn add_policy(scratch: &Scratch, kind: &str) {
    let folder = format!("up/library/{}", kind.to_lowercase());
    let sync = object("config.gatekeeper.sh/v1alpha1", "Config", "config")
        + "  namespace: gatekeeper-system\n";
    for (file, text) in [
        ("kustomization.yaml", "resources:\n  - template.yaml\n"),
        ("template.yaml", &template(kind)),
        ("suite.yaml", SUITE),
        ("sync.yaml", &sync),
        ("samples/one/constraint.yaml", &constraint(kind, "sample")),
        ("samples/one/example_allowed.yaml", &config_map("example")),
    ] {
        scratch.write(&format!("{folder}/{file}"), text);
    }
}

/// Gets it into `into`, and then changes a template, adds a policy and lists that upstream.
fn get(scratch: &Scratch, into: &str) {
    scratch.write(
        "../home/.gitconfig",
        "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
    ["Labels", "Limits", "Probes"].iter().for_each(|kind| add_policy(scratch, kind));
    scratch.write("up/library/kustomization.yaml", format!("{LIST}- labels\n- limits\n- probes\n"));
    scratch.shell(&format!("git init -q up; git -C up add .; git -C up commit -qm one; ln -s up up.git; mkdir -p $(dirname {into}); kpt pkg get \"file://$PWD/up.git/library@main\" {into}")).ok();
    add_policy(scratch, "Tags");
    scratch.replace("up/library/kustomization.yaml", "- probes\n", "- probes\n- tags\n");
    scratch.replace("up/library/labels/template.yaml", "\"no\"", "\"never\"");
    scratch.shell("git -C up add .; git -C up commit -qm two").ok();
    scratch.write("p/mine.yaml", constraint("Labels", "mine"));
}

fn sent(scratch: &Scratch, flags: &str) -> Vec<String> {
    let plan =
        scratch.run(&format!("gatefold plan p --format json {flags}")).ok().objects().remove(0);
    assert!(plan["refusal"].is_null(), "{plan}");
    let objects = plan["stages"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|stage| stage["objects"].as_array().unwrap());
    let mut names: Vec<_> =
        objects.map(|object| object["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
fn with_its_samples_hidden_it_is_rendered_updated_and_applied_through_kpt() {
    for (into, file, text) in [
        ("p", "p/.krmignore", "samples/\nsync.yaml\n"),
        ("p", "gatefold.toml", "exclude = ['samples/', 'sync.yaml']\n"),
        ("p/library", "p/library/.krmignore", "samples/\nsync.yaml\n"),
    ] {
        let scratch = Scratch::new();
        get(&scratch, into);
        scratch.write(file, text);
        if into != "p" {
            scratch.write("p/Kptfile", KPTFILE);
        }
        scratch.write("p/resourcegroup.yaml", INVENTORY);
        scratch.run("gatefold render p").ok();
        assert_eq!(sent(&scratch, ""), ["labels", "limits", "mine", "probes"], "{file}");
        scratch.run(&format!("gatefold update {into}")).ok();
        scratch.run("gatefold check p").ok();
        assert_eq!(sent(&scratch, ""), ["labels", "limits", "mine", "probes", "tags"], "{file}");
        assert!(
            scratch.read(&format!("p/pre{}/labels/template.yaml", &into[1..])).contains("never")
        );
        if file == "gatefold.toml" {
            let cluster = Cluster::with_gatekeeper();
            cluster.copy_in(&scratch.path("p"), "p");
            cluster.write(file, text);
            cluster.run("gatefold apply p").ok();
            assert_eq!(cluster.live("labels"), ["mine"]);
            assert_eq!(cluster.live("constrainttemplates"), ["labels", "limits", "probes", "tags"]);
        }
    }
}

#[test]
fn what_its_kustomization_lists_and_leaves_out_survives_an_update() {
    for flags in ["", "--applier kubectl", "--applier argocd", "--applier flux --flux-path p"] {
        let scratch = Scratch::new();
        get(&scratch, "p");
        scratch.replace("p/kustomization.yaml", "- limits\n", "- mine.yaml\n");
        scratch.run(&format!("gatefold render p {flags}")).ok();
        assert_eq!(sent(&scratch, flags), ["labels", "mine", "probes"], "{flags}");
        scratch
            .run(&format!("gatefold update p {flags}"))
            .ok()
            .says("keep your changes to resources");
        scratch.run(&format!("gatefold check p {flags}")).ok();
        assert_eq!(sent(&scratch, flags), ["labels", "mine", "probes", "tags"], "{flags}");
    }
}

#[test]
fn under_kpt_an_unlisted_sample_is_named_since_it_would_be_enforced() {
    let scratch = Scratch::new();
    get(&scratch, "p");
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    scratch.run("gatefold render p").exits(1).says("if they are samples, list them in .krmignore");
    scratch.write("p/.krmignore", "sync.yaml\n");
    scratch.run("gatefold render p").ok().says("no kustomization lists this sample");
}
