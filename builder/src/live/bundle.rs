//! The scripts that carry modules to a page in development, and their source maps.

use std::sync::Arc;

use rolldown_sourcemap::SourceMapBuilder;
use serde_json::json;

use super::build::{Build, PACKAGES, id, is_module};
use crate::graph::{Key, Module, Node};
use crate::locate::Location;
use crate::text::{decode, quote};
use crate::unit::ImportKind;
use crate::{script, site};

const RUNTIME: [&str; 4] = [
    include_str!("../../web/refresh.js"),
    include_str!("../../web/registry.js"),
    include_str!("../../web/hot.js"),
    include_str!("../../web/main.js"),
];

/// Which lines of a script hold which module.
pub(super) struct Layout {
    pub name: String,
    /// Each module's first line, from 0.
    modules: Vec<(u32, Arc<Module>)>,
}

/// The script that starts a page: the runtime, and every module.
pub(super) fn whole(build: &Build, name: &str, revision: u64) -> (String, Layout) {
    let graph = &build.graph;
    let entries: Vec<String> = graph.entries().map(|key| id(graph.node(key))).collect();
    let packages: Vec<String> = build.packages.keys.iter().map(Key::id).collect();
    let settings = json!({ "revision": revision, "entries": entries, "packages": packages });
    // In a function of its own, so that the app's modules cannot see the runtime's names.
    let opening = format!(
        "import __packages from \"./{PACKAGES}\";\n(() => {{\n{}\nreturn start;\n}})()({settings}, __packages, ",
        RUNTIME.concat()
    );
    write(build, graph.nodes.values().filter(|node| is_module(node)), name, opening)
}

/// The classic script that hands changed modules to the runtime.
pub(super) fn changes(build: &Build, modules: &[&Node], name: &str) -> (String, Layout) {
    write(build, modules.iter().copied(), name, "\"use strict\";document.currentScript.receive(".into())
}

fn write<'a>(
    build: &Build,
    nodes: impl Iterator<Item = &'a Node>,
    name: &str,
    mut text: String,
) -> (String, Layout) {
    text.push_str("{\n");
    let count_lines = |text: &str| text.bytes().filter(|&byte| byte == b'\n').count() as u32;
    let (mut line, mut modules) = (count_lines(&text), Vec::new());
    for node in nodes {
        let imports = node.targets().filter(|(import, _)| !import.kind.is_url());
        let imports: Vec<_> = imports
            .map(|(import, key)| {
                let target = build.graph.node(key);
                let unchecked = if target.is_foreign() { &import.names[..] } else { &[] };
                (id(target), &import.specifier, import.kind == ImportKind::Lazy, unchecked)
            })
            .collect();
        let code = site::script(&build.graph, node);
        text.extend([&quote(&id(node)), ": [", &json!(imports).to_string(), ", ", &code, "],\n"]);
        modules.push((line, node.module.clone()));
        line += count_lines(&code) + 1;
    }
    text.push_str(&format!("}});\n//# sourceMappingURL={name}.map\n"));
    (text, Layout { name: name.to_owned(), modules })
}

impl Layout {
    /// The line and the column count from 1.
    pub fn locate(&self, line: u32, column: u32) -> Option<Location> {
        let line = line.checked_sub(1)?;
        let (start, module) =
            self.modules[..self.modules.partition_point(|(start, _)| *start <= line)].last()?;
        let at = script::original(&module.mappings(), line - start, column.saturating_sub(1))?;
        Some(Location::new(&module.name, at))
    }

    /// For the browser's developer tools, which ask only when they are open.
    pub fn source_map(&self) -> String {
        let sources: Vec<_> = self
            .modules
            .iter()
            .map(|(_, module)| (format!("app:///{}", module.name), decode(&module.source)))
            .collect();
        let mut map = SourceMapBuilder::default();
        for ((start, module), (name, text)) in self.modules.iter().zip(&sources) {
            let source = map.set_source_and_content(name, text);
            for point in module.mappings() {
                map.add_token(
                    start + point.line,
                    point.column,
                    point.source.line - 1,
                    point.source.column - 1,
                    Some(source),
                    None,
                );
            }
        }
        map.into_sourcemap().to_json_string()
    }
}
