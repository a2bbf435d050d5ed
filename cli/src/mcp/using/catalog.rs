//! The tools that come and go with the registered apps.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use opkit_host::api::Application;
use opkit_host::{Client, Events, Filter, Home};
use opkit_sdk_schema::{Diagnostic, Operation, Scope};
use serde_json::json;
use tokio::sync::{Mutex, watch};

use super::names::{self, Subject};
use super::{runs, wire_schema};
use crate::mcp::tool::{Effect, Tool};
use crate::mcp::views;

/// How soon a host that someone else starts is noticed.
const LOOK_FOR_HOST: Duration = Duration::from_millis(250);
/// A longer output schema costs a model more than it helps.
const MOST_OUTPUT_SCHEMA_BYTES: usize = 600;

#[derive(Default)]
pub struct Catalog {
    offered: Mutex<Arc<Offered>>,
    changed: watch::Sender<()>,
}

/// The enabled apps, each with its operations, and their tools. Both are in the order of the ids.
#[derive(Default)]
pub struct Offered {
    pub applications: Vec<Application>,
    pub tools: Vec<Tool>,
    /// The id of the app that each tool belongs to.
    owners: Vec<String>,
}

impl Offered {
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    pub fn tools_of(&self, id: &str) -> Vec<&str> {
        let first = self.owners.partition_point(|owner| owner.as_str() < id);
        let count = self.owners[first..].partition_point(|owner| owner == id);
        self.tools[first..first + count].iter().map(Tool::name).collect()
    }

    fn is_made_of(&self, mut listed: Vec<Application>) -> bool {
        fn shown(application: &Application) -> impl PartialEq {
            (&application.digest, &application.title, &application.source, &application.projects)
        }
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        self.applications.iter().map(shown).eq(listed.iter().map(shown))
    }

    fn of(mut applications: Vec<Application>) -> Self {
        applications.sort_by(|a, b| a.id.cmp(&b.id));
        let subjects: Vec<(&Application, Option<(&String, &Operation)>)> = (applications.iter())
            .flat_map(|application| {
                let for_agents =
                    application.operations.iter().flatten().filter(|(_, operation)| operation.agent);
                [None].into_iter().chain(for_agents.map(Some)).map(move |operation| (application, operation))
            })
            .collect();
        let named: Vec<Subject> = (subjects.iter())
            .map(|(application, operation)| {
                (application.id.as_str(), operation.map(|(name, _)| name.as_str()))
            })
            .collect();
        let tools =
            subjects.iter().zip(names::assign(&named)).map(|((application, operation), tool_name)| {
                let mut tool = match operation {
                    Some((name, operation)) => operation_tool(&tool_name, application, name, operation),
                    None => views::open_tool(&tool_name, application),
                };
                if let Some(arguments) = tool.definition["inputSchema"]["properties"].as_object_mut()
                    && application.scope == Scope::Global
                {
                    arguments.shift_remove("project");
                }
                tool
            });
        let (tools, owners) = (tools.collect(), named.iter().map(|(id, _)| (*id).to_owned()).collect());
        Self { applications, tools, owners }
    }
}

impl Catalog {
    /// Asks the host. `client` is an agent's, which sees no disabled app.
    pub async fn refresh(&self, client: &Client) -> Result<Arc<Offered>, Diagnostic> {
        let mut offered = self.offered.lock().await;
        if offered.applications.is_empty() || !offered.is_made_of(client.applications(false).await?) {
            *offered = Arc::new(Offered::of(client.applications_in_full().await?));
        }
        Ok(offered.clone())
    }

    /// What was last listed if that has the tool, since the host checks each call anyway.
    pub async fn offering(&self, tool: &str, client: &Client) -> Result<Arc<Offered>, Diagnostic> {
        let offered = self.offered.lock().await.clone();
        if offered.tool(tool).is_some() { Ok(offered) } else { self.refresh(client).await }
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Announces each change of the catalog, whoever makes it and whichever host holds the home by then.
    pub async fn follow(&self, home: &Home) -> Infallible {
        let filter = Filter { only: Some(vec!["catalog".into()]), instance: None };
        let mut may_have_missed = false;
        loop {
            if let Some(mut events) = Events::of_running_host(home, &filter).await {
                while std::mem::take(&mut may_have_missed) || events.next().await.is_some() {
                    self.changed.send_replace(());
                }
            }
            may_have_missed = true;
            tokio::time::sleep(LOOK_FOR_HOST).await;
        }
    }
}

fn operation_tool(tool_name: &str, application: &Application, name: &str, operation: &Operation) -> Tool {
    let (id, operation_name) = (application.id.clone(), name.to_owned());
    let mut tool = Tool::new(tool_name, Effect::Changes, move |call, arguments| {
        runs::operate(call, id.clone(), operation_name.clone(), arguments)
    });
    let mut description =
        format!("{}: {}", application.title, operation.description.as_deref().unwrap_or(name));
    let output = wire_schema::without_references(&operation.output).to_string();
    if (3..=MOST_OUTPUT_SCHEMA_BYTES).contains(&output.len()) {
        description += &format!("\nThe run's `result` fits {output}");
    }
    tool.definition["description"] = description.into();
    let schema = &mut tool.definition["inputSchema"];
    schema["properties"]["input"] = wire_schema::without_references(&operation.input);
    if wire_schema::needs_a_value(&operation.input) {
        schema["required"] = json!(["input"]);
    }
    tool
}
