//! Reads a failed request: what went wrong, and whether and when to try again.

use std::time::{Duration, SystemTime};

use genai::webc;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::route::Route;
use super::{ModelError, Reason};
use crate::outbound;

const QUOTED_CHARS: usize = 400;

pub(super) struct Failure {
    pub error: ModelError,
    /// Whether to send the request again. An empty reply, say, is `retryable` but not retried.
    pub retry: bool,
    /// The wait that the server asked for.
    pub wait: Option<Duration>,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self { error, retry: false, wait: None }
    }
}

impl Failure {
    fn passing(reason: Reason, message: String) -> Self {
        Self {
            error: ModelError { retryable: true, ..ModelError::new(reason, message) },
            retry: true,
            wait: None,
        }
    }

    pub fn cut(route: &Route) -> Self {
        Self::passing(Reason::CutOff, format!("the reply of {} broke off before its end", route.label))
    }

    pub fn from_genai(route: &Route, error: &genai::Error) -> Self {
        let malformed =
            |what: &str| ModelError::new(Reason::Malformed, format!("{} sent {what}", route.label)).into();
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                Self::http(route, status.as_u16(), body, headers)
            }
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    Self::http(route, status.as_u16(), body, headers)
                }
                webc::Error::Reqwest(error) => Self::transport(route, error),
                webc::Error::ResponseFailedInvalidJson { .. } => Self::cut(route),
                webc::Error::ResponseFailedNotJson { body, .. } => {
                    malformed(&format!("something else than JSON; check its URL: {}", quote(body)))
                }
                webc::Error::JsonValueExt(_) => malformed("a reply of an unknown shape"),
            },
            genai::Error::WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref()) {
                (Some(error), _) => Self::from_genai(route, error),
                (_, Some(error)) => Self::transport(route, error),
                _ if error.is::<webc::StreamTimeout>() => {
                    Self::passing(Reason::Timeout, format!("{} went silent", route.label))
                }
                _ => Self::cut(route),
            },
            genai::Error::StreamParse { .. } => Self::cut(route),
            genai::Error::ChatResponse { body, .. } => Self::reported(route, None, body),
            genai::Error::ChatResponseGeneration { response_body, .. } => {
                Self::within_success(route, response_body).unwrap_or_else(|| {
                    match &response_body["choices"][0] {
                        choice if choice["finish_reason"] == "length" => ModelError::new(
                            Reason::CutOff,
                            format!("{} reached its length limit", route.label),
                        )
                        .into(),
                        _ => malformed("a reply of an unknown shape"),
                    }
                })
            }
            genai::Error::JsonValueExt(_) | genai::Error::SerdeJson(_) => {
                malformed("a reply of an unknown shape")
            }
            other => {
                ModelError::new(Reason::InvalidRequest, format!("cannot ask {}: {other}", route.label)).into()
            }
        }
    }

    /// The error in a body that came with status 200, if it has one.
    pub fn within_success(route: &Route, body: &Value) -> Option<Self> {
        let holder =
            [body, &body[0], &body["choices"][0]].into_iter().find(|holder| !holder["error"].is_null())?;
        Some(Self::reported(route, None, holder))
    }

    fn transport(route: &Route, error: &reqwest::Error) -> Self {
        if error.is_builder() {
            let message = format!("cannot ask {}: check {} and the URL", route.label, route.key_variable);
            return ModelError::new(Reason::NotConfigured, message).into();
        }
        if error.is_body() || error.is_decode() {
            return Self::cut(route);
        }
        let cause = outbound::root_cause(error);
        let reason = if error.is_timeout() { Reason::Timeout } else { Reason::Connection };
        let server = route.base.origin().ascii_serialization();
        Self::passing(reason, format!("cannot reach {} at {server}: {cause}", route.label))
    }

    fn http(route: &Route, status: u16, body: &str, headers: &HeaderMap) -> Self {
        let body = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let mut failure = Self::reported(route, Some(status), &body);
        failure.wait = asked_wait(headers);
        failure.retry = match header(headers, "x-should-retry") {
            Some("true") => true,
            Some("false") => false,
            // Credit that is only held up by other requests in flight.
            _ => failure.retry || (status == 402 && failure.wait.is_some()),
        };
        failure.error.retryable = failure.retry;
        failure
    }

    /// An error that the server put into words, in any of the shapes that servers use.
    fn reported(route: &Route, http_status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let names = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let named = |wanted: &[&str]| {
            names.iter().any(|name| name.as_str().is_some_and(|name| wanted.contains(&name)))
        };
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        let reason = match http_status.or(code) {
            _ if named(&[
                "insufficient_quota",
                "credit_balance_exhausted",
                "enforced_spend_limit_reached",
            ]) =>
            {
                Reason::Quota
            }
            _ if named(&["overloaded_error", "server_is_overloaded", "slow_down"]) => Reason::Overloaded,
            Some(401 | 403) => Reason::Authentication,
            Some(402) => Reason::Quota,
            Some(408) => Reason::Timeout,
            Some(429) => Reason::RateLimit,
            Some(503 | 529) => Reason::Overloaded,
            Some(409 | 500..) => Reason::Server,
            Some(_) => Reason::InvalidRequest,
            None if named(&["rate_limit_error", "rate_limit_exceeded"]) => Reason::RateLimit,
            None if named(&["authentication_error", "permission_error", "invalid_api_key"]) => {
                Reason::Authentication
            }
            None if named(&["invalid_request_error", "not_found_error"]) => Reason::InvalidRequest,
            None => Reason::Server,
        };
        let words = [&error["message"], error, &body["detail"]].into_iter().find_map(Value::as_str);
        let words = words.map_or_else(|| quote(&error.to_string()), quote);
        let status = http_status.map(|status| format!(" with HTTP {status}")).unwrap_or_default();
        let mut message = format!("{} failed{status}: {words}", route.label);
        if reason == Reason::Authentication {
            message += &format!(" (check {})", route.key_variable);
        }
        let error = ModelError { http_status, ..ModelError::new(reason, message) };
        Self { retry: error.retryable, error, wait: None }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let date = || {
        httpdate::parse_http_date(header(headers, "retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
}

/// A server's words on one short line. A proxy's HTML page is cut down to its title.
fn quote(text: &str) -> String {
    let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let words = title.map_or(text, |(title, _)| title).split_whitespace().take(QUOTED_CHARS);
    let line: String = words.collect::<Vec<_>>().join(" ").chars().take(QUOTED_CHARS).collect();
    if line.is_empty() { "no details".into() } else { line }
}
