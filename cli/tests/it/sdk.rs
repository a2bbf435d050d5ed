//! The page SDK and the shims, in Chromium against a real host. The app is `fixtures/sdk`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use opkit_test_harness::browser::{Browser, Page, role};
use serde_json::{Value, json};

use crate::apps::copy_app;
use crate::support::{Sandbox, repository, wait_for};

struct Bench {
    browser: Browser,
    host: Child,
    ready: Value,
    sandbox: Sandbox,
}

impl Bench {
    async fn new() -> Self {
        Self::serving("cli/tests/it/fixtures/sdk", Sandbox::new()).await
    }

    async fn serving(app: &str, sandbox: Sandbox) -> Self {
        copy_app(&repository().join(app), &sandbox.path("app"));
        sandbox.opkit(&["pack", "app", "--out", "package"]).succeeded();
        let (host, ready) = start_host(&sandbox, "0");
        Self { browser: Browser::launch().await.unwrap(), host, ready, sandbox }
    }

    fn said(&self, field: &str) -> &str {
        self.ready[field].as_str().unwrap()
    }

    /// A view of a new instance.
    async fn open(&self) -> Page {
        let (api, token) = (self.said("api"), self.said("token"));
        let page = self.browser.open(api).await.unwrap();
        let headers =
            json!({ "authorization": format!("Bearer {token}"), "content-type": "application/json" });
        let request = json!({ "method": "POST", "headers": headers, "body": "{}" });
        let create = format!("fetch('/api/preview/instances', {request}).then((reply) => reply.json())");
        let opened = page.evaluate(&create).await.unwrap();
        let instance = opened["instance_id"].as_str().unwrap();
        self.browser.open(&format!("{api}/view/{instance}#token={token}")).await.unwrap()
    }

    fn crash_and_restart(&mut self) {
        self.host.kill().unwrap();
        self.host.wait().unwrap();
        (self.host, self.ready) = start_host(&self.sandbox, self.said("api").rsplit(':').next().unwrap());
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        drop(self.host.stdin.take());
        let _ = self.host.wait();
    }
}

