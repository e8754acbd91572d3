//! What the tests of later changes share: a cluster where the first version is live.

use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::manifests::KPTFILE;
use crate::support::policies::{Version, pod, shop};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum With {
    Kubectl,
    Kpt,
}

impl Cluster {
    /// The package `p` holds `shop.yaml` and `policy.yaml`, and is deployed.
    pub fn with_live_policy(with: With) -> Self {
        Self::with_gatekeeper().deploying(with, &Version::Key.policy())
    }

    pub fn deploying(self, with: With, policy: &str) -> Self {
        self.write("p/shop.yaml", shop());
        if with == With::Kpt {
            self.write("p/Kptfile", KPTFILE);
            self.run("kpt live init p").ok();
        }
        self.deploy(policy, "").ok();
        self
    }

    pub fn deploy(&self, policy: &str, flags: &str) -> crate::support::Run {
        self.write("p/policy.yaml", policy);
        self.run(&format!("gatefold apply p {flags}"))
    }

    /// Starts an apply whose messages go to the file `log`.
    pub fn start_apply(&self, arguments: &str, log: &str) -> Child {
        let log = std::fs::File::create(self.path(log)).unwrap();
        let mut apply = self.command(&format!("gatefold apply {arguments}"));
        apply.stdout(Stdio::null()).stderr(log).spawn().unwrap()
    }

    pub fn denies_the_bad_pod(&self) -> bool {
        let run = self.dry_run(&pod("probe"));
        assert!(run.code == 0 || run.stderr.contains("denied"), "{run:?}");
        run.code != 0
    }

    pub fn constraint(&self, name: &str) -> Value {
        self.get(&format!("needlabel {name}")).remove(0)
    }

    /// No trial object is left, and no constraint is paused.
    #[track_caller]
    pub fn assert_tidy(&self) {
        assert_eq!(self.live("constrainttemplates -l gatefold/trial"), [""; 0]);
        for constraint in self.get("needlabel") {
            assert_eq!(constraint["spec"]["enforcementAction"], "deny");
            assert!(constraint["metadata"]["annotations"]["gatefold/paused"].is_null());
        }
    }

    /// The generation of the live template and of its constraint.
    pub fn generations(&self) -> Vec<Value> {
        let both = self.get("constrainttemplate/needlabel needlabel/team");
        both.iter().map(|object| object["metadata"]["generation"].clone()).collect()
    }
}
