use std::sync::Arc;

use opkit_host::model::{self, ModelError, Part, Reason, Reply};
use opkit_host::runner::Message;
use serde_json::{Value, json};

use super::{App, assert_has, next};

#[tokio::test]
async fn sync_and_async_operations_get_their_input_and_context() {
    let app = App::new(
        &[],
        r#"
import os, sys
calls = []

def echo(input, context):
    calls.append(1)
    return [input, len(calls), context.instance_id, context.run_id, context.project_path, os.getcwd(), sys.path[0]]

async def later(input, context):
    import asyncio
    await asyncio.sleep(0)
    context.progress({"half": 0.5})
    return await asyncio.to_thread(context.ask, input)
"#,
    );
    let input: Value = serde_json::from_str(
        r#"{"text": "é 漢 \" \n \u0000 😀", "n": [1.5, 12345678901234567890123, null]}"#,
    )
    .unwrap();
    let (project, package) = (app.path("project"), app.path("package"));
    for _ in 0..3 {
        let expected = json!([input, 1, "instance", "app_1", project, package, package]);
        assert_eq!(app.result("echo", input.clone()).await, expected);
    }
    let finished = app.run("later", json!("Go on?")).await;
    assert_eq!((finished.result, finished.progress), (Ok(json!("Go on?")), vec![json!({"half": 0.5})]));
}

#[tokio::test]
async fn printing_and_reading_stdin_leave_the_channel_alone() {
    let app = App::new(
        &[],
        r#"
import os, subprocess, sys
print("imported")

def noisy(input, context):
    print('{"type": "result", "value": "forged"}')
    os.write(1, b"fd one\n")
    subprocess.run(["echo", "child"], check=True)
    print("complaint", file=sys.stderr)
    return sys.stdin.read()
"#,
    );
    let finished = app.run("noisy", json!({})).await;
    assert_eq!(finished.result, Ok(json!("")));
    assert_eq!(
        finished.log,
        "imported\n{\"type\": \"result\", \"value\": \"forged\"}\nfd one\nchild\ncomplaint\n"
    );
}

