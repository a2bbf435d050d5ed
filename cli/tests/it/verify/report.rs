//! The HTML report, in a browser.

use opkit_test_harness::browser::Browser;

use super::scaffold;

const HOSTILE: &str = "</pre></title><img src=x id=injected><!-- filled in -->";

#[tokio::test]
async fn a_failure_is_reached_by_keyboard_with_its_evidence_and_the_apps_text_stays_text() {
    let sandbox = scaffold("notes");
    let call = r#"summary: str = llm(f"Summarize these notes in two sentences at most.\n\n{listed}")"#;
    let caught = format!(
        "try:\n        {call}\n    except Exception:\n        summary = '{HOSTILE}'\n        print('printed', summary)"
    );
    sandbox.edit("app/backend.py", call, &caught);
    sandbox.edit("app/application.json", r#""title": "App""#, &format!(r#""title": "{HOSTILE}""#));
    sandbox.write(
        "app/web/main.ts",
        format!("{}console.log('logged {HOSTILE}');", sandbox.read("app/web/main.ts")),
    );
    assert_eq!(sandbox.opkit(&["verify", "app", "--suite", "model-failure", "--report", "out"]).status, 1);

    let browser = Browser::launch().await.unwrap();
    let page = browser.open(&format!("file://{}", sandbox.path("out/index.html").display())).await.unwrap();
    page.press("Tab").await.unwrap();
    let link = page.evaluate("document.activeElement.ariaLabel").await.unwrap();
    assert_eq!(link, "model-failure of summarize: 6 failed, 1 skipped");
    page.press("Enter").await.unwrap();
    page.wait_until("document.activeElement.className === 'evidence'").await.unwrap();

    let evidence = page.evaluate("document.activeElement.innerText").await.unwrap();
    let evidence = evidence.as_str().unwrap();
    let logs = [format!("printed {HOSTILE}"), format!("logged {HOSTILE}")];
    for part in ["--case model-failure/summarize/", "fail it with status 500", "+ /", &logs[0], &logs[1]] {
        assert!(evidence.contains(part), "{part} is not in:\n{evidence}");
    }
    page.wait_until("document.activeElement.querySelector('img').naturalWidth > 0").await.unwrap();
    assert_eq!(page.evaluate("document.querySelectorAll('article').length").await.unwrap(), 1);
    assert_eq!(page.evaluate("document.querySelector('#injected') === null").await.unwrap(), true);
    assert!(page.evaluate("document.title").await.unwrap().as_str().unwrap().contains(HOSTILE));
    page.set_viewport(360, 700).await.unwrap();
    assert_eq!(page.evaluate("document.documentElement.scrollWidth <= innerWidth").await.unwrap(), true);
    assert_eq!(page.errors(), [""; 0]);
}
