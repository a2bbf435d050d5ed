//! The manifest's rules beyond its shape.

use serde_json::{Map, Value};

use super::{
    Capability, MANIFEST_FILE, Manifest, Scope, is_valid_id, is_within, normalize_path, operation_schemas,
    permissions,
};
use crate::json::{JsonFile, pointer};
use crate::scenario::SCENARIO_FOLDER;
use crate::{Checked, Diagnostic, icons, limits, words};

pub(super) const ID_PATTERN: &str = "^[a-z][a-z0-9._-]{0,95}$";
const ID_RULE: &str =
    "Start with a lowercase letter and go on with lowercase letters, digits, `.`, `_` or `-`, 96 at most";

/// Capabilities of OpenProgram Applications that this host does not have.
const NOT_OFFERED: [&str; 4] = ["chat", "conversation", "speech", "audio.record"];

/// Reads as much of a manifest as is right. `check_further` may add findings that point into the file.
pub(crate) fn read(
    bytes: &[u8],
    check_further: impl FnOnce(&Manifest, &mut JsonFile<'_>),
) -> Checked<Manifest> {
    if bytes.len() > limits::MANIFEST_BYTES {
        let limit = limits::size(limits::MANIFEST_BYTES);
        return Diagnostic::error(
            "manifest/too-large",
            format!("the manifest is larger than the limit of {limit}"),
        )
        .hint("Move data out of it, into files of the package.")
        .in_file(MANIFEST_FILE)
        .into();
    }
    let (mut file, mut written) = match JsonFile::parse(MANIFEST_FILE, bytes) {
        Ok(parsed) => parsed,
        Err(finding) => return finding.into(),
    };
    name_capabilities_not_offered(&mut file, &mut written);
    let members = file.conform("manifest", Manifest::json_schema(), &written);
    let mut manifest = members.and_then(|members| file.typed(with_required(members)));
    if let Some(manifest) = &mut manifest {
        check_names(&mut file, manifest, &written);
        check_ui(&mut file, manifest);
        check_backend(&mut file, manifest, &written);
        check_project_scope(&mut file, manifest, &written);
        operation_schemas::check(&mut file, manifest);
        permissions::check(&mut file, &written);
        check_further(manifest, &mut file);
    }
    Checked { value: manifest, diagnostics: file.into_findings() }
}

/// A required member that is missing has been reported, and must not hide the other mistakes.
fn with_required(mut members: Map<String, Value>) -> Map<String, Value> {
    for required in ["id", "title", "version"] {
        members.entry(required).or_insert_with(|| "".into());
    }
    members
}

/// The items of the list at `at`, each with its pointer.
pub(crate) fn listed<'v>(written: &'v Value, at: &'v str) -> impl Iterator<Item = (String, &'v Value)> {
    let items = written.pointer(at).and_then(Value::as_array).into_iter().flatten();
    items.enumerate().map(move |(index, item)| (pointer(at, index), item))
}

fn name_capabilities_not_offered(file: &mut JsonFile<'_>, written: &mut Value) {
    let Some(capabilities) = written.get_mut("capabilities").and_then(Value::as_array_mut) else { return };
    for (index, capability) in capabilities.iter_mut().enumerate() {
        let Some(name) = capability.as_str() else { continue };
        if NOT_OFFERED.iter().any(|family| {
            name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        }) {
            let finding = Diagnostic::error("manifest/capability-not-offered", format!("opkit does not offer OpenProgram's `{name}` capability"))
                .hint("Remove it and the code that uses it. For a conversation beside the app, declare `permissions.agent`.");
            file.report(&pointer("/capabilities", index), finding);
            // Any valid name keeps the shape check from reporting the same place again.
            *capability = Capability::StorageApp.as_str().into();
        }
    }
}

