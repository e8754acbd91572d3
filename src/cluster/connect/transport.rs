//! Sends a request to the API server as the kubeconfig's user.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Context;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::pki_types::CertificateDer;
use tower::BoxError;

use super::credentials::Credentials;
use super::kubeconfig::User;
use super::route::{Pool, Route, unusable};

pub struct Transport {
    route: Route,
    impersonation: HeaderMap,
    pub credentials: Credentials,
}

/// The connections of one session.
pub struct Client {
    transport: Rc<Transport>,
    /// With the client certificate that they show.
    pool: RefCell<(Option<Vec<CertificateDer<'static>>>, Pool)>,
}

impl Transport {
    pub fn new(route: Route, user: &User, credentials: Credentials) -> anyhow::Result<Self> {
        let impersonation = impersonation(user)
            .context("the kubeconfig's user impersonates a name that no header can hold")?;
        Ok(Self { route, impersonation, credentials })
    }

    pub fn client(self: &Rc<Self>) -> anyhow::Result<Client> {
        Ok(Client { transport: self.clone(), pool: (None, self.pool()?).into() })
    }

    fn pool(&self) -> anyhow::Result<Pool> {
        self.route.pool(self.credentials.certificate.clone())
    }

    /// The server's own path, as behind a gateway, comes before that of the request.
    fn address_of(&self, target: &Uri) -> anyhow::Result<Uri> {
        let (server, mut parts) = (&self.route.server, self.route.server.clone().into_parts());
        let whole = format!("{}{target}", server.path().trim_end_matches('/'));
        parts.path_and_query = Some(whole.parse()?);
        Ok(parts.try_into()?)
    }

    /// Go answers so when a port for TLS is spoken to without it.
    fn is_turned_away(&self, response: &Response<Incoming>) -> bool {
        self.route.server.scheme_str() == Some("http")
            && response.status() == StatusCode::BAD_REQUEST
            && response.headers().is_empty()
    }
}

impl Client {
    /// `request` has only a path and a query.
    pub async fn send(
        &self,
        mut request: Request<Vec<u8>>,
    ) -> Result<Response<Incoming>, BoxError> {
        let pool = self.prepare(&mut request).await;
        let response = pool.map_err(|error| unusable(format!("{error:#}")))?.send(request).await?;
        if self.transport.is_turned_away(&response) {
            return Err(unusable(
                "the server does not take plain HTTP; start the kubeconfig's server with https://"
                    .into(),
            ));
        }
        Ok(response)
    }

    async fn prepare(&self, request: &mut Request<Vec<u8>>) -> anyhow::Result<Pool> {
        let Transport { impersonation, credentials, .. } = &*self.transport;
        *request.uri_mut() = self.transport.address_of(request.uri())?;
        request.headers_mut().extend(impersonation.clone());
        if let Some(header) = credentials.header().await? {
            request.headers_mut().insert(AUTHORIZATION, header);
        }
        // An open connection would go on showing a certificate that has expired.
        let current = credentials.certificate.current().map(|key| key.cert.clone());
        if self.pool.borrow().0 != current {
            self.pool.replace((current, self.transport.pool()?));
        }
        Ok(self.pool.borrow().1.clone())
    }
}

fn impersonation(user: &User) -> Option<HeaderMap> {
    /// The API server decodes the key of an extra field, which may hold what no header's name can.
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, values: &[String]| {
        let name = HeaderName::try_from(format!("impersonate-{name}")).ok()?;
        values.iter().try_for_each(|value| {
            headers
                .try_append(&name, HeaderValue::from_bytes(value.as_bytes()).ok()?)
                .ok()
                .map(drop)
        })
    };
    add("user", user.as_user.as_slice())?;
    add("uid", user.as_uid.as_slice())?;
    add("group", &user.as_groups)?;
    for (key, values) in &user.as_user_extra {
        add(&format!("extra-{}", utf8_percent_encode(key, ESCAPED)), values)?;
    }
    Some(headers)
}
