//! Each part of the inspector in `opkit dev`.

use opkit_test_harness::browser::{Browser, Page, css, role};
use serde_json::{Value, json};

use super::{Outcome, Served, in_app, save_note, wait_for_phase, write_plain, write_static};
use crate::support::Sandbox;

async fn open_dev(sandbox: &Sandbox, browser: &Browser, folder: &str) -> Outcome<(Served, Page)> {
    let dev = Served::spawn(sandbox.command(&["dev", folder, "--json", "--no-open", "--port", "0"]));
    let page = browser.open(&dev.url).await?;
    wait_for_phase(&page, "connected").await?;
    Ok((dev, page))
}

async fn wait_in_inspector(page: &Page, text: &str) -> Outcome {
    page.wait_until(&format!("document.querySelector('.inspector').innerText.includes({})", json!(text)))
        .await?;
    Ok(())
}

#[tokio::test]
async fn it_shows_and_changes_state_runs_and_conditions() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    let browser = Browser::launch().await?;
    let (_dev, page) = open_dev(&sandbox, &browser, "plain").await?;

    save_note(&page, "from the app").await?;
    page.wait_for_text(r#""note": "from the app""#).await?;
    page.fill("Stored state", "{ note").await?;
    page.click("Apply").await?;
    page.wait_for_text("The state is not JSON").await?;
    page.fill("Stored state", r#"{ "note": "from the inspector" }"#).await?;
    save_note(&page, "meanwhile").await?;
    page.click("Apply").await?;
    page.wait_for_text("The app saved while you were editing").await?;
    page.click("Apply").await?;
    page.wait_for_text("Stored: from the inspector").await?;
    page.click("Reset state").await?;
    page.click(css("dialog [type=submit]")).await?;
    page.wait_for_text("Stored: nothing").await?;

    page.click(role("tab", "Operations")).await?;
    page.fill("text", "tides").await?;
    page.fill("words", "0").await?;
    page.click("Run summarize").await?;
    wait_in_inspector(&page, "/words").await?;
    page.fill("words", "3").await?;
    page.click("Run summarize").await?;
    for text in ["completed", "Summarise in 3 words: tides", "placeholder", "summarising", "accepted"] {
        wait_in_inspector(&page, text).await?;
    }
    page.click(role("tab", "Operations")).await?;
    page.click("Run ask").await?;
    page.select("Answer", "green").await?;
    page.click("Send answer").await?;
    wait_in_inspector(&page, "result  \"green\"").await?;

    page.select("Theme", "Dark").await?;
    page.select("Width", "Phone, 390").await?;
    page.wait_until("window.openprogramApp && innerWidth === 390 && document.documentElement.dataset.themeMode === 'dark'").await?;

    page.click("Failing model").await?;
    page.click(css("#summarize")).await?;
    page.wait_for_text("LLMError: the model failed on purpose").await?;

    // A lower bound: a busy machine only makes it truer.
    page.click("Slow replies").await?;
    let held = "const sent = performance.now(); await app.load(); return performance.now() - sent > 1000";
    assert_eq!(in_app(&page, held).await?, true);
    page.click("Slow replies").await?;

    in_app(&page, "await settled(await app.run('ask'))").await?;
    page.click("Restart host").await?;
    page.wait_until("heard.some(([, { event }]) => event?.status === 'interrupted')").await?;
    wait_in_inspector(&page, "interrupted").await?;
    page.wait_until("heard.at(-1)[1].connected").await?;
    save_note(&page, "after the restart").await?;

    page.click("Hide the inspector").await?;
    page.wait_for_no_text("Failing model").await?;
    page.press("Enter").await?;
    page.wait_for_text("Failing model").await?;
    Ok(())
}

#[tokio::test]
async fn a_recorded_scenario_passes_verify() -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.opkit(&["new", "notes"]).succeeded();
    std::fs::remove_dir_all(sandbox.path("notes/scenarios"))?;
    let browser = Browser::launch().await?;
    let (_dev, page) = open_dev(&sandbox, &browser, "notes").await?;

    page.click(role("tab", "Record")).await?;
    page.click("Record a scenario").await?;
    page.wait_for("Stop recording").await?;
    page.fill("New note", "Buy oat milk").await?;
    page.press("Enter").await?;
    page.wait_for(role("button", "Delete Buy oat milk")).await?;
    page.click(role("button", "Summarize")).await?;
    page.wait_until("window.openprogramApp && /placeholder/i.test(document.body.innerText)").await?;
    page.click("Stop recording").await?;
    page.fill("Scenario name", "Add and summarise").await?;
    page.click("Save scenario").await?;
    page.wait_for_text("scenarios/add-and-summarise.json").await?;

    let scenario: Value = serde_json::from_str(&sandbox.read("notes/scenarios/add-and-summarise.json"))?;
    let steps = scenario["steps"].as_array().unwrap();
    let actions = [
        json!({ "fill": "New note", "with": "Buy oat milk" }),
        json!({ "press": "Enter" }),
        json!({ "expect": "Buy oat milk" }),
        json!({ "click": "Summarize" }),
    ];
    assert_eq!(steps[..4], actions);
    assert!(
        scenario["model"][0].as_str().unwrap().starts_with(steps[4]["expect"].as_str().unwrap()),
        "{scenario}"
    );

    page.click(role("tab", "Verify")).await?;
    page.click("Verify now").await?;
    wait_in_inspector(&page, "Verification ").await?;
    assert!(page.text().await.contains("Verification passed"), "{}", page.text().await);

    sandbox.edit("notes/scenarios/add-and-summarise.json", "\"Summarize\"", "7");
    page.click("Verify now").await?;
    wait_in_inspector(&page, "Verification failed").await?;
    wait_in_inspector(&page, "scenarios/add-and-summarise.json:").await
}

