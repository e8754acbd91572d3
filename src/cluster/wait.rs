//! Polls until templates are ready or constraints are enforced. Each poll is one call to kubectl.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use foldhash::HashMap;
use serde::Deserialize;

use super::failure::{Passing, indented};
use super::progress::Meter;
use super::{Cluster, Failure, Tool};
use crate::finding::listing;
use crate::gatekeeper;
use crate::gatekeeper::status::{Live, Pending, Progress};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// A template and the kind that it defines, or a constraint and its kind.
pub struct Policy {
    pub kind: String,
    pub name: String,
}

pub fn for_templates(cluster: &Cluster, templates: &[Policy]) -> Result<(), Failure> {
    poll(
        cluster,
        Meter::new("templates ready", templates.len()),
        templates,
        |template| template.name.clone(),
        || {
            let Some(live) = list(cluster, "constrainttemplates.templates.gatekeeper.sh")? else {
                return Ok(vec![Progress::Pending(Pending::NotInstalled); templates.len()]);
            };
            let live: HashMap<_, _> =
                live.iter().map(|template| (template.metadata.name.as_str(), template)).collect();
            let progress = |template: &Policy| {
                live.get(template.name.as_str()).map_or(ABSENT, |live| live.template_progress())
            };
            let mut progress: Vec<_> = templates.iter().map(progress).collect();
            // A cluster's CRDs can run to many megabytes, so they are listed only at the end.
            if progress.iter().all(|progress| *progress == Progress::Done) {
                let crds = list(cluster, "customresourcedefinitions.apiextensions.k8s.io")?
                    .unwrap_or_default();
                let established: BTreeSet<_> = crds
                    .iter()
                    .filter(|crd| crd.is_established())
                    .map(|crd| &crd.metadata.name)
                    .collect();
                for (template, progress) in templates.iter().zip(&mut progress) {
                    if !established.contains(&gatekeeper::crd_name(&template.kind)) {
                        *progress = Progress::Pending(Pending::NoCrd);
                    }
                }
            }
            Ok(progress)
        },
    )
}

pub fn for_constraints(cluster: &Cluster, constraints: &[Policy]) -> Result<(), Failure> {
    let resources: BTreeSet<_> =
        constraints.iter().map(|constraint| gatekeeper::crd_name(&constraint.kind)).collect();
    let resources = Vec::from_iter(resources).join(",");
    let name = |constraint: &Policy| format!("{}/{}", constraint.kind, constraint.name);
    poll(cluster, Meter::new("constraints enforced", constraints.len()), constraints, name, || {
        let live = list(cluster, &resources)?.unwrap_or_default();
        let live: HashMap<_, _> =
            live.iter().map(|live| ((&live.kind, &live.metadata.name), live)).collect();
        let progress = |wanted: &Policy| {
            live.get(&(&wanted.kind, &wanted.name))
                .map_or(ABSENT, |live| live.constraint_progress())
        };
        Ok(constraints.iter().map(progress).collect())
    })
}

const ABSENT: Progress = Progress::Pending(Pending::Absent);

/// `None` while the cluster does not serve one of the resources.
fn list(cluster: &Cluster, resources: &str) -> Result<Option<Vec<Live>>, Failure> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<Live>,
    }
    // No kind from the package may be taken for a flag.
    match cluster.run(
        Tool::Kubectl,
        &["get", resources.trim_start_matches('-'), "--output=json"],
        "",
    ) {
        Ok(json) => match serde_json::from_str::<List>(&json) {
            Ok(list) => Ok(Some(list.items)),
            Err(error) => Err(Failure::Other(
                Tool::Kubectl,
                indented(&[format!("its output is not a list: {error}")]),
            )),
        },
        Err(Failure::Passing(Passing::UnknownKind, _)) => Ok(None),
        Err(failure) => Err(failure),
    }
}

fn poll(
    cluster: &Cluster,
    mut meter: Meter,
    policies: &[Policy],
    name: impl Fn(&Policy) -> String,
    look: impl Fn() -> Result<Vec<Progress>, Failure>,
) -> Result<(), Failure> {
    loop {
        let (mut done, mut pending, mut failed) = (0, BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (policy, progress) in policies.iter().zip(look()?) {
            match progress {
                Progress::Done => done += 1,
                Progress::Pending(why) => pending.entry(why).or_default().push(name(policy)),
                Progress::Failed(why) => failed.push(format!("{}: {why}", name(policy))),
            }
        }
        meter.set(done);
        if !failed.is_empty() {
            return Err(Failure::Refused(format!(
                "{} of {}:\n{}",
                failed.len(),
                policies.len(),
                indented(&failed)
            )));
        }
        if pending.is_empty() {
            return Ok(());
        }
        if cluster.time_left().is_zero() {
            let reasons: Vec<_> = pending
                .iter()
                .map(|(why, names)| format!("{}: {why}", listing(names, "and")))
                .collect();
            let timeout = humantime::format_duration(cluster.timeout);
            return Err(Failure::TimedOut(format!(
                "{timeout}; still pending:\n{}",
                indented(&reasons)
            )));
        }
        thread::sleep(POLL_INTERVAL.min(cluster.time_left()));
    }
}
