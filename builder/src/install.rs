//! Installs the packages that a project declares, with its own package manager.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use opkit_sdk_schema::{Diagnostic, Package};
use serde_json::Value;

use crate::reach::Trust;
use crate::text::decode;

pub(crate) const LOCK_FILES: [(&str, &str); 6] = [
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

/// Where `package.json` and `tsconfig.json` may be: beside the page's source, or at the app's root.
pub(crate) fn project_folders(package: &Package) -> impl Iterator<Item = PathBuf> {
    let source = package.root.join(package.manifest.ui.source.as_deref().unwrap_or("."));
    let folders: Vec<PathBuf> = source
        .ancestors()
        .take_while(|folder| folder.starts_with(&package.root))
        .map(Path::to_owned)
        .collect();
    folders.into_iter()
}

pub(crate) fn declares(package: &Package, name: &str) -> bool {
    declaring_folder(package, name).is_some()
}

fn declaring_folder(package: &Package, name: &str) -> Option<PathBuf> {
    project_folders(package).find(|folder| {
        let manifest = manifest_in(folder);
        ["dependencies", "devDependencies", "optionalDependencies"]
            .iter()
            .any(|list| manifest[list].get(name).is_some())
    })
}

fn manifest_in(folder: &Path) -> Value {
    let text = std::fs::read(folder.join("package.json")).unwrap_or_default();
    serde_json::from_str(&decode(&text)).unwrap_or_default()
}

/// A path, a URL or a workspace in a draft's package.json would have npm read or run what it names.
fn require_registry_only(manifest: &Value) -> Result<(), Diagnostic> {
    let is_range = |range: &str| {
        range == "latest"
            || range.starts_with(|first: char| first.is_ascii_digit() || "^~<>=*".contains(first))
                && range.chars().all(|c| c.is_ascii_alphanumeric() || ".-+^~<>=*| ".contains(c))
                && ![".tgz", ".tar", ".gz"]
                    .iter()
                    .any(|archive| range.to_ascii_lowercase().ends_with(archive))
    };
    let members = || manifest.as_object().into_iter().flatten();
    let setting = members()
        .map(|(key, _)| key)
        .find(|key| ["workspaces", "overrides", "packageManager"].contains(&key.as_str()));
    let lists = members().filter(|(key, _)| key.to_ascii_lowercase().ends_with("dependencies"));
    let mut dependencies = lists.filter_map(|(_, list)| list.as_object()).flatten();
    let foreign = dependencies.find(|(_, range)| !range.as_str().is_some_and(is_range)).map(|(name, _)| name);
    match setting.or(foreign) {
        None => Ok(()),
        Some(name) => Err(Diagnostic::error(
            "source/draft-dependency",
            format!("a draft's package.json cannot have `{name}` as it is"),
        )
        .hint("List only packages of the registry, each with a version range such as \"^19.0.0\".")
        .in_file("package.json")),
    }
}

fn is_installed(folder: &Path, name: &str) -> bool {
    folder.ancestors().any(|place| place.join("node_modules").join(name).is_dir())
}

/// The package manager that the nearest lock file belongs to, or npm.
fn manager(folder: &Path) -> &'static str {
    let owner = |place: &Path| LOCK_FILES.iter().find(|(lock, _)| place.join(lock).is_file());
    folder.ancestors().find_map(owner).map_or("npm", |(_, manager)| manager)
}

/// What to do about an import of this package that does not resolve.
pub(crate) fn advice(package: &Package, name: &str) -> String {
    match manager(&package.root) {
        _ if is_installed(&package.root, name) => format!("`{name}` is installed, and has no such file."),
        manager if declares(package, name) => format!("Run `{manager} install`."),
        "npm" => format!("Install it with `npm install {name}`."),
        manager => format!("Install it with `{manager} add {name}`."),
    }
}

/// Yarn 1 and its successors take each other's flags for none, and rewrite each other's lock files.
fn is_modern_yarn(mut yarn: Command, folder: &Path) -> Result<bool, Diagnostic> {
    let output = yarn.arg("--version").output().map_err(|error| Diagnostic::io("run yarn", &error))?;
    let major = decode(&output.stdout).split('.').next().and_then(|major| major.parse::<u32>().ok());
    let is_modern = major.is_some_and(|major| major > 1);
    let lock =
        folder.ancestors().find_map(|place| std::fs::read(place.join("yarn.lock")).ok()).unwrap_or_default();
    let (others_mark, other) =
        if is_modern { ("# yarn lockfile v1", "Yarn 1") } else { ("__metadata:", "Yarn 2 or later") };
    if !decode(&lock).lines().any(|line| line == others_mark) {
        return Ok(is_modern);
    }
    let message = format!("yarn.lock was written by {other}, which the `yarn` on this machine is not");
    Err(Diagnostic::error("machine/no-package-manager", message)
        .hint("Install the packages with that Yarn, then run this again."))
}

/// Installs if one of `missing` is declared and absent, and returns whether it did.
pub(crate) fn install_missing<'a>(
    package: &Package,
    mut missing: impl Iterator<Item = &'a str>,
    trust: Trust,
) -> Result<bool, Diagnostic> {
    let wanted = |name| {
        declaring_folder(package, name)
            .filter(|folder| !is_installed(folder, name))
            .map(|folder| (name, folder))
    };
    let Some((name, folder)) = missing.find_map(wanted) else { return Ok(false) };
    let manager = if trust == Trust::Draft { "npm" } else { manager(&folder) };
    if trust == Trust::Draft {
        require_registry_only(&manifest_in(&folder))?;
    }
    let program = which::which(manager).map_err(|_| {
        let get = if manager == "npm" {
            "Install Node.js, which includes npm".into()
        } else {
            format!("Install {manager}")
        };
        Diagnostic::error(
            "machine/no-package-manager",
            format!("`{name}` is not installed, and there is no `{manager}` to install it"),
        )
        .hint(format!("{get}, then run this again."))
    })?;
    let run = || {
        let mut command = Command::new(&program);
        command.current_dir(&folder).stdin(Stdio::null());
        command.envs([("FORCE_COLOR", "0"), ("YARN_IGNORE_PATH", "1"), ("YARN_NODE_LINKER", "node-modules")]);
        command
    };
    let mut command = run();
    // Besides install scripts, a project can name programs for each manager to run.
    command.arg("install").args(match manager {
        "npm" => &["--ignore-scripts", "--no-audit", "--no-fund", "--include=dev", "--git=git"][..],
        "pnpm" => &["--ignore-scripts", "--ignore-pnpmfile", "--no-frozen-lockfile"],
        "yarn" if is_modern_yarn(run(), &folder)? => &["--mode=skip-build"],
        _ => &["--ignore-scripts"],
    });
    if trust == Trust::Draft {
        // Or npm would take a project further up for the one to install into.
        command.arg("--prefix").arg(&folder);
    }
    let output = command.output();
    let output = output.map_err(|error| Diagnostic::io(format_args!("run {manager}"), &error))?;
    if output.status.success() {
        return Ok(true);
    }
    let said =
        String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    let said: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).take(8).collect();
    Err(Diagnostic::error(
        "source/install-failed",
        format!("`{manager} install` failed:\n{}", said.join("\n")),
    )
    .hint("Check the names and versions in package.json, and the network.")
    .in_file(folder.join("package.json").strip_prefix(&package.root).unwrap_or(&folder).to_string_lossy()))
}
