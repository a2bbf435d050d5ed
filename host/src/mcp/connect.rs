//! Starting or reaching one configured server.

use std::collections::BTreeMap;
use std::fmt;

use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use serde::Deserialize;

use crate::{OPKIT_VERSION, outbound};

pub(super) type Connection = RunningService<RoleClient, ClientConfig>;

/// An `[mcp.NAME]` table: a `command` with its `args` and `env`, or a `url` with its `headers`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

/// Any field may hold a credential.
impl fmt::Debug for McpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("McpServer").finish_non_exhaustive()
    }
}

impl McpServer {
    pub(super) fn at(url: String) -> Self {
        Self { url: Some(url), ..Self::default() }
    }

    /// The error completes "the server …", and holds nothing of the server's settings.
    pub(super) async fn connect(&self) -> Result<Connection, String> {
        // The handshake goes first: some servers that know only it hang or exit on `server/discover`.
        let modern = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        for lifecycle in [ClientLifecycleMode::Initialize, modern] {
            if let Some(connection) = self.try_lifecycle(lifecycle).await? {
                return Ok(connection);
            }
        }
        Err("cannot be reached, refused the connection, or does not speak MCP".into())
    }

    async fn try_lifecycle(&self, lifecycle: ClientLifecycleMode) -> Result<Option<Connection>, String> {
        let mut client =
            ClientConfig::new(ClientCapabilities::default(), Implementation::new("opkit", OPKIT_VERSION));
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        match (&self.command, &self.url) {
            (Some(program), None) => {
                let mut command = tokio::process::Command::new(program);
                command.args(&self.args).envs(&self.env);
                let child =
                    TokioChildProcess::new(command).map_err(|error| format!("cannot be started: {error}"))?;
                Ok(client.serve_with_lifecycle(child, lifecycle).await.ok())
            }
            (None, Some(url)) => {
                let parsed = url.parse().map_err(|_| "has a `url` that is not one")?;
                let http = outbound::build(outbound::client_for(&parsed)).await?;
                let headers =
                    self.headers.iter().map(|(name, value)| name.parse().ok().zip(value.parse().ok()));
                let headers = headers.collect::<Option<_>>().ok_or("has a header that HTTP cannot carry")?;
                let settings =
                    StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                let transport = StreamableHttpClientTransport::with_client(http, settings);
                Ok(client.serve_with_lifecycle(transport, lifecycle).await.ok())
            }
            _ => Err("needs either a `command` or a `url`".into()),
        }
    }
}
