//! Asks Helm about a release, and lets it install or upgrade that.

use std::cell::RefCell;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use crate::cluster::{Event, Retry, Session, Tool, concurrently};
use crate::deploy::{Failure, Release, ReleaseState};
use crate::yaml::Tree;

/// Helm's own timeout holds for each hook, and it needs a moment to record a failure.
const OVERTIME: Duration = Duration::from_secs(5);

/// The last revision of a release.
#[derive(Deserialize)]
pub struct Revision {
    info: Info,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    manifest: String,
    #[serde(default)]
    hooks: Vec<Hook>,
    /// From Helm 4: `ssa` or `csa`.
    #[serde(default)]
    apply_method: String,
}

#[derive(Deserialize)]
struct Info {
    status: String,
}

#[derive(Deserialize)]
struct Hook {
    manifest: String,
}

impl Revision {
    pub fn objects(&self) -> Vec<Value> {
        objects_in(&self.manifest)
    }

    pub fn hooks(&self) -> impl Iterator<Item = Value> {
        self.hooks.iter().flat_map(|hook| objects_in(&hook.manifest))
    }
}

/// Helm is lax about repeated keys, so one document that cannot be read must not hide the others.
fn objects_in(manifest: &str) -> Vec<Value> {
    let trees = manifest.split("\n---\n").filter_map(|text| Tree::parse(format!("{text}\n")).ok());
    let roots =
        |tree: Tree| -> Vec<_> { tree.documents().map(|found| found.root().to_json()).collect() };
    let opened = |mut root: Value| match root.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => vec![root],
    };
    trees.flat_map(roots).flat_map(opened).filter(Value::is_object).collect()
}

/// The inner error holds what Helm complained of.
async fn run(
    session: &Session<'_>,
    arguments: Vec<String>,
) -> Result<Result<String, String>, Failure> {
    let stdout = RefCell::new(String::new());
    let hear = |line: &str| stdout.borrow_mut().extend([line, "\n"]);
    let run = session.api.run(Tool::Helm, &arguments, "", &hear);
    match timeout(session.time_left() + OVERTIME, run).await {
        Ok(Ok(exit)) if exit.is_success => {
            exit.stderr.lines().for_each(|line| session.tell(Event::ToolSaid(line)));
            Ok(Ok(stdout.take()))
        }
        Ok(Ok(exit)) => Ok(Err(exit.stderr.trim().to_owned())),
        Ok(Err(error)) => Err(Failure::NoTool(Tool::Helm, error)),
        Err(_) => Err(Failure::TimedOut(session.timeout, vec!["helm has not finished".to_owned()])),
    }
}

fn read(json: &str) -> Result<Revision, Failure> {
    // Helm may say something before the JSON.
    let json = json.lines().rfind(|line| line.starts_with('{')).unwrap_or(json);
    serde_json::from_str(json)
        .map_err(|error| Failure::Helm(format!("its answer cannot be read: {error}")))
}

/// `None` if the release is not installed.
pub async fn last_revision(
    session: &Session<'_>,
    release: &Release,
) -> Result<Option<Revision>, Failure> {
    let Release { name, namespace, .. } = release;
    let arguments = ["status", "--output=json", &format!("--namespace={namespace}"), "--", name];
    let revision = match run(session, arguments.map(str::to_owned).into()).await? {
        Ok(json) => read(&json)?,
        // Helm has one exit code for all that can go wrong.
        Err(complaint) if complaint.contains("release: not found") => return Ok(None),
        Err(complaint) => return Err(Failure::Helm(complaint)),
    };
    match revision.info.status.as_str() {
        "uninstalled" => Ok(None),
        status if status.starts_with("pending") || status == "uninstalling" => {
            Err(Failure::Helm(format!(
                "the release is {status}, so nothing was applied; wait for that to end, or if it was cut off, use `helm rollback`"
            )))
        }
        _ => Ok(Some(revision)),
    }
}

/// What a chart has to be built with to give what Helm will send.
pub async fn release_state(
    session: &Session<'_>,
    release: &Release,
) -> Result<ReleaseState, Failure> {
    let served = session.retrying(Retry::Transport, async || session.api.served().await).await?;
    // An aggregated API that is down is no reason to stop.
    let kinds = concurrently(&served.api_versions, async |version| {
        let endpoints = timeout(OVERTIME, session.api.endpoints(version)).await;
        let endpoints = endpoints.into_iter().flatten().flatten();
        endpoints.map(|found| format!("{version}/{}", found.kind)).collect::<Vec<_>>()
    });
    let kinds = kinds.await.concat();
    Ok(ReleaseState {
        values: last_revision(session, release).await?.map(|revision| revision.config),
        kube_version: Some(served.kube_version),
        api_versions: [served.api_versions, kinds].concat(),
    })
}

/// Helm 4 applies on the server side, unless the release's last revision did not.
pub async fn applies_on_the_server(
    session: &Session<'_>,
    last: Option<&Revision>,
) -> Result<bool, Failure> {
    if last.is_some_and(|last| last.apply_method != "ssa") {
        return Ok(false);
    }
    let version = run(session, ["version", "--short"].map(str::to_owned).into()).await?;
    Ok(!version.map_err(Failure::Helm)?.trim_start().starts_with("v3."))
}

pub async fn upgrade(
    session: &Session<'_>,
    release: &Release,
    forces_conflicts: bool,
) -> Result<Revision, Failure> {
    let time =
        format!("--timeout={}ms", session.time_left().max(Duration::from_secs(1)).as_millis());
    // The values to reuse are among the files already, so Helm builds what gatefold built.
    let flags = ["upgrade", "--install", "--reset-values", "--output=json", &time];
    let flags = flags.into_iter().chain(forces_conflicts.then_some("--force-conflicts"));
    let arguments = flags.map(str::to_owned).chain(release.arguments()).collect();
    read(&run(session, arguments).await?.map_err(Failure::Helm)?)
}
