//! `apply` narrows a wildcard rule only on a cluster that refuses it. Autopilot is a stand-in here.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::{matches_restricted, rules_match};

#[test]
fn a_wildcard_goes_as_written_where_the_cluster_takes_it() {
    let cluster = Cluster::empty();
    let rules = "[{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: ['*']}]";
    let policy = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "no-bad")
        + &format!(
            "spec: {{matchConstraints: {{resourceRules: {rules}}}, validations: [{{expression: \"object.metadata.name != 'bad'\"}}]}}\n"
        );
    let binding =
        object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "no-bad")
            + "spec: {policyName: no-bad, validationActions: [Deny]}\n";
    cluster.write("p/all.yaml", stream(&[&policy, &binding, &harmless_webhook()]));
    cluster.run("gatefold apply p").ok().never_says("warning");
    cluster.until("it denies in kube-system", || {
        cluster.dry_run(&(config_map("bad") + "  namespace: kube-system\n")).code != 0
    });
    assert!(matches_restricted(
        &cluster.get("mutatingwebhookconfigurations")[0]["webhooks"][0]["rules"]
    ));
    cluster.run("gatefold diff p").ok();
}

/// It selects no object, so the API server never calls it.
fn harmless_webhook() -> String {
    wildcard_webhook("Mutating")
        .replace("    rules:", "    objectSelector: {matchLabels: {never: set}}\n    rules:")
}

#[test]
fn where_it_is_refused_the_rewrite_covers_all_that_is_served() {
    let cluster = Cluster::empty();
    cluster.apply(&crd("example.com", "Widget", "widgets")).ok();
    cluster.imitate_autopilot();
    cluster.write("p/webhook.yaml", harmless_webhook());
    cluster.run("gatefold apply p --webhooks off").exits(1).says("nothing was applied");
    cluster.run("gatefold diff p").exits(1).says("sent narrowed").never_says("would stop");
    cluster.run("gatefold apply p").ok().says("sent narrowed").says("no longer sees nodes");
    let rules =
        || cluster.get("mutatingwebhookconfigurations").remove(0)["webhooks"][0]["rules"].take();
    assert!(rules_match(&rules(), "example.com", "widgets") && !matches_restricted(&rules()));
    cluster.run("gatefold apply p").ok().says("sent narrowed").never_says("  changed");
    cluster.run("gatefold diff p").ok();
    cluster.write("p/Kptfile", KPTFILE);
    cluster.shell("kpt live init p; gatefold apply p").ok();
    assert!(rules_match(&rules(), "example.com", "widgets"));
}
