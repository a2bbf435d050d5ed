//! What the scripted model, tools and servers say.

use std::rc::Rc;

use opkit_host::model::example_value;
use opkit_sdk_schema::Scenario;
use serde_json::{Value, json};

use crate::peers::{PeerAnswer, PeerRequest};

/// A call of the model, and its answer.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Exchange {
    pub prompt: String,
    pub reply: Value,
    /// Whether the reply was chosen by its `when`, and so out of turn.
    by_prompt: bool,
    pub is_turn: bool,
}

impl Exchange {
    /// The name and the input, if the reply has a turn call a tool.
    pub fn tool_call(&self) -> Option<(String, Value)> {
        let members = self.reply.as_object().filter(|_| self.is_turn)?;
        let name = members
            .get("call")?
            .as_str()
            .filter(|_| members.keys().all(|key| key == "call" || key == "input"))?;
        Some((name.to_owned(), members.get("input").cloned().unwrap_or_else(|| json!({}))))
    }

    /// The reply as the app is likely to read it: text that spells a JSON object or list is that value.
    pub fn parsed(&self) -> Value {
        let spelled = self.reply.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        spelled.filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| self.reply.clone())
    }
}

/// Rewrites a reply, given the schema that it must fit.
pub(crate) type Rewrite = Rc<dyn Fn(Value, Option<&Value>) -> Value>;

#[derive(Clone, Default)]
pub(crate) struct Script {
    by_prompt: Vec<(String, Value)>,
    in_order: Vec<Value>,
    /// By a tool's name or the start of an address.
    peers: Vec<(String, Value)>,
    /// The clean run's calls. A prompt gets the same reply in every case, even when a step resumes halfway.
    recorded: Rc<[Exchange]>,
    given: Vec<Exchange>,
    pub rewrite: Option<Rewrite>,
}

impl Script {
    pub fn new(scenario: &Scenario, recorded: Rc<[Exchange]>) -> Self {
        let peers = scenario.tools.clone().into_iter().chain(scenario.https.clone()).collect();
        let mut script = Self { recorded, peers, ..Self::default() };
        for scripted in scenario.replies() {
            match scripted.when {
                Some(text) => script.by_prompt.push((text.to_owned(), scripted.reply.clone())),
                None => script.in_order.push(scripted.reply.clone()),
            }
        }
        script
    }

    /// Goes on as if exactly the clean run's first `calls` had been made.
    pub fn rewind(&mut self, calls: usize) {
        self.given = self.recorded.iter().take(calls).cloned().collect();
    }

    pub(super) fn answer(&mut self, prompt: &str, format: Option<&Value>, is_turn: bool) -> Exchange {
        let (past, coming) = self.recorded.split_at(self.given.len().min(self.recorded.len()));
        let recorded = coming.iter().find(|known| known.prompt == prompt).or_else(|| {
            // With no call left to come, this one is new, and gets the script's next reply.
            past.iter().find(|known| known.prompt == prompt && !self.given.contains(known))
        });
        let mut exchange =
            recorded.cloned().unwrap_or_else(|| Exchange { is_turn, ..self.compose(prompt, format) });
        self.given.push(exchange.clone());
        if let Some(rewrite) = self.rewrite.as_ref().filter(|_| exchange.tool_call().is_none()) {
            exchange.reply = rewrite(exchange.parsed(), format);
        }
        exchange
    }

    pub(super) fn answer_peer(&self, request: &PeerRequest) -> Option<PeerAnswer> {
        let url = match request {
            PeerRequest::Tool { name, .. } => {
                return self
                    .peers
                    .iter()
                    .find(|(tool, _)| tool == name)
                    .map(|(_, result)| PeerAnswer::Value(result.clone()));
            }
            PeerRequest::Https { url, .. } => url,
        };
        let (_, reply) = self
            .peers
            .iter()
            .filter(|(start, _)| url.starts_with(start))
            .max_by_key(|(start, _)| start.len())?;
        let is_envelope = reply.as_object().is_some_and(|members| {
            members.keys().all(|key| matches!(key.as_str(), "status" | "headers" | "body"))
        });
        let Some(status) =
            reply["status"].as_u64().filter(|status| is_envelope && (200..600).contains(status))
        else {
            return Some(PeerAnswer::Value(reply.clone()));
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let headers = reply["headers"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), text(value)));
        Some(PeerAnswer::Http {
            status: status as u16,
            headers: headers.collect(),
            body: reply.get("body").map(text).unwrap_or_default(),
        })
    }

    fn compose(&self, prompt: &str, format: Option<&Value>) -> Exchange {
        // Several entries with one `when` answer the rounds of a turn, which all have one prompt.
        let text = self.by_prompt.iter().map(|(text, _)| text).find(|text| prompt.contains(*text));
        let round = self
            .given
            .iter()
            .rev()
            .take_while(|given| given.prompt == prompt && given.tool_call().is_some())
            .count();
        let alike = self.by_prompt.iter().filter(|(other, _)| Some(other) == text);
        let chosen = alike.take(round + 1).last().map(|(_, reply)| reply);
        let turn = self.given.iter().filter(|given| !given.by_prompt).count();
        let reply =
            chosen.or(self.in_order.get(turn)).or(self.in_order.last()).cloned().unwrap_or_else(|| {
                let marker = format!("Scripted reply {}zq", self.given.len() + 1);
                format.map_or_else(|| marker.as_str().into(), |schema| example_value(schema, &marker))
            });
        Exchange { prompt: prompt.to_owned(), reply, by_prompt: chosen.is_some(), is_turn: false }
    }
}
