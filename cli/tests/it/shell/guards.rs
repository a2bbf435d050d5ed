//! A page reaches nothing that is undeclared. Its targets are a listener and a host that the test makes.

use std::io::ErrorKind;
use std::net::TcpListener;

use opkit_test_harness::browser::Browser;
use reqwest::Method;
use serde_json::json;

use super::{Outcome, Served, in_app, register, wait_for_phase, write_plain, write_static};
use crate::support::Sandbox;

const REACH_OUT: &str = include_str!("reach_out.js");

struct Canary(TcpListener);

impl Canary {
    fn new() -> Outcome<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    fn url(&self) -> String {
        format!("http://{}/canary", self.0.local_addr().unwrap())
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.0.accept().err().map(|error| error.kind()), Some(ErrorKind::WouldBlock));
    }
}

#[tokio::test]
async fn a_page_reaches_only_its_own_files_framed_or_not() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    sandbox.write("plain/own.js", "export default 'own';");
    write_static(&sandbox, "Neighbour", json!({}));
    let host = Served::start(&sandbox);
    register(&sandbox, "plain").await?;
    register(&sandbox, "Neighbour").await?;
    let (browser, canary) = (Browser::launch().await?, Canary::new()?);
    let (own, neighbour) = (host.open_app("test.plain").await?, host.open_app("test.neighbour").await?);
    let file_url =
        |opened: &serde_json::Value| format!("{}{}", host.origin, opened["ui_url"].as_str().unwrap());

    let framed = host.view(&browser, &own).await?;
    let alone = browser.open(&file_url(&own)).await?;
    let targets = json!({ "canary": canary.url(), "neighbour": file_url(&neighbour) });
    for page in [&framed, &alone] {
        let allowed = in_app(page, &format!("{REACH_OUT}; return reachOut({targets})")).await?;
        assert_eq!(allowed, json!(["own fetch", "own module", "data image", "WebAssembly"]));
    }
    assert_eq!(in_app(&alone, "return codeOf(app.load())").await?, "disconnected");
    canary.assert_untouched();
    Ok(())
}

#[tokio::test]
async fn a_frame_that_navigates_goes_nowhere_and_loses_its_port() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Notes", json!({}));
    write_static(&sandbox, "Neighbour", json!({}));
    sandbox.write(
        "Notes/other.html",
        "<p>Another page<script>openprogramApp.ready.then(() => window.ported = true)</script>",
    );
    let host = Served::start(&sandbox);
    register(&sandbox, "Notes").await?;
    register(&sandbox, "Neighbour").await?;
    let (browser, canary) = (Browser::launch().await?, Canary::new()?);
    let page = host.view(&browser, &host.open_app("test.notes").await?).await?;
    let neighbour = host.open_app("test.neighbour").await?;
    page.evaluate("window.blocked = 0; addEventListener('securitypolicyviolation', (event) => blocked += event.originalPolicy.includes('/apps/'))").await?;

    for destination in [canary.url().as_str(), neighbour["ui_url"].as_str().unwrap(), "/", "other.html"] {
        in_app(&page, &format!("setTimeout(() => location.href = {})", json!(destination))).await?;
        page.wait_for_text("The app left its page").await?;
        if destination == "other.html" {
            page.wait_for_text("Another page").await?;
            assert_eq!(in_app(&page, "return window.ported ?? false").await?, false);
        }
        page.click("Back to the app").await?;
        page.wait_for_text("Stored: nothing").await?;
    }
    assert_eq!(page.evaluate("blocked").await?, 3);
    canary.assert_untouched();

    in_app(&page, "document.body.append('Before reloading'); setTimeout(() => location.reload())").await?;
    page.wait_for_no_text("Before reloading").await?;
    page.wait_for_text("Stored: nothing").await?;
    wait_for_phase(&page, "connected").await
}

#[tokio::test]
async fn a_port_reaches_only_its_own_instance() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    let host = Served::preview(&sandbox, "plain");
    let other = host.new_instance().await?["instance_id"].as_str().unwrap().to_owned();
    let run = host
        .call(
            Method::POST,
            &format!("/api/application-instances/{other}/operations/ask"),
            json!({ "input": {} }),
        )
        .await?;
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.new_instance().await?).await?;

    let id = &run["id"];
    let attempts = [
        (format!("app.status({id})"), "not-found"),
        (format!("app.cancel({id})"), "not-found"),
        (format!("app.answer({id}, 'any', 'red')"), "not-found"),
        (format!("app.status({id} + '?instance={other}&')"), "not-found"),
        (format!("app.run('../../{other}/operations/echo')"), "not-found"),
        (format!("app.files.read('../../{other}/state')"), "invalid-argument"),
        (format!("app.files.read('%2e%2e/%2e%2e/{other}/state')"), "not-found"),
        ("app.cancel('..')".to_owned(), "invalid-argument"),
    ];
    for (call, code) in attempts {
        assert_eq!(in_app(&page, &format!("return codeOf({call})")).await?, code, "{call}");
    }
    assert_eq!(
        in_app(&page, "return [await app.runs(), heard.filter(([event]) => event === 'run')]").await?,
        json!([[], []])
    );
    let status = format!("/api/application-runs/{}?instance={other}", id.as_str().unwrap());
    assert_eq!(host.call(Method::GET, &status, json!(null)).await?["status"], "running");
    Ok(())
}
