//! Turns a finding into a diagnostic that says what was done, expected and seen.

use std::fmt::Write;

use opkit_sdk_schema::Diagnostic;
use opkit_sdk_schema::words::shorten;

use super::{Place, Trace};
use crate::finding::Finding;
use crate::plot::{Plot, describe};

const MOST_DIFF_LINES: usize = 8;
const MOST_DEEDS: usize = 14;

pub(crate) struct Explained {
    pub diagnostic: Diagnostic,
    pub place: Place,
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
    let times = |same: &[&str]| match same {
        [once] => (*once).to_owned(),
        _ => format!("{} ({} times)", same[0], same.len()),
    };
    let done: Vec<_> = done.chunk_by(|one, next| one == next).map(times).collect();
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
    // A scenario's own step fails for a reason of its own.
    let is_own = matches!(finding.code, "verify/target" | "verify/run-failed");
    let place = match (&finding.cause, plot.zip(step).and_then(|(plot, step)| plot.step(step))) {
        (Some(cause), _) => Place::Other(cause.clone()),
        (None, Some(step)) if is_own || step.is_expectation() => Place::Other(describe(step)),
        (None, Some(step)) => Place::Action(describe(step)),
        (None, None) => Place::Other(finding.message.clone()),
    };
    Explained { diagnostic, place }
}
