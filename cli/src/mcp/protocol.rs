//! MCP on stdio, by `rmcp`, for clients that open with `initialize` and those that use `server/discover`.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use opkit_sdk_schema::Diagnostic;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult,
    ErrorCode, ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, watch};

use super::server::Server;
use super::tool::{Call, Reply};
use super::using::Offered;
use super::{inbound, views};
use crate::tasks::interruption;

const INSTRUCTIONS: &str = "opkit makes and runs small apps for the user. To make one: read `guide`, `create` a draft, \
    `edit` it, `verify` until it passes, look at a `screenshot`, then `register`. To use one: `list`, `state`, and \
    the tools named ID__OPERATION; ID__open shows it to the user.";

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Returns when the client has gone. Runs go on in the host; verifications are cleared away.
pub async fn serve(server: Arc<Server>) -> Result<(), Diagnostic> {
    let interrupted = interruption()?;
    let (mut feed, input) = tokio_util::io::simplex::new(64 << 10);
    let input_ended = server.input_ended.clone();
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        while let Ok(Some(line)) = inbound::next_line(&mut stdin)
            && runtime.block_on(feed.write_all(line.as_bytes())).is_ok()
        {}
        let _ = runtime.block_on(feed.shutdown());
        input_ended.cancel();
    });
    let conversation = async {
        match Handler(server.clone(), Mutex::default()).serve((input, tokio::io::stdout())).await {
            Ok(service) => drop(service.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => {
                let problem =
                    Diagnostic::error("usage/mcp", format!("the client does not speak MCP: {error}"));
                return Err(problem.hint("`opkit mcp` is for an MCP client to start."));
            }
        }
        Ok(())
    };
    let ended = tokio::select! {
        ended = conversation => ended,
        () = interrupted => Ok(()),
        never = server.catalog.follow(&server.home) => match never {},
    };
    server.jobs.abandon().await;
    ended
}

struct Handler(Arc<Server>, Mutex<Option<Listed>>);

/// The tools as they were last listed, which are cheap to clone.
struct Listed {
    offered: Arc<Offered>,
    tools: Vec<rmcp::model::Tool>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = json!({
            "tools": { "listChanged": true },
            "resources": {},
            "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": [views::MIME_TYPE] } },
        });
        ServerConfig::new(typed(capabilities).unwrap_or_default())
            .with_server_info(rmcp::model::Implementation::new("opkit", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offered = self.0.offered().await.map_err(failure)?;
        let mut listed = self.1.lock().await;
        let tools = match listed.take().filter(|listed| Arc::ptr_eq(&listed.offered, &offered)) {
            Some(listed) => listed.tools,
            None => {
                let tools = self.0.fixed_tools.iter().chain(&offered.tools);
                tools.map(|tool| typed(tool.definition.clone())).collect::<Result<_, _>>()?
            }
        };
        Ok(ListToolsResult::with_all_items(listed.insert(Listed { offered, tools }).tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (progress, updates) = watch::channel(String::new());
        let call = Call { server: self.0.clone(), progress };
        let reply = tokio::select! {
            reply = Server::call(call, &request.name, request.arguments.unwrap_or_default().into()) => reply,
            never = report_progress(updates, &context) => match never {},
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
        };
        let unknown = || ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None);
        Ok(result_of(reply.ok_or_else(unknown)?)?.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(typed(views::resources(&self.0).await.map_err(failure)?)?))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let content = views::read(&self.0, &request.uri).await.map_err(failure)?;
        Ok(ReadResourceResult::new(vec![typed(content)?]).into())
    }

    async fn on_custom_request(
        &self,
        CustomRequest { method, params, .. }: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match params.unwrap_or_default()["reason"].as_str().filter(|_| method == inbound::REFUSED) {
            Some(reason) => ErrorData::invalid_request(reason.to_owned(), None),
            None => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None),
        })
    }

    /// A client that opened with `initialize` is told of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.0.catalog.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.0.catalog.changes();
        loop {
            tokio::select! {
                Ok(()) = changes.changed() => drop(subscription.sink().notify_tool_list_changed().await),
                () = subscription.cancelled() => return Ok(()),
                () = self.0.input_ended.cancelled() => return Ok(()),
            }
        }
    }
}

async fn report_progress(
    mut updates: watch::Receiver<String>,
    context: &RequestContext<RoleServer>,
) -> std::convert::Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        // The number must rise with each notice, whatever the work's own count does.
        let mut sent = 0.0;
        while updates.changed().await.is_ok() {
            sent += 1.0;
            let message = updates.borrow_and_update().clone();
            let _ = context
                .peer
                .notify_progress(ProgressNotificationParam::new(token.clone(), sent).with_message(message))
                .await;
            tokio::time::sleep(PROGRESS_INTERVAL).await;
        }
    }
    std::future::pending().await
}

fn result_of(reply: Reply) -> Result<CallToolResult, ErrorData> {
    let picture = reply.png.map(|png| ContentBlock::image(BASE64_STANDARD.encode(png), "image/png"));
    let content = [ContentBlock::text(reply.text)].into_iter().chain(picture).collect();
    let mut result =
        if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = reply.structured;
    result.meta = reply.meta.map(typed).transpose()?;
    Ok(result)
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

fn failure(problem: Diagnostic) -> ErrorData {
    let text = Reply::from(problem.clone()).text;
    match problem.code.as_str() {
        "not-found" => ErrorData::resource_not_found(text, None),
        _ => ErrorData::internal_error(text, None),
    }
}
