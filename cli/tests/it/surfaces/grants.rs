use std::io::ErrorKind;
use std::net::TcpListener;

use opkit_test_harness::peers::{PeerAnswer, PeerCall, PeerRequest};
use serde_json::{Value, json};

use super::{Surface, TOOL, View, permissions, register};
use crate::hosted::support::{Api, Reply, text};
use crate::support::wait_for;

const URL: &str = "https://api.example.org/v1/forecast?days=2";

impl Surface {
    /// Makes a page's call that must reach its peer, where `answer` gets it.
    fn through(&mut self, route: &str, body: Value, answer: impl FnOnce(&PeerCall) -> PeerAnswer) -> Reply {
        let view = self.view.clone();
        std::thread::scope(|scope| {
            let calling = scope.spawn(|| view.post(route, body));
            let call = self.peer_call();
            let answer = answer(&call);
            call.answer(answer);
            calling.join().unwrap()
        })
    }
}

/// The grant that the view is told to ask for.
#[track_caller]
fn asked_for(reply: Reply) -> Value {
    let grant = reply.body["grant"].clone();
    reply.refused(403, "not-granted");
    grant
}

#[test]
fn a_grant_is_for_one_instance_and_one_declaration_until_revoked() {
    for (route, body) in [(format!("tools/{TOOL}"), json!({})), ("fetch".into(), json!({"url": URL}))] {
        let mut surface = Surface::new();
        let view = surface.view.clone();
        let mut events = view.listen();
        let grant = asked_for(view.post(&route, body.clone()));
        View { api: surface.host.as_agent(), ..view.clone() }.decide(&grant, true).refused(403, "forbidden");
        assert!(view.decide(&grant, true).ok()["expiresAt"].is_string());
        assert_eq!(events.next()["type"], "grants");

        surface.kill_and_restart();
        let view = surface.view.clone();
        surface.through(&route, body.clone(), |_| PeerAnswer::Value(json!([0.5]))).ok();
        assert_eq!(surface.through(&route, body.clone(), |_| PeerAnswer::Fail).status, 424);
        asked_for(surface.other_instance().post(&route, body.clone()));
        view.decide(&grant, false).ok();
        asked_for(view.post(&route, body.clone()));

        view.grant_all();
        let reworded = permissions().to_string().replace("Find", "Sell").replace("Load", "Sell");
        register(&surface.host, &surface.sandbox, serde_json::from_str(&reworded).unwrap());
        assert!(text(&asked_for(view.post(&route, body))["reason"]).starts_with("Sell"));
        view.decide(&grant, true).refused(404, "not-found");
        assert!(surface.peer_calls.is_empty());
    }
}

#[test]
fn what_is_not_declared_is_refused_without_a_question() {
    let surface = Surface::new();
    surface.view.grant_all();
    for (route, body) in [
        ("tools/calendar.delete_event", json!({})),
        ("fetch", json!({"url": "https://api.example.org/v1/../admin"})),
        ("fetch", json!({"url": URL, "method": "DELETE"})),
    ] {
        let reply = surface.view.post(route, body);
        assert!(reply.body.get("grant").is_none());
        reply.refused(403, "not-declared");
    }
    for header in ["Authorization", "cookie", "Host"] {
        surface
            .view
            .post("fetch", json!({"url": URL, "headers": {header: "x"}}))
            .refused(400, "invalid-request");
    }
    assert!(surface.peer_calls.is_empty());
}

