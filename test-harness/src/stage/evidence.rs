//! What a session remembers of a case, and the rules that hold in every one.

use std::time::{Duration, Instant};

use opkit_sdk_schema::words::shorten;
use serde_json::Value;

use super::Session;
use crate::browser::{ConsoleEntry, ConsoleKind};
use crate::finding::{Finding, Verdict};
use crate::report::{EventKind, RunLog, Screenshot, Trace, TraceEvent};

const MOST_EVENTS: usize = 500;
const MOST_LOGS: usize = 10;
/// Evidence is not worth a long wait for a page that may be hung.
const SCREENSHOT_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Evidence {
    pub trace: Trace,
    /// The step that was last begun.
    pub step: Option<usize>,
    /// Findings that do not end the case.
    pub warnings: Vec<Finding>,
    pub(super) unloaded: Vec<String>,
    /// Set once the trace shows a failure, so that further experiments stay out of it.
    is_sealed: bool,
    began: Instant,
}

impl Default for Evidence {
    fn default() -> Self {
        let (trace, step, warnings, unloaded) = Default::default();
        Self { trace, step, warnings, unloaded, is_sealed: false, began: Instant::now() }
    }
}

impl Evidence {
    pub fn note(&mut self, kind: EventKind, text: impl Into<String>) {
        let matters = matches!(kind, EventKind::Begin | EventKind::Action | EventKind::Fault);
        if !self.is_sealed && (matters || self.trace.events.len() < MOST_EVENTS) {
            let at_ms = self.began.elapsed().as_millis() as u64;
            self.trace.events.push(TraceEvent { at_ms, kind, text: text.into() });
        }
    }

    pub(super) fn at_step(&mut self, step: usize) {
        if !self.is_sealed {
            self.step = Some(step);
        }
    }
}

impl Session {
    /// Forgets the last case.
    pub fn start_case(&mut self) {
        (self.evidence, self.take.opened) = Default::default();
    }

    pub(super) fn collect_console(&mut self) {
        let entries = self.page().take_console();
        // The view's own requests fail whenever the host is down.
        let is_apps =
            |entry: &ConsoleEntry| entry.kind != ConsoleKind::FailedRequest || entry.url.contains("/apps/");
        if self.take.opened > 0 {
            self.evidence.trace.console.extend(entries.into_iter().filter(is_apps));
        }
    }

    pub async fn take_picture(&mut self, label: &str) {
        if self.take.opened > 0
            && let Ok(Ok(png)) = tokio::time::timeout(SCREENSHOT_WAIT, self.page().screenshot()).await
        {
            self.evidence.trace.screenshots.push(Screenshot { label: label.into(), png });
        }
    }

    /// Keeps the page and the logs as they are now, for the report of a failure that has just shown.
    pub async fn seal_evidence(&mut self) {
        if std::mem::replace(&mut self.evidence.is_sealed, true) {
            return;
        }
        self.take_picture("At the failure").await;
        self.evidence.trace.page = self.take.page.texts().map(Into::into).collect();
        let runs: Vec<_> = self.take.runs.all().collect();
        for run in &runs[runs.len().saturating_sub(MOST_LOGS)..] {
            let path = format!("application-runs/{}/log?instance={}", run.id, self.take.instance);
            if let Ok(Value::Object(mut logged)) = self.host.get(&path).await
                && let Some(Value::String(log)) = logged.remove("log").filter(|log| log != "")
            {
                self.evidence.trace.python.push(RunLog { operation: run.operation.clone(), log });
            }
        }
    }

    /// Plays something that shows whether a failure is the fault's doing, and says how it failed, if it did.
    pub async fn experiment<T>(
        &mut self,
        play: impl AsyncFnOnce(&mut Self) -> Verdict<T>,
    ) -> Verdict<Option<Finding>> {
        self.seal_evidence().await;
        crate::finding::failure_of(play(self).await)
    }

