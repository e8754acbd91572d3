//! An exec plugin: a program that prints a credential.

use std::io::{self, IsTerminal};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::{Instant, interval_at, sleep, timeout, timeout_at};

use super::kubeconfig::{Cluster, Exec, InteractiveMode, content, drop_unset};
use super::tls;
use crate::cluster::process_group::ProcessGroup;
use crate::secrets;
use crate::yaml::Tree;

const V1: &str = "client.authentication.k8s.io/v1";
const V1BETA1: &str = "client.authentication.k8s.io/v1beta1";
/// What it is given even when the time is up, so that a short timeout still gets one answer.
const SHORTEST_RUN: Duration = Duration::from_secs(2);
/// A child of the plugin can outlive it and keep its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// What it says may hold the credential, so it waits until that is known, unless the plugin is slow
/// and so may be asking for a login.
const HOLD_BACK: Duration = Duration::from_secs(1);
const MOST_BYTES: u64 = 16 << 20;

pub type Say = fn(&str);

#[derive(Clone)]
pub struct Issued {
    pub token: Option<String>,
    pub certificate: Option<Arc<CertifiedKey>>,
    expiry: Option<SystemTime>,
}

type Run = Shared<BoxFuture<'static, Result<Issued, String>>>;

pub struct Plugin {
    call: Call,
    /// The latest run. It is shared, and goes on if a request that waits for it is given up.
    run: Mutex<Option<Run>>,
    deadline: Mutex<Instant>,
}

#[derive(Clone)]
struct Call {
    exec: Exec,
    is_interactive: bool,
    /// Its `KUBERNETES_EXEC_INFO`.
    info: String,
    say: Say,
}

impl Plugin {
    pub fn new(exec: Exec, cluster: &Cluster, say: Say) -> anyhow::Result<Self> {
        if exec.command.as_os_str().is_empty() {
            bail!("the kubeconfig's exec plugin has no command");
        }
        let mode = match (&*exec.api_version, exec.interactive_mode) {
            (V1 | V1BETA1, Some(mode)) => mode,
            (V1BETA1, None) => InteractiveMode::IfAvailable,
            (V1, None) => {
                bail!("the kubeconfig's exec plugin needs an interactiveMode, such as IfAvailable")
            }
            _ => bail!("the apiVersion of the kubeconfig's exec plugin must be {V1} or {V1BETA1}"),
        };
        let is_interactive = mode != InteractiveMode::Never && io::stdin().is_terminal();
        if mode == InteractiveMode::Always && !is_interactive {
            bail!(
                "the kubeconfig's exec plugin needs a terminal (interactiveMode: Always), and stdin is none"
            );
        }
        let mut spec = json!({"interactive": is_interactive});
        if exec.provide_cluster_info {
            spec["cluster"] = cluster_info(cluster)?;
        }
        let info = json!({"kind": "ExecCredential", "apiVersion": exec.api_version, "spec": spec});
        let call = Call { exec, is_interactive, info: info.to_string(), say };
        Ok(Self { call, run: None.into(), deadline: Instant::now().into() })
    }

    /// Gives all later runs this much time together.
    pub fn allow(&self, time: Duration) {
        let deadline = Instant::now() + time.min(Duration::from_secs(u32::MAX.into()));
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }

    /// The token that it has given, if that will last for all the time that is allowed.
    pub fn lasting_token(&self) -> Option<String> {
        let run = self.run.lock().ok()?;
        let issued = run.as_ref()?.peek()?.as_ref().ok()?;
        let time_left = self.deadline.lock().ok()?.saturating_duration_since(Instant::now());
        let lasts = issued.expiry.is_none_or(|expiry| expiry > SystemTime::now() + time_left);
        issued.token.clone().filter(|_| lasts && issued.certificate.is_none())
    }

    /// Runs the plugin only if it has not run yet, or its credential has expired.
    pub async fn issued(&self) -> anyhow::Result<Issued> {
        let run = {
            let mut latest = self.run.lock().unwrap_or_else(PoisonError::into_inner);
            latest.take_if(|run| {
                let expiry = run.peek().and_then(|result| result.as_ref().ok()?.expiry);
                expiry.is_some_and(|expiry| expiry <= SystemTime::now())
            });
            let deadline = *self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
            let start = || {
                let run = self.call.clone().run(deadline.max(Instant::now() + SHORTEST_RUN));
                run.map(|result| result.map_err(|error| format!("{error:#}"))).boxed().shared()
            };
            latest.get_or_insert_with(start).clone()
        };
        run.await.map_err(|message| anyhow!(message))
    }
}

fn cluster_info(cluster: &Cluster) -> anyhow::Result<Value> {
    let (file, data) = (&cluster.certificate_authority, &cluster.certificate_authority_data);
    let authority = content("certificate-authority", file.as_ref(), data.as_ref())?;
    let mut extensions = cluster.extensions.iter();
    let config = extensions.find(|each| each["name"] == "client.authentication.k8s.io/exec");
    let mut info = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify.then_some(true),
        "certificate-authority-data": authority.map(|bytes| BASE64_STANDARD.encode(bytes)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression.then_some(true),
    });
    drop_unset(&mut info);
    info["config"] = config.map(|each| each["extension"].clone()).unwrap_or_default();
    Ok(info)
}

