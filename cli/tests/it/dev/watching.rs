//! The ways in which editors and tools save files.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::{Dev, add_backend, built_app, showing};
use crate::support::Sandbox;

fn started(files: &[(&str, &str)]) -> (Sandbox, Dev) {
    let sandbox = built_app(files);
    let dev = Dev::start(&sandbox);
    dev.wait_for(json!({ "event": "build" }));
    (sandbox, dev)
}

fn first_code(event: &Value) -> &Value {
    &event["diagnostics"][0]["code"]
}

#[test]
fn a_file_renamed_into_place_updates_each_time() {
    let (sandbox, dev) = started(&[("main.ts", "")]);
    for text in ["one", "two", "three"] {
        sandbox.write("app/web/main.ts.tmp", showing(text));
        fs::rename(sandbox.path("app/web/main.ts.tmp"), sandbox.path("app/web/main.ts")).unwrap();
        let event = dev.next_event();
        assert_eq!((&event["changed"], &event["page"]), (&json!(["web/main.ts"]), &json!("hot")));
    }
}

#[test]
fn the_manifest_may_go_and_come_back() {
    let (sandbox, dev) = started(&[("main.ts", "")]);
    let manifest = sandbox.read("app/application.json");
    fs::rename(sandbox.path("app/application.json"), sandbox.path("away.json")).unwrap();
    assert_eq!(first_code(&dev.next_event()), "package/no-manifest");
    sandbox.write("app/application.json", manifest.replace("App", "Back"));
    dev.wait_for(json!({ "ok": true, "new_version": true, "page": "reload" }));
}

#[test]
fn an_import_comes_and_goes_with_its_file_or_folder() {
    let (sandbox, dev) = started(&[("main.ts", "")]);
    sandbox.write("app/web/main.ts", "import './deep/er/part';");
    assert_eq!(first_code(&dev.next_event()), "source/unresolved-import");
    sandbox.write("app/web/deep/er/part.ts", "1;");
    dev.wait_for(json!({ "ok": true }));
    fs::remove_file(sandbox.path("app/web/deep/er/part.ts")).unwrap();
    assert_eq!(first_code(&dev.wait_for(json!({ "ok": false }))), "source/unresolved-import");
    sandbox.write("app/web/deep/er/part.ts", "2;");
    dev.wait_for(json!({ "ok": true, "page": "hot" }));
    fs::rename(sandbox.path("app/web/deep"), sandbox.path("app/web/moved")).unwrap();
    dev.wait_for(json!({ "ok": false }));
    sandbox.write("app/web/main.ts", "import './moved/er/part';");
    dev.wait_for(json!({ "ok": true }));
    sandbox.write("app/web/moved/er/part.ts", "(");
    assert_eq!(dev.wait_for(json!({ "ok": false }))["diagnostics"][0]["file"], "web/moved/er/part.ts");
}

#[test]
fn reading_files_and_writing_caches_rebuilds_nothing() {
    let sandbox = built_app(&[("main.ts", "")]);
    add_backend(&sandbox, "pass");
    let dev = Dev::start(&sandbox);
    dev.wait_for(json!({ "event": "build" }));
    for path in ["application.json", "backend.py", "web/index.html", "web/main.ts"] {
        sandbox.read(&format!("app/{path}"));
    }
    sandbox.write("app/__pycache__/backend.cpython-311.pyc", "x").write("app/web/.main.ts.swp", "x");
    sandbox.opkit(&["build", "app"]).succeeded();
    // Changes are reported in order, so any of the above would come first.
    sandbox.write("app/web/main.ts", "1;");
    assert_eq!(dev.next_event()["changed"], json!(["web/main.ts"]));
}

#[tokio::test]
async fn the_page_ends_up_with_the_last_of_slow_and_hasty_saves() {
    let (sandbox, dev) = started(&[("main.ts", &showing("at first"))]);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("at first").await.unwrap();

    let mut truncated = fs::File::create(sandbox.path("app/web/main.ts")).unwrap();
    page.wait_for_no_text("at first").await.unwrap();
    truncated.write_all(showing("written late").as_bytes()).unwrap();
    drop(truncated);
    page.wait_for_text("written late").await.unwrap();

    for number in 0..=200 {
        sandbox.write("app/web/main.ts", showing(&format!("save {number}.")));
    }
    page.wait_for_text("save 200.").await.unwrap();
}

#[test]
fn a_source_outside_the_app_is_watched() {
    let sandbox = built_app(&[("main.ts", "import '../../shared/part';")]);
    sandbox.write("shared/part.ts", "1;");
    let dev = Dev::start(&sandbox);
    // The first edit in the app is only reported once the folders outside it are watched.
    sandbox.write("app/web/main.ts", "import '../../shared/part'; 2;");
    dev.wait_for(json!({ "changed": ["web/main.ts"] }));
    sandbox.write("shared/part.ts", "(");
    assert_eq!(dev.wait_for(json!({ "ok": false }))["diagnostics"][0]["file"], "../shared/part.ts");
}

#[test]
fn data_that_the_page_imports_reaches_the_backend_too() {
    let sandbox = built_app(&[
        ("main.ts", "import rates from './rates.json'; console.log(rates);"),
        ("rates.json", "1"),
    ]);
    add_backend(&sandbox, "return open('web/rates.json').read()");
    let dev = Dev::start(&sandbox);
    dev.wait_for(json!({ "event": "build" }));
    sandbox.write("app/web/rates.json", "2");
    let event = dev.wait_for(json!({ "event": "build" }));
    assert_eq!((&event["new_version"], &event["page"]), (&json!(true), &json!("hot")));
}
