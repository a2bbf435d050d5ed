//! `opkit verify` and `opkit register`, with a real browser, host and Python.

mod accidents;
mod ci;
mod discovery;
mod faults;
mod luck;
mod register;
mod report;
mod selection;
mod steps;
mod turns;

use serde_json::Value;

use crate::apps::copy_app;
use crate::support::{Sandbox, repository};

/// A sandbox with the template in `app`.
fn scaffold(template: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.opkit(&["new", "app", "--template", template]).succeeded();
    sandbox
}

/// A sandbox with the fixture in `app`.
fn fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy_app(&repository().join("cli/tests/it/fixtures").join(name), &sandbox.path("app"));
    sandbox
}

/// The ids of the report's cases that have the status.
fn ids(report: &Value, status: &str) -> Vec<String> {
    let cases = report["cases"].as_array().unwrap().iter().filter(|case| case["status"] == status);
    cases.map(|case| case["id"].as_str().unwrap().to_owned()).collect()
}

fn codes(report: &Value) -> Vec<&str> {
    report["diagnostics"].as_array().unwrap().iter().map(|found| found["code"].as_str().unwrap()).collect()
}
