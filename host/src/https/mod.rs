//! Requests that a page makes through the host, within its declared and granted scopes.

mod address;
pub mod scope;

use std::collections::BTreeMap;
use std::time::Duration;

use opkit_sdk_schema::{limits, words};
use reqwest::header::{HeaderMap, HeaderName, SET_COOKIE};
use reqwest::{Client, Method};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use url::{Position, Url};

use crate::grants::{Declaration, Granted};
use crate::{Error, Host, Result, outbound};

const DEADLINE: Duration = Duration::from_secs(30);

/// Credentials, and what would change where the request goes, its method or its framing.
const REFUSED_HEADERS: [&str; 16] = [
    "authorization",
    "proxy-authorization",
    "cookie",
    "host",
    "connection",
    "upgrade",
    "expect",
    "te",
    "accept-encoding",
    "content-length",
    "transfer-encoding",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

#[derive(Deserialize)]
pub(crate) struct FetchRequest {
    url: String,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    digest: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Fetched {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

pub(crate) struct Fetcher {
    /// `OPKIT_HTTPS_URL`: every request goes to this address, followed by the host and path.
    stand_in: Option<String>,
    client: OnceCell<Client>,
}

impl Fetcher {
    pub fn new() -> Self {
        Self {
            stand_in: std::env::var("OPKIT_HTTPS_URL").ok().filter(|url| !url.is_empty()),
            client: OnceCell::new(),
        }
    }

    async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Fetched> {
        let host = url.host_str().unwrap_or_default();
        let failed =
            |cause: String| Error::new("fetch-failed", format!("the request to {host} failed: {cause}"));
        let broke = |error: reqwest::Error| match error.is_timeout() {
            true => failed(format!("it took over {} s", DEADLINE.as_secs())),
            false => failed(outbound::root_cause(&error)),
        };
        address::check_literal(url).map_err(|refusal| failed(refusal.into()))?;
        let target = match &self.stand_in {
            Some(base) => Url::parse(&format!("{base}/{}", &url[Position::BeforeHost..])).map_err(invalid)?,
            None => url.clone(),
        };
        // Through a proxy, the connection would not go to the address that was checked.
        let builder =
            || outbound::client_for(&target).no_proxy().dns_resolver(address::PublicOnly).timeout(DEADLINE);
        let client = self.client.get_or_try_init(|| outbound::build(builder())).await.map_err(failed)?;
        let mut request = client.request(method, target).headers(headers);
        if let Some(body) = body {
            request = request.body(body);
        }
        let mut response = request.send().await.map_err(broke)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broke)? {
            if body.len() + chunk.len() > limits::MESSAGE_BYTES {
                return Err(Error::too_large("the response", limits::MESSAGE_BYTES));
            }
            body.extend_from_slice(&chunk);
        }
        let all = response.headers();
        let headers = all.keys().filter(|&name| name != SET_COOKIE).map(|name| {
            let values: Vec<_> =
                all.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
            (name.to_string(), values.join(", "))
        });
        let (status, headers) = (response.status().as_u16(), headers.collect());
        Ok(Fetched { status, headers, body: String::from_utf8_lossy(&body).into_owned() })
    }
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::new("invalid-request", format!("cannot make this request: {problem}"))
}

fn request_headers(given: BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let name: HeaderName = name.parse().map_err(invalid)?;
        if REFUSED_HEADERS.contains(&name.as_str()) {
            return Err(invalid(format_args!("a page may not set the header `{name}`")));
        }
        headers.try_append(name, value.parse().map_err(invalid)?).map_err(invalid)?;
    }
    Ok(headers)
}

impl Host {
    pub(crate) async fn fetch(&self, instance_id: &str, request: FetchRequest) -> Result<Granted<Fetched>> {
        let binding = self.bind(instance_id).await?;
        binding.check_digest(request.digest.as_deref())?;
        let mut url = Url::parse(&request.url).map_err(invalid)?;
        url.set_fragment(None);
        let method: Method =
            request.method.as_deref().unwrap_or("GET").to_uppercase().parse().map_err(invalid)?;
        let scopes = binding.version.manifest().permissions.https.iter();
        let scopes: Vec<_> = scopes.filter(|scope| scope::covers(scope, &method, &url)).collect();
        if scopes.is_empty() {
            let message =
                format!("the application does not declare {method} {}", words::shorten(url.as_str(), 200));
            return Err(Error::new("not-declared", message)
                .hint("Add it to `permissions.https` in application.json."));
        }
        let headers = request_headers(request.headers.unwrap_or_default())?;
        if request.body.as_ref().is_some_and(|body| body.len() > limits::MESSAGE_BYTES) {
            return Err(Error::too_large("the request's body", limits::MESSAGE_BYTES));
        }

        let mut grants = Vec::new();
        for scope in scopes {
            grants.push(self.grant(&binding.instance, Declaration::of_scope(scope)).await?);
        }
        if !grants.iter().any(|grant| grant.granted) {
            return Ok(Granted::Ask(grants.swap_remove(0).into()));
        }
        let sent =
            self.stopping.run_until_cancelled(self.fetcher.send(method, &url, headers, request.body)).await;
        sent.ok_or_else(Error::stopping)?.map(Granted::Yes)
    }
}
