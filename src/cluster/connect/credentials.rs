//! Who we are to the cluster: a header, a certificate, or both.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};
use http::HeaderValue;
use rustls::sign::CertifiedKey;

use super::authorization::{basic, bearer};
use super::exec::{Issued, Plugin, Say};
use super::kubeconfig::{Cluster, User, content};
use super::oidc::Oidc;
use super::tls::{self, Certificate};

pub struct Credentials {
    source: Source,
    pub certificate: Arc<Certificate>,
}

enum Source {
    Fixed(Option<HeaderValue>),
    /// Read for each request, since a pod's is replaced while it runs; and the last good one.
    File(PathBuf, Mutex<HeaderValue>),
    Plugin(Box<Plugin>),
    Oidc(Oidc),
}

impl Credentials {
    pub fn new(user: &User, cluster: &Cluster, say: Say) -> anyhow::Result<Self> {
        let certificate = own_certificate(user)?;
        let oidc = user.auth_provider.as_ref().map(Oidc::new).transpose()?;
        let is_basic = user.username.is_some() || user.password.is_some();
        let source = match (&user.token_file, &user.token, &user.exec) {
            (_, Some(_), _) if is_basic => {
                bail!("the kubeconfig's user has both a token and a password; remove one")
            }
            (.., Some(_)) if user.auth_provider.is_some() => {
                bail!("the kubeconfig's user has both exec and auth-provider; remove one")
            }
            (Some(file), token, _) => {
                let first =
                    token_in(file).or_else(|error| token.as_deref().map_or(Err(error), bearer));
                Source::File(file.clone(), first?.into())
            }
            (_, Some(token), _) => Source::Fixed(Some(bearer(token)?)),
            _ if is_basic => {
                let [name, password] = [&user.username, &user.password]
                    .map(|part| part.as_deref().unwrap_or_default());
                Source::Fixed(Some(basic(name, password)?))
            }
            (.., Some(exec)) if certificate.is_none() => {
                Source::Plugin(Plugin::new(exec.clone(), cluster, say)?.into())
            }
            _ => oidc.map_or(Source::Fixed(None), Source::Oidc),
        };
        let credentials = Self { source, certificate: Arc::default() };
        credentials.certificate.set(certificate);
        Ok(credentials)
    }

    /// Runs an exec plugin now, so that a login is not cut short like a request that stalls.
    pub async fn prepare(&self, time: Duration) -> anyhow::Result<()> {
        if let Source::Plugin(plugin) = &self.source {
            plugin.allow(time);
            plugin.issued().await?;
        }
        Ok(())
    }

    pub fn lasting_plugin_token(&self) -> Option<String> {
        match &self.source {
            Source::Plugin(plugin) => plugin.lasting_token(),
            _ => None,
        }
    }

    /// The `Authorization` of the next request. It also brings the certificate up to date.
    pub async fn header(&self) -> anyhow::Result<Option<HeaderValue>> {
        match &self.source {
            Source::Fixed(header) => Ok(header.clone()),
            Source::File(file, last) => {
                let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
                if file.is_file()
                    && let Ok(fresh) = token_in(file)
                {
                    *last = fresh;
                }
                Ok(Some(last.clone()))
            }
            Source::Plugin(plugin) => {
                let Issued { token, certificate, .. } = plugin.issued().await?;
                self.certificate.set(certificate);
                token.as_deref().map(bearer).transpose()
            }
            Source::Oidc(oidc) => bearer(&oidc.token().await?).map(Some),
        }
    }
}

fn own_certificate(user: &User) -> anyhow::Result<Option<Arc<CertifiedKey>>> {
    let (file, data) = (user.client_certificate.as_ref(), user.client_certificate_data.as_ref());
    let Some(chain) = content("client-certificate", file, data)? else { return Ok(None) };
    let key = content("client-key", user.client_key.as_ref(), user.client_key_data.as_ref())?;
    let key = key.context("the kubeconfig's user has a client-certificate and no client-key")?;
    tls::certified_key(&chain, &key).map(Some)
}

fn token_in(file: &Path) -> anyhow::Result<HeaderValue> {
    let token = fs::read_to_string(file)
        .with_context(|| format!("cannot read the tokenFile {}", file.display()))?;
    if token.trim().is_empty() {
        bail!("the tokenFile {} is empty", file.display());
    }
    bearer(&token)
}
