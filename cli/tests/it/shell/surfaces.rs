//! Task surfaces: the conversation, grants and presentations.

use std::process::Command;

use opkit_test_harness::browser::{Browser, Page, css, role};
use opkit_test_harness::peers::{PeerAnswer, Peers};
use opkit_test_harness::provider::{Answer, Failure, ModelCall, Provider};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Outcome, Served, in_app, register, wait_for_phase, write_static};
use crate::support::Sandbox;

const TOOL: &str = "calendar.list_events";
const CALL_TOOL: &str = "app.tools.call('calendar.list_events', {})";

/// The app, and the scripted model and peers that any host of it talks to.
struct World {
    sandbox: Sandbox,
    provider: Provider,
    model_calls: UnboundedReceiver<ModelCall>,
    peers: Peers,
}

impl World {
    async fn new() -> Outcome<Self> {
        let sandbox = Sandbox::new();
        let permissions = json!({
            "agent": { "perMinute": 20 },
            "tools": [{ "name": TOOL, "reason": "Find <i>free hours" }],
            "https": [{ "prefix": "https://api.example.org/v1/", "methods": ["GET"], "reason": "Load the forecast" }],
        });
        write_static(&sandbox, "Planner", json!({ "permissions": permissions }));
        sandbox.write("Planner/index.html", include_str!("surface.html"));
        let (provider, model_calls) = Provider::start().await?;
        let (peers, mut peer_calls) = Peers::start(vec![TOOL.into()]).await?;
        tokio::spawn(async move {
            while let Some(call) = peer_calls.recv().await {
                call.answer(PeerAnswer::Value(json!({ "free": "noon" })));
            }
        });
        Ok(Self { sandbox, provider, model_calls, peers })
    }

    fn start(&self, mut command: Command) -> Served {
        Served::spawn(command.envs(self.provider.env()).envs(self.peers.env()))
    }

    fn preview(&self, port: &str) -> Served {
        self.start(Served::preview_command(&self.sandbox, "Planner", port))
    }

    async fn installed(&self) -> Outcome<Served> {
        let host = self.start(self.sandbox.command(&["serve", "--json", "--no-open", "--port", "0"]));
        register(&self.sandbox, "Planner").await?;
        Ok(host)
    }

    async fn model_call(&mut self) -> ModelCall {
        self.model_calls.recv().await.unwrap()
    }
}

async fn say(page: &Page, text: &str) -> Outcome {
    page.fill("Message", text).await?;
    Ok(page.press("Enter").await?)
}

async fn begin(page: &Page, call: &str) -> Outcome {
    in_app(page, &format!("window.pending = {call}.catch((error) => error.code)")).await.map(drop)
}

async fn outcome(page: &Page) -> Outcome<Value> {
    in_app(page, "return pending").await
}

async fn is_asking(page: &Page) -> Outcome<bool> {
    Ok(page.evaluate("document.querySelector('[role=alertdialog]') !== null").await? == true)
}

#[tokio::test]
async fn a_conversation_shows_replies_tools_stops_and_failures_and_survives_a_restart() -> Outcome {
    let mut world = World::new().await?;
    let host = world.preview("0");
    let (browser, instance, port) =
        (Browser::launch().await?, host.new_instance().await?, host.port().to_owned());
    let page = host.view(&browser, &instance).await?;

    page.wait_for_text("<b>Plan").await?;
    page.click("What is next?").await?;
    page.press("Enter").await?;
    let call = world.model_call().await;
    assert_eq!(call.prompt, "Snapshot. What is next?");
    call.answer(Answer::ToolCalls(vec![(TOOL.into(), json!({ "day": "Monday" }))]));
    page.wait_for_text("needs your permission").await?;
    page.click(role("button", "Allow")).await?;
    world.model_call().await.answer(Answer::Text("<u>Lunch at noon.".into()));
    page.wait_for_text("<u>Lunch at noon.").await?;
    page.wait_for_text(&format!("{TOOL} done")).await?;
    assert!(!page.text().await.contains("Snapshot."));
    page.wait_until("events.at(-1).type === 'turn-completed'").await?;
    let seen = "return [[...new Set(events.map(({ type }) => type))], (await app.agent.turnText(turn.sessionId, turn.turnId)).text]";
    let types = ["turn-started", "tool-event", "text-chunk", "turn-completed"];
    assert_eq!(in_app(&page, seen).await?, json!([types, "<u>Lunch at noon."]));

    say(&page, "Never mind").await?;
    let _held = world.model_call().await;
    page.click("Stop").await?;
    page.wait_until("events.at(-1).type === 'turn-cancelled'").await?;
    page.click("Edit and resend").await?;
    page.click("Send").await?;
    world.model_call().await.answer(Answer::Fail(Failure::LengthStop));
    page.wait_until("document.querySelector('.turn-end .failure').textContent").await?;

    say(&page, "And then?").await?;
    let _held = world.model_call().await;
    drop(host);
    let _host = world.preview(&port);
    page.wait_until("events.filter(({ type }) => type === 'turn-failed').length === 2").await?;
    page.reload().await?;
    page.wait_for_text("<u>Lunch at noon.").await?;
    assert_eq!(in_app(&page, "return (await session).created").await?, false);
    say(&page, "Remember?").await?;
    let call = world.model_call().await;
    assert!(call.body["messages"].to_string().contains("Lunch at noon"), "{}", call.body);
    call.answer(Answer::Json(json!({ "summary": "Yes: lunch.", "changes": ["for the app"] })));
    page.wait_for_text("Yes: lunch.").await?;
    page.wait_for_no_text("\"changes\"").await?;

    in_app(&page, "await app.chat.setComposerDraft('A draft'); await app.chat.releaseComposer()").await?;
    let text_box = "(({ value, disabled }) => [value, disabled])(document.querySelector('[data-composer]'))";
    assert_eq!(page.evaluate(text_box).await?, json!(["A draft", true]));
    Ok(())
}

