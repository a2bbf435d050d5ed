//! The headers that confine an app's files and protect the shell's pages.
//!
//! `authority` is a request's `Host` header, which the HTTP layer has already checked.

use axum::body::Body;
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS, X_DNS_PREFETCH_CONTROL,
};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use mime_guess::mime;

use super::bridge::with_bridge;

pub(super) const FOREVER: &str = "max-age=31536000, immutable";

/// A page of the shell. It may run no inline code, and a view narrows its `frame-src` to one app.
pub fn page(authority: &str, html: impl Into<Body>) -> Response {
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self' ws://{authority}; frame-src 'self'; frame-ancestors 'self'; \
         base-uri 'none'; form-action 'none'"
    );
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, &policy),
        (CACHE_CONTROL, "no-cache"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, html.into()).into_response()
}

pub struct AppFile {
    pub content: Bytes,
    /// Whether its app declares `permissions`.
    pub of_surface: bool,
}

/// One of an app's files, as served under `/apps/{read_token}/{digest}/`. HTML gets the bridge.
///
/// Every file carries the policy, so that it is as confined in a tab of its own as in its frame.
pub fn app_file(authority: &str, read_token: &str, path: &str, file: AppFile) -> Response {
    // The digest is left out: a hot update brings in files of a newer version.
    let own = format!("http://{authority}/apps/{read_token}/");
    let policy = format!(
        "sandbox allow-scripts; default-src 'none'; \
         script-src {own} 'unsafe-inline' 'wasm-unsafe-eval'; style-src {own} 'unsafe-inline'; \
         img-src {own} data:; font-src {own}; media-src {own}; connect-src {own}; \
         worker-src 'none'; base-uri {own}; form-action 'none'; frame-ancestors http://{authority}"
    );
    let content_type = content_type(path);
    let is_html = content_type.starts_with("text/html");
    let content = if is_html { with_bridge(&file.content, file.of_surface).into() } else { file.content };
    let headers = [
        (CONTENT_TYPE, content_type.as_str()),
        (CONTENT_SECURITY_POLICY, &policy),
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        // A kept copy would outlive the revocation of its URL.
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_DNS_PREFETCH_CONTROL, "off"),
    ];
    (headers, content).into_response()
}

pub(super) fn content_type(path: &str) -> String {
    let guess = mime_guess::from_path(path).first_or_octet_stream();
    if guess.type_() == mime::TEXT { format!("{guess}; charset=utf-8") } else { guess.to_string() }
}
