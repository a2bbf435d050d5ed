//! Turns findings into diagnostics that say what was done, expected and seen, once for each cause.

use std::fmt::Write;

use opkit_sdk_schema::Diagnostic;
use opkit_sdk_schema::words::{count, shorten};

use super::{CaseResult, Status, Trace};
use crate::finding::Finding;
use crate::plot::{Plot, describe};

const MOST_DIFF_LINES: usize = 8;
const MOST_DEEDS: usize = 14;
const MOST_CASES_NAMED: usize = 3;

pub(crate) struct Explained {
    pub diagnostic: Diagnostic,
    pub cause: String,
}

/// `replay` is the command that plays the case again.
pub(crate) fn explain(
    finding: &Finding,
    plot: Option<&Plot>,
    step: Option<usize>,
    trace: &Trace,
    replay: &str,
) -> Explained {
    let mut message = finding.message.clone();
    let mut detail = |label: &str, text: &str| {
        if !text.is_empty() {
            write!(message, "\n{label:9} {text}").ok();
        }
    };
    let done: Vec<_> = trace.done().collect();
    let earlier = done.len().saturating_sub(MOST_DEEDS);
    detail(
        "done:",
        &format!("{}{}", if earlier > 0 { "… → " } else { "" }, done[earlier..].join(" → "))
            .replace(": →", ":"),
    );
    detail("expected:", finding.expected.as_deref().unwrap_or_default());
    detail("seen:", finding.seen.as_deref().unwrap_or_default());
    for (index, line) in finding.diff.iter().take(MOST_DIFF_LINES).enumerate() {
        detail(if index == 0 { "stored:" } else { "" }, line);
    }
    if finding.diff.len() > MOST_DIFF_LINES {
        detail("", &format!("and {} more", finding.diff.len() - MOST_DIFF_LINES));
    }
    if finding.diff.is_empty() && finding.cause.is_none() {
        detail("page:", &shorten(&trace.page.join(" | "), 300));
    }

    let hint = format!("{}\nReplay: {replay}", finding.fix);
    let mut diagnostic = Diagnostic::new(finding.severity, finding.code, message).hint(hint);
    let step = finding.step.or(step);
    if let Some((file, line)) = &finding.source {
        diagnostic = Diagnostic { line: *line, ..diagnostic.in_file(file) };
    } else if let Some((plot, file)) = plot.and_then(|plot| Some((plot, plot.file.as_ref()?))) {
        diagnostic = match step.and_then(|step| plot.positions.get(step)) {
            Some(position) => diagnostic.at(file, *position),
            None => diagnostic.in_file(file),
        };
    }
    let of_step = || plot.zip(step).and_then(|(plot, step)| plot.step(step)).map(describe);
    let cause = finding.cause.clone().or_else(of_step).unwrap_or_else(|| finding.message.clone());
    Explained { diagnostic, cause: format!("{} {cause}", finding.code) }
}

/// One diagnostic for each cause: that of its first case, naming the others.
pub(crate) fn group(cases: &[CaseResult]) -> Vec<Diagnostic> {
    let mut groups: Vec<(&String, Diagnostic, Vec<&str>)> = Vec::new();
    for case in cases.iter().filter(|case| case.status != Status::Allowed) {
        for (cause, diagnostic) in case.causes.iter().zip(&case.diagnostics) {
            match groups.iter_mut().find(|(known, ..)| *known == cause) {
                Some((_, first, others)) => {
                    if diagnostic.is_error() && !first.is_error() {
                        *first = diagnostic.clone();
                    }
                    others.push(&case.id);
                }
                None => groups.push((cause, diagnostic.clone(), Vec::new())),
            }
        }
    }
    let mut grouped: Vec<_> = groups.into_iter().map(|(_, first, others)| naming(first, &others)).collect();
    // Errors come last, where a terminal leaves them in view.
    grouped.sort_by_key(Diagnostic::is_error);
    grouped
}

fn naming(mut diagnostic: Diagnostic, others: &[&str]) -> Diagnostic {
    if !others.is_empty() && diagnostic.is_error() && !diagnostic.blames_machine() {
        let named = others[..others.len().min(MOST_CASES_NAMED)].join(", ");
        let more = if others.len() > MOST_CASES_NAMED { ", …" } else { "" };
        let hint = diagnostic.hint.get_or_insert_default();
        write!(hint, "\nAlso fails {}: {named}{more}", count(others.len(), "other case")).ok();
    }
    diagnostic
}