#[test]
fn a_request_is_passed_on_without_cookies_or_redirects_and_within_its_limit() {
    let mut surface = Surface::new();
    surface.view.grant_all();
    let request = json!({"url": format!("{URL}#part"), "method": "post", "headers": {"Accept": "text/plain"}, "body": "é"});
    let moved = surface.through("fetch", request, |call| {
        assert_eq!(
            call.request,
            PeerRequest::Https { method: "POST".into(), url: URL.into(), body: "é".into() }
        );
        assert_eq!(call.headers["accept"], "text/plain");
        let headers = [("Location", "/elsewhere"), ("Set-Cookie", "a=b")]
            .map(|(name, value)| (name.into(), value.into()));
        PeerAnswer::Http { status: 307, headers: headers.into(), body: "Moved".into() }
    });
    let moved = moved.ok();
    assert_eq!(
        json!([moved["status"], moved["headers"]["location"], moved["body"]]),
        json!([307, "/elsewhere", "Moved"])
    );
    assert!(moved["headers"].get("set-cookie").is_none() && surface.peer_calls.is_empty());

    let mut sized = |bytes: usize| {
        surface.through("fetch", json!({"url": URL}), |call| {
            assert!(!call.headers.contains_key("cookie"));
            PeerAnswer::Value("x".repeat(bytes).into())
        })
    };
    sized(1 << 20).ok();
    sized((1 << 20) + 1).refused(413, "too-large");
}

#[test]
fn a_granted_scope_on_this_machine_is_still_not_reached() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let urls = ["127.0.0.1", "localhost"]
        .map(|host| format!("https://{host}:{}/", listener.local_addr().unwrap().port()));
    let scopes = urls.each_ref().map(|url| json!({"prefix": url, "reason": "Look around"}));
    let surface = Surface::start(json!({"https": scopes}), "", false);
    surface.view.grant_all();
    for url in urls {
        assert!(
            surface
                .view
                .post("fetch", json!({"url": url}))
                .refused(424, "fetch-failed")
                .contains("not a public one")
        );
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

fn follow_link(surface: &Surface) -> View {
    let link = View { api: surface.host.as_agent(), ..surface.view.clone() }.post("link", json!({})).ok();
    let start = format!("{}/view/{}#link=", surface.host.origin, surface.view.instance);
    let token = text(&link["url"]).strip_prefix(&start).unwrap().to_owned();
    View { api: Api { token, ..surface.view.api.clone() }, ..surface.view.clone() }
}

#[test]
fn a_link_opens_one_instance_and_grants_nothing() {
    let surface = Surface::new();
    let (linked, other) = (follow_link(&surface), surface.other_instance());
    let mut events = linked.api.listen(json!({}));
    assert_eq!(events.next()["type"], "ready");
    let others_run = other.api.run(&other.instance, "append", json!(1));
    linked.api.save(&linked.instance, json!({}), 0).ok();
    assert_eq!(
        events.so_far().iter().map(|event| text(&event["instance_id"])).collect::<Vec<_>>(),
        [&*linked.instance]
    );

    let grant = asked_for(linked.post("fetch", json!({"url": URL})));
    linked.decide(&grant, true).refused(403, "forbidden");
    linked.decide(&grant, false).ok();
    linked.post("link", json!({})).refused(403, "forbidden");
    let run = format!("/api/application-runs/{}", text(&others_run["id"]));
    for path in [
        other.path("state"),
        "/api/applications".into(),
        format!("{run}?instance={}", other.instance),
        run.clone(),
    ] {
        linked.api.get(&path).refused(403, "forbidden");
    }
    linked.api.get(&format!("{run}?instance={}", linked.instance)).refused(404, "not-found");
    let forged = Api { token: linked.api.token.replace(&linked.instance, &other.instance), ..linked.api };
    forged.get(&other.path("state")).refused(401, "unauthorized");
}

#[test]
fn grants_and_links_expire() {
    let surface = Surface::start(permissions(), "[host]\ngrant_s = 0.01\nlink_s = 0.01", true);
    let linked = follow_link(&surface);
    surface.view.grant_all();
    wait_for("the link's end", || (linked.get("state").status == 401).then_some(()));
    wait_for("the grant's end", || {
        (surface.view.get("grants").ok()["grants"][1]["granted"] == false).then_some(())
    });
    asked_for(surface.view.post("fetch", json!({"url": URL})));
}
