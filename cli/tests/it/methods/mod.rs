//! `opkit method`, on a real host whose model and MCP servers are scripted.

mod packages;
mod runs;
mod tools;

use serde_json::Value;

use crate::support::{Finished, Sandbox, repository};

pub const EXAMPLE: &str = "file-review@1.0.0";

fn method(sandbox: &Sandbox, arguments: &[&str]) -> Finished {
    sandbox.opkit(&[&["method"], arguments].concat())
}

pub fn install_example(sandbox: &Sandbox) {
    method(sandbox, &["install", repository().join("examples/file-review.hns").to_str().unwrap()])
        .succeeded();
}

/// Installs `ID@1`, which declares `tools`.
pub fn install(sandbox: &Sandbox, id: &str, tools: &str, program: &str) {
    let manifest =
        format!("(manifest (id {id}) (version 1) (title \"A <b>test</b>\") (capabilities (tools {tools})))");
    sandbox.write("test.hns", format!("{manifest}\n(contract (purpose \"Try things.\"))\n{program}"));
    method(sandbox, &["install", "test.hns"]).succeeded();
}

/// The run, just accepted. `words` follow `opkit method run`.
fn start(sandbox: &Sandbox, words: &str) -> Value {
    let words: Vec<_> = ["run", "--no-wait", "--json"].into_iter().chain(words.split(' ')).collect();
    method(sandbox, &words).json()["run"].take()
}
