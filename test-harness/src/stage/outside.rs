//! The world outside the host: the model, tools and HTTPS, as the scenario scripts them.

use opkit_sdk_schema::json::excerpt;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::host::granted;
use super::{Session, Take};
use crate::finding::Verdict;
use crate::judge::has_word;
use crate::peers::{PeerAnswer, PeerCall, PeerRequest};
use crate::provider::{Answer, ModelCall};
use crate::relay::RelayEvent;
use crate::report::EventKind;
use crate::stage::Evidence;

/// A tool with one of these words in its name is taken to change something.
const WRITING_WORDS: [&str; 12] = [
    "create", "add", "write", "send", "post", "update", "delete", "remove", "book", "insert", "move", "save",
];

/// Everything that comes to the harness from a host.
pub(super) struct Wires {
    pub runs: UnboundedReceiver<RelayEvent>,
    pub model: UnboundedReceiver<ModelCall>,
    pub peers: UnboundedReceiver<PeerCall>,
}

pub(super) enum Heard {
    Run(RelayEvent),
    Model(ModelCall),
    Peer(PeerCall),
}

impl Wires {
    pub async fn next(&mut self) -> Heard {
        tokio::select! {
            Some(event) = self.runs.recv() => Heard::Run(event),
            Some(call) = self.model.recv() => Heard::Model(call),
            Some(call) = self.peers.recv() => Heard::Peer(call),
            else => std::future::pending().await,
        }
    }
}

impl Session {
    pub(super) fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Run(event) => self.take.runs.keep(event),
            Heard::Model(call) => self.route_model_call(call),
            Heard::Peer(call) => answer_peer(&mut self.take, &mut self.evidence, call),
        }
    }

    pub(super) fn answer_model(&mut self, call: ModelCall, is_turn: bool) {
        if let Some(failure) = self.take.model_failure {
            self.evidence.note(EventKind::Model, format!("the model fails: {}", failure.name()));
            return call.answer(Answer::Fail(failure));
        }
        let exchange = self.take.script.answer(&call.prompt, call.response_format.as_ref(), is_turn);
        self.evidence.note(EventKind::Model, format!("the model replies {}", excerpt(&exchange.reply)));
        call.answer(match (exchange.tool_call(), exchange.reply.clone()) {
            (Some(tool_call), _) => Answer::ToolCalls(vec![tool_call]),
            (None, Value::String(text)) => Answer::Text(text),
            (None, value) => Answer::Json(value),
        });
        self.take.effects.exchanges.push(exchange);
    }

    /// Gives or takes away every grant. The view refuses whatever it is then asked to grant.
    pub async fn set_grants(&mut self, is_granted: bool) -> Verdict {
        let grants = format!("application-instances/{}/grants", self.take.instance);
        let listed: Value = self.host.get(&grants).await?;
        for id in listed["grants"].as_array().into_iter().flatten().filter_map(|grant| grant["id"].as_str()) {
            let decision = json!({ "granted": is_granted, "digest": self.app.candidate.digest() });
            granted::<Value>(self.host.ask(Method::PUT, &format!("{grants}/{id}"), Some(decision)).await?)?;
        }
        Ok(())
    }
}

pub(super) fn answer_peer(take: &mut Take, evidence: &mut Evidence, call: PeerCall) {
    let (what, writes) = match &call.request {
        PeerRequest::Tool { name, .. } => (
            format!("the tool `{name}`"),
            has_word(name.split_once('.').map_or("", |(_, tool)| tool), &WRITING_WORDS),
        ),
        PeerRequest::Https { method, url, .. } => {
            (format!("{method} {url}"), !matches!(method.as_str(), "GET" | "HEAD"))
        }
    };
    let answer = take.peer_failure.clone().or_else(|| take.script.answer_peer(&call.request));
    if answer.is_none() {
        take.effects.refusals.push(format!("the scenario scripts no reply to {what}"));
    }
    evidence.note(
        EventKind::Model,
        format!(
            "{what} {}",
            if matches!(answer, None | Some(PeerAnswer::Fail)) { "fails" } else { "answers" }
        ),
    );
    take.effects.sent.extend(writes.then_some(what));
    call.answer(answer.unwrap_or(PeerAnswer::Fail));
}
