//! The way to one server: its address, the proxy before it, and what its certificate must be.

use std::io;
use std::sync::Arc;

use anyhow::{Context, bail};
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceExt};

use super::kubeconfig::Cluster;
use super::proxy;
use super::tls::{self, Certificate};
use super::trust::{self, Trust};
use crate::secrets;

const AGENT: &str = concat!("gatefold/", env!("CARGO_PKG_VERSION"));

pub struct Route {
    pub server: Uri,
    /// kubectl sends no credential in the clear. One that stays on this machine does no harm.
    pub is_private: bool,
    trust: Arc<Trust>,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Intercept>,
}

/// The connections that are open along a route.
#[derive(Clone)]
pub struct Pool(Client<HttpsConnector<Wire>, Full<Bytes>>);

/// One type with or without a proxy, so that the client is compiled once.
type Wire = BoxCloneSyncService<Uri, Box<dyn Stream>, BoxError>;

trait Stream: Read + Write + Connection + Send + Unpin {}

impl<T: Read + Write + Connection + Send + Unpin> Stream for T {}

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        (**self).connected()
    }
}

impl Route {
    pub fn to(cluster: &Cluster) -> anyhow::Result<Self> {
        let server = server(&cluster.server)?;
        let proxy = proxy::to(&server, cluster.proxy_url.as_deref())?;
        let is_tls = server.scheme_str() == Some("https");
        let is_local =
            cluster.server.starts_with("http://") && proxy.is_none() && proxy::is_loopback(&server);
        let trust = if is_tls { Trust::of(cluster)? } else { Trust::System }.into();
        let server_name = cluster.tls_server_name.clone().map(ServerName::try_from).transpose();
        let server_name =
            server_name.context("the kubeconfig's tls-server-name is no name of a host")?;
        Ok(Self { server, is_private: is_tls || is_local, trust, server_name, proxy })
    }

    /// Opens no connection yet.
    pub fn pool(&self, certificate: Arc<Certificate>) -> anyhow::Result<Pool> {
        let to_server = tls::config(self.trust.clone(), certificate)?;
        let connector = secured(self.wire()?, to_server, self.server_name.clone());
        Ok(Pool(
            Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector),
        ))
    }

    fn wire(&self) -> anyhow::Result<Wire> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let Some(proxy) = &self.proxy else { return Ok(boxed(tcp)) };
        let address = proxy.uri().clone();
        if address.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
            let mut socks = SocksV5::new(address, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            return Ok(boxed(socks));
        }
        // As in Go, a proxy that speaks TLS is held to the cluster's authority.
        let to_proxy = tls::config(self.trust.clone(), Arc::new(Certificate::default()))?;
        let mut tunnel = Tunnel::new(address, secured(boxed(tcp), to_proxy, None));
        if let Some(header) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(header.clone());
        }
        Ok(boxed(tunnel))
    }
}

impl Pool {
    pub async fn send(
        &self,
        mut request: Request<Vec<u8>>,
    ) -> Result<Response<Incoming>, BoxError> {
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(AGENT));
        let response = self.0.request(request.map(Full::from)).await;
        response.map_err(|error| trust::explained(&error).map_or(error.into(), unusable))
    }
}

/// An error that no retry will cure.
pub fn unusable(message: String) -> BoxError {
    io::Error::new(io::ErrorKind::InvalidData, message).into()
}

fn boxed<C>(connector: C) -> Wire
where
    C: Service<Uri, Response: Stream, Error: Into<BoxError>, Future: Send>,
    C: Clone + Send + Sync + 'static,
{
    Wire::new(connector.map_response(|stream| Box::new(stream) as _).map_err(Into::into))
}

fn secured(
    wire: Wire,
    tls: ClientConfig,
    name: Option<ServerName<'static>>,
) -> HttpsConnector<Wire> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    builder.enable_http1().wrap_connector(wire)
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
