//! The contract's limits. Past one comes a quick refusal that names it.

const MIB: usize = 1024 * 1024;

pub const PACKAGE_BYTES: usize = 100 * MIB;
pub const PACKAGE_FILES: usize = 20_000;
pub const MANIFEST_BYTES: usize = MIB;
/// Room for the largest state, indented.
pub const SCENARIO_BYTES: usize = 16 * MIB;
/// The keys on the way to any one place in an operation's schema, together.
pub const SCHEMA_PATH_BYTES: usize = 4096;
pub const JSON_DEPTH: usize = 128;
pub const STATE_BYTES: usize = 4 * MIB;
/// One input, event or result.
pub const MESSAGE_BYTES: usize = MIB;
pub const REQUEST_KEY_CHARS: usize = 128;
/// How many Runs `runs()` gives.
pub const LISTED_RUNS: usize = 100;
/// How many events one `status()` gives.
pub const LISTED_EVENTS: usize = 200;

/// A byte limit as messages name it, such as `4 MiB`.
pub fn size(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
