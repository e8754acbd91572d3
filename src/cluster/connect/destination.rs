//! The cluster that a command works on, chosen once.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use http::Uri;

use super::credentials::Credentials;
use super::exec::Say;
use super::kubeconfig::{Cluster, Kubeconfig, User};
use super::proxy;
use super::transport::Transport;
use crate::secrets;

/// It holds the kubeconfig as it was read, so that switching contexts elsewhere cannot redirect a
/// deploy, and the credentials, so that no later session asks for them again.
pub struct Destination {
    pub(in crate::cluster) file: Option<PathBuf>,
    /// `None` inside a pod, where the service account is used.
    pub context: Option<String>,
    chosen: anyhow::Result<Chosen>,
}

struct Chosen {
    namespace: Option<String>,
    transport: Arc<Transport>,
}

impl Destination {
    /// `say` prints a line of an exec plugin.
    pub fn new(file: Option<PathBuf>, context: Option<String>, say: Say) -> Self {
        let kubeconfig = Kubeconfig::merged(file.as_ref());
        let current = || kubeconfig.as_ref().ok()?.current_context.clone();
        let context = context.filter(|name| !name.is_empty()).or_else(current);
        secrets::learn_names(context.as_deref());
        let chosen = kubeconfig.and_then(|kubeconfig| {
            let (cluster, user, namespace) = match &context {
                Some(name) => of_context(&kubeconfig, name)?,
                None => of_pod()?,
            };
            let server = server(&cluster.server)?;
            let user =
                if is_private(&server, &cluster) { user } else { user.without_credentials() };
            let credentials = Credentials::new(&user, &cluster, say)?;
            let transport = Transport::new(server, &cluster, user, credentials)?.into();
            Ok(Chosen { namespace, transport })
        });
        Self { file, context, chosen }
    }

    /// The namespace of the context, if it has one.
    pub fn namespace(&self) -> Option<String> {
        self.chosen.as_ref().ok()?.namespace.clone()
    }

    /// For a tool that would otherwise run the exec plugin again.
    pub(in crate::cluster) fn plugin_token(&self) -> Option<String> {
        self.chosen.as_ref().ok()?.transport.credentials.lasting_plugin_token()
    }

    /// Opens no connection yet, but gives an exec plugin up to `time` to answer.
    pub(in crate::cluster) async fn client(&self, time: Duration) -> anyhow::Result<kube::Client> {
        let Chosen { namespace, transport } =
            self.chosen.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        transport.credentials.prepare(time).await?;
        transport.client(namespace.as_deref().unwrap_or("default"))
    }
}

type Parts = (Cluster, User, Option<String>);

fn of_context(kubeconfig: &Kubeconfig, name: &str) -> anyhow::Result<Parts> {
    let context = kubeconfig.context(name)?;
    Ok((kubeconfig.cluster(&context.cluster)?, kubeconfig.user(&context.user)?, context.namespace))
}

fn of_pod() -> anyhow::Result<Parts> {
    let pod = kube::Config::incluster().ok().context("no context is set, and this is not a pod")?;
    let cluster = Cluster {
        server: pod.cluster_url.to_string(),
        certificate_authority: pod.root_cert_file,
        ..Cluster::default()
    };
    let user = User { token_file: pod.auth_info.token_file.map(PathBuf::from), ..User::default() };
    Ok((cluster, user, Some(pod.default_namespace.trim().to_owned())))
}

/// kubectl sends no credential in the clear. One that stays on this machine does no harm.
fn is_private(server: &Uri, cluster: &Cluster) -> bool {
    server.scheme_str() == Some("https")
        || (cluster.server.starts_with("http://")
            && cluster.proxy_url.is_none()
            && proxy::is_loopback(server))
}

/// With no scheme it is plain HTTP, as in kubectl.
fn server(given: &str) -> anyhow::Result<Uri> {
    if given.is_empty() {
        bail!("the kubeconfig's cluster has no server");
    }
    let full = if given.contains("://") { given.to_owned() } else { format!("http://{given}") };
    secrets::learn_setting("", &full);
    let is_usable = |server: &Uri| {
        matches!(server.scheme_str(), Some("http" | "https"))
            && server.host().is_some_and(|host| {
                // A port that is out of range reads as none.
                let has_no_port =
                    server.authority().is_some_and(|all| all.as_str().ends_with(host));
                !host.is_empty() && (has_no_port || server.port().is_some())
            })
    };
    full.parse()
        .ok()
        .filter(is_usable)
        .context("the kubeconfig's server is no URL; write it as https://HOST or https://HOST:PORT")
}
