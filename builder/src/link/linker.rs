//! The one place that calls rolldown, which has no stable API. It links, shakes and minifies;
//! finding and reading modules is left to the caller.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use rolldown::{Bundler, BundlerOptions};
use rolldown_common::side_effects::HookSideEffects;
use rolldown_common::{
    CodeSplittingMode, CommentsOptions, ExperimentalOptions, ImportKind, InputItem, ModuleType, Output,
    OutputFormat, Platform, RawCompressOptions, RawMinifyOptions, RawMinifyOptionsDetailed, SourceMapType,
    TsConfig,
};
use rolldown_error::{BuildDiagnostic, DiagnosticOptions};
use rolldown_plugin::{
    HookLoadArgs, HookLoadOutput, HookLoadReturn, HookResolveIdArgs, HookResolveIdOutput,
    HookResolveIdReturn, HookUsage, Plugin, PluginContext, SharedLoadPluginContext,
};
use rolldown_sourcemap::SourceMap;

use crate::nesting::STACK_BYTES;
use crate::unit::Mode;

/// Where the linker gets its modules from.
pub(crate) trait Modules: Send + Sync {
    fn resolve(&self, specifier: &str, importer: &str, request: Request) -> Result<Resolved, String>;
    fn load(&self, id: &str) -> Result<Loaded, String>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Import,
    LazyImport,
    Require,
}

pub(crate) enum Resolved {
    /// An id, and the `package.json` that says whether the module has side effects.
    Module(String, Option<String>),
    /// A URL that stays an import in the output.
    External(String),
}

pub(crate) enum Loaded {
    Script(String),
    /// A script whose imports run even if its package says that it has no side effects.
    Umbrella(String),
    /// A script that counts as part of the output even if it is empty.
    Marker(String),
    TypeScript(String),
    /// TypeScript or JavaScript with JSX.
    Jsx(String),
    Json(String),
}

pub(crate) struct Job {
    /// Names and ids. An entry becomes the chunk `NAME.js`.
    pub entries: Vec<(String, String)>,
    pub root: PathBuf,
    pub mode: Mode,
    /// Whether `import()` makes chunks.
    pub split: bool,
    pub maps: bool,
}

pub(crate) struct Chunk {
    pub name: String,
    pub code: String,
    /// The chunks and external URLs that it imports statically.
    pub imports: Vec<String>,
    /// Its modules' ids, each with its turn among all modules.
    pub modules: Vec<(u32, String)>,
    /// Its sources are module ids.
    pub map: Option<SourceMap>,
}

pub(crate) struct Failure {
    pub message: String,
    /// A module's id, with a line and a column in the code that was loaded, both from 0.
    pub place: Option<(String, u32, u32)>,
}

pub(crate) fn link(job: &Job, modules: Arc<dyn Modules>) -> Result<Vec<Chunk>, Vec<Failure>> {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).build();
    let runtime = runtime.map_err(|error| vec![Failure { message: error.to_string(), place: None }])?;
    let options = options(job);
    let output = runtime.block_on(async {
        let mut bundler = Bundler::with_plugins(options, vec![Arc::new(Source(modules))])?;
        let output = bundler.generate().await;
        // Freeing thousands of modules is nothing to wait for.
        tokio::task::spawn_blocking(|| drop(bundler));
        output
    });
    let output = output
        .map_err(|errors| errors.into_vec().iter().map(|error| failure(error, job)).collect::<Vec<_>>());
    runtime.shutdown_background();
    let chunks = output?.assets.into_iter().filter_map(|output| match output {
        Output::Chunk(chunk) => Some(Arc::unwrap_or_clone(chunk)),
        Output::Asset(_) => None,
    });
    let chunk = |chunk: rolldown_common::OutputChunk| Chunk {
        name: chunk.filename.to_string(),
        imports: chunk.imports.iter().map(ToString::to_string).collect(),
        modules: chunk
            .modules
            .values
            .iter()
            .zip(&chunk.modules.keys)
            .map(|(module, id)| (module.exec_order, id.to_string()))
            .collect(),
        code: chunk.code,
        map: chunk.map,
    };
    Ok(chunks.map(chunk).collect())
}

