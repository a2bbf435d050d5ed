//! What a tool's name stands for, and whether the person allows a run to use it.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use opkit_sdk_schema::{Scope, json::excerpt};
use parking_lot::Mutex;
use serde_json::Value;

use super::operations::{AppOperation, ChildRuns};
use super::run::Order;
use super::{Allowance, Toolbox, project_tools};
use crate::model::Tool;
use crate::runs::RunContext;
use crate::{Error, Host, Result};

pub(super) enum Source {
    Project(&'static Tool),
    App(Box<AppOperation>),
    Mcp,
}

impl Source {
    pub fn works_on_project(&self) -> bool {
        match self {
            Self::Project(_) => true,
            Self::App(operation) => operation.scope == Scope::Project,
            Self::Mcp => false,
        }
    }
}

pub(super) fn needs_project(tool: &str) -> Error {
    Error::new("not-allowed", format!("the tool `{tool}` works on a project, and none was given"))
        .hint("Name one, as with --project DIR.")
}

impl Host {
    pub(super) async fn find_tool(&self, name: &str) -> Result<Source> {
        if let Some(tool) = project_tools::named(name) {
            return Ok(Source::Project(tool));
        }
        // An app's tool has no dot in its name, so none can take the place of a server's.
        if name.contains('.') {
            return Ok(Source::Mcp);
        }
        self.find_operation(name).await?.map(|operation| Source::App(operation.into())).ok_or_else(|| {
            Error::new("tool-unavailable", format!("this host has no tool `{name}`")).hint(
                "It has `read`, `list` and `search`, APP__OPERATION for the operations that apps offer to \
                 agents, and SERVER.TOOL for the MCP servers in config.toml.",
            )
        })
    }
}

pub(super) struct AllowedTools<'a> {
    run: &'a RunContext,
    order: &'a Order,
    children: ChildRuns<'a>,
    log: Arc<Mutex<String>>,
}

impl<'a> AllowedTools<'a> {
    pub fn new(run: &'a RunContext, order: &'a Order) -> Self {
        let log = Arc::<Mutex<String>>::default();
        let shared = log.clone();
        run.read_log_from(move || shared.lock().clone());
        Self { run, order, children: ChildRuns::new(run), log }
    }

    fn note(&self, line: impl Display) {
        let _ = writeln!(self.log.lock(), "{line}");
    }

    /// Those of `names` that are allowed and can be reached. The log says why the others are left out.
    pub async fn describe(&self, names: BTreeSet<String>) -> Vec<Tool> {
        let described = names.iter().map(async |name| match self.admit(name).await? {
            Source::Project(tool) => Ok(tool.clone()),
            Source::App(operation) => Ok(operation.as_tool(name)),
            Source::Mcp => self.run.host.mcp.describe(name).await,
        });
        let described: Vec<_> = described.collect();
        let keep =
            |tool: Result<Tool>| tool.map_err(|error| self.note(format_args!("left out: {error}"))).ok();
        join_all(described).await.into_iter().filter_map(keep).collect()
    }

    async fn admit(&self, name: &str) -> Result<Source> {
        let Order { id, version, hash, project, allow_tools, .. } = self.order;
        let (host, reference) = (&self.run.host, format!("{id}@{version}"));
        let refusal = |place: String| {
            Error::new("not-allowed", format!("the tool `{name}` is not allowed{place}")).hint(format!(
                "A person allows it for one run with `--allow-tool {name}`, or for every run with \
                 `opkit method allow {reference} {name}`."
            ))
        };
        let is_for_this_run = allow_tools.iter().any(|allowed| allowed == name);
        let mut standing = Vec::new();
        if !is_for_this_run {
            let (reference, hash) = (reference.clone(), hash.clone());
            standing =
                host.methods.with_library(move |library| library.allowances(&reference, &hash)).await?;
            standing.retain(|allowance| allowance.tool == name);
            if standing.is_empty() {
                return Err(refusal(String::new()));
            }
        }
        let source = host.find_tool(name).await?;
        if source.works_on_project() {
            let project = project.as_ref().ok_or_else(|| needs_project(name))?;
            let covers = |allowance: &Allowance| {
                allowance.project.as_ref().is_some_and(|root| project.starts_with(root))
            };
            if !is_for_this_run && !standing.iter().any(covers) {
                return Err(refusal(format!(" in {}", project.display())));
            }
        }
        Ok(source)
    }

    async fn call_admitted(&self, name: &str, arguments: Value) -> Result<Value> {
        let (host, project) = (&self.run.host, self.order.project.as_deref());
        match self.admit(name).await? {
            Source::Project(_) => {
                project_tools::call(name, arguments, project.ok_or_else(|| needs_project(name))?, &host.home)
                    .await
            }
            Source::App(operation) => self.children.run(&operation, project, arguments).await,
            Source::Mcp => host.mcp.call(name, arguments).await,
        }
    }

    /// Returns once the operations that the run started have ended.
    pub async fn stop(&self) {
        self.children.cancel().await;
    }
}

impl Toolbox for AllowedTools<'_> {
    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Result<Value>> {
        let call = format!("{name} {}", excerpt(&arguments));
        let noted = move |outcome: &Result<Value>| match outcome {
            Ok(result) => self.note(format_args!("{call} → {}", excerpt(result))),
            Err(error) => self.note(format_args!("{call} → {}", error.code)),
        };
        self.call_admitted(name, arguments).inspect(noted).boxed()
    }
}
