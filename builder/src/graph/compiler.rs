//! Reads and compiles the file behind a key.

use std::hash::Hash;
use std::path::Path;

use opkit_sdk_schema::{Package, sdk};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Key, Role, generated};
use crate::cache::Units;
use crate::page::{Content, Page, Part};
use crate::position::START;
use crate::script::{self, Dialect, Goal, Mapping};
use crate::text::{decode, extension, lost_character};
use crate::unit::{Finding, Kind, Mode, Unit};
use crate::{style, url};

/// The folder beside the entry that a build writes into.
pub(crate) const ASSETS: &str = "assets";

/// One compiled file.
pub(crate) struct Module {
    pub key: Key,
    pub name: String,
    pub source: Vec<u8>,
    /// Differs whenever the unit does.
    pub hash: u128,
    pub unit: Unit,
    /// For a file that is served, its path from the entry's folder.
    pub output: Option<String>,
    dialect: Dialect,
    mode: Mode,
    /// For a script, how it is loaded.
    goal: Option<Goal>,
}

impl Module {
    /// Whether it is left to the linker, together with all that it imports.
    pub fn is_foreign(&self) -> bool {
        matches!(self.key.role, Role::Package(_) | Role::Empty) || self.unit.commonjs
    }

    /// Whether its code is compiled from the text that the author wrote.
    pub fn is_authored_script(&self) -> bool {
        self.goal == Some(Goal::Module) && !self.unit.commonjs
    }

    /// Whether it is a script that runs as it was written, outside the bundle.
    pub fn is_classic(&self) -> bool {
        matches!(self.goal, Some(Goal::Classic | Goal::Handler))
    }

    /// Empty for code that was generated, and not written.
    pub fn mappings(&self) -> Vec<Mapping> {
        if !self.is_authored_script() && self.key.role != Role::Sdk {
            return Vec::new();
        }
        let options = script::Options {
            name: &self.name,
            goal: Goal::Module,
            mode: Some(self.mode),
            dialect: &self.dialect,
        };
        script::mappings(&decode(&self.source), options)
    }
}

pub(crate) struct Compiler<'a> {
    pub package: &'a Package,
    pub mode: Mode,
    /// Needed for the page's inline scripts and styles.
    pub page: Option<&'a Page>,
    pub cache: Option<&'a Units>,
}

