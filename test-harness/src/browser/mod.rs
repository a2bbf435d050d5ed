//! A real Chromium, driven over the DevTools pipe.
//!
//! ```ignore
//! let browser = Browser::launch().await?;
//! let page = browser.open(&url).await?;
//! page.fill("Note", "Buy milk").await?;
//! page.click(role("button", "Add")).await?;
//! page.wait_for_text("Buy milk").await?;
//! ```

mod connection;
mod events;
mod input;
mod launch;
mod page;
pub(crate) mod script;
mod user;

use std::path::PathBuf;
use std::time::Duration;

use opkit_sdk_schema::{Diagnostic, Target};
use serde_json::{Value, json};

use connection::Connection;
pub use events::{ConsoleEntry, ConsoleKind, Frame};
pub(crate) use input::{Point, Readied, is_key};
use launch::Process;
pub use launch::{find, install_command};
pub use page::{ColorScheme, Page};
pub use script::script_with_dom;

/// How long anything may take before it counts as never happening.
const PATIENCE: Duration = Duration::from_secs(60);

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Launch(String),
    #[error("the browser closed unexpectedly")]
    Closed,
    #[error("the page crashed")]
    Crashed,
    #[error("the browser refused a command: {0}")]
    Protocol(String),
    #[error("a script failed: {0}")]
    Script(String),
    #[error("timed out: {0}")]
    Timeout(String),
}

impl Error {
    pub fn diagnostic(&self, headed: bool) -> Diagnostic {
        let message = self.to_string();
        match self {
            Self::NotFound(_) => Diagnostic::error("machine/no-browser", message).hint(format!(
                "Install one with `{}`, or set OPKIT_BROWSER to its path.",
                install_command(headed)
            )),
            _ => Diagnostic::error("machine/browser-failed", message).hint(
                "Try again. If it persists, run `opkit doctor`, or set OPKIT_BROWSER to another Chromium.",
            ),
        }
    }
}

/// A target by its role and accessible name.
pub fn role(role: &str, name: &str) -> Target {
    Target::Query { role: Some(role.into()), name: Some(name.into()), within: None, nth: None }
}

/// A target by CSS selector.
pub fn css(selector: &str) -> Target {
    Target::Css { css: selector.into() }
}

/// A browser with a profile of its own. Dropping it ends its processes and removes its files.
pub struct Browser {
    connection: Connection,
    /// A private one, since it keeps its caches in memory and the profile's are files.
    context: Value,
    process: Process,
}

impl Browser {
    pub async fn launch() -> Result<Self> {
        Self::launch_with(false).await
    }

    /// With `headed`, pages show in windows.
    pub async fn launch_with(headed: bool) -> Result<Self> {
        let program = find(headed)?;
        let failed = |reason: String| Error::Launch(format!("{} did not start: {reason}", program.display()));
        let (process, connection) = Process::start(&program, headed).map_err(|e| failed(e.to_string()))?;
        let mut browser = Self { connection, context: Value::Null, process };
        match tokio::time::timeout(PATIENCE, browser.make_context()).await {
            Ok(Ok(())) => Ok(browser),
            Ok(Err(error)) => Err(failed(format!("{error}\n{}", browser.process.last_words()).trim().into())),
            Err(_) => Err(failed("it does not answer".into())),
        }
    }

    async fn make_context(&mut self) -> Result<()> {
        let mut made = self.connection.send("", "Target.createBrowserContext", json!({})).await?;
        self.context = made["browserContextId"].take();
        let downloads = json!({ "behavior": "allow", "downloadPath": self.downloads(), "browserContextId": self.context });
        self.connection.send("", "Browser.setDownloadBehavior", downloads).await.map(drop)
    }

    /// The folder in which downloads land.
    pub fn downloads(&self) -> PathBuf {
        self.process.folder.path().join("downloads")
    }

    /// A new, blank tab of 1280 by 800 pixels.
    pub async fn new_page(&self) -> Result<Page> {
        Page::create(self.connection.clone(), &self.context).await
    }

    /// A new tab that has loaded the URL.
    pub async fn open(&self, url: &str) -> Result<Page> {
        let page = self.new_page().await?;
        page.goto(url).await?;
        Ok(page)
    }

    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }
}
