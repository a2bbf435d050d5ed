//! "Verify now" runs `opkit verify` itself, so its verdict is the one that the terminal would give.

use std::io;
use std::process::Stdio;

use axum::extract::State;
use opkit_sdk_schema::Diagnostic;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::task::AbortHandle;

use super::Inspector;

#[derive(Serialize)]
pub(super) struct Verification {
    progress: Option<Value>,
    /// What `--json` prints, once it has ended.
    report: Option<Value>,
    #[serde(skip)]
    task: AbortHandle,
}

/// Dropping the task kills the command.
impl Drop for Verification {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Starts a verification, unless one is under way.
pub(super) async fn start(State(inspector): State<Inspector>) {
    {
        let mut current = inspector.0.verification.lock();
        if current.as_ref().is_none_or(|verification| verification.report.is_some()) {
            let task = tokio::spawn(follow(inspector.clone())).abort_handle();
            *current = Some(Verification { progress: None, report: None, task });
        }
    }
    inspector.announce();
}

pub(super) async fn stop(State(inspector): State<Inspector>) {
    inspector.0.verification.lock().take();
    inspector.announce();
}

async fn follow(inspector: Inspector) {
    let report = run(&inspector).await.unwrap_or_else(|error| {
        let problem = Diagnostic::error("machine/verify", format!("cannot run `opkit verify`: {error}"));
        json!({ "ok": false, "diagnostics": [problem.hint("Run it in a terminal to see more.")] })
    });
    update(&inspector, |verification| verification.report = Some(report));
}

fn update(inspector: &Inspector, change: impl FnOnce(&mut Verification)) {
    inspector.0.verification.lock().as_mut().map(change);
    inspector.announce();
}

async fn run(inspector: &Inspector) -> io::Result<Value> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["verify", "--json", "--events"]).args(inspector.0.trusted.then_some("--trust"));
    command.arg("--").arg(&inspector.0.app_dir);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let mut lines = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();

    let mut report = None;
    while let Some(line) = lines.next_line().await? {
        let message: Value = serde_json::from_str(&line)?;
        if message["event"] == "progress" {
            update(inspector, |verification| verification.progress = Some(message));
        } else {
            report = Some(message);
        }
    }
    let status = child.wait().await?;
    report.ok_or_else(|| io::Error::other(format!("it ended without a report ({status})")))
}
