//! Methods: `.hns` packages that are installed beside the apps, and run as the apps' operations do.

mod api;
mod environment;
mod library;
mod operations;
mod project_tools;
mod run;
mod tools;

use std::sync::Arc;

use opkit_hns::{Budgets, Method, Package, Sources, ToolSchemas};
use opkit_sdk_schema::{Diagnostic, words};
use serde_json::json;

pub use self::api::{
    Allowance, AllowanceChange, ExportedFunction, Installation, MethodDetails, MethodRun, MethodSummary,
};
pub(crate) use self::environment::{Performance, Toolbox};
use self::library::Library;
pub(crate) use self::operations::operation_tool_name;
use crate::api::Caller;
use crate::db::blocking;
use crate::{Error, Home, Host, Result, ids, project};

const PURPOSE_CHARS: usize = 200;

pub(crate) struct Methods {
    library: Library,
    budgets: Budgets,
}

/// Checks a package against the project tools' schemas, and any others that are known.
pub fn check(package: Package, mut schemas: ToolSchemas) -> Result<Method, Diagnostic> {
    for tool in project_tools::all() {
        schemas.entry(tool.name.clone()).or_insert_with(|| tool.input.clone());
    }
    Method::check(package, schemas)
}

pub fn is_project_tool(name: &str) -> bool {
    project_tools::named(name).is_some()
}

fn compile(sources: Sources) -> Result<Method> {
    Package::load(sources).and_then(|package| check(package, ToolSchemas::new())).map_err(Error::from)
}

/// For an export, which takes along the methods that its app names.
pub(crate) fn sources_of(home: &Home, references: &[String]) -> Result<Vec<Sources>> {
    let library = Library::of(home);
    references.iter().map(|reference| Ok(library.find(reference)?.1)).collect()
}

impl Methods {
    /// A preview finds them in the user's home.
    pub fn new(home: &Home, budgets: Budgets) -> Self {
        Self { library: Library::of(home), budgets }
    }

    async fn with_library<R: Send + 'static>(
        &self,
        work: impl FnOnce(Library) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let library = self.library.clone();
        blocking(move || work(library)).await
    }

    /// Whoever holds it is pinned to it, whatever is uninstalled or installed meanwhile.
    pub async fn load(&self, reference: &str) -> Result<Arc<Method>> {
        Ok(self.find(reference).await?.1)
    }

    async fn find(&self, reference: &str) -> Result<(MethodSummary, Arc<Method>)> {
        let reference = reference.to_owned();
        self.with_library(move |library| {
            let (summary, sources) = library.find(&reference)?;
            Ok((summary, compile(sources)?.into()))
        })
        .await
    }
}

impl Host {
    pub async fn list_methods(&self) -> Result<Vec<MethodSummary>> {
        self.methods.with_library(|library| library.list()).await
    }

    /// With so many of its latest `runs`.
    pub async fn method(&self, reference: &str, caller: Caller, runs: u8) -> Result<MethodDetails> {
        let (summary, method) = self.methods.find(reference).await?;
        let export = |export: opkit_hns::Export| ExportedFunction {
            name: export.name,
            description: export.description,
            signature: export.signature,
            input: export.input,
        };
        Ok(MethodDetails {
            contract: method.package.contract.pretty(),
            mind: method.package.mind.as_ref().map(|mind| mind.pretty()),
            types: method.types(),
            functions: method.exports().into_iter().map(export).collect(),
            output_type: method.output_type(),
            effects: method.effects(),
            runs: self.method_runs(&summary.reference(), caller, runs.into()).await?,
            method: summary,
        })
    }

    /// Runs nothing, and allows nothing.
    pub async fn install_method(&self, sources: Sources) -> Result<Installation> {
        let install = self.methods.with_library(move |library| {
            let method = compile(sources)?;
            let Package { manifest, hash, .. } = &method.package;
            let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let summary = MethodSummary {
                id: manifest.id.clone(),
                version: manifest.version.clone(),
                title: manifest.title.clone(),
                hash: hash.clone(),
                purpose: method.package.purpose().map(|text| words::shorten(&one_line(text), PURPOSE_CHARS)),
                tools: method.tools().into_iter().collect(),
                skills: manifest.skills.iter().cloned().collect(),
                installed_at: ids::now(),
                allowed: Vec::new(),
            };
            let changed = library.install(&summary, method.package.sources())?;
            Ok(Installation { method: library.find(&summary.reference())?.0, changed })
        });
        install.await.inspect(|_| self.announce_methods())
    }

    /// Its allowances go with it. Its runs stay on record, and those that are live go on.
    pub async fn uninstall_method(&self, reference: String) -> Result<MethodSummary> {
        let uninstall = self.methods.with_library(move |library| {
            let (summary, _) = library.find(&reference)?;
            library.uninstall(&summary.reference()).map(|()| summary)
        });
        uninstall.await.inspect(|_| self.announce_methods())
    }

    /// Only a person may call this.
    pub async fn change_allowances(
        &self,
        reference: String,
        change: AllowanceChange,
    ) -> Result<MethodSummary> {
        let (summary, _) = self.methods.with_library(move |library| library.find(&reference)).await?;
        let (reference, mut allowances) = (summary.reference(), Vec::new());
        for tool in change.tools {
            if !summary.tools.contains(&tool) {
                return Err(Error::new(
                    "not-declared",
                    format!("`{reference}` does not use the tool `{tool}`"),
                )
                .hint(words::suggest(&tool, summary.tools.iter().map(String::as_str))));
            }
            let project = match (change.allowed, &change.project) {
                (false, project) => project.as_ref().map(|path| path.canonicalize().unwrap_or(path.clone())),
                (true, project) if self.find_tool(&tool).await?.works_on_project() => {
                    let project = project.as_ref().ok_or_else(|| tools::needs_project(&tool))?;
                    Some(project::resolve(project, &self.home)?.into())
                }
                (true, _) => None,
            };
            allowances.push(Allowance { tool, project });
        }
        let store = self.methods.with_library(move |library| {
            library.set_allowances(&reference, &allowances, change.allowed)?;
            Ok(library.find(&reference)?.0)
        });
        store.await.inspect(|_| self.announce_methods())
    }

    fn announce_methods(&self) {
        self.broadcast(json!({"type": "methods"}));
    }
}
