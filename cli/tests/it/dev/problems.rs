//! Mistakes show in the page and the terminal, and end nothing.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{Dev, add_backend, built_app, showing};
use crate::support::Sandbox;

#[tokio::test]
async fn a_tab_opened_on_a_broken_build_shows_the_error_and_then_the_app() {
    let sandbox = built_app(&[("main.ts", "\nconst broken = ;")]);
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("web/main.ts:2:16").await.unwrap();
    sandbox.write("app/web/main.ts", showing("mended"));
    page.wait_for_text("mended").await.unwrap();
    page.wait_for_no_text("source/syntax").await.unwrap();

    sandbox.write("app/web/main.ts", "import './gone';");
    page.wait_for_text("cannot resolve `./gone`").await.unwrap();
    page.reload().await.unwrap();
    page.wait_for_text("mended").await.unwrap();
    page.wait_for_text("The last good build is still running.").await.unwrap();
}

#[tokio::test]
async fn page_errors_and_tracebacks_name_the_authors_line() {
    let main = "import { run } from '@opkit/sdk';\ntype Unused = 1;\nrun('work').catch(() => {\n  throw new Error('from the page');\n});";
    let sandbox = built_app(&[("main.ts", main)]);
    add_backend(&sandbox, "print('about to divide'); return 1 / 0");
    let dev = Dev::start(&sandbox);
    let (_browser, page) = dev.open().await;
    page.wait_for_text("web/main.ts:4:9").await.unwrap();

    let mut events = std::iter::repeat_with(|| dev.next_event())
        .filter(|event| event["event"] != "build")
        .take(2)
        .collect::<Vec<_>>();
    events.sort_by_key(|event| event["event"].to_string());
    let [error, run] = &events[..] else { unreachable!() };
    assert_eq!(
        (&error["kind"], &error["file"], &error["line"]),
        (&json!("rejection"), &json!("web/main.ts"), &json!(4))
    );
    let log = run["log"].as_str().unwrap();
    assert!(
        log.contains("about to divide")
            && log.contains("backend.py\", line 2")
            && log.contains("ZeroDivisionError"),
        "{log}"
    );

    sandbox.edit("app/backend.py", "1 / 0", "(");
    assert_eq!(
        dev.wait_for(json!({ "event": "backend", "ok": false }))["diagnostics"][0]["file"],
        "backend.py"
    );
    page.wait_for_text("SyntaxError").await.unwrap();
    sandbox.edit("app/backend.py", "return (", "return 1");
    page.wait_for_no_text("SyntaxError").await.unwrap();
}

#[tokio::test]
async fn data_outlives_the_server_until_it_is_reset() {
    let main =
        "const { value, version } = await openprogramApp.load(); const visits = (value.visits ?? 0) + 1;
        await openprogramApp.save({ visits }, version); document.body.append(`visit ${visits}`); export {};";
    let sandbox = built_app(&[("main.ts", main)]);
    add_backend(&sandbox, "pass");
    let first = Dev::start(&sandbox);
    let (_browser, page) = first.open().await;
    page.wait_for_text("visit 1").await.unwrap();
    let port = first.ready["api"].as_str().unwrap().rsplit(':').next().unwrap().to_owned();
    let again = ["dev", "app", "--json", "--no-open", "--port", &port, "--reset-data"];
    drop(first);

    // The tab that was left open finds the next server by itself.
    let second = Dev::with(&sandbox, &again[..6]);
    page.wait_for_text("visit 2").await.unwrap();
    page.goto("about:blank").await.unwrap();
    drop(second);
    let third = Dev::with(&sandbox, &again);
    page.goto(third.url()).await.unwrap();
    page.wait_for_text("visit 1").await.unwrap();
}

#[test]
fn two_servers_share_an_app_but_not_a_port() {
    let sandbox = built_app(&[("main.ts", "")]);
    let (one, other) = (Dev::start(&sandbox), Dev::start(&sandbox));
    assert_ne!(one.ready["api"], other.ready["api"]);
    let port = one.ready["api"].as_str().unwrap().rsplit(':').next().unwrap();
    let refused = sandbox.opkit(&["dev", "app", "--json", "--no-open", "--port", port]);
    assert_eq!((refused.status, &refused.json()["diagnostics"][0]["code"]), (3, &json!("machine/port")));
}

#[test]
fn a_folder_that_is_no_app_is_refused() {
    insta::assert_snapshot!(Sandbox::new().opkit(&["dev", "--no-open"]));
}

#[test]
fn the_terminal_gets_a_line_for_each_save() {
    let sandbox = built_app(&[("main.ts", ""), ("look.css", "")]);
    let mut command = sandbox.command(&["dev", "app", "--no-open", "--port", "0"]);
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut said: Vec<String> = lines.by_ref().take(2).collect();
    for (path, text) in
        [("web/main.ts", "import './look.css';"), ("web/main.ts", "("), ("web/index.html", "<p>")]
    {
        sandbox.write(&format!("app/{path}"), text);
        said.extend(lines.next());
    }
    process.kill().unwrap();
    process.wait().unwrap();
    let noise = regex::Regex::new(r"\d+ ms|:\d+|=\w+").unwrap();
    assert_eq!(
        noise.replace_all(&said.join("\n"), "…"),
        "Serving at http://127.0.0.1…/dev#token…\nBuilt the app in …\nUpdated web/main.ts in …\nFailed: waiting for a fix\nReloaded web/index.html in …"
    );
}