fn check_names(file: &mut JsonFile<'_>, manifest: &Manifest, written: &Value) {
    if written["id"].is_string() && !is_valid_id(&manifest.id) {
        let finding = Diagnostic::error(
            "manifest/invalid-id",
            format!("`{}` is not a valid id", words::shorten(&manifest.id, 100)),
        );
        file.report("/id", finding.hint(format!("{ID_RULE}, such as `local.notes`.")));
    }
    for name in manifest.operations.keys().filter(|name| !is_valid_id(name)) {
        let finding = Diagnostic::error(
            "manifest/invalid-operation-name",
            format!("`{}` is not a valid operation name", words::shorten(name, 100)),
        );
        file.report_key(
            &pointer("/operations", name),
            finding.hint(format!("{ID_RULE}, such as `add_note`.")),
        );
    }
    if manifest.description.as_ref().is_some_and(|text| text.contains(['\n', '\r'])) {
        let finding = Diagnostic::error("manifest/invalid-value", "`description` must be one line");
        file.report("/description", finding.hint("Remove the line break."));
    }
    if let Some(icon) = manifest.icon.as_ref().filter(|icon| !icons::exists(icon)) {
        let names = icons::names();
        let names = || names.iter().map(String::as_str);
        let shares_a_word = |name: &&str| name.split('-').any(|word| icon.split('-').any(|own| own == word));
        let hint = match words::nearest(icon, names()) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None if names().any(|name| shares_a_word(&name)) => {
                words::suggest(icon, names().filter(shares_a_word))
            }
            None => "The names are listed at https://lucide.dev/icons.".into(),
        };
        let message = format!("Lucide has no glyph named `{icon}`, so the launcher shows a plain one");
        file.report("/icon", Diagnostic::warning("manifest/unknown-icon", message).hint(hint));
    }
}

/// Also normalises the paths. One that is refused becomes empty, which later checks pass over.
fn check_ui(file: &mut JsonFile<'_>, manifest: &mut Manifest) {
    let ui = &mut manifest.ui;
    let paths =
        [("root", Some(&mut ui.root)), ("entry", Some(&mut ui.entry)), ("source", ui.source.as_mut())];
    for (key, path) in paths.into_iter().filter_map(|(key, path)| Some((key, path?))) {
        let is_visible = |path: &String| {
            path == "." || path.split('/').all(|part| !part.starts_with('.') && part != "node_modules")
        };
        *path = normalize_path(path).filter(is_visible).unwrap_or_else(|| {
            let finding = Diagnostic::error("manifest/invalid-path", format!("`ui.{key}` must lie inside the package, and `{path}` does not"))
                .hint("Use a relative path without `..`. Hidden folders and `node_modules` are not part of a package.");
            file.report(&pointer("/ui", key), finding);
            String::new()
        });
    }
    let entry = ui.entry.to_lowercase();
    if !entry.is_empty() && !entry.ends_with(".html") && !entry.ends_with(".htm") {
        let finding = Diagnostic::error(
            "manifest/invalid-path",
            format!("`ui.entry` must be an HTML file, and `{}` is not", ui.entry),
        );
        file.report(
            "/ui/entry",
            finding.hint("Name the page, such as `index.html`, and load scripts from it."),
        );
        ui.entry.clear();
    }
    if is_within(&super::join(&ui.root, &ui.entry).to_lowercase(), SCENARIO_FOLDER) {
        let finding = Diagnostic::error(
            "manifest/invalid-path",
            format!("the page cannot be in `{SCENARIO_FOLDER}`, which is never served"),
        );
        file.report("/ui/root", finding.hint("Give the page a folder of its own, such as `web`."));
        ui.root.clear();
    }
    let Some(source) = ui.source.as_ref().filter(|source| !source.is_empty()) else { return };
    if is_within(source, &ui.root) {
        let finding = Diagnostic::error(
            "manifest/invalid-path",
            format!("opkit builds into `ui.root`, so `{}` must hold no source", ui.root),
        )
        .hint(format!("Give the output a folder of its own: \"root\": \"{}\".", super::join(source, "dist")));
        file.report("/ui/root", finding);
        ui.root.clear();
    }
}

