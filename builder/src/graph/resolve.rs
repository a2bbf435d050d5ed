//! Finds the file that an import names, as Node and TypeScript would for a browser.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opkit_sdk_schema::{Package, sdk};
use oxc_resolver::{Resolution, ResolveError, ResolveOptions, TsConfig, TsconfigDiscovery};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Glob, Key, Role};
use crate::reach::{Reach, Trust};
use crate::script::Dialect;
use crate::unit::{Import, ImportKind, Kind, Mode};
use crate::url::{Url, is_path};

pub(crate) type Edge = Result<Key, Unresolved>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unresolved {
    NotFound,
    Remote,
    /// Hidden, or outside the package.
    Private,
    Refused(Kind),
    /// A `package.json` or tsconfig stands in the way; the text says how.
    Invalid(String),
}

fn list(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// The settings for resolving a script's imports.
pub(crate) fn options(mode: Mode, condition: &str) -> ResolveOptions {
    let mode = if mode == Mode::Production { "production" } else { "development" };
    ResolveOptions {
        condition_names: list(&["browser", "module", condition, mode]),
        main_fields: list(&["browser", "module", "jsnext:main", "main"]),
        alias_fields: vec![list(&["browser"])],
        extensions: list(&[".js", ".mjs", ".json", ".ts", ".tsx", ".jsx", ".mts"]),
        node_path: false,
        ..Default::default()
    }
}

/// The module that a resolved file is.
pub(crate) fn key_of(resolution: &Resolution, query: &str, kind: &ImportKind) -> Result<Key, Kind> {
    let mut key = Key::new(resolution.path(), Role::Script);
    key.role = match Role::of(&key.path, query, kind)? {
        Role::Script if key.is_installed() => Role::Package(
            resolution.package_json().map(|manifest| manifest.realpath().to_string_lossy().into()),
        ),
        role => role,
    };
    Ok(key)
}

/// Remembers what it has seen of the disk: make a new one when files come or go.
pub(crate) struct Resolver {
    pub reach: Reach,
    root: PathBuf,
    source: PathBuf,
    scripts: oxc_resolver::Resolver,
    sheets: oxc_resolver::Resolver,
    folders: Mutex<FxHashMap<PathBuf, Arc<Folder>>>,
}

/// What the files of one folder share.
pub(crate) struct Folder {
    tsconfig: Result<Option<Arc<TsConfig>>, ResolveError>,
    pub dialect: Dialect,
    packages: Mutex<FxHashMap<String, Edge>>,
}

impl Resolver {
    pub fn new(package: &Package, mode: Mode, trust: Trust) -> Self {
        let script_options = ResolveOptions {
            extensions: list(&[".tsx", ".ts", ".jsx", ".js", ".mjs", ".mts", ".json"]),
            extension_alias: vec![
                (".js".into(), list(&[".js", ".ts", ".tsx"])),
                (".jsx".into(), list(&[".jsx", ".tsx"])),
                (".mjs".into(), list(&[".mjs", ".mts"])),
            ],
            tsconfig: Some(TsconfigDiscovery::Auto),
            ..options(mode, "import")
        };
        let scripts = oxc_resolver::Resolver::new(script_options);
        let sheets = scripts.clone_with_options(ResolveOptions {
            extensions: list(&[".css"]),
            main_fields: list(&["style", "main"]),
            tsconfig: Some(TsconfigDiscovery::Auto),
            ..options(mode, "style")
        });
        let source =
            package.root.join(package.manifest.ui.source.as_deref().unwrap_or(".")).components().collect();
        Self {
            reach: Reach::new(&package.root, trust),
            root: package.root.clone(),
            source,
            scripts,
            sheets,
            folders: Mutex::default(),
        }
    }

    /// The folder that the imports of a module are relative to.
    fn base<'a>(&'a self, key: &'a Key) -> &'a Path {
        if key.role == Role::Sdk { &self.source } else { key.folder() }
    }

    pub fn folder(&self, key: &Key) -> Arc<Folder> {
        let path = self.base(key);
        if let Some(folder) = self.folders.lock().get(path) {
            return folder.clone();
        }
        let tsconfig = self.tsconfig(path);
        let dialect = tsconfig.iter().flatten().next().map(|tsconfig| dialect(tsconfig)).unwrap_or_default();
        let folder = Arc::new(Folder { tsconfig, dialect, packages: Mutex::default() });
        self.folders.lock().insert(path.to_owned(), folder.clone());
        folder
    }

    /// The tsconfig that covers TypeScript in the folder, through `references` too; else the app's own.
    fn tsconfig(&self, folder: &Path) -> Result<Option<Arc<TsConfig>>, ResolveError> {
        if let Some(covering) = self.scripts.find_tsconfig(folder.join("module.ts"))? {
            return Ok(Some(covering));
        }
        let places = [&self.source, &self.root].into_iter().filter(|place| folder.starts_with(place));
        let mut own = places.flat_map(|place| [place.join("tsconfig.json"), place.join("jsconfig.json")]);
        let Some(path) = own.find(|path| path.is_file()) else { return Ok(None) };
        let own = self.scripts.resolve_tsconfig(path)?;
        // The search above also fails in a folder whose name holds `#`, `?` or a glob's characters.
        let is_for_page = |tsconfig: &&Arc<TsConfig>| {
            tsconfig.compiler_options.paths.is_some() || tsconfig.compiler_options.jsx.is_some()
        };
        Ok(Some(
            std::iter::once(&own).chain(&own.references_resolved).find(is_for_page).unwrap_or(&own).clone(),
        ))
    }

    /// Why the tsconfig of the app's sources cannot be read, if so.
    pub fn tsconfig_error(&self) -> Option<ResolveError> {
        self.folders
            .lock()
            .values()
            .filter_map(|folder| folder.tsconfig.clone().err())
            .min_by_key(ToString::to_string)
    }

    pub fn resolve(&self, importer: &Key, folder: &Folder, import: &Import) -> Edge {
        let key = if import.kind.is_url() {
            self.url(importer, folder, import)?
        } else {
            self.module(importer, folder, import)?
        };
        if self.reach.allows(importer, &key) { Ok(key) } else { Err(Unresolved::Private) }
    }

    fn module(&self, importer: &Key, folder: &Folder, import: &Import) -> Edge {
        let specifier = import.specifier.as_str();
        if let Some(glob) = Glob::from_specifier(specifier) {
            return Ok(Key { path: importer.path.clone(), role: Role::Glob(Arc::new(glob)) });
        }
        let sdk_file = match specifier.strip_prefix("@opkit/sdk") {
            Some("") => Some("index"),
            Some(rest) => rest.strip_prefix('/'),
            None => specifier.strip_prefix("./").filter(|_| importer.role == Role::Sdk),
        };
        if let Some(name) = sdk_file {
            let name = format!("{}.ts", name.trim_end_matches(".ts"));
            sdk::file(&name).ok_or(Unresolved::NotFound)?;
            return Ok(Key { path: name.into(), role: Role::Sdk });
        }
        if Url::parse(specifier) == Url::Remote || specifier.starts_with("data:") {
            return Err(Unresolved::Remote);
        }
        let (path, query) = specifier.split_once('?').unwrap_or((specifier, ""));
        if let Some(path) = path.strip_prefix('/') {
            let find =
                || self.find(&self.scripts, &self.source, folder, &format!("./{path}"), query, &import.kind);
            return self.public(path, query, &import.kind).map_or_else(find, Ok);
        }
        let find = || self.find(&self.scripts, self.base(importer), folder, path, query, &import.kind);
        if is_path(path) {
            return find();
        }
        folder.packages.lock().entry(specifier.to_owned()).or_insert_with(find).clone()
    }

    fn url(&self, importer: &Key, folder: &Folder, import: &Import) -> Edge {
        let (base, path, is_absolute) = match Url::parse(&import.specifier) {
            Url::Relative(path) => (importer.folder(), path, false),
            Url::Absolute(path) => (&*self.source, path, true),
            Url::Remote | Url::Other => return Err(Unresolved::Remote),
        };
        let resolver = if matches!(import.kind, ImportKind::Sheet(_) | ImportKind::Url) {
            &self.sheets
        } else {
            &self.scripts
        };
        let beside = self.find(resolver, base, folder, &format!("./{path}"), "", &import.kind);
        if beside != Err(Unresolved::NotFound) {
            return beside;
        }
        let may_be_public = is_absolute || importer.role == Role::Page;
        match self.public(path.trim_start_matches("./"), "", &import.kind).filter(|_| may_be_public) {
            Some(public) => Ok(public),
            None if is_absolute || is_path(&path) => beside,
            None => self.find(resolver, base, folder, path.trim_start_matches('~'), "", &import.kind),
        }
    }

    /// A file under `public/`. One that runs or styles is compiled like any other.
    fn public(&self, path: &str, query: &str, kind: &ImportKind) -> Option<Key> {
        let public = self.source.join("public");
        let file = public
            .join(path)
            .canonicalize()
            .ok()
            .filter(|file| file.starts_with(&public) && file.is_file())?;
        let role = Role::of(path, query, kind).ok()?;
        Some(Key::new(&file, if role == Role::Asset { Role::Public } else { role }))
    }

    fn find(
        &self,
        resolver: &oxc_resolver::Resolver,
        base: &Path,
        folder: &Folder,
        path: &str,
        query: &str,
        kind: &ImportKind,
    ) -> Edge {
        let tsconfig = folder.tsconfig.as_ref().ok().and_then(Option::as_deref);
        match resolver.resolve_with_context(base, path, tsconfig, &mut Default::default()) {
            Ok(resolution) => key_of(&resolution, query, kind).map_err(Unresolved::Refused),
            Err(ResolveError::Ignored(path)) => Ok(Key::new(&path, Role::Empty)),
            Err(
                ResolveError::NotFound(_)
                | ResolveError::MatchedAliasNotFound(..)
                | ResolveError::ExtensionAlias(..),
            ) => Err(Unresolved::NotFound),
            Err(ResolveError::PackagePathNotExported { subpath, .. }) => {
                Err(Unresolved::Invalid(format!("its package does not export `{subpath}`")))
            }
            Err(other) => Err(Unresolved::Invalid(other.to_string())),
        }
    }
}

fn dialect(tsconfig: &TsConfig) -> Dialect {
    let options = &tsconfig.compiler_options;
    let is_name = |name: &&str| name.split('.').all(swc_core::ecma::utils::is_valid_ident);
    let fragment = options.jsx_fragment_factory.as_deref().filter(is_name).unwrap_or("React.Fragment");
    let factory = options.jsx_factory.as_deref().filter(is_name);
    Dialect {
        jsx_import_source: options.jsx_import_source.clone(),
        jsx_factory: factory.map(|factory| (factory.to_owned(), fragment.to_owned())),
        verbatim_module_syntax: options.verbatim_module_syntax == Some(true),
    }
}
