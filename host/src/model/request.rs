//! Our request in `genai`'s terms.

use genai::adapter::AdapterKind;
use genai::chat::{self, ChatMessage, ChatOptions, ChatRequest, ContentPart, JsonSpec, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use opkit_sdk_schema::schema::subschemas;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::route::{Format, Route};
use super::{Message, ModelConfig, ModelError, Part, Reason, Request};
use crate::runner::seconds;

pub(super) fn target(route: &Route) -> ServiceTarget {
    let model = match route.format {
        // `genai` reads options out of a name, taking `qwen-max` for an effort; see `options`.
        Format::OpenAi => ModelIden::new(AdapterKind::OpenAI, "model"),
        Format::Anthropic => ModelIden::new(AdapterKind::Anthropic, route.name.clone()),
    };
    // Local servers need no key, but `genai` insists on one.
    let auth = AuthData::from_single(route.key.as_deref().unwrap_or("none"));
    ServiceTarget { endpoint: Endpoint::from_owned(route.base.to_string()), auth, model }
}

pub(super) fn chat(request: &Request) -> ChatRequest {
    let mut messages: Vec<ChatMessage> = Vec::new();
    for message in &request.messages {
        match (message_for(message), messages.last_mut()) {
            // Anthropic wants all the results of one turn in one message.
            (next, Some(last)) if next.role == chat::ChatRole::Tool && last.role == chat::ChatRole::Tool => {
                last.content.extend(next.content);
            }
            (next, _) => messages.push(next),
        }
    }
    // Many servers enforce a schema without showing it to the model, and some ignore it.
    let format = request.response_format.as_ref().map(|schema| {
        format!("Reply with JSON alone, with no other text. It must satisfy this JSON Schema: {schema}")
    });
    let system: Vec<String> = request.system.iter().cloned().chain(format).collect();
    let tools = request.tools.iter().map(|tool| {
        chat::Tool::new(wire_name(&tool.name))
            .with_description(&tool.description)
            .with_schema(tool.input.clone())
    });
    let mut chat = ChatRequest::new(messages);
    chat.system = (!system.is_empty()).then(|| system.join("\n\n"));
    chat.tools = (!request.tools.is_empty()).then(|| tools.collect());
    chat
}

fn message_for(message: &Message) -> ChatMessage {
    match message {
        Message::User { parts } => ChatMessage::user(parts.iter().map(part_for).collect::<Vec<_>>()),
        Message::Assistant { text, tool_calls, reasoning } => {
            let reasoning = reasoning.iter().filter_map(|part| serde_json::from_value(part.clone()).ok());
            let text = (!text.is_empty()).then(|| ContentPart::from_text(text));
            let calls = tool_calls.iter().map(|call| {
                ContentPart::ToolCall(chat::ToolCall {
                    call_id: call.id.clone(),
                    fn_name: wire_name(&call.name),
                    fn_arguments: call.arguments.clone(),
                    thought_signatures: None,
                })
            });
            ChatMessage::assistant(reasoning.chain(text).chain(calls).collect::<Vec<_>>())
        }
        Message::Tool { call_id, content } => {
            ChatMessage::tool(vec![ContentPart::ToolResponse(chat::ToolResponse::new(call_id, content))])
        }
    }
}

fn part_for(part: &Part) -> ContentPart {
    match part {
        Part::Text { text } => ContentPart::from_text(text),
        Part::Image { media_type, base64 } => {
            ContentPart::from_binary_base64(media_type, base64.as_str(), None)
        }
    }
}

/// The name under which a provider knows a tool: at most 64 letters, digits, `_` and `-`.
pub fn wire_name(name: &str) -> String {
    let allowed = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    // `genai` turns a tool called `web_search` into Anthropic's own.
    if (1..=64).contains(&name.len()) && name.chars().all(allowed) && name != "web_search" {
        return name.into();
    }
    let readable: String =
        name.chars().take(55).map(|character| if allowed(character) { character } else { '_' }).collect();
    format!("{readable}_{}", hex::encode(&Sha256::digest(name)[..4]))
}

/// With `enforce_format`, the server is asked to hold the model to the `response_format`.
pub(super) fn options(
    config: &ModelConfig,
    route: &Route,
    request: &Request,
    enforce_format: bool,
) -> Result<ChatOptions, ModelError> {
    let mut options = ChatOptions::default()
        .with_capture_raw_body(true)
        .with_capture_content(true)
        .with_capture_reasoning_content(!request.tools.is_empty())
        .with_capture_tool_calls(true)
        .with_capture_usage(true)
        .with_stream_header_timeout(seconds(config.idle_timeout_s))
        .with_stream_read_timeout(seconds(config.idle_timeout_s));
    if let Some(effort) = &request.effort {
        options.reasoning_effort = Some(ReasoningEffort::from_keyword(effort).ok_or_else(|| {
            let message =
                format!("effort {effort:?} is not one of none, minimal, low, medium, high, xhigh and max");
            ModelError::new(Reason::InvalidRequest, message)
        })?);
    }
    let schema = request.response_format.as_ref().filter(|_| enforce_format);
    match route.format {
        Format::OpenAi => {
            let mut body = json!({"model": route.name});
            if let Some(schema) = schema {
                // Not strict, as `genai` would make it: that turns each optional field into a required one.
                let format = json!({"name": "reply", "schema": schema, "strict": false});
                body["response_format"] = json!({"type": "json_schema", "json_schema": format});
            }
            if let Some(max_tokens) = config.max_tokens {
                let is_openai = route.base.host_str() == Some("api.openai.com");
                body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = max_tokens.into();
            }
            options.extra_body = Some(body);
        }
        Format::Anthropic => {
            options.max_tokens = config.max_tokens;
            let schema = schema.filter(|schema| !has_open_object(schema));
            options.response_format = schema.map(|schema| JsonSpec::new("reply", schema.clone()).into());
        }
    }
    Ok(options)
}

/// Anthropic allows no keys beyond those listed, so such an object could only come back empty.
fn has_open_object(schema: &Value) -> bool {
    subschemas(schema).iter().any(|(_, part)| part["type"] == "object" && part.get("properties").is_none())
}
