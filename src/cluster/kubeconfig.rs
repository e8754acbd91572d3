//! Finds the cluster and the credentials as kubectl does.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::Context;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};

/// The kubeconfig as it was read, so that switching contexts elsewhere cannot redirect a deploy.
pub struct Destination {
    pub(super) file: Option<PathBuf>,
    /// `None` inside a pod, where the service account is used.
    pub context: Option<String>,
    kubeconfig: anyhow::Result<Kubeconfig>,
}

impl Destination {
    pub fn new(file: Option<PathBuf>, context: Option<String>) -> Self {
        let kubeconfig = merged(file.as_ref());
        let current = || kubeconfig.as_ref().ok()?.current_context.clone();
        Self { file, context: context.or_else(current), kubeconfig }
    }

    /// The namespace of the context, if it has one.
    pub fn namespace(&self) -> Option<String> {
        let contexts = &self.kubeconfig.as_ref().ok()?.contexts;
        let context = contexts.iter().find(|found| Some(&found.name) == self.context.as_ref())?;
        context.context.as_ref()?.namespace.clone().filter(|name| !name.is_empty())
    }

    pub(super) async fn config(&mut self) -> anyhow::Result<Config> {
        let kubeconfig = std::mem::replace(&mut self.kubeconfig, Ok(Kubeconfig::default()))?;
        let Some(name) = &self.context else {
            return Config::incluster().ok().context("no context is set, and this is not a pod");
        };
        let context = kubeconfig.contexts.iter().find(|found| found.name == *name);
        let cluster = context.and_then(|found| found.context.as_ref()).and_then(|context| {
            kubeconfig.clusters.iter().find(|found| found.name == context.cluster)?.cluster.as_ref()
        });
        let own_proxy =
            cluster.and_then(|found| found.proxy_url.clone()).filter(|url| !url.is_empty());
        let options = KubeConfigOptions { context: Some(name.clone()), ..Default::default() };
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
        // kubectl takes the cluster's own proxy whatever NO_PROXY says, and no other to loopback.
        let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
        if let Some(proxy) = own_proxy {
            config.proxy_url = Some(proxy.parse()?);
        } else if host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        {
            config.proxy_url = None;
        }
        Ok(config)
    }
}

/// A file that is asked for must exist. Of those in `KUBECONFIG`, the missing ones are passed over.
fn merged(file: Option<&PathBuf>) -> anyhow::Result<Kubeconfig> {
    let mut files: Vec<_> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    files.retain(|file| file.exists());
    let mut merged = Kubeconfig::default();
    for file in file.map_or(&files[..], std::slice::from_ref) {
        let mut next = Kubeconfig::read_from(std::path::absolute(file)?)
            .with_context(|| format!("cannot read {}", file.display()))?;
        next.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(next)?;
    }
    Ok(merged)
}
