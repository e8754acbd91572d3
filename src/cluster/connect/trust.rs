//! Which server certificate is the right one.

use std::io;
use std::sync::Arc;

use anyhow::{Context, bail};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::ExtendedKeyUsage;

use super::kubeconfig::{Cluster, content};
use super::tls::{PROVIDER, certificates};

#[derive(Debug)]
pub enum Trust {
    /// The kubeconfig's certificates. Each vouches for those that it has signed, and for itself.
    Named(Vec<CertificateDer<'static>>, Arc<WebPkiServerVerifier>),
    System,
    /// `insecure-skip-tls-verify`.
    Anyone,
}

impl Trust {
    pub fn of(cluster: &Cluster) -> anyhow::Result<Self> {
        let (file, data) = (&cluster.certificate_authority, &cluster.certificate_authority_data);
        let pem = content("certificate-authority", file.as_ref(), data.as_ref())?;
        match (pem, cluster.insecure_skip_tls_verify) {
            (Some(_), true) => bail!(
                "the kubeconfig gives both a certificate-authority and insecure-skip-tls-verify; remove one"
            ),
            (None, true) => Ok(Self::Anyone),
            (None, false) => Ok(Self::System),
            (Some(pem), false) => {
                let (named, mut roots) = (certificates(&pem), RootCertStore::empty());
                roots.add_parsable_certificates(named.clone());
                let chains =
                    WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone());
                let chains = chains.build().ok();
                Ok(Self::Named(
                    named,
                    chains.context(
                        "the kubeconfig's certificate-authority holds no certificate in PEM",
                    )?,
                ))
            }
        }
    }
}

/// All that is asked of a certificate, but for a signer.
fn verify_alone(
    der: &CertificateDer<'_>,
    name: &ServerName<'_>,
    now: UnixTime,
) -> Result<(), Error> {
    let unreadable = |_| CertificateError::BadEncoding;
    let certificate = Certificate::from_der(der).map_err(unreadable)?;
    let validity = certificate.tbs_certificate().validity();
    let purposes = certificate.tbs_certificate().get_extension().map_err(unreadable)?;
    let is_for_servers = purposes.is_none_or(|(_, ExtendedKeyUsage(purposes))| {
        purposes.contains(&ID_KP_SERVER_AUTH) || purposes.contains(&ANY_EXTENDED_KEY_USAGE)
    });
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else if !is_for_servers {
        Err(CertificateError::InvalidPurpose.into())
    } else {
        verify_server_name(&ParsedCertificate::try_from(der)?, name)
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self {
            Self::Named(named, _) if named.iter().any(|own| own[..] == certificate[..]) => {
                verify_alone(certificate, name, now).map(|()| ServerCertVerified::assertion())
            }
            Self::Named(_, chains) => {
                chains.verify_server_cert(certificate, chain, name, ocsp, now)
            }
            // A system that has no roots trusts no one.
            Self::System => rustls_platform_verifier::Verifier::new(PROVIDER.clone())
                .map_err(|_| CertificateError::UnknownIssuer)?
                .verify_server_cert(certificate, chain, name, ocsp, now),
            Self::Anyone => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls12_signature(
                message,
                certificate,
                signed,
                &PROVIDER.signature_verification_algorithms,
            ),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls13_signature(
                message,
                certificate,
                signed,
                &PROVIDER.signature_verification_algorithms,
            ),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

/// What is wrong and what to do, if `error` comes of a handshake that failed.
pub fn explained(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    use CertificateError as Why;
    // The source of an `io::Error` skips the error that it wraps.
    let mut chain =
        std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
            None => error.source(),
        });
    let why = match chain.find_map(|error| error.downcast_ref::<Error>())? {
        Error::InvalidCertificate(why) => why,
        Error::InvalidMessage(_) => {
            return Some(
                "the server does not speak TLS; check its scheme and port in the kubeconfig".into(),
            );
        }
        other => return Some(format!("the TLS handshake failed: {other}")),
    };
    let words = match why {
        Why::Expired | Why::ExpiredContext { .. } => "has expired; renew it, or check this machine's clock".into(),
        Why::NotValidYet | Why::NotValidYetContext { .. } => "is not valid yet; check this machine's clock".into(),
        Why::NotValidForName | Why::NotValidForNameContext { .. } => {
            format!("is for another host ({why}); correct the kubeconfig's server, or set its tls-server-name")
        }
        Why::InvalidPurpose | Why::InvalidPurposeContext { .. } => {
            "is not meant for a server; have it issued with the purpose serverAuth".into()
        }
        Why::UnknownIssuer | Why::BadSignature => "is not signed by an authority that is trusted; name the right certificate-authority in the kubeconfig".into(),
        Why::Other(other) if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) => {
            "is that of an authority, and not the very one in the kubeconfig; if it is the right one, name it as the certificate-authority".into()
        }
        _ => format!("cannot be checked ({why}); have it issued as X.509 version 3, with SHA-256 or better, for an RSA key of 2048 bits or more or an ECDSA key"),
    };
    Some(format!("the server's certificate {words}"))
}
