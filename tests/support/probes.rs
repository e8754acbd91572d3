//! Server dry runs, made over and over while something changes.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::cluster::Cluster;

/// How the dry runs of one object came out.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct Verdicts {
    pub admitted: usize,
    pub denied: usize,
    pub unanswered: usize,
}

#[derive(Debug)]
pub struct Probes {
    pub right: usize,
    pub good_denied: usize,
    pub bad_admitted: usize,
    pub unanswered: usize,
}

impl Probes {
    #[track_caller]
    pub fn were_all_right(&self) {
        let wrong = self.good_denied + self.bad_admitted + self.unanswered;
        assert!(self.right > 0 && wrong == 0, "{self:?}");
    }
}

impl Cluster {
    /// Tries each of `objects` at least once, and for as long as `work` takes.
    pub fn verdicts(&self, objects: &[Value], work: impl FnOnce()) -> Vec<Verdicts> {
        let mut prober = self.command(&self.script("prober", ""));
        let mut prober = prober.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(prober.stdin.as_mut().unwrap(), "{}", json!(objects)).unwrap();
        work();
        serde_json::from_slice(&prober.wait_with_output().unwrap().stdout).unwrap()
    }

    pub fn probed_with(&self, good: &Value, bad: &Value, work: impl FnOnce()) -> Probes {
        let [good, bad] = self.verdicts(&[good.clone(), bad.clone()], work)[..] else { panic!() };
        let probes = Probes {
            right: good.admitted + bad.denied,
            good_denied: good.denied,
            bad_admitted: bad.admitted,
            unanswered: good.unanswered + bad.unanswered,
        };
        println!("{probes:?}");
        probes
    }

    /// With a Pod in the namespace `shop` that has the label `team`, and one that lacks it.
    pub fn probed(&self, work: impl FnOnce()) -> Probes {
        let [good, bad] = [json!({"team": "a"}), json!({})].map(|labels| {
            let metadata = json!({"name": "probe", "namespace": "shop", "labels": labels});
            json!({"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "c", "image": "probe"}]}})
        });
        self.probed_with(&good, &bad, work)
    }
}
