//! Each member of `window.openprogramApp`, and each way it refuses.

use opkit_test_harness::browser::{Browser, ColorScheme};
use opkit_test_harness::provider::{Answer, Provider};
use serde_json::json;

use super::{Outcome, Served, in_app, save_note, write_plain, write_static};
use crate::support::{Sandbox, wait_for};

#[tokio::test]
async fn a_plain_app_runs_unchanged_and_every_member_keeps_the_contract() -> Outcome {
    let sandbox = Sandbox::new();
    write_plain(&sandbox, "plain");
    let (provider, mut model_calls) = Provider::start().await?;
    let host = Served::spawn(Served::preview_command(&sandbox, "plain", "0").envs(provider.env()));
    let browser = Browser::launch().await?;
    let page = host.view(&browser, &host.new_instance().await?).await?;

    let first = in_app(&page, "return [await app.ready === undefined, await app.load()]").await?;
    assert_eq!(first, json!([true, { "version": 0, "value": {} }]));
    save_note(&page, "Tides follow the moon").await?;
    page.click("Summarize").await?;
    let call = model_calls.recv().await.unwrap();
    assert_eq!(call.prompt, "Summarise in 5 words: Tides follow the moon");
    call.answer(Answer::Text("Moon pulls sea.".into()));
    page.wait_for_text("Moon pulls sea.").await?;

    let saved = in_app(
        &page,
        r#"const value = new Proxy({ ratio: 0.1, cut: "a😀".slice(0, 2), path: "C:\\ud83d" }, {});
           const saving = app.save(value, 1);
           value.ratio = "changed after the call";
           return [await saving, await app.save({}, 1).catch((error) => [error.code, error.message])]"#,
    );
    let value = json!({ "ratio": 0.1, "cut": "a\u{fffd}", "path": "C:\\ud83d" });
    let conflict = ["conflict", "application state changed; reload before saving"];
    assert_eq!(saved.await?, json!([{ "version": 2, "value": value }, conflict]));

    let runs = in_app(
        &page,
        r#"const run = await app.run("echo", { n: 1 }, "key");
           const again = await app.run("echo", { n: 1 }, "key");
           const { events, result } = await settled(run);
           const failed = await settled(await app.run("fail"));
           return {
             started: run.status, same: again.id === run.id, result, failed: [failed.status, failed.error],
             events: events.map(({ type }) => type),
             after: (await app.status(run.id, events[0].sequence)).events.map(({ type }) => type),
             listed: (await app.runs()).map(({ operation }) => operation),
           }"#,
    );
    let expected = json!({
        "started": "running", "same": true, "result": { "n": 1 }, "failed": ["failed", "ValueError: no good"],
        "events": ["accepted", "result", "status"], "after": ["result", "status"],
        "listed": ["fail", "echo", "summarize"],
    });
    assert_eq!(runs.await?, expected);

    let questions = in_app(
        &page,
        r#"const { id, question } = await settled(await app.run("ask"));
           const unfit = await codeOf(app.answer(id, question.request_id, "blue"));
           await app.answer(id, question.request_id, "green");
           const { result } = await settled({ id });
           const late = await codeOf(app.answer(id, question.request_id, "red"));
           const cancelled = await app.cancel((await settled(await app.run("ask"))).id);
           return [question.question, unfit, result, late, cancelled.status, (await app.cancel(id)).status]"#,
    );
    let expected = ["Which colour?", "invalid-answer", "green", "not-waiting", "cancelled", "completed"];
    assert_eq!(questions.await?, json!(expected));
    page.wait_until(
        "heard.some(([, { run, event }]) => run?.operation === 'ask' && event.value === 'asking')",
    )
    .await?;

    let file = r#"await settled(await app.run("export"));
                  const blob = await app.files.read("out/50% #1?.csv");
                  await app.download("table.csv", blob);
                  return blob.text()"#;
    assert_eq!(in_app(&page, file).await?, "a,b");
    let download = browser.downloads().join("table.csv");
    wait_for("the download", || std::fs::read_to_string(&download).ok().filter(|text| text == "a,b"));

    let refusals = [
        ("app.run('summarize', { text: 3 })", "invalid-input"),
        ("app.run('echo', { n: 2 }, 'key')", "key-reused"),
        ("app.run('unheard-of')", "not-found"),
        ("app.run('echo', 'x'.repeat(2 ** 20))", "too-large"),
        ("app.run('echo', JSON.parse('['.repeat(200) + ']'.repeat(200)))", "too-deep"),
        ("app.save('x'.repeat(2 ** 22), 2)", "too-large"),
        ("app.save({})", "invalid-argument"),
        ("app.save({ big: 1n }, 2)", "invalid-argument"),
        ("app.status('app_' + '0'.repeat(32))", "not-found"),
        ("app.cancel({ id: 'the run instead of its id' })", "invalid-argument"),
        ("app.files.read('missing.txt')", "not-found"),
        ("app.download('data.json', { not: 'bytes' })", "invalid-argument"),
        ("Promise.all(Array.from({ length: 64 }, () => app.load()))", "resolved"),
        ("Promise.all(Array.from({ length: 65 }, () => app.load()))", "too-many-calls"),
    ];
    for (call, code) in refusals {
        assert_eq!(in_app(&page, &format!("return codeOf({call})")).await?, code, "{call}");
    }
    Ok(())
}

