use insta::assert_snapshot;
use opkit_sdk_schema::{Capability, Manifest, Scope, limits};
use serde_json::json;

use crate::rendered;

fn check(text: &str) -> String {
    rendered(&Manifest::parse(text.as_bytes()).diagnostics)
}

/// A valid manifest's first line, then `members` from line 2.
fn with(members: &str) -> String {
    format!("{{\"id\": \"local.a\", \"title\": \"A\", \"version\": \"1\",\n{members}}}")
}

fn with_input(schema: &str) -> String {
    with(&format!(
        r#""backend": {{"kind": "python", "entry": "app:operations"}}, "operations": {{"add": {{"input":
{schema}}}}}"#
    ))
}

fn valid(text: &str) -> Manifest {
    let (manifest, warnings) = Manifest::parse(text.as_bytes()).into_result().unwrap();
    assert_eq!(warnings, []);
    manifest
}

#[test]
fn defaults_are_the_contracts() {
    let manifest = valid(&with(r#""$schema": "x", "x-mine": 1"#));
    assert_eq!((manifest.scope, manifest.data_schema), (Scope::Global, 1));
    assert_eq!((manifest.ui.root.as_str(), manifest.ui.entry.as_str()), (".", "index.html"));
    assert!(manifest.capabilities.is_empty());
    assert_eq!(valid(&with_input("{}")).operations["add"].output, json!({}));
}

#[test]
fn capabilities_have_one_spelling() {
    let names = ["storage.app", "storage.files", "model.invoke", "files.project.read", "files.project.write"];
    let capabilities: [Capability; 5] = serde_json::from_value(json!(names)).unwrap();
    assert_eq!(capabilities.map(Capability::as_str), names);
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let clean = valid(&with(r#""capabilities": ["storage.app"], "dataSchema": 2, "ui": {"root": "web/ui"}"#));
    let saved = with(
        "// why\n\"capabilities\": [\"storage.app\",], /* so */ \"dataSchema\": 2.0, \"ui\": {\"root\": \"./web\\\\ui/\"},",
    );
    assert_eq!(valid(&format!("\u{feff}{}\r\n", saved.replace('\n', "\r\n"))), clean);
}

#[test]
fn every_mistake_is_reported_in_one_run() {
    assert_snapshot!(check(
        r#"{
  "id": "Local Notes",
  "version": 1.0,
  "icon": "book-opne",
  "description": "two\nlines",
  "scope": "projects",
  "dataSchema": "1",
  "Capabilities": [],
  "capabilities": ["storage.ap", "chat", "audio.record", "files.project.read"],
  "ui": { "root": "../elsewhere", "entry": "main.ts", "sorce": "web" },
  "operations": { "Add": { "agent": "true", "input": "object" } },
  "model": "a", "model": "b"
}"#
    ));
}

#[test]
fn backend_mistakes() {
    assert_snapshot!(check(&with(
        r#""dataSchema": 2, "backend": { "kind": "python", "entry": "app.py",
"dependencies": ["requests", "a>=1", "a==1.*", "--index-url==x", "uvicorn[standard]==0.35.0", "b==1; os_name=='nt'"],
"migrations": { "2": "migrations:to_2", "3": "migrations.to_3" } }"#
    )));
    assert_snapshot!(check(&with(r#""backend": { "kind": "node" }, "operations": { "add": {} }"#)));
}

#[test]
fn permission_mistakes() {
    assert_snapshot!(check(&with(
        r#""permissions": { "agent": { "perMinute": 0 }, "methods": ["review"],
"tools": [{ "name": "list_events", "reason": "Why" }, { "name": "a.b" }],
"https": [{ "prefix": "http://example.org/", "methods": ["get"], "reason": "Why" }] }"#
    )));
}

#[test]
fn a_build_never_writes_over_its_source() {
    for root in [".", "web"] {
        let findings = check(&with(&format!(r#""ui": {{"source": "web", "root": "{root}"}}"#)));
        assert!(findings.contains("must hold no source"), "{root}: {findings}");
    }
}

#[test]
fn schema_mistakes() {
    assert_snapshot!(
        [
            r##"{"$defs": {"note": {}}, "properties": {"a": {"$ref": "#/$defs/nate"}, "b": {"$ref": "https://example.org/s"}}}"##,
            r#"{"type": "objet", "required": true, "properties": {"text": {"maxlength": 3}}}"#,
            r#"{"type": "string", "pattern": "("}"#,
            r##"{"$defs": {"n": {"type": "integer"}}, "required": ["a"], "examples": [{"a": 1}, {}, {"a": 0.5}],
"properties": {"a": {"$ref": "#/$defs/n", "examples": [2, "two"]}}}"##,
        ]
        .map(|schema| check(&with_input(schema)))
        .join("\n")
    );
}

#[test]
fn what_only_looks_like_a_reference_is_data() {
    valid(&with_input(
        r##"{"$defs": {"a b": {"$anchor": "node"}}, "const": {"$ref": "#/nowhere"},
"properties": {"$ref": {"$ref": "#/$defs/a%20b"}, "next": {"$ref": "#node"}, "all": {"$ref": "#"}}}"##,
    ));
}

#[test]
fn unreadable_files_name_their_cause() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; 7] = [
        b"",
        b"[]",
        b"{\n  \"id\": \"a\"\n  \"title\": 1}",
        "{“id”: 1}".as_bytes(),
        b"{\n\"title\": \"caf\xe9\"}",
        &utf16,
        b"{\"a\": 1e999}",
    ];
    assert_snapshot!(files.map(|bytes| rendered(&Manifest::parse(bytes).diagnostics)).concat());
}

#[test]
fn limits_hold_from_both_sides() {
    let nested =
        |depth: usize| with(&format!("\"x-deep\": {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1)));
    valid(&nested(limits::JSON_DEPTH));
    for depth in [limits::JSON_DEPTH + 1, 100_000] {
        assert!(check(&nested(depth)).contains("json/too-deep"));
    }
    let sized = |bytes: usize| with("") + &" ".repeat(bytes - with("").len());
    valid(&sized(limits::MANIFEST_BYTES));
    assert!(check(&sized(limits::MANIFEST_BYTES + 1)).contains("limit of 1 MiB"));
}

#[test]
fn private_files_are_never_served() {
    let manifest = valid(&with(""));
    for path in [
        "app.py",
        "a/APP.PY",
        "application.json",
        "scenarios/a.json",
        ".env",
        "a/../b",
        "/etc/passwd",
        "a//b",
        "a\\b",
        "",
    ] {
        assert_eq!(manifest.ui_path(path), None, "{path}");
    }
    assert_eq!(valid(&with(r#""ui": {"root": "ui"}"#)).ui_path("a/b c.js").unwrap(), "ui/a/b c.js");
}

#[test]
fn a_page_among_the_scenarios_is_refused() {
    for ui in [r#"{"root": "scenarios/web"}"#, r#"{"entry": "Scenarios/a.html"}"#] {
        assert!(check(&with(&format!(r#""ui": {ui}"#))).contains("never served"), "{ui}");
    }
}

#[test]
fn a_schemas_keys_have_a_limit() {
    let schema = |length| with_input(&json!({ "properties": { "k".repeat(length): {} } }).to_string());
    let room = limits::SCHEMA_PATH_BYTES - "properties".len();
    valid(&schema(room));
    assert!(check(&schema(room + 1)).contains("limit of 4096 bytes"));
}
