//! An external data provider must be reached over HTTPS, with the certificate of its authority.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::finding::Findings;
use crate::gatekeeper::{self, Class};
use crate::rules::Context;
use crate::schema::placeholder::fill;
use crate::yaml::{Path, Scalar};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, provider) in cx
        .graph
        .of_class(Class::Setting)
        .filter(|(_, object)| object.group_kind == gatekeeper::PROVIDER)
    {
        let mut refuse = |key, problem: &str, help| {
            out.error(
                (ix, Path::of(&["spec", key])),
                format!("Gatekeeper will refuse this provider: {problem}"),
                help,
            );
        };
        let text = |key| fill(provider.node.text_at(&["spec", key]).unwrap_or_default());
        // Only an old Gatekeeper has this field, and with it takes any URL.
        let needs_tls = provider.node.dig(&["spec", "insecureTLSSkipVerify"]).is_none();
        if needs_tls && text("url").is_some_and(|url| !url.to_lowercase().starts_with("https:")) {
            refuse(
                "url",
                "it has no HTTPS URL",
                "serve it over TLS, and start the URL with https://",
            );
        } else if needs_tls && text("caBundle").is_some_and(|bundle| !is_certificate(&bundle)) {
            refuse(
                "caBundle",
                "its caBundle holds no certificate",
                "give the PEM of the provider's authority, in base64",
            );
        }
        if let Some(Scalar::Int(..0)) =
            provider.node.dig(&["spec", "timeout"]).and_then(|timeout| timeout.scalar())
        {
            refuse("timeout", "its timeout is negative", "give a number of seconds");
        }
    }
}

fn is_certificate(bundle: &str) -> bool {
    let pem = BASE64_STANDARD.decode(bundle.replace(['\r', '\n'], "")).unwrap_or_default();
    String::from_utf8_lossy(&pem).contains("-----BEGIN ")
}
