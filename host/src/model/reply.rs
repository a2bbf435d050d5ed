//! Decides whether what the server sent is a good reply.

use genai::chat::{ContentPart, MessageContent, StopReason, Usage};
use opkit_sdk_schema::json::excerpt;
use opkit_sdk_schema::schema::Validator;
use serde_json::{Value, json};

use super::request::wire_name;
use super::route::Route;
use super::{ModelError, Reason, Reply, Request, ToolCall};

pub(super) struct Received {
    pub content: MessageContent,
    pub stop: Option<StopReason>,
    pub usage: Usage,
    pub refused: bool,
}

impl Received {
    pub fn judge(self, route: &Route, request: &Request) -> Result<Reply, ModelError> {
        let fail = |reason, problem: &str| ModelError::new(reason, format!("{} {problem}", route.label));
        match &self.stop {
            _ if self.refused => Err(fail(Reason::Refused, "refused to answer")),
            Some(StopReason::ContentFilter(_)) => Err(fail(Reason::Refused, "refused to answer")),
            Some(StopReason::MaxTokens(stop)) => {
                Err(fail(Reason::CutOff, &format!("reached its length limit before it finished ({stop})")))
            }
            Some(StopReason::Other(stop)) => {
                Err(fail(Reason::Malformed, &format!("stopped for the reason {stop:?}")))
            }
            None => Err(fail(Reason::Malformed, "did not say that its reply was complete")),
            Some(StopReason::Completed(_) | StopReason::StopSequence(_) | StopReason::ToolCall(_)) => Ok(()),
        }?;

        let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok());
        let mut reply = Reply {
            model: route.label.clone(),
            input_tokens: count(self.usage.prompt_tokens),
            output_tokens: count(self.usage.completion_tokens),
            ..Reply::default()
        };
        for part in self.content {
            match part {
                ContentPart::Text(text) => reply.text.push_str(&text),
                ContentPart::ToolCall(call) => {
                    let arguments = match call.fn_arguments {
                        arguments @ Value::Object(_) => arguments,
                        nothing if nothing.is_null() || nothing == "" => json!({}),
                        _ => {
                            return Err(fail(
                                Reason::Malformed,
                                "called a tool with arguments that are not JSON",
                            ));
                        }
                    };
                    // A name that the model made up is passed on, for the caller to refuse.
                    let tool = request.tools.iter().find(|tool| wire_name(&tool.name) == call.fn_name);
                    let name = tool.map_or(call.fn_name, |tool| tool.name.clone());
                    reply.tool_calls.push(ToolCall { id: call.call_id, name, arguments });
                }
                other => reply.reasoning.push(json!(other)),
            }
        }
        if request.tools.is_empty() && !reply.tool_calls.is_empty() {
            return Err(fail(Reason::Malformed, "called a tool, though it was offered none"));
        }
        if reply.text.trim().is_empty() && reply.tool_calls.is_empty() {
            return Err(fail(Reason::Empty, "gave an empty reply"));
        }
        Ok(reply)
    }
}

/// The value in a reply to a request with a `response_format`.
pub(super) fn structured(text: &str, validator: &Validator) -> Result<Value, ModelError> {
    let text = text.trim();
    let fenced = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    let json = fenced.map_or(text, |fenced| fenced.strip_prefix("json").unwrap_or(fenced));
    let value = serde_json::from_str(json).map_err(|_| {
        ModelError::new(
            Reason::Malformed,
            format!("the model's reply is not JSON: {}", excerpt(&text.into())),
        )
    })?;
    validator.validate(&value).map_err(|mismatch| {
        ModelError::new(
            Reason::Malformed,
            format!("the model's reply does not fit response_format: {mismatch}"),
        )
    })?;
    Ok(value)
}