#[tokio::test]
async fn the_recorder_names_each_kind_of_control_as_verify_finds_it() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Order", json!({ "scope": "project", "capabilities": ["files.project.read"] }));
    sandbox.write("Order/index.html", include_str!("controls.html"));
    sandbox
        .write("Order/.opkit/dev-project/list.txt", "fruit")
        .write("Order/.opkit/dev-project/.env", "KEY=1");
    let browser = Browser::launch().await?;
    let (_dev, page) = open_dev(&sandbox, &browser, "Order").await?;

    page.click(role("tab", "Record")).await?;
    page.click("Record a scenario").await?;
    page.wait_for("Stop recording").await?;
    page.select("Size", "Large").await?;
    page.click(css("label:has([type=checkbox]:not([role])) > span")).await?;
    page.fill("Message", "a").await?;
    page.press("Enter").await?;
    page.press("b").await?;
    page.click(css("li:last-child > button[onclick]")).await?;
    page.click(role("button", "More")).await?;
    page.press("Space").await?;
    page.click("Expect “Total: 2”").await?;
    page.click("Stop recording").await?;
    page.fill("Scenario name", "order").await?;
    page.press("Enter").await?;
    page.wait_for_text("scenarios/order.json").await?;

    let scenario: Value = serde_json::from_str(&sandbox.read("Order/scenarios/order.json"))?;
    let steps = json!([
        { "select": "Size", "with": "Large" },
        { "click": "Gift wrap", "repeats": true },
        { "fill": "Message", "with": "a\nb" },
        { "click": { "role": "button", "name": "Remove", "within": "Pears" } },
        { "click": "More", "repeats": true },
        { "click": "More", "repeats": true },
        { "expect": "Total: 2" },
    ]);
    assert_eq!((&scenario["steps"], &scenario["project"]), (&steps, &json!({ "list.txt": "fruit" })));
    sandbox.opkit(&["verify", "Order", "--suite", "scenario"]).succeeded();
    Ok(())
}
