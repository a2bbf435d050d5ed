//! `list`, `rollback`, `state` and `open`.

use std::path::{Path, PathBuf};

use opkit_host::Opened;
use opkit_host::api::{Application, RawDocument, Rollback};
use opkit_sdk_schema::{Diagnostic, Scope, words};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::server::Server;
use crate::mcp::tool::{Call, Reply};

/// The user's apps with their tools, and the drafts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

pub async fn list(Call { server, .. }: Call, _: List) -> Result<Reply, Diagnostic> {
    let offered = server.offered().await?;
    let applications = offered.applications.iter().map(|application| {
        let Application { id, title, description, version, digest, scope, projects, source, .. } = application;
        let mut entry = json!({ "id": id, "title": title, "version": version, "digest": digest, "tools": offered.tools_of(id) });
        let draft = Some(Path::new(source)).filter(|source| server.drafts.holds(source)).and_then(Path::file_name);
        let extras = [
            ("description", json!(description)),
            ("projects", json!((*scope == Scope::Project).then_some(projects))),
            ("draft", json!(draft.map(|name| name.to_string_lossy()))),
        ];
        extras.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| entry[key] = value);
        entry
    });
    let drafts = server.drafts.all().into_iter().map(|draft| {
        let verdict = draft.verdict().and_then(|verdict| verdict.text.lines().next().map(str::to_owned));
        json!({ "draft": draft.name, "last": verdict })
    });
    Ok(Reply::json(
        json!({ "applications": Value::from_iter(applications), "drafts": Value::from_iter(drafts) }),
    ))
}

/// Makes an app's previous version the active one again. Its data stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RollBack {
    /// The app's id.
    id: String,
}

pub async fn rollback(call: Call, RollBack { id }: RollBack) -> Result<Reply, Diagnostic> {
    let client = call.server.person().await?;
    let details = client.application(&id).await?;
    let target =
        details.versions.iter().find(|version| Some(&version.info.digest) == details.rollback_to.as_ref());
    if target.is_some_and(|target| target.info.trusted && !details.application.trusted) {
        return Err(Diagnostic::error(
            "forbidden",
            "the previous version runs unconfined, which only the user may allow",
        )
        .hint(format!("Ask them to run `opkit rollback {id}`.")));
    }
    // Without `restore_data`: whether to set newer data aside is the person's decision.
    let rollback = Rollback { digest: details.rollback_to.clone(), restore_data: false };
    let Application { version, digest, .. } = client.rollback(&id, rollback).await?.application;
    Ok(Reply::new(
        format!("{id} is back at {version}."),
        json!({ "id": id, "version": version, "digest": digest }),
    ))
}

/// What an app has stored right now: everything that the user saved or chose in it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// The app's id.
    id: String,
    /// The project's folder, for an app that works on one.
    project: Option<PathBuf>,
    /// A JSON Pointer such as `/notes/0`, to get only that part.
    pointer: Option<String>,
}

pub async fn state(
    Call { server, .. }: Call,
    State { id, project, pointer }: State,
) -> Result<Reply, Diagnostic> {
    let instance = open_instance(&server, &id, project).await?.instance_id;
    let RawDocument { version, value } = server.agent().await?.state_or_empty(&instance).await?;
    let mut value = opkit_host::json::parse(value.get())?;
    let pointer = pointer.unwrap_or_default();
    let Some(part) = value.pointer_mut(&pointer).map(Value::take) else {
        let keys: Vec<String> =
            value.as_object().into_iter().flatten().map(|(key, _)| format!("/{key}")).collect();
        let hint = match keys.is_empty() {
            true => "The app has stored nothing yet.".into(),
            false => words::suggest(&pointer, keys.iter().map(String::as_str)),
        };
        return Err(Diagnostic::error("not-found", format!("nothing is stored at `{pointer}`")).hint(hint));
    };
    Ok(Reply::json(json!({ "version": version, "value": part })))
}

/// A link for the user, which opens an app in their browser.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The app's id.
    id: String,
    /// The project's folder, for an app that works on one.
    project: Option<PathBuf>,
}

pub async fn open(Call { server, .. }: Call, Open { id, project }: Open) -> Result<Reply, Diagnostic> {
    link_to(&server, &open_instance(&server, &id, project).await?).await
}

pub async fn link_to(server: &Server, opened: &Opened) -> Result<Reply, Diagnostic> {
    let url = server.agent().await?.link(&opened.instance_id).await?.url;
    Ok(Reply::new(format!("{} is at {url}", opened.application.title), json!({ "url": url })))
}

/// The instance that an agent means. An app that has been opened on one project only needs none named.
pub async fn open_instance(
    server: &Server,
    id: &str,
    project: Option<PathBuf>,
) -> Result<Opened, Diagnostic> {
    let client = server.agent().await?;
    let project = match client.open(id, None).await {
        Err(error) if error.code == "project-required" => {
            choose_project(server, &server.person().await?.application(id).await?.application, project)?
        }
        opened => return Ok(opened?),
    };
    Ok(client.open(id, Some(&project)).await?)
}

fn choose_project(
    server: &Server,
    application: &Application,
    named: Option<PathBuf>,
) -> Result<PathBuf, Diagnostic> {
    let Application { id, projects, source, .. } = application;
    let project = match (named, projects.as_slice()) {
        (Some(named), _) => named,
        (None, [only]) => return Ok(only.clone()),
        (None, known) => {
            let known = known.iter().map(|project| format!(" It has been opened on {}.", project.display()));
            return Err(Diagnostic::error("project-required", format!("`{id}` works on a project")).hint(
                format!(
                    "Give `project`, the absolute path of a folder.{}",
                    known.take(5).collect::<String>()
                ),
            ));
        }
    };
    // Otherwise an agent could read and write any folder, by writing an app that does so.
    if !server.drafts.holds(Path::new(source)) {
        return Ok(project);
    }
    let is_allowed = |real: &PathBuf| {
        projects.contains(real) || server.project_roots.iter().any(|root| real.starts_with(root))
    };
    project.canonicalize().ok().filter(is_allowed).ok_or_else(|| {
        Diagnostic::error("forbidden", format!("the user has not given `{id}` the folder {}", project.display())).hint(
            "An app that an agent wrote gets only folders that the user chose. Ask them to open it on that folder \
             from the launcher (`opkit serve`), or to start `opkit mcp` with `--projects DIR`.",
        )
    })
}
