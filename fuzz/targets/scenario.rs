//! Any bytes as a scenario: one that is accepted has a place for each step, and reads back the same once written.
#![no_main]

mod findings;

use std::sync::LazyLock;

use opkit_sdk_schema::{Manifest, ScenarioFile};

static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    Manifest::parse(include_bytes!("../../templates/notes/application.json")).value.unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read =
        |bytes, manifest| findings::accepted(ScenarioFile::parse("scenarios/a.json", bytes, manifest), bytes);
    let fits_the_app = read(bytes, Some(&MANIFEST)).is_some();
    let Some(file) = read(bytes, None) else { return assert!(!fits_the_app) };
    assert_eq!(file.step_positions.len(), file.scenario.steps.len());
    assert_eq!(file.kept_positions.len(), file.scenario.kept.as_ref().map_or(0, Vec::len));
    let written = serde_json::to_vec(&file.scenario).unwrap();
    assert_eq!(read(&written, None).unwrap().scenario, file.scenario);
});
