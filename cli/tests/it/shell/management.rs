//! Every action of the management page.

use opkit_test_harness::browser::{Browser, Page, css, role};
use opkit_test_harness::provider::{Answer, Provider};
use reqwest::Method;
use serde_json::json;

use super::{Outcome, Served, register, save_note, write_plain, write_static};
use crate::support::Sandbox;

async fn open_management(browser: &Browser, host: &Served) -> Outcome<Page> {
    let page = browser.open(&host.url).await?;
    page.click(role("tab", "Manage")).await?;
    Ok(page)
}

async fn confirm(page: &Page) -> Outcome {
    page.click(css("dialog [type=submit]")).await?;
    page.wait_until("window === top && !document.querySelector('dialog')").await?;
    Ok(())
}

async fn act(page: &Page, action: &str) -> Outcome {
    page.click(role("button", action)).await?;
    confirm(page).await
}

async fn wait_for_tiles(page: &Page, titles: &str) -> Outcome {
    let tiles = "[...document.querySelectorAll('.tiles li')].map((tile) => tile.textContent).join()";
    page.wait_until(&format!("window === top && {tiles} === '{titles}'")).await?;
    Ok(())
}

/// The details are drawn after the tiles, and their buttons move when that happens.
async fn wait_for_details(page: &Page, text: &str) -> Outcome {
    page.wait_until(&format!(
        "window === top && document.querySelector('.details')?.textContent.includes('{text}')"
    ))
    .await?;
    Ok(())
}

async fn install(page: &Page, source: &str) -> Outcome {
    page.click(role("button", "Install an app")).await?;
    page.fill("Folder or git URL", source).await?;
    confirm(page).await
}

#[tokio::test]
async fn apps_are_arranged_switched_off_and_removed() -> Outcome {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    for name in ["Alpha", "Beta"] {
        write_static(&sandbox, name, json!({}));
        register(&sandbox, name).await?;
    }
    let browser = Browser::launch().await?;
    let page = open_management(&browser, &host).await?;

    wait_for_details(&page, "test.alpha").await?;
    page.click("Move Beta up").await?;
    wait_for_tiles(&page, "Beta,Alpha").await?;
    page.click(role("button", "Alpha")).await?;
    wait_for_details(&page, "test.alpha").await?;
    page.click(role("button", "Rename")).await?;
    page.fill("Name", "<i>Diary").await?;
    page.press("Enter").await?;
    wait_for_tiles(&page, "Beta,<i>Diary").await?;
    wait_for_details(&page, "<i>Diary").await?;
    page.click(role("button", "Hide")).await?;
    wait_for_tiles(&page, "Beta").await?;
    page.click(role("button", "Unhide")).await?;
    wait_for_tiles(&page, "Beta,<i>Diary").await?;
    wait_for_details(&page, "RenameHide").await?;
    act(&page, "Disable").await?;
    wait_for_tiles(&page, "Beta").await?;
    page.click(role("button", "Enable")).await?;
    wait_for_tiles(&page, "Beta,<i>Diary").await?;

    wait_for_details(&page, "HideDisable").await?;
    page.click(css(".details .primary")).await?;
    save_note(&page, "precious").await?;
    page.click(role("tab", "Manage")).await?;
    act(&page, "Uninstall").await?;
    page.wait_for_text("Uninstalled").await?;
    page.wait_until("window === top && !document.querySelector('iframe')").await?;
    register(&sandbox, "Alpha").await?;
    assert_eq!(sandbox.opkit(&["state", "test.alpha", "--json"]).json()["value"]["note"], "precious");

    act(&page, "Uninstall").await?;
    page.click("Delete data").await?;
    page.click("I understand that this cannot be undone").await?;
    confirm(&page).await?;
    page.wait_for_no_text("Diary").await?;
    register(&sandbox, "Alpha").await?;
    assert_eq!(sandbox.opkit(&["state", "test.alpha", "--json"]).json()["version"], 0);
    Ok(())
}

#[tokio::test]
async fn installs_and_updates_are_verified_confirmed_and_can_be_rolled_back() -> Outcome {
    let sandbox = Sandbox::new();
    let write_sign = |folder: &str, version: &str, capabilities: &[&str], html: &str| {
        write_static(
            &sandbox,
            folder,
            json!({ "id": "test.sign", "version": version, "capabilities": capabilities }),
        );
        sandbox.write(&format!("{folder}/index.html"), html);
    };
    let host = Served::start(&sandbox);
    let browser = Browser::launch().await?;
    let page = open_management(&browser, &host).await?;
    page.wait_for_text("No apps are installed").await?;

    write_sign("Sign", "1.0.0", &[], "<h1>Open</h1>");
    page.evaluate(
        "window.sawProgress = false; new MutationObserver(() => sawProgress ||= !!document.querySelector('progress[max]'))
         .observe(document.body, { subtree: true, childList: true })",
    )
    .await?;
    install(&page, &sandbox.path("Sign").display().to_string()).await?;
    page.wait_for_text("Installed Sign").await?;
    assert_eq!(page.evaluate("sawProgress").await?, true);
    page.click("Dismiss").await?;

    write_sign("Sign", "1.1.0", &[], "<h1>Open</h1><script>throw new Error('broken edition')</script>");
    act(&page, "Update").await?;
    page.wait_for_text("Could not install Sign").await?;
    page.click("Dismiss").await?;
    page.wait_for_text("The last update failed").await?;
    page.wait_for_text("broken edition").await?;

    write_sign("Sign", "2.0.0", &["model.invoke"], "<h1>Closed</h1>");
    act(&page, "Update").await?;
    page.wait_for_text("Send text and images to your model").await?;
    page.click("Allow and install").await?;
    page.wait_for_text("adds model.invoke").await?;
    act(&page, "Roll back").await?;
    page.wait_until(
        "[...document.querySelectorAll('.rows li')].some((row) => /^1.0.0.*Active$/.test(row.textContent))",
    )
    .await?;

    write_sign("Usurper", "9.0.0", &[], "<h1>Mine</h1>");
    for git in ["init -q", "add .", "-c user.name=Test -c user.email=test@example.org commit -qm Sign"] {
        assert!(
            std::process::Command::new("git")
                .args(git.split(' '))
                .current_dir(sandbox.path("Usurper"))
                .status()?
                .success()
        );
    }
    let repository = format!("file://{}", sandbox.path("Usurper").display());
    install(&page, &repository).await?;
    page.wait_for_text("would replace it and get its data").await?;
    page.click("Cancel install").await?;
    page.wait_for_text("Cancelled installing").await?;
    assert_eq!(sandbox.opkit(&["list", "--json"]).json()["applications"][0]["version"], "1.0.0");

    act(&page, "Uninstall").await?;
    act(&page, "Reinstall").await?;
    page.click("Allow and install").await?;
    page.wait_for(role("button", "Rename")).await?;
    Ok(())
}

