//! The report as JUnit XML, for CI systems.

use std::time::Duration;

use opkit_sdk_schema::Diagnostic;
use opkit_sdk_schema::package::JUNIT_SUITES_NAME;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{CaseResult, Report, Status};

impl Report {
    pub fn junit(&self) -> String {
        let mut xml = quick_junit::Report::new(JUNIT_SUITES_NAME);
        xml.set_time(self.duration);
        for cases in self.cases.chunk_by(|one, next| one.suite == next.suite) {
            let mut suite = TestSuite::new(&cases[0].suite);
            suite.add_test_cases(cases.iter().map(test_case));
            xml.add_test_suite(suite);
        }
        // A failure outside every case, such as of the build, must not read as an empty pass.
        if !self.ok() && !self.cases.iter().any(CaseResult::has_failed) {
            let mut suite = TestSuite::new("verify");
            suite.add_test_case(TestCase::new("verify", failure(NonSuccessKind::Error, &self.diagnostics)));
            xml.add_test_suite(suite);
        }
        // The library takes out control characters, but XML forbids these two as well.
        xml.to_string().expect("writing to a string succeeds").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    }
}

fn test_case(case: &CaseResult) -> TestCase {
    let mut status = match case.status {
        Status::Passed => TestCaseStatus::success(),
        Status::Failed => failure(NonSuccessKind::Failure, &case.diagnostics),
        Status::Error => failure(NonSuccessKind::Error, &case.diagnostics),
        Status::Skipped | Status::Allowed => TestCaseStatus::skipped(),
    };
    if let Some(reason) =
        case.reason.as_deref().or((case.status == Status::Allowed).then_some("waived with --allow"))
    {
        status.set_message(reason);
    }
    let mut test = TestCase::new(&case.id, status);
    test.set_classname(&case.suite).set_time(Duration::from_millis(case.duration_ms));
    if !case.has_failed() && !case.diagnostics.is_empty() {
        test.set_system_out(in_full(&case.diagnostics));
    }
    test
}

fn failure(kind: NonSuccessKind, diagnostics: &[Diagnostic]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    if let Some(first) = diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        status.set_type(&first.code).set_message(first.message.lines().next().unwrap_or_default());
    }
    status.set_description(in_full(diagnostics));
    status
}

fn in_full(diagnostics: &[Diagnostic]) -> String {
    let told = diagnostics
        .iter()
        .map(|diagnostic| format!("{diagnostic}\n{}", diagnostic.hint.as_deref().unwrap_or_default()));
    told.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apps_text_leaves_the_xml_well_formed() {
        let diagnostics = vec![Diagnostic::error("verify/x", "a\u{1}\u{ffff}</error>b")];
        let xml = Report { diagnostics, ..Report::default() }.junit();
        assert!(xml.contains("a\u{fffd}&lt;/error&gt;b") && !xml.contains(['\u{1}', '\u{ffff}']), "{xml}");
    }
}
