mod editor;
mod manifest;
mod package;
mod properties;
mod scenario;
mod values;

use opkit_sdk_schema::Diagnostic;

/// Findings as text, each with its hint. Every finding about a file's contents must have both a place and a hint.
fn rendered(findings: &[Diagnostic]) -> String {
    let lines = findings.iter().map(|finding| format!("{finding}\n  {}\n", finding.hint.as_ref().unwrap()));
    lines.collect()
}
