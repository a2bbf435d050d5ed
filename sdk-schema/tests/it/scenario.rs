use insta::assert_snapshot;
use opkit_sdk_schema::{Checked, Manifest, Position, ScenarioFile, Step};
use serde_json::{Value, json};

use crate::rendered;

fn parse(text: &str) -> Checked<ScenarioFile> {
    let manifest = json!({
        "id": "a", "title": "A", "version": "1", "dataSchema": 2, "capabilities": ["storage.app"],
        "backend": { "kind": "python", "entry": "app:operations" },
        "operations": { "add": { "input": { "properties": { "n": { "type": "number" } } } } },
    });
    let manifest: Manifest = serde_json::from_value(manifest).unwrap();
    ScenarioFile::parse("scenarios/add.json", text.as_bytes(), Some(&manifest))
}

#[test]
fn every_step_reads_and_writes_back() {
    let written = json!({
        "project": { "a.txt": "text" },
        "model": ["first", { "when": "title", "reply": { "score": 0.5 } }],
        "start": { "dataSchema": 2, "value": { "ratio": 1e-7 } },
        "steps": [
            { "fill": "Text", "with": "a" },
            { "select": { "css": "#kind" }, "with": "b" },
            { "upload": "File", "with": "a.txt" },
            { "click": { "role": "button", "name": "Delete", "within": { "role": "listitem", "nth": 0 } }, "repeats": true },
            { "press": "Enter" },
            { "expect": "a", "in": "Notes", "count": 0 },
            { "control": "Done", "is": "checked" },
            { "state": "/ratio", "equals": 0.25 },
            { "download": "a.csv", "contains": "a" },
            { "run": "add", "input": { "n": 1.5 }, "answers": [true], "result": null },
            { "reopen": true },
            { "restart": true },
        ],
        "kept": [{ "state": "", "equals": null }],
    });
    let (file, warnings) = parse(&written.to_string()).into_result().unwrap();
    assert_eq!((file.name.as_str(), warnings), ("add", vec![]));
    assert_eq!(json!(file.scenario), written);
    assert!(matches!(&file.scenario.steps[9], Step::Run { result: Some(Value::Null), .. }));
    assert_eq!(file.scenario.replies().map(|reply| reply.when).collect::<Vec<_>>(), [None, Some("title")]);
}

#[test]
fn steps_know_their_places_in_a_file_as_people_save_it() {
    let saved =
        "\u{feff}{\"steps\": [ // go\r\n  {\"press\": \"é\"}, {\"press\": \"b\"},\r\n{\"press\": \"c\"},]}";
    let (file, _) = parse(saved).into_result().unwrap();
    assert_eq!(
        file.step_positions,
        [(2, 3), (2, 19), (3, 1)].map(|(line, column)| Position { line, column })
    );
}

#[test]
fn every_mistake_is_reported_in_one_run() {
    let text = r#"{
  "project": { "../a.txt": "text" },
  "model": "A reply",
  "start": { "dataSchema": 1, "value": {} },
  "steps": [
    { "clik": "Add" },
    { "fill": "Text" },
    { "fill": "Amount", "with": 12 },
    { "click": "Add", "expect": "Added" },
    { "expect": "", "cuont": 1 },
    { "click": { "text": "Add" } },
    { "control": "Done", "is": "ticked" },
    { "state": "notes[0].text", "equals": 1 },
    { "run": "ad" },
    { "run": "add", "input": { "n": "one" } },
    { "reopen": false },
    "Add"
  ]
}"#;
    assert_snapshot!(rendered(&parse(text).diagnostics));
}

#[test]
fn a_scenario_needs_steps() {
    assert_snapshot!(["{}", r#"{"steps": []}"#].map(|text| rendered(&parse(text).diagnostics)).concat());
}

#[test]
fn a_whole_number_past_64_bits_is_kept() {
    let (file, _) = parse(r#"{"steps": [{"state": "", "equals": [0.5, 100000000000000000000000]}]}"#)
        .into_result()
        .unwrap();
    assert_eq!(
        json!(file.scenario.steps).to_string(),
        r#"[{"state":"","equals":[0.5,100000000000000000000000]}]"#
    );
}

#[test]
fn the_size_limit_holds_from_both_sides() {
    let text = r#"{"steps": [{"reopen": true}]}"#;
    let full = text.to_owned() + &" ".repeat(opkit_sdk_schema::limits::SCENARIO_BYTES - text.len());
    assert_eq!(parse(&full).diagnostics, []);
    assert!(rendered(&parse(&(full + " ")).diagnostics).contains("limit of 16 MiB"));
}