#[tokio::test]
async fn a_preview_and_the_installed_app_share_no_message_and_no_session() -> Outcome {
    let mut world = World::new().await?;
    let installed = world.installed().await?;
    let dev = world.start(world.sandbox.command(&["dev", "Planner", "--json", "--no-open", "--port", "0"]));
    let browser = Browser::launch().await?;
    let launcher = browser.open(&installed.url).await?;
    launcher.click(role("button", "Planner")).await?;
    let behind = installed.view(&browser, &installed.open_app("test.planner").await?).await?;
    let preview = browser.open(&dev.url).await?;

    say(&preview, "to the preview").await?;
    world.model_call().await.answer(Answer::Text("Preview's reply".into()));
    preview.wait_for_text("Preview's reply").await?;
    say(&launcher, "to the installed app").await?;
    world.model_call().await.answer(Answer::Text("Installed reply".into()));
    for (page, heard) in
        [(&launcher, "to the installed app"), (&behind, "nothing"), (&preview, "to the preview")]
    {
        page.wait_for_text(if heard == "to the preview" { "Preview's reply" } else { "Installed reply" })
            .await?;
        assert_eq!(in_app(page, "return heard.textContent").await?, format!("Heard {heard}"));
    }

    write_static(&world.sandbox, "Other", json!({ "permissions": { "agent": {} } }));
    world.sandbox.write("Other/index.html", include_str!("surface.html"));
    register(&world.sandbox, "Other").await?;
    let other = installed.view(&browser, &installed.open_app("test.other").await?).await?;
    let turn = in_app(&launcher, "return turn").await?;
    let borrow = format!(
        "const {{ sessionId, turnId }} = {turn};
         return Promise.all([app.agent.ensureSession({{ sessionId }}), app.agent.run('hi', {{ sessionId }}),
           app.chat.focusSession(sessionId), app.agent.turnText(sessionId, turnId), app.agent.cancel(sessionId, turnId)].map(codeOf))"
    );
    assert_eq!(in_app(&other, &borrow).await?, json!(["not-found"; 5].to_vec()));
    assert!(!other.text().await.contains("Installed reply"));
    Ok(())
}

