//! Any line from a run's process: nothing past a limit or without its capability reaches the host, and
//! what does can be stored and read again.
#![no_main]

use std::sync::{Arc, LazyLock};

use futures::executor::block_on;
use opkit_host::runner::{Calls, Incoming, Message};
use opkit_sdk_schema::{Event, EventKind, Manifest, json, limits};
use serde_json::{Value, json};

/// One that declares nothing, and one that declares all that a call can need.
static MANIFESTS: LazyLock<[Arc<Manifest>; 2]> = LazyLock::new(|| {
    let manifest = |declared| json!({"id": "a", "title": "A", "version": "1", "capabilities": declared});
    [json!([]), json!(["storage.app", "model.invoke"])]
        .map(|declared| json::typed(&manifest(declared)).unwrap())
        .map(Arc::new)
});

/// As the host keeps it and a client reads it.
fn check_storable(text: &str) {
    let value = opkit_host::json::parse(text).unwrap();
    assert!(json::depth(&value) <= limits::JSON_DEPTH);
    let stored = format!(r#"{{"sequence": 1, "type": "progress", "value": {text}}}"#);
    let event: Event = opkit_host::json::read(&stored).unwrap();
    assert!(
        matches!(&event.kind, EventKind::Progress { value: read } if json::same(read, &value)),
        "{event:?}"
    );
}

libfuzzer_sys::fuzz_target!(|line: &str| {
    for manifest in &*MANIFESTS {
        let Ok(call) = serde_json::from_str::<Incoming>(line) else { return };
        let id = call.id;
        let (host, mut messages) = tokio::sync::mpsc::channel(1);
        let calls = Calls { manifest: manifest.clone(), host };
        let answer = async move { calls.answer(call).await };
        let receive = async {
            let Some(message) = messages.recv().await else { return };
            let is_free = matches!(message, Message::Progress(_) | Message::Ask { .. });
            assert!(is_free || !manifest.capabilities.is_empty(), "{message:?}");
            match message {
                Message::Progress(value) | Message::Save { value, .. } => check_storable(value.get()),
                Message::Ask { question, .. } => check_storable(&question.to_string()),
                _ => {}
            }
        };
        let (reply, ()) = block_on(futures::future::join(answer, receive));
        let reply = reply.map(|line| serde_json::from_slice::<Value>(&line).unwrap());
        assert_eq!(reply.as_ref().and_then(|reply| reply["id"].as_u64()), id);
        assert!(reply.is_none_or(|reply| reply.get("ok").is_some() != reply.get("error").is_some()));
    }
});
