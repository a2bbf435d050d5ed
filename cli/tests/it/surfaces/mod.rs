//! The host's side of task surfaces, over HTTP, with the model, tools and sites scripted.

mod grants;
mod mcp;
mod method;
mod tool_loop;
mod turns;

use std::ffi::OsString;
use std::time::Duration;

use opkit_test_harness::peers::{PeerCall, Peers};
use opkit_test_harness::provider::{Answer, ModelCall, Provider};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::hosted::support::{Api, Events, Reply, Served, text, write_workbench};
use crate::support::Sandbox;

pub const TOOL: &str = "calendar.list_events";

pub fn permissions() -> Value {
    json!({
        "agent": {},
        "tools": [{"name": TOOL, "reason": "Find free hours"}],
        "https": [{"prefix": "https://api.example.org/v1/", "methods": ["GET", "POST"], "reason": "Load the forecast"}],
    })
}

/// One instance's routes, under some token.
#[derive(Clone)]
pub struct View {
    api: Api,
    pub instance: String,
}

impl View {
    fn path(&self, rest: &str) -> String {
        format!("/api/application-instances/{}/{rest}", self.instance)
    }

    fn get(&self, rest: &str) -> Reply {
        self.api.get(&self.path(rest))
    }

    fn post(&self, rest: &str, body: Value) -> Reply {
        self.api.post(&self.path(rest), body)
    }

    fn decide(&self, grant: &Value, granted: bool) -> Reply {
        self.api.send(
            Method::PUT,
            &self.path(&format!("grants/{}", text(&grant["id"]))),
            json!({"granted": granted}),
        )
    }

    fn grant_all(&self) {
        for grant in self.get("grants").ok()["grants"].as_array().unwrap() {
            self.decide(grant, true).ok();
        }
    }

    fn say(&self, prompt: &str) -> Value {
        self.post("turns", json!({"prompt": prompt})).ok()
    }

    fn ended(&self, turn: &Value) -> Value {
        self.api.settled(&json!({"id": turn["turnId"]}));
        self.get(&turn_path(turn)).ok()
    }

    fn cancel(&self, turn: &Value) -> Value {
        self.post(&format!("{}/cancel", turn_path(turn)), json!({})).ok()
    }

    fn listen(&self) -> Events {
        let mut events = self.api.listen(json!({"instance": self.instance}));
        assert_eq!(events.next()["type"], "ready");
        events
    }
}

fn turn_path(turn: &Value) -> String {
    format!("sessions/{}/turns/{}", text(&turn["sessionId"]), text(&turn["turnId"]))
}

/// The workbench app with permissions, in project scope, on a host of its own.
pub struct Surface {
    pub host: Served,
    pub view: View,
    pub model_calls: UnboundedReceiver<ModelCall>,
    pub peer_calls: UnboundedReceiver<PeerCall>,
    environment: Vec<(&'static str, OsString)>,
    _servers: (Provider, Peers),
    runtime: Runtime,
    pub sandbox: Sandbox,
}

impl Surface {
    pub fn new() -> Self {
        Self::start(permissions(), "", true)
    }

    pub fn start(permissions: Value, config: &str, scripted_peers: bool) -> Self {
        let (sandbox, runtime) = (Sandbox::new(), Runtime::new().unwrap());
        let (provider, model_calls) = runtime.block_on(Provider::start()).unwrap();
        let (peers, peer_calls) = runtime.block_on(Peers::start(vec![TOOL.into()])).unwrap();
        let environment = [provider.env(), if scripted_peers { peers.env() } else { Vec::new() }].concat();
        sandbox.write("../home/config.toml", config);
        let host = serve(&sandbox, &environment);
        register(&host, &sandbox, permissions);
        let view = open(&host, &sandbox, "first");
        Self {
            host,
            view,
            model_calls,
            peer_calls,
            environment,
            _servers: (provider, peers),
            runtime,
            sandbox,
        }
    }

    fn other_instance(&self) -> View {
        open(&self.host, &self.sandbox, "second")
    }

    pub fn kill_and_restart(&mut self) {
        self.host.kill();
        self.host = serve(&self.sandbox, &self.environment);
        self.view.api = Api::clone(&self.host);
    }

    pub fn model_call(&mut self) -> ModelCall {
        receive(&self.runtime, &mut self.model_calls)
    }

    pub fn peer_call(&mut self) -> PeerCall {
        receive(&self.runtime, &mut self.peer_calls)
    }

    /// Answers the next model call, and gives the messages that it held after the system's.
    pub fn reply(&mut self, answer: Answer) -> Vec<Value> {
        let call = self.model_call();
        let messages = call.body["messages"].as_array().unwrap()[1..].to_vec();
        call.answer(answer);
        messages
    }
}

fn serve(sandbox: &Sandbox, environment: &[(&'static str, OsString)]) -> Served {
    let mut command = sandbox.command(&["serve", "--port", "0", "--no-open", "--json"]);
    command.envs(environment.iter().cloned());
    Served::spawn(command)
}

fn register(host: &Served, sandbox: &Sandbox, permissions: Value) {
    write_workbench(sandbox, "app", json!({"scope": "project", "permissions": permissions}));
    host.register(sandbox, "app").ok();
}

fn open(host: &Served, sandbox: &Sandbox, project: &str) -> View {
    sandbox.write(&format!("{project}/README.md"), "");
    let opened = host.open("test.workbench", Some(&sandbox.path(project))).ok();
    View { api: Api::clone(host), instance: text(&opened["instance_id"]) }
}

fn receive<T>(runtime: &Runtime, calls: &mut UnboundedReceiver<T>) -> T {
    let next = async { tokio::time::timeout(Duration::from_secs(90), calls.recv()).await };
    runtime.block_on(next).expect("no call came").unwrap()
}

pub fn words(text: &str) -> Answer {
    Answer::Text(text.into())
}

pub fn call(name: &str, arguments: Value) -> Answer {
    Answer::ToolCalls(vec![(name.into(), arguments)])
}

pub fn contents(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["content"].as_str().unwrap()).collect()
}
