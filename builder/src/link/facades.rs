//! Lets an app be linked apart from its packages, and the packages still be tree-shaken.
//!
//! In the app's link, each package is a facade that takes the names in use from a chunk of packages.
//! The names that survive there are all that the packages' link exports.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::linker::Chunk;
use super::packages::Order;
use crate::graph::{self, Key, Role};
use crate::text::quote;

/// The folder of the packages' chunks, beside the app's.
pub(super) const FOLDER: &str = "packages";
/// Followed by a number, this is the name of an export of a chunk of packages.
const EXPORT: &str = "$$";

pub(super) struct Facades(Vec<Facade>);

struct Facade {
    key: Key,
    chunk: String,
    /// The number for each of the package's exports that the app names.
    exports: BTreeMap<String, usize>,
}

impl Facades {
    /// `None` where linking apart would change what the page does, or could not be done by names.
    pub fn plan(order: &graph::Order) -> Option<Self> {
        let mut names: FxHashMap<&Key, BTreeSet<&String>> = FxHashMap::default();
        let mut has_set_globals = false;
        for node in &order.modules {
            // All packages of a chunk run ahead of the app, so none may rely on a global that the app sets first.
            if node.unit.commonjs || node.is_foreign() && has_set_globals {
                return None;
            }
            has_set_globals |= node.key.role != Role::Sdk && !node.unit.globals.is_empty();
            for (import, key) in
                node.targets().filter(|(_, key)| matches!(key.role, Role::Package(_) | Role::Empty))
            {
                if import.whole {
                    return None;
                }
                names.entry(key).or_default().extend(import.names.iter().chain(&import.members));
            }
        }
        let mut numbers = 0..;
        let packages = order.modules.iter().enumerate().filter(|(_, node)| node.is_foreign());
        let facades = packages.enumerate().map(|(index, (turn, node))| Facade {
            key: node.key.clone(),
            chunk: if turn < order.eager { "index".into() } else { format!("lazy-{index}") },
            exports: names.remove(&node.key).into_iter().flatten().cloned().zip(&mut numbers).collect(),
        });
        Some(Self(facades.collect()))
    }

    pub fn script(&self, key: &Key) -> Option<String> {
        let facade = self.0.iter().find(|facade| facade.key == *key)?;
        let exports: String = facade
            .exports
            .iter()
            .map(|(name, number)| format!("{EXPORT}{number} as {},", quote(name)))
            .collect();
        Some(format!("export {{{exports}}} from {};", quote(&facade.url())))
    }

    /// The packages and the names that the app's chunks still import.
    pub fn order(&self, chunks: &[Chunk]) -> Order {
        // Anything else in the code that looks like one of the names only keeps an export too many.
        let number =
            |rest: &str| rest[..rest.bytes().take_while(u8::is_ascii_digit).count()].parse::<usize>().ok();
        let used: BTreeSet<usize> =
            chunks.iter().flat_map(|chunk| chunk.code.split(EXPORT).skip(1)).filter_map(number).collect();
        let is_imported = |facade: &Facade| chunks.iter().any(|chunk| chunk.imports.contains(&facade.url()));
        self.order_of(is_imported, |number| used.contains(&number))
    }

    /// What [`Self::order`] gives unless the app has code that is never used.
    pub fn likely_order(&self) -> Order {
        self.order_of(|_| true, |_| true)
    }

    fn order_of(&self, is_imported: impl Fn(&Facade) -> bool, is_used: impl Fn(usize) -> bool) -> Order {
        let mut scripts: BTreeMap<String, String> = BTreeMap::new();
        let mut imported = Vec::new();
        for facade in self.0.iter().filter(|facade| is_imported(facade)) {
            let exports = facade.exports.iter().filter(|(_, number)| is_used(**number));
            let exports: String =
                exports.map(|(name, number)| format!("{} as {EXPORT}{number},", quote(name))).collect();
            *scripts.entry(facade.chunk.clone()).or_default() +=
                &format!("export {{{exports}}} from {};", quote(&facade.key.id()));
            imported.push(facade.key.clone());
        }
        Order { entries: scripts.keys().cloned().collect(), scripts: scripts.into_iter().collect(), imported }
    }
}

impl Facade {
    fn url(&self) -> String {
        format!("./{FOLDER}/{}.js", self.chunk)
    }
}