    /// Breaches of the rules that hold in every case. Only a case that got to its end must show a page.
    pub fn standing_findings(&mut self, has_ended: bool) -> Vec<Finding> {
        self.collect_console();
        let mut findings: Vec<Finding> = Vec::new();
        let logged = self.evidence.trace.console.iter().filter_map(|entry| self.breach(entry));
        for finding in logged.chain(self.evidence.unloaded.iter().filter_map(|url| self.missing_file(url))) {
            if findings.iter().all(|known| known.message != finding.message) {
                findings.push(finding);
            }
        }
        if has_ended && findings.is_empty() && self.take.opened > 0 && !self.take.page.drawn {
            let fix = "Draw something before the first `load()` answers, and say so when it fails.";
            findings.push(Finding::new("verify/blank-page", "the page is blank", fix).certain().standalone());
        }
        findings
    }

    fn breach(&self, entry: &ConsoleEntry) -> Option<Finding> {
        let traced = self
            .app
            .trace_stack
            .as_ref()
            .filter(|_| entry.kind == ConsoleKind::Uncaught)
            .map(|trace| trace(&entry.text));
        let text = without_addresses(traced.as_ref().map_or(&entry.text, |traced| &traced.text));
        let headline = shorten(text.lines().next().unwrap_or_default(), 300);
        let finding = match entry.kind {
            ConsoleKind::Uncaught => {
                let slips = ["TypeError", "ReferenceError", "RangeError", "SyntaxError"];
                let fix = match slips.iter().any(|kind| headline.starts_with(kind)) {
                    true => "Mend the line that threw. It may have met data that is empty or not loaded yet.",
                    false => {
                        "Catch it and tell the user. Any call of the host can be refused, and any run can fail."
                    }
                };
                let finding = Finding::new("verify/uncaught-error", format!("uncaught {headline}"), fix);
                let frames: Vec<_> = text.lines().skip(1).take(3).map(str::trim).collect();
                let finding = if frames.is_empty() { finding } else { finding.seen(frames.join(", ")) };
                let origin = traced
                    .and_then(|traced| traced.origin)
                    .map(|(file, position)| (file, Some(position.line)));
                finding.in_source(origin.or_else(|| self.source_of(entry)))
            }
            ConsoleKind::Blocked => {
                let fix = "A page may use only its own files. Put what it needs in the package, or fetch it in an operation.";
                Finding::new("verify/blocked", format!("the sandbox blocked something: {headline}"), fix)
            }
            ConsoleKind::FailedRequest if entry.text.contains("404") => self.missing_file(&entry.url)?,
            _ => return None,
        };
        Some(finding.certain().standalone())
    }

    fn missing_file(&self, url: &str) -> Option<Finding> {
        let address = without_addresses(url);
        let path =
            percent_encoding::percent_decode_str(address.split(['?', '#']).next()?).decode_utf8_lossy();
        let message = format!("the page asked for a missing file: {path}");
        let finding = Finding::new(
            "verify/missing-file",
            message,
            "Add the file under `ui.root`, or mend its relative path.",
        );
        self.app.candidate.ui_file(&path).is_none().then(|| finding.certain().standalone())
    }

    /// The line that threw, if it is in a file that the author wrote rather than one that was built.
    fn source_of(&self, entry: &ConsoleEntry) -> Option<(String, Option<u32>)> {
        let manifest = self.app.manifest();
        let path =
            manifest.ui_path(&without_addresses(&entry.url)).filter(|_| manifest.ui.source.is_none())?;
        // The bridge, which makes the errors of refused calls, sits on a line of the entry that is not the author's.
        let is_bridges = entry.text.contains("bridgeError");
        (!is_bridges && self.app.candidate.files().contains_key(&path))
            .then(|| (path, entry.position.map(|(line, _)| line)))
    }
}

/// Leaves the paths of the app's files, without the host, token and digest that differ between cases.
fn without_addresses(text: &str) -> String {
    static PREFIX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"http://127\.0\.0\.1:[0-9]+(/apps/[^/\s]+/[^/\s]+/)?")
            .expect("the pattern is valid")
    });
    PREFIX.replace_all(text, "").into_owned()
}
