//! One development build, and how it differs from the one before.

use std::sync::Arc;

use opkit_sdk_schema::Diagnostic;
use serde_json::{Map, Value};

use crate::graph::{Graph, Key, Node};
use crate::link::{self, packages};
use crate::page::escape;
use crate::site;
use crate::text::quote;
use crate::unit::ImportKind;

/// The name of the packages' chunk.
pub(super) const PACKAGES: &str = "packages.js";

/// Every package that the page imports, whole, so that using another of its exports links nothing.
#[derive(PartialEq)]
pub(super) struct LinkedPackages {
    /// The entry chunk's default export has one function for each, which runs it and returns it.
    pub keys: Vec<Key>,
    pub chunks: Vec<(String, Arc<[u8]>)>,
    pub files: Vec<Key>,
}

impl LinkedPackages {
    pub fn needed(graph: &Graph) -> Vec<Key> {
        let mut keys: Vec<Key> =
            graph.nodes.values().filter(|node| node.is_foreign()).map(|node| node.key.clone()).collect();
        keys.sort_by(|a, b| a.path.cmp(&b.path));
        keys
    }

    pub fn covers(&self, graph: &Graph) -> bool {
        graph.nodes.values().all(|node| !node.is_foreign() || self.keys.contains(&node.key))
    }

    pub fn link(graph: &Graph, keys: Vec<Key>) -> Result<Self, Vec<Diagnostic>> {
        // `require` runs each package in its turn. It cannot run one that awaits at its top level, and
        // then all run ahead of the app.
        let linked = packages::link_cached(graph, &order(&keys, true))
            .or_else(|_| packages::link_cached(graph, &order(&keys, false)))
            .map_err(|failures| {
                failures.iter().map(|failure| link::diagnostic(graph, failure)).collect::<Vec<_>>()
            })?;
        let chunks =
            linked.chunks.into_iter().map(|(name, code, _)| (name, code.into_bytes().into())).collect();
        Ok(Self { keys, chunks, files: linked.files })
    }
}

fn order(keys: &[Key], in_turn: bool) -> packages::Order {
    let entry = PACKAGES.trim_end_matches(".js").to_owned();
    let (mut scripts, mut imports, mut loaders) = (Vec::new(), String::new(), String::new());
    for (index, key) in keys.iter().enumerate() {
        let import = format!("import * as package{index} from {};", quote(&key.id()));
        if in_turn {
            scripts.push((format!("package{index}"), format!("{import}export default package{index};")));
            loaders += &format!("() => require(\"package{index}\").default,");
        } else {
            imports += &import;
            loaders += &format!("() => package{index},");
        }
    }
    scripts.push((entry.clone(), format!("{imports}export default [{loaders}];")));
    packages::Order { scripts, entries: vec![entry], imported: keys.to_vec() }
}

pub(super) struct Build {
    pub graph: Arc<Graph>,
    pub packages: Arc<LinkedPackages>,
    /// Ids and CSS: first the page's own sheets, then those that scripts import, in their order.
    sheets: Vec<(String, String)>,
    own_sheets: usize,
}

/// What a running page can be brought up to date with.
pub(super) struct Difference<'a> {
    pub modules: Vec<&'a Node>,
    pub sheets: Map<String, Value>,
    /// The ids of the sheets that scripts import.
    pub order: Vec<&'a str>,
    pub is_empty: bool,
}

impl Build {
    pub fn new(graph: Arc<Graph>, packages: Arc<LinkedPackages>) -> Self {
        let of_page = graph
            .node(&graph.root)
            .targets()
            .filter(|(import, _)| matches!(import.kind, ImportKind::Sheet(_)));
        let mut sheets: Vec<_> =
            of_page.map(|(_, key)| graph.node(key)).map(|node| (own_id(node), node)).collect();
        let own_sheets = sheets.len();
        sheets.extend(graph.imported_sheets(&graph.order()).into_iter().map(|node| (id(node), node)));
        let sheets = sheets.into_iter().map(|(id, node)| (id, site::sheet(&graph, node, "./"))).collect();
        Self { graph, packages, sheets, own_sheets }
    }

    /// Every sheet is a `<style>` element, which an update can find and fill.
    pub fn html(&self, entry: &str, preload: &str) -> String {
        let style = |attributes: &str, (id, css): &(String, String)| {
            format!(r#"<style{attributes} data-opkit-sheet="{}">{}</style>"#, escape(id), site::one_line(css))
        };
        let imported: String =
            self.sheets[self.own_sheets..].iter().map(|sheet| style(" data-opkit-imported", sheet)).collect();
        let mut own = self.sheets.iter();
        site::html(&self.graph, &format!("{imported}{preload}"), entry, |tag, _| {
            own.next()
                .map(|sheet| {
                    style(&tag.attributes_without(&["rel", "href", "integrity", "crossorigin"]), sheet)
                })
                .unwrap_or_default()
        })
    }

    /// `None` if a page that runs `before` must be reloaded.
    pub fn since<'a>(&'a self, before: &Self) -> Option<Difference<'a>> {
        let frame = |build: &Self| {
            site::html(&build.graph, "", "", |tag, node| tag.attributes_without(&[]) + &own_id(node))
        };
        let is_same_page = Arc::ptr_eq(&self.packages, &before.packages)
            && self.graph.entries().eq(before.graph.entries())
            && frame(self) == frame(before);
        if !is_same_page {
            return None;
        }
        let differs = |node: &&Node| match before.graph.nodes.get(&node.key) {
            None => true,
            // A script that has only moved is sent too, so that its errors name the right lines.
            Some(old) if node.is_authored_script() => {
                old.hash != node.hash || !Arc::ptr_eq(&old.edges, &node.edges) && old.edges != node.edges
            }
            Some(old) => {
                site::script(&before.graph, old) != site::script(&self.graph, node) || old.edges != node.edges
            }
        };
        let modules: Vec<&Node> =
            self.graph.nodes.values().filter(|node| is_module(node)).filter(differs).collect();
        let earlier: rustc_hash::FxHashSet<_> = before.sheets.iter().collect();
        let changed = self.sheets.iter().filter(|sheet| !earlier.contains(sheet));
        Some(Difference {
            is_empty: modules.is_empty() && self.sheets == before.sheets,
            modules,
            sheets: changed.map(|(id, css)| (id.clone(), css.as_str().into())).collect(),
            order: self.sheets[self.own_sheets..].iter().map(|(id, _)| id.as_str()).collect(),
        })
    }
}

/// Whether the page's registry holds it as code of its own.
pub(super) fn is_module(node: &Node) -> bool {
    !node.is_foreign() && !node.unit.code.is_empty()
}

/// The name by which the page's runtime knows a module or a sheet.
pub(super) fn id(node: &Node) -> String {
    if node.is_foreign() { node.key.id() } else { node.key.id_as(&node.name) }
}

fn own_id(node: &Node) -> String {
    format!("page:{}", id(node))
}
