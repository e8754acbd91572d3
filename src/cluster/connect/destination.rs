//! The cluster that a command works on, chosen once.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context as _, anyhow};

use super::credentials::Credentials;
use super::exec::Say;
use super::kubeconfig::{Cluster, Kubeconfig, User};
use super::route::Route;
use super::transport::{Client, Transport};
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
    transport: Rc<Transport>,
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
                None => of_pod().context("no context is set, and this is not a pod")?,
            };
            let route = Route::to(&cluster)?;
            let user = if route.is_private { user } else { user.without_credentials() };
            let credentials = Credentials::new(&user, &cluster, say)?;
            let transport = Transport::new(route, &user, credentials)?.into();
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
    pub(in crate::cluster) async fn client(&self, time: Duration) -> anyhow::Result<Client> {
        let Chosen { transport, .. } =
            self.chosen.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        transport.credentials.prepare(time).await?;
        transport.client()
    }
}

type Parts = (Cluster, User, Option<String>);

fn of_context(kubeconfig: &Kubeconfig, name: &str) -> anyhow::Result<Parts> {
    let context = kubeconfig.context(name)?;
    Ok((kubeconfig.cluster(&context.cluster)?, kubeconfig.user(&context.user)?, context.namespace))
}

fn of_pod() -> Option<Parts> {
    let account = Path::new("/var/run/secrets/kubernetes.io/serviceaccount");
    let variable = |name| env::var(format!("KUBERNETES_SERVICE_{name}")).ok();
    let (host, port) = (variable("HOST")?, variable("PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let cluster = Cluster {
        server: format!("https://{host}:{port}"),
        certificate_authority: Some(account.join("ca.crt")),
        ..Cluster::default()
    };
    let user = User { token_file: Some(account.join("token")), ..User::default() };
    let namespace = fs::read_to_string(account.join("namespace")).ok()?;
    Some((cluster, user, Some(namespace.trim().to_owned())))
}
