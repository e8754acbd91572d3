//! The TLS settings of a connection, and the client's certificate.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::{Context, bail};
use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{ResolvesClientCert, Resumption};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys, SignatureScheme};

use super::p521;
use crate::secrets;

#[expect(deprecated, reason = "`ring` builds in a small part of the time that `aws-lc` takes")]
pub static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| p521::added_to(ring::default_provider()).into());

/// The client certificate for the next connection.
#[derive(Debug, Default)]
pub struct Certificate(Mutex<Option<Arc<CertifiedKey>>>);

impl Certificate {
    pub fn current(&self) -> Option<Arc<CertifiedKey>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, key: Option<Arc<CertifiedKey>>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = key;
    }
}

impl ResolvesClientCert for Certificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.current()
    }

    fn has_certs(&self) -> bool {
        self.current().is_some()
    }
}

pub fn config(
    verifier: Arc<dyn ServerCertVerifier>,
    certificate: Arc<dyn ResolvesClientCert>,
) -> anyhow::Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let mut config = builder.with_client_cert_resolver(certificate);
    // A resumed session would keep a certificate that a plugin has since replaced.
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// Those that can be read.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

pub fn certified_key(chain: &[u8], key: &[u8]) -> anyhow::Result<Arc<CertifiedKey>> {
    secrets::learn_credential(&String::from_utf8_lossy(key));
    let chain = certificates(chain);
    if chain.is_empty() {
        bail!("the client certificate is not in PEM; convert it with `openssl x509`");
    }
    let key = PrivateKeyDer::from_pem_slice(key).ok().context(
        "the client key is not in PEM, or has a passphrase; convert it with `openssl pkey`",
    )?;
    let key = p521::signing_key(&key).or_else(|| PROVIDER.key_provider.load_private_key(key).ok());
    let key = key.context(
        "the client key must be RSA of 2048 to 4096 bits, ECDSA on P-256, P-384 or P-521, or Ed25519; have a certificate issued for such a key",
    )?;
    let certified = CertifiedKey::new(chain, key);
    // It is the server that judges the certificate. rustls cannot read one of X.509 version 1.
    if certified.keys_match() == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) {
        bail!("the client key does not belong to the client certificate");
    }
    Ok(certified.into())
}
