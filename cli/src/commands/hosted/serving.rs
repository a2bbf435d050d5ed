//! What `opkit` and `opkit-runtime` share in running a host.

use opkit_host::api::Endpoint;
use opkit_host::{Error, Opened, Result};
use serde_json::json;

use crate::output::{Outcome, Terminal, style};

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
