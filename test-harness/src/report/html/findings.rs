//! A card for each cause, with the cases that it fails.

use opkit_sdk_schema::Diagnostic;

use super::evidence::evidence;
use super::markup::{Html, each, prose, tag, tag_with};
use super::{Tone, anchor};
use crate::report::causes::{Occurrence, by_cause};
use crate::report::{Report, Status};

/// Further cases of one cause come without pictures, which would make the page large and say the same.
const MOST_PICTURED: usize = 6;

/// What the evidence shows better than the message can.
const SHOWN_AS_EVIDENCE: [&str; 3] = ["done", "stored", "page"];

struct Cause<'r> {
    diagnostic: &'r Diagnostic,
    /// Each case's index, and whether its evidence goes here rather than under its other finding.
    cases: Vec<(usize, bool)>,
}

impl Cause<'_> {
    fn fails(&self, report: &Report) -> bool {
        let is_waived = |(index, _): &(usize, bool)| report.cases[*index].status == Status::Allowed;
        self.diagnostic.is_error() && (self.cases.is_empty() || !self.cases.iter().all(is_waived))
    }
}

pub(super) fn findings(report: &Report) -> Html {
    let groups = by_cause(&report.cases).into_iter().map(|group| Cause {
        diagnostic: group[0].diagnostic,
        cases: group.iter().map(|Occurrence { index: (case, nth), .. }| (*case, *nth == 0)).collect(),
    });
    let mut causes: Vec<_> = groups.collect();
    let of_cases = || report.cases.iter().flat_map(|case| &case.diagnostics);
    let others =
        report.diagnostics.iter().filter(|other| of_cases().all(|known| known.message != other.message));
    causes.extend(others.map(|diagnostic| Cause { diagnostic, cases: Vec::new() }));
    causes.sort_by_key(|cause| !cause.fails(report));
    each(&causes, |cause| card(report, cause))
}

fn card(report: &Report, cause: &Cause) -> Html {
    let Diagnostic { code, message, hint, file, line, .. } = cause.diagnostic;
    let (tone, severity) = match (cause.fails(report), cause.diagnostic.is_error()) {
        (true, _) => (Tone::Failed, "Error"),
        (false, true) => (Tone::Warned, "Allowed"),
        (false, false) => (Tone::Warned, "Warning"),
    };
    let place =
        file.as_ref().map(|file| tag("code", line.map_or(file.clone(), |line| format!("{file}:{line}"))));
    let label =
        [tag_with("span.mark", &[("data-tone", tone.name())], severity), tag("code", code), place.into()];
    let (headline, details) = message.split_once('\n').unwrap_or((message, ""));
    let fix = hint.as_deref().map(|hint| split_hint(hint).0).map(|fix| term("likely fix", prose(fix)));
    let terms = [each(labelled(details), |(label, text)| term(label, text.into())), fix.into()];
    let cases = each(cause.cases.iter().enumerate(), |(nth, &(index, is_home))| {
        case(report, index, is_home, nth, tone == Tone::Failed)
    });
    let content = [tag("p.facts", label), tag("h3", prose(headline)), tag("dl", terms)];
    tag_with("article.panel", &[("data-tone", tone.name())], [tag("div.lead", content), cases])
}

fn term(label: &str, text: Html) -> Html {
    [tag("dt", label), tag("dd", text)].into()
}

/// The `label: text` lines of a message, but for those that the evidence shows.
fn labelled(details: &str) -> Vec<(&str, String)> {
    let mut terms: Vec<(&str, String)> = Vec::new();
    for line in details.lines() {
        let is_label =
            |label: &str| !label.is_empty() && label.bytes().all(|letter| letter.is_ascii_lowercase());
        match (line.split_once(": ").filter(|(label, _)| is_label(label)), terms.last_mut()) {
            (Some((label, text)), _) => terms.push((label, text.trim_start().into())),
            (None, Some((_, text))) => *text += &format!("\n{}", line.trim_start()),
            (None, None) => terms.push(("", line.into())),
        }
    }
    terms.retain(|(label, _)| !SHOWN_AS_EVIDENCE.contains(label));
    terms
}

/// The advice, and the command that replays the case.
fn split_hint(hint: &str) -> (&str, Option<&str>) {
    hint.rsplit_once("\nReplay: ").map_or((hint, None), |(fix, replay)| (fix, Some(replay)))
}

/// The `nth` case of a cause.
fn case(report: &Report, index: usize, is_home: bool, nth: usize, fails: bool) -> Html {
    let case = &report.cases[index];
    let id = tag("code", &case.id);
    if !is_home {
        return tag("p.elsewhere", tag_with("a", &[("href", &format!("#{}", anchor(index)))], id));
    }
    let replay = case.diagnostics[0].hint.as_deref().and_then(|hint| split_hint(hint).1);
    let content = [
        replay.map(|command| tag("div.wide", [tag("h4", "Replay"), tag("pre.command", command)])).into(),
        case.trace.as_ref().map(|trace| evidence(trace, nth < MOST_PICTURED)).into(),
    ];
    // A link to something within a closed disclosure opens it.
    let body = tag_with("div.evidence", &[("id", &anchor(index)), ("tabindex", "-1")], content);
    let summary = tag("summary", [id, tag("span.note", format!("{} ms", case.duration_ms))]);
    tag_with("details", if nth == 0 && fails { &[("open", "")] } else { &[] }, [summary, body])
}
