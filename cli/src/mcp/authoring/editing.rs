//! `guide`, `create`, `read` and `edit`.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use opkit_sdk_schema::{Diagnostic, MANIFEST_FILE, manifest, words};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::drafts::{Draft, Sources, revision};
use crate::commands::design::Design;
use crate::commands::new::scaffold::{Request, scaffold};
use crate::commands::new::templates;
use crate::mcp::tool::{Call, Reply};
use crate::tasks::blocking;

const PREFACE: &str = include_str!("preface.md");
const MOST_READ_BYTES: usize = 100_000;
const MOST_FILES_LISTED: usize = 200;

/// The manual for writing an app that passes. Read it before the first `create`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Guide {}

pub async fn guide(_: Call, _: Guide) -> Result<Reply, Diagnostic> {
    let templates =
        templates::ALL.iter().map(|template| format!("- `{}`: {}\n", template.name, template.shows));
    Ok(Reply::text(format!("{PREFACE}{}\n{}", templates.collect::<String>(), templates::GUIDE)))
}

/// Starts a draft of an app from a template, from your own files, or from a template with your files laid over it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// A new name, such as `reading-list`.
    draft: String,
    /// One of those that `guide` lists. With neither this nor `files`, it is `notes`.
    template: Option<String>,
    /// For a template: the name on the launcher.
    title: Option<String>,
    /// For a template: the app's id. By default `local.DRAFT`.
    id: Option<String>,
    /// The look: `editorial-workbench`, `ledger-grid`, `field-atlas` or `kinetic-signal`.
    design: Option<String>,
    /// The text of each file by its path. Without a template they must include application.json, and DESIGN.md, tokens.css and base.css are added.
    files: Option<BTreeMap<String, String>>,
}

pub async fn create(call: Call, arguments: Create) -> Result<Reply, Diagnostic> {
    blocking(move || {
        let (drafts, _lock) = (&call.server.drafts, call.server.drafts.lock()?);
        let draft = drafts.place(&arguments.draft)?;
        if draft.folder.symlink_metadata().is_ok() {
            let problem = Diagnostic::error("draft/exists", format!("the name `{}` is taken", draft.name));
            return Err(problem.hint("Choose another, or `read` and `edit` that draft."));
        }
        // The folder was not there before, so all that a failure leaves in it is this call's own.
        let sources =
            fill(&draft, arguments).inspect_err(|_| drop(std::fs::remove_dir_all(&draft.folder)))?;
        Ok(overview(&draft, &sources, "Created"))
    })
    .await
}

fn fill(
    draft: &Draft,
    Create { template, title, id, design, files, .. }: Create,
) -> Result<Sources, Diagnostic> {
    let mut before = Sources::new();
    // Never a path: an agent could read any file through the draft's DESIGN.md.
    let design = design.as_deref().map(Design::built_in_name).transpose()?;
    let has_template = template.is_some() || files.is_none();
    if has_template {
        let template = template.as_deref().unwrap_or(templates::DEFAULT);
        scaffold(&Request {
            folder: &draft.folder,
            template,
            id: id.as_deref(),
            title: title.as_deref(),
            design,
        })?;
        before = draft.sources()?;
    }
    let mut after = before.clone();
    for (path, text) in files.into_iter().flatten() {
        after.insert(draft.admit(&path, None)?, text.into_bytes());
    }
    require_manifest(&after)?;
    if !has_template {
        add_look(draft, &mut after, &design.map_or_else(Design::preferred, Design::find)?)?;
    }
    draft.replace(&before, &after)?;
    draft.sources()
}

