//! What holds for the check of any JSON file.

use opkit_sdk_schema::Checked;

/// The value, if there was no error. Nothing is refused in silence, or without a place in the file and a remedy.
pub fn accepted<T>(checked: Checked<T>, bytes: &[u8]) -> Option<T> {
    let lines = bytes.split(|byte| *byte == b'\n').count() as u32;
    for finding in &checked.diagnostics {
        assert!(finding.hint.is_some() && finding.line.is_some_and(|line| line <= lines), "{finding}");
    }
    assert!(checked.value.is_some() || checked.has_errors());
    checked.into_result().ok().map(|(value, _)| value)
}