fn start_host(sandbox: &Sandbox, port: &str) -> (Child, Value) {
    let mut command = sandbox.command(&["host", "--preview", "package", "--home", "preview", "--port", port]);
    let mut host = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(host.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (host, serde_json::from_str(&line).unwrap())
}

async fn evaluate(page: &Page, expression: &str) -> Value {
    let frame = page.frame_with("window.sdk !== undefined").await.unwrap();
    page.evaluate_in(&frame, expression).await.unwrap_or_else(|error| panic!("{expression}: {error}"))
}

#[tokio::test]
async fn the_scripted_cases_hold() {
    let bench = Bench::new().await;
    let names = evaluate(&bench.open().await, "Object.keys(cases)").await;
    assert_ne!(names, json!([]));
    for name in names.as_array().unwrap() {
        let page = bench.open().await;
        evaluate(&page, &format!("cases[{name}]()")).await;
        assert_eq!(page.errors(), [""; 0], "{name}");
    }
}

#[tokio::test]
async fn a_click_counts_once_unless_its_control_repeats() {
    let bench = Bench::new().await;
    let page = bench.open().await;
    evaluate(&page, "0").await;
    page.double_click("Delete a").await.unwrap();
    assert_eq!(evaluate(&page, "sdk.find('ul').textContent").await, "Delete bDelete c");
    page.click("Delete b").await.unwrap();
    assert_eq!(evaluate(&page, "document.activeElement.id").await, "c", "the focus keeps its place");

    page.double_click("Digit").await.unwrap();
    page.click("Slow").await.unwrap();
    page.click("Slow").await.unwrap();
    assert_eq!(evaluate(&page, "log").await, json!(["digit", "digit", "slow"]));

    evaluate(&page, "fail(new Error('<b>No luck</b>'))").await;
    page.wait_for_text("<b>No luck</b>").await.unwrap();
    page.click("Slow").await.unwrap();
    page.wait_for_no_text("No luck").await.unwrap();
    assert_eq!(evaluate(&page, "log.length").await, 4);
}

#[tokio::test]
async fn forms_submit_as_they_would_outside_the_sandbox() {
    let bench = Bench::new().await;
    let page = bench.open().await;
    evaluate(&page, "0").await;
    for button in ["Prevented", "Stopped", "Dismiss", "Send"] {
        page.click(button).await.unwrap();
    }
    page.fill("Lone", "text").await.unwrap();
    page.press("Enter").await.unwrap();
    evaluate(&page, "sdk.find('#prevented').requestSubmit()").await;
    assert_eq!(evaluate(&page, "log.splice(0)").await, json!(["stopped", "lone", "prevented"]));
    assert_eq!(evaluate(&page, "sdk.find('dialog').returnValue").await, "bye");

    let field = "sdk.find('[name=text]').value";
    page.fill("Note", "first").await.unwrap();
    page.press("Enter").await.unwrap();
    page.press("Enter").await.unwrap();
    assert_eq!(evaluate(&page, "log").await, json!([{ "text": "first", "via": "button" }]));
    evaluate(&page, "fail(new Error('No luck'))").await;
    assert_eq!(evaluate(&page, field).await, "first", "a failure keeps the text");
    page.press("Enter").await.unwrap();
    evaluate(&page, "sdk.operation('refuse').start().then(finish)").await;
    assert_eq!(evaluate(&page, field).await, "first", "so does a followed run that fails");

    page.press("Enter").await.unwrap();
    page.fill("Note", "second").await.unwrap();
    evaluate(&page, "finish()").await;
    assert_eq!(evaluate(&page, field).await, "second", "text typed meanwhile stays");

    page.press("Enter").await.unwrap();
    evaluate(&page, "finish()").await;
    assert_eq!(evaluate(&page, field).await, "");
    assert_eq!(page.errors(), [""; 0]);
}

#[tokio::test]
async fn dialogs_and_downloads_work_in_the_sandbox() {
    let bench = Bench::new().await;
    let page = bench.open().await;
    evaluate(&page, "0").await;
    page.click("Digit").await.unwrap();
    let ask = "async () => [await sdk.confirm('First?', { ok: 'Agree' }), await sdk.confirm('Second?'), \
               await sdk.prompt('Third?', 'old'), await sdk.prompt('Fourth?')]";
    evaluate(&page, &format!("void (window.answers = ({ask})())")).await;
    page.click("Agree").await.unwrap();
    page.wait_for_text("Second?").await.unwrap();
    page.press("Escape").await.unwrap();
    page.fill("Third?", "new").await.unwrap();
    page.press("Enter").await.unwrap();
    page.wait_for_text("Fourth?").await.unwrap();
    page.click("Cancel").await.unwrap();
    assert_eq!(evaluate(&page, "answers").await, json!([true, false, "new", null]));

    evaluate(&page, "sdk.download('list.txt', 'figs')").await;
    let saved = bench.browser.downloads().join("list.txt");
    wait_for("the download", || std::fs::read_to_string(&saved).ok().filter(|text| text == "figs"));
}

#[tokio::test]
async fn a_reopened_view_takes_up_its_run_and_learns_of_a_crash() {
    let mut bench = Bench::new().await;
    let page = bench.open().await;
    let follow = "void (window.interview = sdk.operation('interview'))";
    evaluate(&page, follow).await;
    evaluate(&page, "void interview.start()").await;
    page.wait_until("interview.get().question === 'Name?'").await.unwrap();

    page.reload().await.unwrap();
    evaluate(&page, follow).await;
    page.wait_until("interview.get().question === 'Name?'").await.unwrap();
    evaluate(
        &page,
        "window.joined = sdk.run('interview').catch((error) => error.code); interview.answer('Ada')",
    )
    .await;
    page.wait_until("interview.get().question === 'Town?'").await.unwrap();
    assert_eq!(evaluate(&page, "sdk.bridge.runs().then((runs) => runs.length)").await, 1);

    bench.crash_and_restart();
    assert_eq!(evaluate(&page, "joined").await, "interrupted");
    assert_eq!(evaluate(&page, "sdk.run('count')").await, 1);
}

#[tokio::test]
async fn the_calendar_example_writes_to_its_real_server_only_after_confirmation() {
    let sandbox = Sandbox::new();
    let python = json!(repository().join(".venv/bin/python"));
    let arguments =
        json!([repository().join("examples/free-slots/calendar_server.py"), sandbox.path("calendar.json")]);
    sandbox.write("../home/config.toml", format!("[mcp.calendar]\ncommand = {python}\nargs = {arguments}\n"));
    let before = r#"[{"title": "Dentist", "start": "2030-03-08T09:30", "end": "2030-03-08T11:00"}]"#;
    sandbox.write("calendar.json", before);
    let bench = Bench::serving("examples/free-slots/app", sandbox).await;
    let page = bench.open().await;

    page.fill("Meeting", "Budget").await.unwrap();
    page.fill("Day", "2030-03-08").await.unwrap();
    for control in ["Find free hours", "Allow", "Book 12:00", "Cancel", "Book 11:00", "Confirm"] {
        page.click(role("button", control)).await.unwrap();
    }
    page.wait_for_text("Book the hour that you confirm").await.unwrap();
    assert_eq!(bench.sandbox.read("calendar.json"), before);

    page.click(role("button", "Allow")).await.unwrap();
    page.wait_until("document.querySelector('ol').textContent.includes('11:00Budget')").await.unwrap();
    let events: Value = serde_json::from_str(&bench.sandbox.read("calendar.json")).unwrap();
    assert_eq!((&events[1]["start"], &events[2]), (&json!("2030-03-08T11:00"), &Value::Null));
}
