//! Parsing, and the errors that swc reports.

use std::sync::Arc;

use parking_lot::Mutex;
use swc_core::common::errors::{DiagnosticBuilder, Emitter, Handler};
use swc_core::common::{SourceFile, Span, Spanned};
use swc_core::ecma::ast::{EsVersion, Program};
use swc_core::ecma::parser::error::{Error, SyntaxError};
use swc_core::ecma::parser::{EsSyntax, Syntax, TsSyntax, parse_file_as_module, parse_file_as_script};

use super::{Goal, Source};
use crate::nesting;
use crate::text::extension;
use crate::unit::{Finding, Kind};

/// After this many, further errors in one file are mostly echoes of the first.
const MOST_ERRORS: usize = 10;

pub(super) fn parse(file: &SourceFile, source: &Source) -> Result<Program, Vec<Finding>> {
    nesting::check_brackets(&file.src).map_err(|finding| vec![finding])?;
    let options = source.options;
    let syntax = if options.is_typescript() {
        Syntax::Typescript(TsSyntax {
            tsx: extension(options.name) == "tsx",
            decorators: true,
            ..Default::default()
        })
    } else {
        Syntax::Es(EsSyntax {
            jsx: options.mode.is_some() && options.goal == Goal::Module,
            import_attributes: true,
            explicit_resource_management: true,
            allow_return_outside_function: options.goal == Goal::Handler,
            ..Default::default()
        })
    };
    let mut errors = Vec::new();
    let (target, comments) = (EsVersion::latest(), &source.comments);
    let parsed = if options.goal == Goal::Module {
        parse_file_as_module(file, syntax, target, Some(comments), &mut errors).map(Program::Module)
    } else {
        parse_file_as_script(file, syntax, target, Some(comments), &mut errors).map(Program::Script)
    };
    match parsed.map(nesting::check_tree) {
        Ok(Err(finding)) => return Err(vec![finding]),
        Ok(Ok(program)) if errors.is_empty() => return Ok(program),
        Ok(_) => {}
        Err(fatal) => errors.push(fatal),
    }
    errors.sort_by_key(|error| error.span().lo);
    errors.dedup_by_key(|error| error.span().lo);
    let finding = |error: &Error| Finding::new(Kind::Syntax(message(error)), source.position(error.span()));
    Err(errors.iter().take(MOST_ERRORS).map(finding).collect())
}

fn message(error: &Error) -> String {
    match error.kind() {
        SyntaxError::ImportExportInScript => "`import` and `export` need <script type=\"module\">".to_owned(),
        other => other.msg().into_owned(),
    }
}

/// Collects the errors that transforms send to swc's handler.
#[derive(Clone, Default)]
pub(super) struct Reported(Arc<Mutex<Vec<(String, Span)>>>);

impl Reported {
    pub fn handler(&self) -> Handler {
        Handler::with_emitter(false, false, Box::new(self.clone()))
    }

    pub fn take(&self) -> Vec<(String, Span)> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Emitter for Reported {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        if diagnostic.is_error() {
            let span = diagnostic.span.primary_span().unwrap_or_default();
            self.0.lock().push((diagnostic.message(), span));
        }
    }
}
