//! One tab: navigation, scripts, appearance and what it logged.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::connection::Connection;
use super::events::{ConsoleEntry, ConsoleKind, Frame, Observed, printed};
use super::{Error, PATIENCE, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColorScheme {
    Light,
    Dark,
}

/// A tab, which closes when this is dropped.
pub struct Page {
    connection: Connection,
    target: String,
    session: String,
    observed: watch::Sender<Observed>,
    is_veiled: AtomicBool,
}

impl Page {
    pub(super) async fn create(connection: Connection, context: &Value) -> Result<Self> {
        let blank = json!({ "url": "about:blank", "newWindow": true, "browserContextId": context });
        let target = string(&connection.send("", "Target.createTarget", blank).await?["targetId"]);
        let attach = json!({ "targetId": target, "flatten": true });
        let session = string(&connection.send("", "Target.attachToTarget", attach).await?["sessionId"]);
        let observed = watch::Sender::new(Observed { main_frame: target.clone(), ..Observed::default() });
        let heard = observed.clone();
        connection.listen(
            &session,
            Arc::new(move |method, params| {
                heard.send_if_modified(|observed| observed.hear(method, params));
            }),
        );
        let page = Self { connection, target, session, observed, is_veiled: AtomicBool::new(false) };
        let focused = page.command("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        let domains = ["Page.enable", "Runtime.enable", "Log.enable"].map(|m| page.command(m, json!({})));
        tokio::try_join!(focused, try_join_all(domains), page.set_viewport(1280, 800))?;
        Ok(page)
    }

    /// Any DevTools command. It is sent at once, whether or not the reply is awaited.
    pub fn command(&self, method: &str, params: Value) -> impl Future<Output = Result<Value>> + use<> {
        self.connection.send(&self.session, method, params)
    }

    /// Goes to the URL and waits for its `load` event.
    pub async fn goto(&self, url: &str) -> Result<()> {
        self.navigate(url).await?;
        self.wait_until("document.readyState === 'complete' && window === top").await.map(drop)
    }

    pub async fn reload(&self) -> Result<()> {
        let before = self.main_frame().await?;
        self.command("Page.reload", json!({})).await?;
        self.frame_where(|frame| frame.is_main && *frame != before).await?;
        self.wait_until("document.readyState === 'complete' && window === top").await.map(drop)
    }

    /// Goes to the URL and waits only until its document has replaced the last one.
    async fn navigate(&self, url: &str) -> Result<Frame> {
        let before = self.main_frame().await?;
        let reply = self.command("Page.navigate", json!({ "url": url })).await?;
        if let Some(reason) = reply["errorText"].as_str() {
            return Err(Error::Protocol(format!("cannot open {url}: {reason}")));
        }
        let same_document = reply.get("loaderId").is_none();
        self.frame_where(|frame| frame.is_main && (same_document || *frame != before)).await
    }

    /// The tab's documents, the main one first.
    pub fn frames(&self) -> Vec<Frame> {
        self.observed.borrow().frames.clone()
    }

    pub async fn main_frame(&self) -> Result<Frame> {
        self.frame_where(|frame| frame.is_main).await
    }

    /// Waits for a document that the test accepts.
    pub(crate) async fn frame_where(&self, accepts: impl Fn(&Frame) -> bool) -> Result<Frame> {
        let mut found = None;
        self.observe("a frame to load", |observed| {
            found = observed.frames.iter().find(|frame| accepts(frame)).cloned();
            found.is_some()
        })
        .await?;
        found.ok_or(Error::Closed)
    }

    /// Waits for the requests of inner frames, and says whether there were any since the last time. Needs `Network.enable`.
    pub(crate) async fn finish_loading(&self) -> Result<bool> {
        let mut loading = false;
        self.observed.send_modify(|observed| loading = std::mem::take(&mut observed.has_loaded));
        self.observe("the page's files to load", |observed| observed.loading.is_empty()).await?;
        Ok(loading)
    }

    async fn observe(&self, what: &str, mut holds: impl FnMut(&Observed) -> bool) -> Result<()> {
        let mut changes = self.observed.subscribe();
        let change = async { changes.wait_for(|observed| holds(observed)).await.map(drop) };
        tokio::select! {
            _ = change => Ok(()),
            () = self.connection.closed() => Err(Error::Closed),
            () = tokio::time::sleep(PATIENCE) => Err(Error::Timeout(format!("waiting for {what}"))),
        }
    }

    /// The value of a JavaScript expression in the main frame. A promise is awaited.
    pub async fn evaluate(&self, expression: &str) -> Result<Value> {
        self.evaluate_in(&self.main_frame().await?, expression).await
    }

    pub async fn evaluate_in(&self, frame: &Frame, expression: &str) -> Result<Value> {
        Ok(self.remote(frame, expression, true).await?["value"].take())
    }

    pub(super) async fn remote(&self, frame: &Frame, expression: &str, by_value: bool) -> Result<Value> {
        let params = json!({
            "expression": expression,
            "contextId": frame.context,
            "returnByValue": by_value,
            "awaitPromise": true,
            "allowUnsafeEvalBlockedByCSP": false,
        });
        let mut reply = self.command("Runtime.evaluate", params).await?;
        match reply.get("exceptionDetails") {
            Some(details) => Err(Error::Script(printed(&details["exception"]))),
            None => Ok(reply["result"].take()),
        }
    }

    /// Runs the script in every document from now on, before the document's own.
    pub async fn add_init_script(&self, source: &str) -> Result<()> {
        self.command("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source })).await.map(drop)
    }

    pub async fn set_viewport(&self, width: u32, height: u32) -> Result<()> {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.command("Emulation.setDeviceMetricsOverride", metrics).await.map(drop)
    }

    pub async fn set_color_scheme(&self, scheme: ColorScheme) -> Result<()> {
        let value = if scheme == ColorScheme::Dark { "dark" } else { "light" };
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": value }] });
        self.command("Emulation.setEmulatedMedia", features).await.map(drop)
    }

    /// Spares the browser from drawing the present page, except for screenshots. It still takes input.
    pub(crate) async fn veil(&self) -> Result<()> {
        self.is_veiled.store(true, Ordering::Relaxed);
        self.evaluate("document.documentElement.style.opacity = 0").await.map(drop)
    }

    /// The viewport as a PNG.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let is_veiled = self.is_veiled.load(Ordering::Relaxed);
        if is_veiled {
            self.evaluate("document.documentElement.style.opacity = 1").await?;
        }
        let reply = self.command("Page.captureScreenshot", json!({ "optimizeForSpeed": true })).await?;
        if is_veiled {
            self.veil().await?;
        }
        BASE64_STANDARD.decode(string(&reply["data"])).map_err(|error| Error::Protocol(error.to_string()))
    }

    /// Everything that any frame has logged.
    pub fn console(&self) -> Vec<ConsoleEntry> {
        self.observed.borrow().console.clone()
    }

    /// What the present page has logged since this was last called.
    pub(crate) fn take_console(&self) -> Vec<ConsoleEntry> {
        let mut taken = Vec::new();
        self.observed.send_modify(|observed| {
            let left_behind = std::mem::take(&mut observed.left_behind);
            taken.extend(observed.console.drain(..).skip(left_behind));
        });
        taken
    }

    /// Uncaught errors, `console.error` calls and CSP violations, from any frame.
    pub fn errors(&self) -> Vec<String> {
        let is_error = |kind| !matches!(kind, ConsoleKind::Log | ConsoleKind::FailedRequest);
        self.console().into_iter().filter(|entry| is_error(entry.kind)).map(|entry| entry.text).collect()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // A page in an endless loop would not close.
        drop(self.command("Runtime.terminateExecution", json!({})));
        drop(self.connection.send("", "Target.closeTarget", json!({ "targetId": self.target })));
        self.connection.forget(&self.session);
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
