//! Reads `import.meta.glob(…)` and ``import(`./pages/${name}.ts`)`` as requests for a generated module.

use swc_core::ecma::ast::{Expr, ExprOrSpread, Lit, PropName};

use super::origin::{bare, literal};
use crate::graph::Glob;
use crate::text::extension;
use crate::unit::Kind;

pub(super) fn from_arguments(arguments: &[ExprOrSpread]) -> Result<Glob, Kind> {
    read(arguments).ok_or_else(|| {
        Kind::Unsupported(
            "the arguments of `import.meta.glob` cannot be read at build time".into(),
            "Write the patterns as strings that start with `./` or `../`, and the options (`eager`, `import`, `query`) as literals."
                .into(),
        )
    })
}

fn read(arguments: &[ExprOrSpread]) -> Option<Glob> {
    let patterns = match bare(&arguments.first()?.expr) {
        Expr::Array(list) => {
            list.elems.iter().map(|item| literal(&item.as_ref()?.expr)).collect::<Option<_>>()?
        }
        single => vec![literal(single)?],
    };
    let mut glob = Glob { patterns, ..Glob::default() };
    if let Some(options) = arguments.get(1) {
        for option in &bare(&options.expr).as_object()?.props {
            let option = option.as_prop()?.as_key_value()?;
            let name = match &option.key {
                PropName::Ident(name) => &name.sym,
                other => other.as_str()?.value.as_str()?,
            };
            match (name, bare(&option.value)) {
                ("eager", Expr::Lit(Lit::Bool(eager))) => glob.eager = eager.value,
                ("import", value) => glob.export = Some(literal(value)?),
                ("query", value) => glob.query = format!("?{}", literal(value)?.trim_start_matches('?')),
                _ => return None,
            }
        }
    }
    glob.patterns.iter().all(|pattern| pattern.starts_with('!') || is_relative(pattern)).then_some(glob)
}

/// The folder and the extension must be written out, or every file of the app would match.
pub(super) fn from_template(argument: &Expr) -> Option<Glob> {
    let parts: Vec<String> =
        bare(argument).as_tpl()?.quasis.iter().map(|part| globset::escape(&part.raw)).collect();
    let pattern = parts.join("*").replace("**", "*");
    let is_bounded = is_relative(&pattern) && !extension(&format!("name{}", parts.last()?)).is_empty();
    is_bounded.then(|| Glob { patterns: vec![pattern], as_function: true, ..Glob::default() })
}

fn is_relative(pattern: &str) -> bool {
    pattern.starts_with("./") || pattern.starts_with("../")
}