#[tokio::test]
async fn grants_are_given_refused_and_revoked_by_the_person_alone() -> Outcome {
    let world = World::new().await?;
    let host = world.installed().await?;
    let (browser, instance) = (Browser::launch().await?, host.open_app("test.planner").await?);
    let page = host.view(&browser, &instance).await?;

    for undeclared in
        ["app.tools.call('calendar.delete_all')", "app.net.fetch('https://api.example.org/v2/')"]
    {
        assert_eq!(in_app(&page, &format!("return codeOf({undeclared})")).await?, "not-declared");
        assert!(!is_asking(&page).await?);
    }

    begin(&page, CALL_TOOL).await?;
    page.wait_for_text("Find <i>free hours").await?;
    // The frame gets hold of its own port, and asks by every name that it can think of.
    let forge = "const port = await new Promise((found) => {
                   const { postMessage } = MessagePort.prototype;
                   MessagePort.prototype.postMessage = function (message) { found(this); postMessage.call(this, message); };
                   openprogramApp.runs();
                 });
                 for (const method of ['grant', 'grants.decide', 'constructor', '__proto__']) {
                   port.postMessage({ type: 'call', id: 0, method, args: [{ granted: true }] });
                 }
                 parent.postMessage({ granted: true }, '*');
                 await openprogramApp.runs();
                 return [await codeOf(fetch('/api/applications')), await codeOf(app.tools.call('../grants', { granted: true }))]";
    assert_eq!(in_app(&page, forge).await?, json!([null, "not-declared"]));
    page.press("Enter").await?;
    assert!(is_asking(&page).await?);
    page.click(css("[data-grant=refuse]")).await?;
    assert_eq!(outcome(&page).await?, "not-granted");

    begin(&page, &format!("Promise.all([{CALL_TOOL}, {CALL_TOOL}])")).await?;
    page.click(role("button", "Allow")).await?;
    assert_eq!(outcome(&page).await?, json!([{ "free": "noon" }, { "free": "noon" }]));
    assert_eq!(in_app(&page, &format!("return codeOf({CALL_TOOL})")).await?, "resolved");
    begin(&page, "app.net.fetch('https://api.example.org/v1/today')").await?;
    page.wait_for_text("Load the forecast").await?;
    page.click(role("button", "Allow")).await?;
    assert_eq!(outcome(&page).await?["status"], 200);

    page.click("Permissions").await?;
    page.click(format!("Revoke {TOOL}").as_str()).await?;
    page.wait_for_text("Not allowed").await?;
    begin(&page, CALL_TOOL).await?;
    page.wait_for(css("[role=alertdialog]")).await?;

    // An agent's link opens the app in any browser, and grants in none that is not signed in.
    let path = format!("/api/application-instances/{}/link", instance["instance_id"].as_str().unwrap());
    let link = host.call(Method::POST, &path, json!({})).await?;
    let visitor = browser.open(&link["url"].as_str().unwrap().replace("127.0.0.1", "localhost")).await?;
    wait_for_phase(&visitor, "connected").await?;
    begin(&visitor, CALL_TOOL).await?;
    visitor.click(role("button", "Allow")).await?;
    visitor.wait_for_text("This link cannot allow anything").await?;
    assert_eq!(visitor.evaluate("localStorage.getItem('opkit.token')").await?, json!(null));
    page.click(role("button", "Allow")).await?;
    assert_eq!(outcome(&visitor).await?, json!({ "free": "noon" }));
    Ok(())
}

#[tokio::test]
async fn an_expired_grant_is_asked_for_again() -> Outcome {
    let world = World::new().await?;
    std::fs::create_dir_all(world.sandbox.home())?;
    std::fs::write(world.sandbox.home().join("config.toml"), "[host]\ngrant_s = 2\n")?;
    let host = world.installed().await?;
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.open_app("test.planner").await?).await?;

    begin(&page, CALL_TOOL).await?;
    page.click(role("button", "Allow")).await?;
    outcome(&page).await?;
    let until_refused = format!(
        "(async () => {{ for (;;) {{ await {CALL_TOOL}; await new Promise((next) => setTimeout(next, 200)); }} }})()"
    );
    begin(&page, &until_refused).await?;
    page.click(css("[data-grant=refuse]")).await?;
    assert_eq!(outcome(&page).await?, "not-granted");
    Ok(())
}

#[tokio::test]
async fn every_presentation_shows_the_same_page_and_plain_apps_get_none() -> Outcome {
    let world = World::new().await?;
    let host = world.installed().await?;
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.open_app("test.planner").await?).await?;
    in_app(&page, "window.sameDocument = true; await openprogramApp.save({ selection: 'a' }, 0)").await?;

    page.wait_until("sameDocument && innerWidth < 1000 && innerHeight === 800").await?;
    page.click("Inline").await?;
    page.wait_until("sameDocument && innerHeight < 200").await?;
    in_app(&page, "filler.style.height = '900px'").await?;
    page.wait_until(
        "sameDocument && innerHeight === document.documentElement.scrollHeight && innerHeight > 900",
    )
    .await?;
    page.click("Full screen").await?;
    page.wait_until("sameDocument && innerWidth === 1280").await?;
    page.click("Beside the conversation").await?;
    page.wait_until("sameDocument && innerWidth < 1000").await?;
    let own_page = page.evaluate("document.querySelector('a[target=_blank]').href").await?;
    let own_page = browser.open(own_page.as_str().unwrap()).await?;
    assert_eq!(
        in_app(&own_page, "return (await openprogramApp.load()).value").await?,
        json!({ "selection": "a" })
    );

    write_static(&world.sandbox, "Notes", json!({}));
    register(&world.sandbox, "Notes").await?;
    let plain = host.view(&browser, &host.open_app("test.notes").await?).await?;
    let undeclared = "return ['app' in window, await codeOf(openprogramApp.app.agent.run('hi'))]";
    assert_eq!(in_app(&plain, undeclared).await?, json!([false, "not-declared"]));
    assert_eq!(plain.evaluate("document.querySelector('[data-composer]')").await?, json!(null));
    Ok(())
}
