//! The calls and globals that matter to the checks, by their origin.

use swc_core::ecma::ast::ExprOrSpread;

use super::origin::{beginning, literal};
use crate::unit::Kind;
use crate::url::Url;

/// What calling or constructing `origin` amounts to, and whether its first argument is the place to
/// point at.
pub(super) fn call(origin: &str, arguments: &[ExprOrSpread]) -> Option<(Kind, bool)> {
    let first = arguments.first().map(|argument| &*argument.expr);
    let needs = |capability: &str| {
        let call = origin.strip_prefix("sdk.").unwrap_or(origin);
        Kind::Capability(call.to_owned(), capability.to_owned())
    };
    let kind = match origin {
        "openprogramApp.run" | "sdk.run" | "sdk.operation" | "sdk.useOperation" => {
            return Some((Kind::Operation(literal(first?)?), true));
        }
        "fetch" | "WebSocket" | "EventSource" | "navigator.sendBeacon" | "Audio" => {
            return Some((request(&beginning(first?)?)?, true));
        }
        "app.tools.call" => return Some((Kind::Tool(first.and_then(literal)), first.is_some())),
        "app.net.fetch" => {
            return Some((Kind::Https(first.and_then(beginning).unwrap_or_default()), first.is_some()));
        }
        "openprogramApp.load" | "openprogramApp.save" | "sdk.createStore" => needs("storage.app"),
        "openprogramApp.files.read" | "sdk.readFile" => needs("storage.files"),
        "eval" => Kind::DynamicCode("eval()".into()),
        "Function" => Kind::DynamicCode("new Function()".into()),
        "setTimeout" | "setInterval" if beginning(first?).is_some() => {
            Kind::DynamicCode(format!("{origin}() with a string"))
        }
        "alert" | "confirm" | "prompt" => Kind::Dialog(origin.to_owned()),
        "Worker" | "SharedWorker" | "navigator.serviceWorker.register" => Kind::Worker(origin.to_owned()),
        "open" => Kind::Popup,
        "FontFace" => Kind::Font,
        "sdk.propose" => Kind::Agent("propose".into()),
        _ => match origin.split('.').collect::<Vec<_>>()[..] {
            ["app", "agent", method] => Kind::Agent(format!("agent.{method}")),
            ["openprogramApp", area @ ("chat" | "conversation" | "speech" | "audio"), ..] => {
                Kind::NotOffered(area.to_owned())
            }
            ["WebAssembly", method] if method.starts_with("instantiate") || method.starts_with("compile") => {
                Kind::WebAssembly
            }
            ["WebAssembly", "Module"] => Kind::WebAssembly,
            _ => return None,
        },
    };
    Some((kind, false))
}

/// What a call of a method amounts to, whatever object it is on.
pub(super) fn method(name: &str, arguments: &[ExprOrSpread]) -> Option<Kind> {
    let argument = |index: usize| beginning(&arguments.get(index)?.expr);
    match (name, argument(0)?.as_str()) {
        ("addEventListener", "submit") => Some(Kind::FormSubmit),
        ("setAttribute", "download") => Some(Kind::Download),
        ("open", "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD") => request(&argument(1)?),
        _ => None,
    }
}

/// What merely reading `origin` amounts to.
pub(super) fn read(origin: &str) -> Option<Kind> {
    match origin {
        "localStorage" | "sessionStorage" => Some(Kind::WebStorage(origin.to_owned())),
        "indexedDB" | "caches" | "document.cookie" => Some(Kind::OtherStorage(origin.to_owned())),
        _ => None,
    }
}

pub(super) fn request(url: &str) -> Option<Kind> {
    match Url::parse(url) {
        Url::Remote => Some(Kind::RemoteRequest(url.to_owned())),
        // A lone slash is the start of a URL that is computed.
        Url::Absolute(path) if !path.is_empty() => Some(Kind::AbsoluteUrl(url.to_owned())),
        _ => None,
    }
}
