//! Takes a `ca_file`, and gives the TLS settings that trust its certificates beside the system's.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub fn config(ca_file: Option<&Path>) -> Result<ClientConfig> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but its successor needs a long C build")]
    let provider = Arc::new(crypto::ring::default_provider());
    let own = ca_file.map(certificates).transpose()?.unwrap_or_default();
    let roots = Verifier::new_with_extra_roots(own.clone(), Arc::clone(&provider));
    let trust = Trust { roots, own, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(trust)).with_no_client_auth())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(path).with_context(|| format!("cannot read the CA file {}", path.display()))?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!certificates.is_empty(), "{} holds no PEM certificate (-----BEGIN CERTIFICATE-----)", path.display());
    Ok(certificates)
}

#[derive(Debug)]
struct Trust {
    /// A machine with no roots at all can still speak plain HTTP, so this fails only at a handshake.
    roots: Result<Verifier, Error>,
    own: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    /// `openssl req -x509` marks its certificate as a CA, and rustls lets no CA be a server. Such a certificate
    /// passes if `ca_file` holds that very one and it names the host. Its dates are checked before its mark is.
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.roots.as_ref().map_err(Error::clone)?.verify_server_cert(leaf, chain, host, ocsp, now) {
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) && self.own.contains(leaf) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, host)?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