fn options(job: &Job) -> BundlerOptions {
    let entry = |(name, id): &(String, String)| InputItem { name: Some(name.clone()), import: id.clone() };
    let (mangle, compress, environment) = match job.mode {
        Mode::Production => {
            // One pass. Repeating it until nothing changes saves 1% of the size, and takes a sixth of a first build.
            let compress = RawCompressOptions { max_iterations: Some(0), ..Default::default() };
            (Some(Default::default()), Some(compress), "\"production\"")
        }
        // Names stay readable in warnings and stack traces, and the browser has less to read.
        Mode::Development => (None, None, "\"development\""),
    };
    BundlerOptions {
        input: Some(job.entries.iter().map(entry).collect()),
        cwd: Some(job.root.clone()),
        dir: Some(job.root.to_string_lossy().into_owned()),
        platform: Some(Platform::Browser),
        format: Some(OutputFormat::Esm),
        // A page's URL holds its package's digest, so names need no hash of their own.
        entry_filenames: Some("[name].js".to_owned().into()),
        chunk_filenames: Some("[name].js".to_owned().into()),
        code_splitting: Some(CodeSplittingMode::Bool(job.split)),
        minify: Some(RawMinifyOptions::Object(RawMinifyOptionsDetailed {
            mangle,
            compress,
            remove_whitespace: true,
        })),
        define: Some([("process.env.NODE_ENV".to_owned(), environment.to_owned())].into_iter().collect()),
        comments: Some(CommentsOptions { legal: false, annotation: false, jsdoc: false }),
        sourcemap: job.maps.then_some(SourceMapType::Hidden),
        tsconfig: Some(TsConfig::Auto(false)),
        profiler_names: Some(false),
        experimental: Some(ExperimentalOptions { lazy_barrel: Some(true), ..Default::default() }),
        ..Default::default()
    }
}

fn failure(error: &BuildDiagnostic, job: &Job) -> Failure {
    let options = DiagnosticOptions { cwd: job.root.clone() };
    let location = error.to_diagnostic_with(&options).get_primary_location();
    let place =
        error.id().zip(location).map(|(id, (_, line, column, _))| (id, line as u32 - 1, column as u32));
    let message = error.to_message_with(&options);
    Failure { message: message.lines().next().unwrap_or_default().to_owned(), place }
}

struct Source(Arc<dyn Modules>);

impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("opkit")
    }
}

impl Plugin for Source {
    fn name(&self) -> Cow<'static, str> {
        "opkit".into()
    }

    fn register_hook_usage(&self) -> HookUsage {
        HookUsage::ResolveId | HookUsage::Load
    }

    async fn resolve_id(&self, _: &PluginContext, asked: &HookResolveIdArgs<'_>) -> HookResolveIdReturn {
        let Some(importer) = asked.importer else {
            return Ok(Some(HookResolveIdOutput::from_id(asked.specifier)));
        };
        let request = match asked.kind {
            ImportKind::Require => Request::Require,
            ImportKind::DynamicImport => Request::LazyImport,
            _ => Request::Import,
        };
        Ok(Some(match self.0.resolve(asked.specifier, importer, request).map_err(anyhow::Error::msg)? {
            Resolved::Module(id, package_json_path) => {
                HookResolveIdOutput { package_json_path, ..HookResolveIdOutput::from_id(id) }
            }
            Resolved::External(url) => HookResolveIdOutput {
                external: Some(true.into()),
                normalize_external_id: Some(false),
                ..HookResolveIdOutput::from_id(url)
            },
        }))
    }

    async fn load(&self, _: SharedLoadPluginContext, asked: &HookLoadArgs<'_>) -> HookLoadReturn {
        let (code, module_type, side_effects) = match self.0.load(asked.id).map_err(anyhow::Error::msg)? {
            Loaded::Script(code) => (code, ModuleType::Js, None),
            Loaded::Umbrella(code) => (code, ModuleType::Js, Some(HookSideEffects::True)),
            Loaded::Marker(code) => (code, ModuleType::Js, Some(HookSideEffects::NoTreeshake)),
            Loaded::TypeScript(code) => (code, ModuleType::Ts, None),
            Loaded::Jsx(code) => (code, ModuleType::Tsx, None),
            Loaded::Json(code) => (code, ModuleType::Json, None),
        };
        Ok(Some(HookLoadOutput {
            code: code.into(),
            module_type: Some(module_type),
            side_effects,
            map: None,
        }))
    }
}