/// Puts the styles that the guide speaks of beside the page, where the agent has brought none of its own.
fn add_look(draft: &Draft, sources: &mut Sources, design: &Design) -> Result<(), Diagnostic> {
    let page =
        sources.keys().filter(|path| path.ends_with(".html")).min_by_key(|path| path.matches('/').count());
    let folder =
        page.map_or("web", |page| page.rsplit_once('/').map_or(".", |(folder, _)| folder)).to_owned();
    let base = (manifest::join(&folder, "base.css"), templates::BASE_CSS.to_owned());
    for (path, text) in design.files(&folder).into_iter().chain([base]) {
        sources.entry(draft.admit(&path, None)?).or_insert_with(|| text.into_bytes());
    }
    Ok(())
}

fn require_manifest(sources: &Sources) -> Result<(), Diagnostic> {
    match sources.contains_key(MANIFEST_FILE) {
        true => Ok(()),
        false => Err(Diagnostic::error("package/no-manifest", format!("a draft needs its {MANIFEST_FILE}"))
            .hint("Nothing was changed. `guide` shows what goes in it.")),
    }
}

fn overview(draft: &Draft, sources: &Sources, verb: &str) -> Reply {
    let revision = revision(sources);
    let mut text = format!(
        "{verb} draft `{}` at revision {revision}, with {}:",
        draft.name,
        words::count(sources.len(), "file")
    );
    let listed = || sources.iter().take(MOST_FILES_LISTED);
    for (path, contents) in listed() {
        let _ = write!(text, "\n{path} ({} bytes)", contents.len());
    }
    let verdict =
        draft.verdict().map(|verdict| format!("At revision {}: {}", verdict.revision, verdict.text));
    text.extend(verdict.iter().map(|verdict| format!("\n\n{verdict}")));
    let files: Vec<&String> = listed().map(|(path, _)| path).collect();
    Reply::new(text, json!({ "draft": draft.name, "revision": revision, "files": files, "verdict": verdict }))
}

/// Gives the text of a draft's files. Without `paths` it lists them, with the findings of the last check or verify.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    draft: String,
    /// Such as `["application.json", "web/main.ts"]`.
    paths: Option<Vec<String>>,
    /// How many characters of each file to skip, for one too long for a single reply.
    offset: Option<usize>,
}

pub async fn read(call: Call, Read { draft, paths, offset }: Read) -> Result<Reply, Diagnostic> {
    blocking(move || {
        let (draft, _lock) = (call.server.drafts.find(&draft)?, call.server.drafts.lock()?);
        let sources = draft.sources()?;
        let Some(paths) = paths.filter(|paths| !paths.is_empty()) else {
            return Ok(overview(&draft, &sources, "The"));
        };
        let (revision, output, offset) = (revision(&sources), draft.build_output(), offset.unwrap_or(0));
        let (mut text, mut files) = (format!("Revision {revision}"), serde_json::Map::new());
        for path in paths {
            let path = draft.admit(&path, output.as_deref())?;
            let whole = text_of(&sources, &path)?;
            let rest = &whole[whole.char_indices().nth(offset).map_or(whole.len(), |(byte, _)| byte)..];
            let part = &rest[..rest.floor_char_boundary(MOST_READ_BYTES.saturating_sub(text.len()))];
            let _ = write!(text, "\n\n--- {path}\n{part}");
            if part.len() < rest.len() {
                let _ = write!(
                    text,
                    "\n--- cut here; read on with \"offset\": {}",
                    offset + part.chars().count()
                );
            }
            files.insert(path, json!({ "text": part, "complete": part.len() == rest.len() }));
        }
        Ok(Reply::new(text, json!({ "revision": revision, "files": files })))
    })
    .await
}

fn existing<'s>(sources: &'s Sources, path: &str) -> Result<&'s [u8], Diagnostic> {
    sources.get(path).map(Vec::as_slice).ok_or_else(|| {
        Diagnostic::error("draft/no-such-file", format!("the draft has no file `{path}`"))
            .hint(words::suggest(path, sources.keys().map(String::as_str)))
    })
}

