//! Compiled files, by a hash of everything that went into each.
//!
//! The file holds one line for each, `HASH JSON`, so that a build parses only the lines that it
//! needs and appends only what it compiled.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Cache;
use crate::graph::Graph;
use crate::unit::{Mode, Unit};

const HASH_DIGITS: usize = 32;
/// The file is rewritten once unused lines outweigh those in use by this much.
const SLACK_BYTES: usize = 64 * 1024;

pub(crate) struct Units {
    cache: Cache,
    key: String,
    stored: String,
    index: FxHashMap<u128, Range<usize>>,
    used_bytes: AtomicUsize,
    added: Mutex<Vec<u8>>,
}

impl Units {
    pub fn open(cache: &Cache, mode: Mode) -> Self {
        let key = format!("units {mode:?}");
        let stored = cache.read(&key).and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        let (mut index, mut start) = (FxHashMap::default(), 0);
        for line in stored.split_inclusive('\n') {
            if let Some(hash) =
                line.get(..HASH_DIGITS).and_then(|digits| u128::from_str_radix(digits, 16).ok())
            {
                index.insert(hash, start + HASH_DIGITS..start + line.len());
            }
            start += line.len();
        }
        Self {
            cache: cache.clone(),
            key,
            stored,
            index,
            used_bytes: AtomicUsize::new(0),
            added: Mutex::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    pub fn get_or_insert(&self, hash: u128, compile: impl FnOnce() -> Unit) -> Unit {
        if let Some(range) = self.index.get(&hash)
            && let Ok(unit) = serde_json::from_str(&self.stored[range.clone()])
        {
            self.used_bytes.fetch_add(range.len(), Ordering::Relaxed);
            return unit;
        }
        let unit = compile();
        let line = line(hash, &unit);
        self.added.lock().extend(line);
        unit
    }

    pub fn save(self, graph: &Graph) {
        let added = self.added.into_inner();
        if added.is_empty() {
            return;
        }
        if self.stored.is_empty() {
            self.cache.write(&self.key, &added);
        } else if self.stored.len() > 2 * self.used_bytes.into_inner() + SLACK_BYTES {
            let compiled = graph.nodes.values().filter(|node| node.hash != 0);
            self.cache
                .write(&self.key, &compiled.flat_map(|node| line(node.hash, &node.unit)).collect::<Vec<_>>());
        } else {
            self.cache.append(&self.key, &added);
        }
    }
}

fn line(hash: u128, unit: &Unit) -> Vec<u8> {
    let mut line = format!("{hash:0HASH_DIGITS$x} ").into_bytes();
    serde_json::to_writer(&mut line, unit).expect("a unit is plain data");
    line.push(b'\n');
    line
}