impl Call {
    async fn run(self, deadline: Instant) -> anyhow::Result<Issued> {
        let name = format!("the exec plugin {}", self.exec.command.display());
        let mut process = self.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                let hint = self.exec.install_hint.as_deref().unwrap_or("install it");
                anyhow!(
                    "{name} is not installed: {}",
                    hint.split_whitespace().collect::<Vec<_>>().join(" ")
                )
            }
            _ => anyhow!("cannot run {name}: {error}"),
        })?;
        let (stdout, stderr) = (Mutex::default(), Mutex::default());
        let status = timeout_at(deadline, self.listen(&mut process.child, &stdout, &stderr)).await;
        drop(process);
        let stdout = taken(&stdout);
        let issued = self.read(&stdout);
        if issued.is_err() {
            stdout.split(['"', '\n', ' ']).for_each(|word| secrets::learn_setting("", word));
        }
        taken(&stderr).lines().for_each(self.say);
        match status.map_err(|_| {
            anyhow!("timed out: {name} has not finished; raise --timeout, or log in first")
        })?? {
            status if status.success() => {
                issued.with_context(|| format!("{name} gave no credential"))
            }
            status => bail!("{name} failed ({status})"),
        }
    }

    fn spawn(&self) -> io::Result<ProcessGroup> {
        let mut command = Command::new(&self.exec.command);
        command.args(self.exec.args.iter().map(|word| word.as_deref().unwrap_or_default()));
        command.envs(self.exec.env.iter().map(|set| (&set.name, &set.value)));
        command.env("KUBERNETES_EXEC_INFO", &self.info).stdout(Stdio::piped());
        // One that may prompt gets the terminal itself.
        if !self.is_interactive {
            command.stdin(Stdio::null()).stderr(Stdio::piped());
        }
        ProcessGroup::spawn(&mut command, true)
    }

    async fn listen(
        &self,
        child: &mut Child,
        stdout: &Mutex<Vec<u8>>,
        stderr: &Mutex<Vec<u8>>,
    ) -> io::Result<ExitStatus> {
        let pipes = (
            collect(child.stdout.take().map(ChildStdout::from_std).transpose()?, stdout),
            collect(child.stderr.take().map(ChildStderr::from_std).transpose()?, stderr),
        );
        let mut talk = std::pin::pin!(futures::future::join(pipes.0, pipes.1).fuse());
        let (mut ticks, mut is_silent) =
            (interval_at(Instant::now() + HOLD_BACK, HOLD_BACK), false);
        loop {
            tokio::select! {
                _ = &mut talk => is_silent = true,
                _ = ticks.tick() => taken(stderr).lines().for_each(self.say),
                () = sleep(Duration::from_millis(10)) => {}
            }
            if let Some(status) = child.try_wait()? {
                if !is_silent {
                    let _ = timeout(LAST_WORDS, talk).await;
                }
                return Ok(status);
            }
        }
    }

    /// No error quotes `output`.
    fn read(&self, output: &str) -> anyhow::Result<Issued> {
        let tree = Tree::parse_with_repeated_keys(output.to_owned()).ok();
        let first = tree.iter().flat_map(Tree::documents).next();
        let answer = first.map(|first| first.root().to_json()).filter(Value::is_object);
        let answer = answer.context("its output is no JSON object")?;
        let field = |key: &str| answer["status"][key].as_str().filter(|text| !text.is_empty());
        ["token", "clientKeyData"]
            .into_iter()
            .filter_map(field)
            .for_each(secrets::learn_credential);
        if answer["apiVersion"] != *self.exec.api_version {
            bail!(
                "its answer must have the apiVersion {}, as in the kubeconfig",
                self.exec.api_version
            );
        }
        let certificate = match (field("clientCertificateData"), field("clientKeyData")) {
            (Some(chain), Some(key)) => Some(tls::certified_key(chain.as_bytes(), key.as_bytes())?),
            (None, None) if field("token").is_some() => None,
            _ => bail!("its status needs a token, or a certificate and its key"),
        };
        let expiry = field("expirationTimestamp").map(chrono::DateTime::parse_from_rfc3339);
        let expiry = expiry.transpose().context("its expirationTimestamp is no time")?;
        let seconds = expiry.map(|time| u64::try_from(time.timestamp()).unwrap_or(0));
        let expiry = seconds.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
        Ok(Issued { token: field("token").map(str::to_owned), certificate, expiry })
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, into: &Mutex<Vec<u8>>) {
    let (Some(pipe), mut chunk) = (pipe, [0; 4096]) else { return };
    let mut pipe = pipe.take(MOST_BYTES);
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        into.lock().unwrap_or_else(PoisonError::into_inner).extend(&chunk[..length]);
    }
}

fn taken(bytes: &Mutex<Vec<u8>>) -> String {
    let bytes = std::mem::take(&mut *bytes.lock().unwrap_or_else(PoisonError::into_inner));
    String::from_utf8_lossy(&bytes).into_owned()
}
