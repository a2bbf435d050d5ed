//! A verification, for people and for `--json`.

use std::fmt::Write;
use std::path::Path;

use opkit_host::Switched;
use opkit_sdk_schema::words::count;
use opkit_test_harness::Report;
use opkit_test_harness::report::{CaseResult, Coverage, tally};

use super::pipeline::Verification;
use crate::output::{Outcome, style};

const MOST_NAMED: usize = 6;

/// `saved` are the scenarios that were written, if that was asked for.
pub fn verified(verification: Verification, saved: Option<Vec<String>>, dir: &Path) -> Outcome {
    let report = &verification.report;
    let verdict = match (report.ok(), report.is_complete) {
        (true, true) => style::good("Verified"),
        (true, false) => style::good("Passed part of"),
        (false, _) => style::bad("Not verified:"),
    };
    let mut text = format!("{}{verdict} {}{}", suites(report), subject(&verification, dir), totals(report));
    let Some(saved) = saved else {
        if !report.found.is_empty() && report.is_complete {
            text += "\n  To read and edit the scenarios, add --save-scenarios.";
        }
        return outcome(verification, dir, text);
    };
    for file in &saved {
        let file = dir.join(file);
        write!(text, "\n  Wrote {}", style::link(file.strip_prefix(".").unwrap_or(&file).display())).ok();
    }
    let doubts = |case: &CaseResult| {
        report.found.iter().any(|found| Some(&found.name) == case.scenario.as_ref())
            && case.suite != "scenario"
            && case.diagnostics.iter().any(|diagnostic| !diagnostic.is_error())
    };
    if saved.is_empty() {
        text += "\n  There was no new scenario to write.";
    } else if report.cases.iter().any(doubts) {
        text += "\n  A written scenario is held to every rule, so its warnings may now be failures.";
    }
    outcome(verification, dir, text).with("saved", saved)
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
        write!(text, "\n  The report is in {}", style::link(folder.join(Report::PAGE).display())).ok();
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
    if !report.found.is_empty() {
        let names = some_of(report.found.iter().map(|found| found.name.clone()).collect());
        writeln!(text, "  Found {}: {names}.", count(report.found.len(), "scenario")).ok();
    }
    let Coverage { unreached_operations, unreached_controls } = &report.coverage;
    let controls = unreached_controls.iter().map(ToString::to_string).collect();
    for (verb, unreached) in [("runs", unreached_operations.clone()), ("uses", controls)] {
        if report.is_complete && report.ok() && !unreached.is_empty() {
            writeln!(text, "  No scenario {verb} {}.", some_of(unreached)).ok();
        }
    }
    text
}

fn some_of(names: Vec<String>) -> String {
    let named = style::plain(names[..names.len().min(MOST_NAMED)].join(", "));
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
