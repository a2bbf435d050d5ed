//! MCP Apps: an app's page inside the client, on the same instance as in the launcher.
//!
//! The page's calls come back through one tool. Clients that know no views show that tool to the
//! model too, so a call needs two seals that a model is not given: one from the page's HTML, and
//! one from the `_meta` of the result that opened it.

mod bridge;
mod feed;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

pub use feed::Feeds;
use opkit_host::api::Application;
use opkit_host::shell::with_transport;
use opkit_sdk_schema::{Candidate, Diagnostic};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::server::Server;
use super::tool::{Call, Effect, Reply, Tool};
use super::using::{link_to, open_instance};
use crate::tasks::blocking;

pub const MIME_TYPE: &str = "text/html;profile=mcp-app";
const TRANSPORT: &str = include_str!("../../../web/mcp-apps.js");
const KEPT_PAGES: usize = 4;

/// The pages that were read last, by URI, since a client reads one again for each view.
#[derive(Default)]
pub struct Pages(Mutex<VecDeque<(String, String)>>);

pub fn bridge_tool() -> Tool {
    let mut tool = Tool::new("view_call", Effect::Changes, bridge::call);
    tool.definition["_meta"] = json!({ "ui": { "visibility": ["app"] } });
    tool
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Open {
    /// The absolute path of the project's folder.
    project: Option<PathBuf>,
}

pub fn open_tool(name: &str, application: &Application) -> Tool {
    let id = application.id.clone();
    let mut tool = Tool::new(name, Effect::Reads, move |call, arguments| open(call, id.clone(), arguments));
    let about = application.description.as_deref().unwrap_or_default();
    tool.definition["description"] =
        format!("Shows {} to the user. {about}", application.title).trim_end().into();
    let uri = uri_of(application);
    tool.definition["_meta"]["ui"]["resourceUri"] = uri.as_str().into();
    // Older clients read only this spelling.
    tool.definition["_meta"]["ui/resourceUri"] = uri.into();
    tool
}

async fn open(Call { server, .. }: Call, id: String, Open { project }: Open) -> Result<Reply, Diagnostic> {
    let opened = open_instance(&server, &id, project).await?;
    let seal = server.person().await?.seal(&["instance", &id, &opened.instance_id]);
    let meta = json!({ "opkit/view": { "instance": opened.instance_id, "instance_seal": seal } });
    Ok(Reply { meta: Some(meta), ..link_to(&server, &opened).await? })
}

fn uri_of(application: &Application) -> String {
    format!("ui://opkit/{}/{}.html", application.id, application.digest)
}

/// No `csp`, so the client's strictest policy applies.
fn resource_meta() -> Value {
    json!({ "ui": { "prefersBorder": true, "availableDisplayModes": ["inline", "fullscreen"] } })
}

pub async fn resources(server: &Server) -> Result<Value, Diagnostic> {
    let applications = server.agent().await?.applications(false).await?;
    let entries = applications.iter().map(|application| {
        json!({
            "uri": uri_of(application), "name": application.id, "title": application.title,
            "mimeType": MIME_TYPE, "_meta": resource_meta(),
        })
    });
    Ok(entries.collect())
}

/// Every version that is kept stays readable, since a conversation keeps its old views.
pub async fn read(server: &Server, uri: &str) -> Result<Value, Diagnostic> {
    let named = uri.strip_prefix("ui://opkit/").and_then(|rest| rest.strip_suffix(".html")?.split_once('/'));
    let (id, digest) = named.ok_or_else(|| Diagnostic::error("not-found", "there is no such resource"))?;
    let client = server.person().await?;
    let folder = client.version_folder(id, digest).await?;
    let mut pages = server.pages.0.lock().await;
    let html = match pages.iter().position(|(known, _)| known == uri).and_then(|index| pages.remove(index)) {
        Some((_, html)) => html,
        None => {
            let page = json!({ "id": id, "digest": digest, "page_seal": client.seal(&["page", id, digest]) });
            blocking(move || single_page(&folder, &page)).await?
        }
    };
    let content = json!({ "uri": uri, "mimeType": MIME_TYPE, "text": html, "_meta": resource_meta() });
    pages.push_front((uri.into(), html));
    pages.truncate(KEPT_PAGES);
    Ok(content)
}

/// `page` is what the transport must know of it.
fn single_page(folder: &Path, page: &Value) -> Result<String, Diagnostic> {
    let (candidate, _) = Candidate::read(folder).into_result().map_err(opkit_host::Error::first_of)?;
    let alias =
        if candidate.manifest().permissions.is_empty() { "" } else { "window.app = openprogramApp.app;" };
    let html = opkit_builder::single_file(&candidate)?;
    let html = with_transport(html.as_bytes(), &format!("{TRANSPORT}\nconnectToMcpHost({page}); {alias}"));
    Ok(String::from_utf8_lossy(&html).into_owned())
}
