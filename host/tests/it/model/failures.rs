use std::time::Duration;

use opkit_host::model::Reason::{self, *};
use opkit_host::model::{Models, Request, Unconfigured};
use serde_json::{Value, json};

use super::server::{Scripted, text};
use super::{KEY, WAYS};

fn status(status: u16, headers: &'static [(&'static str, &'static str)], error: Value) -> Scripted {
    Scripted::Status(status, headers, json!({"type": "error", "error": error}).to_string())
}

fn plain(code: u16) -> Scripted {
    status(code, &[], json!({"type": "some_error", "message": "It broke."}))
}

/// The lasting failure must end the call for that reason, after that many requests.
async fn assert_fails(scripted: Scripted, reason: Reason, requests: usize, words: &str) {
    for way in WAYS {
        let called = way.call(Request::prompt("Hi"), vec![scripted.clone()]).await;
        let error = called.result.expect_err(&format!("{way:?} {scripted:?}"));
        assert_eq!(
            (error.reason, called.server.seen().len()),
            (reason, requests),
            "{way:?} {scripted:?}: {error}"
        );
        assert!(error.message.contains(words), "{way:?}: {error}");
        if let Scripted::Status(status @ 300.., ..) = scripted {
            assert_eq!(error.http_status, Some(status));
        }
    }
}

#[tokio::test]
async fn passing_faults_are_tried_three_times() {
    for (code, reason) in [
        (408, Timeout),
        (409, Server),
        (429, RateLimit),
        (500, Server),
        (502, Server),
        (503, Overloaded),
        (529, Overloaded),
    ] {
        assert_fails(plain(code), reason, 3, "It broke.").await;
    }
    assert_fails(status(429, &[], json!({"code": "slow_down"})), Overloaded, 3, "slow_down").await;
    assert_fails(Scripted::ErrorInside("overloaded_error"), Overloaded, 3, "It broke.").await;
    assert_fails(Scripted::Cut(""), CutOff, 3, "broke off").await;
    for way in WAYS {
        let reply =
            way.call(Request::prompt("Hi"), vec![plain(500), plain(429), text("Back")]).await.result.unwrap();
        assert_eq!((reply.text.as_str(), reply.attempts), ("Back", 3));
    }
}

#[tokio::test]
async fn lasting_faults_are_tried_once() {
    for (code, reason) in [
        (400, InvalidRequest),
        (401, Authentication),
        (402, Quota),
        (403, Authentication),
        (404, InvalidRequest),
        (413, InvalidRequest),
    ] {
        assert_fails(plain(code), reason, 1, "It broke.").await;
    }
    let spend_limit =
        json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    assert_fails(status(429, &[], spend_limit), Quota, 1, "HTTP 429").await;
    let no_credit = json!({"type": "insufficient_quota", "code": "credit_balance_exhausted"});
    assert_fails(status(429, &[], no_credit), Quota, 1, "HTTP 429").await;
    assert_fails(Scripted::ErrorInside("invalid_request_error"), InvalidRequest, 1, "It broke.").await;
    assert_fails(status(307, &[("location", "/elsewhere")], json!("Moved")), InvalidRequest, 1, "Moved")
        .await;
}

#[tokio::test]
async fn headers_decide_whether_and_when_to_try_again() {
    let with = |code, headers| status(code, headers, json!({"message": "No."}));
    assert_fails(with(500, &[("x-should-retry", "false")]), Server, 1, "No.").await;
    assert_fails(with(400, &[("x-should-retry", "true")]), InvalidRequest, 3, "No.").await;
    assert_fails(with(402, &[("retry-after", "0.001")]), Quota, 3, "No.").await;
    assert_fails(with(429, &[("retry-after-ms", "1"), ("retry-after", "9999")]), RateLimit, 3, "No.").await;
    // A wait that would pass the deadline fails at once, and nonsense is ignored.
    assert_fails(with(429, &[("retry-after", "9999")]), RateLimit, 1, "No.").await;
    assert_fails(with(429, &[("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT")]), RateLimit, 1, "No.").await;
    assert_fails(with(429, &[("retry-after", "-5"), ("retry-after-ms", "NaN")]), RateLimit, 3, "No.").await;
}

#[tokio::test]
async fn odd_error_bodies_are_read_and_the_key_is_never_repeated() {
    let list = json!([{"error": {"code": 400, "message": "Bad model."}}]).to_string();
    assert_fails(Scripted::Status(400, &[], list), InvalidRequest, 1, ": Bad model.").await;
    let page = "<html><head><title>502 Bad Gateway</title></head><body>…</body></html>".into();
    assert_fails(Scripted::Status(502, &[], page), Server, 3, "HTTP 502: 502 Bad Gateway").await;
    assert_fails(Scripted::Status(500, &[], String::new()), Server, 3, "no details").await;
    let quoting = status(401, &[], json!({"message": format!("Wrong key: {KEY}")}));
    assert_fails(quoting, Authentication, 1, "Wrong key: [key] (check ").await;
}

#[tokio::test]
async fn only_a_finished_reply_counts() {
    assert_fails(Scripted::Stop("Half", ["length", "max_tokens"]), CutOff, 1, "length limit").await;
    assert_fails(
        Scripted::Stop("Half", ["length", "model_context_window_exceeded"]),
        CutOff,
        1,
        "length limit",
    )
    .await;
    assert_fails(Scripted::Stop("Half", ["content_filter", "refusal"]), Refused, 1, "refused").await;
    assert_fails(Scripted::Refusal, Refused, 1, "refused").await;
    assert_fails(Scripted::Stop("Half", ["pause_turn", "pause_turn"]), Malformed, 1, "pause_turn").await;
    assert_fails(text(" "), Empty, 1, "empty").await;
}

#[tokio::test]
async fn a_stream_that_has_spoken_is_not_repeated() {
    for way in WAYS.into_iter().filter(|way| way.streamed) {
        let called = way.call(Request::prompt("Hi"), vec![Scripted::Cut("Half a"), text("Whole")]).await;
        assert_eq!((called.result.unwrap_err().reason, called.pieces.concat()), (CutOff, "Half a".into()));
    }
}

#[tokio::test]
async fn silence_meets_the_total_or_the_idle_deadline() {
    for (way, scripted) in WAYS.into_iter().flat_map(|way| [(way, Scripted::Silence), (way, Scripted::Stall)])
    {
        let request = Request { timeout: Some(Duration::from_millis(20)), ..Request::prompt("Hi") };
        let error = way.call(request, vec![scripted.clone()]).await.result.unwrap_err();
        assert_eq!((error.reason, error.retryable), (Timeout, true), "{way:?}");
        if way.streamed {
            let called = way
                .call_with(|config| config.idle_timeout_s = 0.01, Request::prompt("Hi"), vec![scripted])
                .await;
            assert!(called.result.unwrap_err().message.contains("went silent"), "{way:?}");
        }
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    // Bound but not listening, so that nobody else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    for way in WAYS {
        let models = Models::new(way.config(&format!("{origin}/v1")), Unconfigured::Fail);
        let error = match way.streamed {
            true => models.stream(Request::prompt("Hi"), |_| ()).await.unwrap_err(),
            false => models.complete(Request::prompt("Hi")).await.unwrap_err(),
        };
        assert_eq!((error.reason, error.retryable), (Connection, true));
        assert!(error.message.contains(&origin) && error.message.contains("refused"), "{error}");
    }
}