fn check_backend(file: &mut JsonFile<'_>, manifest: &Manifest, written: &Value) {
    if written["backend"].is_null() && !manifest.operations.is_empty() {
        let finding = Diagnostic::error("manifest/missing-backend", "operations need a backend to run them")
            .hint(r#"Add "backend": {"kind": "python", "entry": "app:operations"}."#);
        file.report_key("/operations", finding);
    }
    for (at, dependency) in listed(written, "/backend/dependencies") {
        if let Some(dependency) = dependency.as_str().filter(|dependency| !is_pinned(dependency)) {
            let finding = Diagnostic::error(
                "manifest/unpinned-dependency",
                format!("`{dependency}` is not an exact version"),
            );
            file.report(
                &at,
                finding.hint(
                    "Write `name==version`, such as `pygments==2.19.2` or `uvicorn[standard]==0.35.0`.",
                ),
            );
        }
    }
    let mut check_reference = |at: &str, reference: &str, example: &str| {
        if python_module(reference).is_none() {
            let finding = Diagnostic::error(
                "manifest/invalid-entry",
                format!("`{reference}` does not name a Python module and something in it"),
            );
            file.report(
                at,
                finding.hint(format!(
                    "Write the module with dots and without `.py`, a colon, then the name: `{example}`."
                )),
            );
        }
    };
    if let Some(entry) = written["backend"]["entry"].as_str() {
        check_reference("/backend/entry", entry, "backend.app:operations");
    }
    let Some(backend) = &manifest.backend else { return };
    for (schema, function) in &backend.migrations {
        check_reference(&pointer("/backend/migrations", schema), function, "backend.migrations:to_2");
    }
    let is_reached = |key: &str| {
        key.parse::<u32>()
            .is_ok_and(|schema| (2..=manifest.data_schema).contains(&schema) && schema.to_string() == key)
    };
    for schema in backend.migrations.keys().filter(|key| !is_reached(key)) {
        let finding = Diagnostic::error(
            "manifest/invalid-migration",
            format!("no data is ever migrated to schema `{schema}`"),
        )
        .hint(format!(
            "A migration's key is the schema that it leads to, from 2 up to `dataSchema`, which is {}.",
            manifest.data_schema
        ));
        file.report_key(&pointer("/backend/migrations", schema), finding);
    }
}

fn check_project_scope(file: &mut JsonFile<'_>, manifest: &Manifest, written: &Value) {
    if manifest.scope == Scope::Project {
        return;
    }
    let needs_project = [Capability::ProjectRead, Capability::ProjectWrite].map(Capability::as_str);
    for (at, capability) in listed(written, "/capabilities") {
        if let Some(name) = capability.as_str().filter(|name| needs_project.contains(name)) {
            let finding = Diagnostic::warning(
                "manifest/no-project",
                format!("`{name}` is of no use to an app that has no project"),
            );
            file.report(&at, finding.hint(r#"Set "scope": "project", or remove the capability."#));
        }
    }
}

/// The module of a well-formed `module:object`.
pub(crate) fn python_module(reference: &str) -> Option<&str> {
    let is_identifier = |name: &str| {
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let (module, object) = reference.split_once(':')?;
    (module.split('.').chain(object.split('.')).all(is_identifier) && !module.ends_with(".py"))
        .then_some(module)
}

fn is_pinned(dependency: &str) -> bool {
    let is_word = |text: &str, punctuation: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    let Some((requirement, version)) = dependency.split_once("==") else { return false };
    let requirement = requirement.trim();
    let (name, extras) = match requirement.strip_suffix(']').and_then(|open| open.split_once('[')) {
        Some((name, extras)) => (name, Some(extras)),
        None => (requirement, None),
    };
    is_word(name, "._-")
        && extras.is_none_or(|extras| extras.split(',').all(|extra| is_word(extra.trim(), "._-")))
        && is_word(version.trim(), "._-+!")
}