#[tokio::test]
async fn listeners_hear_other_views_and_the_theme_until_they_unsubscribe() -> Outcome {
    let sandbox = Sandbox::new();
    write_static(&sandbox, "Notes", json!({}));
    let host = Served::preview(&sandbox, "Notes");
    let (browser, instance) = (Browser::launch().await?, host.new_instance().await?);
    let (page, other) = (host.view(&browser, &instance).await?, host.view(&browser, &instance).await?);

    let listen =
        "window.versions = []; window.off = app.on('state', ({ version }) => versions.push(version));
                  await app.appearance; const { dataset, lang } = document.documentElement;
                  return [dataset.themeMode, lang === navigator.language]";
    assert_eq!(in_app(&page, listen).await?, json!(["light", true]));
    in_app(&other, "await app.save({ note: 'one' }, 0)").await?;
    page.wait_for_text("Stored: one").await?;
    in_app(&page, "off()").await?;
    in_app(&other, "await app.save({ note: 'two' }, 1)").await?;
    page.wait_for_text("Stored: two").await?;
    assert_eq!(in_app(&page, "return versions").await?, json!([1]));

    page.set_color_scheme(ColorScheme::Dark).await?;
    page.wait_until("heard.some(([event, { themeMode }]) => event === 'appearance' && themeMode === 'dark')")
        .await?;
    assert_eq!(in_app(&page, "return document.documentElement.dataset.themeMode").await?, "dark");
    assert_eq!(in_app(&page, "return codeOf(app.files.read('a.txt'))").await?, "not-declared");
    assert_eq!(other.errors(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn any_html_gets_standards_mode_and_the_bridge_before_its_first_script() -> Outcome {
    const FIRST: &str = "<script>window.first = [typeof openprogramApp.load, new Error().stack.match(/:(\\d+):\\d+$/)[1]]</script>";
    let pages = [
        format!("\u{feff}<!doctype html>\n<html class=page><head>{FIRST}</head><body>Zoë 字"),
        format!("<!-- <head> <script> -->\r\n<!DOCTYPE html><HTML class=page>{FIRST}<p>Zoë 字"),
        format!("<?xml version=\"1.0\"?>\n<html class=page><body>{FIRST}Zoë 字</body></html>"),
        format!(
            "<!DOCTYPE HTML PUBLIC \"-//W3C//DTD HTML 4.01 Transitional//EN\">\n{FIRST}<html class=page>Zoë 字"
        ),
        format!("Zoë 字\n{FIRST}<html class=page>"),
    ];
    let browser = Browser::launch().await?;
    for html in pages {
        let sandbox = Sandbox::new();
        write_static(&sandbox, "Saved", json!({ "ui": { "entry": "my page (é) #1.html" } }));
        sandbox.write("Saved/my page (é) #1.html", &html);
        let host = Served::preview(&sandbox, "Saved");
        let page = host.view(&browser, &host.new_instance().await?).await?;
        let seen = "return [document.compatMode, first, document.documentElement.className, document.body.innerText]";
        assert_eq!(
            in_app(&page, seen).await?,
            json!(["CSS1Compat", ["function", "2"], "page", "Zoë 字"]),
            "{html}"
        );
    }
    Ok(())
}
