//! Carries out a page's calls, as the view around it would in the launcher.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use opkit_host::api::Submission;
use opkit_host::json::to_value;
use opkit_host::{Client, Error, Result};
use opkit_sdk_schema::{Diagnostic, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::mcp::server::Server;
use crate::mcp::tool::{Call, Reply};

/// A file travels as one message, and clients hold each message whole.
const MOST_FILE_BYTES: usize = 16 << 20;

/// Used by an app's own page. It is of no use to a model.
#[derive(Deserialize, JsonSchema)]
pub struct ViewCall {
    id: String,
    digest: String,
    page_seal: String,
    instance: String,
    instance_seal: String,
    method: String,
    args: Vec<Value>,
}

/// A refusal by the host is an answer too: the page rejects with its code.
pub async fn call(Call { server, .. }: Call, call: ViewCall) -> Result<Reply, Diagnostic> {
    let client = server.person().await?;
    if !client.is_sealed(&["page", &call.id, &call.digest], &call.page_seal)
        || !client.is_sealed(&["instance", &call.id, &call.instance], &call.instance_seal)
    {
        return Err(Diagnostic::error("forbidden", "only an app's own page may use this tool")
            .hint("Use the tools named ID__OPERATION."));
    }
    let answer = match carry_out(&server, &client, call).await {
        Ok(value) => json!({ "value": value }),
        Err(error) => json!({ "refusal": { "code": error.code, "message": error.message } }),
    };
    Ok(Reply::new("For the page.", answer))
}

async fn carry_out(server: &Server, client: &Client, call: ViewCall) -> Result<Value> {
    let ViewCall { instance, digest, method, args, .. } = &call;
    let own_run = async |run: &str, after| match client.status(run, after).await? {
        status if status.run.instance_id == *instance => Ok(status),
        _ => Err(Error::new("not-found", "this app has no such run")),
    };
    Ok(match method.as_str() {
        "load" => to_value(&client.state(instance).await?)?,
        "save" => {
            let (value, version) = arguments(method, args)?;
            json!(client.save(instance, value, version, digest).await?)
        }
        "run" => {
            let (operation, input, key) = arguments(method, args)?;
            let submission =
                Submission { operation, input, request_key: Some(key), digest: Some(digest.clone()) };
            json!(client.submit(instance, submission, Duration::ZERO).await?)
        }
        "runs" => to_value(&client.runs(instance).await?)?,
        "status" => {
            let (run, after): (String, u64) = arguments(method, args)?;
            to_value(&own_run(&run, after).await?)?
        }
        "cancel" => {
            let (run,): (String,) = arguments(method, args)?;
            json!(client.cancel(&own_run(&run, u64::MAX).await?.run.id).await?)
        }
        "answer" => {
            let (run, request_id, answer): (String, String, Value) = arguments(method, args)?;
            json!(client.answer(&own_run(&run, u64::MAX).await?.run.id, &request_id, answer).await?)
        }
        "files.read" => {
            let (path,): (String,) = arguments(method, args)?;
            read_file(client, instance, &path).await?
        }
        "events" => {
            let (view, cursor): (String, u64) = arguments(method, args)?;
            server.feeds.poll(client, instance, &view, cursor, &server.input_ended).await?
        }
        _ => {
            return Err(Error::new(
                "not-available",
                format!("{method}() works only when the app is open in opkit itself"),
            ));
        }
    })
}

fn arguments<T: DeserializeOwned>(method: &str, args: &[Value]) -> Result<T> {
    serde_json::from_value(args.into())
        .map_err(|error| Error::new("invalid-argument", format!("{method}(): {error}")))
}

async fn read_file(client: &Client, instance: &str, path: &str) -> Result<Value> {
    let file = client.file(instance, path).await?;
    if file.content_length().is_none_or(|bytes| bytes > MOST_FILE_BYTES as u64) {
        let limit = limits::size(MOST_FILE_BYTES);
        return Err(Error::new(
            "too-large",
            format!("a file over {limit} can only be read when the app is open in opkit itself"),
        ));
    }
    let media_type =
        file.headers().get("content-type").and_then(|header| header.to_str().ok()).map(str::to_owned);
    let bytes = file.bytes().await.map_err(|error| Error::new("disconnected", error.to_string()))?;
    Ok(json!({ "type": media_type, "base64": BASE64_STANDARD.encode(bytes) }))
}
