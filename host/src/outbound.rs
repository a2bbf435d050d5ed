//! What the host's own HTTP clients have in common.

use url::{Host, Url};

/// A client for servers like `url`, which follows no redirect: one would take a key along, or lead
/// past a check. Building it for HTTPS blocks while the system's certificates are read.
pub(crate) fn client_for(url: &Url) -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but builds far faster than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("opkit/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() != "https" {
        builder = builder.tls_certs_only([]);
    }
    builder
}

pub(crate) async fn build(builder: reqwest::ClientBuilder) -> Result<reqwest::Client, String> {
    let built = tokio::task::spawn_blocking(|| builder.build()).await;
    built.map_err(|error| error.to_string())?.map_err(|error| root_cause(&error))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(domain)) => domain == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The innermost error says what happened, and unlike the outer ones holds no URL.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    let cause = std::iter::successors(error.source(), |&error| error.source()).last();
    cause.map_or_else(|| "the connection failed".into(), ToString::to_string)
}
