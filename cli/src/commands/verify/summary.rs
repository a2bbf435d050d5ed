//! A verification, for people and for `--json`.

use std::fmt::Write;
use std::path::Path;

use opkit_host::Switched;
use opkit_sdk_schema::words::count;
use opkit_test_harness::Report;
use opkit_test_harness::report::{CaseResult, Status};

use super::pipeline::Verification;
use crate::output::{Outcome, style};

const STATUSES: [(Status, &str); 5] = [
    (Status::Failed, "failed"),
    (Status::Error, "not played"),
    (Status::Passed, "passed"),
    (Status::Allowed, "allowed"),
    (Status::Skipped, "skipped"),
];

pub fn verified(verification: Verification, dir: &Path) -> Outcome {
    let report = &verification.report;
    let verdict = match (report.ok(), report.is_complete) {
        (true, true) => style::good("Verified"),
        (true, false) => style::good("Passed part of"),
        (false, _) => style::bad("Not verified:"),
    };
    let text = format!("{}{verdict} {}{}", suites(report), subject(&verification, dir), totals(report));
    outcome(verification, dir, text)
}

pub fn registered(verification: Verification, switched: Option<Switched>, dir: &Path) -> Outcome {
    let (suites, subject) = (suites(&verification.report), subject(&verification, dir));
    let Some(Switched { application, previous, added_capabilities, migrated }) = switched else {
        let text = format!("{suites}{} {subject}; nothing has changed", style::bad("Not registered:"));
        return outcome(verification, dir, text);
    };
    let mut text = format!("{suites}{} {subject}", style::good("Registered"));
    let added: Vec<_> = added_capabilities.iter().map(|capability| capability.as_str()).collect();
    let replaced = previous.as_deref().filter(|previous| *previous != verification.report.digest);
    let notes = [
        verification.reused_pass.then(|| "These bytes had passed verification already.".to_owned()),
        replaced.map(|previous| format!("It replaces {}.", style::short_digest(previous))),
        (migrated > 0).then(|| format!("The data of {} was migrated.", count(migrated, "instance"))),
        (replaced.is_some() && !added.is_empty())
            .then(|| format!("It may now also use {}.", added.join(", "))),
        Some(format!("Open it with {}", style::link(format_args!("opkit serve --app {}", application.id)))),
    ];
    notes.into_iter().flatten().for_each(|note| write!(text, "\n  {note}").unwrap_or_default());
    outcome(verification, dir, text).with("application", application).with("previous", previous)
}

fn outcome(Verification { report, report_dir, .. }: Verification, dir: &Path, mut text: String) -> Outcome {
    let report_dir = report_dir.as_deref().map(|folder| folder.strip_prefix(".").unwrap_or(folder));
    if let Some(folder) = report_dir.filter(|_| !report.diagnostics.is_empty()) {
        write!(text, "\n  The report is in {}", style::link(folder.display())).ok();
    }
    Outcome::done(text)
        .with("digest", Some(&report.digest).filter(|digest| !digest.is_empty()))
        .with("cases", &report.cases)
        .with("coverage", &report.coverage)
        .with("report", report_dir.map(Path::to_string_lossy))
        .with_diagnostics(report.diagnostics)
        .about(dir)
}

fn subject(verification: &Verification, dir: &Path) -> String {
    match &verification.candidate {
        Some(candidate) => crate::commands::author::label(candidate),
        None => style::plain(format_args!("the app in {} does not build", dir.display())),
    }
}

fn tally(cases: &[CaseResult]) -> String {
    let counted =
        STATUSES.map(|(status, word)| (cases.iter().filter(|case| case.status == status).count(), word));
    let parts: Vec<_> = counted
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{number} {word}"))
        .collect();
    parts.join(", ")
}

fn totals(report: &Report) -> String {
    match &report.cases[..] {
        [] => String::new(),
        cases => format!(": {} in {:.1} s", tally(cases), report.duration.as_secs_f64()),
    }
}

/// A line for each suite, then what was never reached.
fn suites(report: &Report) -> String {
    let mut text = String::new();
    for cases in report.cases.chunk_by(|one, next| one.suite == next.suite) {
        let (mark, told) = match cases {
            [CaseResult { reason: Some(reason), .. }] => {
                (style::faint("-"), style::faint(format_args!("skipped: {reason}")))
            }
            _ if cases.iter().any(CaseResult::has_failed) => (style::bad("✗"), tally(cases)),
            _ if cases.iter().any(|case| !case.diagnostics.is_empty()) => (style::caution("!"), tally(cases)),
            _ => (style::good("✓"), tally(cases)),
        };
        writeln!(text, "  {mark} {:16} {told}", cases[0].suite).ok();
    }
    let unreached = &report.coverage.unreached_operations;
    if report.is_complete && report.ok() && !unreached.is_empty() {
        writeln!(text, "  No scenario runs {}.", style::plain(unreached.join(", "))).ok();
    }
    text
}