#[tokio::test]
async fn runs_show_their_logs_and_model_calls_and_projects_can_move() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    sandbox
        .edit("plain/application.json", "\"icon\"", "\"scope\": \"project\", \"icon\"")
        .write("before/a.txt", "");
    let (provider, mut model_calls) = Provider::start().await?;
    let host =
        Served::spawn(sandbox.command(&["serve", "--json", "--no-open", "--port", "0"]).envs(provider.env()));
    register(&sandbox, "plain").await?;
    let opened = host
        .call(Method::POST, "/api/applications/test.plain/open", json!({ "project": sandbox.path("before") }))
        .await?;
    let operation = |name| {
        format!("/api/application-instances/{}/operations/{name}", opened["instance_id"].as_str().unwrap())
    };
    let browser = Browser::launch().await?;
    let page = open_management(&browser, &host).await?;
    page.wait_for_text("Nothing has run yet").await?;

    host.call(Method::POST, &operation("summarize"), json!({ "input": { "text": "<b>tides" } })).await?;
    model_calls.recv().await.unwrap().answer(Answer::Text("<i>Moon".into()));
    page.click(css(".runs summary")).await?;
    for text in ["completed", "summarising", "Summarise in 5 words: <b>tides", "<i>Moon"] {
        page.wait_for_text(text).await?;
    }
    host.call(Method::POST, &operation("ask"), json!({ "input": {} })).await?;
    page.wait_for_text("asking").await?;
    page.click(css(".runs details:not([open]) summary")).await?;
    page.click("Cancel run").await?;
    page.wait_for_text("cancelled").await?;

    std::fs::rename(sandbox.path("before"), sandbox.path("after"))?;
    page.click("It moved…").await?;
    page.fill("New folder", &sandbox.path("after").display().to_string()).await?;
    confirm(&page).await?;
    page.wait_for_text(&sandbox.path("after").display().to_string()).await?;
    page.wait_for_text("summarize").await?;
    Ok(())
}

#[tokio::test]
async fn methods_are_managed_apart_and_never_launched() -> Outcome {
    let sandbox = Sandbox::new();
    let (host, browser) = (Served::start(&sandbox), Browser::launch().await?);
    write_static(&sandbox, "Alpha", json!({}));
    register(&sandbox, "Alpha").await?;
    let page = open_management(&browser, &host).await?;
    crate::methods::install(&sandbox, "look", "read", "(eval 1)");
    page.wait_for_text("A <b>test</b>").await?;
    wait_for_tiles(&page, "Alpha").await?;

    page.click(role("button", "Allow read")).await?;
    page.fill(role("textbox", "Project folder"), sandbox.path("Alpha").to_str().unwrap()).await?;
    confirm(&page).await?;
    page.wait_for(role("button", "Revoke read")).await?;
    let shown = host.call(Method::GET, "/api/methods/look", json!(null)).await?;
    assert_eq!(shown["method"]["allowed"], json!([{"tool": "read", "project": sandbox.path("Alpha")}]));
    page.click(role("button", "Revoke read")).await?;
    page.wait_for_text("Not allowed").await?;
    act(&page, "Uninstall look@1").await?;
    page.wait_for_no_text("look@1").await?;
    Ok(())
}

#[tokio::test]
async fn a_redraw_between_press_and_release_loses_no_click() -> Outcome {
    let sandbox = Sandbox::new();
    let (host, browser) = (Served::start(&sandbox), Browser::launch().await?);
    for name in ["First", "Second"] {
        write_static(&sandbox, name, json!({}));
        register(&sandbox, name).await?;
    }
    let page = open_management(&browser, &host).await?;
    wait_for_details(&page, "test.first").await?;
    let row = "document.querySelector('.app-list [data-key=\"test.second\"]')";
    let place = page.evaluate(&format!("{row}.getBoundingClientRect().toJSON()")).await?;
    let [x, y] = ["x", "y"].map(|side| place[side].as_f64().unwrap() + 10.0);
    let mouse = |kind| {
        let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
        page.command("Input.dispatchMouseEvent", event)
    };

    mouse("mousePressed").await?;
    host.call(Method::PATCH, "/api/applications/test.second", json!({ "title": "Renamed" })).await?;
    wait_for_tiles(&page, "First,Renamed").await?;
    mouse("mouseReleased").await?;
    wait_for_details(&page, "test.second").await?;
    page.wait_until(&format!("window === top && {row}.ariaLabel === 'Renamed'")).await?;
    Ok(())
}
