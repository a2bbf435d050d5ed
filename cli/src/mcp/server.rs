//! What the tools share, and which tool a name stands for.

use std::path::PathBuf;
use std::sync::Arc;

use opkit_host::{Client, Home};
use opkit_sdk_schema::Diagnostic;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::authoring::{self, Drafts, Jobs};
use super::tool::{Call, Reply, Tool};
use super::using::{self, Catalog, Offered};
use super::views::{self, Feeds, Pages};

pub struct Server {
    pub home: Home,
    pub drafts: Drafts,
    /// Where the apps that agents wrote may find their projects.
    pub project_roots: Vec<PathBuf>,
    pub jobs: Jobs,
    pub catalog: Catalog,
    pub feeds: Feeds,
    pub pages: Pages,
    /// The client has closed its end, so nothing should wait for it any longer.
    pub input_ended: CancellationToken,
    pub fixed_tools: Vec<Tool>,
    client: OnceCell<Client>,
}

impl Server {
    pub fn new(home: Home, drafts: Option<PathBuf>, projects: &[PathBuf]) -> Result<Arc<Self>, Diagnostic> {
        let drafts = Drafts::open(drafts.unwrap_or_else(|| home.root().join("drafts")))?;
        let real = |path: &PathBuf| {
            path.canonicalize()
                .map_err(|error| Diagnostic::io(format_args!("find {}", path.display()), &error))
        };
        let mut fixed_tools = authoring::tools();
        fixed_tools.extend(using::tools());
        fixed_tools.extend(super::methods::tools());
        fixed_tools.push(views::bridge_tool());
        Ok(Arc::new(Self {
            home,
            drafts,
            project_roots: projects.iter().map(real).collect::<Result<_, _>>()?,
            jobs: Jobs::default(),
            catalog: Catalog::default(),
            feeds: Feeds::default(),
            pages: Pages::default(),
            input_ended: CancellationToken::new(),
            fixed_tools,
            client: OnceCell::new(),
        }))
    }

    /// The home's host with the person's rights, for what views do and for looking after apps.
    pub async fn person(&self) -> Result<Client, Diagnostic> {
        Ok(self.client.get_or_try_init(|| Client::connect(self.home.clone())).await?.clone())
    }

    /// The home's host, which refuses this client whatever is not for agents.
    pub async fn agent(&self) -> Result<Client, Diagnostic> {
        Ok(self.person().await?.as_agent())
    }

    pub async fn offered(&self) -> Result<Arc<Offered>, Diagnostic> {
        self.catalog.refresh(&self.agent().await?).await
    }

    /// `None` if there is no such tool.
    pub async fn call(call: Call, name: &str, arguments: Value) -> Option<Reply> {
        let server = call.server.clone();
        if let Some(tool) = server.fixed_tools.iter().find(|tool| tool.name() == name) {
            return Some(tool.call(call, arguments).await);
        }
        let offered = async { server.catalog.offering(name, &server.agent().await?).await };
        match offered.await {
            Ok(offered) => Some(offered.tool(name)?.call(call, arguments).await),
            Err(problem) => Some(problem.into()),
        }
    }
}
