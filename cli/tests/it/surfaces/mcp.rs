//! The tool path against a server made with the official MCP SDK.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Surface, TOOL, call, contents, words};
use crate::hosted::support::{is_alive, text};
use crate::support::{repository, wait_for};

fn server() -> [String; 2] {
    [".venv/bin/python", "cli/tests/it/fixtures/mcp_server.py"]
        .map(|path| repository().join(path).display().to_string())
}

fn start(config: &str) -> Surface {
    let tools =
        [TOOL, "calendar.crash", "absent.tool"].map(|name| json!({"name": name, "reason": "To test"}));
    let surface = Surface::start(json!({"agent": {}, "tools": tools}), config, false);
    surface.view.grant_all();
    surface
}

fn list_events(surface: &Surface) -> Value {
    let result =
        surface.view.post(&format!("tools/{TOOL}"), json!({"arguments": {"hours": 0.5}})).ok()["result"]
            .take();
    assert_eq!((&result["free"], &result["signed_in"]), (&json!(0.25), &json!(true)), "{result}");
    result
}

#[test]
fn a_server_on_stdio_serves_pages_and_turns_and_ends_with_the_host() {
    let [python, script] = server();
    let mut surface = start(&format!(
        "[mcp.calendar]\ncommand = '{python}'\nargs = ['{script}']\nenv.CALENDAR_TOKEN = 'canary'"
    ));
    let view = surface.view.clone();
    let first = list_events(&surface);
    let failed =
        view.post(&format!("tools/{TOOL}"), json!({"arguments": {"hours": -1}})).refused(424, "tool-failed");
    assert!(failed.contains("the past is not kept"), "{failed}");
    assert!(text(&view.post("tools/absent.tool", json!({})).body["hint"]).contains("[mcp.absent]"));

    view.say("Am I free?");
    let asked = surface.model_call();
    let offered = asked.body["tools"].to_string();
    assert!(
        offered.contains("Lists the events of the next hours.") && !offered.contains("absent"),
        "{offered}"
    );
    asked.answer(call(TOOL, json!({"hours": 0.5})));
    assert_eq!(contents(&surface.reply(words("Yes"))).pop().unwrap(), first.to_string());

    view.post("tools/calendar.crash", json!({})).refused(424, "tool-unavailable");
    let second = list_events(&surface);
    surface.host.kill();
    wait_for("the server's end", || (!is_alive(&second["pid"])).then_some(()));
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_server_at_a_url_gets_its_credential_and_the_app_never_does() {
    let [python, script] = server();
    let mut running =
        Running(Command::new(python).args([&script, "--http"]).stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let surface = start(&format!(
        "[mcp.calendar]\nurl = 'http://127.0.0.1:{port}/mcp?key=canary'\nheaders.Authorization = 'canary'"
    ));
    list_events(&surface);
    let refusal = surface.view.post("tools/calendar.crash", json!({}));
    assert!(!refusal.body.to_string().contains("canary"));
    assert_eq!(refusal.status, 424);
}
