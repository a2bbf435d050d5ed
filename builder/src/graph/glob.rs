//! The module that stands for all the files matching a pattern.

use globset::{GlobBuilder, GlobMatcher};
use opkit_sdk_schema::Package;
use opkit_sdk_schema::manifest::is_within;
use serde::{Deserialize, Serialize};

use crate::text::quote;
use crate::url::join;

const SCHEME: &str = "opkit-glob:";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Glob {
    /// Relative to the importer; one that starts with `!` excludes.
    pub patterns: Vec<String>,
    pub eager: bool,
    /// The one export to take from each match.
    pub export: Option<String>,
    pub query: String,
    /// Exports a function from path to module, in place of an object of all matches.
    pub as_function: bool,
}

impl Glob {
    pub fn specifier(&self) -> String {
        format!("{SCHEME}{}", serde_json::json!(self))
    }

    pub fn from_specifier(specifier: &str) -> Option<Self> {
        serde_json::from_str(specifier.strip_prefix(SCHEME)?).ok()
    }

    /// The module's source, for the importer at this package path.
    pub fn source(&self, package: &Package, importer: &str) -> String {
        let (mut imports, mut entries) = (String::new(), String::new());
        for (index, path) in self.matches(package, importer).enumerate() {
            let from = quote(&format!("{path}{}", self.query));
            let value = match (self.eager, self.export.as_deref().map(quote)) {
                (false, None) => format!("() => import({from})"),
                (false, Some(name)) => format!("() => import({from}).then((module) => module[{name}])"),
                (true, export) => {
                    let clause = export
                        .map_or_else(|| format!("* as m{index}"), |name| format!("{{ {name} as m{index} }}"));
                    imports += &format!("import {clause} from {from};");
                    format!("m{index}")
                }
            };
            entries += &format!("{}: {value},", quote(&path));
        }
        let export = match self.as_function {
            true => "(path) => matches[path]?.() ?? Promise.reject(new Error(`there is no module ${path}`))",
            false => "matches",
        };
        format!("{imports}const matches = {{{entries}}};export default {export};")
    }

    fn matches<'a>(&self, package: &'a Package, importer: &'a str) -> impl Iterator<Item = String> + 'a {
        let escaped = globset::escape(importer);
        let matcher = |pattern: &str| {
            let pattern =
                if pattern.starts_with("**") { pattern.to_owned() } else { join(&escaped, pattern)? };
            Some(GlobBuilder::new(&pattern).literal_separator(true).build().ok()?.compile_matcher())
        };
        let wanted = self.patterns.iter().filter(|pattern| !pattern.starts_with('!'));
        let wanted: Vec<GlobMatcher> = wanted.filter_map(|pattern| matcher(pattern)).collect();
        let excluded: Vec<GlobMatcher> =
            self.patterns.iter().filter_map(|pattern| matcher(pattern.strip_prefix('!')?)).collect();
        let sources = package
            .files
            .iter()
            .filter(move |file| *file != importer && !is_within(file, &package.manifest.ui.root));
        sources
            .filter(move |file| {
                wanted.iter().any(|glob| glob.is_match(file))
                    && !excluded.iter().any(|glob| glob.is_match(file))
            })
            .map(move |file| crate::url::relative(importer, file))
    }
}
