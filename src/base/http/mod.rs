//! The one HTTP client: the system's roots, a private CA, and the usual proxy variables.

mod trust;

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::ClientBuilder;
use reqwest::blocking::{self, Client};
use reqwest::redirect::Policy;

/// `timeout` is for each request.
pub fn client(ca_file: Option<&Path>, timeout: Duration) -> Result<Client> {
    blocking::ClientBuilder::from(builder(ca_file)?).timeout(timeout).build().context("cannot set up the HTTP client")
}

/// Redirects are left to the caller, so that credentials stay on one origin.
pub fn builder(ca_file: Option<&Path>) -> Result<ClientBuilder> {
    Ok(ClientBuilder::new()
        .user_agent(concat!("triage/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .tls_backend_preconfigured(trust::config(ca_file)?))
}

/// The root cause in a few words, without the URL, which may hold a secret.
pub fn cause(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".into();
    }
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    match root.map_or_else(|| "the request failed".into(), ToString::to_string) {
        cause if cause.contains("UnknownIssuer") || cause.contains("CaUsedAsEndEntity") => {
            "its certificate is not trusted; name it, or the CA that signed it, as ca_file".into()
        }
        cause => cause,
    }
}