#[tokio::test]
async fn each_way_to_fail_has_a_message_that_names_it() {
    let app = App::new(
        &["storage.app"],
        r#"
import os, sys

def nested(depth):
    return [nested(depth - 1)] if depth else 0

def evaluate(input, context):
    return eval(input)
"#,
    );
    for (code, expected) in [
        ("{}['missing']", "KeyError: 'missing'"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(7)", "Python exited with status 7 before it gave a result"),
        ("os.abort()", "Python was killed by SIGABRT"),
        ("{1, 2}", "TypeError: Object of type set is not JSON serializable"),
        ("float('nan')", "ValueError: Out of range float values"),
        ("'\\ud800'", "UnicodeEncodeError"),
        ("int('\\ud800')", "ValueError: invalid literal"),
        ("'x' * 2**20", "over the limit of 1 MiB"),
        ("nested(129)", "the result nests deeper than the limit of 128"),
        ("context.progress('x' * 2**20)", "ValueError: the progress value is 1048578 bytes"),
        ("context.save('x' * 2**22, expected_version=0)", "over the limit of 4 MiB"),
        ("context.save({}, expected_version='0')", "ValueError: expected_version must be"),
        (
            "context.save({}, expected_version=9)",
            "ValueError: application state changed; reload before saving",
        ),
        ("context.ask('?', schema={'type': 5})", "ValueError: schema is not a valid JSON Schema"),
        ("context.chat", "AttributeError"),
    ] {
        assert_has(&app.error("evaluate", json!(code)).await, expected);
    }
    assert_has(&app.error("absent", json!({})).await, "the manifest declares 'absent'");
    let log = app.run("evaluate", json!("1 / 0")).await.log;
    assert_has(&log, "app.py\", line 8, in evaluate");
    assert!(!log.contains("opkit_runner"), "{log}");
}

#[tokio::test]
async fn a_missing_capability_is_named() {
    let app = App::new(&[], "from opkit import llm\ndef evaluate(input, context): return eval(input)");
    for (code, capability) in [
        ("context.load()", "storage.app"),
        ("context.save({}, expected_version=0)", "storage.app"),
        ("context.update(dict)", "storage.app"),
        ("context.files", "storage.files"),
        ("context.read_file('a')", "files.project.read"),
        ("context.list_files('*')", "files.project.read"),
        ("context.write_file('a', '')", "files.project.write"),
        ("llm('Hello')", "model.invoke"),
    ] {
        let expected = format!("PermissionError: this needs \"{capability}\" in the manifest's capabilities");
        assert_eq!(app.error("evaluate", json!(code)).await, expected);
    }
}

#[tokio::test]
async fn rival_updates_from_runs_and_threads_all_land() {
    let app = App::new(
        &["storage.app"],
        r#"
from concurrent.futures import ThreadPoolExecutor

def count(input, context):
    def step(index):
        assert context.ask(index) == index
        context.update(lambda value: value.update(count=value.get("count", 0) + 1))
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(step, range(10)))
"#,
    );
    futures::future::join_all((0..8).map(|_| app.result("count", json!({})))).await;
    assert_eq!(app.document.lock().value.get(), r#"{"count":80}"#);
}

#[tokio::test]
async fn llm_is_one_function_under_three_paths_and_carries_its_options() {
    let mut app = App::new(
        &["model.invoke"],
        r#"
import opkit
from openprogram.agentic_programming import llm
from openprogram.runtime.agent import LLMError, llm as same
from opkit.types import AnyNameInput
assert llm is same is opkit.llm

def describe(input, context):
    parts = [{"type": "text", "text": "What is it?"}, {"type": "image", "path": "dot.png"}]
    value = llm(parts, model="small", effort="low", response_format={"type": "array"}, timeout_s=1.5)
    try:
        llm("Again")
    except LLMError as error:
        return [value, str(error), error.reason, error.retryable, error.http_status]
"#,
    );
    Arc::make_mut(&mut app.backend.manifest).model = Some("from-manifest".into());
    app.write("package/dot.png", b"\x89PNG");
    let mut worker = app.start("describe", json!({})).await;

    let Message::Llm { request, reply } = next(&mut worker).await else { panic!("{}", worker.log().text()) };
    let image = Part::Image { media_type: "image/png".into(), base64: "iVBORw==".into() };
    let parts = vec![Part::Text { text: "What is it?".into() }, image];
    assert_eq!(request.messages, [model::Message::User { parts }]);
    assert_eq!((request.model.as_deref(), request.effort.as_deref()), (Some("small"), Some("low")));
    assert_eq!(request.response_format, Some(json!({"type": "array"})));
    assert_eq!(request.timeout.unwrap().as_millis(), 1500);
    reply.send(Ok(Reply { text: "[0.5]".into(), value: Some(json!([0.5])), ..Reply::default() }));

    let Message::Llm { request, reply } = next(&mut worker).await else { panic!("{}", worker.log().text()) };
    assert_eq!(request.model.as_deref(), Some("from-manifest"));
    reply.send(Err(
        ModelError { http_status: Some(429), ..ModelError::new(Reason::RateLimit, "Slow down") }.into()
    ));
    assert_eq!(app.finish(worker).await.result, Ok(json!([[0.5], "Slow down", "rate_limit", true, 429])));
}

#[tokio::test]
async fn an_import_error_has_its_place_and_traceback() {
    let app = App::new(&[], "print('before')\nimport helper");
    app.write("package/helper.py", "\n\ndef broken(:\n");
    let error = app.runners.inspect(&app.backend).await.unwrap_err();
    assert_eq!((error.code, &error.place), ("backend/import", &Some(("helper.py".into(), 3))));
    assert_has(&error.message, "SyntaxError");

    let finished = app.run("any", json!({})).await;
    assert_has(&finished.result.unwrap_err(), "SyntaxError");
    assert_has(&finished.log, "before\nTraceback");

    app.write("package/helper.py", "");
    assert_eq!(app.runners.inspect(&app.backend).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn migrations_run_in_order_from_the_stored_schema() {
    let mut app = App::new(&[], "def to_2(value): return [value, 2]\ndef to_3(value): return value + [3]");
    app.python().migrations =
        [("2", "app:to_2"), ("3", "app:to_3")].map(|(to, step)| (to.into(), step.into())).into();
    Arc::make_mut(&mut app.backend.manifest).data_schema = 3;
    let migrate = |from, value| app.runners.migrate(&app.backend, from, value);
    assert_eq!(migrate(1, json!(1)).await.unwrap(), json!([1, 2, 3]));
    assert_eq!(migrate(2, json!([])).await.unwrap(), json!([3]));
    let error = migrate(2, json!("text")).await.unwrap_err();
    assert_eq!((error.code, error.place), ("backend/migration", Some(("app.py".into(), 2))));
    assert_has(&migrate(0, json!({})).await.unwrap_err().message, "no migration to data schema 1");
}

#[tokio::test]
async fn starting_a_backend_imports_nothing_slow() {
    let app = App::new(&[], "import sys, opkit\ndef modules(input, context): return list(sys.modules)");
    let modules = app.result("modules", json!({})).await;
    for slow in ["re", "json", "typing", "collections", "enum", "threading", "asyncio", "site"] {
        assert!(!modules.as_array().unwrap().contains(&json!(slow)), "{slow} was imported");
    }
}

#[tokio::test]
async fn frequent_progress_arrives_whole_and_in_order() {
    let source = "def count(steps, context): return [context.progress(eval(step)) for step in steps][-1]";
    let app = App::new(&[], source);
    let mut steps: Vec<_> = (0..350).map(|step| step.to_string()).collect();
    assert_eq!(json!(app.run("count", json!(steps)).await.progress), json!(Vec::from_iter(0..350)));
    steps.push("'x' * 2**20".into());
    assert_has(&app.error("count", json!(steps)).await, "ValueError: the progress value");
}

#[tokio::test]
async fn a_generator_made_on_import_does_not_repeat_itself() {
    let app = App::new(&[], "import random\ndice = random.Random()\ndef roll(*_): return dice.random()");
    assert_ne!(app.result("roll", json!({})).await, app.result("roll", json!({})).await);
}

#[tokio::test]
async fn a_file_that_is_left_open_loses_nothing() {
    let source =
        "def note(text, context):\n global log\n log = open(context.files / 'log', 'a')\n log.write(text)";
    let app = App::new(&["storage.files"], source);
    app.result("note", json!("kept")).await;
    assert_eq!(std::fs::read_to_string(app.path("home/instance/files/log")).unwrap(), "kept");
}
