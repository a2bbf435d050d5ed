//! `check`, `verify`, `screenshot` and `register`.

use opkit_builder::Trust;
use opkit_host::RegisterOptions;
use opkit_sdk_schema::{Diagnostic, has_errors, words};
use opkit_test_harness::browser::ColorScheme;
use opkit_test_harness::report::Status;
use opkit_test_harness::{Event, Globs, Pose};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::drafts::Verdict;
use super::jobs::{Jobs, Work};
use crate::commands::verify::pipeline::{Pipeline, Verification};
use crate::mcp::findings;
use crate::mcp::tool::{Call, Reply, patience};

/// Finds mistakes in a draft's manifest, scenarios and page without running it. Quick.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    draft: String,
}

pub async fn check(call: Call, Check { draft }: Check) -> Result<Reply, Diagnostic> {
    Jobs::run(call, &draft, "check".into(), patience(None), |work| {
        let diagnostics = opkit_builder::check_as(&work.draft.folder, Trust::Draft).diagnostics;
        let headline =
            if has_errors(&diagnostics) { "The check failed." } else { "The check passed. Next: `verify`." };
        Ok(work.conclude(headline, &diagnostics))
    })
    .await
}

/// Builds a draft and tries to break it in a real browser: reopening, crashes, double clicks, model failures and more. A failure comes with its line, its likely fix and a screenshot.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    draft: String,
    /// Plays only the cases with this id or pattern, such as `restart/*`. Quick while mending one failure.
    case: Option<String>,
    /// Seconds to wait before answering "still working". 45 by default and at most.
    wait_s: Option<u32>,
}

pub async fn verify(call: Call, Verify { draft, case, wait_s }: Verify) -> Result<Reply, Diagnostic> {
    let cases = Globs::new(case.as_slice())
        .map_err(|error| Diagnostic::error("usage/arguments", format!("case: {error}")))?;
    Jobs::run(call, &draft, format!("verify {case:?}"), patience(wait_s), move |work| {
        let mut pipeline = work.pipeline()?;
        pipeline.options.selection.cases = cases;
        let verification = pipeline.verify(work.on_event());
        let passed = words::count(verification.report.count(Status::Passed), "case");
        let next = if verification.report.is_complete { "`register`" } else { "`verify` without `case`" };
        Ok(work.conclude_verification(&format!("Passed {passed}. Next: {next}."), &verification))
    })
    .await
}

/// Puts a draft on the user's launcher, or updates the app that came from it, if it passes `verify`. A draft that fails changes nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Register {
    draft: String,
    /// Seconds to wait before answering "still working". 45 by default and at most.
    wait_s: Option<u32>,
}

pub async fn register(call: Call, Register { draft, wait_s }: Register) -> Result<Reply, Diagnostic> {
    Jobs::run(call, &draft, "register".into(), patience(wait_s), |work| {
        let how = RegisterOptions {
            source: work.draft.folder.to_string_lossy().into(),
            trusted: false,
            replace: false,
        };
        let (verification, switched) = work.pipeline()?.register(how, work.on_event());
        let Some(application) = switched.map(|switched| switched.application) else {
            return Ok(work.conclude_verification("", &verification));
        };
        let headline = format!(
            "Registered {} {}. `list` names its tools, and `open` gives its link.",
            application.id, application.version
        );
        let mut reply = work.conclude_verification(&headline, &verification);
        reply.structured.get_or_insert_default()["id"] = application.id.into();
        Ok(reply)
    })
    .await
}

/// Shows how a draft looks, on fresh data and with no real model.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    draft: String,
    /// A scenario to play first, by its file's name without `.json`.
    scenario: Option<String>,
    dark: Option<bool>,
    /// In pixels, from 240 to 2000. 1024 by default; a phone has 390.
    width: Option<u32>,
    /// In pixels, from 240 to 2000. 768 by default.
    height: Option<u32>,
}

pub async fn screenshot(call: Call, arguments: Screenshot) -> Result<Reply, Diagnostic> {
    Jobs::run(call, &arguments.draft.clone(), format!("{arguments:?}"), patience(None), move |work| {
        let candidate = match opkit_builder::build_as(&work.draft.folder, Trust::Draft).into_result() {
            Ok((candidate, _)) => candidate,
            Err(diagnostics) => return Ok(work.conclude("The draft does not build.", &diagnostics)),
        };
        let scenario = arguments.scenario.map(|name| {
            candidate.scenarios().iter().find(|file| file.name == name).cloned().ok_or_else(|| {
                Diagnostic::error("usage/arguments", format!("the draft has no scenario `{name}`"))
                    .hint(words::suggest(&name, candidate.scenarios().iter().map(|file| file.name.as_str())))
            })
        });
        let pose = Pose {
            scenario: scenario.transpose()?,
            scheme: if arguments.dark == Some(true) { ColorScheme::Dark } else { ColorScheme::Light },
            width: arguments.width.unwrap_or(1024).clamp(240, 2000),
            height: arguments.height.unwrap_or(768).clamp(240, 2000),
        };
        let picture = opkit_test_harness::screenshot(&candidate, &work.pipeline()?.options, pose)?;
        let problems = findings::select(&picture.diagnostics, &work.draft.folder).text;
        let text = format!("The page reads: {}{problems}", words::shorten(&picture.text.join(" | "), 1000));
        Ok(Reply { is_error: picture.png.is_none(), png: picture.png, ..Reply::text(text) })
    })
    .await
}

impl Work {
    /// It waives nothing and trusts nothing: those are the person's to give.
    fn pipeline(&self) -> Result<Pipeline, Diagnostic> {
        let mut pipeline = Pipeline::with_trust(self.draft.folder.clone(), Trust::Draft)?;
        pipeline.options.cancel = self.cancel.clone();
        Ok(pipeline)
    }

    fn on_event(&self) -> impl FnMut(Event) {
        |Event { done, total, .. }| {
            drop(self.progress.send_replace(format!("played {done} of {total} cases")))
        }
    }

    /// The verdict is also kept with the draft, for a later session to pick up.
    fn conclude(&self, headline: &str, diagnostics: &[Diagnostic]) -> Reply {
        let findings = findings::select(diagnostics, &self.draft.folder);
        let text = format!("{headline}{}", findings.text);
        if !self.cancel.is_cancelled() {
            self.draft.keep(&Verdict { revision: self.revision.clone(), text: text.clone() });
        }
        let ok = !has_errors(diagnostics);
        let structured =
            json!({ "ok": ok, "status": "done", "revision": self.revision, "diagnostics": findings.shown });
        Reply { is_error: !ok, ..Reply::new(text, structured) }
    }

    fn conclude_verification(&self, success: &str, verification: &Verification) -> Reply {
        let report = &verification.report;
        let mut failed = report.cases.iter().filter(|case| case.has_failed());
        let headline = match failed.clone().count() {
            _ if report.ok() => success.to_owned(),
            0 => "Failed. Nothing on the launcher has changed.".into(),
            failed => format!(
                "Failed {failed} of {} cases. Nothing on the launcher has changed.",
                report.cases.len()
            ),
        };
        let mut reply = self.conclude(&headline, &report.diagnostics);
        let pictured = failed.find_map(|case| Some((&case.id, case.trace.as_ref()?.screenshots.last()?)));
        if let Some((case, screenshot)) = pictured {
            reply.text += &format!("\n\nThe screenshot is of {case} as it failed.");
            reply.png = Some(screenshot.png.clone());
        }
        reply.structured.get_or_insert_default()["digest"] = report.digest.as_str().into();
        reply
    }
}
