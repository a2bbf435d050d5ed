//! A view through a host's death, a new version and the loss of its app.

use opkit_test_harness::browser::Browser;
use reqwest::Method;
use serde_json::json;

use super::{Outcome, Served, http, in_app, register, save_note, wait_for_phase, write_plain, write_static};
use crate::support::Sandbox;

#[tokio::test]
async fn it_reconnects_by_itself_and_tells_the_page_what_it_missed() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    let host = Served::preview(&sandbox, "plain");
    let (browser, instance, port) =
        (Browser::launch().await?, host.new_instance().await?, host.port().to_owned());
    let page = host.view(&browser, &instance).await?;
    page.fill("Note", "half a thought").await?;
    in_app(&page, "await settled(await app.run('ask'))").await?;

    // A request that the browser never sends is still pending when the host dies.
    page.command("Fetch.enable", json!({ "patterns": [{ "urlPattern": "*/state" }] })).await?;
    in_app(&page, "window.pending = codeOf(app.load()); await app.runs()").await?;
    drop(host);
    assert_eq!(
        in_app(&page, "return [await pending, await codeOf(app.runs())]").await?,
        json!(["disconnected", "disconnected"])
    );
    page.command("Fetch.disable", json!({})).await?;
    page.wait_for_text("The host is down, reconnecting").await?;

    let elsewhere = Served::preview(&sandbox, "plain");
    let state = format!("/api/application-instances/{}/state", instance["instance_id"].as_str().unwrap());
    elsewhere
        .call(Method::PUT, &state, json!({ "value": { "note": "saved meanwhile" }, "version": 0 }))
        .await?;
    drop(elsewhere);

    let _host = Served::spawn(Served::preview_command(&sandbox, "plain", &port));
    page.wait_until("heard.at(-1)[1].connected").await?;
    page.wait_for_no_text("reconnecting").await?;
    page.wait_for_text("Stored: saved meanwhile").await?;
    let events = "return heard.flatMap(([, { event }]) => event ? event.status ?? event.type : []).filter((type) => type !== 'error')";
    assert_eq!(in_app(&page, events).await?, json!(["accepted", "progress", "question", "interrupted"]));
    page.click("Save").await?;
    page.wait_for_text("Stored: half a thought").await?;
    Ok(())
}

#[tokio::test]
async fn a_stale_view_cannot_write_and_a_revoked_one_loses_its_files() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Notes", json!({}));
    let host = Served::start(&sandbox);
    register(&sandbox, "Notes").await?;
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.open_app("test.notes").await?).await?;
    save_note(&page, "first").await?;

    sandbox.edit("Notes/index.html", "<label>", "<h1>Second edition</h1><label>");
    register(&sandbox, "Notes").await?;
    page.wait_for_text("This app has been updated").await?;
    page.click("Save").await?;
    page.wait_for_text("Refused: stale").await?;
    page.click("Reopen").await?;
    page.wait_for_text("Second edition").await?;
    save_note(&page, "second").await?;

    let file = format!("{}{}", host.origin, host.open_app("test.notes").await?["ui_url"].as_str().unwrap());
    host.call(Method::PATCH, "/api/applications/test.notes", json!({ "enabled": false })).await?;
    page.wait_for_text("This app is disabled").await?;
    assert_eq!(page.evaluate("document.querySelector('iframe')").await?, json!(null));
    assert_eq!(http().get(&file).send().await?.status(), 404);
    host.call(Method::PATCH, "/api/applications/test.notes", json!({ "enabled": true })).await?;
    page.wait_for_text("Stored: second").await?;

    host.call(Method::DELETE, "/api/applications/test.notes", json!(null)).await?;
    page.wait_for_text("This app is not installed").await?;
    Ok(())
}

#[tokio::test]
async fn the_page_follows_its_address_to_another_instance() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Notes", json!({}));
    let host = Served::preview(&sandbox, "Notes");
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.new_instance().await?).await?;
    save_note(&page, "first").await?;

    let next = &host.new_instance().await?["instance_id"];
    let swap = format!(
        "history.replaceState(null, '', '/view/' + {next}); dispatchEvent(new PopStateEvent('popstate'));
         [document.documentElement.dataset.view, document.querySelectorAll('iframe').length]"
    );
    assert_eq!(page.evaluate(&swap).await?, json!(["opening", 0]));
    page.wait_for_text("Stored: nothing").await?;
    save_note(&page, "second").await
}

#[tokio::test]
async fn only_a_token_that_the_host_accepts_signs_a_browser_in() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Notes", json!({}));
    let host = Served::preview(&sandbox, "Notes");
    let (browser, instance) = (Browser::launch().await?, host.new_instance().await?);
    let old_link = host.view_url(&instance).replace(&host.token, "outdated");

    let stranger = browser.open(&old_link).await?;
    stranger.wait_for_text("This browser is not signed in").await?;
    let page = host.view(&browser, &instance).await?;
    assert_eq!(page.evaluate("location.hash").await?, "");
    wait_for_phase(&browser.open(&old_link).await?, "connected").await?;
    wait_for_phase(&stranger, "connected").await
}

#[tokio::test]
async fn it_says_when_its_app_is_being_prepared_and_when_that_failed() -> Outcome {
    let sandbox = Sandbox::new();
    let backend =
        json!({ "kind": "python", "entry": "backend:operations", "dependencies": ["left-pad==1.0"] });
    write_static(&sandbox, "Needy", json!({ "backend": backend, "operations": { "noop": {} } }));
    sandbox.write("Needy/backend.py", "operations = {'noop': lambda input, context: None}");

    // A package index that answers when the test lets it, and then has nothing.
    let (release, released) = tokio::sync::watch::channel(false);
    let index = axum::Router::new().fallback(async move || {
        released.clone().wait_for(|released| *released).await.unwrap();
        axum::http::StatusCode::NOT_FOUND
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/simple", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, index).await });
    let mut serve = Served::preview_command(&sandbox, "Needy", "0");
    for other_source in
        ["PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_INDEX", "UV_EXTRA_INDEX_URL"]
    {
        serve.env_remove(other_source);
    }
    serve.env("PIP_CONFIG_FILE", "/dev/null").env("UV_NO_CONFIG", "1");
    let host = Served::spawn(serve.envs(["PIP_INDEX_URL", "UV_DEFAULT_INDEX"].map(|name| (name, &url))));

    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.new_instance().await?).await?;
    page.wait_for_text("Preparing this app").await?;
    release.send(true)?;
    page.wait_for_text("Preparing failed").await?;
    page.wait_for_text("left-pad").await?;
    release.send(false)?;
    page.click("Retry").await?;
    page.wait_for_text("Preparing this app").await?;
    release.send(true)?;
    page.wait_for_text("Preparing failed").await?;
    Ok(())
}
