//! The stack below `kube`'s client. Its own has no place for a verifier or for our credentials.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, anyhow, bail};
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::{BoxError, ServiceBuilder};

use super::credentials::{Certificate, Credentials};
use super::kubeconfig::{Cluster, User};
use super::trust::{self, Trust};
use super::{proxy, tls};

const AGENT: &str = concat!("gatefold/", env!("CARGO_PKG_VERSION"));

pub struct Transport {
    /// For what `kube` still does: the base of a path, impersonation and OIDC.
    config: kube::Config,
    trust: Arc<Trust>,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Intercept>,
    pub credentials: Credentials,
}

impl Transport {
    pub fn new(
        server: Uri,
        cluster: &Cluster,
        user: User,
        credentials: Credentials,
    ) -> anyhow::Result<Self> {
        let proxy = proxy::to(&server, cluster.proxy_url.as_deref())?;
        let is_tls = server.scheme_str() == Some("https");
        let trust = if is_tls { Trust::of(cluster)? } else { Trust::System }.into();
        let server_name = cluster.tls_server_name.clone().map(ServerName::try_from).transpose();
        let server_name =
            server_name.context("the kubeconfig's tls-server-name is no name of a host")?;
        let mut config = kube::Config::new(server);
        config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
        if let Some(provider) =
            user.auth_provider.as_ref().filter(|provider| provider.name != "oidc")
        {
            bail!(
                "kubectl no longer has the auth-provider {:?} either; use your vendor's exec plugin",
                provider.name
            );
        }
        config.auth_info = kube::config::AuthInfo {
            impersonate: user.as_user,
            impersonate_uid: user.as_uid,
            impersonate_groups: user.as_groups,
            impersonate_user_extra: user.as_user_extra,
            auth_provider: user.auth_provider,
            ..Default::default()
        };
        Ok(Self { config, trust, server_name, proxy, credentials })
    }

    pub fn client(self: &Arc<Self>, namespace: &str) -> anyhow::Result<kube::Client> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let to_server = tls::config(self.trust.clone(), self.credentials.certificate.clone())?;
        let (name, Some(proxy)) = (self.server_name.clone(), &self.proxy) else {
            return self.over(secured(tcp, to_server, self.server_name.clone()), namespace);
        };
        let address = proxy.uri().clone();
        if address.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
            let mut socks = SocksV5::new(address, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            return self.over(secured(socks, to_server, name), namespace);
        }
        // As in Go, a proxy that speaks TLS is held to the cluster's authority.
        let to_proxy = tls::config(self.trust.clone(), Arc::new(Certificate::default()))?;
        let mut tunnel = Tunnel::new(address, secured(tcp, to_proxy, None));
        if let Some(header) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(header.clone());
        }
        self.over(secured(tunnel, to_server, name), namespace)
    }

    /// Go answers so when a port for TLS is spoken to without it.
    fn is_turned_away<B>(&self, response: &Response<B>) -> bool {
        self.config.cluster_url.scheme_str() == Some("http")
            && response.status() == StatusCode::BAD_REQUEST
            && response.headers().is_empty()
    }

    fn over(
        self: &Arc<Self>,
        connector: impl Connect + Clone + Send + Sync + 'static,
        namespace: &str,
    ) -> anyhow::Result<kube::Client> {
        let new_pool = move || {
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .build(connector.clone())
        };
        let (transport, pool) = (self.clone(), Arc::new(Mutex::new((None, new_pool()))));
        let send = move |mut request: Request<Body>| {
            let (transport, pool, new_pool) = (transport.clone(), pool.clone(), new_pool.clone());
            async move {
                let header = transport.credentials.header().await;
                if let Some(header) = header.map_err(|error| unusable(format!("{error:#}")))? {
                    request.headers_mut().insert(AUTHORIZATION, header);
                }
                let response = {
                    // An open connection would go on showing a certificate that has expired.
                    let current =
                        transport.credentials.certificate.current().map(|key| key.cert.clone());
                    let mut pool = pool.lock().unwrap_or_else(PoisonError::into_inner);
                    if pool.0 != current {
                        *pool = (current, new_pool());
                    }
                    pool.1.request(request)
                };
                match response.await {
                    Ok(response) if transport.is_turned_away(&response) => Err(unusable(
                        "the server does not take plain HTTP; start the kubeconfig's server with https://".into(),
                    )),
                    result => result.map_err(|error| trust::explained(&error).map_or(error.into(), unusable)),
                }
            }
        };
        let headers = self.config.extra_headers_layer();
        let service = ServiceBuilder::new()
            .layer(self.config.base_uri_layer())
            .layer(headers.map_err(|_| {
                anyhow!("the kubeconfig's user impersonates a name that no header can hold")
            })?)
            .option_layer(self.config.auth_layer()?)
            .service_fn(send);
        Ok(kube::Client::new(service, namespace))
    }
}

/// An error that no retry will cure.
fn unusable(message: String) -> BoxError {
    io::Error::new(io::ErrorKind::InvalidData, message).into()
}

fn secured<C>(inner: C, tls: ClientConfig, name: Option<ServerName<'static>>) -> HttpsConnector<C> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    builder.enable_http1().wrap_connector(inner)
}
