//! The `Authorization` header for a credential, which is withheld from then on.

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;

use crate::secrets;

pub fn basic(name: &str, password: &str) -> anyhow::Result<HeaderValue> {
    header("Basic", &BASE64_STANDARD.encode(format!("{name}:{password}")))
}

pub fn bearer(token: &str) -> anyhow::Result<HeaderValue> {
    header("Bearer", token.trim())
}

fn header(scheme: &str, credential: &str) -> anyhow::Result<HeaderValue> {
    let text = format!("{scheme} {credential}");
    [credential, &text].into_iter().for_each(secrets::learn_credential);
    let header = HeaderValue::try_from(text);
    let mut header = header.ok().context("the token holds a line break or a control character")?;
    header.set_sensitive(true);
    Ok(header)
}