impl Compiler<'_> {
    pub fn compile(&self, key: &Key, dialect: &Dialect) -> Module {
        let mut module = Module {
            key: key.clone(),
            name: name(self.package, key),
            source: Vec::new(),
            hash: 0,
            unit: Unit::default(),
            output: None,
            dialect: if key.role == Role::Sdk { Dialect::default() } else { dialect.clone() },
            mode: self.mode,
            goal: self.goal(key),
        };
        match self.read(key, &module.name) {
            Ok(source) => module.source = source,
            Err(error) => {
                let kind = Kind::Unsupported(
                    format!("cannot read the file: {error}"),
                    "Check that you may read it.".into(),
                );
                module.unit.findings.push(Finding::new(kind, START));
                return module;
            }
        }
        if matches!(key.role, Role::Package(_) | Role::Empty | Role::Page) {
            return module;
        }
        module.output = self.output(&module);
        let mut hasher = Xxh3::new();
        (&module.name, &key.role, module.goal, &module.dialect, self.mode, &module.output, &module.source)
            .hash(&mut hasher);
        let part = self.part(key);
        part.map(|part| (part.at.line, part.at.column)).hash(&mut hasher);
        module.hash = hasher.digest128();
        let compile = || {
            let mut unit = self.unit(&module);
            if matches!(key.role, Role::Script | Role::Sheet | Role::SheetText | Role::Json | Role::Raw)
                && !key.is_installed()
            {
                unit.findings.extend(lost_character(&module.source));
            }
            match part {
                Some(part) => part.place(unit),
                None => unit,
            }
        };
        module.unit = match self.cache {
            Some(cache) => cache.get_or_insert(module.hash, compile),
            None => compile(),
        };
        module
    }

    fn part(&self, key: &Key) -> Option<&Part> {
        let Role::Inline(index) = key.role else { return None };
        self.page?.parts.get(index)
    }

    fn read(&self, key: &Key, name: &str) -> std::io::Result<Vec<u8>> {
        Ok(match &key.role {
            Role::Package(_) | Role::Empty | Role::Page | Role::WasmInit => Vec::new(),
            Role::Sdk => sdk::file(&key.path).unwrap_or_default().into(),
            Role::Inline(_) => self.part(key).map(Part::text_in_place).unwrap_or_default().into(),
            Role::Glob(glob) => glob.source(self.package, name).into(),
            _ => std::fs::read(key.file())?,
        })
    }

    fn output(&self, module: &Module) -> Option<String> {
        match module.key.role {
            Role::Public => {
                let public = crate::site::public_folder(&self.package.manifest.ui);
                let path = module.name.strip_prefix(&public)?.strip_prefix('/')?;
                Some(url::relative(&self.package.manifest.ui.entry, path).trim_start_matches("./").to_owned())
            }
            Role::Asset | Role::Classic => {
                let hash = xxh3_64(&module.source) as u32;
                Some(format!(
                    "{ASSETS}/{}-{hash:08x}.{}",
                    crate::site::stem(&module.name),
                    extension(&module.name)
                ))
            }
            _ => None,
        }
    }

    fn goal(&self, key: &Key) -> Option<Goal> {
        match key.role {
            Role::Script => Some(Goal::Module),
            Role::Classic => Some(Goal::Classic),
            Role::Inline(_) => match self.part(key)?.content {
                Content::Script(goal, _) => Some(goal),
                _ => None,
            },
            _ => None,
        }
    }

    fn unit(&self, module: &Module) -> Unit {
        let text = || decode(&module.source);
        let compile = |text: &str, goal, mode| {
            script::compile(
                text,
                script::Options { name: &module.name, goal, mode, dialect: &module.dialect },
            )
        };
        let bundled = |text: &str| compile(text, Goal::Module, Some(self.mode));
        let file_name = Path::new(&module.name).file_name().unwrap_or_default().to_string_lossy();
        match (&module.key.role, module.goal) {
            (_, Some(goal @ (Goal::Classic | Goal::Handler))) => compile(&text(), goal, None),
            (Role::Inline(_), None) => style::compile(&text(), &module.name, false).unit,
            (Role::Sheet | Role::SheetText, _) => {
                let style::Compiled { unit: sheet, exports } =
                    style::compile(&text(), &module.name, module.name.ends_with(".module.css"));
                let script = match module.key.role {
                    Role::SheetText => format!("export default {};", generated::SHEET_TEXT),
                    _ => exports.unwrap_or_else(|| "export {};".into()),
                };
                with_script(sheet, bundled(&script))
            }
            (Role::Json, _) => match generated::json_exports(&text()) {
                // The linker leaves out the members that nobody reads.
                Ok(exports) if self.mode == Mode::Production => {
                    Unit { code: text().into_owned(), exports, ..Unit::default() }
                }
                Ok(exports) => bundled(&generated::json(&text(), &exports)),
                Err(finding) => Unit::failed(vec![finding]),
            },
            (Role::Raw, _) => bundled(&generated::default_export(&text())),
            (Role::Asset | Role::Public, _) => bundled(&generated::default_export(&format!(
                "./{}",
                url::encode(module.output.as_deref().unwrap_or_default())
            ))),
            (Role::WasmInit, _) => {
                Unit { findings: Vec::new(), ..bundled(&generated::wasm_init(&file_name)) }
            }
            (Role::Wasm, _) => match generated::wasm(&file_name, &module.source) {
                Some(script) => bundled(&script),
                None => Unit::failed(vec![Finding::new(
                    Kind::Syntax("this is not a WebAssembly module".into()),
                    START,
                )]),
            },
            _ => bundled(&text()),
        }
    }
}

/// A sheet together with the script that stands for it. The sheet's imports come last, so that the
/// indices in the script's code hold.
fn with_script(sheet: Unit, script: Unit) -> Unit {
    let shift = script.imports.len();
    let css = style::with_urls(&sheet.css, |index| style::placeholder(index + shift));
    let imports = script.imports.into_iter().chain(sheet.imports).collect();
    Unit { code: script.code, exports: script.exports, imports, css, ..sheet }
}

/// A file's path from the package's root, as people are shown it.
pub(crate) fn name(package: &Package, key: &Key) -> String {
    let root = package.root.to_string_lossy();
    match key.path.strip_prefix(&*root).and_then(|rest| rest.strip_prefix('/')) {
        _ if key.role == Role::Sdk => format!(".opkit/sdk/{}", key.path),
        Some(inside) => inside.to_owned(),
        // Wherever packages are installed, their class names and messages are the same.
        None => match key.path.rfind("/node_modules/") {
            Some(at) => key.path[at + 1..].to_owned(),
            None => url::relative(&format!("{root}/"), &key.path),
        },
    }
}
