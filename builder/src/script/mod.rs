//! Compiles one script. A single parse serves the checks, the list of imports and the transform.

mod bindings;
mod calls;
mod glob;
mod inline;
mod inspect;
mod origin;
mod print;
mod registry;
mod rewrite;
mod syntax;

use swc_core::common::comments::SingleThreadedComments;
use swc_core::common::errors::HANDLER;
use swc_core::common::sync::Lrc;
use swc_core::common::{FileName, GLOBALS, Globals, Mark, SourceMap, Span, SyntaxContext};
use swc_core::ecma::ast::Program;
use swc_core::ecma::transforms::base::{fixer::fixer, hygiene::hygiene, resolver};
use swc_core::ecma::transforms::{react, typescript};

pub(crate) use self::inline::EMBEDDED_BASE;
pub(crate) use self::print::{Mapping, original};
use crate::position::{Lines, Position};
use crate::text::extension;
use crate::unit::{Finding, Kind, Mode, Unit};

/// How a script is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    Module,
    Classic,
    /// The body of an attribute such as `onclick`.
    Handler,
}

/// The settings that a tsconfig contributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    pub jsx_import_source: Option<String>,
    /// The factory and fragment of the classic JSX runtime, when that is asked for.
    pub jsx_factory: Option<(String, String)>,
    pub verbatim_module_syntax: bool,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Options<'a> {
    /// The path within the package; its extension picks the language.
    pub name: &'a str,
    pub goal: Goal,
    /// `None` for a script that is served as it is, and only checked.
    pub mode: Option<Mode>,
    pub dialect: &'a Dialect,
}

impl Options<'_> {
    fn is_typescript(&self) -> bool {
        self.mode.is_some() && matches!(extension(self.name).as_str(), "ts" | "tsx" | "mts" | "cts")
    }
}

/// The file being compiled, as the passes see it.
struct Source<'a> {
    options: Options<'a>,
    lines: Lines<'a>,
    map: Lrc<SourceMap>,
    comments: SingleThreadedComments,
    unresolved: Mark,
    top_level: Mark,
}

impl Source<'_> {
    fn position(&self, span: Span) -> Position {
        // The only file of a source map starts at byte 1; generated nodes are at 0 or far past it.
        let real = !span.is_dummy() && !span.lo.is_reserved_for_comments();
        self.lines.position(if real { span.lo.0.saturating_sub(1) as usize } else { 0 })
    }

    fn global_scope(&self) -> SyntaxContext {
        SyntaxContext::empty().apply_mark(self.unresolved)
    }
}

pub(crate) fn compile(text: &str, options: Options) -> Unit {
    run(text, options, None)
}

/// Where each piece of the compiled code came from. Compiles again: maps are rarely needed.
pub(crate) fn mappings(text: &str, options: Options) -> Vec<Mapping> {
    let mut mappings = Vec::new();
    run(text, options, Some(&mut mappings));
    mappings
}

/// A finished script, with each string that names a file as `inliner` gives it. `None` if it does not parse.
pub(crate) fn with_files_inlined(text: &str, goal: Goal, inliner: inline::Inliner) -> Option<String> {
    let options = Options { name: "script.js", goal, mode: None, dialect: &Dialect::default() };
    let inlined = parsed(text, options, |mut program, source| {
        inline::inline(&mut program, inliner);
        print::print(&program, source, None, None)
    });
    inlined.ok()
}

fn run(text: &str, options: Options, mappings: Option<&mut Vec<Mapping>>) -> Unit {
    let compiled = parsed(text, options, |mut program, source| {
        program.mutate(resolver(source.unresolved, source.top_level, options.is_typescript()));
        let mut unit = inspect::inspect(&program, source);
        if options.mode.is_some() {
            unit.findings.extend(lower(&mut program, source));
        }
        let awaits = rewrite::rewrite(&mut program, source, &mut unit);
        if options.mode.is_some() {
            let header = registry::is_registered(source).then(|| registry::header(&unit, awaits));
            program.mutate(hygiene());
            program.mutate(fixer(Some(&source.comments)));
            unit.code = print::print(&program, source, header, mappings);
        }
        unit
    });
    compiled.unwrap_or_else(Unit::failed)
}

fn parsed<T>(
    text: &str,
    options: Options,
    work: impl FnOnce(Program, &Source) -> T,
) -> Result<T, Vec<Finding>> {
    GLOBALS.set(&Globals::new(), || {
        let map = Lrc::new(SourceMap::default());
        let name = Lrc::new(FileName::Custom(options.name.to_owned()));
        let file = map.new_source_file(name, text.to_owned());
        let source = Source {
            options,
            lines: Lines::new(text),
            map,
            comments: SingleThreadedComments::default(),
            unresolved: Mark::new(),
            top_level: Mark::new(),
        };
        Ok(work(syntax::parse(&file, &source)?, &source))
    })
}

/// Turns TypeScript and JSX into JavaScript.
fn lower(program: &mut Program, source: &Source) -> Vec<Finding> {
    let Options { dialect, mode, goal, .. } = source.options;
    let development = mode == Some(Mode::Development);
    let factory = dialect.jsx_factory.clone();
    let is_react = dialect.jsx_import_source.as_deref().is_none_or(|name| !name.starts_with("preact"));
    let errors = syntax::Reported::default();
    HANDLER.set(&errors.handler(), || {
        if source.options.is_typescript() {
            let config = typescript::Config {
                verbatim_module_syntax: dialect.verbatim_module_syntax,
                native_class_properties: true,
                ..Default::default()
            };
            let tsx = typescript::TsxConfig {
                pragma: factory.clone().map(|(element, _)| element.into()),
                pragma_frag: factory.clone().map(|(_, fragment)| fragment.into()),
            };
            let (map, comments) = (source.map.clone(), &source.comments);
            program.mutate(typescript::tsx(map, config, tsx, comments, source.unresolved, source.top_level));
        }
        if goal != Goal::Module {
            return;
        }
        let options = react::Options {
            runtime: Some(if factory.is_some() {
                react::Runtime::Classic
            } else {
                react::Runtime::Automatic
            }),
            import_source: dialect.jsx_import_source.as_deref().map(Into::into),
            pragma: factory.clone().map(|(element, _)| element.into()),
            pragma_frag: factory.map(|(_, fragment)| fragment.into()),
            development: Some(development),
            throw_if_namespace: Some(false),
            refresh: (development && is_react).then(react::RefreshOptions::default),
            ..Default::default()
        };
        let (map, comments) = (source.map.clone(), Some(&source.comments));
        program.mutate(react::react(map, comments, options, source.top_level, source.unresolved));
    });
    let finding = |(message, span)| Finding::new(Kind::Syntax(message), source.position(span));
    errors.take().into_iter().map(finding).collect()
}
