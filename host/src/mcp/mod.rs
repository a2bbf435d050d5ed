//! Tools of the MCP servers in `config.toml`. Their credentials never leave the host.

mod connect;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use opkit_sdk_schema::{limits, words};
use parking_lot::Mutex;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::connect::Connection;
pub use self::connect::McpServer;
use crate::grants::{Declaration, Granted};
use crate::model::Tool;
use crate::{Error, Host, Result, json};

const CONNECT_WITHIN: Duration = Duration::from_secs(60);
const ANSWER_WITHIN: Duration = Duration::from_secs(300);

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;

/// Connects to a server when one of its tools is first needed, and again after it has gone.
pub(crate) struct McpClients {
    servers: BTreeMap<String, McpServer>,
    /// `OPKIT_MCP_URL`: every server is at this address followed by its name.
    stand_in: Option<String>,
    connections: Mutex<HashMap<String, Slot>>,
}

impl McpClients {
    pub fn new(servers: BTreeMap<String, McpServer>) -> Self {
        let stand_in = std::env::var("OPKIT_MCP_URL").ok().filter(|url| !url.is_empty());
        Self { servers, stand_in, connections: Mutex::default() }
    }

    /// `name` is `SERVER.TOOL`.
    pub async fn describe(&self, name: &str) -> Result<Tool> {
        let (server, tool) = split(name);
        let connection = self.connection(server).await?;
        let tools = self.answer(server, CONNECT_WITHIN, connection.list_all_tools()).await?;
        let found = tools.into_iter().find(|offered| offered.name == tool);
        let found = found.ok_or_else(|| unavailable(server, &format!("has no tool `{tool}`")))?;
        let description = found.description.unwrap_or_default().into_owned();
        Ok(Tool { name: name.into(), description, input: Value::Object((*found.input_schema).clone()) })
    }

    /// Calls it once: a tool may have effects, so nothing is sent again. The caller checks for consent.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<Value> {
        json::admit_value(&arguments, "the tool's input", limits::MESSAGE_BYTES)?;
        let arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Default::default(),
            _ => return Err(Error::new("invalid-input", "a tool's arguments must be an object")),
        };
        let (server, tool) = split(name);
        let connection = self.connection(server).await?;
        let call =
            connection.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let result = result_of(name, self.answer(server, ANSWER_WITHIN, call).await?)?;
        json::admit_value(&result, "the tool's result", limits::MESSAGE_BYTES)?;
        Ok(result)
    }

    pub async fn close(&self) {
        let slots = std::mem::take(&mut *self.connections.lock());
        let open = slots.into_values().filter_map(|slot| Arc::into_inner(slot.try_lock().ok()?.take()?));
        futures::future::join_all(open.map(Connection::cancel)).await;
    }

    async fn connection(&self, name: &str) -> Result<Arc<Connection>> {
        let stand_in = self.stand_in.as_ref().map(|base| McpServer::at(format!("{base}/{name}")));
        let server = stand_in.as_ref().or(self.servers.get(name)).ok_or_else(|| {
            unavailable(name, "is not configured")
                .hint(format!("Add `[mcp.{name}]` with a `command` or `url` to config.toml."))
        })?;
        let slot = self.connections.lock().entry(name.into()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| !connection.is_transport_closed()) {
            return Ok(connection.clone());
        }
        let connected = tokio::time::timeout(CONNECT_WITHIN, server.connect()).await;
        let connection =
            connected.unwrap_or_else(|_| Err("did not start in time".into())).map_err(|problem| {
                unavailable(name, &problem).hint(format!("Check `[mcp.{name}]` in config.toml."))
            })?;
        Ok(slot.insert(Arc::new(connection)).clone())
    }

    async fn answer<T>(
        &self,
        server: &str,
        within: Duration,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T> {
        let problem = match tokio::time::timeout(within, request).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(ServiceError::McpError(error))) => {
                let message =
                    format!("the MCP server `{server}` refused: {}", words::shorten(&error.message, 1000));
                return Err(Error::new("tool-failed", message));
            }
            // Its words may hold the server's URL, and so a credential.
            Ok(Err(_)) => "broke off or gave an answer that cannot be used".into(),
            Err(_) => format!("did not answer within {} s", within.as_secs()),
        };
        self.connections.lock().remove(server);
        Err(unavailable(server, &problem))
    }
}

fn split(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, ""))
}

fn unavailable(server: &str, problem: &str) -> Error {
    Error::new("tool-unavailable", format!("the MCP server `{server}` {problem}"))
}

/// Structured content if there is any; else the text, as JSON if it is that; else the blocks.
fn result_of(name: &str, result: CallToolResult) -> Result<Value> {
    let texts: Vec<&str> =
        result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    let text = texts.join("\n");
    if result.is_error == Some(true) {
        return Err(Error::new("tool-failed", format!("`{name}` failed: {}", words::shorten(&text, 1000))));
    }
    Ok(match result.structured_content {
        Some(structured) => structured,
        None if texts.len() == result.content.len() => serde_json::from_str(&text).unwrap_or(text.into()),
        None => json!({"content": result.content}),
    })
}

#[derive(Deserialize)]
pub(crate) struct ToolRequest {
    #[serde(default = "json::empty_object")]
    arguments: Box<RawValue>,
    digest: Option<String>,
}

impl Host {
    /// A page's own call of a tool.
    pub(crate) async fn call_tool(
        &self,
        instance_id: &str,
        name: &str,
        request: ToolRequest,
    ) -> Result<Granted<Value>> {
        let binding = self.bind(instance_id).await?;
        binding.check_digest(request.digest.as_deref())?;
        let declared = binding.version.manifest().permissions.tools.iter().find(|tool| tool.name == name);
        let declared = declared.ok_or_else(|| {
            Error::new(
                "not-declared",
                format!("the application does not declare the tool `{}`", words::shorten(name, 100)),
            )
            .hint("Add it to `permissions.tools` in application.json.")
        })?;
        let grant = self.grant(&binding.instance, Declaration::of_tool(declared)).await?;
        if !grant.granted {
            return Ok(Granted::Ask(grant.into()));
        }
        let arguments = json::parse_message(request.arguments.get(), "the tool's input")?;
        let called = self.stopping.run_until_cancelled(self.mcp.call(name, arguments)).await;
        called.ok_or_else(Error::stopping)?.map(Granted::Yes)
    }
}
