//! What `opkit` and `opkit-runtime` share in running a host.

use opkit_host::api::Endpoint;
use opkit_host::{Error, Opened, Result};
use opkit_sdk_schema::Diagnostic;
use serde_json::json;
use tokio::runtime::Builder;

use crate::output::{Outcome, Terminal, style};

/// A client starts sooner on one thread.
pub fn block_on(is_host: bool, command: impl Future<Output = Result<Outcome>>) -> Outcome {
    let mut builder = if is_host { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    match builder.enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(command).map_err(Diagnostic::from).into();
            runtime.shutdown_background();
            outcome
        }
        Err(error) => Diagnostic::error("machine/threads", format!("cannot start: {error}")).into(),
    }
}

/// The page that shows one app alone. It asks for the project if `opened` lacked one.
pub fn app_page(id: &str, opened: Result<Opened>) -> Result<String> {
    match opened {
        Ok(opened) => Ok(format!("/view/{}", opened.instance_id)),
        Err(Error { code, .. }) if code == "project-required" => Ok(format!("/app/{id}")),
        Err(error) => Err(error),
    }
}

pub fn announce(terminal: &Terminal, endpoint: &Endpoint, page: &str, open_browser: bool) {
    let (url, Endpoint { api, token, agent_token, .. }) = (endpoint.page(page), endpoint);
    terminal.event(
        &json!({ "event": "ready", "url": url, "api": api, "token": token, "agent_token": agent_token }),
    );
    terminal.line(format_args!("{} at {}", style::good("Serving"), style::link(&url)));
    terminal.note(style::faint("Press Ctrl-C to stop."));
    if open_browser {
        // Without a desktop, the printed link is all there is to do.
        let _ = open::that_detached(&url);
    }
}

pub fn stopped(terminal: &Terminal) -> Outcome {
    terminal.event(&json!({ "event": "stopped" }));
    terminal.line("Stopped.");
    Outcome::streamed()
}
