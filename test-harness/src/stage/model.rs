//! What the scripted model says.

use std::rc::Rc;

use opkit_host::model::example_value;
use opkit_sdk_schema::Scenario;
use serde_json::Value;

/// A call of the model, and its answer.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Exchange {
    pub prompt: String,
    pub reply: Value,
    /// Whether the reply was chosen by its `when`, and so out of turn.
    by_prompt: bool,
}

impl Exchange {
    /// The reply as the app is likely to read it: text that spells a JSON object or list is that value.
    pub fn parsed(&self) -> Value {
        let spelled = self.reply.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        spelled.filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| self.reply.clone())
    }
}

/// Rewrites a reply, given the schema that it must fit.
pub(crate) type Rewrite = fn(Value, Option<&Value>) -> Value;

#[derive(Clone, Default)]
pub(crate) struct Script {
    by_prompt: Vec<(String, Value)>,
    in_order: Vec<Value>,
    /// The clean run's calls. A prompt gets the same reply in every case, even when a step resumes halfway.
    recorded: Rc<[Exchange]>,
    given: Vec<Exchange>,
    pub rewrite: Option<Rewrite>,
}

impl Script {
    pub fn new(scenario: &Scenario, recorded: Rc<[Exchange]>) -> Self {
        let mut script = Self { recorded, ..Self::default() };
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

    pub(super) fn answer(&mut self, prompt: &str, format: Option<&Value>) -> Exchange {
        let (past, coming) = self.recorded.split_at(self.given.len().min(self.recorded.len()));
        let recorded = coming.iter().find(|known| known.prompt == prompt).or_else(|| {
            // With no call left to come, this one is new, and gets the script's next reply.
            past.iter().find(|known| known.prompt == prompt && !self.given.contains(known))
        });
        let mut exchange = recorded.cloned().unwrap_or_else(|| self.compose(prompt, format));
        self.given.push(exchange.clone());
        if let Some(rewrite) = self.rewrite {
            exchange.reply = rewrite(exchange.parsed(), format);
        }
        exchange
    }

    fn compose(&self, prompt: &str, format: Option<&Value>) -> Exchange {
        let chosen = self.by_prompt.iter().find(|(text, _)| prompt.contains(text)).map(|(_, reply)| reply);
        let turn = self.given.iter().filter(|given| !given.by_prompt).count();
        let reply =
            chosen.or(self.in_order.get(turn)).or(self.in_order.last()).cloned().unwrap_or_else(|| {
                let marker = format!("Scripted reply {}zq", self.given.len() + 1);
                format.map_or_else(|| marker.as_str().into(), |schema| example_value(schema, &marker))
            });
        Exchange { prompt: prompt.to_owned(), reply, by_prompt: chosen.is_some() }
    }
}
