//! Reads the client's messages, and keeps from `rmcp` those that it would drop without a reply.

use std::io::{self, BufRead, Read};

use opkit_host::{Error, json};
use serde::Deserialize;
use serde_json::{Value, json};

/// Stands in for a request that cannot be taken. Its `params` hold the `reason`.
pub const REFUSED: &str = "opkit/refused";
/// A little under what `rmcp` reads.
const MOST_BYTES: usize = 15 << 20;
/// As deep as `rmcp` reads.
const DEEPEST: usize = 127;
const WHAT: &str = "the MCP message";

#[derive(Deserialize)]
struct Addressed {
    id: Value,
}

/// The next line to pass on, which is empty for one to skip; `None` at the end of the input.
pub fn next_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    if input.take(MOST_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() > MOST_BYTES && !line.ends_with(b"\n") {
        // Many clients put the id last, so all of it is read, though none is kept.
        let refusal = refusal(line.chain(&mut *input), &Error::too_large(WHAT, MOST_BYTES));
        input.skip_until(b'\n')?;
        return Ok(Some(refusal));
    }
    Ok(Some(
        match serde_json::from_slice(&line).map(|raw| json::admit_nested(raw, WHAT, MOST_BYTES, DEEPEST)) {
            Ok(Ok(message)) => format!("{message}\n"),
            Ok(Err(error)) => refusal(&line[..], &error),
            Err(_) => String::from_utf8_lossy(&line).into_owned(),
        },
    ))
}

fn refusal(message: impl Read, error: &Error) -> String {
    let addressed = Addressed::deserialize(&mut serde_json::Deserializer::from_reader(message));
    addressed.map_or(String::new(), |Addressed { id }| {
        let params = json!({ "reason": error.message });
        format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": REFUSED, "params": params }))
    })
}
