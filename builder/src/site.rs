//! Puts a graph's page, sheets and assets together as the files that are served.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use opkit_sdk_schema::manifest::{is_within, join};
use opkit_sdk_schema::{Diagnostic, Package, Ui, sdk};

use crate::graph::{ASSETS, Graph, Node, Role, SHEET_TEXT};
use crate::link::{ENTRY_CHUNK, Scripts};
use crate::page::{Edits, Tag, escape};
use crate::script::{self, Dialect, Goal};
use crate::text::{inline_script, inline_style, quote};
use crate::unit::{ImportKind, Mode};
use crate::{style, url};

/// Marks an entry as one that a build wrote, and so may replace.
pub(crate) const GENERATOR: &str = r#"<meta name="generator" content="opkit">"#;

/// Contents by path under `ui.root`.
pub(crate) type Site = BTreeMap<String, Vec<u8>>;

/// The files of a production build.
pub(crate) fn render(graph: &Graph, scripts: Scripts) -> Result<Site, Diagnostic> {
    let package = &graph.package;
    let mut beside_entry: Vec<(String, Vec<u8>)> =
        assets(graph).map(|(path, node)| (path.to_owned(), node.source.clone())).collect();
    let mut add_sheet = |name: &str, css: String| {
        let path =
            format!("{ASSETS}/{}-{:08x}.css", stem(name), xxhash_rust::xxh3::xxh3_64(css.as_bytes()) as u32);
        beside_entry.push((path.clone(), css.into()));
        path
    };

    let mut head = String::new();
    let imported: String =
        graph.imported_sheets(&graph.order()).iter().map(|node| sheet(graph, node, "../")).collect();
    if !imported.is_empty() {
        head += &format!(r#"<link rel="stylesheet" href="./{}">"#, add_sheet("index", imported));
    }
    for chunk in preloaded(&scripts) {
        head += &format!(r#"<link rel="modulepreload" href="./{ASSETS}/{}">"#, url::encode(chunk));
    }
    let entry = format!(r#"<script type="module" src="./{ASSETS}/{ENTRY_CHUNK}"></script>"#);
    let html = html(graph, &head, &entry, |tag, node| {
        let path = add_sheet(&node.name, sheet(graph, node, "../"));
        format!(r#"<link{} href="./{path}">"#, tag.attributes_without(&["href", "integrity"]))
    });
    beside_entry.extend(
        scripts.chunks.into_iter().map(|chunk| (format!("{ASSETS}/{}", chunk.name), chunk.code.into())),
    );

    let entry = &package.manifest.ui.entry;
    let mut site: Site = beside_entry
        .into_iter()
        .filter_map(|(path, bytes)| Some((url::join(entry, &path)?, bytes)))
        .collect();
    site.insert(entry.clone(), html.into());
    for (file, path) in public_files(package) {
        if site.insert(path.to_owned(), package.read_file(file)?).is_some() {
            let clash = Diagnostic::error("build/name-clash", format!("the build writes `{path}` itself"));
            return Err(clash.hint("Rename the file under public/.").in_file(file));
        }
    }
    Ok(site)
}

/// The chunks that the entry needs before it can run, so that all are fetched at once.
fn preloaded(scripts: &Scripts) -> Vec<&str> {
    let mut needed = vec![ENTRY_CHUNK];
    let mut next = 0;
    while let Some(&name) = needed.get(next) {
        for import in
            scripts.chunks.iter().filter(|chunk| chunk.name == name).flat_map(|chunk| &chunk.imports)
        {
            if !needed.contains(&import.as_str()) {
                needed.push(import);
            }
        }
        next += 1;
    }
    needed.split_off(1)
}

/// The page, with `head` added, `entry` in place of its module scripts, and each linked sheet as
/// `link` gives it. Lines keep their numbers, so errors in inline scripts need no map.
pub(crate) fn html(
    graph: &Graph,
    head: &str,
    entry: &str,
    mut link: impl FnMut(&Tag, &Node) -> String,
) -> String {
    let page = &graph.page;
    let mut edits = Edits::default();
    edits.insert(page.start_of_head(), format!("{GENERATOR}<script>{}</script>", *SHIMS));
    edits.insert(page.end_of_head(), head);
    let root = graph.node(&graph.root);
    let mut entry = Some(entry);
    for ((part, import), edge) in page.parts.iter().zip(&root.unit.imports).zip(&*root.edges) {
        let Ok(key) = edge else { continue };
        let (tag, node) = (&page.tags[part.tag], graph.node(key));
        let (range, text) = match (&import.kind, &key.role) {
            (ImportKind::ModuleScript, _) => (&tag.range, entry.take().unwrap_or_default().to_owned()),
            (ImportKind::Sheet(_), Role::Inline(_)) if graph.mode == Mode::Production => {
                (&part.range, one_line(&sheet(graph, node, "./")))
            }
            (ImportKind::Sheet(_), _) => (&tag.range, link(tag, node)),
            (_, Role::Inline(_)) => continue,
            _ => (&part.range, escape(&file_url(node, &import.specifier, "./")).into_owned()),
        };
        let breaks = page.html[range.clone()].matches('\n').count();
        edits.replace(range.clone(), text + &"\n".repeat(breaks));
    }
    edits.apply(&page.html)
}

/// CSS as the content of a `<style>` element, on one line.
pub(crate) fn one_line(css: &str) -> String {
    inline_style(css).replace('\n', " ")
}

/// A sheet with those that it imports. `base` leads from where it is served to the entry's folder.
pub(crate) fn sheet<'a>(graph: &'a Graph, node: &'a Node, base: &str) -> String {
    style::flatten(&node.module.key, &|key| {
        let node = graph.node(key);
        let imports =
            node.targets().filter_map(|(import, key)| Some((key, import.kind.conditions()?.to_vec())));
        let css = style::with_urls(&node.unit.css, |index| match node.edges.get(index) {
            Some(Ok(key)) => file_url(graph.node(key), &node.unit.imports[index].specifier, base),
            _ => String::new(),
        });
        style::Sheet { layers: node.unit.layers.clone(), imports: imports.collect(), css }
    })
}

fn file_url(node: &Node, written: &str, base: &str) -> String {
    format!("{base}{}{}", url::encode(node.output.as_deref().unwrap_or_default()), url::fragment(written))
}

/// A module's finished code.
pub(crate) fn script<'a>(graph: &Graph, node: &'a Node) -> Cow<'a, str> {
    match node.key.role {
        Role::SheetText => node.unit.code.replace(SHEET_TEXT, &quote(&sheet(graph, node, "./"))).into(),
        _ => node.module.unit.code.as_str().into(),
    }
}

/// The files that are copied under a new name, by their path from the entry's folder.
pub(crate) fn assets(graph: &Graph) -> impl Iterator<Item = (&str, &Node)> {
    graph
        .nodes
        .values()
        .filter(|node| node.key.role != Role::Public)
        .filter_map(|node| Some((node.module.output.as_deref()?, node)))
}

pub(crate) fn public_folder(ui: &Ui) -> String {
    join(ui.source.as_deref().unwrap_or("."), "public")
}

/// Each file under `public/`: its package path, and its path under `ui.root`.
pub(crate) fn public_files(package: &Package) -> impl Iterator<Item = (&str, &str)> {
    let ui = &package.manifest.ui;
    let prefix = public_folder(ui) + "/";
    let sources = package.files.iter().filter(|file| !is_within(file, &ui.root));
    sources.filter_map(move |file| Some((file.as_str(), file.strip_prefix(&prefix)?)))
}

/// A file's name without its extension, in characters that a URL can hold as they are.
pub(crate) fn stem(path: &str) -> String {
    let stem = std::path::Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    stem.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// The script that restores forms and storage in the sandbox.
static SHIMS: LazyLock<String> = LazyLock::new(|| {
    let options = script::Options {
        name: "shims.ts",
        goal: Goal::Classic,
        mode: Some(Mode::Production),
        dialect: &Dialect::default(),
    };
    let code = script::compile(sdk::file("shims.ts").unwrap_or_default(), options).code;
    inline_script(&format!("(()=>{{\"use strict\";{code}}})()"))
});
