//! Who may reach what. Every request passes through here.

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::extract::Authority;
use super::socket;
use crate::api::Caller;
use crate::{Error, Host, Result};

/// Marks a request from a view that a link opened. It may do what a view does, but not grant.
#[derive(Clone, Copy)]
pub struct ByLink;

pub async fn admit(
    State((host, port)): State<(Host, u16)>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let path = request.uri().path();
    check_origin(request.headers(), port, path.starts_with("/apps/"))?;
    // A browser cannot put a header on a socket, so its first message holds the token.
    let is_api = path.starts_with("/api/") && path != socket::PATH;
    if is_api {
        let token = bearer(request.headers()).unwrap_or_default();
        let caller = match host.linked_instance(token) {
            Some(instance) => {
                check_within(request.uri(), instance)?;
                request.extensions_mut().insert(ByLink);
                Caller::Person
            }
            None => host.tokens.caller(token).ok_or_else(|| {
                Error::new("unauthorized", "the request has no valid token")
                    .hint("Open the link that `opkit serve` prints.")
            })?,
        };
        request.extensions_mut().insert(caller);
    }
    let busy = host.activity.enter().ok_or_else(Error::stopping)?;
    let is_reading = request.method().is_safe();
    let answer = async move {
        let response = next.run(request).await;
        drop(busy);
        response
    };
    let mut response = match is_reading {
        true => answer.await,
        // On a task of its own, a change is not dropped halfway when its client hangs up.
        false => tokio::spawn(answer).await.unwrap_or_else(|error| {
            Error::new("machine/internal", format!("the host failed on this request: {error}"))
                .into_response()
        }),
    };
    if is_api {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    Ok(response)
}

pub async fn refuse_agents(request: Request, next: Next) -> Result<Response> {
    if let Some(caller) = request.extensions().get::<Caller>() {
        caller.require_person()?;
    }
    Ok(next.run(request).await)
}

impl Caller {
    pub(super) fn require_person(self) -> Result<()> {
        match self {
            Self::Person => Ok(()),
            Self::Agent => Err(Error::new("forbidden", "an agent's token may not do this")),
        }
    }
}

/// A link reaches its instance's routes, and runs that are looked for in that instance alone.
fn check_within(uri: &Uri, instance: &str) -> Result<()> {
    let query = || url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let is_within = match uri.path().split('/').collect::<Vec<_>>()[..] {
        ["", "api", "application-instances", named, ..] => named == instance,
        ["", "api", "application-runs", ..] => {
            query().filter(|(name, _)| name == "instance").map(|(_, value)| value).eq([instance])
        }
        _ => false,
    };
    if is_within { Ok(()) } else { Err(Error::new("forbidden", "this link opens one instance only")) }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Keeps out other sites, and names that were pointed at this machine. An app's frame has the origin
/// `null`, and may use it for its own files only.
fn check_origin(headers: &HeaderMap, port: u16, is_app_file: bool) -> Result<()> {
    let Authority(authority) = Authority::of(headers);
    let is_ours = |authority: &str| {
        let (name, given_port) = authority.split_once(':').unwrap_or((authority, "80"));
        (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && given_port == port.to_string()
    };
    if !is_ours(&authority) {
        return Err(Error::new(
            "forbidden",
            format!("this host answers only as 127.0.0.1:{port} or localhost:{port}"),
        ));
    }
    let is_allowed =
        |origin: &HeaderValue| *origin == format!("http://{authority}") || (is_app_file && origin == "null");
    if !headers.get_all(ORIGIN).iter().all(is_allowed) {
        return Err(Error::new("forbidden", "requests from other origins are refused"));
    }
    Ok(())
}
