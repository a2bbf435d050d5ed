//! Types, effects and capability rules. The first mistake ends a check.

mod body;
mod calls;
mod control;
mod data;
mod functions;
mod infer;
mod operators;
mod program;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) use self::functions::Function;
use self::program::Header;
pub(crate) use self::program::Program;
use crate::effects::Effect;
use crate::package::Package;
use crate::problem::{Code, Result};
use crate::syntax::Span;
use crate::types::Declarations;

/// Each tool's input schema, by its name. A tool that has none takes any arguments.
pub type ToolSchemas = HashMap<String, serde_json::Value>;

pub(crate) type Names = BTreeSet<Arc<str>>;

/// An effect, and a place that has it.
type Use = (Effect, Span);

/// What a package's entry and functions share, with the programs that the model writes too.
#[derive(Debug)]
pub(crate) struct Module {
    pub types: Declarations,
    pub functions: BTreeMap<Arc<str>, Function>,
    /// The tools that a run may call, if the package limits them.
    pub gate: Option<Names>,
    pub schemas: ToolSchemas,
}

pub(crate) fn check(package: &Package, schemas: ToolSchemas) -> Result<(Module, Program)> {
    let header = Header::read(&package.entry)?;
    let declared = &package.manifest.tools;
    if let Some((name, span)) = header.tools.iter().flatten().find(|(name, _)| !declared.contains(&**name)) {
        return Err(Code::EffectEscape
            .at(*span, format!("the manifest does not declare the tool `{name}`"))
            .hint(format!("Add it there: `(capabilities (tools {name}))`.")));
    }
    if !header.has_requires && (header.is_infer || !package.functions.is_empty()) {
        let whose =
            if header.is_infer { "an `infer` entry" } else { "the entry of a package with functions" };
        return Err(Code::InvalidPackage
            .at(package.entry.span, format!("{whose} must say what it requires"))
            .hint("Begin it with `(requires (tools NAME…))`; `(requires (tools))` means no tools."));
    }
    let mut types = Declarations::default();
    types.declare(header.types)?;
    let required = header.required_tools();
    let of_manifest =
        (!declared.is_empty()).then(|| declared.iter().map(|name| name.as_str().into()).collect());
    let mut module =
        Module { types, functions: BTreeMap::new(), gate: required.clone().or(of_manifest), schemas };
    module.add_functions(&package.functions, required.as_ref())?;
    let entry = module.check_entry(&header, required.as_ref())?;
    Ok((module, entry))
}
