//! Reads a scenario and holds it against its app's manifest.

use std::collections::HashMap;

use serde_json::Value;

use super::{Scenario, ScenarioFile, empty_input, name_of};
use crate::json::{JsonFile, pointer};
use crate::manifest::normalize_path;
use crate::manifest::rules::listed;
use crate::schema::Validator;
use crate::{Capability, Checked, Diagnostic, Manifest, Severity, limits, words};

impl ScenarioFile {
    /// Reads the scenario at the package path `path`. Without a manifest, only its own form is checked.
    pub fn parse(path: &str, bytes: &[u8], manifest: Option<&Manifest>) -> Checked<Self> {
        if bytes.len() > limits::SCENARIO_BYTES {
            let limit = limits::size(limits::SCENARIO_BYTES);
            return Diagnostic::error(
                "scenario/too-large",
                format!("the scenario is larger than the limit of {limit}"),
            )
            .hint("Give it less data, or split it.")
            .in_file(path)
            .into();
        }
        let (mut file, written) = match JsonFile::parse(path, bytes) {
            Ok(parsed) => parsed,
            Err(finding) => return finding.into(),
        };
        let members = file.conform("scenario", Scenario::json_schema(), &written);
        check_form(&mut file, &written);
        if let Some(manifest) = manifest {
            check_start(&mut file, &written, manifest);
            check_peers(&mut file, &written, manifest);
            check_runs(&mut file, &written, manifest);
        }
        drop(written);
        let value = members.and_then(|members| file.typed(members)).map(|scenario| Self {
            name: name_of(path).unwrap_or(path).to_owned(),
            file: path.to_owned(),
            scenario,
            step_positions: file.element_positions("/steps"),
            kept_positions: file.element_positions("/kept"),
        });
        Checked { value, diagnostics: file.into_findings() }
    }
}

fn steps(written: &Value) -> impl Iterator<Item = (String, &Value)> {
    listed(written, "/steps").chain(listed(written, "/kept"))
}

fn check_form(file: &mut JsonFile<'_>, written: &Value) {
    if written["steps"].as_array().is_some_and(Vec::is_empty) {
        let finding = Diagnostic::error("scenario/no-steps", "the scenario has no steps");
        file.report(
            "/steps",
            finding.hint("Add some, or delete the file: with no scenarios, `opkit verify` finds its own."),
        );
    }
    let project_paths = written["project"].as_object().into_iter().flat_map(|files| files.keys());
    for path in project_paths.filter(|path| normalize_path(path).is_none_or(|path| path == ".")) {
        let finding =
            Diagnostic::error("scenario/invalid-path", format!("`{path}` is not a file inside the project"));
        file.report_key(
            &pointer("/project", path),
            finding.hint("Use a relative path without `..`, such as `docs/a.txt`."),
        );
    }
    for (at, step) in steps(written) {
        if let Some(state) =
            step["state"].as_str().filter(|state| !state.is_empty() && !state.starts_with('/'))
        {
            let finding =
                Diagnostic::error("scenario/invalid-pointer", format!("`{state}` is not a JSON Pointer"));
            let meant = state.replace(['.', '['], "/").replace(']', "");
            file.report(
                &pointer(&at, "state"),
                finding.hint(format!("Put a slash before each key: `/{meant}`.")),
            );
        }
        if let Some(path) = step["with"]
            .as_str()
            .filter(|path| step.get("upload").is_some() && normalize_path(path).is_none())
        {
            let finding = Diagnostic::error(
                "scenario/invalid-path",
                format!("`{path}` lies outside the project and the package"),
            );
            file.report(
                &pointer(&at, "with"),
                finding.hint("Add the file to the scenario's `project`, and name it by that path."),
            );
        }
        for key in ["fill", "select", "upload", "click", "control", "in"] {
            let names_nothing = |query: &serde_json::Map<_, _>| {
                ["role", "name", "css"].iter().all(|key| !query.contains_key(*key))
            };
            if step[key].as_object().is_some_and(names_nothing) {
                let finding = Diagnostic::error("scenario/empty-target", "this target names nothing");
                file.report(
                    &pointer(&at, key),
                    finding.hint("Give it a `role`, a `name` or a `css` selector."),
                );
            }
        }
    }
}

