//! Faults that users of similar servers have reported.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::support::{Api, Served, WORKBENCH, run_path, text, with_workbench, write_workbench};
use crate::support::Sandbox;

/// Sends the request as it is, where a client would tidy it, and gives the reply's status.
fn status_of(host: &Api, path: &str, headers: &str) -> u16 {
    let mut stream = TcpStream::connect(host.origin.trim_start_matches("http://")).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\n{headers}\r\n").unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    std::str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[test]
fn only_the_pages_own_files_are_served() {
    let sandbox = Sandbox::new();
    write_workbench(&sandbox, "app", json!({}));
    sandbox
        .write("app/.env", "KEY=canary")
        .write("app/a b/é.js", "1")
        .write("app/scenarios/s.json", r#"{"steps": [{"expect": "Workbench"}]}"#);
    let host = Served::start(&sandbox);
    let digest = text(&host.register(&sandbox, "app").ok()["application"]["digest"]);
    let page = text(&host.open(WORKBENCH, None).ok()["ui_url"]);
    let (folder, own) = (page.trim_end_matches("index.html"), format!("Host: 127.0.0.1:{}\r\n", host.port()));

    let reply = host.http.get(format!("{}{page}", host.origin)).header("Origin", "null").send().unwrap();
    assert!(
        reply.headers()["content-security-policy"].to_str().unwrap().starts_with("sandbox allow-scripts;")
    );
    assert_eq!(reply.headers()["access-control-allow-origin"], "*");
    assert!(reply.text().unwrap().contains("openprogramApp"));
    assert_eq!(status_of(&host, &format!("{folder}a%20b/%C3%A9.js?v=1"), &own), 200);

    sandbox.write("canary.txt", "canary");
    std::os::unix::fs::symlink(
        sandbox.path("canary.txt"),
        sandbox.home().join("versions").join(&digest).join("link.txt"),
    )
    .unwrap();
    let private = [
        "%2e%2e%2f%2e%2e%2fformat",
        "../../format",
        "..%5c..%5cformat",
        "link.txt",
        ".env",
        "workbench.py",
        "workbench.py/",
        "workbench.py%00.js",
        "application.json",
        "./application.json",
        "scenarios/s.json",
        "a%20b",
        "%ff",
    ];
    for path in private {
        for suffix in ["", "?raw", "?import&x=.js"] {
            assert_eq!(status_of(&host, &format!("{folder}{path}{suffix}"), &own), 404, "{path}{suffix}");
        }
    }
    assert_eq!(status_of(&host, "/.env", &own), 404);
    assert_eq!(status_of(&host, &format!("/apps/{}/{digest}/index.html", "0".repeat(32)), &own), 404);
    assert_eq!(status_of(&host, &page.replace(&digest, &"0".repeat(64)), &own), 404);
    let read_token = page.split('/').nth(2).unwrap();
    assert_eq!(
        status_of(&host, "/api/applications", &format!("{own}Authorization: Bearer {read_token}\r\n")),
        401
    );
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    let (port, token) = (host.port(), &host.token);
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    for (path, rest, success) in
        [("/api/applications", "", 200), ("/api/events", upgrade, 101), ("/", "", 200)]
    {
        let status = |headers: String| {
            status_of(&host, path, &format!("{headers}\r\nAuthorization: Bearer {token}\r\n{rest}"))
        };
        assert_eq!(status(format!("Host: 127.0.0.1:{port}")), success);
        assert_eq!(status(format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}")), success);
        for name in [
            "other.test".into(),
            format!("other.test:{port}"),
            format!("localhost.other.test:{port}"),
            "127.0.0.1:1".into(),
        ] {
            assert_eq!(status(format!("Host: {name}")), 403, "{path} as {name}");
        }
        for origin in ["http://other.test", "null", "http://127.0.0.1:1"] {
            assert_eq!(
                status(format!("Host: 127.0.0.1:{port}\r\nOrigin: {origin}")),
                403,
                "{path} from {origin}"
            );
        }
    }
    let stranger = Api { token: "guess".into(), ..(*host).clone() };
    stranger.get("/api/applications").refused(401, "unauthorized");
    assert!(stranger.listen(json!({})).0.read().unwrap().is_close());
    host.get("/api/nothing").refused(404, "not-found");
    host.get("/api/applications/any/open").refused(405, "wrong-method");
    host.post("/api/preview/instances", json!({})).refused(404, "not-found");
}

#[test]
fn each_printed_url_reaches_its_own_server() {
    let (first_sandbox, first) = with_workbench(json!({}));
    let second_sandbox = Sandbox::new();
    let second = Served::start(&second_sandbox);
    // A machine without IPv6 can have no such neighbour.
    let _neighbour = TcpListener::bind(format!("[::1]:{}", second.port()));
    assert!(text(&second.ready["url"]).starts_with("http://127.0.0.1:"));
    let count = |host: &Served| host.get("/api/applications").ok()["applications"].as_array().unwrap().len();
    assert_eq!((count(&first), count(&second)), (1, 0));

    let taken = first_sandbox.opkit(&["serve", "--no-open", "--port", second.port()]);
    assert_eq!(taken.status, 3, "also when it would join a running host: {taken}");
    let taken = Sandbox::new().opkit(&["serve", "--no-open", "--port", first.port()]);
    insta::assert_snapshot!("port_in_use", taken.to_string().replace(first.port(), "[PORT]"));
}

#[test]
fn python_outlives_the_hosts_idle_threads() {
    let (_sandbox, host) = with_workbench(json!({}));
    assert_eq!(host.run(&host.instance(), "nap", json!(15))["status"], "completed");
}

#[test]
fn what_an_operation_prints_goes_to_its_log_alone() {
    let (sandbox, host) = with_workbench(json!({}));
    let run = sandbox.opkit(&["run", WORKBENCH, "chatter", "--json"]).succeeded().json()["run"].take();
    assert_eq!(run["result"], "");
    let log = host.get(&format!("{}/log", run_path(&run))).ok();
    assert_eq!(log["log"], "printed\n{\"type\": \"result\", \"value\": \"forged\"}\nechoed\n");
}
