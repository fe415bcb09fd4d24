//! The one HTTP client: the system's roots, a private CA, and the usual proxy variables.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Certificate;
use reqwest::blocking::Client;
use reqwest::redirect::Policy;

/// `timeout` is for each request. Redirects are left to the caller, so that credentials stay on one origin.
pub fn client(ca_file: Option<&Path>, timeout: Duration) -> Result<Client> {
    // This fails only when a provider is already installed.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but its successor needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let private_roots = ca_file.map(certificates).transpose()?.unwrap_or_default();
    Client::builder()
        .user_agent(concat!("triage/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(timeout)
        .tls_certs_merge(private_roots)
        .build()
        .context("cannot set up the HTTP client")
}

/// The root cause in a few words, without the URL, which may hold a secret.
pub fn cause(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".into();
    }
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    root.map_or_else(|| "the request failed".into(), ToString::to_string)
}

fn certificates(path: &Path) -> Result<Vec<Certificate>> {
    let pem = std::fs::read(path).with_context(|| format!("cannot read the CA file {}", path.display()))?;
    let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
    ensure!(!certificates.is_empty(), "{} holds no PEM certificate (-----BEGIN CERTIFICATE-----)", path.display());
    Ok(certificates)
}