fn check_start(file: &mut JsonFile<'_>, written: &Value, manifest: &Manifest) {
    if !manifest.can(Capability::StorageApp) {
        let stateful = steps(written)
            .filter(|(_, step)| step.get("state").is_some())
            .map(|(at, _)| pointer(&at, "state"));
        for at in stateful.chain(written.get("start").map(|_| "/start".into())) {
            let finding = Diagnostic::error("scenario/no-storage", "the app stores nothing");
            file.report_key(&at, finding.hint("Add `storage.app` to the manifest's capabilities."));
        }
    }
    let Some(from) = written["start"]["dataSchema"].as_u64().and_then(|from| u32::try_from(from).ok()) else {
        return;
    };
    let to = manifest.data_schema;
    let finding = if from > to {
        Diagnostic::error(
            "scenario/invalid-start",
            format!("data of schema {from} is newer than the app's, {to}"),
        )
        .hint("Lower it, or raise the manifest's `dataSchema`.")
    } else if let Some(missing) =
        (from.max(1)..to).map(|schema| schema + 1).find(|schema| manifest.migration(*schema).is_none())
    {
        Diagnostic::error(
            "scenario/invalid-start",
            format!("data of schema {from} cannot reach {to}: no migration leads to {missing}"),
        )
        .hint(format!("Add \"{missing}\" to the manifest's `backend.migrations`."))
    } else {
        return;
    };
    file.report("/start/dataSchema", finding);
}

/// What is scripted must be declared, or the host would refuse the call before it got that far.
fn check_peers(file: &mut JsonFile<'_>, written: &Value, manifest: &Manifest) {
    let keys = |member: &str| written[member].as_object().into_iter().flat_map(|scripted| scripted.keys());
    let tools = || manifest.permissions.tools.iter().map(|tool| tool.name.as_str());
    for name in keys("tools").filter(|name| tools().all(|declared| declared != *name)) {
        let finding =
            Diagnostic::error("scenario/undeclared", format!("the manifest declares no tool `{name}`"));
        file.report_key(&pointer("/tools", name), finding.hint(words::suggest(name, tools())));
    }
    let prefixes = || manifest.permissions.https.iter().map(|scope| scope.prefix.as_str());
    let is_declared = |url: &str| prefixes().any(|prefix| url.starts_with(prefix) || prefix.starts_with(url));
    for url in keys("https").filter(|url| !is_declared(url)) {
        let finding =
            Diagnostic::error("scenario/undeclared", format!("no declared HTTPS scope has `{url}`"));
        file.report_key(&pointer("/https", url), finding.hint(words::suggest(url, prefixes())));
    }
    for (at, _) in
        steps(written).filter(|(_, step)| step.get("say").is_some() && manifest.permissions.is_empty())
    {
        let finding = Diagnostic::error("scenario/undeclared", "only a task surface has the host's text box");
        file.report_key(&pointer(&at, "say"), finding.hint("Declare `permissions.agent` in the manifest."));
    }
}

fn check_runs(file: &mut JsonFile<'_>, written: &Value, manifest: &Manifest) {
    let mut validators = HashMap::new();
    for (at, step) in steps(written) {
        let Some(name) = step["run"].as_str().filter(|_| file.has_room_for(Severity::Error)) else {
            continue;
        };
        let Some(operation) = manifest.operations.get(name) else {
            let finding = Diagnostic::error(
                "scenario/unknown-operation",
                format!("the manifest declares no operation `{name}`"),
            );
            let hint = words::suggest(name, manifest.operations.keys().map(String::as_str));
            file.report(&pointer(&at, "run"), finding.hint(hint));
            continue;
        };
        let nothing = empty_input();
        for (key, value, side, schema) in [
            ("input", step.get("input").or(Some(&nothing)), "input", &operation.input),
            ("result", step.get("result"), "output", &operation.output),
        ] {
            let Some(value) = value else { continue };
            let validator = validators.entry((name, side)).or_insert_with(|| Validator::new(schema));
            if let Ok(Err(mismatch)) = validator.as_ref().map(|validator| validator.validate(value)) {
                let finding = Diagnostic::error(
                    "scenario/schema-mismatch",
                    format!("this {key} does not fit `{name}`: {}", mismatch.message),
                );
                file.report(
                    &format!("{at}/{key}{}", mismatch.pointer),
                    finding.hint(format!("Make it fit the operation's `{side}` schema.")),
                );
            }
        }
    }
}
