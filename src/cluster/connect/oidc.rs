//! The `auth-provider` named `oidc`: an ID token, which its issuer renews when it has expired.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures::lock::Mutex;
use http::{HeaderValue, Request, header};
use http_body_util::BodyExt;
use serde_json::Value;

use super::authorization;
use super::kubeconfig::{AuthProvider, Cluster};
use super::route::Route;
use crate::secrets;

/// A token that is about to expire might do so on its way.
const MARGIN: Duration = Duration::from_secs(10);

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";

/// Calls that are under way together wait for one renewal: a refresh token may be good only once.
pub struct Oidc(Mutex<Settings>);

struct Settings(BTreeMap<String, String>);

impl Oidc {
    pub fn new(provider: &AuthProvider) -> anyhow::Result<Self> {
        ensure!(
            provider.name == "oidc",
            "kubectl no longer has the auth-provider {:?} either; use your vendor's exec plugin",
            provider.name
        );
        Ok(Self(Settings(provider.config.clone()).into()))
    }

    pub async fn token(&self) -> anyhow::Result<String> {
        let mut settings = self.0.lock().await;
        if !settings.0.get(ID_TOKEN).is_some_and(|token| lasts(token)) {
            let renewal = settings.renew().await;
            renewal.context("the kubeconfig's oidc id-token has expired, and was not renewed")?;
        }
        settings.get(ID_TOKEN).map(str::to_owned)
    }
}

impl Settings {
    fn get(&self, key: &str) -> anyhow::Result<&str> {
        self.0
            .get(key)
            .map(String::as_str)
            .with_context(|| format!("there is no {key}; log in again"))
    }

    async fn renew(&mut self) -> anyhow::Result<()> {
        let grant = [("grant_type", "refresh_token"), ("refresh_token", self.get(REFRESH_TOKEN)?)];
        let (id, secret) = (self.get("client-id")?, self.get("client-secret").ok());
        let issuer = self.get("idp-issuer-url")?.trim_end_matches('/');
        let discovery = format!("{issuer}/.well-known/openid-configuration");
        let discovery = self.ask(&discovery, Request::default()).await?;
        let endpoint = discovery["token_endpoint"].as_str();
        let endpoint = endpoint.context("the issuer names no token_endpoint")?;

        // An issuer takes the client's name in a header or in the form, and does not say which.
        let mut in_header = form(&grant)?;
        in_header
            .headers_mut()
            .insert(header::AUTHORIZATION, basic(id, secret.unwrap_or_default())?);
        let mut fields = [&grant[..], &[("client_id", id)]].concat();
        fields.extend(secret.map(|secret| ("client_secret", secret)));
        let answer = match self.ask(endpoint, in_header).await {
            Ok(answer) => answer,
            Err(_) => self.ask(endpoint, form(&fields)?).await?,
        };

        for (key, field) in [(REFRESH_TOKEN, "refresh_token"), (ID_TOKEN, "id_token")] {
            if let Some(token) = answer[field].as_str().filter(|token| !token.is_empty()) {
                secrets::learn_credential(token);
                self.0.insert(key.to_owned(), token.to_owned());
            } else if key == ID_TOKEN {
                bail!("the issuer gave no id_token; log in again with the scope `openid`");
            }
        }
        Ok(())
    }

    /// No word of the issuer is passed on, since it may repeat a token.
    async fn ask(&self, url: &str, mut request: Request<Vec<u8>>) -> anyhow::Result<Value> {
        let route = Route::to(&Cluster {
            server: url.to_owned(),
            certificate_authority: self.0.get("idp-certificate-authority").map(Into::into),
            certificate_authority_data: self.0.get("idp-certificate-authority-data").cloned(),
            ..Cluster::default()
        });
        let route = route.context("cannot connect to the issuer")?;
        ensure!(route.is_private, "the issuer's address does not start with https://");
        *request.uri_mut() = route.server.clone();
        let response = route.pool(Default::default())?.send(request).await;
        let response =
            response.map_err(anyhow::Error::from_boxed).context("cannot reach the issuer")?;
        let status = response.status();
        ensure!(status.is_success(), "the issuer answered {status}; log in again");
        let body = response.collect().await?.to_bytes();
        serde_json::from_slice(&body).context("the issuer's answer is no JSON")
    }
}

fn lasts(token: &str) -> bool {
    let expiry = || {
        let claims = token.split('.').nth(1)?.trim_end_matches('=');
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
        SystemTime::UNIX_EPOCH
            .checked_add(Duration::try_from_secs_f64(claims["exp"].as_f64()?).ok()?)
    };
    expiry().is_some_and(|expiry| expiry > SystemTime::now() + MARGIN)
}

fn form(fields: &[(&str, &str)]) -> http::Result<Request<Vec<u8>>> {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let request =
        Request::post("/").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    request.body(body.into())
}

/// OAuth has both parts encoded as in a form first.
fn basic(id: &str, secret: &str) -> anyhow::Result<HeaderValue> {
    let [id, secret] = [id, secret]
        .map(|part| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())));
    authorization::basic(&id, &secret)
}
