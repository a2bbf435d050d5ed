//! The launcher: tiles, tabs, projects and themes.

use opkit_test_harness::browser::{Browser, Page, role};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Outcome, Served, register, save_note, write_static};
use crate::support::Sandbox;

const ODD_TITLE: &str = "<img src=x> \"Zoë's\" 字";

async fn texts(page: &Page, selector: &str) -> Outcome<Value> {
    Ok(page
        .evaluate(&format!("[...document.querySelectorAll('{selector}')].map((each) => each.textContent)"))
        .await?)
}

async fn wait_until_kept(host: &Served, expected: impl Fn(&Value) -> bool) -> Outcome {
    for _ in 0..10_000 {
        if expected(&host.call(Method::GET, "/api/shell/preferences", json!(null)).await?) {
            return Ok(());
        }
    }
    Err("the launcher never stored its tabs".into())
}

#[tokio::test]
async fn apps_open_in_tabs_that_are_reused_and_come_back() -> Outcome {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    let browser = Browser::launch().await?;
    let page = browser.open(&host.url).await?;
    page.wait_for_text("No apps yet").await?;

    write_static(&sandbox, "Notes", json!({ "icon": "notebook-pen" }));
    write_static(&sandbox, "Odd", json!({ "title": ODD_TITLE }));
    register(&sandbox, "Notes").await?;
    register(&sandbox, "Odd").await?;
    page.wait_for(role("button", ODD_TITLE)).await?;
    assert_eq!(texts(&page, ".tiles li").await?, json!(["Notes", ODD_TITLE]));

    page.click(role("button", "Notes")).await?;
    save_note(&page, "kept").await?;
    page.fill("Note", "still being typed").await?;
    page.click(role("tab", "Apps")).await?;
    page.click(role("button", ODD_TITLE)).await?;
    page.wait_for_text("Stored: nothing").await?;
    page.click(role("tab", "Apps")).await?;
    page.click(role("button", "Notes")).await?;
    page.wait_for_text("still being typed").await?;
    assert_eq!(texts(&page, "[role=tab]").await?, json!(["Apps", "Notes", ODD_TITLE, "Manage"]));

    page.click("Theme: system").await?;
    page.click("Theme: light").await?;
    let dark_app = "window.openprogramApp && document.documentElement.dataset.themeMode === 'dark'";
    page.wait_until(dark_app).await?;
    assert_eq!(page.errors(), [""; 0]);

    wait_until_kept(&host, |kept| kept["theme"] == "dark" && kept["front"] == 0).await?;
    sandbox.opkit(&["stop"]).succeeded();
    page.wait_for_text("The host is down, reconnecting").await?;
    // On another port, the browser's own storage knows nothing.
    let host = Served::start(&sandbox);
    let page = browser.open(&host.url).await?;
    page.wait_for_text("Stored: kept").await?;
    page.wait_until(dark_app).await?;

    page.evaluate("document.querySelector('[aria-selected=true]').focus()").await?;
    page.press("ArrowRight").await?;
    page.wait_for_text("Stored: nothing").await?;
    page.wait_until("document.activeElement.role === 'tab'").await?;
    page.press("Delete").await?;
    assert_eq!(texts(&page, "[role=tab]").await?, json!(["Apps", "Notes", "Manage"]));
    page.click("Close Notes").await?;
    page.wait_for_text("Your apps").await?;
    assert_eq!(texts(&page, "[role=tab]").await?, json!(["Apps", "Manage"]));
    Ok(())
}

#[tokio::test]
async fn a_project_app_asks_once_keeps_projects_apart_and_follows_a_move() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Reader", json!({ "scope": "project" }));
    sandbox.write("projects/thesis/a.txt", "").write("projects/Zoë's <b>/a.txt", "");
    let path = |name: &str| sandbox.path("projects").join(name).display().to_string();
    let host = Served::start(&sandbox);
    register(&sandbox, "Reader").await?;
    let browser = Browser::launch().await?;
    let page = browser.open(&host.url).await?;

    page.click(role("button", "Reader")).await?;
    page.fill("Project folder", &path("nowhere")).await?;
    page.press("Enter").await?;
    page.wait_until("document.querySelector('.chooser [role=alert]').textContent.includes('nowhere')")
        .await?;
    page.fill("Project folder", &path("th")).await?;
    page.click(role("button", "thesis")).await?;
    page.click("Open project").await?;
    save_note(&page, "about the thesis").await?;

    page.click("Other project").await?;
    page.fill("Project folder", &path("Zoë's <b>")).await?;
    page.press("Enter").await?;
    page.wait_for_text("Stored: nothing").await?;
    save_note(&page, "about Zoë").await?;
    page.click("Close Reader · Zoë's <b>").await?;
    page.click("Close Reader · thesis").await?;
    page.click(role("button", "Reader")).await?;
    page.wait_for_text("Stored: about Zoë").await?;
    page.click("Close Reader · Zoë's <b>").await?;

    std::fs::rename(path("Zoë's <b>"), path("moved"))?;
    page.click(role("button", "Reader")).await?;
    page.wait_for_text("Its last project is no longer at").await?;
    page.fill("Project folder", &path("moved")).await?;
    page.click("The project moved here").await?;
    page.click("Open project").await?;
    page.wait_for_text("Stored: about Zoë").await?;

    std::fs::rename(path("moved"), path("again"))?;
    sandbox.opkit(&["rebind", &path("moved"), &path("again")]).succeeded();
    page.wait_for(role("tab", "Reader · again")).await?;
    page.goto(&format!("{}/app/test.reader", host.origin)).await?;
    page.wait_for_text("Stored: about Zoë").await?;
    Ok(())
}
