//! Whether `opkit verify` gets one entry right.

use serde_json::Value;

use super::entries::{Entry, Kind};
use crate::support::Sandbox;

pub enum Verdict {
    Right,
    Wrong(String),
}

/// With written scenarios a fault counts only in its own suite. With found ones any suite will do,
/// and the others run only once its own has missed.
pub fn judge(entry: &Entry, with_scenarios: bool) -> Verdict {
    let sandbox = entry.lay_out(with_scenarios);
    if entry.kind != Kind::Fault {
        let report = verify(&sandbox, &[]);
        return if report["ok"] == true { Verdict::Right } else { Verdict::Wrong(describe(&report)) };
    }

    let suite = entry.patch.suite.as_str();
    let from: &[&str] = if suite == "upgrade" { &["--from", "before"] } else { &[] };
    let mut report = verify(&sandbox, &[&["--suite", suite], from].concat());
    if with_scenarios {
        if failed_suites(&report).any(|failed| failed == suite) {
            return Verdict::Right;
        }
    } else {
        if failed_suites(&report).next().is_none() {
            report = verify(&sandbox, &[]);
        }
        if failed_suites(&report).next().is_some() {
            return Verdict::Right;
        }
    }
    Verdict::Wrong(describe(&report))
}

fn verify(sandbox: &Sandbox, options: &[&str]) -> Value {
    let finished = sandbox.opkit(&[&["verify", "app", "--json"], options].concat());
    assert!(finished.status <= 1, "verify could not run: {finished}");
    finished.json()
}

fn cases(report: &Value) -> impl Iterator<Item = &Value> {
    report["cases"].as_array().into_iter().flatten()
}

/// A case that ends in `error` has caught nothing, and neither has the complaint that nothing was verified.
fn failed_suites(report: &Value) -> impl Iterator<Item = &str> {
    let catches =
        cases(report).filter(|case| case["status"] == "failed" && case["id"] != "scenario/any-effect");
    catches.filter_map(|case| case["suite"].as_str())
}

fn describe(report: &Value) -> String {
    let unpassed: Vec<_> =
        cases(report).filter(|case| case["status"] == "failed" || case["status"] == "error").collect();
    let first_error = |holder: &Value| {
        let mut diagnostics = holder["diagnostics"].as_array().into_iter().flatten();
        diagnostics.find(|found| found["severity"] == "error").map(|found| found["message"].to_string())
    };
    let why = unpassed.first().map_or_else(|| first_error(report), |case| first_error(case));
    let ids: Vec<_> = unpassed.iter().take(6).filter_map(|case| case["id"].as_str()).collect();
    format!(
        "{} of {} cases did not pass {ids:?} {}",
        unpassed.len(),
        cases(report).count(),
        why.unwrap_or_default()
    )
}
