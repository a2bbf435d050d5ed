//! Puts a sheet and those that it imports together as one.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// A sheet's own CSS with its URLs filled in, and what must come before it.
pub(crate) struct Sheet<K> {
    pub layers: String,
    /// The sheets that it imports, each with the at-rules of its conditions.
    pub imports: Vec<(K, Vec<String>)>,
    pub css: String,
}

/// A sheet with all that it imports. Each is included once under the same conditions, and never in itself.
pub(crate) fn flatten<K: Clone + Eq + Hash>(root: K, read: &dyn Fn(&K) -> Sheet<K>) -> String {
    struct Flattener<'a, K> {
        read: &'a dyn Fn(&K) -> Sheet<K>,
        open: Vec<K>,
        included: FxHashSet<(K, String)>,
        css: String,
    }

    impl<K: Clone + Eq + Hash> Flattener<'_, K> {
        fn write(&mut self, key: K, conditions: &str) {
            let sheet = (self.read)(&key);
            self.open.push(key);
            self.css += &sheet.layers;
            for (imported, at_rules) in sheet.imports {
                let opening: String = at_rules.iter().map(|rule| format!("{rule}{{")).collect();
                let conditions = format!("{conditions}{opening}");
                if !self.open.contains(&imported)
                    && self.included.insert((imported.clone(), conditions.clone()))
                {
                    self.css += &opening;
                    self.write(imported, &conditions);
                    self.css += &"}".repeat(at_rules.len());
                }
            }
            self.open.pop();
            self.css += &sheet.css;
        }
    }

    let mut flattener =
        Flattener { read, open: Vec::new(), included: FxHashSet::default(), css: String::new() };
    flattener.write(root, "");
    flattener.css
}
