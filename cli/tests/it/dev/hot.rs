//! Edits that reach the page without a reload.

use opkit_test_harness::browser::Page;
use serde_json::json;

use super::{Dev, add_backend, built_app};
use crate::apps::link_npm_packages;
use crate::support::Sandbox;

const COUNTER: &str = r#"import { memo } from "react";
import { label } from "./label";
import { useCount } from "./use-count";
export const STEP = 1;
export const Counter = memo(() => {
  const [count, setCount] = useCount();
  return <button onClick={() => setCount(count + STEP)}>Count {count} {label}</button>;
});"#;

fn react_app() -> Sandbox {
    let main = r#"import { createRoot } from "react-dom/client"; import App from "./App"; import "./look.css";
        createRoot(document.getElementById("root")!).render(<App />);"#;
    let sandbox = built_app(&[
        ("main.tsx", main),
        (
            "App.tsx",
            r#"import { Counter } from "./Counter"; export default function App() { return <><input aria-label="Draft" /><Counter /></>; }"#,
        ),
        ("Counter.tsx", COUNTER),
        ("label.ts", "export const label = 'apples';"),
        (
            "use-count.ts",
            "import { useRef, useState } from 'react'; export function useCount() { return useState(0); }",
        ),
        ("look.css", "body { margin: 1px }"),
    ]);
    link_npm_packages(&sandbox.write("app/package.json", "{}").path("app"));
    sandbox
}

async fn assert_never_reloaded(page: &Page) {
    let frame = page.frame_with("!!document.querySelector('[aria-label=Draft]')").await.unwrap();
    assert_eq!(page.evaluate_in(&frame, "document.querySelector('input').value").await.unwrap(), "typed");
}

async fn wait_for_margin(page: &Page, margin: &str) {
    page.frame_with(&format!(
        "window.openprogramApp && getComputedStyle(document.body).margin === '{margin}'"
    ))
    .await
    .unwrap();
}

#[tokio::test]
async fn fast_refresh_keeps_state_until_the_hooks_change() {
    let sandbox = react_app();
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.fill("Draft", "typed").await.unwrap();
    page.click("Count 0").await.unwrap();

    sandbox.edit("app/web/Counter.tsx", "Count {", "Total {");
    page.wait_for_text("Total 1 apples").await.unwrap();
    sandbox.edit("app/web/label.ts", "apples", "pears");
    page.wait_for_text("Total 1 pears").await.unwrap();
    sandbox.edit("app/web/Counter.tsx", "STEP = 1", "STEP = 10").edit("app/web/Counter.tsx", "Total", "Sum");
    page.click("Sum 1 pears").await.unwrap();
    page.wait_for_text("Sum 11 pears").await.unwrap();

    sandbox.edit("app/web/look.css", "1px", "2px");
    wait_for_margin(&page, "2px").await;
    sandbox.write("app/web/more.css", "body { margin: 3px }").edit(
        "app/web/look.css",
        "body { margin: 2px }",
        "",
    );
    sandbox.edit("app/web/Counter.tsx", "export const STEP", "import './more.css'; export const STEP");
    wait_for_margin(&page, "3px").await;
    page.wait_for_text("Sum 11 pears").await.unwrap();

    sandbox.edit("app/web/use-count.ts", "return", "useRef(0); return");
    page.wait_for_text("Sum 0 pears").await.unwrap();
    assert_never_reloaded(&page).await;
    assert_eq!(page.errors(), [""; 0]);
}

#[tokio::test]
async fn the_page_recovers_from_an_edit_that_throws() {
    let sandbox = react_app();
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.click("Count 0").await.unwrap();

    sandbox.edit("app/web/label.ts", "'apples'", "missing()");
    assert_eq!(dev.wait_for(json!({ "event": "page-error" }))["file"], "web/label.ts");
    sandbox.edit("app/web/label.ts", "missing()", "'plums'");
    page.wait_for_text("Count 1 plums").await.unwrap();
    page.wait_for_no_text("missing is not defined").await.unwrap();

    sandbox.edit("app/web/Counter.tsx", "{label}", "{label.a.b}");
    let error = dev.wait_for(json!({ "event": "page-error" }));
    assert_eq!((&error["file"], &error["line"]), (&json!("web/Counter.tsx"), &json!(7)), "{error}");
    sandbox.edit("app/web/Counter.tsx", "{label.a.b}", "again");
    page.wait_for_text("Count 0 again").await.unwrap();
}

#[tokio::test]
async fn a_module_can_accept_updates_itself() {
    let main = "import { word } from './word'; import './ticker'; const shown = document.createElement('p');
        document.body.append(Object.assign(document.createElement('input'), { ariaLabel: 'Draft' }), shown);
        shown.textContent = word;
        import.meta.hot?.accept('./word', (next) => { shown.textContent = next.word; });";
    let ticker = "const runs = (import.meta.hot.data.runs ?? 0) + 1; document.body.append(`one ${runs}`);
        import.meta.hot.dispose((data) => { data.runs = runs; }); import.meta.hot.accept();";
    let sandbox =
        built_app(&[("main.ts", main), ("word.ts", "export const word = 'first';"), ("ticker.ts", ticker)]);
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.fill("Draft", "typed").await.unwrap();
    sandbox.edit("app/web/word.ts", "first", "second").edit("app/web/ticker.ts", "one", "two");
    page.wait_for_text("second").await.unwrap();
    page.wait_for_text("two 2").await.unwrap();
    assert_never_reloaded(&page).await;
}

#[tokio::test]
async fn a_backend_edit_reaches_the_next_run_and_disturbs_neither_page_nor_run() {
    let sandbox = Sandbox::new();
    sandbox
        .write("app/application.json", r#"{"id": "app", "title": "App", "version": "1"}"#)
        .write("app/look.css", "body { margin: 1px }");
    sandbox.write(
        "app/index.html",
        r#"<!doctype html><link rel="stylesheet" href="look.css"><input aria-label="Draft">
        <button onclick="openprogramApp.run('work')">Begin</button>
        <button onclick="openprogramApp.answer(asked.id, asked.question.request_id, 1)">Reply</button>
        <script>openprogramApp.on('run', ({ run, event }) => {
          if (event.type === 'question') { window.asked = run; document.body.append('is asking'); }
          if (event.type === 'result') document.body.append(`gave ${event.value}`);
        });</script>"#,
    );
    add_backend(&sandbox, "context.ask('Go on?'); return 'old'");
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.fill("Draft", "typed").await.unwrap();
    page.click("Begin").await.unwrap();
    page.wait_for_text("is asking").await.unwrap();

    sandbox.edit("app/backend.py", "context.ask('Go on?'); return 'old'", "return 'new'");
    dev.wait_for(json!({ "changed": ["backend.py"], "new_version": true, "page": "none" }));
    page.click("Begin").await.unwrap();
    page.wait_for_text("gave new").await.unwrap();
    page.click("Reply").await.unwrap();
    page.wait_for_text("gave old").await.unwrap();

    sandbox.edit("app/look.css", "1px", "2px");
    wait_for_margin(&page, "2px").await;
    assert_never_reloaded(&page).await;
}

#[tokio::test]
async fn a_component_of_a_page_without_react_is_drawn_again() {
    let sandbox = built_app(&[
        ("main.ts", "import { Title } from './title'; document.body.append(Title());"),
        ("title.ts", "export function Title() { return 'first'; }"),
    ]);
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("first").await.unwrap();
    sandbox.edit("app/web/title.ts", "first", "second");
    page.wait_for_text("second").await.unwrap();
}
