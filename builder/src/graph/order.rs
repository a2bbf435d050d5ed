//! The order in which a page's modules run.

use rustc_hash::FxHashSet;

use super::{Graph, Key, Node, Role};
use crate::unit::ImportKind;

pub(crate) struct Order<'a> {
    /// Each after those that it imports; what only `import()` reaches comes last.
    pub modules: Vec<&'a Node>,
    /// How many of them run when the page opens.
    pub eager: usize,
}

impl Graph {
    pub fn order(&self) -> Order<'_> {
        let mut walk =
            Walk { graph: self, seen: FxHashSet::default(), modules: Vec::new(), lazy: Vec::new() };
        walk.seen.reserve(self.nodes.len());
        self.entries().for_each(|entry| walk.run(entry));
        let eager = walk.modules.len();
        let mut next = 0;
        while let Some(&key) = walk.lazy.get(next) {
            walk.run(key);
            next += 1;
        }
        Order { modules: walk.modules, eager }
    }

    /// The sheets that scripts import, in the order in which they apply.
    pub fn imported_sheets<'a>(&'a self, order: &Order<'a>) -> Vec<&'a Node> {
        let of_packages = self.package_files.iter().map(|key| self.node(key));
        let mut seen = FxHashSet::default();
        let all = of_packages.chain(order.modules.iter().copied());
        all.filter(|node| node.key.role == Role::Sheet && seen.insert(&node.module.key)).collect()
    }
}

struct Walk<'a> {
    graph: &'a Graph,
    seen: FxHashSet<&'a Key>,
    modules: Vec<&'a Node>,
    lazy: Vec<&'a Key>,
}

impl<'a> Walk<'a> {
    /// Without recursion, since a chain of imports can be as long as the app is large.
    fn run(&mut self, start: &'a Key) {
        if !self.seen.insert(start) {
            return;
        }
        let graph = self.graph;
        let open = |key| (graph.node(key), graph.node(key).targets());
        let mut path = vec![open(start)];
        while let Some((node, targets)) = path.last_mut() {
            match targets.next() {
                Some((import, key)) if import.kind == ImportKind::Lazy => self.lazy.push(key),
                Some((import, key)) if import.kind.is_eager() && self.seen.insert(key) => {
                    path.push(open(key))
                }
                Some(_) => {}
                None => {
                    self.modules.push(node);
                    path.pop();
                }
            }
        }
    }
}
