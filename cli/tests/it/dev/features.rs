//! The same pages work in development, in a production build, and as one file.

use opkit_builder::single_file;
use opkit_sdk_schema::Candidate;
use opkit_test_harness::browser::{Browser, Page};
use serde_json::json;

use super::Dev;
use crate::apps::{copy_app, link_npm_packages};
use crate::support::{Sandbox, repository};

/// What MCP Apps asks of a host, with WebAssembly and fonts added so that their files are tried too.
const CHAT_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; img-src data:; font-src data:";

fn fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy_app(&repository().join("cli/tests/it/fixtures").join(name), &sandbox.path("app"));
    link_npm_packages(&sandbox.path("app"));
    sandbox
}

/// Builds the app, and from then on serves the build as it is.
fn freeze(sandbox: &Sandbox) {
    sandbox.opkit(&["build", "app"]).succeeded();
    sandbox.edit("app/application.json", r#""source""#, r#""x-source""#);
}

async fn open_as_one_file(browser: &Browser, sandbox: &Sandbox) -> Page {
    let html = single_file(&Candidate::read(&sandbox.path("app")).value.unwrap()).unwrap();
    let page = browser.open("about:blank").await.unwrap();
    let document = json!(format!(
        r#"<!doctype html><meta http-equiv="Content-Security-Policy" content="{CHAT_POLICY}">{html}"#
    ));
    let frame = format!(
        "Object.assign(document.createElement('iframe'), {{ sandbox: 'allow-scripts', height: 600, srcdoc: {document} }})"
    );
    page.evaluate(&format!("document.body.append({frame})")).await.unwrap();
    page
}

async fn assert_features(page: &Page, mode: &str) {
    page.wait_for_text(&format!("done in {mode}")).await.unwrap();
    let text = page.text().await;
    assert!(!text.contains("broken"), "{text}");
    assert_eq!(page.errors(), [""; 0]);
}

#[tokio::test]
async fn every_kind_of_import_works() {
    let sandbox = fixture("features");
    let dev = Dev::start(&sandbox);
    let (browser, page) = dev.open().await;
    assert_features(&page, "development").await;
    freeze(&sandbox);
    assert_features(&page, "production").await;
    assert_features(&open_as_one_file(&browser, &sandbox).await, "production").await;
}

async fn assert_libraries(page: &Page) {
    page.click("zustand 0").await.unwrap();
    page.click("preact 0").await.unwrap();
    for text in ["zustand 1", "preact 1", "måndag", "has moved", "d3 scales to 5"] {
        page.wait_for_text(text).await.unwrap();
    }
    page.frame_with("document.querySelectorAll('svg.lucide-rocket, .recharts-bar-rectangle').length === 2")
        .await
        .unwrap();
    assert_eq!(page.errors(), [""; 0]);
}

#[tokio::test]
async fn popular_libraries_work() {
    let sandbox = fixture("libraries");
    let dev = Dev::start(&sandbox);
    let (browser, page) = dev.open().await;
    assert_libraries(&page).await;
    freeze(&sandbox);
    assert_libraries(&page).await;
    assert_libraries(&open_as_one_file(&browser, &sandbox).await).await;
}

#[tokio::test]
async fn packages_of_every_shape_work() {
    let main = "import Transpiled from 'transpiled'; import plain, { member } from 'plain'; import own from './own.cjs';
        import { icon } from 'styled';
        const seen = [Transpiled(), plain(), member, own, getComputedStyle(document.body).margin, (await fetch(icon)).ok];
        document.body.append(`${import.meta.env.MODE}: ${seen}`);";
    let sandbox =
        super::built_app(&[("main.ts", main), ("own.cjs", "module.exports = require('plain').member + 1;")]);
    let package = |path: &str, text: &str| sandbox.write(&format!("app/node_modules/{path}"), text);
    package(
        "transpiled/index.js",
        "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = () => 'component';",
    );
    package("plain/index.js", "module.exports = () => 'function'; module.exports.member = 1;");
    package(
        "styled/index.js",
        "import './look.css'; export const icon = new URL('./icon.svg', import.meta.url);",
    );
    package("styled/look.css", "body { margin: 5px }");
    package("styled/icon.svg", "<svg/>");
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("development: component,function,1,2,5px,true").await.unwrap();
    sandbox.edit("app/web/main.ts", "{ icon }", "{ iocn as icon }");
    page.wait_for_text(r#""styled" does not export "iocn""#).await.unwrap();
    sandbox.write("app/web/main.ts", main);
    freeze(&sandbox);
    page.wait_for_text("production: component,function,1,2,5px,true").await.unwrap();
}

#[tokio::test]
async fn a_package_runs_after_the_setup_that_is_imported_before_it() {
    let main = "import './setup'; import { seen } from 'plugin'; document.body.append(`${import.meta.env.MODE}: ${seen}`);";
    let sandbox = super::built_app(&[("main.ts", main), ("setup.ts", "window.setting = 'set up';")]);
    sandbox.write("app/node_modules/plugin/index.js", "export const seen = window.setting;");
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("development: set up").await.unwrap();
    freeze(&sandbox);
    page.wait_for_text("production: set up").await.unwrap();
}

#[tokio::test]
async fn a_page_that_vite_builds_is_followed_and_can_be_one_file() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app/application.json",
        r#"{"id": "app", "title": "App", "version": "1", "ui": {"root": "dist"}}"#,
    );
    sandbox.write("app/index.html", r#"<!doctype html><script type="module" src="/main.js"></script>"#);
    sandbox
        .write("app/main.js", "import('./lazy.js').then((lazy) => lazy.show('first'));")
        .write("app/lazy.css", "body { margin: 6px }");
    sandbox.write("app/lazy.js", "import './lazy.css'; export const show = (text) => document.body.append(`${text} ${getComputedStyle(document.body).margin}`);");
    let vite = || {
        let mut command = std::process::Command::new(repository().join("node_modules/.bin/vite"));
        sandbox.finish(command.args(["build", "--base", "./"]).current_dir(sandbox.path("app"))).succeeded();
    };
    vite();
    let dev = Dev::start(&sandbox);
    let (browser, page) = dev.open().await;
    page.wait_for_text("first 6px").await.unwrap();
    sandbox.edit("app/main.js", "first", "second");
    vite();
    page.wait_for_text("second 6px").await.unwrap();
    open_as_one_file(&browser, &sandbox).await.wait_for_text("second 6px").await.unwrap();
}