fn text_of<'s>(sources: &'s Sources, path: &str) -> Result<&'s str, Diagnostic> {
    str::from_utf8(existing(sources, path)?).map_err(|_| {
        Diagnostic::error("draft/not-text", format!("`{path}` is not text"))
            .hint("It can only be replaced or deleted.")
    })
}

/// Writes, patches and deletes files of a draft, in order: all of the changes or none. Gives the new revision.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    draft: String,
    /// The revision that your last `create`, `read` or `edit` gave. The edit is refused if the draft has changed since.
    base: String,
    changes: Vec<Change>,
}

/// A path with one of: `text`; `old` and `new`; `base64`; `delete`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Change {
    path: String,
    /// The file's whole new text.
    text: Option<String>,
    /// Text that occurs exactly once in the file.
    old: Option<String>,
    /// What replaces `old`.
    new: Option<String>,
    /// The whole of a file that is not text.
    base64: Option<String>,
    delete: Option<bool>,
}

pub async fn edit(call: Call, Edit { draft, base, changes }: Edit) -> Result<Reply, Diagnostic> {
    blocking(move || {
        let (draft, _lock) = (call.server.drafts.find(&draft)?, call.server.drafts.lock()?);
        let (before, output) = (draft.sources()?, draft.build_output());
        if revision(&before) != base {
            return Err(Diagnostic::error(
                "draft/stale",
                "the draft has changed since that revision, so nothing was edited",
            )
            .hint("`read` the files again, and edit from the revision that it gives."));
        }
        let mut after = before.clone();
        for (index, change) in changes.into_iter().enumerate() {
            let applied =
                draft.admit(&change.path, output.as_deref()).and_then(|path| change.apply(path, &mut after));
            applied.map_err(|problem| Diagnostic {
                message: format!("changes[{index}]: {}; nothing was edited", problem.message),
                ..problem
            })?;
        }
        require_manifest(&after)?;
        draft.replace(&before, &after)?;
        let revision = revision(&draft.sources()?);
        Ok(Reply::new(format!("Edited. The revision is now {revision}."), json!({ "revision": revision })))
    })
    .await
}

impl Change {
    fn apply(self, path: String, sources: &mut Sources) -> Result<(), Diagnostic> {
        let invalid = |message: String| Diagnostic::error("usage/arguments", message);
        let contents = match (self.text, self.old, self.new, self.base64, self.delete.unwrap_or(false)) {
            (Some(text), None, None, None, false) => text.into_bytes(),
            (None, Some(old), Some(new), None, false) => {
                patch(text_of(sources, &path)?, &path, &old, &new)?.into_bytes()
            }
            (None, None, None, Some(encoded), false) => BASE64_STANDARD
                .decode(encoded)
                .map_err(|error| invalid(format!("`base64` is not valid: {error}")))?,
            (None, None, None, None, true) => {
                existing(sources, &path)?;
                sources.remove(&path);
                return Ok(());
            }
            _ => {
                return Err(invalid(
                    "give exactly one of: `text`; `old` and `new`; `base64`; `delete`".into(),
                ));
            }
        };
        sources.insert(path, contents);
        Ok(())
    }
}

fn patch(text: &str, path: &str, old: &str, new: &str) -> Result<String, Diagnostic> {
    // A model writes LF, whatever the person's editor saved.
    let as_saved = |part: &str| match text.contains("\r\n") && !text.contains(old) {
        true => part.replace('\n', "\r\n"),
        false => part.to_owned(),
    };
    let (old, new) = (as_saved(old), as_saved(new));
    let (problem, hint) = match (text.find(&old), text.rfind(&old)) {
        (Some(first), Some(last)) if first == last => return Ok(text.replacen(&old, &new, 1)),
        (Some(_), _) => ("occurs more than once", "Add neighbouring lines until it is unique."),
        (None, _) => ("does not occur", "Copy it exactly as `read` gives it, spaces included."),
    };
    Err(Diagnostic::error("draft/patch-failed", format!("`old` {problem} in {path}")).hint(hint))
}
