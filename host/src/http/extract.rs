//! Parts of requests, with mistakes reported in the host's own error shape.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::request::Parts;
use futures::StreamExt;
use opkit_sdk_schema::limits;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Room for the largest state, however it is indented or escaped. The exact limits are checked later.
const BODY_BYTES: usize = 4 * limits::STATE_BYTES;
/// A client that is still sending would get a broken connection instead of the refusal.
const DISCARDED_BYTES: usize = 256 << 20;

pub fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::new("invalid-request", format!("cannot read the request: {problem}"))
}

/// A JSON body, whatever its content type. An empty one reads as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (mut chunks, mut bytes, mut length) = (request.into_body().into_data_stream(), Vec::new(), 0);
        while let Some(chunk) = chunks.next().await.filter(|_| length < DISCARDED_BYTES) {
            let chunk = chunk.map_err(invalid)?;
            length += chunk.len();
            if length <= BODY_BYTES {
                bytes.extend_from_slice(&chunk);
            }
        }
        if length > BODY_BYTES {
            let (state, message) = (limits::size(limits::STATE_BYTES), limits::size(limits::MESSAGE_BYTES));
            let message = format!(
                "the request is larger than the limit: {state} for the state, {message} for an input"
            );
            return Err(Error::new("too-large", message));
        }
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes }).map(Self).map_err(invalid)
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(invalid)
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|_| Error::new("not-found", "nothing has that name"))
    }
}

/// The host's name and port as the caller knows them. The guard has checked them before any route runs.
pub struct Authority(pub String);

impl Authority {
    pub fn of(headers: &HeaderMap) -> Self {
        Self(headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default().into())
    }
}

impl<S: Sync> FromRequestParts<S> for Authority {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self::of(&parts.headers))
    }
}
