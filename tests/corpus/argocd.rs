//! What the real Argo CD shows as drift.

use serde_json::{Value, json};

use crate::support::argocd::ArgoCd;
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::{shared, texts};

#[test]
#[ignore = "needs the real Gatekeeper's CRDs and defaults"]
fn after_render_nothing_drifts_in_any_diff_mode() {
    assert!(real_gatekeeper().is_some());
    for (apply, diff) in [(false, false), (true, false), (true, true)] {
        let cluster = Cluster::with_gatekeeper();
        for (_, crds) in
            texts("corpus/crds").into_iter().filter(|(name, _)| name.starts_with("gateway"))
        {
            cluster.apply(&crds).ok();
        }
        let argo = ArgoCd::on(cluster);
        argo.copy_in(&shared("cases/argocd/drift"), "repo/out");
        argo.run("gatefold render repo/out --applier argocd --schema-defaults").ok();
        let commit = argo.commit();
        argo.create_application(|application| {
            application["spec"]["syncPolicy"]["syncOptions"] =
                json!([format!("ServerSideApply={apply}")]);
            application["metadata"]["annotations"] =
                json!({"argocd.argoproj.io/compare-options": format!("ServerSideDiff={diff}")});
        });
        assert_eq!(argo.outcome_of(&commit), "Succeeded");
        argo.until_status("all is synced", |status| {
            // A CRD that the controller notices late does not make it look again.
            argo.refresh();
            std::thread::sleep(std::time::Duration::from_secs(5));
            let resources = status["resources"].as_array().into_iter().flatten();
            let drifting: Value = resources
                .filter(|found| found["status"] != "Synced")
                .map(|found| json!([found["kind"], found["name"]]))
                .collect();
            argo.write("../drift.log", drifting.to_string());
            status["sync"]["status"] == "Synced"
        });
        println!(
            "ServerSideApply={apply}, ServerSideDiff={diff}: {} synced",
            argo.status()["resources"].as_array().unwrap().len()
        );
    }
}
