//! The routes of task surfaces: sessions, tools, HTTPS and grants.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::extract::{Authority, Body, Path, Query};
use super::guard::ByLink;
use crate::conversation::{SessionRequest, TurnRequest};
use crate::grants::Granted;
use crate::https::FetchRequest;
use crate::mcp::ToolRequest;
use crate::{Error, Host, Result};

/// For a person's views.
pub fn routes() -> Router<Host> {
    let instance = Router::new()
        .route("/sessions", get(sessions).post(ensure_session))
        .route("/turns", post(submit_turn))
        .route("/sessions/{session}/turns", get(turns))
        .route("/sessions/{session}/turns/{turn}", get(turn))
        .route("/sessions/{session}/turns/{turn}/cancel", post(cancel_turn))
        .route("/tools/{name}", post(call_tool))
        .route("/fetch", post(fetch))
        .route("/grants", get(grants))
        .route("/grants/{grant}", put(decide));
    Router::new().nest("/api/application-instances/{instance}", instance)
}

/// For agents too.
pub fn link_routes() -> Router<Host> {
    Router::new().route("/api/application-instances/{instance}/link", post(link))
}

fn reply(body: impl Serialize) -> Response {
    Json(body).into_response()
}

fn reply_if_granted<T>(outcome: Granted<T>, reply: impl FnOnce(T) -> Response) -> Response {
    match outcome {
        Granted::Yes(done) => reply(done),
        Granted::Ask(grant) => {
            let mut refusal = json!(grant.declaration.refusal());
            refusal["grant"] = json!(grant);
            (StatusCode::FORBIDDEN, Json(refusal)).into_response()
        }
    }
}

async fn sessions(State(host): State<Host>, Path(instance): Path<String>) -> Result<Response> {
    Ok(reply(json!({"sessions": host.sessions(&instance).await?})))
}

async fn ensure_session(
    State(host): State<Host>,
    Path(instance): Path<String>,
    Body(request): Body<SessionRequest>,
) -> Result<Response> {
    host.ensure_session(&instance, request).await.map(reply)
}

async fn submit_turn(
    State(host): State<Host>,
    Path(instance): Path<String>,
    Body(request): Body<TurnRequest>,
) -> Result<Response> {
    host.submit_turn(&instance, request).await.map(reply)
}

#[derive(Deserialize)]
struct Page {
    before: Option<String>,
}

async fn turns(
    State(host): State<Host>,
    Path((instance, session)): Path<(String, String)>,
    Query(page): Query<Page>,
) -> Result<Response> {
    Ok(reply(json!({"turns": host.turns(&instance, session, page.before).await?})))
}

type TurnPath = Path<(String, String, String)>;

async fn turn(State(host): State<Host>, Path((instance, session, turn)): TurnPath) -> Result<Response> {
    host.turn(&instance, session, turn).await.map(reply)
}

async fn cancel_turn(
    State(host): State<Host>,
    Path((instance, session, turn)): TurnPath,
) -> Result<Response> {
    host.cancel_turn(&instance, session, turn).await.map(reply)
}

async fn call_tool(
    State(host): State<Host>,
    Path((instance, name)): Path<(String, String)>,
    Body(request): Body<ToolRequest>,
) -> Result<Response> {
    let called = host.call_tool(&instance, &name, request).await?;
    Ok(reply_if_granted(called, |result| reply(json!({"result": result}))))
}

async fn fetch(
    State(host): State<Host>,
    Path(instance): Path<String>,
    Body(request): Body<FetchRequest>,
) -> Result<Response> {
    Ok(reply_if_granted(host.fetch(&instance, request).await?, reply))
}

async fn grants(State(host): State<Host>, Path(instance): Path<String>) -> Result<Response> {
    Ok(reply(json!({"grants": host.grants(&instance).await?})))
}

#[derive(Deserialize)]
struct Decision {
    granted: bool,
}

async fn decide(
    State(host): State<Host>,
    by_link: Option<Extension<ByLink>>,
    Path((instance, grant)): Path<(String, String)>,
    Body(Decision { granted }): Body<Decision>,
) -> Result<Response> {
    if granted && by_link.is_some() {
        return Err(Error::new("forbidden", "only a browser that is signed in can grant this")
            .hint("Open the link that `opkit serve` prints, then come back here."));
    }
    host.decide(&instance, &grant, granted).await.map(reply)
}

async fn link(
    State(host): State<Host>,
    by_link: Option<Extension<ByLink>>,
    Authority(authority): Authority,
    Path(instance): Path<String>,
) -> Result<Response> {
    if by_link.is_some() {
        return Err(Error::new("forbidden", "a link cannot make another"));
    }

    host.link(&instance, &format!("http://{authority}")).await.map(reply)
}
